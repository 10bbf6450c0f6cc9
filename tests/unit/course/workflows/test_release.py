"""The released files, and the rejection of invalid homework."""

import shutil
import zipfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook
from nbgrader.apps.api import NbGraderAPI

from missingkit.course.editions.handout import build_handout_files, list_released_homework
from missingkit.course.errors import CourseError
from missingkit.course.homework.loading import load_homework
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config
from missingkit.course.workflows import release as release_module
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.release import release_homework, write_release
from tests.support.courses import read_tree, run_command
from tests.support.grading_course import (
    ANSWERS,
    MODEL_ANSWER,
    RUBRIC,
    StudentNotebook,
    make_cell,
    make_course,
    write_notebook,
)


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


@pytest.mark.slow
def test_release_contains_questions_and_no_secret(course):
    source = course.get_source_directory("hw")
    for name in ("checks.py~", "checks copy.py", "Solutions.pdf", "_notes.md", "data/table.csv"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text("text")
    notebook = nbformat.read(source / "hw.ipynb", 4)
    notebook.cells[0].source += "\n\nThe data are in `data/table.csv`."
    notebook.metadata.widgets = {"state": "secret"}
    notebook.cells[1].outputs = [nbformat.v4.new_output("stream", text="secret")]
    notebook.cells[-2].attachments = {"answer.png": {"image/png": "secret"}}
    nbformat.write(notebook, source / "hw.ipynb")
    course.get_release_directory("hw").mkdir(parents=True)
    (course.get_release_directory("hw") / "checks.py").write_text("left by an earlier release")

    directory = release_homework(course, "hw")
    names = {path.relative_to(directory).as_posix() for path in directory.rglob("*.*")}
    assert names == {"hw.ipynb", "selfchecks.py", "data/table.csv"}
    text = (directory / "hw.ipynb").read_text()
    assert "def between(q):" in text
    assert "Graded on clarity." in text
    for secret in ["secret", RUBRIC, MODEL_ANSWER, "MAR", *(body for _, body in ANSWERS.values())]:
        assert secret not in text
    with Gradebook(course.gradebook_url) as gradebook:
        assert gradebook.find_assignment("hw").max_score == 9


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("hw.ipynb", "END SOLUTION", "", "no end solution"),
        ("hw.ipynb", "BEGIN MARK SCHEME", "BEGIN MARKSCHEME", "explain-rubric.*misspelled"),
        ("hw.ipynb", " MARK SCHEME", " mark scheme", "explain-rubric.*misspelled"),
        ("hw.ipynb", '"cells"', '"cell', "hw.ipynb cannot be released"),
        ("hw.ipynb", '"grade_id": "draw"', '"grade_id": "total"', "Duplicate grade id: total"),
        ("checks.py", "points=2", "points=4", "worth 2 points.*add up to 4"),
        ("checks.py", '"draw"', '"drew"', "no question for cell 'draw-check'"),
        ("checks.py", "import stats", "import stets", "checks.py does not load: ImportError"),
        ("selfchecks.py", '"draw"', '"drew"', "selfchecks.py has no question 'draw'"),
        ("../../nbgrader_config.py", "course_id =", "db_url =", "CourseDirectory.db_url"),
    ],
)
@pytest.mark.slow
def test_invalid_homework_keeps_previous_release(course, monkeypatch, file, old, new, message):
    with monkeypatch.context() as patch:  # the first release only provides files to compare
        patch.setattr(release_module, "verify_solution", lambda *arguments: None)
        before = (release_homework(course, "hw") / "hw.ipynb").read_bytes()
    path = course.get_source_directory("hw") / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CourseError, match=message):
        release_homework(course, "hw")
    assert (course.get_release_directory("hw") / "hw.ipynb").read_bytes() == before


@pytest.mark.slow
def test_release_does_not_overwrite_answers(course):
    path = StudentNotebook(course).save(release_homework(course, "hw") / "hw.ipynb")
    with pytest.raises(CourseError, match="written answers"):
        release_homework(course, "hw")
    assert MODEL_ANSWER in path.read_text()


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def list_handout_homework(course):
    prefix = "originals/release/"
    return {
        n.removeprefix(prefix): c for n, c in build_handout_files(course).items() if prefix in n
    }


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("checks.py", "rng.normal(size=7)", "rgn.normal(size=7)", "rgn"),
        ("hw.ipynb", "(len(q) - 1)", "len(q)", "spread"),
    ],
)
@pytest.mark.slow
def test_failing_solution_is_not_released(course, file, old, new, message):
    replace_text(course.get_source_directory("hw") / file, old, new)
    assert message in run_command("release", "hw", "--course", course.root, status=1)
    api = NbGraderAPI(config=load_nbgrader_config(course.root))
    assert not api.generate_assignment("hw")["success"]
    assert not course.get_release_directory("hw").exists()


def test_unchanged_solution_is_verified_once(course, monkeypatch):
    calls = []
    monkeypatch.setattr(release_module, "verify_solution", lambda *arguments: calls.append(1))
    release_homework(course, "hw")
    release_homework(course, "hw")
    assert len(calls) == 1
    replace_text(course.get_source_directory("hw") / "checks.py", "size=7", "size=8")
    release_homework(course, "hw")
    assert len(calls) == 2


@pytest.mark.slow
def test_handout_and_exchange_contain_only_published_files(course):
    source = course.get_source_directory("hw")
    write_files(source, {"hw.html": b"An export", "answers.py": b"", "later.csv": b"1"})
    output = run_command("release", "hw", "--course", course.root)
    assert "Published (2):\n  hw.ipynb\n  selfchecks.py\n" in output
    assert "  answers.py: not used\n" in output and "  hw.html: not used\n" in output
    published = read_tree(course.get_release_directory("hw"))

    shutil.copy(source / "hw.ipynb", course.get_release_directory("hw"))
    shutil.copy(source / "checks.py", course.get_release_directory("hw"))
    shutil.copytree(course.get_source_directory("plain"), course.get_release_directory("plain"))
    replace_text(source / "hw.ipynb", "A small homework", "A draft that uses later.csv")

    assert list_handout_homework(course) == {f"hw/{n}": c for n, c in published.items()}
    assert NbGraderAPI(config=load_nbgrader_config(course.root)).release_assignment("hw")["success"]
    assert read_tree(course.root / "exchange" / "missing-data" / "outbound" / "hw") == published
    output = run_command("handout", course.root / "students.zip", "--course", course.root)
    assert "assignments/hw has changed since it was released" in output


@pytest.mark.slow
def test_grading_publishes_nothing(course):
    release_homework(course, "hw")
    shutil.rmtree(course.get_release_directory("hw"))
    for homework in ("hw", "plain"):
        StudentNotebook(course, homework).submit("sample0")
        grade_homework(course, homework)

    assert list_released_homework(course) == []
    api = NbGraderAPI(config=load_nbgrader_config(course.root))
    assert [row["score"] for row in api.get_notebook_submissions("hw", "hw")] == [7]
    assert api.generate_feedback("hw", "sample0")["success"]


def test_handout_omits_unused_files_of_version_0_1_0_release(course):
    unused_files = {"hw.html": b"An export", "answers.py": b"pass"}
    write_files(course.get_source_directory("hw"), unused_files)
    write_release(course.get_source_directory("hw"), course.get_release_directory("hw"))
    write_files(course.get_release_directory("hw"), unused_files)

    assert list_handout_homework(course).keys() == {"hw/hw.ipynb", "hw/selfchecks.py"}


def test_fingerprint_matches_version_0_1_0(course):
    write_files(
        course.get_source_directory("stored"),
        {"notes.txt": b"Withheld", "data.csv": b"1", "_a": b""},
    )
    write_notebook(course.get_source_directory("stored") / "Untitled.ipynb", [new_code_cell("1")])
    write_notebook(
        course.get_source_directory("stored") / "a.ipynb",
        [make_cell("test", "'data.csv'", points=1)],
    )

    assert load_homework(course.get_source_directory("stored")).fingerprint == (
        "4e218c515605a32e517096b4b9a876675f39d240762e9781653944165f2daf03"
    )


@pytest.mark.slow
def test_hidden_test_input_is_withheld_but_available_to_grading(course):
    source = course.get_source_directory("plain")
    replace_text(source / "problem.ipynb", "== 3698", "== int(open('value.txt').read())")
    (source / "value.txt").write_text("3698")

    assert read_tree(release_homework(course, "plain")).keys() == {"problem.ipynb"}
    StudentNotebook(course, "plain").submit("sample0")
    grade_homework(course, "plain")
    assert read_marks(course, "plain")[0].score == 5


@pytest.mark.slow
def test_notebook_copy_is_not_counted_or_released(course, tmp_path):
    shutil.copy(
        course.get_source_directory("hw") / "hw.ipynb",
        course.get_source_directory("hw") / "solution_old.ipynb",
    )
    run_command(
        "gradescope", "hw", "--output", tmp_path / "autograder.zip", "--course", course.root
    )
    assert zipfile.is_zipfile(tmp_path / "autograder.zip")

    source = course.get_source_directory("plain")
    shutil.copy(source / "problem.ipynb", source / "problem-Copy1.ipynb")
    with pytest.raises(CourseError, match="problem-Copy1.ipynb is a copy"):
        release_homework(course, "plain")
