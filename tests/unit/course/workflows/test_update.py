import io
import shutil
import zipfile

import pytest

from missingkit.course.editions.other_workspaces import copy_other_work, dismiss_other_work
from missingkit.course.editions.workspace import build_student_config
from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
from missingkit.course.workflows.home import build_home, find_served_workspace
from missingkit.course.workflows.update import import_feedback, import_handout, update_copy
from tests.support.courses import create_course, read_tree
from tests.support.workspaces import (
    CORRECTION,
    HOMEWORK,
    answer_first_question,
    build_zip,
    read_sources,
    release_correction,
    set_deadline,
    unpack_workspace,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handouts")
    course = create_course(directory / "course")
    set_deadline(course)
    first = build_zip(course, directory / "week1.zip")
    release_correction(course)
    set_deadline(course, "2027-02-02 23:59")
    return first, build_zip(course, directory / "week2.zip")


@pytest.fixture(autouse=True)
def isolate_jupyter_directories(tmp_path, monkeypatch):
    for kind in ("CONFIG", "DATA"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(tmp_path / "jupyter"))


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_handout_has_executable_launchers_and_no_extension(handouts):
    with zipfile.ZipFile(handouts[0]) as archive:
        for name in ("Start-Linux.sh", "Start-macOS.command"):
            assert archive.getinfo(name).external_attr >> 16 & 0o111 == 0o111
        assert archive.read("Start-Windows.bat").startswith(b"@echo off\r\n")
        schedule = archive.read("originals/settings/schedule.json")
    assert b"2027-02-01T23:59" in schedule and b"sample1" not in schedule


def test_import_reports_changes_and_backs_up_work_in_originals(handouts, tmp_path):
    directory = unpack_workspace(handouts[0], tmp_path / "student")
    answer_first_question(original := directory / "originals/release/hw3/hw3.ipynb")
    edited = original.read_bytes()
    (directory / "originals/lib/missingkit/removed.py").touch()
    with zipfile.ZipFile(handouts[1]) as archive:  # as if unpacked and compressed again
        files = {f"week2/{name}": archive.read(name) for name in archive.namelist()}
    files |= {f"week2/{HOMEWORK}": b"x", "week2/originals/../../outside": b"x"}

    result = import_handout(directory, create_zip(files))

    assert (result.changes.updated, result.changed_deadlines) == ([HOMEWORK], ["hw3"])
    assert [(directory / name).read_bytes() for name in result.backups] == [edited]
    assert CORRECTION in read_sources(directory / HOMEWORK)["given-3"]
    assert not (directory / "originals/lib/missingkit/removed.py").exists()
    assert not (tmp_path / "outside").exists()
    assert build_home(directory)["last_update"]["updated"] == [HOMEWORK]


def test_older_handout_and_invalid_files_change_nothing(handouts, tmp_path):
    directory = unpack_workspace(handouts[1], tmp_path / "student")
    before = read_tree(directory)

    assert import_handout(directory, handouts[0].read_bytes()).is_older
    with pytest.raises(CourseError, match="damaged"):
        import_handout(directory, handouts[1].read_bytes()[:-500])
    with pytest.raises(CourseError, match="not a handout"):
        import_handout(directory, create_zip({"hw3.ipynb": b"{}"}))
    with pytest.raises(CourseError, match="not a feedback page"):
        import_feedback(directory, "hw3", b"%PDF-1.7")
    with pytest.raises(CourseError, match="no homework"):
        import_feedback(directory, "../hw3", b"<html>")
    with pytest.raises(CourseError, match="not one of the course's files"):
        update_copy(directory, "pyproject.toml")
    assert read_tree(directory) == before


def test_work_from_another_directory_is_copied_then_corrected(handouts, tmp_path):
    first, second = (unpack_workspace(each, tmp_path / each.stem) for each in handouts)
    answer_first_question(second / HOMEWORK, "return 'earlier'")
    answer_first_question(first / HOMEWORK, "return 'later'")
    (first / "homework/hw3/helper.py").write_text("x = 1")
    before = read_tree(first)

    names, (backup,) = copy_other_work(second, str(first))

    assert names == ["homework/hw3/helper.py", HOMEWORK] and read_tree(first) == before
    assert "earlier" in read_sources(second / backup)["estimate"]
    assert build_home(second)["outdated"] == {HOMEWORK: "corrected"}
    update_copy(second, HOMEWORK)
    home, sources = build_home(second), read_sources(second / HOMEWORK)
    assert not home["outdated"] and not home["other_work"]
    assert "later" in sources["estimate"] and CORRECTION in sources["given-3"]

    (first / "homework/hw3/notes.txt").write_text("later still")
    assert build_home(second)["other_work"][0]["names"] == ["homework/hw3/notes.txt"]
    dismiss_other_work(second, str(first))
    assert not build_home(second)["other_work"]


def test_homework_fetched_by_assignment_list_stays_in_place_and_is_corrected(tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    directory, exchange = tmp_path / "home", find_shared_exchange(course.root)
    shutil.copytree(exchange.get_outbound_directory("hw3"), directory / "hw3")
    answer_first_question(directory / "hw3/hw3.ipynb")
    assert find_served_workspace(directory) is None
    (tmp_path / "jupyter").mkdir(exist_ok=True)
    (tmp_path / "jupyter/nbgrader_config.py").write_text(build_student_config(exchange, "."))

    assert build_home(find_served_workspace(directory))["outdated"] == {}
    release_correction(course)

    assert build_home(directory)["outdated"] == {"hw3/hw3.ipynb": "corrected"}
    assert not (directory / "homework").exists()

    (directory / "hw3/hw3.ipynb").rename(directory / "hw3/mine.ipynb")
    assert build_home(directory)["outdated"] == {"hw3/mine.ipynb": "corrected"}
    update_copy(directory, "hw3/mine.ipynb")
    sources = read_sources(directory / "hw3/mine.ipynb")
    assert CORRECTION in sources["given-3"] and "np.mean" in sources["estimate"]
    assert build_home(directory)["outdated"] == {}
