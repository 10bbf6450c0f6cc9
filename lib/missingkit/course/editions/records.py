"""The JSON records in a workspace's ``.missingkit/``, and backups of a student's files."""

import json
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from missingkit._utils.atomic_write import write_atomically

BACKUPS = "backups"


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object in ``path``, or an empty one if the file is absent or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def write_json(path: Path, value: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(value, indent=1, sort_keys=True).encode())


def read_record(directory: Path, name: str) -> dict[str, Any]:
    return read_json(directory / ".missingkit" / f"{name}.json")


def update_record(directory: Path, name: str, entries: dict[str, Any]) -> None:
    """Add ``entries`` to the record ``name``, replacing those that have the same keys."""
    record = read_record(directory, name)
    if record | entries != record:
        write_json(directory / ".missingkit" / f"{name}.json", record | entries)


def back_up_file(directory: Path, name: str) -> str:
    """Copy the file ``name`` of a workspace into ``backups/``. Return the copy's relative path."""
    source = directory / name
    stem = f"{BACKUPS}/{source.parent.name}/{source.stem}-{datetime.now():%Y%m%d-%H%M%S}"
    candidates = (f"{stem}{f'-{index}' if index else ''}{source.suffix}" for index in count())
    backup = next(each for each in candidates if not (directory / each).exists())
    write_atomically(directory / backup, source.read_bytes())
    return backup
