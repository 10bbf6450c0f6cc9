import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from missingkit.course.editions.copies import merge_copy, update_copies
from missingkit.course.editions.copying import update_files
from missingkit.course.nbgrader_adapter.notebook_versions import serialize_notebook
from tests.support.courses import read_tree

NAME = "lectures/one.ipynb"
OLD, NEW = (serialize_notebook(new_notebook(cells=[new_code_cell(s, id="a")])) for s in "12")


def save_in_jupyterlab(path, added_source=""):
    notebook = nbformat.read(path, 4)
    notebook.metadata.language_info = {"name": "python", "version": "3.15.0"}
    notebook.cells[0].update(execution_count=1, outputs=[new_output("stream", text="1")])
    notebook.cells[0].metadata.trusted = True
    notebook.cells.append(new_code_cell(added_source))  # Shift+Enter in the last cell adds one
    nbformat.write(notebook, path)


@pytest.fixture(params=["current", "0.1.0"])
def directory(request, tmp_path):
    if request.param == "current":
        update_copies(tmp_path, {NAME: OLD})
    else:
        update_files(tmp_path, {NAME: OLD}, manifest_name="copies")
    return tmp_path


def test_opened_notebook_keeps_outputs_until_it_is_updated(directory):
    save_in_jupyterlab(directory / NAME)
    opened = (directory / NAME).read_bytes()

    assert not update_copies(directory, {NAME: OLD}).outdated
    assert (directory / NAME).read_bytes() == opened


def test_opened_notebook_is_updated(directory):
    save_in_jupyterlab(directory / NAME)

    assert update_copies(directory, {NAME: NEW}).updated == [NAME]
    assert (directory / NAME).read_bytes() == NEW


def test_edited_notebook_is_kept_until_it_is_merged(directory):
    save_in_jupyterlab(directory / NAME, "mine")
    edited = (directory / NAME).read_bytes()

    for _ in range(2):
        assert update_copies(directory, {NAME: NEW}).outdated == {NAME: "corrected"}
    backup, is_merged = merge_copy(directory, NAME, NEW)

    assert is_merged and (directory / backup).read_bytes() == edited
    assert {"2", "mine"} <= {cell.source for cell in nbformat.read(directory / NAME, 4).cells}
    assert not update_copies(directory, {NAME: NEW}).outdated
    assert update_copies(directory, {NAME: OLD}).outdated == {NAME: "corrected"}


def test_damaged_notebook_is_replaced_and_backups_are_never_overwritten(directory):
    for text in ("{", "["):
        (directory / NAME).write_text(text)
        assert update_copies(directory, {NAME: NEW}).updated == []
        assert not merge_copy(directory, NAME, NEW)[1]

    assert sorted(read_tree(directory / "backups").values()) == [b"[", b"{"]
