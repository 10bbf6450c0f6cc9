"""The history of score adjustments: a table of the gradebook to which rows are only added."""

from dataclasses import asdict, dataclass
from datetime import datetime
from sqlite3 import Connection

from missingkit.course.nbgrader_adapter.tables import fetch_rows, format_datetime, upsert_row


@dataclass(frozen=True)
class Adjustment:
    """One use of ``missingkit adjust``."""

    homework: str
    student_id: str
    notebook: str  # this and `question` are "" for the total
    question: str
    score: float | None  # None clears the earlier adjustment
    max_score: float  # at the time of the adjustment
    reason: str
    author: str
    timestamp: datetime  # naive, in UTC
    work: str  # the fingerprint of the submission, or "" if there was none

    def scale_score(self, max_score: float) -> float:
        """Return the same proportion of ``max_score`` as ``score`` was of the former maximum."""
        assert self.score is not None
        return round(self.score * max_score / self.max_score, 9)


def read_adjustments(database: Connection, homework: str) -> list[Adjustment]:
    """Return every adjustment of ``homework``, oldest first."""
    query = "SELECT * FROM missingkit_adjustment WHERE homework = ? ORDER BY id"
    rows = fetch_rows(database, query, homework)
    for row in rows:
        del row.id
        row.timestamp = datetime.fromisoformat(row.timestamp)
    return [Adjustment(**vars(row)) for row in rows]


def write_adjustment(database: Connection, adjustment: Adjustment) -> None:
    values = asdict(adjustment) | {"timestamp": format_datetime(adjustment.timestamp)}
    upsert_row(database, "missingkit_adjustment", **values)


def read_homework_names(database: Connection) -> set[str]:
    """Return the names of the homeworks that are registered in the gradebook, or adjusted."""
    query = "SELECT name FROM assignment UNION SELECT homework FROM missingkit_adjustment"
    return {name for (name,) in database.execute(query)}
