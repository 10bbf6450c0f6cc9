"""Import the class list from a gradebook file."""

from dataclasses import dataclass
from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.messages import format_bullets, format_names
from missingkit.course.nbgrader_adapter.students import update_students
from missingkit.course.platforms.registry import read_gradebook_file
from missingkit.course.roster.store import lock_roster


@dataclass(frozen=True)
class RosterChange:
    """The result of `import_roster`. The lists, except ``notes``, contain student ids."""

    platform: str
    enrolled: list[str]
    added: list[str]
    dropped: list[str]
    unmatched: list[str]
    notes: list[str]

    def __str__(self) -> str:
        lines = [f"The roster has {len(self.enrolled)} students, from a {self.platform} file."]
        lines += format_names("New", self.added)
        lines += format_names("No longer in the class (their work is kept)", self.dropped)
        lines += format_names("Submitted work, but match no one row of this file", self.unmatched)
        return "\n".join(lines + format_bullets("Notes", self.notes))


def import_roster(
    course: Course, path: str | Path, key_column: str | None = None, encoding: str | None = None
) -> RosterChange:
    """Enroll exactly the students in a platform's gradebook file, or in any class list."""
    file = read_gradebook_file(path, key_column, encoding)
    people = file.list_students()
    if not people:
        raise CourseError(
            f"{path} names no students. If grading is anonymous, use the course's gradebook file."
        )
    with lock_roster(course) as roster:
        before = {student.id for student in roster.students.values() if student.enrolled}
        students = roster.enroll_people(people)
        after = {student.id for student in students}
        for student_id in before - after:
            roster.students[student_id].enrolled = False
        update_students(course, [(s.id, s.name, s.keys.get("email", "")) for s in students])
        roster.save()
    others = sorted(roster.students.keys() - before - after)
    unmatched = [each for each in others if (course.root / "submitted" / each).is_dir()]
    added, dropped = sorted(after - before), sorted(before - after)
    return RosterChange(file.platform_name, sorted(after), added, dropped, unmatched, file.notes)
