"""Builds the content of a student's home page, as values that can be serialized to JSON."""

import re
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from missingkit.course.editions.notebook_edits import compare_with_release, compute_cell_digests
from missingkit.course.editions.other_workspaces import find_other_work
from missingkit.course.editions.records import read_record
from missingkit.course.editions.schedule import read_schedule
from missingkit.course.editions.workspace import (
    DEFAULT_DIRECTORY_NAME,
    find_enclosing_workspace,
    find_originals,
    is_course,
    is_workspace,
    update_workspace,
)
from missingkit.course.errors import CourseError
from missingkit.course.io.lectures import read_lecture
from missingkit.course.io.timestamps import parse_timestamp
from missingkit.course.nbgrader_adapter.exchange import Exchange, find_shared_exchange
from missingkit.course.workflows.submit import UPLOAD, UPLOAD_TIME_FORMAT


def find_served_workspace(root: Path) -> Path | None:
    """Return the workspace of a Jupyter server whose root is ``root``, or None if it has none.

    On a JupyterHub, where an exchange is configured, the root itself becomes the workspace.
    """
    if find_enclosing_workspace(root) == root:
        return root
    if is_workspace(root / DEFAULT_DIRECTORY_NAME):
        return root / DEFAULT_DIRECTORY_NAME
    return root if find_shared_exchange(root) and not find_enclosing_workspace(root) else None


def build_home(directory: Path) -> dict[str, Any]:
    """Update the workspace ``directory`` and describe it. Paths are relative to it."""
    material, changes = update_workspace(directory)
    originals, exchange = find_originals(directory), find_shared_exchange(directory)
    errors = list(material.errors)
    schedule: dict[str, Any] = {"title": "Course home", "deadlines": {}}
    try:
        schedule = read_schedule(originals, exchange)
    except CourseError as error:
        errors.append(str(error))
    checks, homeworks = read_record(directory, "checks"), []
    for name in sorted(material.homework_directories, key=_split_numbers):
        prefix = material.homework_directories[name]
        released = material.list_notebooks(prefix)
        copies = {f"{prefix}/{path.name}" for path in (directory / prefix).glob("[!.]*.ipynb")}
        for path in sorted(copies.difference(released)):
            content, original = (directory / path).read_bytes(), material.find_original(path)
            if original and compare_with_release(content, original) == "corrected":
                changes.outdated[path] = "corrected"
        notebooks = [
            _describe_notebook(directory, path)
            | {"is_copy": path not in released}
            | {"check": _describe_check(directory / path, checks.get(path))}
            for path in released + sorted(copies.difference(released))
        ]
        homeworks.append(
            {
                "name": name,
                "deadline": schedule["deadlines"].get(name),
                "notebooks": notebooks,
                "submission": _find_last_submission(directory, directory / prefix, exchange),
                "feedback": _list_feedback(directory, directory / prefix),
            }
        )
    lectures = sorted(path.name for path in directory.glob("lectures/[!.]*.ipynb"))
    return {
        "title": schedule["title"],
        "directory": str(directory),
        "is_instructor": is_course(directory),
        "has_solutions": exchange is None and (originals / "assignments").is_dir(),
        "has_exchange": exchange is not None,
        "lectures": [_describe_notebook(directory, f"lectures/{name}") for name in lectures],
        "homeworks": homeworks,
        "outdated": changes.outdated,
        "replaced": changes.updated,
        "last_update": read_record(directory, "changes") or None,
        "other_work": list(map(asdict, find_other_work(directory, material.files))),
        "errors": errors,
    }


def _split_numbers(name: str) -> list[str | int]:
    """Return a sort key that puts hw2 before hw10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _describe_notebook(directory: Path, name: str) -> dict[str, Any]:
    title = Path(name).name
    with suppress(CourseError, OSError):  # a damaged notebook must not hide the others
        title = read_lecture(directory / name).title
    return {"path": name, "title": title}


def _describe_check(notebook: Path, entry: dict[str, Any] | None) -> dict[str, Any] | None:
    if entry is None:
        return None
    is_edited = entry.pop("cell_digests") != compute_cell_digests(notebook.read_bytes())
    return entry | {"is_edited": is_edited}


def _find_last_submission(
    directory: Path, homework_directory: Path, exchange: Exchange | None
) -> dict[str, Any] | None:
    """Describe the latest submission to ``exchange`` or file to upload, whichever is later."""
    attempts: list[tuple[datetime, bool, list[Path]]] = []
    for text, path in exchange.fetch_history(homework_directory) if exchange else []:
        if timestamp := parse_timestamp(text, UTC):
            attempts.append((timestamp, True, list(path.glob("*.ipynb"))))
    for path in (directory / UPLOAD).glob("*.ipynb"):
        with suppress(ValueError):  # another homework's file
            text = path.stem.removeprefix(f"{homework_directory.name}-")
            attempts.append(
                (datetime.strptime(text, UPLOAD_TIME_FORMAT).astimezone(), False, [path])
            )
    if not attempts:
        return None
    timestamp, is_handed_in, paths = max(attempts)
    current = [compute_cell_digests(p.read_bytes()) for p in homework_directory.glob("*.ipynb")]
    return {
        "time": timestamp.isoformat(),
        "is_handed_in": is_handed_in,
        "is_edited": any(compute_cell_digests(path.read_bytes()) not in current for path in paths),
    }


def _list_feedback(directory: Path, homework_directory: Path) -> list[dict[str, str]]:
    """Return the feedback pages of a homework, most recently received first."""
    paths = homework_directory.glob("feedback/**/*.html")
    return [
        {
            "path": path.relative_to(directory).as_posix(),
            "time": datetime.fromtimestamp(modified, UTC).isoformat(),
        }
        for modified, path in sorted(((p.stat().st_mtime, p) for p in paths), reverse=True)
    ]
