"""`Platform`: the file names, gradebook file and feedback format of one source of submissions."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import tzinfo

from missingkit.course.io.downloads import ESCAPING, HIDDEN, TIMESTAMP_FILE, Download
from missingkit.course.io.timestamps import parse_time
from missingkit.course.platforms.sheets import GradebookFile
from missingkit.course.platforms.uploads import Sender, Upload
from missingkit.course.roster.person import Person
from missingkit.course.roster.store import Roster

OUTER_DIRECTORIES = r"(?:[^/]+/)*?"  # present if a download was extracted and archived again


@dataclass(frozen=True)
class CollectionContext:
    """A ``download``, and what a platform may need to know about the course to read it."""

    download: Download

    homework: str
    homeworks: Collection[str]  # all of the course's
    zone: tzinfo
    roster: Roster
    gradebook_file: GradebookFile | None
    has_groups: bool  # whether earlier attempts at this homework came from groups


class Platform:
    """One source of submissions. A subclass sets the attributes, and overrides what differs.

    Attributes
    ----------
    name : str
        Shown in messages, and stored with each attempt.
    file_pattern : str
        Matches a submitted file's path. It has the groups ``key`` and ``file``, and may have
        ``name``, ``time``, ``late``, ``serial``, ``anonymous`` and ``homework``.
    key_kind : str
        The roster column of ``key``. ``{homework}`` is substituted.
    sheet_type : type or None
        The reader of the platform's gradebook file.
    feedback_path : str
        A student's path in the feedback ZIP, formatted with the groups of ``file_pattern``. The
        suffix selects HTML or a notebook. Empty if the platform accepts no such ZIP.
    feedback_advice, unknown_time_advice, late_penalty_advice : str
        Sentences that the commands print in those situations.
    reports_lateness : bool
        Whether work that the platform does not flag as late was on time.
    has_times_in_sheet : bool
        Whether submission times come from the gradebook file, which can be out of date.
    has_timestamp_files : bool
        Whether a submission may contain nbgrader's timestamp file.
    """

    name = ""
    file_pattern = ""
    key_kind = "id"
    sheet_type: type[GradebookFile] | None = None
    feedback_path = ""
    feedback_advice = "It has a directory for each student: the platform has no bulk upload."
    unknown_time_advice = ""
    late_penalty_advice = ""
    reports_lateness = False
    has_times_in_sheet = False
    has_timestamp_files = False

    def is_source_of(self, download: Download) -> bool:
        """Return whether most notebooks in ``download`` match `file_pattern`."""
        return 2 * len(self.match_notebooks(download)) > len(download.list_notebooks())

    def match_notebooks(self, download: Download) -> list[re.Match[str]]:
        matches = (re.fullmatch(self.file_pattern, path) for path in download.list_notebooks())
        return list(filter(None, matches))

    def read_uploads(self, context: CollectionContext) -> list[Upload]:
        """Group the files of the download into uploads, and record the others as skipped."""
        download, prefix = context.download, self.find_prefix(context)
        entries = {entry.name: entry for entry in download.entries}
        matches = {
            path: re.fullmatch(self.file_pattern, path.removeprefix(prefix))
            for path in entries | download.skipped
        }
        submitted = [
            (path, match.groupdict(""))
            for path, match in matches.items()
            if match and not _has_unsafe_prefix(match)
        ]
        uploads: dict[tuple[str, str], Upload] = {}
        for path, groups in sorted(submitted, key=lambda item: int(item[1].get("serial") or 0)):
            if self.is_other_homework(groups, context):
                continue
            upload = self.create_upload(groups, context)
            upload = uploads.setdefault((str(upload), groups.get("time", "")), upload)
            upload.serial = int(groups.get("serial") or 0)
            upload.late = bool(groups.get("late") or groups.get("late_suffix"))
            file_name = groups["file"].removeprefix(f"{context.homework}/")
            if file_name == TIMESTAMP_FILE and not self.has_timestamp_files:
                download.skipped[path] = "its name is reserved for the submission time"
            if path in download.skipped:
                upload.skipped[file_name] = download.skipped[path]
            else:
                upload.files[file_name] = entries[path]

        result = list(uploads.values())
        self.add_metadata(result, context)
        for entry in download.entries:
            if not matches[entry.name]:
                download.skipped[entry.name] = "not a student's file"
        return result

    def create_upload(self, groups: dict[str, str], context: CollectionContext) -> Upload:
        """Return an upload with no files, from the groups of a match of `file_pattern`."""
        key, name = groups["key"], groups.get("name", "")
        label = key or groups.get("anonymous") or name
        keys = {self.key_kind.format(homework=context.homework): key} if key else {}
        person = Person(name, keys, anonymous=bool(groups.get("anonymous")))
        sender = Sender(label, person, self.feedback_path.format(**groups) if label != name else "")
        time = parse_time(groups.get("time", ""), context.zone)
        return Upload(label, name, time, senders=[sender])

    def find_prefix(self, context: CollectionContext) -> str:
        """Return the leading directories to remove from each path before it is matched."""
        return ""

    def is_other_homework(self, groups: dict[str, str], context: CollectionContext) -> bool:
        return groups.get("homework", context.homework) != context.homework

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        """Add what the file names do not give, and remove metadata files from the download."""


def _has_unsafe_prefix(match: re.Match[str]) -> bool:
    prefix = match.string[: match.start("file")]
    return bool(ESCAPING.search(prefix) or HIDDEN.search(prefix))
