"""Publishes a homework. Every other route to students distributes what `release` published."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

lazy import nbformat

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.cache import load_cached_homework, read_cached
from missingkit.course.homework.loading import Homework, load_homework
from missingkit.course.homework.publication import (
    format_withheld,
    read_verified_fingerprint,
    write_snapshot,
)
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.messages import format_bullets
from missingkit.course.nbgrader_adapter.cells import compute_checksum, is_solution
from missingkit.course.nbgrader_adapter.registration import register_homework
lazy from missingkit.course.homework.student_files import build_student_files
lazy from missingkit.course.settings import load_settings
lazy from missingkit.course.workflows.grade import verify_solution


def release_homework(
    course: Course,
    homework: str,
    use_gradebook: bool = True,
    report: Callable[[str], None] = lambda line: None,
) -> Path:
    """Verify a homework, write release/HW, and register the homework if ``use_gradebook``.

    ``report`` receives the lines that list what was published, withheld, removed and rescaled.
    """
    loaded, files = read_cached(
        course, homework, "release", partial(_build_release, course, homework)
    )
    target = course.get_release_directory(homework)
    for path in target.glob("*.ipynb"):
        if path.read_bytes() != files.get(path.name) and _has_answers(path):
            raise CourseError(
                f"Someone has written answers in {path}. Move it elsewhere, then release again."
            )
    _refuse_duplicate_notebooks(loaded)
    is_verified = read_verified_fingerprint(course, homework) == loaded.fingerprint
    if _is_autograded(loaded) and not is_verified:
        verify_solution(loaded, load_settings(course).limits)

    lines = register_homework(course, loaded) if use_gradebook else []
    existing = (path.relative_to(target).as_posix() for path in target.rglob("*") if path.is_file())
    removed = sorted(name for name in existing if name not in files and "__pycache__" not in name)
    write_snapshot(course, loaded, files)
    write_files(target, files, only=True)

    lines += format_bullets("Published", sorted(files))
    lines += format_withheld(loaded.withheld, f"assignments/{homework}")
    for line in lines + format_bullets(f"Removed from release/{homework}", removed):
        report(line)
    return target


def write_release(source: Path, target: Path) -> None:
    """Write the students' files of the homework in ``source``, without publishing them."""
    write_files(target, build_student_files(load_homework(source), source))


def _build_release(course: Course, homework: str) -> tuple[Homework, Files]:
    loaded = load_cached_homework(course, homework)
    return loaded, build_student_files(loaded, course.get_source_directory(homework))


def _refuse_duplicate_notebooks(homework: Homework) -> None:
    for name in homework.notebooks:
        original = re.sub(r"-Copy\d+$| copy( \d+)?$| - Copy$| \(\d+\)$", "", name)
        if original != name and original in homework.notebooks:
            raise CourseError(
                f"assignments/{homework.name}/{name}.ipynb is a copy of {original}.ipynb, whose "
                f"points would count twice. Delete it, or rename it to _{name}.ipynb."
            )


def _is_autograded(homework: Homework) -> bool:
    """Return whether the homework has automatic points, and is in Python."""
    is_python = set(homework.languages.values()) == {"python"}
    return is_python and not all(part.manual for part in homework.graded_cells)


def _has_answers(path: Path) -> bool:
    try:
        cells = nbformat.read(path, as_version=4).cells
    except ValueError, nbformat.ValidationError:
        return False
    return any(
        cell.metadata.nbgrader.get("checksum") != compute_checksum(cell)
        for cell in filter(is_solution, cells)
    )
