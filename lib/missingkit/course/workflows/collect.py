"""Collect submissions from a directory, a platform's download or nbgrader's exchange."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from missingkit._utils.progress import track_progress
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.signatures import synchronize_gradebook
from missingkit.course.io.downloads import is_notebook, open_download
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.io.file_tree import compute_digest
from missingkit.course.messages import describe_holds, format_bullets, format_count, format_names
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
from missingkit.course.nbgrader_adapter.students import remove_submission
from missingkit.course.platforms.attribution import SentUploads, attribute_uploads
from missingkit.course.platforms.base import CollectionContext
from missingkit.course.platforms.exchange import find_inbound_directory
from missingkit.course.platforms.registry import detect_platform, get_platform, read_gradebook_file
from missingkit.course.platforms.uploads import Upload
from missingkit.course.roster.store import lock_roster
from missingkit.course.settings import convert_to_zone, load_settings
from missingkit.course.submissions.attempts import Attempt, History, read_histories
from missingkit.course.submissions.deadlines import Deadlines
from missingkit.course.submissions.helper_paths import resolve_helper_paths
from missingkit.course.submissions.notebook_selection import NotebookSelector
from missingkit.course.submissions.screening import screen_uploads

MAX_SKIPPED_FLAGS = 20
MAX_SKIPPED_LINES = 200


@dataclass
class Collection:
    """The result of `collect_submissions`. The first five lists contain student ids."""

    homework: str
    platform: str
    new: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    holds: list[str] = field(default_factory=list)  # lines on the scores that cannot be final yet

    def __str__(self) -> str:
        total = format_count(len(self.new + self.updated + self.unchanged), "student")
        lines = [f"Collected {self.homework} for {total} from {self.platform}."]
        lines += format_names("New", self.new) + format_names("Updated", self.updated)
        lines += format_names("Unchanged", self.unchanged)
        lines += format_names("Late", self.late) + format_names("Missing", self.missing)
        lines += format_bullets("Skipped", self.skipped)[: MAX_SKIPPED_LINES + 1]
        lines += format_bullets("Notes", self.notes) + self.holds
        lines += format_bullets("Unmatched, and NOT collected", self.unmatched)
        if self.unmatched:
            lines.append(
                "Collect again with --sheet and the platform's newest gradebook file (in Moodle, "
                "this assignment's worksheet), or identify each with --assign KEY=STUDENT."
            )
        return "\n".join(lines)


def collect_submissions(
    course: Course,
    homework: str,
    path: str | Path | None = None,
    sheet: str | Path | None = None,
    assign: Mapping[str, str] | None = None,
    key_column: str | None = None,
    encoding: str | None = None,
) -> Collection:
    """Copy each student's latest attempt to submitted/, and store all attempts in collected/.

    ``path`` is a ZIP or directory, by default the course's exchange. ``sheet`` is the platform's
    gradebook file, with its ``key_column`` and ``encoding``. ``assign`` maps the key of an
    unmatched submission to its student.
    """
    course.require_homework(homework)
    zone = load_settings(course).zone
    selector = NotebookSelector(course, homework)
    source = course.get_source_directory(homework)
    released_paths = [path.relative_to(source).as_posix() for path in source.rglob("*.*")]
    file = read_gradebook_file(sheet, key_column, encoding) if sheet else None
    with (
        translate_sheet_errors(),
        open_download(_locate_download(course, path)) as download,
        lock_roster(course) as roster,
    ):
        if file:
            file.remove_invalid_keys(roster, homework)
            roster.enroll_people(file.list_students())
        histories = read_histories(course, homework)
        has_groups = any(each.has_group for each in histories.values())
        context = CollectionContext(
            download, homework, course.list_homeworks(), zone, roster, file, has_groups
        )
        platform = detect_platform(download)
        uploads = platform.read_uploads(context)
        screen_uploads(uploads, download, course, homework)
        by_student, unmatched = attribute_uploads(uploads, roster, homework, assign or {})
        roster.save()

        notes = (file.notes if file else []) + download.notes
        skipped = download.describe_skipped()
        result = Collection(
            homework, platform.name, unmatched=unmatched, skipped=skipped, notes=notes
        )
        for label in assign or {}:
            for student, history in histories.items():
                is_owner = any(sender.label == label for sender, _ in by_student.get(student, []))
                if not is_owner and history.withdraw_attempts(platform.name, label, zone):
                    remove_submission(course, homework, student)
                    notes.append(
                        f"{label} was matched to {student} before. That work and its scores are "
                        "withdrawn."
                    )
        for student in track_progress(sorted(by_student), "Collecting"):
            history, sent = History(course, homework, student), by_student[student]
            if any(upload.has_notebook for _, upload in sent):
                _store_attempts(student, sent, history, selector, released_paths, zone, result)
            _flag_unusable_uploads(sent, history, zone)

    synchronize_gradebook(course, homework)
    students = course.list_students(homework)
    if not any(sender.person.anonymous for upload in uploads for sender in upload.senders):
        result.missing = sorted(set(roster.list_expected()) - set(students))
    _report_lateness(Deadlines(course, homework), students, result)
    return result


def _locate_download(course: Course, path: str | Path | None) -> Path:
    if path is None:
        if not (exchange := find_shared_exchange(course.root)):
            raise CourseError("This course has no exchange. Name the ZIP or directory to collect.")
        path = exchange.root / exchange.course_id
    return find_inbound_directory(Path(path)) or Path(path)


def _store_attempts(
    student: str,
    sent: SentUploads,
    history: History,
    selector: NotebookSelector,
    released_paths: list[str],
    zone: tzinfo,
    result: Collection,
) -> None:
    """Store one student's attempts, and copy the latest to submitted/."""
    was_submitted = history.submitted.is_dir()
    uploads = {}
    for sender, upload in sent:
        if not upload.has_notebook:
            continue
        files = {name: entry.read() for name, entry in upload.files.items()}
        notebooks = selector.select_paths(files, in_order=upload.serial > 0)
        helpers = resolve_helper_paths(files, notebooks, released_paths, upload.serial > 0)
        flags = _list_flags(upload) + helpers.flags
        if unused := [n for n in files if is_notebook(n) and n not in notebooks.values()]:
            flags.append(f"Graded {', '.join(notebooks.values())}, and not {', '.join(unused)}.")
        if upload.time is None and sum(other.has_notebook for _, other in sent) > 1:
            flags.append(
                f"The attempts' times are unreadable. Check in {history.directory} that the latest "
                "was graded."
            )
        attempt = Attempt(
            compute_digest(files),
            platform=result.platform,
            sender=sender.label,
            time=upload.time.isoformat() if upload.time else "",
            serial=upload.serial,
            late=upload.late,
            reply=sender.reply,
            graded_as=notebooks,
            helpers=helpers.sources,
            flags=flags,
            group=upload.group,
            is_draft=sender.is_draft,
            extension=sender.extension,
        )
        if get_platform(result.platform).has_times_in_sheet and history.is_time_reused(
            attempt, files
        ):
            attempt.time = ""
            attempt.flags.append("The worksheet is older than this work. Download it again.")
        uploads[history.add_attempt(attempt, files, zone)] = upload
    is_changed = history.publish_current(zone)
    outcome = (
        result.new if not was_submitted else result.updated if is_changed else result.unchanged
    )
    outcome.append(student)

    if history.counts not in uploads:
        result.notes.append(
            f"{student}: an attempt that was collected before is later, and counts."
        )
    elif is_changed:
        result.notes += [
            f"{student}: {note}" for note in _describe_selection(uploads, history, zone)
        ]


def _flag_unusable_uploads(sent: SentUploads, history: History, zone: tzinfo) -> None:
    """Record the uploads that have no notebook, unless a later one has."""
    current_time = history.current and history.current.get_time(zone)
    history.flags = [
        flag
        for _, upload in sent
        if not upload.has_notebook
        and not (upload.time and current_time and convert_to_zone(upload.time, zone) < current_time)
        for flag in _list_flags(upload)
    ]
    history.save()


def _list_flags(upload: Upload) -> list[str]:
    flags = [f"{name} was not collected: {reason}." for name, reason in upload.skipped.items()]
    if len(flags) > MAX_SKIPPED_FLAGS:
        flags[MAX_SKIPPED_FLAGS:] = [f"{len(flags) - MAX_SKIPPED_FLAGS} more were not collected."]
    return flags + upload.flags


def _describe_selection(
    uploads: dict[int, Upload], history: History, zone: tzinfo
) -> Iterator[str]:
    attempt = history.attempts[history.counts - 1]
    time = attempt.get_time(zone)
    if len(uploads) > 1 and time and all(upload.time for upload in uploads.values()):
        yield f"{len(uploads)} attempts; the latest, of {time:%Y-%m-%d %H:%M}, counts."
    elif len(uploads) > 1:
        directory = history.directory / str(history.counts)
        yield f"{len(uploads)} attempts, with unreadable times. Check that {directory} is last."
    used = attempt.graded_as.values()
    unused = [
        name for name in uploads[history.counts].files if is_notebook(name) and name not in used
    ]
    if unused:
        yield f"grading {', '.join(used)}, and not {', '.join(unused)}."


def _report_lateness(deadlines: Deadlines, students: list[str], result: Collection) -> None:
    timings = {student: deadlines.compute_timing(student) for student in students}
    result.late = [student for student, timing in timings.items() if timing.is_late]
    result.notes += deadlines.notes
    result.holds = describe_holds({student: timing.holds for student, timing in timings.items()})
    advice = get_platform(result.platform).late_penalty_advice
    if advice and result.late and deadlines.has_penalty:
        result.notes.append(advice)
