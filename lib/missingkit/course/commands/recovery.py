"""The command that recovers a lost gradebook."""

from pathlib import Path

import click

from missingkit.course.commands.common import course_command, format_path
from missingkit.course.folder import Course
lazy from missingkit.course.nbgrader_adapter.backups import (
    accept_gradebook,
    get_backup_directory,
    restore_gradebook,
)


@course_command
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--keep-current", is_flag=True, help="Restore nothing, and accept the loss.")
def restore(course: Course, file: Path | None, keep_current: bool) -> None:
    """Restore the gradebook from a backup.

    FILE is a path, or a name in .missingkit/backups/. The default is the newest backup. Stop
    JupyterLab first. The file that is replaced is kept with the backups.
    """
    directory = get_backup_directory(course)
    if keep_current and file:
        raise click.UsageError("Give FILE or --keep-current, not both.")
    if keep_current:
        accept_gradebook(course)
        click.echo(
            f"Continuing with the gradebook as it is. Backups stay in {format_path(directory)}."
        )
        return
    if file and not file.exists():
        file = directory / file
    backup, manual_count = restore_gradebook(course, file)
    click.echo(f"Restored {backup.name}. Manual scores and comments in it: {manual_count}.")
    click.echo("Run `missingkit grade HW` for any work that was graded after this backup.")
