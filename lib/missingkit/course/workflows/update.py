"""Brings a new handout, a corrected file or returned feedback into a student's workspace."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.editions.copies import CopyChanges, merge_copy
from missingkit.course.editions.handout import (
    INDEX,
    LAUNCHERS,
    LIBRARY,
    is_library,
    make_launchers_executable,
)
from missingkit.course.editions.records import back_up_file, read_json
from missingkit.course.editions.schedule import SCHEDULE
from missingkit.course.editions.workspace import (
    ORIGINALS,
    is_course,
    is_handout,
    read_material,
    update_workspace,
)
from missingkit.course.errors import CourseError
from missingkit.course.io.downloads import MB, open_download
from missingkit.course.io.file_tree import Files, read_files, write_files
from missingkit.course.nbgrader_adapter.config import CONFIG

MAX_HANDOUT_BYTES = 300 * MB  # unpacked
MAX_FEEDBACK_BYTES = 50 * MB
PROJECT_FILES = ("pyproject.toml", "README.md", CONFIG, *LAUNCHERS)
MATERIAL_PREFIXES = tuple(f"{ORIGINALS}/{name}/" for name in ("release", "lectures", "stan"))


@dataclass(frozen=True)
class HandoutImport:
    """The outcome of `import_handout`."""

    changes: CopyChanges
    changed_deadlines: list[str]  # the homeworks' names
    backups: list[str]
    is_older: bool  # than the installed handout, so that it only added files
    needs_restart: bool


def import_handout(directory: Path, archive: bytes) -> HandoutImport:
    """Unpack the handout ZIP ``archive`` into a workspace, and update the student's copies."""
    if is_course(directory):
        raise CourseError("This is the instructor's edition, which does not take a handout.")
    files, index = _read_handout(archive)
    installed_index = read_json(directory / INDEX)
    is_older = index.get("time", "") < installed_index.get("time", "")
    # In a directory that is not an unpacked handout, the project files may be the student's own.
    is_project = is_handout(directory) and (directory / "pyproject.toml").is_file()
    changed = {}
    for name, content in files.items():
        path = directory / name
        if is_older:
            is_needed = name.startswith(MATERIAL_PREFIXES) and not path.exists()
        else:
            is_allowed = name.startswith(f"{ORIGINALS}/") or (is_project and name in PROJECT_FILES)
            is_needed = is_allowed and not (path.is_file() and path.read_bytes() == content)
        if is_needed:
            changed[name] = content

    # A student may have worked in originals/ by mistake.
    digests = installed_index.get("digests", {})
    backups = [
        back_up_file(directory, name)
        for name in changed
        if name.startswith(MATERIAL_PREFIXES) or (name in digests and name in PROJECT_FILES)
        if (directory / name).is_file()
        and sha256((directory / name).read_bytes()).hexdigest() != digests.get(name)
    ]
    previous_deadlines = _read_deadlines(directory)
    write_files(directory, changed)
    if not is_older:
        for name in read_files(directory / LIBRARY, LIBRARY).keys() - files.keys():
            (directory / name).unlink()
    make_launchers_executable(directory)
    deadlines = _read_deadlines(directory)
    return HandoutImport(
        update_workspace(directory)[1],
        [name for name, due in previous_deadlines.items() if deadlines.get(name) != due],
        backups,
        is_older,
        is_project and any(is_library(name) or name == "pyproject.toml" for name in changed),
    )


def update_copy(directory: Path, name: str) -> tuple[str, bool]:
    """Update the student's file ``name`` to its current original. See `merge_copy`."""
    original = read_material(directory).find_original(name)
    if original is None or not (directory / name).is_file():
        raise CourseError(f"{name} is not one of the course's files.")
    return merge_copy(directory, name, original)


def import_feedback(directory: Path, homework: str, page: bytes) -> str:
    """Store a feedback page that came from the course's site, and return its relative path."""
    homework_directory = read_material(directory).homework_directories.get(homework)
    if homework_directory is None:
        raise CourseError(f"There is no homework called {homework!r}.")
    if len(page) > MAX_FEEDBACK_BYTES or b"<html" not in page[:4096].lower():
        raise CourseError(
            f"That is not a feedback page: an HTML file of up to {MAX_FEEDBACK_BYTES // MB} MB."
        )
    name = f"{homework_directory}/feedback/{datetime.now():%Y%m%d-%H%M%S}/{homework}.html"
    write_atomically(directory / name, page)
    return name


def _read_handout(archive: bytes) -> tuple[Files, dict]:
    """Return a handout's files and its index. The files may be inside one more directory."""
    marker = f"{LIBRARY}/__init__.py"
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "handout.zip")
        path.write_bytes(archive)
        try:
            with open_download(path) as download:
                size = sum(entry.size for entry in download.entries)
                entries = download.entries if size <= MAX_HANDOUT_BYTES else []
                files = {entry.name: entry.read() for entry in entries}
        except CourseError:
            raise CourseError(
                "That file is not a ZIP, or is damaged. Download the handout again."
            ) from None
        if size > MAX_HANDOUT_BYTES:
            raise CourseError(f"That ZIP unpacks to more than {MAX_HANDOUT_BYTES // MB} MB.")
        prefixes = [name.removesuffix(marker) for name in files if name.endswith(marker)]
        if len(prefixes) != 1:
            raise CourseError(f"That ZIP is not a handout: it must have one {LIBRARY} directory.")
        (prefix,) = prefixes
        files = {n.removeprefix(prefix): data for n, data in files.items() if n.startswith(prefix)}
        path.write_bytes(files.get(INDEX, b""))
        return files, read_json(path)


def _read_deadlines(directory: Path) -> dict[str, str]:
    return read_json(directory / ORIGINALS / SCHEDULE).get("deadlines", {})
