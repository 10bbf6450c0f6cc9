"""The files that a download attributes to one sender at one time."""

from dataclasses import dataclass, field
from datetime import datetime

from missingkit.course.io.downloads import Entry, is_notebook
from missingkit.course.roster.person import Person

MAX_QUOTED_LENGTH = 2000


@dataclass
class Sender:
    """One author of an upload. ``reply`` is the path of their file in the feedback ZIP."""

    label: str
    person: Person
    reply: str = ""
    is_draft: bool | None = None  # these two are None unless the gradebook file has a status
    extension: str | None = None


@dataclass
class Upload:
    """The files that one student or group submitted at one time."""

    label: str  # the sender's key in this download
    name: str
    time: datetime | None = None  # if naive, in the course's time zone
    late: bool = False
    serial: int = 0  # the highest file number, where files are numbered in order of arrival
    files: dict[str, Entry] = field(default_factory=dict)  # oldest first, where that is known
    senders: list[Sender] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # file name: reason
    flags: list[str] = field(default_factory=list)
    group: str = ""  # the group's name, if the gradebook file has groups

    @property
    def has_notebook(self) -> bool:
        return any(map(is_notebook, self.files))

    def __str__(self) -> str:
        return f"{self.name} ({self.label})" if self.name else self.label


def describe_typed_text(text: str, file_name: str) -> str:
    """Return a flag that quotes text entered on the platform and stored in ``file_name``."""
    suffix = " (truncated)" if len(text) > MAX_QUOTED_LENGTH else ""
    quotation = f"{text[:MAX_QUOTED_LENGTH]!r}{suffix}"
    return f"Typed text was also submitted, in {file_name}, and may contain answers: {quotation}"
