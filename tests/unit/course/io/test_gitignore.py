"""`git add -A` stages a course's content and none of its students' data."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from missingkit._utils.resources import ROOT
from missingkit.course.io.file_tree import write_files
from missingkit.course.io.gitignore import build_default_rules, update_gitignore
from tests.support.courses import run_command
from tests.support.grading_course import StudentNotebook, make_course

DOWNLOADS = ("submissions.zip", "gradebook.csv", "upload.csv", "in/Grades.XLSX", "gradebook.db.1")
CONTENT = ("assignments/hw/data.csv", "lectures/data.zip", "course.toml", "README.md")


def list_staged_files(root):
    for arguments in (["init", "-q"], ["add", "-A"], ["ls-files", "-z"]):
        result = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    return set(result.stdout.decode().split("\0")) - {""}


def test_repository_has_default_rules():
    assert (ROOT / ".gitignore").read_text("utf-8").startswith(build_default_rules())


@pytest.mark.parametrize("has_gitignore", [False, True])
def test_new_course_ignores_downloads(tmp_path, has_gitignore):
    if has_gitignore:
        (tmp_path / ".gitignore").write_text("*.log")
    run_command("init", tmp_path)
    write_files(tmp_path, dict.fromkeys([*DOWNLOADS, *CONTENT], b""))

    staged = list_staged_files(tmp_path)
    assert staged.isdisjoint(DOWNLOADS) and staged.issuperset(CONTENT)


def test_existing_gitignore_is_extended(tmp_path):
    course = make_course(tmp_path)
    custom = b"/gradebook.db*\r\n!/schedule.csv\r\nprivate.md"
    write_files(tmp_path, dict.fromkeys([*DOWNLOADS, "schedule.csv", "private.md"], b""))
    (tmp_path / ".gitignore").write_bytes(custom)
    StudentNotebook(course).save(tmp_path / "Week [3] work" / "sample0" / "hw.ipynb")
    (tmp_path / "class list.txt").write_bytes(b"")

    run_command("collect", "hw", tmp_path / "Week [3] work", "--course", tmp_path)
    run_command("roster", tmp_path / "class list.txt", "--course", tmp_path, status=1)

    staged = {name for name in list_staged_files(tmp_path) if not name.startswith("assignments/")}
    assert staged == {".gitignore", "nbgrader_config.py", "schedule.csv"}
    assert custom in (tmp_path / ".gitignore").read_bytes()
    assert not update_gitignore(tmp_path, [tmp_path / "class list.txt"])


@given(st.text("ab #!*?[]\\é", min_size=1, max_size=6))
def test_rule_ignores_only_its_path(tmp_path_factory, name):
    root = tmp_path_factory.mktemp("git")
    others = {"a", "ab", "b a"} - {name}
    write_files(root, dict.fromkeys([name, *others], b""))

    update_gitignore(root, [root / name])

    assert list_staged_files(root) == {".gitignore", *others}
