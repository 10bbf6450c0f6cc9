"""The rubric of a written question, and its application to each answer.

nbgrader's score and comment take precedence over the stored assessment, so that a change made in
formgrader is never reverted: a score that differs from the rubric's total reads as an override.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from missingkit.course.homework.rubrics import RubricItem, parse_mark_scheme
from missingkit.course.homework.written_questions import WrittenQuestion
from missingkit.course.nbgrader_adapter.reviews import ReviewTables

SCORE_TOLERANCE = 1e-6
EXTERNAL_GRADER = "formgrader"


class Assessment(BaseModel):
    """A grader's judgment of one answer. The field names are a stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # "draft" has no score in the gradebook; "outdated" was scored before a resubmission.
    status: Literal["draft", "graded", "outdated"] = "draft"
    proportions: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}  # earned, by item id
    override: float | None = None  # replaces the rubric's total
    comment: str = ""
    is_flagged: bool = False


@dataclass(frozen=True)
class AssessedAnswer:
    row: Any  # from `ReviewTables.read_answers`
    assessment: Assessment
    grader: str
    timestamp: str


def rescale_points[Value: (Assessment, RubricItem)](
    value: Value, old_max_score: float, new_max_score: float
) -> Value:
    """Convert the points in ``value`` as `register_homework` converts a manual score."""
    field = "points" if isinstance(value, RubricItem) else "override"
    points = getattr(value, field)
    if points is None or old_max_score in (0, new_max_score):
        return value
    return value.model_copy(update={field: round(points / old_max_score * new_max_score, 10)})


def compute_total(
    proportions: Mapping[str, float], items: Mapping[str, RubricItem], max_score: float
) -> float:
    """Return the sum of the earned points, clipped to the range from 0 to ``max_score``."""
    total = sum(
        item.points * proportions.get(item_id, 0)
        for item_id, item in items.items()
        if not item.is_deleted
    )
    return round(min(max(total, 0.0), max_score), 8)


class QuestionReview:
    """One question's rubric and assessments, within one transaction.

    ``answers`` is keyed by nbgrader's grade ids. They are random, so their order is too.
    """

    def __init__(self, tables: ReviewTables, question: WrittenQuestion) -> None:
        self.tables, self.question, self.max_score = tables, question, question.part.points
        self.mark_scheme = question.mark_scheme
        self.items, self.guidance = parse_mark_scheme(
            self.mark_scheme, self.max_score, question.key
        )
        stored = tables.read_rubric(question.key)
        self.is_rubric_stored = stored is not None
        if stored:
            self.mark_scheme = stored.mark_scheme
            self.items = {
                item_id: rescale_points(RubricItem(**item), stored.max_score, self.max_score)
                for item_id, item in stored.entries.items()
            }
        rows = tables.read_answers(question.part.notebook, question.part.cell)
        self.answers = {row.id: self._read_answer(row) for row in rows}

    def compute_score(self, assessment: Assessment) -> float:
        if assessment.override is not None:
            return assessment.override
        return compute_total(assessment.proportions, self.items, self.max_score)

    def write_rubric(self) -> None:
        """Store the items, after which they no longer follow the notebook's mark scheme."""
        self.tables.write_rubric(
            question=self.question.key,
            mark_scheme=self.mark_scheme,
            max_score=self.max_score,
            entries={item_id: item.model_dump() for item_id, item in self.items.items()},
        )
        self.is_rubric_stored = True

    def write_item(self, item_id: str, item: RubricItem) -> None:
        """Store ``item``, and the new score of each answer that has it."""
        self.items[item_id] = item
        self.write_rubric()
        for answer_id, answer in self.answers.items():
            if item_id in answer.assessment.proportions:
                self.write_assessment(answer_id, answer.assessment, answer.grader, answer.timestamp)

    def write_assessment(
        self, answer_id: str, assessment: Assessment, grader: str, timestamp: str
    ) -> None:
        """Store ``assessment``, with its score and comment in nbgrader's tables."""
        if not self.is_rubric_stored:
            self.write_rubric()
        row, score = self.answers[answer_id].row, self.compute_score(assessment)
        is_automatic = score == row.auto_score and assessment.override is None  # a blank answer
        has_score = assessment.status != "draft" and (assessment.proportions or not is_automatic)
        is_final = assessment.status == "graded"
        self.tables.write_score(row, score if has_score else None, is_final, assessment.comment)
        self.tables.write_assessment(
            grade_id=answer_id,
            max_score=self.max_score,
            assessment=assessment.model_dump(),
            grader=grader,
            timestamp=timestamp,
        )
        self.answers[answer_id] = AssessedAnswer(row, assessment, grader, timestamp)

    def _read_answer(self, row: Any) -> AssessedAnswer:
        stored = Assessment()
        if row.assessment:
            stored = rescale_points(Assessment(**row.assessment), row.max_score, self.max_score)
        current: dict[str, Any] = {"comment": row.manual_comment or "", "status": "graded"}
        is_external = current["comment"] != stored.comment
        if row.manual_score is not None:
            difference = abs(row.manual_score - self.compute_score(stored))
            if stored.status == "draft" or difference > SCORE_TOLERANCE:
                current["override"], is_external = row.manual_score, True
            if row.needs_manual_grade:
                current["status"] = "outdated"
        elif row.needs_manual_grade:
            current["status"] = "draft"
            current["override"] = stored.override if stored.status == "draft" else None
        else:  # the automatic 0 of a blank answer
            current |= {"proportions": {}, "override": None}
        assessment = stored.model_copy(update=current)
        if is_external:
            return AssessedAnswer(row, assessment, EXTERNAL_GRADER, "")
        return AssessedAnswer(row, assessment, row.grader or "", row.timestamp or "")
