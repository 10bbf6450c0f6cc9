"""Which files in a homework's source directory are hidden, and which are its notebooks."""

import json
from fnmatch import fnmatch
from pathlib import Path

# Files of a homework that are neither released nor graded with. Each component of a path counts.
# The stored fingerprints cover all other files, so this list is part of a stored format.
HIDDEN = ("checks*.py*", "demo.toml", "autotests.yml", "solution*", "_*", ".*", "*~", "*.bak")


def is_hidden(relative_path: Path) -> bool:
    components = (part.lower() for part in relative_path.parts if part != "__init__.py")
    return any(fnmatch(component, pattern) for component in components for pattern in HIDDEN)


def list_candidate_notebooks(directory: Path) -> list[Path]:
    """Return the top-level notebooks in ``directory`` whose names are not hidden."""
    paths = sorted(directory.glob("*.ipynb"))
    return [path for path in paths if path.is_file() and not is_hidden(Path(path.name))]


def list_notebooks(directory: Path) -> list[Path]:
    """Return the notebooks that make up the homework in ``directory``.

    These are its top-level notebooks, except for hidden names, for scratch notebooks, which have
    no nbgrader cell, and for copies, which repeat a check cell of the notebook named HW.ipynb.
    If all its check cells are generated, a copy is one that repeats a cell that holds an answer.
    """
    grade_ids = {path: _read_grade_ids(path) for path in list_candidate_notebooks(directory)}
    main = directory / f"{directory.name}.ipynb"
    main_ids = grade_ids.get(main, {}) if (directory / "checks.py").is_file() else {}
    unique_ids = {name for name in main_ids if name.endswith("-check")}
    unique_ids = unique_ids or {name for name, is_answer in main_ids.items() if is_answer}
    originals = [p for p, ids in grade_ids.items() if p == main or unique_ids.isdisjoint(ids)]
    return [path for path in originals if grade_ids[path]] or originals


def _read_grade_ids(path: Path) -> dict[str, bool]:
    """Return whether each cell is an answer, by grade id."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        labels = (cell["metadata"].get("nbgrader", {}) for cell in cells)
        return {m["grade_id"]: bool(m.get("solution")) for m in labels if m.get("grade_id")}
    except ValueError, LookupError, TypeError, AttributeError:
        return {"unreadable": False}  # it stays in the list, so that loading it reports the error
