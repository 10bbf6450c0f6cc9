"""Finds a student's notebook, runs its self-checks, and records the result for the home page."""

import os
from datetime import datetime
from pathlib import Path

from missingkit.course.checks.judge import CheckResult
from missingkit.course.editions.notebook_edits import compute_cell_digests
from missingkit.course.editions.records import update_record
from missingkit.course.editions.workspace import HOMEWORK, find_enclosing_workspace, is_workspace
from missingkit.course.errors import CourseError
from missingkit.course.folder.source_files import list_notebooks
from missingkit.course.selfcheck import FormResult, check_notebook

WORKSPACE_VARIABLE = "MISSINGKIT_WORKSPACE"  # `lab` sets it for JupyterLab's terminals


def find_notebook(name: Path, root: Path) -> Path:
    """Resolve a path, relative to the working directory or the workspace, or a homework's name."""
    candidates = [name]
    for workspace in (find_enclosing_workspace(root), os.environ.get(WORKSPACE_VARIABLE)):
        if workspace:
            candidates += [Path(workspace, name), Path(workspace, HOMEWORK, name)]
    for path in candidates:
        if path.is_file():
            return path.resolve()
        if len(notebooks := list_notebooks(path.resolve())) == 1:
            return notebooks[0]
        if notebooks:
            names = ", ".join(notebook.name for notebook in notebooks)
            raise CourseError(f"{name} has several notebooks. Name one of them: {names}.")
    raise CourseError(f"There is no notebook or homework {str(name)!r}: the path does not exist.")


def run_self_checks(notebook: Path) -> list[CheckResult]:
    """Run the self-checks of ``notebook``, and record the counts if it is in a workspace."""
    cell_digests = compute_cell_digests(notebook.read_bytes())
    results = check_notebook(notebook)
    if (directory := find_enclosing_workspace(notebook)) and is_workspace(directory):
        form_count = sum(isinstance(result, FormResult) for result in results)
        entry = {
            "time": datetime.now().astimezone().isoformat(),
            "passed_count": sum(result.passed for result in results) - form_count,
            "answered_count": form_count,
            "failed_count": sum(not result.passed for result in results),
            "cell_digests": cell_digests,
        }
        update_record(directory, "checks", {notebook.relative_to(directory).as_posix(): entry})
    return results
