"""Select the demonstration cells that grading can skip without changing a score."""

import symtable
from collections.abc import Sequence

from nbformat import NotebookNode

from missingkit.course.io.code_names import find_used_names
from missingkit.course.nbgrader_adapter.cells import is_grade, is_solution
from missingkit.course.submissions.rebuilding import RebuiltCell

DEMONSTRATION_TAG = "demonstration"
SKIPPED_OUTPUT = {
    "output_type": "stream",
    "name": "stdout",
    "text": "This demonstration is not scored, and was not run in grading.\n",
}


def find_unused_demonstrations(
    cells: Sequence[RebuiltCell], originals: Sequence[NotebookNode]
) -> set[int]:
    """Return the indices in ``cells`` of the unedited cells that have `DEMONSTRATION_TAG`.

    The result is empty if any other code cell mentions a name that one of them defines. Tags are
    read from the instructor's ``originals``, never from the submission.
    """
    sources = {index: cell.source for index, cell in enumerate(cells) if cell.cell_type == "code"}
    indices = {
        index
        for index, source in sources.items()
        if (slot := cells[index].slot) is not None
        and _is_demonstration(originals[slot])
        and source.strip() == originals[slot].source.strip()
    }
    try:
        tables = [symtable.symtable(sources[index].strip(), "<cell>", "exec") for index in indices]
    except SyntaxError:  # IPython syntax, so the names are unknown
        return set()
    defined_names = {s.get_name() for table in tables for s in table.get_symbols() if s.is_local()}
    other_code = "\n".join(sources[index] for index in sources.keys() - indices)
    return set() if defined_names & find_used_names(other_code, ()) else indices


def _is_demonstration(cell: NotebookNode) -> bool:
    is_tagged = DEMONSTRATION_TAG in cell.metadata.get("tags", ())
    return is_tagged and not is_grade(cell) and not is_solution(cell)
