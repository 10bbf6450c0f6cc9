"""Build the graded notebook in autograded/, and redact it for the student."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.validator import iter_validate

from missingkit.course.folder import Course
from missingkit.course.homework.cache import read_cached
from missingkit.course.homework.loading import Homework, NotebookVersions
from missingkit.course.io.file_tree import Files
from missingkit.course.nbgrader_adapter.cells import get_grade_id
lazy from missingkit.course.grading.runner import CellScore
lazy from missingkit.course.io.sanitizing import (
    sanitize_attachments,
    sanitize_markdown,
    sanitize_output,
)
lazy from missingkit.course.submissions.rebuilding import RebuiltCell


def build_graded_notebook(
    versions: NotebookVersions,
    rebuilt_cells: list[RebuiltCell],
    outputs: dict[int, list[Any]],
    scores: dict[str, CellScore],
    flags: list[str],
) -> bytes:
    """Return the notebook as JSON. Only cell sources and images come from the student's file."""
    cells = [_build_flags_cell(flags)] if flags else []
    for index, rebuilt in enumerate(rebuilt_cells):
        cell: dict[str, Any] = {
            "cell_type": rebuilt.cell_type,
            "metadata": {},
            "source": rebuilt.source,
        }
        original = None if rebuilt.slot is None else versions.grader.cells[rebuilt.slot]
        if original and "nbgrader" in original.metadata:
            cell["metadata"]["nbgrader"] = original.metadata.nbgrader
        if rebuilt.cell_type == "code":
            cell["execution_count"] = None
            cell["outputs"] = list(map(sanitize_output, outputs.get(index, [])))
            score = original and scores.get(get_grade_id(original))
            if original and score and score.score is not None:
                points = original.metadata.nbgrader.points
                cell["outputs"].append(_build_score_output(score, points))
        elif original and rebuilt.source == original.source:
            cell |= {key: original[key] for key in ["attachments"] if key in original}
            cell["source"] = re.sub(r"(?m)^.*(BEGIN|END) MARK SCHEME.*$", "\n---\n", rebuilt.source)
        else:
            cell["attachments"] = sanitize_attachments(rebuilt.attachments)
            cell["source"] = sanitize_markdown(rebuilt.source, cell["attachments"])
        released = original and versions.released.cells[rebuilt.slot].source
        if original and released != original.source:
            cell["metadata"]["missingkit"] = {"released_source": released}
        cells.append(cell)
    return serialize_cells(cells, versions.released.metadata)


def serialize_cells(cells: list[dict[str, Any]], metadata: dict[str, Any]) -> bytes:
    """Return a notebook as JSON, without nbformat's slow copying and validation."""
    notebook = {
        "cells": [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)],
        "metadata": metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1).encode()


def find_intact_students(course: Course, homework: Homework) -> set[str]:
    """Return the students whose graded notebooks are intact. Validating them is slow."""
    directories = [each / homework.name for each in course.root.glob("autograded/*/")]

    def hash_notebooks() -> Files:
        digests = {"homework": homework.fingerprint.encode()}
        for path in (path for directory in directories for path in directory.glob("*.ipynb")):
            digests[str(path)] = b""
            with suppress(OSError):
                digests[str(path)] = sha256(path.read_bytes()).digest()
        return digests

    def validate_notebooks() -> set[str]:
        return {each.parent.name for each in directories if _has_intact_notebooks(each, homework)}

    return read_cached(course, homework.name, "intact", validate_notebooks, hash_notebooks)


def _has_intact_notebooks(directory: Path, homework: Homework) -> bool:
    """Return True if ``directory`` holds a valid graded copy of each notebook, and no other."""
    paths = list(directory.glob("*.ipynb"))
    if {path.stem for path in paths} != homework.notebooks.keys():
        return False
    try:
        return all(_is_intact(path.read_bytes(), homework.notebooks[path.stem]) for path in paths)
    except OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return False


def _is_intact(content: bytes, versions: NotebookVersions) -> bool:
    notebook = json.loads(content.decode())
    if notebook["nbformat"] != 4 or any(iter_validate({**notebook, "metadata": {}})):
        return False
    expected_ids = {get_grade_id(cell) for cell in versions.grader.cells} - {""}
    metadata = (cell["metadata"].get("nbgrader", {}) for cell in notebook["cells"])
    return expected_ids <= {each.get("grade_id") for each in metadata}


def redact_notebook(notebook: NotebookNode) -> NotebookNode:
    """Remove mark schemes, hidden tests and their output from a graded ``notebook``, in place."""
    for cell in notebook.cells:
        if hidden := cell.metadata.pop("missingkit", None):
            cell.source = hidden["released_source"]
            if cell.cell_type == "code":
                cell.outputs = cell.outputs[-1:]  # the score
    return notebook


def _build_score_output(score: CellScore, points: float) -> dict[str, str]:
    lines = [f"{score.score:g} of {points:g} points.", *score.hints]
    return {"output_type": "stream", "name": "stdout", "text": "\n".join(lines) + "\n"}


def _build_flags_cell(flags: list[str]) -> dict[str, Any]:
    lines = (re.sub(r"([\\`*_\[\]$])", r"\\\1", " ".join(flag.split())) for flag in flags)
    source = "**Notes from the grader**\n\n" + "\n".join(f"- {line}" for line in lines)
    return {"cell_type": "markdown", "metadata": {}, "source": sanitize_markdown(source, {})}
