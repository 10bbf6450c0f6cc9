import json

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from missingkit.course.homework.loading import load_homework
from missingkit.course.submissions.reading import read_cells
from missingkit.course.submissions.rebuilding import rebuild_notebook
from tests.support.grading_course import (
    make_course,
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def versions(course):
    return load_homework(course.get_source_directory("hw")).notebooks["hw"]


@pytest.mark.parametrize("homework", ["hw", "plain"])
def test_source_notebook_is_not_flagged(course, homework):
    directory = course.get_source_directory(homework)
    [(name, versions)] = load_homework(directory).notebooks.items()
    rebuilt = rebuild_notebook(versions, read_cells((directory / f"{name}.ipynb").read_bytes()))
    assert rebuilt.flags == []
    assert [cell.slot for cell in rebuilt.cells] == list(range(len(versions.released.cells)))


@given(data=st.data())
def test_text_in_any_cell_is_kept_and_reopens_written_answer(versions, data):
    notebook = nbformat.from_dict(json.loads(json.dumps(versions.released)))
    index = data.draw(st.sampled_from(range(len(notebook.cells))))
    cell = notebook.cells[index]
    text = "My own words." if cell.cell_type == "markdown" else "# My own words."
    match data.draw(st.sampled_from(["before", "after", "replace", "new cell"])):
        case "before":
            cell.source = f"{text}\n{cell.source}"
        case "after":
            cell.source += f" {text}"
        case "replace":
            cell.source = text
        case _:
            notebook.cells.insert(index, cell := nbformat.v4.new_markdown_cell(text))

    cells = rebuild_notebook(versions, read_cells(json.dumps(notebook).encode())).cells

    assert any(text in each.source for each in cells)
    (written,) = [s for s in cells if s.slot and versions.released.cells[s.slot].id == "explain"]
    is_code_answer = cell.cell_type == "code" and cell.metadata.nbgrader.solution
    assert written.is_blank == is_code_answer
