"""The command that grades written answers by rubric."""

import getpass
from pathlib import Path

import click

from missingkit.course.commands.common import (
    DIRECTORY,
    EXISTING_FILE,
    echo_names,
    format_path,
    homework_command,
)
from missingkit.course.folder import Course
from missingkit.course.io.gitignore import update_gitignore
from missingkit.course.messages import format_bullets, format_count
lazy from missingkit.course.gradebook.merging import ItemEdit, MergeResult
lazy from missingkit.course.web.review.assistants import (
    export_parts,
    import_edits,
    parse_graders,
    read_returned_file,
)
lazy from missingkit.course.web.review.homework_review import HomeworkReview
lazy from missingkit.course.web.review.server import serve_review

UNMERGED_LABELS = {
    "conflict": "Not merged, because changed since the export; choose on the review page",
    "resubmitted": "Not merged, because resubmitted since the export; grade these again",
    "deferred": "Not merged yet; run `missingkit grade {homework}`, then import the file again",
    "unknown": "Not merged, because not in this gradebook",
}


@homework_command
@click.option("--export", "directory", type=DIRECTORY, help="Write a page for each grader here.")
@click.option("--graders", metavar="NAMES", help="The graders for --export, such as ann,bo.")
@click.option(
    "--import", "paths", type=EXISTING_FILE, multiple=True, help="Merge a grader's returned file."
)
@click.option("--port", type=click.IntRange(0, 65535), help="Default: fixed for each homework.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def review(
    course: Course,
    homework: str,
    directory: Path | None,
    graders: str | None,
    paths: tuple[Path, ...],
    port: int | None,
    no_browser: bool,
) -> None:
    """Grade the written answers by rubric, alone or with assistants."""
    if (directory is None) != (graders is None):
        raise click.UsageError("--export and --graders must be given together.")
    if directory and paths:
        raise click.UsageError("--export and --import cannot be given together.")
    names = [] if graders is None else parse_graders(graders)
    edits = {path: read_returned_file(path, homework) for path in paths}
    answers = HomeworkReview(course, homework, is_exported=directory is not None)
    echo_names(f"Left out until `missingkit grade {homework}`", sorted(answers.ungraded))

    if directory:
        _export_parts(answers, directory, names)
    elif paths:
        update_gitignore(course.root, paths)
        for path, file_edits in edits.items():
            _echo_results(answers, path, import_edits(answers, file_edits))
    else:
        serve_review(answers, getpass.getuser(), port, not no_browser, _announce_url)
    _echo_progress(answers)


def _announce_url(url: str) -> None:
    click.echo(f"Grade at this address. Press Ctrl+C here when you have finished.\n{url}")


def _export_parts(answers: HomeworkReview, directory: Path, graders: list[str]) -> None:
    parts = export_parts(answers, directory, graders)
    update_gitignore(answers.course.root, [part.path for part in parts])
    for part in parts:
        if part.answer_count:
            count = format_count(part.answer_count, "distinct answer")
            click.echo(f"Wrote {format_path(part.path)}, with {count}.")
        else:
            click.echo(f"No answer is left for {part.path.stem}.")
    click.echo("The pages contain the model answers: send them only to the graders.")
    if count_with_images := sum(part.attachment_count for part in parts):
        click.echo(
            f"Answers with an attached image: {count_with_images}. "
            "A name that is written inside an image is not detected."
        )


def _echo_results(answers: HomeworkReview, path: Path, results: list[MergeResult]) -> None:
    descriptions: dict[str, list[str]] = {}
    for result in results:
        edit, outcome = result.edit, result.outcome
        if isinstance(edit, ItemEdit):
            action = "deleted" if edit.after.is_deleted else f"{edit.after.points:g} points"
            subject = f"item {edit.after.text!r}, {action}"
        else:
            subject = answers.students.get(edit.target, "an unknown answer")
        category = "item" if isinstance(edit, ItemEdit) and outcome == "applied" else outcome
        question = edit.question.partition("/")[2]
        descriptions.setdefault(category, []).append(f"{question}: {subject}, by {edit.grader}")
    merged = format_count(len(descriptions.get("applied", ())), "answer")
    duplicate_count = len(descriptions.get("duplicate", ()))
    suffix = f"; {duplicate_count} imported before" if duplicate_count else ""
    click.echo(f"{format_path(path)}: merged {merged}{suffix}.")
    for key, label in {"item": "Rubric items changed for everyone", **UNMERGED_LABELS}.items():
        heading = label.format(homework=answers.homework)
        for line in format_bullets(heading, sorted(descriptions.get(key, ()))):
            click.echo(line)


def _echo_progress(answers: HomeworkReview) -> None:
    state = answers.read_state()
    assessments = [state["assessments"].get(answer_id, {}) for answer_id in answers.answers]
    graded_count = sum(each.get("status") == "graded" for each in assessments)
    counts = {
        "flagged for a second opinion": sum(each.get("is_flagged", 0) for each in assessments),
        "with a conflict": len(state["conflicts"]),
    }
    details = "".join(f"; {count} {label}" for label, count in counts.items() if count)
    click.echo(f"{graded_count} of {len(assessments)} written answers are graded{details}.")
