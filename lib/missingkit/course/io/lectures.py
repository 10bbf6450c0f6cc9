"""Read lecture notebooks."""

from dataclasses import dataclass
from pathlib import Path

lazy import nbformat

from missingkit.course.errors import CourseError


@dataclass(frozen=True)
class Lecture:
    """A lecture notebook. ``name`` is its file name without the extension."""

    name: str
    title: str
    notebook: nbformat.NotebookNode


def read_lectures(directory: Path) -> list[Lecture]:
    """Read the notebooks in ``directory``, sorted by name."""
    return [read_lecture(path) for path in sorted(directory.glob("[!.]*.ipynb"))]


def read_lecture(path: Path) -> Lecture:
    """Read a notebook, whose title is its first heading."""
    try:
        notebook = nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise CourseError(f"{path} is not a notebook that Jupyter can open: {error}") from error
    texts = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    headings = (line[2:] for text in texts for line in text.splitlines() if line.startswith("# "))
    return Lecture(path.stem, next(headings, path.stem), notebook)
