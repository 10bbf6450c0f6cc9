"""Submit a student's notebook, or grade it locally with the hidden checks."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from missingkit._utils.resources import ROOT
from missingkit.course.editions.workspace import is_workspace, read_material
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import Files, read_files, write_files
from missingkit.course.marks import Result
from missingkit.course.nbgrader_adapter.exchange import CONFIG, Exchange, find_shared_exchange
from missingkit.course.submissions.helper_files import (
    MAX_EMBEDDED_FILES,
    embed_files,
    select_used_files,
)
from missingkit.course.submissions.reading import (
    UnreadableNotebookError,
    read_cells,
    read_notebook_submission,
)
from missingkit.course.workflows.grade import grade_notebook

UPLOAD = "upload"
UPLOAD_TIME_FORMAT = "%Y%m%d-%H%M%S"
MAX_BYTES = 50 * 2**20  # of embedded files: with base64, within a submission's 100 MB


@dataclass(frozen=True)
class Receipt:
    """The outcome of `submit_notebook`."""

    homework: str
    time: datetime
    upload: Path | None = None  # the file to upload, if the exchange was not used
    note: str = ""
    included_files: tuple[str, ...] = ()  # the helper files that were sent or embedded
    omitted_files: tuple[str, ...] = ()  # the student's other files beside the notebook


def submit_notebook(notebook: Path, root: Path) -> Receipt:
    """Send a notebook through the exchange, or else write it to ``upload/`` with its helpers."""
    directory, homework = _find_course_root(notebook, root), notebook.parent.name
    now, note = datetime.now().astimezone(), ""
    content = notebook.read_bytes()
    try:
        sources = [cell.source for cell in read_cells(content)]
    except UnreadableNotebookError as error:
        raise CourseError(f"{notebook.name} {error}. Nothing was submitted.") from None
    if exchange := find_shared_exchange(directory):
        if exchange.get_outbound_directory(homework).is_dir():
            return Receipt(homework, now, included_files=_send_to_exchange(notebook, exchange))
        note = f"The exchange at {exchange.root} is unreachable, or has no {homework}. "
    upload = directory / UPLOAD / f"{homework}-{now:{UPLOAD_TIME_FORMAT}}.ipynb"
    added_files = _read_added_files(notebook, directory)
    used_files = select_used_files(sources, added_files)
    if len(used_files) > MAX_EMBEDDED_FILES or sum(map(len, used_files.values())) > MAX_BYTES:
        raise CourseError(
            f"{notebook.name} uses more than {MAX_EMBEDDED_FILES} files or {MAX_BYTES // 2**20} MB "
            "beside it. Move the ones that it does not need to another directory."
        )
    content = embed_files(content, used_files) if used_files else content
    write_files(upload.parent, {upload.name: content})
    omitted_names = sorted(added_files.keys() - used_files.keys())
    return Receipt(homework, now, upload, note, tuple(sorted(used_files)), tuple(omitted_names))


def _read_added_files(notebook: Path, root: Path) -> Files:
    """Return the files beside ``notebook`` that the student added or changed."""
    material = read_material(root)
    prefix = material.homework_directories.get(notebook.parent.name)
    return {
        name: content
        for name, content in read_notebook_submission(notebook, "").files.items()
        if name not in (notebook.name, "selfchecks.py")
        and not name.startswith("feedback/")
        and material.files.get(f"{prefix}/{name}") != content
    }


def _send_to_exchange(notebook: Path, exchange: Exchange) -> tuple[str, ...]:
    """Send this notebook and the files beside it, but no other draft. Return the helpers' names."""
    homework = notebook.parent.name
    expected = [path.name for path in exchange.get_outbound_directory(homework).glob("*.ipynb")]
    included_names = {*expected, *read_notebook_submission(notebook, "").files} - {notebook.name}
    drafts = tuple(p.name for p in notebook.parent.glob("*.ipynb") if p.name not in included_names)
    files = read_files(notebook.parent, homework, without=(*drafts, "feedback"))
    name = expected[0] if len(expected) == 1 else notebook.name
    files[f"{homework}/{name}"] = notebook.read_bytes()
    with TemporaryDirectory() as staging_directory:
        write_files(Path(staging_directory), files)
        exchange.send_submission(Path(staging_directory, homework))
    names = {path.removeprefix(f"{homework}/") for path in files}
    return tuple(sorted(names - {name, notebook.name, "selfchecks.py"}))


def grade_own_work(notebook: Path, root: Path) -> Result:
    """Grade ``notebook`` with the hidden checks, without using a gradebook."""
    roots = (_find_course_root(notebook, root), root, ROOT)
    course = next((Course(each) for each in roots if (each / "assignments").is_dir()), None)
    if course is None:
        raise CourseError(
            "The students' edition has no hidden checks. Leave out --full to run the self-checks."
        )
    homework_names = course.list_homeworks()
    names = [name for name in (notebook.parent.name, notebook.stem) if name in homework_names]
    if not names:
        raise CourseError(
            f"Cannot tell which homework {notebook.name} is. "
            f"Name it, or its directory, after one of: {', '.join(homework_names)}."
        )

    return grade_notebook(course, names[0], notebook, confined=None)


def _find_course_root(notebook: Path, default: Path) -> Path:
    """Return the course directory that contains ``notebook``, or ``default``."""
    parents = (directory for directory in notebook.parents if directory.name != "homework")
    return next((p for p in parents if (p / CONFIG).is_file() or is_workspace(p)), default)
