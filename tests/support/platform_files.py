"""Synthetic downloads and gradebook files, laid out as each platform lays out its own."""

import csv
import io
import zipfile
import zlib
from dataclasses import dataclass
from datetime import datetime

import yaml

SHEET_PLATFORMS = ["canvas", "moodle", "blackboard", "brightspace"]
PLATFORMS = [*SHEET_PLATFORMS, "gradescope"]
ON_TIME = datetime(2027, 2, 1, 9, 15)


@dataclass(frozen=True)
class Person:
    number: int
    first: str
    last: str = "Sample"

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def username(self):
        return f"sample{self.number}"

    @property
    def email(self):
        return f"{self.username}@example.edu"

    @property
    def student_number(self):
        return f"{self.number:06}"

    def participant(self, homework):
        """Moodle's number for the student, which differs in each assignment."""
        return 10_000 * (1 + zlib.crc32(homework.encode()) % 89) + self.number


def make_class(size):
    names = ["One", "Zoë", "Three", "José"]
    return [
        Person(n, names[n - 1] if n <= len(names) else f"Student{n}") for n in range(1, size + 1)
    ]


def make_attempt(platform, person, files, homework="hw3", time=ON_TIME, late=False):
    """Return the entries, by name, that one attempt adds to a download."""
    serial = int(f"{time:%m%d%H%M}")
    hour = time.hour % 12 or 12
    stem = f"Problem_set {homework}_{person.username}_attempt_{time:%Y-%m-%d-%H-%M-%S}"
    sortable = "".join(filter(str.isalnum, f"{person.last}{person.first}".lower()))
    prefix = {
        "canvas": f"{sortable}{'_LATE' * late}_{4100 + person.number}_{serial}_",
        "moodle": f"{person.name}_{person.participant(homework)}_assignsubmission_file/",
        "blackboard": f"{stem}_",
        "brightspace": f"{52000 + person.number}-9044 - {person.name} - "
        f"{time:%b} {time.day}, {time.year} {hour}{time:%M %p}/",
        "gradescope": f"assignment_31007_export/submission_{900000 + person.number}/",
    }[platform]
    entries = {prefix + name: content for name, content in files.items()}
    if platform == "blackboard":
        entries[f"{stem}.txt"] = f"Name: {person.name} ({person.username})\r\n".encode()
    return entries


def write_download(platform, path, notebooks, homework="hw3", time=ON_TIME, extra=None):
    """Write the ZIP of ``notebooks``, a dict from person to bytes, and any ``extra`` entries."""
    entries = {}
    for person, content in notebooks.items():
        entries |= make_attempt(
            platform, person, {f"{homework} (1).ipynb": content}, homework, time
        )
    if platform == "brightspace":
        entries["index.html"] = b"<html></html>"
    if platform == "gradescope":
        metadata = {
            f"submission_{900000 + p.number}": {
                ":submitters": [{":name": p.name, ":sid": p.student_number, ":email": p.email}],
                ":created_at": f"{time:%Y-%m-%d %H:%M:%S}.000000000 Z",
            }
            for p in notebooks
        }
        entries["assignment_31007_export/submission_metadata.yml"] = yaml.dump(metadata).encode()
    return write_zip(path, entries | (extra or {}))


def write_zip(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def make_gradebook_rows(platform, people, homework="hw3", points=20, time=ON_TIME, scores=None):
    """Return the gradebook file's rows. ``scores`` maps some people to their cell's text."""
    title = homework.replace("hw", "Homework ")
    score = {person: (scores or {}).get(person, "") for person in people}
    if platform == "canvas":
        identity = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
        return [
            [*identity, "Quiz 3 (5401)", f"{title} (5507)", "Current Score"],
            ["", "", "", "", "", "", "Manual Posting", ""],
            ["    Points Possible", "", "", "", "", "5.00", f"{points:.2f}", "(read only)"],
            *(
                [f"{p.last}, {p.first}", str(4100 + p.number), p.student_number, p.username]
                + ["Section A", "4.50", score[p], "90.00"]
                for p in people
            ),
            ["Student, Test", "9999", "", "5f3a9c", "Section A", "", "", ""],
        ]
    if platform == "moodle":
        time_text = f"{time:%A}, {time.day} {time:%B %Y}, {time.hour % 12 or 12}:{time:%M %p}"
        return [
            ["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"]
            + ["Last modified (submission)", "Last modified (grade)", "Feedback comments"],
            *(
                [f"Participant {p.participant(homework)}", p.name, p.email, "Submitted", score[p]]
                + [f"{points:.2f}", time_text, "-", 'See "question 2",\nthen me']
                for p in people
            ),
        ]
    if platform == "blackboard":
        identity = ["Last Name", "First Name", "Username", "Student ID", "Last Access"]
        return [
            [
                *identity,
                "Quiz 3 [Total Pts: 5] |660001",
                f"{title} [Total Pts: {points:g}] |660012",
            ],
            *([p.last, p.first, p.username, p.student_number, "", "4.5", score[p]] for p in people),
        ]
    return [
        ["OrgDefinedId", "Username", "Last Name", "First Name"]
        + [f"{title} Points Grade <Numeric MaxPoints:{points:g}>", "End-of-Line Indicator"],
        *(
            [f"#{p.student_number}", f"#{p.username}", p.last, p.first, score[p], "#"]
            for p in people
        ),
    ]


def write_gradebook(platform, path, people, **options):
    """Write the platform's gradebook file. The options are those of `make_gradebook_rows`."""
    rows = make_gradebook_rows(platform, people, **options)
    if platform == "blackboard":
        return write_rows(path, rows, "utf-16", delimiter="\t", quoting=csv.QUOTE_ALL)
    return write_rows(path, rows, lineterminator="\n")


def write_rows(path, rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path
