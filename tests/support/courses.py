"""Runs the commands as a user would, and makes the courses that several tests share."""

import shutil
from functools import cache
from unittest.mock import patch

from click.testing import CliRunner

from missingkit.course.cli import main
from missingkit.course.folder import Course
from missingkit.course.workflows.synthetic import (
    assign_manual_scores,
    build_answered_notebook,
    load_typical_mistakes,
)


def run_command(*arguments, status=0):
    """Return the output of a command. A traceback, or another exit status, fails the test."""
    result = CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result.output


def release_unverified(course, homework):
    """Release a stock homework without running its solution, which the homework tests do."""
    with patch("missingkit.course.workflows.release.verify_solution"):
        run_command("release", homework, "--course", course.root)


def create_course(directory, exchange=None):
    """Create a course and release hw3, through ``exchange`` if it is given."""
    run_command("init", directory)
    if exchange:
        with (directory / "nbgrader_config.py").open("a", encoding="utf-8") as config:
            config.write(f"c.Exchange.root = {str(exchange)!r}\n")
    release_unverified(Course(directory), "hw3")
    return Course(directory)


@cache
def _run_demo(directory):
    return run_command("demo", directory)


def create_demo_course(tmp_path_factory):
    """Return a copy of the cached demo course, and the output of the demo."""
    original = tmp_path_factory.getbasetemp() / "demo"
    output = _run_demo(original)
    copy = tmp_path_factory.mktemp("graded") / "course"
    return Course(shutil.copytree(original, copy)), output


def solve_notebook(notebook, course, mistakes=0):
    """Fill in a student's copy of hw3, applying the first ``mistakes`` typical mistakes."""
    notebook.write_bytes(
        build_answered_notebook(course, "hw3", load_typical_mistakes(course, "hw3")[:mistakes])
    )
    return notebook


def score_written_answers(course, student, **options):
    assign_manual_scores(course, "hw3", [student], **options)


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
