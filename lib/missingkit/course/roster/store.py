"""roster.csv: the class, and every key by which a platform knows each student."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.messages import suggest_choice
from missingkit.course.roster.person import USER_ID_KIND, Person, normalize_key
from missingkit.course.roster.student_index import Student, StudentIndex
from missingkit.data.spreadsheets import read_sheet, write_csv

FILE_NAME = "roster.csv"
COLUMNS = ["student_id", "name", "enrolled"]  # then one for each kind of key

# An id must be a portable directory name. nbgrader also uses it in globs, and splits at "+".
INVALID_ID_CHARACTERS = re.compile(r'[<>:"/\\|?*\[\]+\x00-\x1f]+')


@dataclass(frozen=True)
class Match:
    """A person's unique student, or else the ids of the candidates."""

    student: Student | None = None
    candidates: tuple[str, ...] = ()


class Roster:
    """The students of a course, by id."""

    def __init__(self, course: Course, students: dict[str, Student]) -> None:
        self.course = course
        self.students = students
        self._normalized_ids = {normalize_key("id", each) for each in students}

    @classmethod
    def load(cls, course: Course) -> Roster:
        """Read roster.csv, and add every other student who has a directory in submitted/."""
        students = {}
        path = course.root / FILE_NAME
        if path.exists():
            with translate_sheet_errors():
                sheet = read_sheet(path, lambda cells: set(COLUMNS) <= set(cells))
                rows = [dict(zip(sheet.header, row, strict=True)) for row in sheet.rows]
            for line, row in zip(sheet.line_numbers, rows, strict=True):
                student_id, name, enrolled = (row.pop(column) for column in COLUMNS)
                if student_id != _sanitize_id(student_id) or student_id in students:
                    raise CourseError(
                        f"Line {line} of {path}: {student_id!r} is repeated, or cannot be the "
                        "name of a directory. Give that student another student_id."
                    )
                keys = {kind: value for kind, value in row.items() if value}
                students[student_id] = Student(
                    name, keys, id=student_id, enrolled=enrolled.lower() == "yes"
                )
        for directory in sorted(course.root.glob("submitted/[!.]*/")):
            students.setdefault(directory.name, Student(id=directory.name))
        return cls(course, students)

    def save(self) -> None:
        kinds = sorted({kind for student in self.students.values() for kind in student.keys})
        rows = [
            [each.id, each.name, "yes" if each.enrolled else "no"]
            + [each.keys.get(kind, "") for kind in kinds]
            for _, each in sorted(self.students.items())
        ]
        with translate_sheet_errors():
            write_csv(self.course.root / FILE_NAME, [COLUMNS + kinds, *rows])

    @property
    def is_closed(self) -> bool:
        """Whether a gradebook file has defined the class."""
        return any(student.enrolled for student in self.students.values())

    def list_expected(self) -> list[str]:
        """Return the ids of the enrolled students or, if there are none, of all known ones."""
        if self.is_closed:
            return sorted(each.id for each in self.students.values() if each.enrolled)
        return sorted(each for each in self.students if not each.startswith("anonymous-"))

    def has_student(self, query: str) -> bool:
        """Return whether any student has the id, key or name ``query``."""
        return self.match_people([Person(query, {"id": query})]) != [Match()]

    def find_student(self, query: str, source: str) -> Student:
        """Return the student with the id, key or name ``query``. Errors mention ``source``."""
        (match,) = self.match_people([Person(query, {"id": query})])
        if match.student:
            return match.student
        if match.candidates:
            raise CourseError(f"{query!r} {source} could be {' or '.join(match.candidates)}.")
        raise CourseError(
            f"{query!r} {source} is not in the class.{suggest_choice(query, self.students)}"
        )

    def match_people(self, people: Sequence[Person]) -> list[Match]:
        """Match distinct ``people`` to students. No student is matched to two of them."""
        index = StudentIndex(list(self.students.values()))
        results = [index.find_candidates(person) for person in people]
        claims = defaultdict(list)
        for rank, ids in results:
            for student_id in ids:
                claims[student_id].append(rank)

        def is_unique(rank: int, ids: list[str]) -> bool:
            return len(ids) == 1 and sum(other <= rank for other in claims[ids[0]]) == 1

        return [
            Match(self.students[ids[0]]) if is_unique(rank, ids) else Match(None, tuple(ids))
            for rank, ids in results
        ]

    def add_student(self, person: Person) -> Student:
        """Add a student, with the most readable unused id."""
        keys = person.keys
        options = [keys.get("id"), keys.get("username"), keys.get("email", "").split("@")[0]]
        options += [keys.get("key"), keys.get("number"), keys.get(USER_ID_KIND)]
        options += ["-".join(person.name.lower().split())]
        base_id = _sanitize_id(next(filter(None, options), ""))
        student_id, suffix = base_id, 1
        while normalize_key("id", student_id) in self._normalized_ids:
            suffix += 1
            student_id = f"{base_id}-{suffix}"
        self._normalized_ids.add(normalize_key("id", student_id))
        self.students[student_id] = student = Student(id=student_id)
        student.add_details(person)
        return student

    def enroll_people(self, people: Sequence[Person]) -> list[Student]:
        """Enroll the rows of a gradebook file. A known student's id does not change."""
        students = []
        for person, match in zip(people, self.match_people(people), strict=True):
            student = match.student or self.add_student(person)
            student.name = person.name or student.name
            student.keys |= person.keys
            student.enrolled = True
            students.append(student)
        return students


@contextmanager
def lock_roster(course: Course) -> Iterator[Roster]:
    """Load the roster under the lock that guards it and collected/."""
    with FileLock(course.root / "collected" / ".lock"):
        yield Roster.load(course)


def _sanitize_id(text: str) -> str:
    text = INVALID_ID_CHARACTERS.sub("-", unicodedata.normalize("NFC", text))
    return text[:60].strip(". ") or "student"
