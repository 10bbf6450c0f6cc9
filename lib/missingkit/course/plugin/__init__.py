"""Makes nbgrader's commands and formgrader's buttons use missingkit's release and grading.

nbgrader's extension points run too late: by then it has followed a submission's symbolic links,
skipped a renamed notebook and failed on a damaged one. So `configure` overrides two converters.
"""

import sys
from pathlib import Path

from traitlets.config import Config

from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.globs import escape_in_nbgrader_globs
lazy from missingkit.course.plugin.overrides import install_overrides


def configure(c: Config, root: Path) -> None:
    """Configure nbgrader for a course. The course's ``nbgrader_config.py`` calls this.

    Parameters
    ----------
    c : traitlets.config.Config
        The result of ``get_config()``. It is modified in place.
    root : pathlib.Path
        The absolute path of the course directory.

    Examples
    --------
    >>> from pathlib import Path
    >>> from traitlets.config import Config
    >>> from missingkit.course.plugin import configure
    >>> c = Config()
    >>> configure(c, Path.cwd())
    >>> c.CourseDirectory.source_directory
    'assignments'
    """
    course = Course(Path(root))
    c.CourseDirectory.root = str(root)
    c.CourseDirectory.db_url = course.gradebook_url  # nbgrader's default does not quote the path
    c.CourseDirectory.source_directory = "assignments"
    c.ExchangeFactory.release_assignment = "missingkit.course.plugin.overrides.EXCHANGE_RELEASE"
    c.Missingkit.enabled = True
    escape_in_nbgrader_globs(course.root)
    # nbgrader's applications load the configuration after importing nbgrader. missingkit's commands
    # load it too, but use no converter, and the import would take longer than most of them run.
    if "nbgrader" in sys.modules:
        install_overrides(c, course)
