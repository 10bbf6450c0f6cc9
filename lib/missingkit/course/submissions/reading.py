"""Read a student's files and notebook cells as untrusted input."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

lazy from nbformat import NotebookNode, from_dict

from missingkit.course.io.downloads import is_notebook
from missingkit.course.io.file_tree import Files, compute_digest
from missingkit.course.io.text import remove_surrogates
from missingkit.course.submissions.helper_files import select_used_files

MAX_MEGABYTES = 100
MAX_FILES = 1000
MAX_CELLS = 2000
MAX_FLAGS = 20
MAX_DEPTH = 10  # stored fingerprints cover the files down to this depth
RECEIPTS = ("timestamp.txt", "submission_secret.txt")  # written by nbgrader's exchange


class UnreadableNotebookError(Exception):
    """A file is not a usable notebook. The message completes the sentence "hw3.ipynb ..."."""


@dataclass(frozen=True)
class Submission:
    """A student's files by relative path. ``flags`` describes the files that were not read."""

    student: str
    files: Files
    receipts: Files = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    signature: str = ""  # of the directory, just before it was read

    @property
    def fingerprint(self) -> str:
        """The digest of ``files``, as the gradebook stores it."""
        return compute_digest(self.files)


def compute_signature(directory: Path) -> str:
    """Return a digest of the file metadata under ``directory``, without opening a file.

    An unchanged signature implies an unchanged fingerprint. The converse is false: copying a
    course changes every signature, so compare fingerprints when the signatures differ.
    """
    entries = []
    for path in () if _is_linked(directory) else _walk_directory(directory, MAX_DEPTH):
        status = path.lstat()
        times = status.st_mtime_ns, status.st_ctime_ns
        entries.append((path.relative_to(directory).parts, status.st_size, status.st_ino, times))
    return hashlib.sha256(ascii(entries).encode()).hexdigest()


def read_submission(directory: Path, student: str) -> Submission:
    """Read a student's ``directory`` under submitted/."""
    if _is_linked(directory):
        return Submission(student, {}, flags=("The submission is a link, which is not followed.",))
    signature = compute_signature(directory)
    submission = _read_paths(directory, _walk_directory(directory, MAX_DEPTH), student)
    return replace(submission, signature=signature)


def read_notebook_submission(notebook: Path, student: str) -> Submission:
    """Read ``notebook`` and the files in its directory, except notebooks that it does not run."""
    directory = notebook.parent.resolve()
    paths = [directory / notebook.name, *_walk_directory(directory, depth=4)]
    submission = _read_paths(directory, paths, student)
    cells = read_cells_or_empty(submission.files.get(notebook.name, b""))
    code = [line for cell in cells for line in cell.source.splitlines() if "%run" in line]
    used_names = {notebook.name, *select_used_files(code, submission.files)}
    return replace(
        submission,
        files={n: c for n, c in submission.files.items() if n in used_names or not is_notebook(n)},
        flags=tuple(flag for flag in submission.flags if notebook.name in flag),
    )


def _is_linked(directory: Path) -> bool:
    return directory.is_symlink() or directory.parent.is_symlink()


def _walk_directory(directory: Path, depth: int) -> Iterator[Path]:
    """Yield the files and links, and each subdirectory that is unreadable or below ``depth``."""
    for path in sorted(directory.iterdir()):
        if path.name.startswith(".") or path.name in ("__pycache__", "__MACOSX"):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            can_enter = depth > 1 and os.access(path, os.R_OK | os.X_OK)
            yield from _walk_directory(path, depth - 1) if can_enter else [path]


def _read_paths(directory: Path, paths: Iterable[Path], student: str) -> Submission:
    sizes, flags = {}, []
    for path in paths:
        name = path.relative_to(directory).as_posix()
        if path.is_symlink():  # it could point at a solution
            flags.append(f"{name} is a link, and was left out.")
        elif path.is_dir():
            flags.append(f"The directory {name} is unreadable or too deep, and was left out.")
        else:
            sizes[name] = path.stat().st_size
    # Notebooks first, then small files, so that one large data file excludes no other file.
    order = sorted(sizes, key=lambda n: (n not in RECEIPTS, not is_notebook(n), sizes[n], n))
    files: Files = {}
    remaining_bytes = MAX_MEGABYTES * 2**20
    for name in order:
        if sizes[name] <= remaining_bytes and len(files) < MAX_FILES:
            files[name] = (directory / name).read_bytes()
            remaining_bytes -= sizes[name]
        else:
            limit = f"{MAX_MEGABYTES} MB in {MAX_FILES} files"
            flags.append(f"{name} was left out: the limit is {limit}.")
    receipts = {name: files.pop(name) for name in RECEIPTS if name in files}
    return Submission(student, files, receipts, tuple(map(remove_surrogates, flags[:MAX_FLAGS])))


def read_cells(content: bytes) -> list[NotebookNode]:
    """Return a notebook's cells without outputs, tolerating any field that violates the schema."""
    if not content.strip():
        raise UnreadableNotebookError("is empty")
    try:
        notebook = json.loads(content)
    except ValueError, RecursionError:
        raise UnreadableNotebookError("is not a notebook: it is not valid JSON") from None
    cells = _get_field(notebook, "cells", list)
    if not cells:
        raise UnreadableNotebookError("has no cells")
    if len(cells) > MAX_CELLS:
        raise UnreadableNotebookError(f"has more than {MAX_CELLS} cells")
    return [_parse_cell(cell) for cell in cells]


def read_cells_or_empty(content: bytes) -> list[NotebookNode]:
    """Return the result of `read_cells`, or no cells if the notebook is unreadable."""
    try:
        return read_cells(content)
    except UnreadableNotebookError:
        return []


def _parse_cell(raw: Any) -> NotebookNode:
    metadata = _get_field(_get_field(raw, "metadata", dict), "nbgrader", dict)
    points = metadata.get("points")
    nbgrader = {
        "grade_id": remove_surrogates(_get_field(metadata, "grade_id", str)),
        "checksum": _get_field(metadata, "checksum", str),
        **{key: _get_field(metadata, key, bool) for key in ("grade", "solution", "locked", "task")},
        "points": points if isinstance(points, int | float) and abs(points) < 1e9 else 0,
    }
    attachments = {
        name: {mime_type: _join_lines(data) for mime_type, data in bundle.items()}
        for name, bundle in _get_field(raw, "attachments", dict).items()
        if isinstance(bundle, dict)
    }
    return NotebookNode(
        cell_type="code" if _get_field(raw, "cell_type", str) == "code" else "markdown",
        id=_get_field(raw, "id", str),
        source=_join_lines(_get_field(raw, "source", object)),
        metadata=from_dict({"nbgrader": nbgrader}),
        attachments=from_dict(attachments),
    )


def _get_field(mapping: Any, key: str, expected_type: type) -> Any:
    """Return ``mapping[key]`` if it has ``expected_type``, else that type's empty value."""
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, expected_type) else expected_type()


def _join_lines(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    text = "".join(line for line in lines if isinstance(line, str))
    return remove_surrogates(text).replace("\r\n", "\n")
