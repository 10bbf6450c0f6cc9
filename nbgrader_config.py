"""nbgrader's settings for this course. Deadlines and limits are in course.toml."""

from pathlib import Path

from missingkit.course.plugin import configure

c = get_config()  # noqa: F821  (nbgrader supplies it)
root = Path(__file__).resolve().parent

# nbgrader's commands and formgrader's buttons release and grade as `missingkit` does.
configure(c, root)

# Where students fetch and submit. On a JupyterHub, set this to a shared directory.
c.CourseDirectory.course_id = "missing-data"
c.Exchange.root = str(root / "exchange")
c.Exchange.assignment_dir = "homework"
