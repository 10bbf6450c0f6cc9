"""The replacements for nbgrader's converters and exchange step. This imports nbgrader."""

from typing import Any

from traitlets.config import Config

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter import hooks
lazy from missingkit.course.grading.graded_notebook import redact_notebook
lazy from missingkit.course.homework.publication import read_published_files
lazy from missingkit.course.workflows.grade import grade_homework
lazy from missingkit.course.workflows.release import release_homework

# The lambdas defer the lazy imports until the first call.
EXCHANGE_RELEASE = hooks.build_exchange_release(lambda *arguments: read_published_files(*arguments))
FEEDBACK_PREPROCESSORS = hooks.build_feedback_preprocessors(lambda nb: redact_notebook(nb))


def install_overrides(c: Config, course: Course) -> None:
    c.GenerateFeedback.preprocessors = list(FEEDBACK_PREPROCESSORS)
    hooks.override_converter("GenerateAssignment", _run_release)
    hooks.override_converter("Autograde", _run_grading)
    hooks.enable_backups(course)


def _run_release(converter: Any, course: Course, homework: str) -> None:
    directory = release_homework(
        course, homework, use_gradebook=not converter.no_database, report=converter.log.info
    )
    converter.log.info("Released %s in %s", homework, directory)


def _run_grading(converter: Any, course: Course, homework: str) -> None:
    if not converter.config.Execute.get("enabled", True):
        raise CourseError("Answers are graded by running them, so --no-execute cannot be used.")
    students = set(
        hooks.match_names(course.list_students(homework), converter.coursedir.student_id)
    )
    students -= set(converter.coursedir.student_id_exclude.split(","))
    run = grade_homework(course, homework, force=converter.force, students=students)
    converter.log.info("%s: %d graded, %d unchanged", homework, len(run.graded), len(run.unchanged))
    if run.failed:
        raise CourseError("\n".join(f"{student}: {cause}" for student, cause in run.failed.items()))
