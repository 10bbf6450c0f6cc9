"""Opens the gradebook: through sqlite3, or through nbgrader's models, which are slow to import."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from sqlite3 import Connection, DatabaseError, connect

from filelock import FileLock
lazy import sqlalchemy as sql
lazy from alembic.migration import MigrationContext
lazy from alembic.script import ScriptDirectory
lazy from nbgrader import api, dbutil

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.backups import back_up_gradebook, has_data
from missingkit.course.nbgrader_adapter.tables import SCHEMA

type Gradebook = api.Gradebook


def lock_gradebook(course: Course) -> FileLock:
    """Return the reentrant lock that every writer of scores must hold."""
    return FileLock(f"{course.gradebook}.lock", is_singleton=True)


@contextmanager
def open_transaction(course: Course, path: Path | str) -> Iterator[Connection]:
    """Connect to ``path``, which is the gradebook or a copy, and commit if the block succeeds."""
    try:
        with closing(connect(path, timeout=60)) as database, database:
            yield database
    except DatabaseError as error:
        raise CourseError(f"{course.gradebook} cannot be used: {error}") from error


@contextmanager
def open_database(course: Course, lock: bool = True) -> Iterator[Connection]:
    """Open the gradebook for writing. If ``lock`` is False, the caller locks each write.

    It is created if necessary. Before and after use, it is checked for lost scores and backed up.
    """
    with lock_gradebook(course) if lock else nullcontext():
        back_up_gradebook(course)
        with open_transaction(course, course.gradebook) as database:
            _create_missing_tables(database)
            yield database
        back_up_gradebook(course)


@contextmanager
def open_gradebook(course: Course, lock: bool = True) -> Iterator[Gradebook]:
    """Do as `open_database` does, but yield nbgrader's `Gradebook`."""
    with open_database(course, lock):
        try:
            with api.Gradebook(course.gradebook_url) as gradebook:
                yield gradebook
        except sql.exc.DatabaseError as error:
            raise DatabaseError(error.orig) from error


def get_connection(gradebook: Gradebook) -> Connection:
    """Return the sqlite3 connection of the current transaction of ``gradebook``."""
    return gradebook.db.connection().connection.driver_connection


@contextmanager
def open_snapshot(course: Course) -> Iterator[Connection]:
    """Open an in-memory copy of the gradebook, after checking it for lost scores.

    The file is never created or modified, even if it lacks tables.
    """
    with open_transaction(course, ":memory:") as snapshot:
        with lock_gradebook(course):
            back_up_gradebook(course)
            if has_data(course.gradebook):
                with open_transaction(course, course.gradebook) as source:
                    source.backup(snapshot)
        _create_missing_tables(snapshot)
        yield snapshot


def _create_missing_tables(database: Connection) -> None:
    """Create the tables in process: nbgrader runs `alembic`, which is slow and may be off PATH."""
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        engine = sql.create_engine("sqlite://", creator=lambda: database, poolclass=sql.StaticPool)
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")  # so that a crash leaves no partial schema
            api.Base.metadata.create_all(connection)
            migrations = ScriptDirectory(dbutil.ALEMBIC_DIR)
            MigrationContext.configure(connection).stamp(migrations, "head")
    database.executescript(f"BEGIN; {SCHEMA} COMMIT;")
