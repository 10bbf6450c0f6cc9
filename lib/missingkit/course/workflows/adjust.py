"""Record an adjustment of one student's score, and list the adjustments."""

from datetime import UTC, datetime
from getpass import getuser

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.overrides import TOTAL_KEY, Overrides, find_graded_cell
from missingkit.course.homework.cache import read_graded_cells
from missingkit.course.io.text import remove_surrogates
from missingkit.course.marks import read_marks, read_work_fingerprint
from missingkit.course.messages import format_bullets
from missingkit.course.nbgrader_adapter.adjustments import (
    Adjustment,
    read_adjustments,
    write_adjustment,
)
from missingkit.course.nbgrader_adapter.database import open_database, open_snapshot
from missingkit.course.roster.store import Roster
from missingkit.course.settings import load_settings


def adjust_score(
    course: Course,
    homework: str,
    student: str,
    score: float | None,
    reason: str = "",
    question: str | None = None,
) -> list[str]:
    """Override the score of ``question``, or else the total. ``score=None`` clears the override.

    Return lines that describe the change.
    """
    student = Roster.load(course).find_student(student, "(--student)").id
    parts, _ = read_graded_cells(course, homework)
    history = _read_history(course, homework)
    overrides = Overrides(homework, parts, load_settings(course), history)
    points = {(part.notebook, part.id): part.points for part in parts}
    points |= dict.fromkeys(overrides.dropped, 0.0)
    key, max_score = TOTAL_KEY, round(sum(points.values()), 9)
    if question is not None:
        part = find_graded_cell(parts, question, "(--question)")
        key = part.notebook, part.id
        max_score = points[key]
    target = f"{key[1] or 'the total'} of {homework}"
    work = read_work_fingerprint(course, homework, student)
    before = _format_total(course, homework, student)

    current = overrides.adjustments[student]
    if score is None:
        if key not in current:
            others = ", ".join(name or "the total" for _, name in current) or "none"
            raise CourseError(f"{student} has no adjustment of {target}. They have: {others}.")
    elif not reason.strip():
        raise CourseError("--score needs --reason TEXT, which the student's feedback shows.")
    elif not max_score:
        raise CourseError(f"Cannot adjust {target}: it is dropped, or is worth 0 points.")
    elif not 0 <= score <= max_score:
        raise CourseError(f"--score must be from 0 to {max_score:g} for {target}, not {score:g}.")
    elif question and not (work or course.get_autograded_directory(student, homework).is_dir()):
        raise CourseError(f"{student} has not submitted {homework}. Adjust the total instead.")

    timestamp = datetime.now(UTC).replace(tzinfo=None)
    reason = remove_surrogates(reason.strip())
    adjustment = Adjustment(
        homework, student, *key, score, max_score, reason, getuser(), timestamp, work
    )
    with open_database(course) as database:
        write_adjustment(database, adjustment)
    action = "Cleared the adjustment of" if score is None else "Adjusted"
    lines = [
        f"{action} {target} for {student}.",
        f"The total was {before}, and is now {_format_total(course, homework, student)}.",
    ]
    if question and TOTAL_KEY in current:
        lines.append("The total is adjusted too, which takes precedence.")
    return [*lines, f"Next: `missingkit feedback {homework} --changed`, and `export` again."]


def format_history(
    course: Course, homework: str, student: str | None = None, question: str | None = None
) -> list[str]:
    """Return a line for each adjustment, oldest first, of one ``student`` or ``question``."""
    if student:
        student = Roster.load(course).find_student(student, "(--student)").id
    zone, lines = load_settings(course).zone, []
    for each in _read_history(course, homework):
        names = None, each.question, f"{each.notebook}/{each.question}"
        if student in (None, each.student_id) and question in names:
            timestamp = each.timestamp.replace(tzinfo=UTC).astimezone(zone)
            score = "cleared" if each.score is None else f"{each.score:g}/{each.max_score:g}"
            lines.append(
                f"{timestamp:%Y-%m-%d %H:%M %Z}  {each.student_id}  {each.question or 'total'}  "
                f"{score}  by {each.author}{f': {each.reason}' if each.reason else ''}"
            )
    return format_bullets(f"Adjustments of {homework}", lines) or ["There are no adjustments."]


def _read_history(course: Course, homework: str) -> list[Adjustment]:
    with open_snapshot(course) as database:
        return read_adjustments(database, homework)


def _format_total(course: Course, homework: str, student: str) -> str:
    result = next((r for r in read_marks(course, homework) if r.student == student), None)
    if result is None or result.status in ("missing", "ungraded"):
        return result.status if result else "missing"
    suffix = "" if result.status == "graded" else " (not final)"
    return f"{round(result.score, 2):g}/{result.max_score:g}{suffix}"
