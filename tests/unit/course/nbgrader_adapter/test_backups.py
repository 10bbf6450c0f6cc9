"""Manual scores survive changed points, a lost gradebook and any directory name."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.api import Gradebook
from nbgrader.apps.api import NbGraderAPI

from missingkit.course.editions.workspace import prepare_workspace
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter import backups
from missingkit.course.nbgrader_adapter.backups import get_backup_directory, list_backups
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.nbgrader_adapter.exchange import SECRET_FILE, Exchange
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.release import release_homework
from missingkit.course.workflows.synthetic import assign_manual_scores
from tests.support.courses import run_command
from tests.support.grading_course import StudentNotebook, make_course


@pytest.fixture(scope="module")
def graded_course(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("graded") / "course")
    StudentNotebook(course).submit("sample0")
    grade_homework(course, "hw")
    shutil.copy(course.gradebook, course.root / "before_manual_grading.db")
    assign_manual_scores(course, "hw", ["sample0"], score=1.5, comment="Nearly.")
    return course


@pytest.fixture
def course(graded_course, tmp_path):
    return Course(shutil.copytree(graded_course.root, tmp_path / "course"))


def read_total(course):
    [result] = read_marks(course, "hw")
    return result.score, result.max_score, result.status


def set_points(course, points):
    path = course.get_source_directory("hw") / "hw.ipynb"
    notebook = nbformat.read(path, 4)
    [cell] = (cell for cell in notebook.cells if get_grade_id(cell) == "explain")
    cell.metadata.nbgrader.points = points
    nbformat.write(notebook, path)


def execute_sql(course, statement):
    with closing(sqlite3.connect(course.gradebook)) as connection, connection:
        connection.execute(statement)


@pytest.mark.slow
def test_changed_points_rescale_manual_score(course):
    set_points(course, 1)
    output = run_command("release", "hw", "--course", course.root)
    assert "Rescaled 1 manual score of 'explain' from 2 to 1 points." in output
    for points in (1, 0, 20):
        set_points(course, points)
        grade_homework(course, "hw")
        assert read_total(course) == (7 + 0.75 * points, 7 + points, "graded")
    assert read_marks(course, "hw")[0].questions[-1].comment == "Nearly."


def recreate_with_nbgrader(course):
    course.gradebook.unlink()
    with (
        patch("nbgrader.api.get_alembic_version", return_value="0"),  # it runs a slow program
        Gradebook(course.gradebook_url) as gradebook,
    ):
        gradebook.add_student("sample0")


def overwrite_pages(course):
    content = course.gradebook.read_bytes()
    middle = len(content) // 2
    course.gradebook.write_bytes(content[:middle] + bytes(len(content) - middle))


LOSSES = {
    "deleted": lambda course: course.gradebook.unlink(),
    "emptied": lambda course: course.gradebook.write_bytes(b""),
    "truncated": lambda course: course.gradebook.write_bytes(course.gradebook.read_bytes()[:9000]),
    "overwritten": overwrite_pages,
    "recreated": recreate_with_nbgrader,
    "rows deleted": lambda course: execute_sql(course, "DELETE FROM grade"),
    "table dropped": lambda course: execute_sql(course, "DROP TABLE comment"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_lost_gradebook_raises_until_restored(course, tmp_path, loss):
    before = list_backups(course)
    LOSSES[loss](course)

    for command in (["grade"], ["feedback"], ["export", "--output", tmp_path / "scores.csv"]):
        assert "`missingkit restore`" in run_command(
            *command, "hw", "--course", course.root, status=1
        )
    assert list_backups(course) == before

    assert "comments in it: 2." in run_command("restore", "--course", course.root)
    assert read_total(course) == (8.5, 9, "graded")


@pytest.mark.parametrize("loss", ["deleted", "emptied", "recreated"])
@pytest.mark.slow
def test_loss_is_detected_without_backup(course, loss):
    shutil.rmtree(get_backup_directory(course))
    copy = shutil.copy(course.gradebook, course.root / "copy.db")
    LOSSES[loss](course)

    assert "There is no backup" in run_command("grade", "hw", "--course", course.root, status=1)
    assert any("There is no backup" in note for note in prepare_workspace(course.root))
    assert "no usable backup" in run_command("restore", "--course", course.root, status=1)
    run_command("restore", copy, "--course", course.root)
    assert read_total(course) == (8.5, 9, "graded")


@pytest.mark.parametrize("loss", ["deleted", "truncated", "recreated"])
@pytest.mark.slow
def test_accepting_loss_keeps_last_backup_through_rotation(course, loss):
    LOSSES[loss](course)
    run_command("restore", "--keep-current", "--course", course.root)
    assert read_total(course) == (0, 9, "ungraded")
    for index in range(backups.RECENT_BACKUP_COUNT + 2):
        with open_gradebook(course) as gradebook:
            gradebook.add_student(f"added{index}")

    [permanent] = get_backup_directory(course).glob("*.keep.db")
    assert len(list_backups(course)) == backups.RECENT_BACKUP_COUNT + 1
    run_command("restore", permanent.name, "--course", course.root)
    assert read_total(course) == (8.5, 9, "graded")


def test_older_copy_is_reported_and_reversible(course, caplog):
    shutil.copy(course.root / "before_manual_grading.db", course.gradebook)

    assert read_total(course) == (7, 9, "needs_marking")
    [permanent] = get_backup_directory(course).glob("*.keep.db")
    assert f"missingkit restore {permanent.name}" in caplog.text
    run_command("restore", permanent, "--course", course.root)
    assert read_total(course) == (8.5, 9, "graded")


def test_restore_skips_damaged_backup(course):
    with open_gradebook(course) as gradebook:
        gradebook.add_student("added")
    damaged = list_backups(course)[0]
    damaged.write_bytes(damaged.read_bytes()[:9000])

    assert "not a usable" in run_command("restore", damaged, "--course", course.root, status=1)
    assert "does not exist" in run_command(
        "restore", "absent.db", "--course", course.root, status=1
    )
    course.gradebook.unlink()
    run_command("restore", "--course", course.root)
    assert read_total(course) == (8.5, 9, "graded")


def test_formgrader_save_triggers_backup(course, monkeypatch):
    monkeypatch.setattr("missingkit.course.nbgrader_adapter.hooks.BACKUP_WAIT_SECONDS", None)
    with NbGraderAPI(config=load_nbgrader_config(course.root)).gradebook as gradebook:
        gradebook.find_grade("explain", "hw", "hw", "sample0").manual_score = 0.5
        gradebook.db.commit()
    course.gradebook.unlink()

    run_command("restore", "--course", course.root)
    assert read_total(course) == (7.5, 9, "graded")


def test_rotation_keeps_recent_and_daily_backups(course):
    directory = get_backup_directory(course)
    original = list_backups(course)[0].read_bytes()
    shutil.rmtree(directory)
    directory.mkdir()
    for hours in range(0, 30 * 24, 6):
        time = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=hours)
        (directory / f"gradebook-{time:{backups.TIME_FORMAT}}-0.db").write_bytes(original)

    read_total(course)

    days = {path.name[:18] for path in list_backups(course)}
    assert len(days) == backups.DAILY_BACKUP_COUNT
    assert len(list_backups(course)) < backups.DAILY_BACKUP_COUNT + backups.RECENT_BACKUP_COUNT


@given(st.lists(st.sampled_from([*"?#%[]*{}&+@:;='\"\\$ é", "%41", "a"]), min_size=1).map("".join))
def test_gradebook_url_supports_any_directory_name(graded_course, tmp_path_factory, name):
    parent = tmp_path_factory.mktemp("names")
    course = Course(parent / name)
    course.root.mkdir()
    shutil.copy(graded_course.gradebook, course.gradebook)

    with Gradebook(course.gradebook_url) as gradebook:
        assert [student.id for student in gradebook.students] == ["sample0"]
    assert list(parent.iterdir()) == [course.root]


@pytest.mark.slow
def test_nbgrader_supports_special_characters_in_course_path(tmp_path):
    course = make_course(tmp_path / "Why missing? [2027] 100%25 #1 {a}")
    release_homework(course, "hw")
    StudentNotebook(course).submit("sample0")
    api = NbGraderAPI(config=load_nbgrader_config(course.root))

    assert api.autograde("hw", "sample0")["success"]
    assert [(row["name"], row["num_submissions"]) for row in api.get_assignments()] == [
        ("hw", 1),
        ("plain", 0),
    ]
    assert api.get_submission("hw", "sample0")["score"] == 7
    assert api.generate_feedback("hw", "sample0")["success"]
    assert (course.get_feedback_directory("sample0", "hw") / "hw.html").exists()
    assert read_total(course) == (7, 9, "needs_marking")
    assert list(tmp_path.iterdir()) == [course.root]

    write_files(
        course.get_feedback_directory("sample0", "hw"),
        {SECRET_FILE: b"secret", "timestamp.txt": b""},
    )
    exchange = Exchange(tmp_path / "exchange", "course", load_nbgrader_config(course.root))
    exchange.root.mkdir()
    exchange.send_feedback(course, "hw", ["sample0"])
    assert len(list(tmp_path.glob("exchange/*/feedback/*.html"))) == 1
