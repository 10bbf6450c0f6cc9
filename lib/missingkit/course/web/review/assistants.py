"""Exports each grader's part as one HTML file, and imports the file that they return."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.errors import CourseError
from missingkit.course.gradebook.merging import AnswerEdit, Edit, MergeResult
from missingkit.course.nbgrader_adapter.database import open_database
from missingkit.course.web.review.homework_review import HomeworkReview
from missingkit.course.web.review.page import render_page

MAX_FILE_BYTES = 50_000_000


class ReturnedFile(BaseModel):
    """The file that an exported page downloads. This is a stored format."""

    format: Literal["missingkit-review-1"]
    homework: str
    edits: list[Edit]


@dataclass(frozen=True)
class ExportedPart:
    path: Path
    answer_count: int  # of distinct answers
    attachment_count: int  # of answers with an attached image


def parse_graders(text: str) -> list[str]:
    """Split a list of graders' names, each of which becomes a file name."""
    graders = [name.strip() for name in re.split(r"[,;]", text) if name.strip()]
    for name in graders:
        if not re.fullmatch(r"\w[\w .'-]{0,63}", name):
            raise CourseError(f"The grader's name {name!r} cannot be used as a file name.")
    if not graders or len({name.casefold() for name in graders}) < len(graders):
        raise CourseError(f"--graders needs distinct names, such as ann,bo. Got {text!r}.")
    return graders


def export_parts(
    review: HomeworkReview, directory: Path, graders: Sequence[str]
) -> list[ExportedPart]:
    """Divide the answers without a final score equally, splitting as few questions as possible."""
    groups: dict[tuple[str, str], list[str]] = {}  # the ids of identical answers
    with open_database(review.course), review.open_reviews() as (_, reviews):
        for key, question in reviews.items():
            question.write_rubric()  # the returned file refers to these items
            for answer_id, answer in question.answers.items():
                if answer.assessment.status != "graded" and answer_id in review.answers:
                    groups.setdefault((key, review.answers[answer_id].digest), []).append(answer_id)
    if not groups:
        raise CourseError(f"Every written answer of {review.homework} is graded already.")

    directory.mkdir(parents=True, exist_ok=True)
    state, members, parts = review.read_state(), list(groups.values()), []
    # The browser's storage is scoped by a random id that every export of this homework shares.
    cell_id = next(a.row.cell_id for each in reviews.values() for a in each.answers.values())
    for index, grader in enumerate(graders):
        start, stop = (-(-len(members) * i // len(graders)) for i in (index, index + 1))
        answer_ids = {answer_id for group in members[start:stop] for answer_id in group}
        path = directory / f"{grader}.html"
        if answer_ids:
            data: dict[str, Any] = review.build_content(answer_ids) | {
                "is_exported": True,
                "scope": f"{cell_id}/{grader}",
                "session": secrets.token_hex(16),
                "grader": grader,
                "state": _select_state(review, state, answer_ids),
            }
            for question in data["questions"]:
                question["comments"] = [
                    review.redactor.redact_text(answer.assessment.comment, answer.row.student_id)
                    for answer in reviews[question["key"]].answers.values()
                    if answer.assessment.comment
                ]
            write_atomically(path, render_page(data))
        attachment_count = sum(review.answers[i].has_attachments for i in answer_ids)
        parts.append(ExportedPart(path, stop - start, attachment_count))
    return parts


def _select_state(
    review: HomeworkReview, state: dict[str, Any], answer_ids: set[str]
) -> dict[str, Any]:
    assessments = {}
    for answer_id in sorted(answer_ids):
        assessment = state["assessments"][answer_id]
        comment = review.redactor.redact_text(assessment["comment"], review.students[answer_id])
        assessments[answer_id] = assessment | {"comment": comment}
    return state | {"assessments": assessments, "authors": {}, "conflicts": {}}


def read_returned_file(path: Path, homework: str) -> list[Edit]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CourseError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if content.lstrip().startswith(b"<"):
        raise CourseError(
            f"{path} is a web page, which holds no grades. Ask the grader to open their page, "
            "press “Download my grades”, and send that .json file."
        )
    try:
        returned = ReturnedFile.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise CourseError(f"{path} is not a complete file from a review page ({cause}).") from error
    if returned.homework != homework:
        raise CourseError(f"{path} holds grades for {returned.homework!r}, not for {homework!r}.")
    return returned.edits


def import_edits(review: HomeworkReview, edits: Sequence[Edit]) -> list[MergeResult]:
    """Merge ``edits`` in one transaction, with a backup of the gradebook before and after."""
    with open_database(review.course):
        assessments = review.read_state()["assessments"]
        edits = [_restore_comment(review, assessments, edit) for edit in edits]
        return review.merge_edits(edits)[0]


def _restore_comment(review: HomeworkReview, assessments: dict[str, Any], edit: Edit) -> Edit:
    """Put back the names that the export redacted from an existing comment."""
    if not isinstance(edit, AnswerEdit) or edit.target not in review.students:
        return edit
    original, redacted = assessments[edit.target]["comment"], edit.before.comment
    student = review.students[edit.target]
    if not redacted or review.redactor.redact_text(original, student) != redacted:
        return edit
    comment = edit.after.comment.replace(redacted, original)
    before = edit.before.model_copy(update={"comment": original})
    after = edit.after.model_copy(update={"comment": comment})
    return edit.model_copy(update={"before": before, "after": after})
