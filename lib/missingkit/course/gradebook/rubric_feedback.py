"""The rubric items that each student earned and missed, for their feedback."""

from collections import defaultdict
from dataclasses import dataclass

from missingkit.course.folder import Course
from missingkit.course.gradebook.assessments import (
    SCORE_TOLERANCE,
    AssessedAnswer,
    QuestionReview,
    compute_total,
)
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.homework.written_questions import list_written_questions
from missingkit.course.nbgrader_adapter.database import open_snapshot
from missingkit.course.nbgrader_adapter.reviews import ReviewTables


@dataclass(frozen=True)
class ItemFeedback:
    text: str
    points: float
    proportion: float  # of ``points`` that the student received


@dataclass(frozen=True)
class RubricFeedback:
    items: tuple[ItemFeedback, ...]
    is_overridden: bool  # whether a typed score replaces the items' total


def read_rubric_feedback(course: Course, homework: str) -> dict[str, dict[int, RubricFeedback]]:
    """Return the feedback by student id, and then by index in ``Result.questions``."""
    feedback: dict[str, dict[int, RubricFeedback]] = defaultdict(dict)
    loaded = load_cached_homework(course, homework)
    with open_snapshot(course) as database:
        tables = ReviewTables(database, homework)
        for question in list_written_questions(course, loaded):
            review = QuestionReview(tables, question)
            index = loaded.graded_cells.index(question.part)
            for answer in filter(_is_graded_by_rubric, review.answers.values()):
                feedback[answer.row.student_id][index] = _build_feedback(review, answer)
    return feedback


def _is_graded_by_rubric(answer: AssessedAnswer) -> bool:
    """Return False for a blank answer, and for one that has only a typed score."""
    assessment = answer.assessment
    has_final_score = assessment.status == "graded" and answer.row.manual_score is not None
    return has_final_score and (assessment.override is None or bool(assessment.proportions))


def _build_feedback(review: QuestionReview, answer: AssessedAnswer) -> RubricFeedback:
    """List the applied items, and the missed items that earn points.

    If one item is worth the whole question, the others are lower levels, which cannot be missed.
    """
    proportions = answer.assessment.proportions
    active = {item_id: item for item_id, item in review.items.items() if not item.is_deleted}
    has_levels = any(item.points >= review.max_score for item in active.values())
    min_points = review.max_score if has_levels else SCORE_TOLERANCE
    items = tuple(
        ItemFeedback(item.text, item.points, proportions.get(item_id, 0.0))
        for item_id, item in active.items()
        if item.points >= min_points or item_id in proportions
    )
    total = compute_total(proportions, review.items, review.max_score)
    return RubricFeedback(items, abs(answer.row.manual_score - total) > SCORE_TOLERANCE)
