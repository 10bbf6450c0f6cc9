"""Loads nbgrader's configuration files."""

from pathlib import Path

from traitlets.config import Config, PyFileConfigLoader

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course

CONFIG = "nbgrader_config.py"
FIXED_SETTINGS = ("db_url", "directory_structure") + tuple(
    f"{step}_directory" for step in ("release", "submitted", "autograded", "feedback")
)


def load_nbgrader_config(root: Path) -> Config:
    """Load nbgrader_config.py from ``root``, and reject one that relocates the course's data."""
    if not (root / CONFIG).is_file():
        return Config()
    try:
        config = PyFileConfigLoader(CONFIG, str(root)).load_config()
    except Exception as error:
        raise CourseError(f"nbgrader_config.py does not load: {error!r}") from error
    settings = dict(config.CourseDirectory)
    if settings.get("db_url") == Course(Path(settings.get("root", root))).gradebook_url:
        del settings["db_url"]  # `configure` sets it
    if overridden := [name for name in FIXED_SETTINGS if name in settings]:
        raise CourseError(
            f"nbgrader_config.py sets CourseDirectory.{overridden[0]}, but missingkit keeps the "
            "gradebook and the term's directories at nbgrader's default paths. Remove that line."
        )
    return config
