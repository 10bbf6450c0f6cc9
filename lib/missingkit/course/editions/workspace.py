"""A student's working directory, with their copies of the lectures and the homework."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from posixpath import dirname

from missingkit._utils.resources import ROOT
from missingkit.course.editions.copies import CopyChanges, update_copies
from missingkit.course.editions.copying import is_unused, update_files
from missingkit.course.editions.records import update_record
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.loading import load_homework
from missingkit.course.homework.student_files import build_student_files
from missingkit.course.io.downloads import is_notebook
from missingkit.course.io.file_tree import Files, read_directory, read_files
from missingkit.course.io.gitignore import update_gitignore
from missingkit.course.nbgrader_adapter.backups import back_up_gradebook
from missingkit.course.nbgrader_adapter.config import CONFIG
from missingkit.course.nbgrader_adapter.exchange import Exchange, find_shared_exchange
from missingkit.course.submissions.reading import compute_signature

ORIGINALS = "originals"
HOMEWORK = "homework"
DEFAULT_DIRECTORY_NAME = "missingkit-course"
WELCOME = "welcome.md"

WELCOME_PAGE = """\
# Missing data in regression

The **Course home** tab lists the lectures and the homework. If there is no such tab, close this
JupyterLab, and start the course with its launcher or with `missingkit lab`.
"""

TEACHING_SECTION = """
## Teaching

This directory is the instructor's edition. **`assignments/` holds the solutions**, so stay out of
it if you are here to study, and give a class only what `missingkit handout` builds.

Each week, run `release`, `collect`, `grade`, `review`, `feedback` and `export`. To type a command,
choose **File > New > Terminal**. `missingkit demo DIR` shows all of it on a synthetic class, and
[the instructor's guide](docs/instructor.md) explains each step.
"""


@dataclass(frozen=True)
class Material:
    """The originals of a workspace's copies. Paths are relative to the workspace."""

    files: Files
    homework_directories: dict[str, str]  # by the homework's name
    errors: list[str]  # one for each homework that fails to build

    def list_notebooks(self, directory: str) -> list[str]:
        """Return the released notebooks at the top level of a homework's ``directory``."""
        return [name for name in self.files if dirname(name) == directory and is_notebook(name)]

    def find_original(self, name: str) -> bytes | None:
        """Return the original of the file ``name``, which may be a renamed copy of a homework."""
        if name in self.files or dirname(name) not in self.homework_directories.values():
            return self.files.get(name)
        notebooks = self.list_notebooks(dirname(name))
        return self.files[notebooks[0]] if len(notebooks) == 1 and is_notebook(name) else None


def build_student_config(exchange: Exchange | None, homework_directory: str = HOMEWORK) -> str:
    """Return the text of a student's ``nbgrader_config.py``."""
    text = f"c = get_config()  # noqa: F821\nc.Exchange.assignment_dir = {homework_directory!r}\n"
    if exchange:
        text += f"c.Exchange.root = {str(exchange.root)!r}\n"
        text += f"c.CourseDirectory.course_id = {exchange.course_id!r}\n"
    return text


def is_course(directory: Path) -> bool:
    return (directory / "assignments").is_dir() and (directory / CONFIG).is_file()


def is_handout(directory: Path) -> bool:
    return (directory / ORIGINALS / "lib" / "missingkit").is_dir()


def find_originals(directory: Path) -> Path:
    """Return the source of a directory's material: the course itself, a handout or the package."""
    if is_course(directory):
        return directory
    return directory / ORIGINALS if is_handout(directory) else ROOT


def find_workspace(directory: Path) -> Path:
    """Return the course that contains ``directory``, or a subdirectory if it has other files."""
    if is_unused(directory):
        return directory
    return find_enclosing_workspace(directory) or directory / DEFAULT_DIRECTORY_NAME


def find_enclosing_workspace(path: Path) -> Path | None:
    """Return the nearest course, handout or workspace that is or contains ``path``."""
    candidates = (path, *path.parents)
    return next((c for c in candidates if is_course(c) or is_handout(c) or is_workspace(c)), None)


def is_workspace(directory: Path) -> bool:
    return (directory / ".missingkit" / "copies.json").is_file()


def prepare_workspace(directory: Path) -> list[str]:
    """Set up ``directory`` and update its copies. Return messages for the user."""
    notes = []
    if is_course(directory):
        update_gitignore(directory)
        try:
            back_up_gradebook(Course(directory))  # before formgrader can create an empty one
        except CourseError as error:
            notes.append(str(error))
    material, changes = update_workspace(directory)
    notes += material.errors
    if added := sorted({dirname(name) for name in changes.added if name.endswith(".ipynb")}):
        notes.append(f"Copied out {', '.join(added)}, with no solutions.")
    return notes + [
        f"{name} has a newer version. You changed yours, so it was kept. "
        "Update it from the Course home tab."
        for name, difference in changes.outdated.items()
        if difference == "corrected"
    ]


def update_workspace(directory: Path) -> tuple[Material, CopyChanges]:
    """Update the copies in ``directory``, and record the changes for the home page."""
    material, exchange = read_material(directory), find_shared_exchange(directory)
    is_first_run = not is_workspace(directory)
    files = {WELCOME: (WELCOME_PAGE + (TEACHING_SECTION if is_course(directory) else "")).encode()}
    if _find_homework_root(directory, exchange) == HOMEWORK:
        (directory / HOMEWORK).mkdir(parents=True, exist_ok=True)
        if exchange:  # Assignment List changes to this directory, and reads its settings again
            files[f"{HOMEWORK}/{CONFIG}"] = build_student_config(exchange, ".").encode()
        if not (directory / CONFIG).exists():
            files[CONFIG] = build_student_config(None).encode()
    update_files(directory, files, manifest_name="copies")
    changes = update_copies(directory, material.files)
    if (changes.added or changes.updated) and not is_first_run:
        timestamp = datetime.now().astimezone().isoformat()
        record = {"time": timestamp, "added": changes.added, "updated": changes.updated}
        update_record(directory, "changes", record)
    return material, changes


def read_material(directory: Path) -> Material:
    """Read the originals for ``directory``. A homework on the exchange overrides a handout's."""
    files: Files = {}
    originals, errors = find_originals(directory), []
    exchange = None if originals == directory else find_shared_exchange(directory)
    releases = {path.name: read_directory(path) for path in originals.glob("release/*/")}
    if exchange:
        outbound = exchange.get_outbound_directory("")
        releases |= {path.name: read_directory(path) for path in outbound.glob("[!.]*/")}
    elif (originals / "assignments").is_dir():
        course, releases = Course(originals), {}
        for homework in course.list_homeworks():
            source = course.get_source_directory(homework)
            try:
                releases[homework] = _build_homework_files(source, compute_signature(source))
            except CourseError as error:
                errors.append(f"{homework} was left out of {HOMEWORK}/. {error}")
    root = _find_homework_root(directory, exchange)
    directories = {homework: Path(root, homework).as_posix() for homework in releases}
    for homework, released in releases.items():
        files |= {f"{directories[homework]}/{name}": data for name, data in released.items()}
    if originals != directory:
        files |= {**read_files(originals / name, name) for name in ("lectures", "stan")}
    return Material(files, directories, errors)


def _find_homework_root(directory: Path, exchange: Exchange | None) -> str:
    """Return "homework", or "." if Assignment List has fetched homework into ``directory``."""
    if exchange is None or (directory / CONFIG).exists():
        return HOMEWORK
    released = exchange.get_outbound_directory("").glob("*/")
    return "." if any((directory / path.name).is_dir() for path in released) else HOMEWORK


@lru_cache(maxsize=64)
def _build_homework_files(source: Path, signature: str) -> Files:
    """Return the students' files of a homework. ``signature`` only invalidates the cache."""
    return build_student_files(load_homework(source), source)
