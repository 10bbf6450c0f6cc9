import nbformat
import pytest

from missingkit.course.errors import CourseError
from missingkit.course.homework import cache
from missingkit.course.homework.cache import load_cached_homework, read_cached, read_graded_cells
from missingkit.course.homework.loading import load_homework
from missingkit.course.workflows.release import release_homework
from tests.support.grading_course import make_cell, make_course, replace_text, write_notebook


@pytest.fixture
def course(tmp_path):
    course = make_course(tmp_path)
    write_notebook(course.root / "header.ipynb", [make_cell("header", "Name:", markdown=True)])
    with (course.root / "nbgrader_config.py").open("a") as file:
        file.write('c.IncludeHeaderFooter.header = "header.ipynb"\n')
    return course


def read_value(course, value):
    return read_cached(course, "hw", "value", lambda: value)


def test_value_is_reused_until_a_file_is_added_or_removed(course):
    assert [read_value(course, 1), read_value(course, 2)] == [1, 1]
    path = course.get_source_directory("hw") / ".hidden" / "data.csv"
    path.parent.mkdir()
    path.touch()
    assert read_value(course, 3) == 3
    path.unlink()
    assert read_value(course, 4) == 4


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("assignments/hw/hw.ipynb", "A small", "A SMALL"),
        ("assignments/hw/checks.py", "Between variance", "BETWEEN variance"),
        ("assignments/hw/selfchecks.py", "7 / 3", "8 / 3"),
        ("header.ipynb", "Name:", "NAME:"),
        ("nbgrader_config.py", "c.Exchange.assignment_dir", "c.ClearSolutions.text_stub"),
    ],
)
def test_edit_of_any_input_reloads_homework(course, name, old, new):
    before = load_cached_homework(course, "hw"), read_graded_cells(course, "hw")
    replace_text(course.root / name, old, new)
    expected = load_homework(course.get_source_directory("hw"))
    assert read_graded_cells(course, "hw") == (expected.graded_cells, expected.fingerprint)
    assert before[0] != load_cached_homework(course, "hw") == expected


def test_upgrade_invalidates_value(course, monkeypatch):
    read_value(course, 1)
    monkeypatch.setattr(cache, "CODE_DIGEST", "of another release")
    assert read_value(course, 2) == 2


def test_value_computed_during_an_edit_is_not_stored(course):
    path = course.get_source_directory("hw") / "demo.toml"
    read_cached(course, "hw", "value", lambda: path.write_text("# edited"))
    path.write_text("")
    assert read_value(course, "current") == "current"


def test_homework_with_autotests_is_never_cached(course):
    replace_text(course.get_source_directory("hw") / "hw.ipynb", "A small", "### AUTOTEST")
    assert [read_value(course, 1), read_value(course, 2)] == [1, 2]


def test_truncated_entry_is_recomputed(course):
    read_value(course, "first")
    [path] = course.root.glob(".missingkit/cache/*")
    path.write_bytes(path.read_bytes()[:-3])
    assert read_value(course, "second") == "second"


def test_edit_during_a_release_is_published_by_the_next(course, monkeypatch):
    def load_then_edit(source):
        loaded = load_homework(source)
        replace_text(source / "hw.ipynb", "A small", "A revised")
        return loaded

    monkeypatch.setattr("missingkit.course.workflows.release.verify_solution", lambda *_: None)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "load_homework", load_then_edit)
        release_homework(course, "hw")
    assert b"A revised" in (release_homework(course, "hw") / "hw.ipynb").read_bytes()


def test_release_follows_edits_and_repairs_its_directory(course, monkeypatch):
    monkeypatch.setattr("missingkit.course.workflows.release.verify_solution", lambda *_: None)
    path = release_homework(course, "hw") / "hw.ipynb"
    replace_text(course.get_source_directory("hw") / "hw.ipynb", "A small", "A revised")
    release_homework(course, "hw")
    expected = path.read_bytes()
    assert b"A revised" in expected
    path.unlink()
    release_homework(course, "hw")
    assert path.read_bytes() == expected

    notebook = nbformat.read(path, 4)
    notebook.cells[4].source = "An answer."
    nbformat.write(notebook, path)
    with pytest.raises(CourseError, match="has written answers"):
        release_homework(course, "hw")
