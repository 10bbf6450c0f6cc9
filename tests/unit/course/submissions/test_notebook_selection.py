import json

import pytest

from missingkit.course.homework.loading import load_homework
from missingkit.course.submissions.notebook_selection import NotebookSelector, select_notebook
from tests.support.grading_course import (
    BIASED,
    StudentNotebook,
    make_course,
    remove_labels,
)


@pytest.fixture(scope="module", params=["unreleased", "released"])
def course(request, tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("course"))
    if request.param == "released":
        StudentNotebook(course, blank=True).save(course.get_release_directory("hw") / "hw.ipynb")
    return course


@pytest.fixture(scope="module")
def contents(course):
    notebooks = {
        "blank": StudentNotebook(course, blank=True),
        "partial": StudentNotebook(course, blank=True).set_answer("spread", BIASED),
        "complete": StudentNotebook(course),
        "unlabeled": StudentNotebook(course),
    }
    remove_labels(notebooks["unlabeled"])
    contents = {kind: json.dumps(each.notebook).encode() for kind, each in notebooks.items()}
    return contents | {"corrupt": b"{"}


@pytest.mark.parametrize(
    ("expected_name_kind", "copy_kind", "expected"),
    [
        ("blank", "partial", "hw (1).ipynb"),
        ("blank", "unlabeled", "hw (1).ipynb"),
        ("corrupt", "blank", "hw (1).ipynb"),
        ("complete", "partial", "hw.ipynb"),
        ("complete", "complete", "hw.ipynb"),
    ],
)
def test_collecting_and_grading_select_same_notebook(
    course, contents, expected_name_kind, copy_kind, expected
):
    files = {"hw (1).ipynb": contents[copy_kind], "hw.ipynb": contents[expected_name_kind]}
    notebooks = load_homework(course.get_source_directory("hw")).notebooks
    assert select_notebook(notebooks, "hw", files).path == expected
    assert NotebookSelector(course, "hw").select_paths(files, in_order=False) == {
        "hw.ipynb": expected
    }


def test_ordered_upload_selects_newest_answered_notebook(course, contents):
    files = {f"{kind}.ipynb": contents[kind] for kind in ("complete", "partial", "blank")}
    assert NotebookSelector(course, "hw").select_paths(files, in_order=True) == {
        "hw.ipynb": "partial.ipynb"
    }


def test_unusable_notebook_is_collected_if_there_is_no_other(course):
    files = {"a.ipynb": b"{", "hw.ipynb": b""}
    assert NotebookSelector(course, "hw").select_paths(files, in_order=False) == {
        "hw.ipynb": "hw.ipynb"
    }
