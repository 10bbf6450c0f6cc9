"""Reads, writes and hashes directory trees that are held in memory."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically

type Files = dict[str, bytes]  # by relative path, with forward slashes


def read_files(source: Path, prefix: str, without: tuple[str, ...] = ()) -> Files:
    """Read the file or directory ``source``, keyed as if its path were ``prefix``.

    Hidden files, caches and the top-level names in ``without`` are skipped.
    """
    if source.is_file():
        return {prefix: source.read_bytes()}
    paths = [p for p in sorted(source.glob("[!.]*")) if p.name not in ("__pycache__", *without)]
    return {**read_files(path, f"{prefix}/{path.name}") for path in paths}


def read_directory(directory: Path) -> Files:
    """Return the files in ``directory`` by relative path, except hidden files and caches."""
    return {name.removeprefix("/"): data for name, data in read_files(directory, "").items()}


def write_files(directory: Path, files: Mapping[str, bytes], only: bool = False) -> None:
    """Write ``files`` under ``directory``. With ``only``, remove every other file there."""
    for name, content in files.items():
        write_atomically(directory / name, content)
    if only:
        for path in list(directory.rglob("*")):
            if not path.is_dir() and path.relative_to(directory).as_posix() not in files:
                path.unlink()


def compute_digest(files: Mapping[str, bytes]) -> str:
    """Return a SHA-256 fingerprint of the names and contents of ``files``."""
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(ascii(name).encode() + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()
