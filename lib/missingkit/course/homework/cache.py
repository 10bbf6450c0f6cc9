"""Caches values that depend on a homework's source, in .missingkit/cache/.

Loading a homework imports nbgrader and runs checks.py, which takes longer than most commands run.
An entry is used only if a digest of all its inputs is unchanged. Deleting the cache loses nothing.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.folder import Course
from missingkit.course.homework.loading import GradedCell, Homework, load_homework
from missingkit.course.io.file_tree import Files, compute_digest
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config


def _read_tree(directory: Path) -> Files:
    """Return the files under ``directory``, including hidden ones, but no bytecode."""
    paths = (path for path in directory.rglob("*") if "__pycache__" not in path.parts)
    return {str(path): path.read_bytes() for path in paths if path.is_file()}


def _compute_code_digest() -> str:
    """Return a digest of this package's course code, and of the installed libraries' versions."""
    spec = find_spec("nbgrader")
    assert spec and spec.origin
    libraries = sorted(os.listdir(Path(spec.origin).parents[1]))  # such as nbgrader-0.9.6.dist-info
    environment = ascii([sys.version, [name for name in libraries if name != "__pycache__"]])
    return compute_digest(_read_tree(Path(__file__).parents[1]) | {"": environment.encode()})


CODE_DIGEST = _compute_code_digest()  # at import, since an upgrade does not change a running server


def read_cached[T](
    course: Course,
    homework: str,
    name: str,
    compute: Callable[[], T],
    read_inputs: Callable[[], Files] = dict,
) -> T:
    """Return the cached value ``name``, or else call ``compute`` and cache its result.

    ``read_inputs`` returns what the value depends on, other than the homework's source. A
    homework that was loaded before this call may be outdated, so it counts as such an input.
    """
    path = course.root / ".missingkit" / "cache" / f"{homework}.{name}"
    key = _compute_key(course, homework, read_inputs())
    with suppress(Exception):  # a damaged pickle can raise any exception
        if key and (content := path.read_bytes()).startswith(key):
            return pickle.loads(content.removeprefix(key))
    value = compute()
    if key and key == _compute_key(course, homework, read_inputs()):  # unchanged by now
        with suppress(OSError):  # the course may be read-only
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the solutions
            write_atomically(path, key + pickle.dumps(value))
    return value


def load_cached_homework(course: Course, homework: str) -> Homework:
    """Return the result of `load_homework`."""
    source = course.require_homework(homework)
    return read_cached(course, homework, "homework", lambda: load_homework(source))


def read_graded_cells(course: Course, homework: str) -> tuple[list[GradedCell], str]:
    """Return the homework's graded cells and its fingerprint, without importing nbformat."""

    def load_cells() -> tuple[list[GradedCell], str]:
        loaded = load_cached_homework(course, homework)
        return loaded.graded_cells, loaded.fingerprint

    return read_cached(course, homework, "cells", load_cells)


def _compute_key(course: Course, homework: str, inputs: Files) -> bytes | None:
    """Return a digest of ``inputs`` and those of `load_homework`, or None if those are unknown."""
    source = course.get_source_directory(homework).resolve()
    files, config = _read_tree(source), load_nbgrader_config(source.parent.parent)
    config.pop("GenerateFeedback", None)  # set only in a process that has imported nbgrader
    settings = ascii([CODE_DIGEST, config]).encode()
    for name in filter(None, map(config.IncludeHeaderFooter.get, ("header", "footer"))):
        path = source.parent.parent / name
        files[str(path)] = path.read_bytes() if path.is_file() else b""
    delimiter = config.InstantiateTests.get("autotest_delimiter", "AUTOTEST").encode()
    if any(delimiter in content for content in files.values()):  # nbgrader runs the solution
        return None
    return compute_digest(files | inputs | {"": settings}).encode()
