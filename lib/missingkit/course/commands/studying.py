"""Commands for a student's own homework."""

from pathlib import Path
from textwrap import indent

import click

from missingkit.course.commands.common import course_option, echo_names, format_path, format_score
from missingkit.course.messages import format_count
lazy from missingkit.course.workflows.check import find_notebook, run_self_checks
lazy from missingkit.course.workflows.submit import grade_own_work, submit_notebook


@click.command()
@click.argument("name", metavar="NOTEBOOK", type=click.Path(path_type=Path))
@course_option
@click.option("--full", is_flag=True, help="Grade it with the hidden checks, if you have them.")
def check(name: Path, root: Path, full: bool) -> None:
    """Run a homework's self-checks from a fresh kernel.

    NOTEBOOK is a path, from here or from the course directory, or a homework's name.
    """
    notebook = find_notebook(name, root)
    passed = _grade_own_work(notebook, root) if full else _run_self_checks(notebook)
    if not passed:
        raise SystemExit(1)


@click.command()
@click.argument("name", metavar="NOTEBOOK", type=click.Path(path_type=Path))
@course_option
def submit(name: Path, root: Path) -> None:
    """Check a homework, then submit it.

    It goes through nbgrader's exchange where the course has one. Otherwise this makes the file to
    upload. Unfinished work is submitted too, and you can submit again.
    """
    notebook = find_notebook(name, root)
    _run_self_checks(notebook)
    receipt = submit_notebook(notebook, root)
    if receipt.upload:
        echo_names("Included in the file to upload", list(receipt.included_files))
        echo_names("Left out, as the notebook does not name them", list(receipt.omitted_files))
        click.echo(f"\nNOT HANDED IN YET. {receipt.note}Upload this file to your course's site:")
        click.echo(f"  {format_path(receipt.upload)}")
    else:
        click.echo(f"\nHanded in {receipt.homework} at {receipt.time:%Y-%m-%d %H:%M %Z}.")


def _run_self_checks(notebook: Path) -> bool:
    results = run_self_checks(notebook)
    for result in results:
        click.secho(str(result), fg=None if result.passed else "red")
    failed_count = sum(not result.passed for result in results)
    if failed_count:
        click.echo(
            f"\n{failed_count} of {format_count(len(results), 'question')} still to do or to fix."
        )
    else:
        click.echo("\nEvery self-check passes. Grading also tries inputs that you have not seen.")
    return not failed_count


def _grade_own_work(notebook: Path, root: Path) -> bool:
    result = grade_own_work(notebook, root)
    for question in result.questions:
        if question.manual:
            click.echo(f"{'manual':>7}  {question.title}")
            continue
        click.echo(f"{format_score(question.score, question.max_score):>7}  {question.title}")
        revisit = [f"Revisit {question.lecture}."] if question.hints and question.lecture else []
        for line in [*question.hints, *revisit]:
            click.echo(indent(line, " " * 11))
    for flag in result.flags:
        click.echo(f"Note: {flag}")
    click.echo(f"\n{format_score(result.auto_score, result.auto_max)} automatic points.")
    return result.auto_score == result.auto_max
