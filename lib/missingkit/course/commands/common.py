"""The arguments and the formatting that commands share."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from missingkit.course.folder import Course
from missingkit.course.messages import format_names
lazy from missingkit.course.marks import Result

DIRECTORY = click.Path(file_okay=False, resolve_path=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, resolve_path=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)

course_option = click.option(
    "--course",
    "root",
    type=DIRECTORY,
    default=".",
    metavar="DIR",
    help="The course directory. Default: the current directory.",
)


def parse_homework(text: str) -> str:
    return Path(text).name  # a shell completes a homework's name as "assignments/hw3/"


def course_command(callback: Callable[..., None]) -> click.Command:
    """Make a command with a --course option. The first argument of ``callback`` is the `Course`."""

    @wraps(callback)
    def run_in_course(root: Path, **options: Any) -> None:
        callback(Course.at(root), **options)

    return click.command()(course_option(run_in_course))


def homework_command(callback: Callable[..., None]) -> click.Command:
    """Make a `course_command` whose second argument, HW, is the name of an existing homework."""

    @wraps(callback)
    def run_on_homework(course: Course, homework: str, **options: Any) -> None:
        course.require_homework(homework := parse_homework(homework))
        callback(course, homework, **options)

    return course_command(click.argument("homework", metavar="HW")(run_on_homework))


def format_path(path: Path) -> str:
    """Return ``path`` relative to the working directory, if it is inside it."""
    return str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path)


def echo_names(label: str, names: Sequence[str]) -> None:
    for line in format_names(label, names):
        click.echo(line)


def format_score(score: float, max_score: float) -> str:
    return f"{round(score, 2):g}/{round(max_score, 2):g}"


def echo_scores(results: Sequence[Result]) -> None:
    """Print a row for each student."""
    width = max(len("student"), *(len(result.student) for result in results))
    click.echo(f"{'student':<{width}}  automatic    total  status")
    for result in results:
        automatic = format_score(result.auto_score, result.auto_max)
        total = format_score(result.score, result.max_score)
        labels = {"late": result.late_penalty, "adjusted": result.note, "flagged": result.flags}
        status = ", ".join([result.status.replace("_", " "), *filter(labels.get, labels)])
        click.echo(f"{result.student:<{width}}  {automatic:>9} {total:>8}  {status}")
