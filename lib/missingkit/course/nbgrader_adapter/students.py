"""Students and their submissions in nbgrader's gradebook."""

from collections.abc import Iterable
from contextlib import suppress

lazy from nbgrader.api import MissingEntry

from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.database import open_database, open_gradebook

# Formgrader renders names without escaping, and some platforms let students edit theirs.
HTML_SUBSTITUTES = str.maketrans('<>"', "‹›”")


def update_students(course: Course, students: Iterable[tuple[str, str, str]]) -> None:
    """Insert or update each (id, full name, email) in one transaction."""
    query = """
        INSERT INTO student (id, first_name, last_name, email) VALUES (?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET (first_name, last_name, email) =
        (excluded.first_name, excluded.last_name, excluded.email)"""
    with open_database(course) as database:
        for student_id, name, email in students:
            first, _, last = name.translate(HTML_SUBSTITUTES).rpartition(" ")
            values = first, last, email.translate(HTML_SUBSTITUTES)
            database.execute(query, (student_id, *(value or None for value in values)))


def remove_submission(course: Course, homework: str, student: str) -> None:
    """Delete a submission and its scores, if the gradebook has it."""
    with open_gradebook(course) as gradebook, suppress(MissingEntry):
        gradebook.remove_submission(homework, student)
