"""collected/: every attempt as it arrived. submitted/ holds a copy of the one that counts."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime, tzinfo
from operator import itemgetter
from pathlib import Path, PurePosixPath

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.downloads import TIMESTAMP_FILE, is_notebook
from missingkit.course.io.file_tree import compute_digest, write_files
from missingkit.course.settings import convert_to_zone

TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M:%S.%f UTC"
UNSAFE_CHARACTERS = re.compile(r'[<>:"|?*\x00-\x1f]|[. ]+$')
MAX_NAME_BYTES = 200


@dataclass
class Attempt:
    """One attempt's record in attempts.json. Times are in ISO 8601, and empty if unknown."""

    digest: str  # of the files as they arrived
    platform: str = ""
    sender: str = ""  # the student's key in the download
    time: str = ""  # with no offset, it is in the course's time zone
    serial: int = 0
    late: bool = False  # the platform says so, but not by how much
    deadline: str = ""  # stored by version 0.1, and not used
    reply: str = ""  # the name under which the platform takes feedback
    graded_as: dict[str, str] = field(default_factory=dict)  # name in submitted/: name as it came
    helpers: dict[str, str] | None = None  # the same for other files; None keeps their names
    flags: list[str] = field(default_factory=list)
    group: str = ""
    is_draft: bool | None = None  # these two are None unless the gradebook file has a status
    extension: str | None = None  # as the worksheet writes it

    def get_time(self, zone: tzinfo) -> datetime | None:
        return convert_to_zone(datetime.fromisoformat(self.time), zone) if self.time else None

    def is_repeat_of(self, other: Attempt) -> bool:
        # The UTC offset is not compared, so that collecting again corrects a misread zone.
        same_time = self.time[:19] == other.time[:19] or not (self.time and other.time)
        return same_time and (self.digest, self.serial) == (other.digest, other.serial)

    def is_earlier_than(self, other: Attempt, zone: tzinfo) -> bool:
        """Return whether this attempt is known to be earlier than ``other``."""
        time, other_time = self.get_time(zone), other.get_time(zone)
        return time < other_time if time and other_time else 0 < self.serial < other.serial


class History:
    """One student's attempts at one homework, in directories numbered as they were collected."""

    def __init__(self, course: Course, homework: str, student: str) -> None:
        self.directory = course.root / "collected" / homework / student
        self.submitted = course.get_submitted_directory(student, homework)
        self.index_path = self.directory / "attempts.json"
        self.attempts: list[Attempt] = []
        self.counts = 0  # the number of the attempt that counts
        self.copied = ""  # the digest of submitted/, as it was written
        self.stamp = ""  # and its timestamp
        self.flags: list[str] = []  # about uploads that had no notebook
        if self.index_path.exists():
            self._load()

    @property
    def current(self) -> Attempt | None:
        return self.attempts[self.counts - 1] if self.counts else None

    @property
    def has_group(self) -> bool:
        return any(attempt.group for attempt in self.attempts)

    def read_timestamp(self) -> str:
        path = self.submitted / TIMESTAMP_FILE
        return path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""

    def add_attempt(self, attempt: Attempt, files: Mapping[str, bytes], zone: tzinfo) -> int:
        """Store ``attempt`` and return its number. A new one counts unless it is older."""
        for number, stored in enumerate(self.attempts, 1):
            if stored.is_repeat_of(attempt):
                is_simultaneous = self.current and stored.time == self.current.time
                if attempt.group and not stored.group and is_simultaneous:
                    self.counts = number  # the worksheet now identifies the group's work
                stored.late, stored.helpers = attempt.late, attempt.helpers
                stored.flags = attempt.flags
                for name in ("time", "reply", "group"):
                    setattr(stored, name, getattr(attempt, name) or getattr(stored, name))
                if attempt.extension is not None:
                    stored.is_draft, stored.extension = attempt.is_draft, attempt.extension
                return number
        number = self._store_attempt(attempt, files)
        if not (self.current and attempt.is_earlier_than(self.current, zone)):
            self.counts = number
        return number

    def is_time_reused(self, attempt: Attempt, files: Mapping[str, bytes]) -> bool:
        """Return whether the attempt's time is already that of different notebooks only."""
        expected = {files[name] for name in attempt.graded_as.values()}
        notebooks = [
            {(self.directory / str(number) / name).read_bytes() for name in each.graded_as.values()}
            for number, each in enumerate(self.attempts, 1)
            if attempt.time and each.time == attempt.time and each.graded_as
        ]
        return bool(notebooks) and expected not in notebooks

    def withdraw_attempts(self, platform: str, sender: str, zone: tzinfo) -> bool:
        """Withdraw a misattributed sender's attempts. Return whether one of them counted."""
        withdrawn = [a for a in self.attempts if (a.platform, a.sender) == (platform, sender)]
        for attempt in withdrawn:
            attempt.platform, attempt.reply = f"withdrawn from {platform}", ""
            attempt.digest, attempt.graded_as = "", {}
        if self.current not in withdrawn:
            if withdrawn:
                self.save()
            return False
        remaining = [number for number, each in enumerate(self.attempts, 1) if each.graded_as]
        self.counts = max(remaining, default=0)
        if remaining:
            self.publish_current(zone)
        else:
            shutil.rmtree(self.submitted, ignore_errors=True)
            self.save()
        return True

    def publish_current(self, zone: tzinfo) -> bool:
        """Copy the attempt that counts to submitted/, and return whether that changed anything."""
        attempt = self.attempts[self.counts - 1]
        stored_files = _read_directory(self.directory / str(self.counts))
        helpers = attempt.helpers
        if helpers is None:
            helpers = {name: name for name in stored_files if not is_notebook(name)}
        sources = helpers | attempt.graded_as
        files = {name: stored_files[source] for name, source in sources.items()}
        time = attempt.get_time(zone)
        timestamp = time.astimezone(UTC).strftime(TIMESTAMP_FORMAT) if time else ""
        previous = files | ({TIMESTAMP_FILE: self.stamp.encode()} if self.stamp else {})
        if timestamp:
            files[TIMESTAMP_FILE] = timestamp.encode()
        is_published = compute_digest(previous) == self.copied and self.submitted.is_dir()
        if is_published and (timestamp or not self.stamp):
            # Any repair that the instructor made in submitted/ stays, a supplied time included.
            is_time_new = timestamp != self.stamp and self.read_timestamp() == self.stamp
            if is_time_new:
                write_atomically(self.submitted / TIMESTAMP_FILE, timestamp.encode())
            self.copied, self.stamp = compute_digest(files), timestamp
            self.save()
            return is_time_new

        existing = _read_directory(self.submitted)
        if existing and compute_digest(existing) not in (self.copied, compute_digest(files)):
            found = Attempt(compute_digest(existing), platform="found in submitted/")
            self._store_attempt(found, existing)
        self.save()  # first, so that no directory in collected/ is lost to a crash
        for name in existing.keys() - files.keys():  # a file may be replaced by a directory
            (self.submitted / name).unlink()
        for name in files:
            if (self.submitted / name).is_dir():
                shutil.rmtree(self.submitted / name)
        write_files(self.submitted, files, only=True)
        self.copied, self.stamp = compute_digest(files), timestamp
        self.save()
        return True

    def _store_attempt(self, attempt: Attempt, files: Mapping[str, bytes]) -> int:
        self.attempts.append(attempt)
        write_files(self.directory / str(len(self.attempts)), files, only=True)
        return len(self.attempts)

    def _load(self) -> None:
        field_names = {each.name for each in fields(Attempt)}
        try:
            record = json.loads(self.index_path.read_bytes())
            self.counts, self.copied, self.stamp = itemgetter("counts", "copied", "stamp")(record)
            self.flags = record.get("flags", [])
            for each in record["attempts"]:
                self.attempts.append(Attempt(**{k: v for k, v in each.items() if k in field_names}))
        except (ValueError, KeyError, TypeError) as error:
            raise CourseError(f"{self.index_path} is damaged. Restore it from a backup.") from error

    def save(self) -> None:
        record = {name: getattr(self, name) for name in ("counts", "copied", "stamp", "flags")}
        text = json.dumps(record | {"attempts": list(map(asdict, self.attempts))}, indent=1)
        if not self.index_path.exists() or self.index_path.read_bytes() != text.encode():
            write_atomically(self.index_path, text.encode())


def read_histories(course: Course, homework: str) -> dict[str, History]:
    """Return the history of everyone whose work on this homework was collected."""
    index_paths = sorted((course.root / "collected" / homework).glob("*/attempts.json"))
    return {path.parent.name: History(course, homework, path.parent.name) for path in index_paths}


def sanitize_path(name: str) -> str:
    """Return a relative path that any file system can store, as close to ``name`` as possible."""
    parts = (part.encode(errors="replace")[-MAX_NAME_BYTES:] for part in name.split("/") if part)
    return "/".join(UNSAFE_CHARACTERS.sub("_", part.decode(errors="ignore")) for part in parts)


class PathSet:
    """File paths that a case-insensitive file system can store together."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._files: dict[str, str] = {}
        self._directories: dict[str, str] = {}
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        self._files[path.casefold()] = path
        self._directories |= dict.fromkeys(_list_parents(path), path)

    def find_conflict(self, path: str) -> str | None:
        """Return a member that equals ``path``, contains it or lies below it."""
        names = [path.casefold(), *_list_parents(path)]
        conflicts = [*map(self._files.get, names), self._directories.get(path.casefold())]
        return next(filter(None, conflicts), None)


def _list_parents(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path.casefold()).parents[:-1]]


def _read_directory(directory: Path) -> dict[str, bytes]:
    paths = (path for path in directory.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
