"""Hooks into nbgrader's converters, exchange, feedback and database sessions."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from fnmatch import fnmatchcase
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sql
from nbconvert.preprocessors import CSSHTMLHeaderPreprocessor, Preprocessor
from nbgrader import converters
from nbgrader.exchange.default import ExchangeReleaseAssignment
from nbgrader.preprocessors import GetGrades
from sqlalchemy.orm import Session
from traitlets import Bool

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.nbgrader_adapter.backups import back_up_gradebook

MANUAL_COLUMNS = ("manual_score", "extra_credit", "manual_comment")
BACKUP_WAIT_SECONDS = 0.3

_backup_executor = ThreadPoolExecutor(max_workers=1)
_courses_by_gradebook: dict[Path, Course] = {}


def override_converter(name: str, handler: Callable[[Any, Course, str], None]) -> None:
    """Make the converter class ``name`` call ``handler(converter, course, homework)`` instead."""
    converter = getattr(converters, name)
    original_start = getattr(converter.start, "original", converter.start)

    @wraps(original_start)
    def start(self: Any) -> None:
        if not self.config.Missingkit.get("enabled"):  # another course in the same server
            return original_start(self)
        course, pattern = Course(Path(self.coursedir.root).resolve()), self.coursedir.assignment_id
        try:
            for homework in match_names(course.list_homeworks(), pattern):
                handler(self, course, homework)
        except CourseError as error:
            self.log.error("%s", error)
            raise converters.NbGraderException(str(error)) from None

    start.original = original_start  # type: ignore[attr-defined]
    converter.start = start


def match_names(names: list[str], pattern: str) -> list[str]:
    """Return the ``names`` that match, or else ``pattern``, so that an error can report it."""
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatchcase(name, pattern)] or [pattern]


def build_exchange_release(read_files: Callable[[Course, str, Any], Files]) -> type:
    """Return an exchange step that sends only ``read_files(course, homework, warn)``."""

    class ReleasePublishedFiles(ExchangeReleaseAssignment):
        def copy_files(self) -> None:
            course = Course(Path(self.coursedir.root).resolve())
            try:
                files = read_files(course, self.coursedir.assignment_id, self.log.warning)
            except CourseError as error:
                self.fail(str(error))
            with TemporaryDirectory() as directory:
                self.src_path = str(Path(directory, "release"))
                write_files(Path(self.src_path), files)
                super().copy_files()

    return ReleasePublishedFiles


def build_feedback_preprocessors(redact: Callable[[Any], Any]) -> list[type]:
    """Return nbgrader's feedback preprocessors, preceded by ``redact(notebook)``."""

    class Redact(Preprocessor):
        enabled = Bool(True)  # nbconvert's default is False

        def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
            return redact(nb), resources

    return [Redact, GetGrades, CSSHTMLHeaderPreprocessor]


def enable_backups(course: Course) -> None:
    """Back up the gradebook each time that formgrader saves a manual score or comment."""
    _courses_by_gradebook[course.gradebook] = course


@sql.event.listens_for(Session, "before_flush")
def _record_manual_changes(session: Session, *_: Any) -> None:
    for state in map(sql.inspect, session.dirty):
        if any(state.attrs[c].history.added for c in MANUAL_COLUMNS if c in state.attrs):
            session.info["has_manual_changes"] = True


@sql.event.listens_for(Session, "after_commit")
def _back_up_manual_changes(session: Session) -> None:
    if not session.info.pop("has_manual_changes", False):
        return
    if course := _courses_by_gradebook.get(Path(session.get_bind().engine.url.database or "")):
        # The backup of a large gradebook continues in the background after the timeout.
        wait([_backup_executor.submit(_back_up_or_log, course)], timeout=BACKUP_WAIT_SECONDS)


def _back_up_or_log(course: Course) -> None:
    try:
        back_up_gradebook(course)
    except (CourseError, OSError) as error:  # the score itself has been saved
        logging.getLogger(__name__).error("%s", error)
