"""Finds the homeworks that students have received or been graded on."""

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.publication import was_released
from missingkit.course.nbgrader_adapter.adjustments import read_homework_names
from missingkit.course.nbgrader_adapter.database import open_snapshot


def require_submissions(course: Course, homework: str) -> list[str]:
    """Return the students who submitted ``homework``. Raise `CourseError` if there are none."""
    if students := course.list_students(homework):
        return students
    raise CourseError(f"There are no submissions of {homework}. Run `missingkit collect` first.")


def list_used_homeworks(course: Course) -> list[str]:
    """Return the homeworks that were ever released, or that have submissions or scores."""
    with open_snapshot(course) as database:
        stored_names = read_homework_names(database)
    return [
        name
        for name in course.list_homeworks()
        if name in stored_names or was_released(course, name) or course.list_students(name)
    ]
