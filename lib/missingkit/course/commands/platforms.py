"""Commands that exchange files with a learning platform."""

from pathlib import Path
from typing import Any

import click

from missingkit.course.commands.common import (
    EXISTING_FILE,
    NEW_FILE,
    course_command,
    format_path,
    homework_command,
    parse_homework,
)
from missingkit.course.folder import Course
from missingkit.course.messages import format_count
lazy from missingkit.course.workflows.collect import collect_submissions
lazy from missingkit.course.workflows.export import export_scores
lazy from missingkit.course.workflows.export_term import export_term
lazy from missingkit.course.workflows.feedback import return_feedback
lazy from missingkit.course.workflows.roster import import_roster

key_column_option = click.option(
    "--key-column", metavar="HEADING", help="The sheet's column that identifies students."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The sheet's encoding, if it is detected wrongly."
)


@course_command
@click.argument("sheet", metavar="FILE", type=EXISTING_FILE)
@key_column_option
@encoding_option
def roster(course: Course, sheet: Path, **sheet_options: Any) -> None:
    """Read the class list from a platform's gradebook file."""
    click.echo(import_roster(course, sheet, **sheet_options))


def _parse_pairs(
    context: click.Context, option: click.Parameter, texts: tuple[str]
) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(key and student for key, _, student in pairs):
        raise click.BadParameter("write it as KEY=STUDENT")
    return {key: student for key, _, student in pairs}


@homework_command
@click.argument("path", type=click.Path(exists=True, path_type=Path), required=False)
@click.option(
    "--sheet", type=EXISTING_FILE, help="The platform's gradebook file, to match students by."
)
@click.option(
    "--assign",
    multiple=True,
    metavar="KEY=STUDENT",
    callback=_parse_pairs,
    help="Assign an unmatched submission to a student. May be repeated.",
)
@key_column_option
@encoding_option
def collect(course: Course, homework: str, path: Path | None, **options: Any) -> None:
    """Collect submissions from a ZIP, a directory or the exchange.

    PATH is a download from Canvas, Moodle, Blackboard, Brightspace or Gradescope, or a directory
    of STUDENT/any-name.ipynb. With no PATH, this reads nbgrader's exchange.
    """
    click.echo(collect_submissions(course, homework, path, **options))


@homework_command
@click.option("--student", "students", multiple=True, metavar="ID", help="Only this student.")
@click.option("--changed", is_flag=True, help="Only results that changed since the last feedback.")
def feedback(course: Course, homework: str, students: tuple[str, ...], changed: bool) -> None:
    """Write each student's page of scores, hints and comments.

    Work that came from Canvas, Moodle or Brightspace also gets the ZIP that the platform takes
    back. Work that came through the exchange gets its page there.
    """
    summary = return_feedback(course, homework, students, changed)
    directory = format_path(course.get_feedback_directory("STUDENT", homework))
    click.echo(f"Wrote {format_count(summary.page_count, 'page')}, in {directory}.")
    for line in summary.lines:
        click.echo(line)


@course_command
@click.argument("homework", metavar="[HW]", type=parse_homework, default="")
@click.option("--all", "is_all", is_flag=True, help="Export every homework, and the term's total.")
@click.option("--output", type=NEW_FILE, required=True, help="The file to write.")
@click.option(
    "--sheet", type=EXISTING_FILE, help="A platform's gradebook file, to fill in a copy of."
)
@click.option("--column", metavar="TITLE", help="The sheet's column, if it is not found by name.")
@click.option(
    "--max-score",
    type=click.FloatRange(0, 1e9, min_open=True),
    metavar="N",
    help="The column's maximum, if the sheet does not state it clearly.",
)
@key_column_option
@encoding_option
def export(course: Course, homework: str, is_all: bool, output: Path, **options: Any) -> None:
    """Write the scores as CSV, or into a platform's own sheet."""
    if is_all == bool(homework):
        raise click.UsageError("Give either HW or --all.")
    if not is_all:
        click.echo(export_scores(course, homework, output, **options))
    elif name := next(filter(options.get, options), None):
        raise click.UsageError(f"--{name.replace('_', '-')} applies to one homework, not to --all.")
    else:
        click.echo("\n".join(export_term(course, output)))
