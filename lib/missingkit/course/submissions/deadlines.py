"""Computes how late each submission is, from course.toml and the submission's history."""

from collections.abc import Mapping
from datetime import datetime

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.downloads import TIMESTAMP_FILE
from missingkit.course.io.timestamps import parse_time, parse_timestamp
from missingkit.course.nbgrader_adapter.database import open_database
from missingkit.course.nbgrader_adapter.lateness import Timing, write_lateness
from missingkit.course.platforms.registry import get_platform
from missingkit.course.roster.store import Roster
from missingkit.course.settings import FILE_NAME, convert_to_zone, load_settings
from missingkit.course.submissions.attempts import Attempt, History


class Deadlines:
    """A homework's deadline, and its extensions by student id."""

    def __init__(self, course: Course, homework: str) -> None:
        self.course, self.homework = course, homework
        self.settings = load_settings(course)
        self.due = self.settings.get_due(homework)
        self.has_penalty = bool(self.settings.late.compute_penalty(1, 1, 1))
        self.notes: list[str] = []
        table = self.settings.get_homework(homework)
        self.extensions = self._resolve_students(table.extensions, "an extension")
        self.stated_days = self._resolve_students(table.days_late, "days_late")

    def compute_timing(self, student: str, stored_time: datetime | None = None) -> Timing:
        """Return the student's timing. ``stored_time`` is the time of an archived submission."""
        history, zone = History(self.course, self.homework, student), self.settings.zone
        timestamp, attempt = history.read_timestamp(), history.current or Attempt("")
        # The timestamps differ if nbgrader collected the work, or the instructor edited the file.
        submitted_at = stored_time or (
            attempt.get_time(zone)
            if timestamp == history.stamp
            else parse_timestamp(timestamp, zone)
        )
        table = f"[homework.{self.homework}] in {FILE_NAME}"

        holds = []
        if attempt.is_draft and self.settings.get_homework(self.homework).accept_drafts is None:
            holds.append(
                "Moodle lists this work as a draft that was not submitted. Set "
                f"`accept_drafts = true` or `false` under {table}."
            )
        due = self.extensions.get(student, self.due)
        texts = [each.extension for each in history.attempts if each.extension is not None]
        extension_text = texts[-1] if texts else ""
        extension = parse_time(extension_text, zone)
        if due and extension:
            due = max(due, convert_to_zone(extension, zone))

        if submitted_at:
            days = self.settings.late.count_days_late(submitted_at, due) if due else 0
            is_extension_unknown = extension_text and not (extension or student in self.extensions)
            if days and self.has_penalty and is_extension_unknown:
                holds.append(
                    f"Moodle's extension, {extension_text!r}, is not an unambiguous time. "
                    f"Add it to `extensions` under {table}."
                )
                days = 0
            return Timing(submitted_at, due, days, days > 0, tuple(holds))

        is_extended = student in self.extensions or bool(extension_text)
        stated_days = self._get_stated_days(student, attempt, bool(timestamp), is_extended)
        if stated_days is None and self.has_penalty and (due or attempt.late):
            holds.append(self._describe_unknown_time(attempt, timestamp, is_extended))
        is_late = attempt.late if stated_days is None else stated_days > 0
        return Timing(None, due, stated_days or 0, is_late, tuple(holds))

    def _get_stated_days(
        self, student: str, attempt: Attempt, has_timestamp: bool, is_extended: bool
    ) -> int | None:
        """Return the days late that the instructor or platform states for work with no time."""
        if student in self.stated_days:
            return self.stated_days[student]
        if has_timestamp:  # it is unreadable, and no general rule should hide that
            return None
        if get_platform(attempt.platform).reports_lateness and not attempt.late:
            return 0
        policy = self.settings.late
        days = policy.marked_late_days if attempt.late else policy.unknown_time_days
        if not (self.due or attempt.late):
            return 0
        return None if days is None or (days and is_extended) else int(days)

    def _describe_unknown_time(self, attempt: Attempt, timestamp: str, is_extended: bool) -> str:
        cause = "The submission time is unknown."
        if timestamp:
            quotation = repr(timestamp[:60])
            cause = f"{TIMESTAMP_FILE} contains {quotation}, which is not an unambiguous time."
        elif attempt.late:
            cause = f"{attempt.platform} marks this work late, but gives no submission time."
        cause += get_platform(attempt.platform).unknown_time_advice
        path = f"submitted/STUDENT/{self.homework}/{TIMESTAMP_FILE}"
        text = (
            f"{cause} To supply the time, write it in {path}, "
            f"as in `2027-02-02 03:30 {self.settings.zone}`{'' if self.due else ', and set `due`'}."
            f" Or set `days_late = {{ STUDENT = 2 }}` under [homework.{self.homework}] in "
            f"{FILE_NAME}."
        )
        if timestamp or is_extended:
            return text
        rule = "marked_late_days = 1" if attempt.late else "unknown_time_days = 0"
        return f"{text} Or state a rule for all such work: `{rule}` under [late]."

    def _resolve_students[T](self, values: Mapping[str, T], setting: str) -> dict[str, T]:
        """Return ``values`` keyed by student id, whichever key or name the instructor used."""
        if not values:
            return {}
        roster, resolved = Roster.load(self.course), {}
        source = f"({setting} for {self.homework} in {FILE_NAME})"
        for identifier, value in values.items():
            try:
                resolved[roster.find_student(identifier, source).id] = value
            except CourseError as error:
                if roster.is_closed:
                    raise
                self.notes.append(str(error))  # the student may not have submitted yet
        return resolved


def apply_late_policy(course: Course, homework: str) -> dict[str, int]:
    """Copy submission times and late penalties to nbgrader's tables, for its own tools to read.

    Return the days late of each late student. The rows of archived submissions do not change.
    """
    if not course.gradebook.exists():
        return {}
    deadlines = Deadlines(course, homework)
    timings = {each: deadlines.compute_timing(each) for each in course.list_students(homework)}
    with open_database(course) as database:
        compute_penalty = deadlines.settings.late.compute_penalty
        write_lateness(database, homework, deadlines.due, timings, compute_penalty)
    return {student: timing.days_late for student, timing in timings.items() if timing.days_late}
