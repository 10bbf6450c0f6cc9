"""Keeps rolling backups of the gradebook, and detects that it was lost, damaged or replaced."""

import hashlib
import logging
import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course

RECENT_BACKUP_COUNT = 10
DAILY_BACKUP_COUNT = 14
TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
PERMANENT_SUFFIX = ".keep.db"  # marks a backup that rotation never deletes

MANUAL_ROWS_QUERY = """
SELECT id, manual_score IS NOT NULL OR coalesce(extra_credit, 0) != 0 FROM grade
UNION ALL SELECT id, coalesce(manual_comment, '') != '' FROM comment
"""


@dataclass(frozen=True)
class GradebookContents:
    """The rows of a gradebook. Their ids are random, so a recreated gradebook shares none."""

    homeworks: set[str] = field(default_factory=set)
    submission_ids: set[str] = field(default_factory=set)
    row_ids: set[str] = field(default_factory=set)  # of grades and comments
    manual_row_ids: set[str] = field(default_factory=set)


def has_data(path: Path) -> bool:
    """Return whether ``path`` is a non-empty file."""
    return path.is_file() and path.stat().st_size > 0


def get_backup_directory(course: Course) -> Path:
    return course.root / ".missingkit" / "backups"


def list_backups(course: Course) -> list[Path]:
    """Return the backups, newest first."""
    return sorted(get_backup_directory(course).glob("gradebook-*Z-*.db"), reverse=True)


def back_up_gradebook(course: Course) -> None:
    """Back the gradebook up if it has changed. Raise a `CourseError` if it has lost scores.

    A gradebook that fails this check is never backed up, so it cannot displace a good backup.
    """
    with _get_lock(course):
        digest = _compute_digest(course.gradebook)
        if any(f"Z-{digest}." in path.name for path in list_backups(course)[:1]):
            return
        backup, previous = _read_latest_backup(course)
        try:
            current = _read_contents(course.gradebook)
        except sqlite3.DatabaseError as error:
            raise _build_loss_error(course, f"cannot be used: {error}", backup) from error
        if problem := _describe_loss(course, current, previous):
            raise _build_loss_error(course, problem, backup)
        if backup and previous and (cleared := previous.manual_row_ids - current.manual_row_ids):
            logging.getLogger(__name__).warning(
                "Manual scores or comments cleared since the last backup: %d. To get them back, "
                "run `missingkit restore %s`.",
                len(cleared),
                _make_permanent(backup).name,
            )
        if digest:
            _write_backup(course, digest)
            _rotate_backups(course)


def restore_gradebook(course: Course, backup: Path | None = None) -> tuple[Path, int]:
    """Replace the gradebook by ``backup``, by default the newest valid one.

    Return the backup's path and its count of manual scores and comments. The replaced file is kept.
    """
    with _get_lock(course):
        backup = backup or _read_latest_backup(course)[0]
        if backup is None:
            raise CourseError(
                f"There is no usable backup in {get_backup_directory(course)}. Name a copy of your "
                "own: `missingkit restore FILE`."
            )
        try:
            contents = _read_contents(backup)
        except sqlite3.DatabaseError as error:
            raise CourseError(f"{backup} is not a usable gradebook: {error}") from error
        if not contents.homeworks and not contents.submission_ids:
            raise CourseError(f"{backup} does not exist, or is an empty gradebook.")
        temporary_path = course.gradebook.with_name("gradebook.db.restored")
        shutil.copyfile(backup, temporary_path)
        _move_gradebook_aside(course)
        temporary_path.replace(course.gradebook)
        _reset_baseline(course)
    return backup, len(contents.manual_row_ids)


def accept_gradebook(course: Course) -> None:
    """Continue with the gradebook as it is, or with an empty one if it is missing or damaged."""
    with _get_lock(course):
        try:
            _read_contents(course.gradebook)
        except sqlite3.DatabaseError:
            _move_gradebook_aside(course)
        _reset_baseline(course)


def _get_lock(course: Course) -> FileLock:
    return FileLock(f"{course.gradebook}.backup.lock", is_singleton=True)


def _compute_digest(path: Path) -> str:
    """Return a digest of the file, or "" if it is missing or empty."""
    if not has_data(path):
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_contents(path: Path) -> GradebookContents:
    if not has_data(path):
        return GradebookContents()
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN")
        [(status,)] = connection.execute("PRAGMA quick_check(1)")
        if status != "ok":
            raise sqlite3.DatabaseError(" ".join(status.split()))
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return GradebookContents()
        rows = connection.execute(MANUAL_ROWS_QUERY).fetchall()
        return GradebookContents(
            {name for (name,) in connection.execute("SELECT name FROM assignment")},
            {key for (key,) in connection.execute("SELECT id FROM submitted_assignment")},
            {key for key, _ in rows},
            {key for key, is_manual in rows if is_manual},
        )


def _read_latest_backup(course: Course) -> tuple[Path | None, GradebookContents | None]:
    """Return the newest valid backup and its contents."""
    for path in list_backups(course):
        with suppress(sqlite3.DatabaseError):
            if has_data(path):
                return path, _read_contents(path)
    return None, None


def _describe_loss(
    course: Course, current: GradebookContents, previous: GradebookContents | None
) -> str:
    """Return the predicate of a sentence that says what the gradebook has lost, or ""."""
    if previous is None:  # the graded notebooks are the only evidence
        graded = {path.parent.name for path in course.root.glob("autograded/*/*/*.ipynb")}
        is_lost = graded and not graded & current.homeworks
    elif lost_ids := previous.manual_row_ids - current.row_ids:
        is_lost = True
        if current.row_ids:
            return f"lacks {len(lost_ids)} of the manual scores and comments that it had"
    else:
        is_lost = previous.submission_ids and not previous.submission_ids & current.submission_ids
    if not is_lost:
        return ""
    state = "has been emptied or replaced" if course.gradebook.exists() else "is missing"
    return f"{state}, though this course has graded work"


def _build_loss_error(course: Course, problem: str, backup: Path | None) -> CourseError:
    if backup:
        remedy = f"To restore the newest backup, {backup}, stop JupyterLab and run"
        remedy += " `missingkit restore`."
    else:
        remedy = "There is no backup. To restore a copy of your own, run `missingkit restore FILE`."
    return CourseError(
        f"{course.gradebook} {problem}. {remedy} "
        "To continue without the lost scores, run `missingkit restore --keep-current`."
    )


def _get_backup_time(path: Path) -> datetime:
    return datetime.strptime(path.name.split("-")[1], TIME_FORMAT).replace(tzinfo=UTC)


def _write_backup(course: Course, digest: str) -> None:
    # Names must sort in the order written, even if the clock was set back.
    times = [_get_backup_time(p) + timedelta(microseconds=1) for p in list_backups(course)[:1]]
    timestamp = max([datetime.now(UTC), *times]).strftime(TIME_FORMAT)
    directory = get_backup_directory(course)
    directory.mkdir(parents=True, exist_ok=True)
    temporary_path = directory / "incomplete"
    temporary_path.unlink(missing_ok=True)
    try:
        with (
            closing(sqlite3.connect(course.gradebook, timeout=60)) as source,
            closing(sqlite3.connect(temporary_path)) as target,
        ):
            source.backup(target)
    except sqlite3.DatabaseError as error:
        raise CourseError(f"Cannot back up the gradebook in {directory}: {error}") from error
    temporary_path.replace(directory / f"gradebook-{timestamp}-{digest}.db")


def _rotate_backups(course: Course) -> None:
    backups = [path for path in list_backups(course) if not path.name.endswith(PERMANENT_SUFFIX)]
    last_of_day = {_get_backup_time(path).date(): path for path in reversed(backups)}
    retained = {*backups[:RECENT_BACKUP_COUNT], *list(last_of_day.values())[-DAILY_BACKUP_COUNT:]}
    for path in set(backups) - retained:
        path.unlink()


def _make_permanent(backup: Path) -> Path:
    if backup.name.endswith(PERMANENT_SUFFIX):
        return backup
    return backup.rename(backup.with_suffix(PERMANENT_SUFFIX))


def _move_gradebook_aside(course: Course) -> None:
    """Move the gradebook to the backup directory, with any journal that SQLite would replay."""
    directory = get_backup_directory(course)
    directory.mkdir(parents=True, exist_ok=True)
    name = f"replaced-{datetime.now(UTC).strftime(TIME_FORMAT)}.db"
    for suffix in ("", "-journal", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{course.gradebook}{suffix}").move(directory / f"{name}{suffix}")


def _reset_baseline(course: Course) -> None:
    """Make the gradebook the reference for later checks, and keep the former reference."""
    if backup := _read_latest_backup(course)[0]:
        _make_permanent(backup)
    _write_backup(course, _compute_digest(course.gradebook) or "empty")
