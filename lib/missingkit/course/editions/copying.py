"""Copies files into a directory without overwriting any that a user has modified."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.editions.records import read_json, write_json
from missingkit.course.io.file_tree import Files


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # modified locally, and the original changed too


def is_unused(directory: Path) -> bool:
    """Return whether ``directory`` is absent, or has only hidden files such as ``.git``."""
    return not directory.exists() or all(path.name.startswith(".") for path in directory.iterdir())


def update_files(directory: Path, files: Files, manifest_name: str, prune: bool = False) -> Changes:
    """Write ``files``, except over any that changed since they were last written.

    The manifest, in ``.missingkit/``, has a digest of each file as it was written. With ``prune``,
    an unchanged file that is no longer among ``files`` is removed.
    """
    manifest_path = directory / ".missingkit" / f"{manifest_name}.json"
    manifest = read_json(manifest_path)  # if it is damaged, every file that differs is kept
    changes = Changes()
    for name, content in files.items():
        new_digest = sha256(content).hexdigest()
        current_digest = _compute_file_digest(directory / name)
        if current_digest not in (None, new_digest, manifest.get(name)):
            if manifest.get(name) != new_digest:
                changes.kept.append(name)
            continue
        if current_digest != new_digest:
            (changes.updated if current_digest else changes.added).append(name)
            write_atomically(directory / name, content)
        manifest[name] = new_digest
    if prune:
        for name in manifest.keys() - files.keys():
            if _compute_file_digest(directory / name) == manifest.pop(name):
                (directory / name).unlink()
    write_json(manifest_path, manifest)
    return changes


def _compute_file_digest(path: Path) -> str | None:
    return sha256(path.read_bytes()).hexdigest() if path.exists() else None
