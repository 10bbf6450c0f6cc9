import shutil
from pathlib import Path

import pytest

from missingkit.course.editions.workspace import prepare_workspace
from missingkit.course.errors import CourseError
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.workflows.check import find_notebook
from missingkit.course.workflows.submit import submit_notebook
from missingkit.course.workflows.synthetic import load_typical_mistakes
from tests.support.courses import (
    create_course,
    read_tree,
    run_command,
    score_written_answers,
    solve_notebook,
)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def isolate_jupyter_data(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


def create_workspace(course, directory):
    """Create a student's workspace from the handout, and return the path of its hw3.ipynb."""
    run_command("handout", directory, "--course", course.root)
    prepare_workspace(directory)
    return directory / "homework" / "hw3" / "hw3.ipynb"


def test_check_fails_blank_notebook_and_passes_solution(tmp_path):
    course = create_course(tmp_path / "course")
    notebook = create_workspace(course, tmp_path / "student")

    assert "still to do" in run_command("check", notebook, status=1)
    before = read_tree(solve_notebook(notebook, course).parent)
    assert "Every self-check passes" in run_command("check", notebook)
    assert read_tree(notebook.parent) == before


def test_submit_without_exchange_writes_upload_file(tmp_path):
    course = create_course(tmp_path / "course")
    notebook = solve_notebook(create_workspace(course, tmp_path / "student"), course, mistakes=1)

    output = run_command("submit", notebook)

    (upload,) = (tmp_path / "student" / "upload").iterdir()
    assert upload.read_bytes() == notebook.read_bytes()
    assert "NOT HANDED IN YET" in output and upload.name in output


def test_unreachable_exchange_is_reported(tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    notebook = create_workspace(course, tmp_path / "student")
    shutil.rmtree(tmp_path / "exchange")

    assert "NOT HANDED IN YET. The exchange" in run_command("submit", notebook)


def test_exchange_delivers_named_draft_and_feedback(tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    blank = create_workspace(course, tmp_path / "student")
    draft = solve_notebook(blank.with_name("hw3 (1).ipynb"), course)
    exchange = tmp_path / "exchange"

    assert "Handed in hw3" in run_command("submit", draft)
    for command in ("collect", "grade", "feedback"):
        run_command(command, "hw3", "--course", course.root)

    (result,) = read_marks(course, "hw3")
    assert result.auto_score == result.auto_max
    assert not list(exchange.rglob("*.html")), "a provisional score was returned"
    score_written_answers(course, result.student)
    assert "Sent 1 page" in run_command("feedback", "hw3", "--course", course.root)
    (page,) = exchange.rglob("*.html")
    assert (
        page.read_bytes()
        == (course.get_feedback_directory(result.student, "hw3") / "hw3.html").read_bytes()
    )


def test_full_check_prints_scores_and_hints(tmp_path):
    course = create_course(tmp_path / "course")
    prepare_workspace(tmp_path / "alone")
    notebook = solve_notebook(
        tmp_path / "alone" / "homework" / "hw3" / "hw3.ipynb", course, mistakes=1
    )

    output = run_command("check", "--full", notebook, status=1)

    scores = [line.split()[0].split("/") for line in output.splitlines() if "/" in line[:7]]
    assert sum(score != max_score for score, max_score in scores[:-1]) == 1
    assert "Revisit Lecture" in output
    assert load_typical_mistakes(course, "hw3")[0].cell == "rubin" and "Rubin's" in output
    assert not (tmp_path / "alone" / "gradebook.db").exists()


def test_notebook_is_found_from_any_directory_of_the_workspace(tmp_path, monkeypatch):
    notebook = tmp_path / "homework" / "hw3" / "hw3.ipynb"
    write_files(tmp_path, {"homework/hw3/hw3.ipynb": b"{", ".missingkit/copies.json": b"{}"})
    monkeypatch.chdir(notebook.parent)

    for name in ("hw3.ipynb", ".", "hw3", "homework/hw3", "homework/hw3/hw3.ipynb"):
        assert find_notebook(Path(name), notebook.parent) == notebook
    assert "no notebook or homework 'hw9'" in run_command("check", "hw9", status=1)
    with pytest.raises(CourseError, match="Nothing was submitted"):
        submit_notebook(notebook, tmp_path)
