"""Reads and writes students' scores, comments and grading failures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any, Protocol

lazy from nbgrader import api

from missingkit.course.io.file_tree import Files
from missingkit.course.io.text import remove_surrogates
from missingkit.course.nbgrader_adapter.database import Gradebook, get_connection
from missingkit.course.nbgrader_adapter.tables import fetch_rows, upsert_row

# The submitted notebooks of the homework whose name is the query's first parameter.
SUBMITTED_NOTEBOOKS = """
    assignment
    JOIN notebook ON notebook.assignment_id = assignment.id AND assignment.name = ?
    JOIN submitted_notebook AS submitted ON submitted.notebook_id = notebook.id
    JOIN submitted_assignment ON submitted_assignment.id = submitted.assignment_id"""
SUBMITTED_CELLS = f"{SUBMITTED_NOTEBOOKS} JOIN base_cell AS cell ON cell.notebook_id = notebook.id"
# nbgrader's Grade.score. A test compares the two.
SCORE = "coalesce(coalesce(manual_score, auto_score) + coalesce(extra_credit, 0), 0.0)"


class AutomaticScores(Protocol):
    """The autograder's output for one submission."""

    student: str
    fingerprint: str  # the submission's fingerprint
    signature: str
    files: Files
    scores: dict[str, dict[str, Any]]  # a `score` and `hints`, by notebook name and grade id
    blank_ids: dict[str, set[str]]  # the grade ids of unanswered cells, by notebook name
    flags: list[str]


@dataclass
class StoredScores:
    """One student's rows for one homework, keyed by notebook name and grade id."""

    grades: dict[tuple[str, str], Any] = field(default_factory=dict)
    comments: dict[tuple[str, str], str | None] = field(default_factory=dict)
    notebooks: list[Any] = field(default_factory=list)  # with `id`, `name` and `late_penalty`


def read_names(database: Connection) -> dict[str, str]:
    """Return the full name of every student in the gradebook, by id."""
    rows = database.execute("SELECT id, first_name, last_name FROM student")
    return {student: " ".join(filter(None, names)) for student, *names in rows}


def read_scores(database: Connection, homework: str) -> dict[str, StoredScores]:
    """Return the scores of the whole class by student id, using three queries."""

    def fetch_cells(table: str, columns: str) -> list[Any]:
        query = f"""
            SELECT student_id, notebook.name AS notebook, cell.name AS cell, {columns}
            FROM {SUBMITTED_CELLS}
            JOIN {table} ON {table}.cell_id = cell.id AND {table}.notebook_id = submitted.id"""
        return fetch_rows(database, query, homework)

    scores: dict[str, StoredScores] = defaultdict(StoredScores)
    for row in fetch_cells("grade", f"{SCORE} AS score, needs_manual_grade, manual_score"):
        scores[row.student_id].grades[row.notebook, row.cell] = row
    for row in fetch_cells("comment", "manual_comment"):
        scores[row.student_id].comments[row.notebook, row.cell] = row.manual_comment
    columns = "student_id, submitted.id, notebook.name, late_submission_penalty AS late_penalty"
    for row in fetch_rows(database, f"SELECT {columns} FROM {SUBMITTED_NOTEBOOKS}", homework):
        scores[row.student_id].notebooks.append(row)
    return scores


def read_gradings(database: Connection, homework: str) -> dict[str, Any]:
    """Return each graded student's row of missingkit_grading, with ``timestamp`` and ``signature``.

    ``signature`` is None if none is stored for the graded files, as in version 0.1.0.
    """
    query = """
        SELECT student_id, timestamp, missingkit_grading.*, signature
        FROM missingkit_grading LEFT JOIN missingkit_signature USING (submission_id, work)
        JOIN submitted_assignment ON submitted_assignment.id = submission_id
        JOIN assignment ON assignment.id = assignment_id WHERE assignment.name = ?"""
    return {row.student_id: row for row in fetch_rows(database, query, homework)}


def write_automatic_scores(
    gradebook: Gradebook, homework: str, fingerprint: str, scored: AutomaticScores, limits: dict
) -> None:
    """Store ``scored`` in one transaction. ``fingerprint`` is that of the homework."""
    session, assignment = gradebook.db, gradebook.find_assignment(homework)
    session.add(session.get(api.Student, scored.student) or api.Student(id=scored.student))
    submission = _get_or_create_row(
        session, api.SubmittedAssignment, assignment_id=assignment.id, student_id=scored.student
    )
    database = get_connection(gradebook)
    query = "SELECT work, flags FROM missingkit_grading WHERE submission_id = ?"
    previous = next(iter(fetch_rows(database, query, submission.id)), None)
    is_resubmitted = previous is not None and previous.work != scored.fingerprint

    for notebook in assignment.notebooks:
        submitted = _get_or_create_row(
            session, api.SubmittedNotebook, notebook_id=notebook.id, assignment_id=submission.id
        )
        if scored.flags != (previous.flags if previous else []):  # else keep the grader's choice
            submitted.flagged = bool(scored.flags)
        cells = notebook.grade_cells + notebook.task_cells
        for name, grade in _get_or_create_cell_rows(session, api.Grade, submitted, cells):
            grade.auto_score = scored.scores[notebook.name][name].score
            if grade.manual_score is None and not grade.extra_credit:
                grade.needs_manual_grade = grade.auto_score is None
            elif is_resubmitted:
                grade.needs_manual_grade = True
        cells = notebook.solution_cells + notebook.task_cells
        for name, comment in _get_or_create_cell_rows(session, api.Comment, submitted, cells):
            comment.auto_comment = (
                "No response." if name in scored.blank_ids[notebook.name] else None
            )

    hints = {
        notebook: {cell: score.hints for cell, score in scores.items() if score.hints}
        for notebook, scores in scored.scores.items()
    }
    key = {"submission_id": submission.id, "work": scored.fingerprint}
    details = {"homework": fingerprint, "limits": limits, "flags": scored.flags, "hints": hints}
    query = "DELETE FROM missingkit_failure WHERE homework = ? AND student_id = ?"
    database.execute(query, (homework, scored.student))
    upsert_row(database, "missingkit_grading", **key, **details)
    upsert_row(database, "missingkit_signature", **key, signature=scored.signature)
    session.commit()


def write_signature(database: Connection, grading: Any, signature: str) -> None:
    """Store the ``signature`` of the graded files of ``grading``, a row from `read_gradings`."""
    key = {"submission_id": grading.submission_id, "work": grading.work}
    upsert_row(database, "missingkit_signature", **key, signature=signature)


def write_manual_scores(
    gradebook: Gradebook, homework: str, student: str, score: float | None, comment: str
) -> None:
    """Give each written answer ``comment`` and ``score``, or its maximum if that is None."""
    notebook = gradebook.find_submission_notebook(homework, homework, student)
    grades = {grade.name: grade for grade in notebook.grades if grade.cell_type == "markdown"}
    for grade in grades.values():
        grade.manual_score = grade.max_score if score is None else score
        grade.needs_manual_grade = False
    for row in notebook.comments:
        if row.name in grades:
            row.manual_comment = comment
    gradebook.db.commit()


def write_failures(database: Connection, homework: str, causes: Mapping[str, str]) -> None:
    """Store each student's cause of failure, and invalidate their earlier automatic scores."""
    gradings = read_gradings(database, homework)
    for student, cause in causes.items():
        values = {"student_id": student, "cause": remove_surrogates(cause)}
        upsert_row(database, "missingkit_failure", homework=homework, **values)
        if grading := gradings.get(student):
            query = "UPDATE missingkit_grading SET homework = '' WHERE submission_id = ?"
            database.execute(query, (grading.submission_id,))


def read_failures(database: Connection, homework: str) -> dict[str, str]:
    """Return the cause of each student's last failed grading, by student id."""
    query = "SELECT student_id, cause FROM missingkit_failure WHERE homework = ?"
    return dict(database.execute(query, (homework,)).fetchall())


def _get_or_create_row(session: Any, table: type, **keys: str) -> Any:
    """Return the row with ``keys`` without committing, which nbgrader's own methods do."""
    row = session.query(table).filter_by(**keys).one_or_none()
    if row is None:
        session.add(row := table(id=api.new_uuid(), **keys))
    return row


def _get_or_create_cell_rows(
    session: Any, table: type, notebook: Any, cells: list[Any]
) -> Iterable[tuple[str, Any]]:
    """Return the name, and the submitted notebook's grade or comment, of each of ``cells``."""
    stored = {row.cell_id: row for row in session.query(table).filter_by(notebook_id=notebook.id)}
    rows = {c.name: stored.get(c.id) or table(cell_id=c.id, notebook_id=notebook.id) for c in cells}
    session.add_all(rows.values())
    return rows.items()
