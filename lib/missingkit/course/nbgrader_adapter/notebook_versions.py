"""Builds the grader's and the students' versions of a source notebook."""

import contextlib
import copy
import html
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from traitlets.config import Config
lazy import nbformat
lazy from nbgrader import preprocessors
lazy from nbgrader.nbgraderformat import MetadataValidator

from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.cells import get_grade_id

type Node = nbformat.NotebookNode  # unlike an annotation of a field, this defers the import

DELIMITER = re.compile(r"^\W*(begin|end)\s+(solution|hidden tests?|mark scheme)\W*$", re.I | re.M)


@dataclass(frozen=True)
class NotebookVersions:
    """Three versions of a notebook, whose cells correspond by index."""

    solved: Node
    grader: Node  # no solutions, but with hidden tests and mark schemes
    released: Node


def serialize_notebook(notebook: Node) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode()


def build_notebook_versions(path: Path, config: Config) -> NotebookVersions:
    """Apply the steps of nbgrader's generate_assignment, and keep each version."""

    def apply_steps(notebook: Node, *names: str) -> Node:
        notebook = copy.deepcopy(notebook)
        for name in names:
            step = getattr(preprocessors, name)(config=config)
            if name == "ClearMarkScheme":
                step.enforce_metadata = False  # a rubric is a read-only cell, not a task
            notebook, _ = step.preprocess(notebook, {"metadata": {"path": str(path.parent)}})
        return notebook

    try:
        notebook = nbformat.read(path, as_version=4)
        notebook.metadata.pop("widgets", None)  # saved widgets hold outputs
        with contextlib.chdir(path.parents[2]):  # a header's path is relative to the course
            solved = apply_steps(notebook, "IncludeHeaderFooter", "InstantiateTests", "ClearOutput")
        MetadataValidator().validate_nb(solved)
        grader = apply_steps(solved, "LockCells", "ClearSolutions", "ComputeChecksums")
        released = apply_steps(grader, "ClearHiddenTests", "ClearMarkScheme", "ComputeChecksums")
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise CourseError(f"{path.name} cannot be released: {reason}") from error
    for original, cell in zip(solved.cells, released.cells, strict=True):
        delimiters = [delimiter.lower() for delimiter, _ in DELIMITER.findall(original.source)]
        if delimiters.count("begin") != delimiters.count("end") or DELIMITER.search(cell.source):
            raise CourseError(
                f"In {path.name}, cell {get_grade_id(cell) or cell.source[:40]!r} has a BEGIN or "
                "END delimiter that is misspelled or unmatched, so it could leak an answer."
            )
    for cell in (*grader.cells, *released.cells):
        _remove_unused_attachments(cell)
    return NotebookVersions(solved, grader, released)


def _remove_unused_attachments(cell: Node) -> None:
    """Remove the attachments that only a cleared solution or mark scheme referred to."""

    def decode_name(text: str) -> str:
        return unicodedata.normalize("NFC", unquote(text))

    unescaped = html.unescape(re.sub(r"\\([^\w\s])", r"\1", cell.source))
    source = decode_name(f"{cell.source}\n{unescaped}")
    for name in list(cell.get("attachments", {})):
        pattern = (
            rf"""attachment:{re.escape(decode_name(name))}(?=\s*[)>"'#?]|\s+\S+=|\s*/>|\s*$)"""
        )
        if not re.search(pattern, source, re.MULTILINE):
            del cell.attachments[name]
