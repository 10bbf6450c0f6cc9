"""Makes nbgrader's globs work in a directory such as "Stats [2027]".

nbgrader joins a directory and a pattern without escaping the directory, and then finds no files.
"""

import glob
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

GLOBBING_MODULES = (
    *("apps.api", "apps.validateapp", "converters.base", "utils"),
    *(f"exchange.default.{name}" for name in ("collect", "fetch_feedback", "list")),
    "exchange.default.release_feedback",
)

_literal_directories: set[str] = set()


def escape_in_nbgrader_globs(directory: Path) -> None:
    """Make nbgrader treat ``directory`` literally wherever it starts a glob pattern."""
    if glob.escape(str(directory)) != str(directory):
        _literal_directories.add(str(directory))
        replacement = SimpleNamespace(**(vars(glob) | {"glob": _expand_pattern}))
        for name in GLOBBING_MODULES:
            vars(import_module(f"nbgrader.{name}"))["glob"] = replacement


def _expand_pattern(pattern: str, **options: Any) -> list[str]:
    prefix = max(filter(pattern.startswith, _literal_directories), key=len, default="")
    return glob.glob(glob.escape(prefix) + pattern.removeprefix(prefix), **options)
