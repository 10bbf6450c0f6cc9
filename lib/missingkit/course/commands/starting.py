"""Commands that set a course up and open it."""

import shlex
from pathlib import Path

import click

from missingkit.course.commands.common import (
    DIRECTORY,
    course_command,
    course_option,
    echo_scores,
    format_path,
)
from missingkit.course.folder import Course
lazy from missingkit.course.editions.instructor import init_course
lazy from missingkit.course.editions.upgrade import apply_upgrade, plan_upgrade
lazy from missingkit.course.editions.workspace import find_workspace, prepare_workspace
lazy from missingkit.course.workflows.demo import run_demo
lazy from missingkit.course.workflows.doctor import run_diagnostics
lazy from missingkit.course.workflows.lab import run_lab


@click.command()
@course_option
@click.option("--port", type=click.IntRange(1, 65535), help="Default: the first free from 8888.")
@click.option("--browser/--no-browser", default=True, help="Open a browser, or only print the URL.")
def lab(root: Path, port: int | None, browser: bool) -> None:
    """Open the course in JupyterLab.

    Outside a course, this first copies out the lectures and the homework, with no solutions.
    It never overwrites a file that you have changed.
    """
    directory = find_workspace(root)
    for note in prepare_workspace(directory):
        click.echo(note)
    message = "Serving {} in JupyterLab. Press Ctrl+C twice to stop it.\n\n    {}\n"
    run_lab(directory, port, browser, lambda url: click.echo(message.format(directory, url)))


@click.command()
@click.argument("directory", metavar="DIR", type=DIRECTORY, required=False)
@course_option
def init(directory: Path | None, root: Path) -> None:
    """Copy out a whole course, solutions included, to teach from."""
    course = init_course(directory or root)
    click.echo(
        f"Made a course in {format_path(course.root)}, with {', '.join(course.list_homeworks())}."
    )
    click.echo("It holds the solutions: keep it private, and give students a `handout`.")
    click.echo(
        "Next, in that directory: set the deadlines in course.toml, and run `missingkit lab`."
    )


@course_command
@click.option("--dry-run", is_flag=True, help="List the changes, and make none.")
def upgrade(course: Course, dry_run: bool) -> None:
    """Bring a course directory up to the installed release.

    It replaces the files that you have not edited, and puts the new version beside those that you
    have. It never changes a homework that has been released or collected.
    """
    plan = plan_upgrade(course)
    if not dry_run:
        apply_upgrade(course, plan)
    click.echo(plan)
    if dry_run:
        click.echo("This was a dry run: nothing was written.")


@click.command()
@click.argument("directory", metavar="DIR", type=DIRECTORY, required=False)
@course_option
@click.option("--homework", default="hw3", show_default=True, metavar="HW", help="What to grade.")
def demo(directory: Path | None, root: Path, homework: str) -> None:
    """Make a course with a synthetic class, and grade it."""
    directory = directory or root
    result = run_demo(directory, homework, echo=click.echo)
    click.echo()
    echo_scores(result.results)
    click.echo(f"\nFeedback  {format_path(result.feedback[0])} (one page for each student)")
    click.echo(f"Report    {format_path(result.report)}")
    click.echo(f"Scores    {format_path(result.score_file)}")
    argument = shlex.quote(format_path(directory))
    click.echo(f"To grade the rest: missingkit review {homework} --course {argument}")


@click.command()
@course_option
def doctor(root: Path) -> None:
    """Check this installation, and say how to fix any problem."""
    colors = {"ok": "green", "note": "yellow", "FAULT": "red"}
    fault_count = 0
    for finding in run_diagnostics(root):
        state = click.style(f"{finding.state:<5}", fg=colors[finding.state])
        click.echo(f"{state}  {finding.subject}: {finding.detail}")
        fault_count += finding.state == "FAULT"
    if fault_count:
        raise SystemExit(1)
