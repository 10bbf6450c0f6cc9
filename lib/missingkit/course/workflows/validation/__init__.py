"""Validates a homework: its release, its solution, the blank notebook and its sample answers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from missingkit.course.checks import Right
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.grading.session import create_scratch_directory
from missingkit.course.grading.solution import SolutionError
from missingkit.course.homework.loading import Homework, load_homework
from missingkit.course.homework.student_files import build_student_files
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.messages import suggest_choice
from missingkit.course.settings import load_settings
from missingkit.course.submissions.reading import read_submission
from missingkit.course.workflows.grade import grade_submission, verify_solution
from missingkit.course.workflows.validation.harness import HomeworkHarness
from missingkit.course.workflows.validation.samples import find_question_problems, load_samples


@dataclass(frozen=True)
class Finding:
    """The outcome of one step of validation. It passed if it has no ``problems``."""

    subject: str
    expectation: str
    problems: tuple[str, ...] = ()


def validate_homework(
    course: Course, homework: str, student_count: int = 3, questions: Collection[str] = ()
) -> Iterator[Finding]:
    """Yield a finding for each step. With ``questions``, only judge their sample answers.

    The samples are judged on the inputs of ``student_count`` students. Nothing is written.
    """
    source = course.require_homework(homework)
    loaded = load_homework(source)
    samples = load_samples(loaded, source)
    for name in set(questions) - samples.keys():
        advice = suggest_choice(name, samples)
        raise CourseError(f"{name!r} (--question) is not a question in checks.py.{advice}")
    if not questions:
        files = build_student_files(loaded, source)
        yield Finding("release", "contains no solution, mark scheme or hidden check")
        yield (solution := _validate_solution(course, loaded))
        if solution.problems:
            return  # every other step compares with the solution
        yield _validate_blank_notebook(course, homework, files)
    if not samples:
        return
    with create_scratch_directory() as work_directory:
        harness = HomeworkHarness(loaded, work_directory)
        for name in questions or samples:
            right_count = sum(isinstance(sample, Right) for sample in samples[name])
            expectation = (
                f"{right_count} right and {len(samples[name]) - right_count} wrong sample answers "
                "score as expected, and trivial answers score 0"
            )
            problems = find_question_problems(harness, name, samples[name], student_count)
            yield Finding(name, expectation, tuple(problems))


def _validate_solution(course: Course, homework: Homework) -> Finding:
    expectation = "earns every automatic point, and passes the self-checks"
    try:
        verify_solution(homework, load_settings(course).limits)
    except SolutionError as error:
        return Finding("solution", expectation, (str(error),))
    return Finding("solution", expectation)


def _validate_blank_notebook(course: Course, homework: str, released_files: Files) -> Finding:
    with create_scratch_directory() as directory:
        write_files(directory, released_files)
        result = grade_submission(course, homework, read_submission(directory, "blank"), None)
    problems = [
        f"It scores {question.score:g} on {question.id}."
        for question in result.questions
        if question.score and not question.note  # not from `full_credit`
    ]
    return Finding("blank notebook", "scores 0", (*problems, *result.flags))
