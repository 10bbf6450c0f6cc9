"""Commands that publish homework and lectures, as files or on a JupyterHub."""

import getpass
from pathlib import Path

import click

from missingkit.course.commands.common import (
    DIRECTORY,
    course_command,
    course_option,
    echo_names,
    format_path,
    homework_command,
)
from missingkit.course.folder import Course
lazy from missingkit.course.editions.handout import build_handout, list_released_homework
lazy from missingkit.course.editions.schedule import publish_schedule
lazy from missingkit.course.hub import build_hub_config
lazy from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
lazy from missingkit.course.pages.site import build_site
lazy from missingkit.course.workflows.release import release_homework


@homework_command
def release(course: Course, homework: str) -> None:
    """Publish a homework, with no solutions, in release/HW.

    The solution must earn full points. Students get the notebook, the self-checks, the files that
    those use, and the files that assignments/HW/release.toml includes.
    """
    target = release_homework(course, homework, report=click.echo)
    click.echo(f"Released {homework} to {format_path(target)}.")
    if exchange := find_shared_exchange(course.root):
        exchange.send_homework(course, homework)
        publish_schedule(course, exchange)
        click.echo(f"Students can fetch it from the exchange, {exchange.root}.")
    else:
        click.echo("Next: `missingkit handout DIR` builds what you give to students.")


@course_command
@click.argument("output", metavar="DIR", type=click.Path(resolve_path=True, path_type=Path))
def handout(course: Course, output: Path) -> None:
    """Build the students' edition, with no solution or hidden check.

    It holds the lectures, every released homework and the package. If DIR ends in .zip, it is
    written as one file.
    """
    changes = build_handout(course, output, report=click.echo)
    homework = ", ".join(list_released_homework(course)) or "no homework (none is released yet)"
    click.echo(
        f"Built the students' edition in {format_path(output)}: the lectures and {homework}."
    )
    echo_names("Not updated, as someone has changed them there", changes.kept)
    click.echo("Students unpack it and open START-HERE.html, or run `uv run missingkit lab`.")


@click.command()
@click.argument("output", metavar="[DIR]", type=DIRECTORY, required=False)
@course_option
def site(output: Path | None, root: Path) -> None:
    """Export the lectures as web pages and slides that work offline.

    They go in DIR, by default the course's site/ directory.
    """
    click.echo(f"Wrote {format_path(build_site(root / 'lectures', output or root / 'site'))}.")


@course_command
@click.argument("directory", metavar="DIR", type=DIRECTORY)
@click.option("--instructor", metavar="USER", help="The instructor's account. Default: yours.")
@click.option(
    "--exchange",
    type=DIRECTORY,
    default="/srv/missingkit/exchange",
    show_default=True,
    metavar="DIR",
    help="Where the hub creates the exchange, if the course names none.",
)
def hub(course: Course, directory: Path, instructor: str | None, exchange: Path) -> None:
    """Write a JupyterHub configuration and the package that it runs."""
    config = build_hub_config(course, instructor or getpass.getuser(), exchange)
    build_handout(course, directory / "students", click.echo)
    config_path = directory / "jupyterhub_config.py"
    if config_path.exists() and config_path.read_bytes() != config:
        click.echo(f"Kept {format_path(config_path)}, which differs from a new one.")
    else:
        config_path.write_bytes(config)
    click.echo(
        f"Wrote {format_path(directory)}, which has no solutions. As root, in that directory:\n\n"
        "  python3 -m venv /opt/missingkit\n"
        "  /opt/missingkit/bin/pip install ./students jupyterhub\n"
        "  npm install --global configurable-http-proxy\n"
        "  /opt/missingkit/bin/jupyterhub -f jupyterhub_config.py"
    )
