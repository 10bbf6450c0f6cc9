"""Detects a changed submission from its stat signature, and hashes it only if that differs."""

from typing import Any

from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.database import open_database
from missingkit.course.nbgrader_adapter.scores import read_gradings, write_signature
from missingkit.course.submissions.deadlines import apply_late_policy
from missingkit.course.submissions.reading import compute_signature, read_submission


def find_matching_signature(course: Course, homework: str, grading: Any) -> str | None:
    """Return the submission's signature if its files are those of ``grading``, else None.

    ``grading`` is a row from `read_gradings`.
    """
    directory = course.get_submitted_directory(grading.student_id, homework)
    signature = compute_signature(directory)
    if signature == grading.signature:
        return signature
    fingerprint = read_submission(directory, grading.student_id).fingerprint
    return signature if fingerprint == grading.work else None


def synchronize_gradebook(course: Course, homework: str) -> None:
    """Store the current late penalties, and the signatures of unchanged graded submissions."""
    if not course.gradebook.exists():
        return
    with open_database(course) as database:
        gradings = read_gradings(database, homework)
        for grading in filter(None, map(gradings.get, course.list_students(homework))):
            signature = find_matching_signature(course, homework, grading)
            if signature and signature != grading.signature:
                write_signature(database, grading, signature)
    apply_late_policy(course, homework)
