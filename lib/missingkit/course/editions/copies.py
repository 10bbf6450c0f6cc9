"""Updates a student's copies of the course's files, and never discards an edit.

The record "copies" has the digest of each original as it was last copied. The record "cells" has
the digests of each such notebook's cells.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.editions.copying import update_files
from missingkit.course.editions.notebook_edits import (
    Difference,
    compare_with_release,
    compute_cell_digests,
    compute_unopened_digest,
    merge_notebooks,
)
from missingkit.course.editions.records import back_up_file, read_record, update_record
from missingkit.course.io.downloads import is_notebook
from missingkit.course.io.file_tree import Files
from missingkit.course.submissions.reading import UnreadableNotebookError


@dataclass(frozen=True)
class CopyChanges:
    added: list[str]
    updated: list[str]
    outdated: dict[str, Difference]  # edited copies, which `merge_copy` can update


class CopyRecords:
    """What was last copied into the workspace ``directory``."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.digests = read_record(directory, "copies")
        self.cell_digests = read_record(directory, "cells")

    def is_edited(self, name: str, original: bytes = b"") -> bool:
        """Return whether the file ``name`` exists and has content that the student wrote."""
        if not (self.directory / name).is_file():
            return False
        content = (self.directory / name).read_bytes()
        if sha256(content).hexdigest() == self.digests.get(name):
            return False
        if not is_notebook(name):
            return True
        if name in self.cell_digests:
            return compute_cell_digests(content) != self.cell_digests[name]
        return compute_unopened_digest(content, original) != self.digests.get(name, "")


def update_copies(directory: Path, originals: Files) -> CopyChanges:
    """Add the missing ``originals`` to ``directory``, and replace each unedited, outdated copy."""
    records, updated, current = CopyRecords(directory), [], {}
    outdated: dict[str, Difference] = {}
    for name, original in originals.items():
        if not is_notebook(name):
            continue
        path, cell_digests = directory / name, compute_cell_digests(original)
        is_changed = records.digests.get(name) != sha256(original).hexdigest()
        content = path.read_bytes() if path.exists() else original
        if is_changed and content != original and not records.is_edited(name, original):
            write_atomically(path, content := original)
            updated.append(name)
        # Assignment List records nothing, so then only the checksums can show a correction.
        is_corrected = (
            is_changed
            and name in records.digests
            and cell_digests not in (records.cell_digests.get(name), compute_cell_digests(content))
        )
        difference = "corrected" if is_corrected else compare_with_release(content, original)
        if difference:
            outdated[name] = difference
        else:
            current[name] = original
    _record_originals(directory, current)
    changes = update_files(directory, originals, manifest_name="copies")
    for name in changes.kept:
        outdated.setdefault(name, "corrected")
    return CopyChanges(changes.added, sorted(updated + changes.updated), outdated)


def merge_copy(directory: Path, name: str, original: bytes) -> tuple[str, bool]:
    """Replace the copy ``name`` with ``original``, carrying over the edits to a notebook.

    Return the path of a backup, and whether the edits were carried over.
    """
    base_digests = read_record(directory, "cells").get(name, [])
    try:
        content = merge_notebooks((directory / name).read_bytes(), original, base_digests)
        is_merged = True
    except UnreadableNotebookError, ValueError:  # another type of file, or a damaged notebook
        content, is_merged = original, False
    backup = back_up_file(directory, name)
    write_atomically(directory / name, content)
    _record_originals(directory, {name: original})
    return backup, is_merged


def _record_originals(directory: Path, originals: Mapping[str, bytes]) -> None:
    digests = {name: sha256(content).hexdigest() for name, content in originals.items()}
    cells = {name: compute_cell_digests(content) for name, content in originals.items()}
    update_record(directory, "cells", cells)
    update_record(directory, "copies", digests)
