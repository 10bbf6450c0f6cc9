"""Finds a student's work in another directory, where an earlier handout was unpacked."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir

from missingkit._utils.atomic_write import replace_atomically, write_atomically
from missingkit.course.editions.copies import CopyRecords
from missingkit.course.editions.notebook_edits import compute_cell_digests
from missingkit.course.editions.records import back_up_file, read_record, update_record
from missingkit.course.editions.workspace import HOMEWORK, is_handout, is_workspace, read_material
from missingkit.course.errors import CourseError
from missingkit.course.io.file_tree import Files, read_files


@dataclass(frozen=True)
class OtherWork:
    """The student's files in ``directory`` that the current workspace does not have."""

    directory: str
    names: list[str]
    conflicts: list[str]  # those of ``names`` that were also edited here, but earlier


def register_workspace(directory: Path) -> None:
    """Add a handout's ``directory`` to the user's list of workspaces."""
    if is_handout(directory):
        update_record(Path(jupyter_data_dir()), "workspaces", {str(directory): True})


def find_other_work(directory: Path, originals: Files) -> list[OtherWork]:
    """Search the registered workspaces, and the neighbors of ``directory``, for newer work."""
    if not is_handout(directory):
        return []
    candidates = set(map(Path, read_record(Path(jupyter_data_dir()), "workspaces")))
    candidates |= {directory.parent, *directory.parent.glob("*/")}
    records, imported, found = CopyRecords(directory), read_record(directory, "imported"), []
    for other in sorted(candidates - {directory}):
        if not (is_workspace(other) and is_handout(other)):
            continue
        if other.stat().st_uid != directory.stat().st_uid:
            continue
        other_records, names, conflicts = CopyRecords(other), [], []
        files = read_files(other / HOMEWORK, HOMEWORK) | read_files(other / "lectures", "lectures")
        for name, content in files.items():
            path, original = directory / name, originals.get(name, b"")
            digests = compute_cell_digests(content)
            is_seen = digests == imported.get(str(other / name))
            if is_seen or not other_records.is_edited(name, original):
                continue
            if path.is_file() and digests == compute_cell_digests(path.read_bytes()):
                continue
            if not records.is_edited(name, original):
                names.append(name)
            elif (other / name).stat().st_mtime > path.stat().st_mtime:
                names.append(name)
                conflicts.append(name)
        if names:
            found.append(OtherWork(str(other), names, conflicts))
    return sorted(found, key=_get_modification_time, reverse=True)


def copy_other_work(directory: Path, source: str) -> tuple[list[str], list[str]]:
    """Copy the work that `find_other_work` finds in ``source``, which is left as it is.

    Return the names of the files, and the paths of the backups of any edited files they replace.
    """
    work = _get_work(directory, source)
    backups = [back_up_file(directory, name) for name in work.conflicts]
    for name in work.names:
        with replace_atomically(directory / name) as temporary_path:
            shutil.copy2(Path(source, name), temporary_path)  # later searches compare the times
    _record_seen(directory, work)
    # With the records of the version that the work started from, a correction is announced.
    for record in ("copies", "cells", "checks"):
        entries = read_record(Path(source), record)
        update_record(directory, record, {n: entries[n] for n in work.names if n in entries})
    for name, content in read_files(Path(source, "upload"), "upload").items():
        if not (directory / name).exists():
            write_atomically(directory / name, content)
    return work.names, backups


def dismiss_other_work(directory: Path, source: str) -> None:
    """Stop reporting the work in ``source``, until it is edited again."""
    _record_seen(directory, _get_work(directory, source))


def _get_work(directory: Path, source: str) -> OtherWork:
    for work in find_other_work(directory, read_material(directory).files):
        if work.directory == source:
            return work
    raise CourseError(f"{source} has no work that is missing here.")


def _record_seen(directory: Path, work: OtherWork) -> None:
    paths = [Path(work.directory, name) for name in work.names]
    digests = {str(path): compute_cell_digests(path.read_bytes()) for path in paths}
    update_record(directory, "imported", digests)


def _get_modification_time(work: OtherWork) -> float:
    return max(Path(work.directory, name).stat().st_mtime for name in work.names)
