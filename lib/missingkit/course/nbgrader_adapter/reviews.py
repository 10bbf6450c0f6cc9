"""Reads and writes the rows behind the review page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.database import lock_gradebook, open_transaction
from missingkit.course.nbgrader_adapter.scores import SUBMITTED_CELLS, read_gradings
from missingkit.course.nbgrader_adapter.tables import fetch_rows, upsert_row


@dataclass(frozen=True)
class ReviewTables:
    """The review's rows for one homework, within one transaction."""

    database: Connection
    homework: str

    def read_answers(self, notebook: str, cell: str) -> list[Any]:
        """Return each student's grade, comment and stored assessment for one cell."""
        query = f"""
            SELECT grade.*, missingkit_assessment.*, student_id,
                comment.id AS comment_id, manual_comment
            FROM {SUBMITTED_CELLS}
            JOIN grade ON grade.cell_id = cell.id AND grade.notebook_id = submitted.id
            LEFT JOIN missingkit_assessment ON grade_id = grade.id
            LEFT JOIN comment ON comment.notebook_id = submitted.id AND comment.cell_id IN
                (SELECT id FROM base_cell WHERE name = cell.name AND notebook_id = notebook.id)
            WHERE notebook.name = ? AND cell.name = ? ORDER BY grade.id"""
        return fetch_rows(self.database, query, self.homework, notebook, cell)

    def read_fingerprints(self) -> set[tuple[Any, ...]]:
        """Return values that change when a submission is regraded or a cell's points change."""
        query = "SELECT id, max_score FROM grade_cells UNION SELECT id, max_score FROM task_cells"
        gradings = read_gradings(self.database, self.homework).values()
        return {*self.database.execute(query), *((row.work, row.homework) for row in gradings)}

    def write_score(self, answer: Any, score: float | None, is_final: bool, comment: str) -> None:
        """Set nbgrader's manual score and comment for ``answer``, a row of `read_answers`."""
        query = "UPDATE grade SET manual_score = ?, needs_manual_grade = ? WHERE id = ?"
        self.database.execute(query, (score, not is_final, answer.id))
        query = "UPDATE comment SET manual_comment = ? WHERE id = ?"
        self.database.execute(query, (comment or None, answer.comment_id))

    def write_assessment(self, **values: Any) -> None:
        upsert_row(self.database, "missingkit_assessment", **values)

    def read_rubric(self, question: str) -> Any:
        query = "SELECT * FROM missingkit_rubric WHERE homework = ? AND question = ?"
        return next(iter(fetch_rows(self.database, query, self.homework, question)), None)

    def write_rubric(self, **values: Any) -> None:
        upsert_row(self.database, "missingkit_rubric", homework=self.homework, **values)

    def read_edits(self, **conditions: str) -> list[Any]:
        clause = " AND ".join(f"{column} = ?" for column in ["homework", *conditions])
        query = f"SELECT * FROM missingkit_review_edit WHERE {clause}"
        return fetch_rows(self.database, query, self.homework, *conditions.values())

    def write_edit(self, **values: Any) -> None:
        upsert_row(self.database, "missingkit_review_edit", homework=self.homework, **values)

    def replace_outcomes(self, target: str, outcomes: tuple[str, ...], replacement: str) -> None:
        query = """
            UPDATE missingkit_review_edit SET outcome = ?
            WHERE homework = ? AND target = ? AND outcome = ?"""
        for outcome in outcomes:
            self.database.execute(query, (replacement, self.homework, target, outcome))


@contextmanager
def open_review_tables(course: Course, homework: str) -> Iterator[ReviewTables]:
    """Open one transaction on a gradebook that `open_database` has checked.

    Each has its own connection, since `restore` may replace the file between transactions.
    """
    with lock_gradebook(course), open_transaction(course, course.gradebook) as database:
        database.execute("BEGIN IMMEDIATE")  # formgrader does not take the file lock
        yield ReviewTables(database, homework)
