"""Writes deadlines, submission times and late penalties to nbgrader's tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection

from missingkit.course.nbgrader_adapter.registration import read_notebooks
from missingkit.course.nbgrader_adapter.scores import read_scores
from missingkit.course.nbgrader_adapter.tables import format_datetime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # SQLAlchemy stores an interval as a time after it


@dataclass(frozen=True)
class Timing:
    """A submission's time and deadline, either of which may be unknown.

    ``holds`` gives each reason that the score cannot be final, with its remedy.
    """

    submitted_at: datetime | None
    due: datetime | None
    days_late: int
    is_late: bool = False
    holds: tuple[str, ...] = ()


def write_lateness(
    database: Connection,
    homework: str,
    due: datetime | None,
    timings: Mapping[str, Timing],
    compute_penalty: Callable[[int, float, float], float],
) -> None:
    """Store the class's deadline ``due``, and each student's timing and penalty.

    ``compute_penalty`` takes the days late, the score and the maximum score.
    """

    def update_submission(student: str, column: str, value: datetime | None) -> None:
        query = f"""
            UPDATE submitted_assignment SET {column} = ?
            WHERE student_id = ? AND assignment_id = (SELECT id FROM assignment WHERE name = ?)"""
        database.execute(query, (value and _format_in_utc(value), student, homework))

    if due:
        query = "UPDATE assignment SET duedate = ? WHERE name = ?"
        database.execute(query, (_format_in_utc(due), homework))
    cells = (cells for _, cells in read_notebooks(database, homework).values())
    max_score = sum(row.get("max_score", 0) for each in cells for row in each.values())
    scores = read_scores(database, homework)
    for student, timing in timings.items():
        update_submission(student, "timestamp", timing.submitted_at)
        if due and timing.due:
            extension = timing.due.astimezone(UTC) - due
            update_submission(student, "extension", EPOCH + extension if extension else None)
        grades = scores[student].grades.values()
        total = sum(grade.score for grade in grades)
        penalty = compute_penalty(timing.days_late, total, max_score)
        for notebook in scores[student].notebooks:  # nbgrader stores a penalty for each notebook
            score = sum(grade.score for grade in grades if grade.notebook == notebook.name)
            query = "UPDATE submitted_notebook SET late_submission_penalty = ? WHERE id = ?"
            database.execute(query, (penalty * (score / total) if penalty else None, notebook.id))


def _format_in_utc(timestamp: datetime) -> str:
    return format_datetime(timestamp.astimezone(UTC).replace(tzinfo=None))
