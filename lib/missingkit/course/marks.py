"""Reads a class's scores, without writing to the gradebook."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from missingkit.course.folder import Course
from missingkit.course.gradebook.overrides import Overrides
from missingkit.course.gradebook.results import QuestionResult, Result, build_question, build_result
from missingkit.course.gradebook.signatures import find_matching_signature
from missingkit.course.homework.cache import read_graded_cells
from missingkit.course.homework.loading import GradedCell
from missingkit.course.nbgrader_adapter.adjustments import read_adjustments
from missingkit.course.nbgrader_adapter.database import open_snapshot
from missingkit.course.nbgrader_adapter.scores import (
    StoredScores,
    read_gradings,
    read_names,
    read_scores,
)
from missingkit.course.submissions.attempts import History, read_histories
from missingkit.course.submissions.deadlines import Deadlines, Timing
from missingkit.course.submissions.reading import read_submission

__all__ = ["QuestionResult", "Result", "read_marks"]


def read_marks(course: Course, homework: str) -> list[Result]:
    """Read every student's scores for a homework.

    The scores include adjustments, and the late penalties, ``drop`` and ``full_credit`` of the
    current ``course.toml``. The gradebook is not modified.

    Parameters
    ----------
    course : Course
        The instructor's course.
    homework : str
        The name of a directory in ``assignments/``.

    Returns
    -------
    list of Result
        One result for each student in the gradebook or in ``submitted/``, sorted by student id.

    Raises
    ------
    CourseError
        If the homework does not exist, or the gradebook is damaged or has lost scores.

    Examples
    --------
    >>> from pathlib import Path
    >>> from missingkit.course.editions.instructor import init_course
    >>> from missingkit.course.marks import read_marks
    >>> course = init_course(Path("example-course"))
    >>> course.get_submitted_directory("sample1", "hw3").mkdir(parents=True)
    >>> [(result.student, result.status) for result in read_marks(course, "hw3")]
    [('sample1', 'ungraded')]
    """
    parts, fingerprint = read_graded_cells(course, homework)
    submitters = set(course.list_students(homework))
    with open_snapshot(course) as database:
        gradings, scores = read_gradings(database, homework), read_scores(database, homework)
        names, adjustments = read_names(database), read_adjustments(database, homework)

    deadlines, histories = Deadlines(course, homework), read_histories(course, homework)
    flagged_students = {student for student, history in histories.items() if history.flags}
    overrides = Overrides(homework, parts, deadlines.settings, adjustments)
    adjusted_students = {student for student, each in overrides.adjustments.items() if each}
    results = []
    for student in sorted(names.keys() | submitters | flagged_students | adjusted_students):
        grading = gradings.get(student)
        timing = deadlines.compute_timing(student) if student in submitters else None
        if grading and timing:
            is_same_homework = grading.homework == fingerprint
            if not (is_same_homework and find_matching_signature(course, homework, grading)):
                grading = None
        if grading:
            result = _build_graded_result(
                parts, grading, scores[student], overrides, deadlines, timing
            )
        else:
            questions = overrides.apply_to_questions(student, map(build_question, parts), False)
            result = build_result(homework, student, questions)
            result = replace(result, status="ungraded" if timing else "missing")
        holds = timing.holds if timing else ()
        result = _add_collection_details(result, histories.get(student), holds, deadlines)
        if student in adjusted_students:
            work = read_work_fingerprint(course, homework, student) or None
            result = overrides.apply_to_total(result, work)
        results.append(replace(result, name=names.get(student, "")))
    return results


def read_work_fingerprint(course: Course, homework: str, student: str) -> str:
    """Return the fingerprint of the student's submission, or "" if there is none."""
    directory = course.get_submitted_directory(student, homework)
    return read_submission(directory, student).fingerprint if directory.is_dir() else ""


def _build_graded_result(
    parts: list[GradedCell],
    grading: Any,
    scores: StoredScores,
    overrides: Overrides,
    deadlines: Deadlines,
    timing: Timing | None,
) -> Result:
    """Combine stored scores with the late penalty. ``timing`` is None for archived work."""
    compute_penalty, student = deadlines.settings.late.compute_penalty, grading.student_id
    questions, flags = _build_questions(parts, grading, scores)
    questions = overrides.apply_to_questions(student, questions)
    total, max_score = sum(q.score for q in questions), sum(q.max_score for q in questions)
    if timing:
        submitted_at = timing.submitted_at and timing.submitted_at.astimezone(UTC)
        penalty = compute_penalty(timing.days_late, total, max_score)
    else:
        submitted_at = grading.timestamp and datetime.fromisoformat(f"{grading.timestamp}Z")
        penalty = sum((each.late_penalty or 0.0 for each in scores.notebooks), 0.0)
        if penalty and overrides.dropped:  # it was stored as a percentage of every question
            penalty *= max_score / sum(part.points for part in parts)
        # Honor an extension granted after the last `grade`. Version 0.1.0, which has no
        # signatures, stored the penalty on every read, so its rows are already final.
        if submitted_at and grading.signature:
            days_late = deadlines.compute_timing(student, submitted_at).days_late
            penalty = min(penalty, compute_penalty(days_late, total, max_score))
    result = build_result(deadlines.homework, student, questions, flags, penalty)
    return replace(result, submitted_at=submitted_at)


def _build_questions(
    parts: list[GradedCell], grading: Any, scores: StoredScores
) -> tuple[list[QuestionResult], list[str]]:
    """Return results and flags. A comment on a cell without points goes to the next with points."""
    questions, flags = [], list(grading.flags)
    for part in parts:
        if not (grade := scores.grades.get((part.notebook, part.cell))):
            questions.append(build_question(part))
            continue
        score, is_pending = grade.score, bool(grade.needs_manual_grade)
        if not 0 <= round(grade.manual_score or 0, 9) <= round(part.points, 9):
            score, is_pending = 0.0, True
            flags.append(
                f"The manual score for {part.id} is {grade.manual_score:g}, outside 0 to "
                f"{part.points:g}. Correct it in formgrader; a bonus goes in Extra Credit."
            )
        if grade.needs_manual_grade and grade.manual_score is not None:
            flags.append(f"The manual score for {part.id} was given to an earlier submission.")
        hints = grading.hints.get(part.notebook, {}).get(part.cell, ())
        comments = filter(None, (scores.comments.get((part.notebook, c)) for c in part.answers))
        questions.append(build_question(part, score, is_pending, hints, "\n".join(comments)))
    return questions, flags


def _add_collection_details(
    result: Result, history: History | None, holds: tuple[str, ...], deadlines: Deadlines
) -> Result:
    """Add the flags that `collect` recorded, and the ``holds`` of an unknown time or a draft."""
    attempt = history.current if history else None
    flags = [*(history.flags if history else ()), *(attempt.flags if attempt else ())]
    accept_drafts = deadlines.settings.get_homework(result.homework).accept_drafts
    if attempt and attempt.is_draft and accept_drafts is False:
        questions = [replace(q, score=0.0, hints=(), to_mark=False) for q in result.questions]
        result = replace(result, status="missing", score=0.0, auto_score=0.0, late_penalty=0.0)
        result, holds = replace(result, questions=tuple(questions)), ()
        flags.append("This work is a draft, and `accept_drafts` is false.")
    status = "needs_marking" if holds and result.status == "graded" else result.status
    return replace(result, status=status, flags=(*holds, *flags, *result.flags), holds=holds)
