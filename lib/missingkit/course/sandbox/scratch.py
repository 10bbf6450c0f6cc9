"""Measures and clears a kernel's work directory, whose contents are untrusted."""

import math
import os
import shutil
import stat
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

MIN_ENTRY_BYTES = 32 * 1024  # charged for each file or directory, which also limits their number
MIN_FREE_BYTES = 2**20  # a file system with less free space counts as full
MAX_DEPTH = 32


def is_disk_full(directory: Path | str) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(directory).free < MIN_FREE_BYTES
    return False


def measure_disk_usage(directory: Path, max_bytes: float = math.inf) -> float:
    """Return the bytes under ``directory``, or infinity if unreadable or over ``max_bytes``."""
    total, pending = 0, [(os.fspath(directory), 0)]
    while pending:
        path, depth = pending.pop()
        try:
            with os.scandir(path) as entries:
                for entry in entries:
                    total += max(entry.stat(follow_symlinks=False).st_size, MIN_ENTRY_BYTES)
                    if total > max_bytes or depth > MAX_DEPTH:
                        return math.inf
                    if entry.is_dir(follow_symlinks=False):
                        pending.append((entry.path, depth + 1))
        except FileNotFoundError, NotADirectoryError:
            continue  # removed meanwhile
        except OSError:
            return math.inf
    return total


def clear_directory(directory: Path, keep: Collection[Path]) -> None:
    """Remove all but ``keep``. Unlike ``shutil.rmtree``, this handles any depth and any mode."""
    pending = list(directory.iterdir())
    while pending:
        path = pending.pop()
        if not stat.S_ISDIR(path.lstat().st_mode):
            if path not in keep:
                path.unlink()
            continue
        path.chmod(0o700)
        if path in keep:
            pending += path.iterdir()
            continue
        for child in list(path.iterdir()):
            if stat.S_ISDIR(child.lstat().st_mode):
                child.chmod(0o700)
            pending.append(child.rename(directory / uuid.uuid4().hex))
        path.rmdir()
