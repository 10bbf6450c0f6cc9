import json
import shutil

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.editions import instructor
from missingkit.course.editions.upgrade import apply_upgrade, plan_upgrade
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import read_directory, write_files
from tests.support.courses import read_tree, run_command
from tests.support.small_course import make_solution

FIRST_RELEASE = {
    "assignments/hw1/hw1.ipynb": make_solution("hw1"),
    "assignments/hw1/checks.py": b"# 1",
    "assignments/hw2/hw2.ipynb": make_solution("hw2"),
    "lectures/one.ipynb": make_solution("one"),
    "lectures/obsolete.md": b"1",
    "docs/page.md": b"1\n",
    "course.toml": b"# 1",
}
SECOND_RELEASE = {name: b"# 2" for name in FIRST_RELEASE if "obsolete" not in name}
SECOND_RELEASE["assignments/hw3/hw3.ipynb"] = b"# 2"


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.setattr(instructor, "ROOT", tmp_path / "package")
    write_files(tmp_path / "package", FIRST_RELEASE)
    course = instructor.init_course(tmp_path / "course")
    write_files(tmp_path / "package", SECOND_RELEASE, only=True)
    return course


def upgrade_course(course):
    apply_upgrade(course, plan_upgrade(course))
    return {n: data for n, data in read_directory(course.root).items() if "gradebook" not in n}


def test_unedited_course_becomes_the_new_release(course):
    notebook = json.loads(FIRST_RELEASE["lectures/one.ipynb"])
    notebook["cells"][0].update(execution_count=3, outputs=[{"output_type": "stream"}])
    saved = {"lectures/one.ipynb": json.dumps(notebook).encode(), "docs/page.md": b"1\r\n"}
    write_files(course.root, saved)
    assert upgrade_course(course) == SECOND_RELEASE


def test_edits_are_kept_and_new_version_is_offered_once(course):
    names = "course.toml", "assignments/hw1/checks.py", "lectures/obsolete.md"
    edits = dict.fromkeys([*names, "assignments/hw3/mine.ipynb"], b"# edited")
    write_files(course.root, edits)
    shutil.rmtree(course.root / "assignments" / "hw2")
    (course.root / "lectures" / "one.ipynb").unlink()

    new_versions = ["course.toml.new", "docs/page.md", "assignments/hw3/_new/hw3.ipynb"]
    new_versions += ["assignments/hw1/_new/checks.py", "assignments/hw1/_new/hw1.ipynb"]
    expected = edits | dict.fromkeys(new_versions, b"# 2")
    expected["assignments/hw1/hw1.ipynb"] = FIRST_RELEASE["assignments/hw1/hw1.ipynb"]
    assert upgrade_course(course) == expected
    (course.root / "course.toml.new").unlink()
    assert upgrade_course(course).keys() == expected.keys() - {"course.toml.new"}


@pytest.mark.parametrize("evidence", [".missingkit/releases/hw1.zip", "submitted/a/hw1/a.ipynb"])
def test_withdrawn_or_collected_homework_is_not_changed(course, evidence):
    write_files(course.root, {evidence: b""})
    before = read_tree(course.get_source_directory("hw1"))
    upgrade_course(course)
    assert read_tree(course.get_source_directory("hw1")) == before


@pytest.mark.slow
def test_version_0_1_0_course_is_upgraded_without_manifest(tmp_path):
    shutil.unpack_archive(ROOT / "tests/support/stored_courses/version1.tar.xz", tmp_path)
    course = Course.at(tmp_path / "course")
    with (course.get_source_directory("hw5") / "checks.py").open("a") as checks:
        checks.write("# An edit.\n")
    before = read_tree(course.root)

    run_command("upgrade", "--dry-run", "--course", course.root)
    assert read_tree(course.root).items() >= before.items()
    output = run_command("upgrade", "--course", course.root)

    assert "released or collected (1): hw3" in output
    for directory in ("assignments/hw4", "stan"):
        assert read_tree(course.root / directory) == read_tree(ROOT / directory)
    assert read_tree(course.root / "assignments/hw5/_new") == read_tree(ROOT / "assignments/hw5")
    kept = "assignments/hw3", "assignments/hw5", "release", "course.toml", "gradebook.db"
    after = read_tree(course.root)
    assert [name for name in before if name.startswith(kept) and before[name] != after[name]] == []
    assert course.list_homeworks()[:3] == ["hw3", "hw4", "hw5"]
    run_command("export", "hw3", "--output", tmp_path / "actual.csv", "--course", course.root)
    assert (tmp_path / "actual.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()
