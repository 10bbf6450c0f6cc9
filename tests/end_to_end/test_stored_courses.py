"""A course directory written by an earlier release opens whole, with its scores unchanged."""

import json
import shutil
from pathlib import Path

import pytest

from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from tests.support.courses import run_command

ARCHIVES = sorted((Path(__file__).parents[1] / "support" / "stored_courses").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def course(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return Course.at(tmp_path / "course")


def assert_results_unchanged(course):
    directory = course.root.parent
    run_command("export", "hw3", "--output", directory / "actual.csv", "--course", course.root)
    assert (directory / "actual.csv").read_bytes() == (directory / "expected.csv").read_bytes()

    results = {
        result.student: {
            "status": result.status,
            "score": result.score,
            "late_penalty": result.late_penalty,
            "questions": {q.id: [q.score, q.comment, list(q.hints)] for q in result.questions},
        }
        for result in read_marks(course, "hw3")
    }
    assert results == json.loads((directory / "expected.json").read_bytes())


def test_export_and_regrade_keep_scores_and_comments(course):
    assert_results_unchanged(course)

    assert "8 unchanged" in run_command("grade", "hw3", "--course", course.root)
    assert_results_unchanged(course)

    assert "Graded 8" in run_command("grade", "hw3", "--force", "--course", course.root)
    assert_results_unchanged(course)


def test_feedback_shows_stored_comments(course):
    run_command("feedback", "hw3", "--course", course.root)
    page = course.get_feedback_directory("sample2", "hw3") / "hw3.html"
    assert "clear, and it names the cause" in page.read_text("utf-8")


@pytest.mark.parametrize("homework", ["hw4", "hw5"])
def test_stored_checks_and_bans_resolve(course, homework):
    # `release` runs every check on the solution, and fails unless it earns full points.
    run_command("release", homework, "--course", course.root)
    assert (course.get_release_directory(homework) / f"{homework}.ipynb").is_file()
