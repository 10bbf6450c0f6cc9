import shutil
import zipfile

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.editions.workspace import find_workspace, prepare_workspace
from tests.support.courses import create_course, read_tree, release_unverified, run_command
from tests.support.leaks import find_leaks, load_secrets


@pytest.fixture
def course(tmp_path):
    return create_course(tmp_path / "course")


@pytest.mark.slow
def test_find_leaks_detects_every_secret_in_assignments():
    found = {origin for _, origin in find_leaks(read_tree(ROOT / "assignments"))}

    assert found == set(load_secrets().values())
    assert len(found) > 20


@pytest.mark.slow
def test_handout_contains_no_secret(course, tmp_path):
    for homework in course.list_homeworks():
        release_unverified(course, homework)
    run_command("handout", tmp_path / "students", "--course", course.root)
    run_command("handout", tmp_path / "students.zip", "--course", course.root)

    files = read_tree(tmp_path / "students")
    assert {"originals/lib/missingkit/course/cli.py", "originals/docs/student.md"} <= files.keys()
    assert all(
        f"originals/release/{name}/{name}.ipynb" in files for name in course.list_homeworks()
    )
    assert not [name for name in files if "assignments" in name or name.endswith("demo.toml")]
    assert find_leaks(files | {"zip": (tmp_path / "students.zip").read_bytes()}) == []


@pytest.mark.parametrize("name", ["student", "students.zip"])
@pytest.mark.slow
def test_new_handout_adds_homework_and_keeps_edits(course, tmp_path, name):
    directory = tmp_path / "student"

    def distribute_handout():
        run_command("handout", tmp_path / name, "--course", course.root)
        if name.endswith(".zip"):
            with zipfile.ZipFile(tmp_path / name) as archive:
                archive.extractall(directory)
        return prepare_workspace(find_workspace(directory))

    distribute_handout()
    assert [path.name for path in (directory / "homework").iterdir()] == ["hw3"]
    first, second = sorted(
        path.relative_to(directory) for path in directory.glob("lectures/*.ipynb")
    )[:2]
    edited_paths = [directory / "homework" / "hw3" / "hw3.ipynb", directory / first]
    for path in edited_paths:
        path.write_text("my work")
    for lecture in (first, second):
        content = (course.root / lecture).read_bytes()
        (course.root / lecture).write_bytes(content.replace(b'"# ', b'"# Corrected: ', 1))
    shutil.copytree(course.get_source_directory("hw3"), course.get_source_directory("next"))
    release_unverified(course, "next")

    notes = distribute_handout()

    assert [path.read_text() for path in edited_paths] == ["my work", "my work"]
    assert (directory / second).read_bytes() == (course.root / second).read_bytes()
    assert (directory / "homework" / "next" / "hw3.ipynb").is_file()
    assert any(note.startswith(f"{first.as_posix()} has a newer version") for note in notes)


@pytest.mark.slow
def test_handout_keeps_edited_originals(course, tmp_path):
    run_command("handout", tmp_path / "students", "--course", course.root)
    notebook = tmp_path / "students" / "originals" / "release" / "hw3" / "hw3.ipynb"
    notebook.write_text("my work")
    shutil.rmtree(course.get_release_directory("hw3"))

    output = run_command("handout", tmp_path / "students", "--course", course.root)

    assert "NOT part of the handout" in output and "originals/release/hw3/hw3.ipynb" in output
    assert read_tree(notebook.parent) == {"hw3.ipynb": b"my work"}


@pytest.mark.slow
def test_handout_ignores_edits_to_released_notebook(course, tmp_path):
    shutil.copy(
        course.get_source_directory("hw3") / "hw3.ipynb", course.get_release_directory("hw3")
    )

    run_command("handout", tmp_path / "students", "--course", course.root)

    assert find_leaks(read_tree(tmp_path / "students" / "originals" / "release")) == []


def test_handout_does_not_overwrite_other_files(course, tmp_path):
    (tmp_path / "submissions.zip").write_bytes(b"mine")
    before = read_tree(tmp_path)

    for target in (course.root, tmp_path / "submissions.zip"):
        assert "not an earlier handout" in run_command(
            "handout", target, "--course", course.root, status=1
        )
    assert read_tree(tmp_path) == before
