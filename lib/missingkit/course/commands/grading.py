"""Commands that grade submissions."""

from pathlib import Path
from typing import Any

import click

from missingkit.course.commands.common import (
    NEW_FILE,
    echo_names,
    echo_scores,
    format_path,
    homework_command,
)
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.messages import format_count
lazy from missingkit.course.gradebook.results import group_by_cause
lazy from missingkit.course.marks import read_marks
lazy from missingkit.course.pages.report import write_report
lazy from missingkit.course.workflows.adjust import adjust_score, format_history
lazy from missingkit.course.workflows.autograder import build_autograder
lazy from missingkit.course.workflows.grade import grade_homework
lazy from missingkit.course.workflows.similarity import write_similarity_report

MAX_LISTED_STUDENTS = 30  # `grade` prints each score for up to this many students
MAX_LISTED_PAIRS = 10


@homework_command
@click.option("--jobs", type=click.IntRange(min=1), help="Parallel jobs. Default: one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.option("--student", "students", multiple=True, metavar="ID", help="Grade only this student.")
@click.option("--force", is_flag=True, help="Grade unchanged submissions again too.")
@click.option("--unconfined", is_flag=True, help="Run students' code with your own permissions.")
def grade(course: Course, homework: str, students: tuple[str, ...], **options: Any) -> None:
    """Grade the submissions that are new or changed."""
    run = grade_homework(course, homework, students=students or None, **options)
    for message in run.messages:
        click.echo(message)
    results = read_marks(course, homework)
    if 0 < len(results) <= MAX_LISTED_STUDENTS:
        echo_scores(results)
    click.echo(
        f"Graded {format_count(len(run.graded), 'submission')}; {len(run.unchanged)} unchanged."
    )
    flagged = [result.student for result in results if result.flags]
    echo_names(f"Flagged; `missingkit report {homework}` says why", flagged)
    if pending_count := sum(any(q.to_mark for q in result.questions) for result in results):
        click.echo(f"{pending_count} to grade manually: run `missingkit review {homework}`.")
    if run.failed:
        groups = group_by_cause(run.failed).items()
        reasons = "".join(f"\n  {', '.join(names)}: {cause}" for cause, names in groups)
        count = format_count(len(run.failed), "submission")
        raise CourseError(f"Could not grade {count}:{reasons}")


@homework_command
@click.option("--student", metavar="ID", help="The student's id, name or platform key.")
@click.option("--question", metavar="ID", help="Adjust this question instead of the total.")
@click.option("--score", type=float, metavar="N", help="The new score, in points.")
@click.option("--reason", default="", help="Required with --score. The student sees it.")
@click.option("--clear", is_flag=True, help="Undo the adjustment.")
def adjust(
    course: Course,
    homework: str,
    student: str | None,
    question: str | None,
    score: float | None,
    reason: str,
    clear: bool,
) -> None:
    """Override a student's total, or their score for one question.

    An adjustment survives regrading. With neither --score nor --clear, this prints the history.
    """
    if score is None and not (clear or reason):
        lines = format_history(course, homework, student, question)
    elif clear == (score is not None):
        raise click.UsageError("Give either --score N or --clear.")
    elif not student:
        raise click.UsageError("Give --student ID.")
    else:
        lines = adjust_score(course, homework, student, score, reason, question)
    click.echo("\n".join(lines))


@homework_command
def report(course: Course, homework: str) -> None:
    """Write an HTML report of the class's results."""
    click.echo(f"Wrote {format_path(write_report(course, homework))}.")


@homework_command
def similarity(course: Course, homework: str) -> None:
    """Rank similar submissions, and show them side by side.

    Each is also compared with the solution. No score changes.
    """
    written = write_similarity_report(course, homework)
    for first, second, score in written.rows[:MAX_LISTED_PAIRS]:
        click.echo(f"{score:6.0f}  {first} and {second}")
    echo_names("No usable notebook", written.unreadable)
    click.echo(f"Wrote {format_path(written.page)} and {format_path(written.table)}.")


@homework_command
@click.option("--output", type=NEW_FILE, required=True, help="The ZIP to write.")
def gradescope(course: Course, homework: str, output: Path) -> None:
    """Build a homework's autograder for Gradescope."""
    path = build_autograder(course, homework, output)
    click.echo(
        f"Wrote {format_path(path)}. It contains the solutions: upload it only to Gradescope."
    )
