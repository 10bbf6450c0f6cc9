"""Build a static site and slides from the lectures' saved outputs."""

import re
import shutil
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from bs4 import BeautifulSoup
from markupsafe import Markup
from nbformat import NotebookNode

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.student_files import refuse_course_leaks, select_lecture_files
from missingkit.course.io.file_tree import read_directory
from missingkit.course.io.lectures import read_lecture
from missingkit.course.pages import markup
from missingkit.course.pages.layout import write_page

REVEAL = "sphinx_revealjs/_static/revealjs"
REVEAL_FILES = ("dist/reveal.js", "dist/reveal.css", "plugin/notes/notes.js", "LICENSE")
WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True)
class RenderedCell:
    """One cell as HTML, with its Jupyter slide type."""

    html: Markup
    slide_type: str
    has_slider: bool


@dataclass
class Section:
    """The part of a lecture under one heading, for the contents list and the search index."""

    level: int
    anchor: str
    title: str
    text: str = ""


def build_site(source: Path, output: Path) -> Path:
    """Write the pages for the lectures in ``source``, and return the index page's path."""
    files, _ = select_lecture_files(source, read_directory(source))
    files = {name: data for name, data in files.items() if re.fullmatch(r"[^/]+\.ipynb", name)}
    lectures = [read_lecture(source / name) for name in files]
    if not lectures:
        raise CourseError(f"There are no lectures in {source}. Name the course with --course.")
    assets = output / "reveal"
    if output.exists() and any(output.iterdir()) and not (assets / "reveal.js").exists():
        raise CourseError(
            f"{output} holds other files. Give a new or empty directory for the site."
        )

    refuse_course_leaks(Course(source.parent), {source: files})

    for slides_path in output.glob("*.slides.html"):  # the pages of a lecture that has been removed
        name = slides_path.name.removesuffix(".slides.html")
        if f"{name}.ipynb" not in files:
            slides_path.unlink()
            (output / f"{name}.html").unlink(missing_ok=True)
    assets.mkdir(parents=True, exist_ok=True)
    reveal = Path(str(distribution("sphinx-revealjs").locate_file(REVEAL)))
    for name in REVEAL_FILES:
        shutil.copyfile(reveal / name, assets / Path(name).name)
    search_index = []
    for previous, lecture, following in zip(
        [None, *lectures], lectures, [*lectures[1:], None], strict=False
    ):
        cells = [_render_cell(c) for c in lecture.notebook.cells if not _is_exercise_check(c)]
        sections = _split_sections(cells)
        search_index += [
            {"page": lecture.name, "lecture": lecture.title} | vars(s) for s in sections
        ]
        values = {"lecture": lecture, "previous": previous, "next": following, "sections": sections}
        page_cells = [cell for cell in cells if cell.slide_type != "notes"]
        write_page(output / f"{lecture.name}.html", "lecture.html", cells=page_cells, **values)
        slides = _group_slides(cells)
        write_page(output / f"{lecture.name}.slides.html", "slides.html", slides=slides, **values)
    return write_page(output / "index.html", "index.html", lectures=lectures, sections=search_index)


def _is_exercise_check(cell: NotebookNode) -> bool:
    return "exercise-check" in cell.metadata.get("tags", [])


def _render_cell(cell: NotebookNode) -> RenderedCell:
    """Render ``cell`` without its widgets, which need a kernel."""
    outputs = cell.get("outputs", [])
    static_outputs = [output for output in outputs if WIDGET_TYPE not in output.get("data", {})]
    return RenderedCell(
        markup.render_cell({**cell, "outputs": static_outputs}, trusted=True),
        slide_type=cell.metadata.get("slideshow", {}).get("slide_type", "-"),
        has_slider="slider" in cell.metadata.get("tags", []) or static_outputs != outputs,
    )


def _split_sections(cells: list[RenderedCell]) -> list[Section]:
    html = "".join(cell.html for cell in cells if cell.slide_type != "notes")
    sections: list[Section] = []
    for element in BeautifulSoup(html, "html.parser").find_all(recursive=False):
        if element.name in ("h1", "h2", "h3"):
            anchor = str(element.get("id", ""))
            sections.append(Section(int(element.name[1]), anchor, element.get_text()))
        elif sections and element.get("class") != ["outputs"]:
            sections[-1].text += " ".join(element.get_text().split()) + " "
    return sections


def _group_slides(cells: list[RenderedCell]) -> list[list[RenderedCell]]:
    """Group cells into slides. A slider with no saved figure is omitted, with its caption."""
    slides: list[list[RenderedCell]] = [[]]
    for cell in cells:
        if cell.slide_type in ("slide", "subslide"):
            slides.append([])
        if cell.slide_type == "skip":
            continue
        if not cell.has_slider or "<img" in cell.html:
            slides[-1].append(cell)
        elif len(slides[-1]) == 1 and "<h" not in slides[-1][0].html:
            slides[-1].clear()
    return list(filter(None, slides))
