"""Reads the nbgrader metadata of a notebook cell."""

lazy from nbformat import NotebookNode
lazy from nbgrader import utils


def get_grade_id(cell: NotebookNode) -> str:
    """Return the cell's nbgrader id, or "" if it has none."""
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def is_grade(cell: NotebookNode) -> bool:
    return cell.metadata.get("nbgrader", {}).get("grade", False)


def is_solution(cell: NotebookNode) -> bool:
    return cell.metadata.get("nbgrader", {}).get("solution", False)


def is_task(cell: NotebookNode) -> bool:
    return cell.metadata.get("nbgrader", {}).get("task", False)


def compute_checksum(cell: NotebookNode) -> str:
    return utils.compute_checksum(cell)
