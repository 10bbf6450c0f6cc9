import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.editions.workspace import find_workspace, prepare_workspace
from missingkit.course.folder import Course
from tests.support.courses import read_tree, run_command
from tests.support.leaks import find_leaks


@pytest.mark.slow
def test_new_workspace_has_lectures_and_homework_without_solutions(tmp_path):
    prepare_workspace(find_workspace(tmp_path))

    files = read_tree(tmp_path)
    notebooks = [f"lectures/{path.name}" for path in (ROOT / "lectures").glob("*.ipynb")]
    notebooks += [f"homework/{name}/{name}.ipynb" for name in Course(ROOT).list_homeworks()]
    assert all(name in files for name in notebooks)
    assert find_leaks(files) == []
    assert prepare_workspace(find_workspace(tmp_path)) == []
    assert read_tree(tmp_path) == files
    assert find_workspace(tmp_path / "homework" / "hw3") == tmp_path


def test_unrelated_directory_gets_subdirectory(tmp_path):
    (tmp_path / "assignments").mkdir()  # another course's, with no nbgrader_config.py

    assert find_workspace(tmp_path) == tmp_path / "missingkit-course"


@pytest.mark.slow
def test_course_workspace_skips_invalid_homework_and_releases_nothing(tmp_path):
    run_command("init", tmp_path)
    (tmp_path / "assignments" / "draft").mkdir()
    (tmp_path / "assignments" / "draft" / "draft.ipynb").write_text("{")

    notes = prepare_workspace(find_workspace(tmp_path))

    assert any(note.startswith("draft was left out") for note in notes)
    assert (tmp_path / "homework" / "hw3" / "hw3.ipynb").is_file()
    assert "holds the solutions" in (tmp_path / "welcome.md").read_text("utf-8")
    assert not (tmp_path / "release").exists() and not (tmp_path / "gradebook.db").exists()
