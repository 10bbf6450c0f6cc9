import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from missingkit.course.editions.notebook_edits import (
    compare_with_release,
    compute_cell_digests,
    merge_notebooks,
)
from missingkit.course.nbgrader_adapter.cells import compute_checksum


def create_cell(name, source, solution=False, factory=new_code_cell):
    metadata = {"grade_id": name, "grade": False, "solution": solution, "locked": not solution}
    cell = factory(source, id=name, metadata={"nbgrader": metadata})
    cell.metadata.nbgrader.checksum = compute_checksum(cell)
    return cell


def create_release(setup="n = 1", stub="def f(x): ...", note="Old note"):
    return [
        create_cell("setup", setup),
        new_markdown_cell(note, id="note"),
        create_cell("code", stub, solution=True),
        new_code_cell("# Your working.", id="scratch"),
        create_cell("essay", "YOUR ANSWER HERE", solution=True, factory=new_markdown_cell),
    ]


def serialize(cells):
    return nbformat.writes(new_notebook(cells=cells)).encode()


def merge_cells(cells, released):
    base_digests = compute_cell_digests(serialize(create_release()))
    merged = merge_notebooks(serialize(cells), serialize(released), base_digests)
    assert compare_with_release(merged, serialize(released)) is None
    nbformat.validate(notebook := nbformat.reads(merged.decode(), 4))
    return notebook.cells


def test_merge_keeps_answers_added_cells_and_attachments():
    cells = create_release()
    cells[2].source, cells[3].source = "def f(x): return g(x)", "1 + 1"
    cells[4].update(source="![](attachment:a.png)", attachments={"a.png": {"image/png": "AAAA"}})
    cells.insert(2, new_code_cell("def g(x): return x"))

    merged = merge_cells(cells, create_release(setup="n = 2", note="New note"))

    assert [cell.source for cell in merged] == ["n = 2", "New note", *(c.source for c in cells[2:])]
    assert merged[-1].attachments == cells[-1].attachments


def test_merge_shows_corrected_stub_above_answer():
    cells = create_release()
    cells[2].source = "def f(x): return x"

    merged = merge_cells(cells, create_release(stub="def f(x, m): ..."))

    assert "def f(x, m): ..." in merged[2].source and merged[2].cell_type == "markdown"
    assert merged[3].source == "def f(x): return x"


def test_edited_read_only_code_is_kept_but_does_not_run():
    cells = create_release()
    cells[0].source = "n = 1  # mine"

    merged = merge_cells(cells, create_release(setup="n = 2"))

    assert [(c.cell_type, c.source) for c in merged[:2]] == [
        ("code", "n = 2"),
        ("raw", cells[0].source),
    ]


@pytest.mark.filterwarnings("ignore::nbformat.warnings.DuplicateCellId")
@given(
    st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1), st.sets(st.integers(0, 4))
)
def test_merge_loses_no_text_however_cells_are_reordered_copied_or_removed(edits, removed_indices):
    cells = [create_release()[index] for index, _ in edits]
    for position, (cell, (_, is_edited)) in enumerate(zip(cells, edits, strict=True)):
        if is_edited:
            cell.source = f"student {position}"
    released = [c for i, c in enumerate(create_release("n = 2")) if i not in removed_indices]

    sources = [cell.source for cell in merge_cells(cells, [*released, create_cell("new", "m = 1")])]

    expected = sorted(cell.source for cell in cells if cell.source.startswith("student"))
    assert sorted(source for source in sources if source.startswith("student")) == expected
    assert "n = 1" not in sources


def test_checksums_distinguish_correction_from_answer_and_deletion():
    released, cells = serialize(create_release()), create_release()
    cells[2].source = "def f(x): return x"

    assert compare_with_release(serialize(cells), released) is None
    assert compare_with_release(serialize(cells[1:]), released) == "incomplete"
    assert compare_with_release(serialize(create_release("n = 0")), released) == "corrected"
