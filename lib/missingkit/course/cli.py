"""The ``missingkit`` command. Each command imports what it needs when it runs, to start quickly."""

import gc
import io
import sys
from functools import wraps
from pathlib import Path
from typing import Any

import click

from missingkit.course.commands import (
    authoring,
    grading,
    platforms,
    publishing,
    recovery,
    review,
    starting,
    studying,
)
from missingkit.course.errors import CourseError
from missingkit.course.io.gitignore import update_gitignore

SECTIONS: dict[str, list[click.Command]] = {
    "Getting started": [starting.lab, starting.init, starting.demo, starting.doctor],
    "Studying": [studying.check, studying.submit],
    "Teaching, each week": [
        publishing.release,
        publishing.handout,
        platforms.collect,
        grading.grade,
        review.review,
        grading.report,
        platforms.feedback,
        platforms.export,
    ],
    "Writing homework": [authoring.new, authoring.validate],
    "Teaching, occasionally": [
        platforms.roster,
        grading.adjust,
        grading.similarity,
        publishing.site,
        grading.gradescope,
        publishing.hub,
        recovery.restore,
        starting.upgrade,
    ],
}


def _protect_student_data(command: click.Command, ignore_arguments: bool) -> None:
    """Make ``command`` update the course's .gitignore, whether it succeeds or fails."""
    callback = command.callback
    assert callback is not None

    @wraps(callback)
    def run_and_update(**arguments: Any) -> None:
        root = arguments["root"]
        paths = [path for path in arguments.values() if ignore_arguments and isinstance(path, Path)]
        try:
            callback(**arguments)
        finally:
            if (root / "assignments").is_dir() and update_gitignore(root, paths):
                click.echo("Added rules to .gitignore that keep students' data out of git.")

    command.callback = run_and_update


for _command in (platforms.roster, platforms.collect, platforms.export):
    _protect_student_data(_command, ignore_arguments=True)
for _command in (
    publishing.release,
    grading.grade,
    grading.report,
    grading.similarity,
    grading.adjust,
    platforms.feedback,
):
    _protect_student_data(_command, ignore_arguments=False)


class CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report a `CourseError` or `OSError` as a message, without a traceback."""
        try:
            return super().invoke(ctx)
        except CourseError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click exits silently, as when piped to `head`
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(cause) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(66)) for c in commands])


@click.group(
    cls=CommandGroup,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="missingkit")
def main() -> None:
    """A Jupyter course on missing data in regression. New here? Run `missingkit lab`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the console's encoding may not cover every name
    gc.set_threshold(50_000)  # at the default, collections during imports are a tenth of start-up
    # jsonschema imports this if it can, and it builds grammars for a format that no notebook has.
    # That is a third of a command's start-up.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
