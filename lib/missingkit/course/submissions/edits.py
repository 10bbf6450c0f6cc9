"""Detect what a student changed in a released cell."""

from nbformat import NotebookNode

from missingkit.course.nbgrader_adapter.cells import compute_checksum


def is_code(cell: NotebookNode) -> bool:
    """Return True for a code cell."""
    return cell.cell_type == "code"


def is_unedited(cell: NotebookNode) -> bool:
    """Return True if ``cell`` matches its checksum, from whichever release the student had."""
    return cell.metadata.nbgrader.get("checksum") == compute_checksum(cell)


def has_content(cell: NotebookNode) -> bool:
    """Return True if ``cell`` has text or an attachment."""
    return bool(cell.source.strip() or cell.attachments)
