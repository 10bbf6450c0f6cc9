"""The only package that imports nbgrader, SQLAlchemy or Alembic."""
