"""Keeps students' data out of a course's git repository, by adding rules to its .gitignore."""

import re
from collections.abc import Iterable
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically

HEADER = "# missingkit: students' data stay out of git. Rules further down take precedence."
DATA_SUFFIXES = (".zip", ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".db")
CONTENT_DIRECTORIES = ("assignments", "datasets", "docs", "lectures", "stan", "tests")
TERM_DIRECTORIES = (
    *(".missingkit", "autograded", "backups", "collected", "downloaded", "exchange", "feedback"),
    *("homework", "release", "reports", "site", "submitted", "upload"),
)


def build_default_rules() -> str:
    """Ignore spreadsheets and archives of any name, except among the course's own content."""
    lines = [
        HEADER,
        *(f"*{re.sub('[a-z]', lambda c: f'[{c[0]}{c[0].upper()}]', s)}" for s in DATA_SUFFIXES),
        *(f"!/{directory}/**" for directory in CONTENT_DIRECTORIES),
        *(f"/{directory}/" for directory in TERM_DIRECTORIES),
        *("/gradebook.db*", "/welcome.md"),
        *(".DS_Store", ".ipynb_checkpoints/", ".venv/", "__pycache__/"),
    ]
    return "\n".join(lines) + "\n"


def update_gitignore(root: Path, data_paths: Iterable[Path] = ()) -> bool:
    """Add the default rules, and a rule for each of ``data_paths`` that they do not cover.

    Existing lines are kept, and override the default rules. Return whether the file changed.
    """
    path = root / ".gitignore"
    original = path.read_bytes() if path.is_file() else b""
    text = original.decode("utf-8-sig", errors="surrogateescape")
    if HEADER not in text:
        text = build_default_rules() + (f"\n{text}" if text else "")
    for data_path in data_paths:
        rule = _build_rule(root, data_path)
        if rule and rule not in text.splitlines():
            text += ("" if text.endswith("\n") else "\n") + f"{rule}\n"
    content = text.encode(errors="surrogateescape")
    if content != original:
        write_atomically(path.resolve(), content)
    return content != original


def _build_rule(root: Path, path: Path) -> str | None:
    path = path.resolve()
    if not path.exists() or path == root or not path.is_relative_to(root):
        return None
    parts = path.relative_to(root).parts
    in_content = parts[0] in CONTENT_DIRECTORIES
    if parts[0] in TERM_DIRECTORIES or (in_content and path.is_dir() and len(parts) <= 2):
        return None
    if not in_content and path.suffix.lower() in DATA_SUFFIXES:
        return None
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", "/".join(parts)).replace("\n", "?")
