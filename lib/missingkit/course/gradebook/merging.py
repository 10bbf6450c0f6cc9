"""Merges edits from the review page, whether posted by a tab or returned by an assistant.

An edit carries the value that its grader saw, and is applied only if that is still the current
value (compare-and-set). Otherwise it is stored as a conflict, and nothing is overwritten.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from missingkit.course.gradebook.assessments import Assessment, QuestionReview, rescale_points
from missingkit.course.homework.rubrics import RubricItem
from missingkit.course.nbgrader_adapter.reviews import ReviewTables

type Identifier = Annotated[str, Field(pattern=r"^[0-9a-f]{1,64}$")]
type Outcome = Literal[
    "applied",
    "duplicate",  # this edit, or a later one from its session, was merged before
    "conflict",
    "resubmitted",  # the answer differs from the one that the grader saw
    "deferred",  # the submission awaits `grade`; the edit can be merged after that
    "unknown",  # the question or the answer is not in this gradebook
]
UNRESOLVED_OUTCOMES = ("conflict", "resubmitted")


class _Edit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    session: Identifier  # of a browser tab or an exported file
    grader: str = Field(max_length=100)
    timestamp: AwareDatetime  # increases within a session
    question: str = Field(max_length=256)
    max_score: float = Field(ge=0)
    target: Identifier


class AnswerEdit(_Edit):
    kind: Literal["answer"]
    digest: Identifier  # of the answer that the grader saw
    before: Assessment
    after: Assessment
    resolves_conflicts: bool = False


class ItemEdit(_Edit):
    kind: Literal["item"]
    before: RubricItem | None  # None for a new item
    after: RubricItem


type Edit = Annotated[AnswerEdit | ItemEdit, Field(discriminator="kind")]


@dataclass(frozen=True)
class MergeResult:
    edit: Edit
    outcome: Outcome


def merge_edits(
    tables: ReviewTables,
    reviews: Mapping[str, QuestionReview],
    digests: Mapping[str, str],
    edits: Sequence[Edit],
) -> list[MergeResult]:
    """Merge ``edits``, rubric items first. ``digests`` has each current answer's, by answer id."""
    results = []
    for edit in sorted(edits, key=lambda edit: edit.kind != "item"):
        review = reviews.get(edit.question)
        outcome = _merge_edit(tables, review, digests, edit) if review else "unknown"
        results.append(MergeResult(edit, outcome))
    return results


def _merge_edit(
    tables: ReviewTables, review: QuestionReview, digests: Mapping[str, str], edit: Edit
) -> Outcome:
    edit = _rescale_edit(edit, review.max_score)
    expected, replaced = [edit.before, edit.after], None
    for row in tables.read_edits(session=edit.session, target=edit.target):
        previous = _rescale_edit(type(edit).model_validate(row.edit), review.max_score)
        if previous.timestamp >= edit.timestamp:
            return "duplicate"
        if row.outcome == "applied":  # a session may revise its own work
            expected.append(previous.after)
            replaced = previous.before

    current: Assessment | RubricItem | None
    outcome: Outcome
    if isinstance(edit, ItemEdit):
        current = review.items.get(edit.target)
        outcome = "applied" if current is None or current in expected else "conflict"
        if outcome == "applied":
            review.write_item(edit.target, edit.after)
    elif edit.target not in review.answers:
        return "unknown"
    elif edit.target not in digests:
        return "deferred"
    else:
        current = review.answers[edit.target].assessment
        outcome = _check_answer_edit(review, digests, edit, current in expected)
        if outcome == "applied" and edit.after != current:
            timestamp = edit.timestamp.isoformat()
            review.write_assessment(edit.target, edit.after, edit.grader, timestamp)
        if outcome == "applied" and edit.resolves_conflicts:
            tables.replace_outcomes(edit.target, UNRESOLVED_OUTCOMES, "resolved")

    record = edit.model_copy(update={"before": replaced or current}).model_dump(mode="json")
    tables.write_edit(session=edit.session, target=edit.target, outcome=outcome, edit=record)
    return outcome


def _check_answer_edit(
    review: QuestionReview, digests: Mapping[str, str], edit: AnswerEdit, is_expected: bool
) -> Outcome:
    if digests[edit.target] != edit.digest:
        return "resubmitted"
    override = edit.after.override
    is_in_range = override in (None, edit.before.override) or 0 <= (override or 0) <= edit.max_score
    has_known_items = edit.after.proportions.keys() <= review.items.keys()
    return "applied" if is_expected and is_in_range and has_known_items else "conflict"


def _rescale_edit(edit: Any, max_score: float) -> Edit:
    """Convert an edit that was made before the question's points changed."""
    values = {"before": edit.before, "after": edit.after}
    update = {
        name: v and rescale_points(v, edit.max_score, max_score) for name, v in values.items()
    }
    return edit.model_copy(update=update | {"max_score": max_score})
