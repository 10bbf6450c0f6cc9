"""Stores and reads the snapshot of the files that `release` published."""

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.allowlist import DECLARATION_FILE
from missingkit.course.homework.loading import Homework, load_homework
from missingkit.course.homework.student_files import build_student_files
from missingkit.course.io.file_tree import Files
from missingkit.course.messages import format_bullets


def format_withheld(withheld: dict[str, str], directory: str) -> list[str]:
    lines = format_bullets(
        f"Withheld from {directory}", [f"{n}: {withheld[n]}" for n in sorted(withheld)]
    )
    if set(withheld.values()) - {"never released"}:
        lines.append(f'To publish one, add include = ["NAME"] to {directory}/{DECLARATION_FILE}.')
    return lines


def is_released(course: Course, homework: str) -> bool:
    """Return whether ``homework`` is published. Deleting release/HW withdraws it."""
    notebooks = list(course.get_release_directory(homework).glob("*.ipynb"))
    if _get_snapshot_path(course, homework).is_file():
        return bool(notebooks)
    # Version 0.1.0 kept no snapshot. Its notebooks have checksums, which a source notebook lacks.
    return any(b'"checksum"' in path.read_bytes() for path in notebooks)


def was_released(course: Course, homework: str) -> bool:
    """Return whether ``homework`` is published, or was until it was withdrawn."""
    return _get_snapshot_path(course, homework).is_file() or is_released(course, homework)


def read_published_files(
    course: Course, homework: str, report: Callable[[str], None] = lambda line: None
) -> Files:
    """Return the files that `release` published, whatever was put in release/HW since."""
    if not is_released(course, homework):
        raise CourseError(f"{homework} is not released. Run `missingkit release {homework}`.")
    snapshot, source = _get_snapshot_path(course, homework), course.get_source_directory(homework)
    if not snapshot.is_file():
        loaded = load_homework(source)
        for line in format_withheld(loaded.withheld, f"assignments/{homework}"):
            report(line)
        return build_student_files(loaded, source)
    try:
        with zipfile.ZipFile(snapshot) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile as error:
        raise CourseError(f"{snapshot} is damaged. Run `missingkit release {homework}`.") from error
    is_current = False
    with suppress(CourseError):  # an unfinished edit does not affect what was published
        fingerprint = load_homework(source).fingerprint
        is_current = fingerprint == read_verified_fingerprint(course, homework)
    if not is_current:
        report(
            f"assignments/{homework} has changed since it was released. "
            f"To publish the changes, run `missingkit release {homework}`."
        )
    return files


def _get_snapshot_path(course: Course, homework: str) -> Path:
    return course.root / ".missingkit" / "releases" / f"{homework}.zip"


def write_snapshot(course: Course, homework: Homework, files: Files) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = homework.fingerprint.encode()
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    write_atomically(_get_snapshot_path(course, homework.name), buffer.getvalue())


def read_verified_fingerprint(course: Course, homework: str) -> str | None:
    try:
        with zipfile.ZipFile(_get_snapshot_path(course, homework)) as archive:
            return archive.comment.decode()
    except FileNotFoundError, zipfile.BadZipFile:
        return None
