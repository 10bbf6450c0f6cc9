"""Write feedback as the ZIP that a platform accepts."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.rubric_feedback import RubricFeedback
from missingkit.course.grading.graded_notebook import serialize_cells
from missingkit.course.io.archives import write_zip
from missingkit.course.io.downloads import is_notebook
from missingkit.course.io.sanitizing import sanitize_markdown
from missingkit.course.marks import Result
from missingkit.course.messages import format_count, format_names
from missingkit.course.pages.feedback import ClassScores, get_feedback_path, read_class_scores
from missingkit.course.platforms.registry import get_platform
from missingkit.course.submissions.attempts import read_histories


@dataclass
class FeedbackArchive:
    output: Path
    platform: str
    included: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    unaddressed: list[str] = field(default_factory=list)
    unequal_groups: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.included:
            students = format_count(len(self.included), "student")
            lines = [f"Wrote feedback for {students} to {self.output}."]
            lines.append(get_platform(self.platform).feedback_advice)
        else:
            lines = ["No score is final yet, so there is no ZIP of feedback."]
        lines += format_names("Left out until their scores are final", self.unfinished)
        lines += format_names(
            f"Left out, as they submitted nothing on {self.platform}", self.unaddressed
        )
        lines += format_names(
            "Left out, as their group shares feedback, and its scores are not final and equal",
            self.unequal_groups,
        )
        return "\n".join(lines)


def accepts_feedback_archive(course: Course, homework: str) -> bool:
    """Return whether the homework came from a platform that accepts feedback files in bulk."""
    return bool(_read_reply_paths(course, homework)[1])


def add_group_members(course: Course, homework: str, students: Collection[str]) -> set[str]:
    """Return ``students`` and everyone who shares a feedback file with one of them."""
    reply_paths = _read_reply_paths(course, homework)[1]
    paths = {reply_paths.get(student) for student in students}
    return {*students, *(student for student, path in reply_paths.items() if path in paths)}


def write_feedback_archive(
    course: Course,
    homework: str,
    output: str | Path,
    students: Collection[str] | None = None,
    scores: ClassScores | None = None,
) -> FeedbackArchive:
    """Write a ZIP of the feedback on the final scores of ``students``, by default of everyone."""
    all_results, rubrics = scores or read_class_scores(course, homework)
    platform, reply_paths = _read_reply_paths(course, homework)
    summary = FeedbackArchive(Path(output), platform)
    recipients: dict[str, list[Result]] = {}  # a group's members share one path
    for result in all_results:
        student = result.student
        if result.status == "missing" or (students is not None and student not in students):
            continue
        if result.status != "graded":
            summary.unfinished.append(student)
        if not reply_paths or student in reply_paths:
            name = reply_paths.get(student, f"{student}/feedback.html")
            recipients.setdefault(name, []).append(result)
        elif result.status == "graded":
            summary.unaddressed.append(student)

    files = {}
    for name, results in recipients.items():
        final = [result for result in results if result.status == "graded"]
        if len(final) < len(results) or len({result.score for result in final}) > 1:
            summary.unequal_groups += [result.student for result in final]
            continue
        distinct = {result.questions: result for result in reversed(final)}
        for number, result in enumerate(reversed(distinct.values()), 1):
            path = name if number == 1 else name.removesuffix(".html") + f"-{number}.html"
            files[path] = (
                _render_notebook(result, rubrics.get(result.student, {}))
                if is_notebook(name)
                else _read_page(course, result)
            )
        summary.included += [result.student for result in final]
    write_zip(summary.output, files)
    return summary


def _read_reply_paths(course: Course, homework: str) -> tuple[str, dict[str, str]]:
    """Return the platform that most work came from, and each student's path in its ZIP."""
    by_platform: dict[str, dict[str, str]] = {}
    histories = read_histories(course, homework)
    has_groups = any(history.has_group for history in histories.values())
    for student, history in histories.items():
        # The current attempt takes precedence. It has no path if it came by email, for example.
        for attempt in [*history.attempts, history.current]:
            if attempt and attempt.reply and (attempt.group or not has_groups):
                by_platform.setdefault(attempt.platform, {})[student] = attempt.reply
    return max(by_platform.items(), key=lambda item: len(item[1]), default=("", {}))


def _read_page(course: Course, result: Result) -> bytes:
    page = get_feedback_path(course, result.homework, result.student)
    if not page.is_file():
        raise CourseError(f"{page} does not exist. Run `missingkit feedback {result.homework}`.")
    return page.read_bytes()


def _render_notebook(result: Result, rubrics: dict[int, RubricFeedback]) -> bytes:
    """Return the scores, hints, rubric items and comments as a notebook of Markdown cells."""
    title = _escape_markdown(result.homework)
    cells = [f"# Feedback on {title}: {result.score:g} / {result.max_score:g}"]
    if result.late_penalty:
        cells[0] += f"\n\nThis is after a late penalty of {result.late_penalty:g}."
    if result.note:
        cells[0] += f"\n\n{_escape_markdown(result.note)}"
    for index, question in enumerate(result.questions):
        parts = [
            f"## {_escape_markdown(question.title)}: {question.score:g} / {question.max_score:g}"
        ]
        parts += [_escape_markdown(question.note)] if question.note else []
        parts += [f"**Hint.** {_escape_markdown(hint)}" for hint in question.hints]
        if index in rubrics and not question.note:
            parts.append(_render_rubric(rubrics[index]))
        if question.comment:
            parts.append(f"**Grader's comment.**\n\n{sanitize_markdown(question.comment, {})}")
        if question.lecture and question.score < question.max_score:
            parts.append(f"**Revisit.** {_escape_markdown(question.lecture)}")
        cells.append("\n\n".join(parts))
    return serialize_cells(
        [{"cell_type": "markdown", "metadata": {}, "source": s} for s in cells], {}
    )


def _render_rubric(rubric: RubricFeedback) -> str:
    lines = []
    for item in rubric.items:
        points = f"{round(item.points * item.proportion, 2):g}"
        points += f" / {round(item.points, 2):g}" if item.points > 0 else ""
        lines.append(f"- **{points}** {sanitize_markdown(' '.join(item.text.split()), {})}")
    if rubric.is_overridden:
        lines.append("\nYour grader set this score directly, so it differs from the items' total.")
    return "\n".join(lines)


def _escape_markdown(text: str) -> str:
    """Escape tags, links, images and emphasis, so that Markdown renders ``text`` literally."""
    text = re.sub(r"[\\`*_\[\]#|~$&]", r"\\\g<0>", text)
    return text.replace("<", "&lt;").replace("\n", "<br>")
