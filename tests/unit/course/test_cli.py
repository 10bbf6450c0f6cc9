import re
import subprocess
import sys

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.cli import main
from tests.support.courses import create_course, read_tree, run_command

WEEKLY_COMMANDS = [
    ["release"],
    ["collect", "."],
    ["grade"],
    ["feedback"],
    ["report"],
    ["export", "--output", "marks.csv"],
    ["gradescope", "--output", "autograder.zip"],
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return create_course(tmp_path_factory.mktemp("cli") / "Équipe B")


@pytest.fixture(autouse=True)
def change_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_import_loads_no_heavy_library():
    code = "import sys, missingkit.course.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert "click" in loaded.stdout.split()
    assert not {"numpy", "pandas", "nbgrader", "nbformat", "sqlalchemy"} & set(
        loaded.stdout.split()
    )


@pytest.mark.parametrize("name", main.commands)
def test_manual_lists_every_command_and_option(name):
    manual = (ROOT / "docs" / "commands.md").read_text("utf-8")
    row = re.search(rf"^\| `{name}\b.*", manual, re.MULTILINE).group()
    options = set(re.findall(r"--[a-z-]+", run_command(name, "--help").partition("Options:")[2]))

    assert "--course" in options
    assert [
        option for option in options - {"--course", "--help", "--browser"} if option not in row
    ] == []


@pytest.mark.parametrize("arguments", WEEKLY_COMMANDS, ids=lambda arguments: arguments[0])
def test_command_outside_course_fails_without_writing(arguments, tmp_path):
    assert "missingkit init" in run_command(arguments[0], "hw3", *arguments[1:], status=1)
    assert read_tree(tmp_path) == {}


@pytest.mark.parametrize("arguments", WEEKLY_COMMANDS, ids=lambda arguments: arguments[0])
def test_unknown_homework_error_lists_available_names(arguments, course):
    before = read_tree(course.root)

    output = run_command(arguments[0], "hw33", *arguments[1:], "--course", course.root, status=1)

    assert "'hw33'" in output and "hw3," in output.replace(".", ",")
    assert read_tree(course.root) == before


@pytest.mark.slow
def test_homework_argument_accepts_directory_path(course):
    assert "Released hw3 " in run_command("release", "assignments/hw3/", "--course", course.root)


@pytest.mark.parametrize("command", ["feedback", "report"])
def test_pages_before_grading_suggest_grade_command(command, course):
    assert "missingkit grade hw3" in run_command(command, "hw3", "--course", course.root, status=1)


def test_collect_requires_path_without_exchange(course):
    assert "Name the ZIP or directory" in run_command(
        "collect", "hw3", "--course", course.root, status=1
    )


@pytest.mark.parametrize("command", ["init", "demo"])
def test_non_empty_directory_is_not_overwritten(command, tmp_path):
    (tmp_path / "course.toml").write_text("mine")

    assert "already holds files" in run_command(command, tmp_path, status=1)
    assert read_tree(tmp_path) == {"course.toml": b"mine"}


def test_os_error_is_reported_with_path(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    assert "notes.txt" in run_command("init", tmp_path / "notes.txt" / "course", status=1)


@pytest.mark.parametrize("command", ["check", "submit"])
@pytest.mark.parametrize("text", [b"", b"{", b"[]", b"\xff\xfe%PDF"])
def test_invalid_notebook_is_reported_and_not_submitted(command, text, course, tmp_path):
    (tmp_path / "selfchecks.py").write_bytes(
        (course.get_release_directory("hw3") / "selfchecks.py").read_bytes()
    )
    (tmp_path / "hw3.ipynb").write_bytes(text)

    assert "hw3.ipynb" in run_command(command, "hw3.ipynb", status=1)
    assert not (tmp_path / "upload").exists()
