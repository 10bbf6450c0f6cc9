"""Commands that create and test homework."""

import os

import click

from missingkit.course.commands.common import course_command, format_path, homework_command
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.messages import format_count
lazy from missingkit.course.editions.scaffold import create_homework
lazy from missingkit.course.workflows.validation import validate_homework


@course_command
@click.argument("homework", metavar="HW")
def new(course: Course, homework: str) -> None:
    """Create a homework with two example questions."""
    for path in create_homework(course, homework):
        click.echo(f"Wrote {format_path(path)}.")
    click.echo(f"Next: edit them in `missingkit lab`, then run `missingkit validate {homework}`.")


@homework_command
@click.option(
    "--students",
    "student_count",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    metavar="N",
    help="Judge each sample answer on this many students' inputs.",
)
@click.option(
    "--question", "questions", multiple=True, metavar="ID", help="Only this question's samples."
)
def validate(course: Course, homework: str, student_count: int, questions: tuple[str, ...]) -> None:
    """Test a homework's checks, without releasing it.

    The solution must earn every automatic point, the blank notebook none, and each sample answer
    in assignments/HW/checks_samples.py what it should.
    """
    problem_count = 0
    os.environ["MPLBACKEND"] = "agg"  # a cell's plot must not open a window
    for finding in validate_homework(course, homework, student_count, questions):
        if finding.problems:
            click.echo(f"{click.style('FAIL', fg='red')}  {finding.subject}")
        else:
            state = click.style("ok  ", fg="green")
            click.echo(f"{state}  {finding.subject}: {finding.expectation}")
        for problem in finding.problems:
            click.echo(f"        {problem}")
        problem_count += len(finding.problems)
    if problem_count:
        raise CourseError(f"{homework} has {format_count(problem_count, 'problem')}.")
