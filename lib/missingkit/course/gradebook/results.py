"""A student's scores for one homework, and their sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from missingkit.course.errors import CourseError
from missingkit.course.homework.loading import GradedCell

type Status = Literal["graded", "needs_marking", "ungraded", "missing"]

GRADED_STATUSES = ("graded", "needs_marking")


@dataclass(frozen=True)
class QuestionResult:
    """One student's score for one question.

    Attributes
    ----------
    id, title : str
        The question's identifier and title.
    score, max_score : float
        The points earned, including extra credit, and the points available.
    hints : tuple of str
        The hints of the failed checks. Empty if the score is full.
    lecture : str
        The lecture that teaches the question, or "".
    comment : str
        The grader's comment, or "".
    manual : bool
        Whether the question is graded manually.
    to_mark : bool
        Whether a grader must still enter or confirm the score.
    note : str
        Why the score was adjusted, dropped or given full credit, or "". A dropped question has a
        ``max_score`` of 0.

    Examples
    --------
    >>> from missingkit.course.marks import QuestionResult
    >>> question = QuestionResult("pool", "Rubin's rules", score=1.5, max_score=2.0)
    >>> question.score / question.max_score
    0.75
    """

    id: str
    title: str
    score: float
    max_score: float
    hints: tuple[str, ...] = ()
    lecture: str = ""
    comment: str = ""
    manual: bool = False
    to_mark: bool = False
    note: str = ""


@dataclass(frozen=True)
class Result:
    """One student's scores for one homework, as returned by `read_marks`.

    Attributes
    ----------
    student, homework : str
        The student's id and the homework's name.
    status : {"graded", "needs_marking", "ungraded", "missing"}
        Only "graded" is final. An "ungraded" submission has not been graded since it or the
        homework changed, and its scores are 0.
    score, max_score : float
        The total after the late penalty, and the points available.
    auto_score, auto_max : float
        The points earned and available on autograded questions, before the late penalty.
    late_penalty : float
        The points deducted for lateness.
    name : str
        The student's name in the gradebook, or "".
    submitted_at : datetime or None
        The time of the graded submission in UTC, if known.
    flags : tuple of str
        Messages for the grader.
    questions : tuple of QuestionResult
        The result of each question, in notebook order.
    holds : tuple of str
        The reasons for the status "needs_marking" other than an ungraded answer. Each is also
        in ``flags``.
    note : str
        Why the total was adjusted, or "". If the work is missing or ungraded, an adjusted total
        has no ``questions``.

    Examples
    --------
    >>> from missingkit.course.marks import Result
    >>> result = Result("sample1", "hw3", "graded", 8.0, 10.0, auto_score=5.0, auto_max=6.0)
    >>> result.status, result.score
    ('graded', 8.0)
    """

    student: str
    homework: str
    status: Status
    score: float
    max_score: float
    auto_score: float
    auto_max: float
    late_penalty: float = 0.0
    name: str = ""
    submitted_at: datetime | None = None
    flags: tuple[str, ...] = ()
    questions: tuple[QuestionResult, ...] = ()
    holds: tuple[str, ...] = ()
    note: str = ""


def group_by_cause(causes: dict[str, str]) -> dict[str, list[str]]:
    """Return the sorted student ids for each distinct cause."""
    groups: dict[str, list[str]] = {}
    for student, cause in sorted(causes.items()):
        groups.setdefault(cause, []).append(student)
    return groups


def create_ungraded_error(homework: str) -> CourseError:
    """Return the error for a ``homework`` with no graded submission."""
    return CourseError(
        f"No submission of {homework} has an up-to-date score. "
        f"Run `missingkit collect`, then `missingkit grade {homework}`."
    )


def build_question(
    part: GradedCell,
    score: float = 0.0,
    to_mark: bool = False,
    hints: Sequence[str] = (),
    comment: str = "",
) -> QuestionResult:
    """Return the result of ``part``. A full score has no hints."""
    hints = tuple(hints) if score < part.points else ()
    return QuestionResult(
        part.id, part.title, score, part.points, hints, part.lecture, comment, part.manual, to_mark
    )


def build_result(
    homework: str,
    student: str,
    questions: Sequence[QuestionResult],
    flags: Sequence[str] = (),
    penalty: float = 0.0,
) -> Result:
    """Sum a student's ``questions``, and subtract the late ``penalty``."""
    automatic = [question for question in questions if not question.manual]
    total = round(sum(question.score for question in questions), 9)
    max_score = round(sum(question.max_score for question in questions), 9)
    auto_max = round(sum(question.max_score for question in automatic), 9)
    if total > max_score:
        flags = [*flags, f"Extra credit gives {total:g} points, which is capped at {max_score:g}."]
    return Result(
        student=student,
        homework=homework,
        status="needs_marking" if any(question.to_mark for question in questions) else "graded",
        score=round(max(min(total, max_score) - penalty, 0.0), 9),
        max_score=max_score,
        auto_score=min(round(sum(question.score for question in automatic), 9), auto_max),
        auto_max=auto_max,
        late_penalty=penalty,
        flags=tuple(flags),
        questions=tuple(questions),
    )
