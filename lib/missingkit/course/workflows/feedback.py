"""Write the feedback pages, and return them through the platform or the exchange."""

import json
from collections.abc import Collection
from dataclasses import astuple, dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path

from missingkit.course.editions.records import read_json, write_json
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.rubric_feedback import RubricFeedback
from missingkit.course.marks import Result, read_work_fingerprint
from missingkit.course.messages import describe_holds, format_count, format_names
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
from missingkit.course.pages.feedback import get_feedback_path, read_class_scores, write_feedback
from missingkit.course.roster.store import Roster
from missingkit.course.workflows.feedback_archive import (
    accepts_feedback_archive,
    add_group_members,
    write_feedback_archive,
)


@dataclass(frozen=True)
class FeedbackSummary:
    page_count: int
    lines: list[str]  # which scores are not final, and where the feedback was sent


def return_feedback(
    course: Course, homework: str, students: Collection[str] = (), only_changed: bool = False
) -> FeedbackSummary:
    """Write pages. Add the final ones to the platform's ZIP, or send them to the exchange.

    ``students`` limits this to those students, and ``only_changed`` to those whose result differs
    from that of their last page.
    """
    all_results, rubrics = scores = read_class_scores(course, homework)
    results = {result.student: result for result in all_results if result.status != "missing"}
    digests = {s: _compute_digest(course, r, rubrics.get(s, {})) for s, r in results.items()}
    manifest_path = course.root / ".missingkit" / "feedback" / f"{homework}.json"
    manifest = read_json(manifest_path)
    for student in manifest.keys() - results.keys():  # such as after `adjust --clear`
        get_feedback_path(course, homework, student).unlink(missing_ok=True)
        del manifest[student]
        write_json(manifest_path, manifest)

    selected = None
    if students or only_changed:
        roster = Roster.load(course)
        selected = {roster.find_student(student, "(--student)").id for student in students}
        if missing := sorted(selected - results.keys()):
            raise CourseError(f"There is no submission of {homework} from {', '.join(missing)}.")
        if only_changed:
            selected = {s for s in selected or results if manifest.get(s) != digests[s]}
            if results and not selected:
                return FeedbackSummary(0, ["No result has changed since the last feedback."])
        selected = add_group_members(course, homework, selected)

    written = write_feedback(course, homework, selected, scores)
    unfinished = [results[student] for student in written.unfinished if student in results]
    pending = [result.student for result in unfinished if any(q.to_mark for q in result.questions)]
    lines = format_names("Changed", list(written.pages)) if only_changed else []
    lines += format_names("Not final until graded manually", pending)
    lines += describe_holds({result.student: result.holds for result in unfinished})
    lines += format_names(f"No page until `missingkit grade {homework}`", written.ungraded)
    if accepts_feedback_archive(course, homework):
        output = _select_archive_path(course, homework, is_partial=selected is not None)
        lines.append(str(write_feedback_archive(course, homework, output, selected, scores)))
    if exchange := find_shared_exchange(course.root):
        final = [student for student in written.pages if student not in written.unfinished]
        sent_count = exchange.send_feedback(course, homework, final)
        lines.append(f"Sent {format_count(sent_count, 'page')} to the exchange.")
    manifest |= {student: digests.get(student, "") for student in written.pages}
    manifest |= dict.fromkeys(written.ungraded, "")  # their pages were deleted
    write_json(manifest_path, manifest)
    return FeedbackSummary(len(written.pages), lines)


def _compute_digest(course: Course, result: Result, rubrics: dict[int, RubricFeedback]) -> str:
    """Return a digest of the submission, and of what the student sees of its grading."""
    questions = [
        (q.id, q.score, q.max_score, q.to_mark, q.hints, q.comment, q.note)
        for q in result.questions
    ]
    totals = result.status, result.score, result.max_score, result.late_penalty, result.note
    work = read_work_fingerprint(course, result.homework, result.student)
    items = {index: astuple(rubric) for index, rubric in rubrics.items()}
    return sha256(json.dumps([work, totals, questions, items]).encode()).hexdigest()


def _select_archive_path(course: Course, homework: str, is_partial: bool) -> Path:
    """Return the ZIP's path. A partial ZIP never replaces one, which may not be uploaded yet."""
    directory = course.root / "feedback"
    if not is_partial:
        return directory / f"{homework}.zip"
    paths = (directory / f"{homework}-update-{number}.zip" for number in count(1))
    return next(path for path in paths if not path.exists())
