"""Detects a student's edits to a notebook, and carries them into a new version of it.

Only the cells' text and attachments count as edits. JupyterLab rewrites metadata and outputs when
a notebook is merely opened or run.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from hashlib import sha256
from typing import Literal

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_solution
from missingkit.course.nbgrader_adapter.notebook_versions import serialize_notebook
from missingkit.course.submissions import reading
from missingkit.course.submissions.edits import has_content, is_code, is_unedited
from missingkit.course.submissions.reading import UnreadableNotebookError, read_cells

type Difference = Literal["corrected", "incomplete"]

STUB_NOTE = """\
**The starting code of this question was corrected.** Compare your answer below with it:

````python
{}
````"""


def compute_cell_digests(content: bytes) -> list[str]:
    """Return a digest of each non-empty cell of a notebook, or of the whole of any other file."""
    try:
        return [_compute_cell_digest(cell) for cell in read_cells(content) if has_content(cell)]
    except UnreadableNotebookError:
        return [sha256(content).hexdigest()]


def compute_unopened_digest(content: bytes, original: bytes) -> str | None:
    """Return the digest that ``content`` had before JupyterLab opened it and rewrote its metadata.

    A workspace made by version 0.1.0 recorded only that digest. ``original`` is any version of the
    notebook, and supplies the metadata. Return None if either is not a notebook.
    """
    try:
        notebook, template = (nbformat.reads(each.decode(), 4) for each in (content, original))
        notebook.metadata = template.metadata
        while notebook.cells and not notebook.cells[-1].source:  # Shift+Enter appends a cell
            notebook.cells.pop()
        has_outputs = any(cell.get("outputs") for cell in template.cells)
        for cell in notebook.cells:
            cell.metadata.pop("trusted", None)
            if is_code(cell) and not has_outputs:
                cell.update(outputs=[], execution_count=None)
        return sha256(serialize_notebook(notebook)).hexdigest()
    except ValueError, AttributeError, TypeError, nbformat.ValidationError:
        return None


def compare_with_release(content: bytes, released: bytes) -> Difference | None:
    """Compare the checksums that nbgrader stored in the cells, which editing does not change."""
    actual, expected = _read_checksums(content), _read_checksums(released)
    if any(actual.get(name, checksum) != checksum for name, checksum in expected.items()):
        return "corrected"
    return "incomplete" if expected.keys() - actual.keys() else None


def merge_notebooks(content: bytes, released: bytes, base_digests: Collection[str]) -> bytes:
    """Return ``released`` with the answers and the added cells of the student's ``content``.

    ``base_digests`` are the cell digests of the version that the student started from. Without
    them, an unlocked cell that the instructor changed is kept as if the student had written it.
    """
    notebook, released_cells = nbformat.reads(released.decode(), 4), read_cells(released)
    digests = list(map(_compute_cell_digest, released_cells))
    index_by_key = {
        key: index
        for index, cell in enumerate(released_cells)
        for key in _list_keys(cell, digests[index])
    }
    inserted: dict[int, list[NotebookNode]] = defaultdict(list)  # by the preceding cell's index
    previous_index, filled_indices = -1, set()
    for cell in read_cells(content):
        digest = _compute_cell_digest(cell)
        keys = _list_keys(cell, digest)
        index = next((index_by_key[key] for key in keys if key in index_by_key), None)
        previous_index = previous_index if index is None else index
        is_provided = digest in base_digests or (index is not None and digest == digests[index])
        if is_provided or not has_content(cell) or (is_unedited(cell) and not cell.attachments):
            continue
        if index is None or index in filled_indices:
            inserted[previous_index].append(_copy_cell(cell))
            continue
        target = released_cells[index]
        is_unlocked = digests[index] in base_digests and not target.metadata.nbgrader.checksum
        if not (is_solution(target) or is_unlocked) or cell.cell_type != target.cell_type:
            inserted[index].append(_copy_cell(cell))
            continue
        filled_indices.add(index)
        notebook.cells[index].source = cell.source
        if cell.attachments:
            notebook.cells[index].attachments = cell.attachments
        old_checksum = cell.metadata.nbgrader.checksum
        if is_code(target) and old_checksum not in ("", target.metadata.nbgrader.checksum):
            inserted[index - 1].append(new_markdown_cell(STUB_NOTE.format(target.source)))
    groups = ([cell, *inserted[index]] for index, cell in enumerate(notebook.cells))
    notebook.cells = inserted[-1] + [*group for group in groups]
    if notebook.nbformat_minor < 5:  # cell ids are invalid before format 4.5
        for cell in notebook.cells:
            cell.pop("id", None)
    return serialize_notebook(notebook)


def _compute_cell_digest(cell: NotebookNode) -> str:
    fields = [cell.cell_type, cell.source.strip(), cell.attachments]
    return sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]


def _list_keys(cell: NotebookNode, digest: str) -> list[tuple[str, str]]:
    """Return the keys that match ``cell`` to another version of it, most reliable first."""
    keys = [("grade_id", get_grade_id(cell)), ("digest", digest), ("id", cell.id)]
    return [(kind, value) for kind, value in keys if value]


def _copy_cell(cell: NotebookNode) -> NotebookNode:
    """Return ``cell`` as an ordinary cell. Edited read-only code must not undo a correction."""
    if not is_code(cell):
        attachments = {"attachments": cell.attachments} if cell.attachments else {}
        return new_markdown_cell(cell.source, **attachments)
    return (new_raw_cell if cell.metadata.nbgrader.locked else new_code_cell)(cell.source)


def _read_checksums(content: bytes) -> dict[str, str]:
    metadata = [cell.metadata.nbgrader for cell in reading.read_cells_or_empty(content)]
    return {each.grade_id: each.checksum for each in metadata if each.checksum}
