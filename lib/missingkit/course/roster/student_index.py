"""Find the students whom a person's keys and name can denote."""

from collections import defaultdict
from dataclasses import dataclass

from missingkit.course.roster.person import (
    GENERAL_KINDS,
    USER_ID_KIND,
    Person,
    is_homework_kind,
    is_platform_kind,
    list_name_variants,
    normalize_key,
    normalize_name,
)

TYPED_KINDS = (*GENERAL_KINDS, USER_ID_KIND)  # the keys that a user may type


@dataclass
class Student(Person):
    """``enrolled`` students came from a gradebook file; the others only submitted work."""

    id: str = ""
    enrolled: bool = False

    def add_details(self, person: Person) -> None:
        """Copy the name and keys of ``person`` that this student lacks."""
        self.name = self.name or person.name
        self.keys = {kind: key for kind, key in person.keys.items() if kind != "id"} | self.keys


class StudentIndex:
    """Students by normalized key and name."""

    def __init__(self, students: list[Student]) -> None:
        self._students: dict[tuple[str, str], list[Student]] = defaultdict(list)
        for student in students:
            entries = {(kind, normalize_key(kind, value)) for kind, value in student.keys.items()}
            entries |= {("id", normalize_key("id", student.id))}
            entries |= {("name", each) for each in list_name_variants(student.name or student.id)}
            for entry in entries:
                self._students[entry].append(student)

    def find_candidates(self, person: Person) -> tuple[int, list[str]]:
        """Return the rank of the most reliable search that matches (0 is best), and its ids."""
        searches = (
            self._find_by_platform_key,
            self._find_by_id,
            self._find_by_typed_key,
            self._find_by_name,
        )
        for rank, search in enumerate(searches):
            ids = {
                student.id
                for student in search(person)
                if not any(map(is_platform_kind, student.list_conflicting_kinds(person)))
            }
            if ids:
                return rank, sorted(ids)
        return len(searches), []

    def _look_up(self, kind: str, value: str) -> list[Student]:
        return self._students.get((kind, normalize_key(kind, value)), [])

    def _find_by_platform_key(self, person: Person) -> list[Student]:
        # A homework's key may have been stored for a group, so the name must agree too.
        return [
            student
            for kind, value in person.keys.items()
            if is_platform_kind(kind)
            for student in self._look_up(kind, value)
            if student.enrolled
            or not is_homework_kind(kind)
            or person.is_compatible_name(student.name)
        ]

    def _find_by_id(self, person: Person) -> list[Student]:
        return self._look_up("id", person.keys["id"]) if "id" in person.keys else []

    def _find_by_typed_key(self, person: Person) -> list[Student]:
        if "id" in person.keys:
            return [each for kind in TYPED_KINDS for each in self._look_up(kind, person.keys["id"])]
        typed = [(kind, value) for kind, value in person.keys.items() if kind in TYPED_KINDS]
        matches = [student for kind, value in typed for student in self._look_up(kind, value)]
        if "email" in person.keys:
            matches += self._look_up("username", person.keys["email"])
            typed.append(("username", person.keys["email"].split("@")[0]))
        if not matches:  # a key of unknown kind may equal one of any kind
            matches = [
                student
                for kind, value in typed
                for other_kind in (TYPED_KINDS if kind == "key" else ("key",))
                for student in self._look_up(other_kind, value)
                if not student.list_conflicting_kinds(person)
                and (
                    USER_ID_KIND not in (kind, other_kind)
                    or person.is_compatible_name(student.name)
                )
            ]
        # A student with no keys was created from a directory, whose name may be any key.
        return matches or [
            s for _, value in typed for s in self._look_up("id", value) if not s.keys
        ]

    def _find_by_name(self, person: Person) -> list[Student]:
        namesakes = self._look_up("name", normalize_name(person.name))
        return [student for student in namesakes if not student.list_conflicting_kinds(person)]
