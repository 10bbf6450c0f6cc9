"""Write each student's feedback as one page with no script, and with their content escaped."""

import os
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import InterpreterPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

import nbformat
from markupsafe import Markup

from missingkit._utils.progress import track_progress
from missingkit.course.folder import Course
from missingkit.course.gradebook.results import GRADED_STATUSES, create_ungraded_error
from missingkit.course.gradebook.rubric_feedback import RubricFeedback, read_rubric_feedback
from missingkit.course.grading.graded_notebook import find_intact_students, redact_notebook
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.homework.loading import Homework
from missingkit.course.marks import Result, read_marks
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.pages import markup
from missingkit.course.pages.highlighting import highlight_sources
from missingkit.course.pages.layout import write_page
from missingkit.course.settings import load_settings
from missingkit.course.submissions.reading import RECEIPTS

MIN_PARALLEL_PAGES = 20  # for fewer, starting a subinterpreter takes longer than it saves
PAGES_PER_WORKER = 100
READ_AHEAD_PAGES = 40  # bounds the notebooks in memory

type ClassScores = tuple[list[Result], dict[str, dict[int, RubricFeedback]]]


@dataclass(frozen=True)
class Feedback:
    """The path of each student's page, and the students who have no final page."""

    pages: dict[str, Path]
    unfinished: list[str]  # their pages say that a written part awaits manual grading
    ungraded: list[str]  # they have no page


def read_class_scores(course: Course, homework: str) -> ClassScores:
    """Return every result, and each student's rubric items."""
    return read_marks(course, homework), read_rubric_feedback(course, homework)


def write_feedback(
    course: Course,
    homework: str,
    students: Collection[str] | None = None,
    scores: ClassScores | None = None,
) -> Feedback:
    """Write a page for each graded submission of ``homework``, and delete outdated pages."""
    results, rubrics = scores or read_class_scores(course, homework)
    graded = [result for result in results if result.status in GRADED_STATUSES]
    if not graded:
        raise create_ungraded_error(homework)
    if students is not None:
        graded = [result for result in graded if result.student in students]
        results = [result for result in results if result.student in students]
    zone, pages = load_settings(course).zone, {}
    bodies = _render_notebooks(course, load_cached_homework(course, homework), graded)
    for result, cells in track_progress(bodies, "Writing feedback", len(graded)):
        pages[result.student] = write_page(
            get_feedback_path(course, homework, result.student),
            "feedback.html",
            result=result,
            rubrics=rubrics.get(result.student, {}),
            submitted_at=result.submitted_at and result.submitted_at.astimezone(zone),
            cells=cells,
        )
        _copy_receipts(course, homework, result.student)

    ungraded = [
        result.student
        for result in results
        if result.status != "missing" and result.student not in pages
    ]
    for student in ungraded:  # their page shows outdated scores
        get_feedback_path(course, homework, student).unlink(missing_ok=True)
    unfinished = [r.student for r in graded if r.status == "needs_marking" and r.student in pages]
    return Feedback(pages, unfinished, ungraded)


def read_redacted_notebooks(
    course: Course, homework: str, student: str
) -> list[nbformat.NotebookNode]:
    """Return the graded notebooks of ``student``, without hidden tests and mark schemes."""
    paths = sorted(course.get_autograded_directory(student, homework).glob("*.ipynb"))
    return [redact_notebook(nbformat.reader.reads(path.read_text("utf-8"))) for path in paths]


def get_feedback_path(course: Course, homework: str, student: str) -> Path:
    """Return the path of a student's page, named after a released notebook as nbgrader expects."""
    first = min(course.get_release_directory(homework).glob("*.ipynb"), default=None)
    first = first or min(course.list_notebooks(homework))
    return course.get_feedback_directory(student, homework) / f"{first.stem}.html"


def _read_cells(
    course: Course, homework: Homework, results: list[Result]
) -> Iterator[tuple[Result, list[nbformat.NotebookNode]]]:
    """Yield each result with its redacted cells. Skip a damaged notebook: `grade` rewrites it."""
    intact_students = find_intact_students(course, homework)
    for result in results:
        if not result.questions:  # an adjusted total may have no graded work
            yield result, []
        elif result.student in intact_students:
            notebooks = read_redacted_notebooks(course, homework.name, result.student)
            yield result, [cell for notebook in notebooks for cell in notebook.cells]


def _render_notebooks(
    course: Course, homework: Homework, results: list[Result]
) -> Iterator[tuple[Result, list[tuple[str, Markup]]]]:
    """Yield each result with its cells' grade ids and HTML. Only released Markdown is trusted.

    Highlighting is half of the work, so it runs in parallel with the rest.
    """
    released = (cell for each in homework.notebooks.values() for cell in each.released.cells)
    trusted = {("markdown", cell.source) for cell in released if cell.cell_type == "markdown"}
    submissions, read_ahead = tee(_read_cells(course, homework, results))
    sources = (
        [markup.truncate_text(cell.source) for cell in cells if cell.cell_type == "code"]
        for _, cells in read_ahead
    )
    executor = InterpreterPoolExecutor if len(results) >= MIN_PARALLEL_PAGES else ThreadPoolExecutor
    with executor(min(1 + len(results) // PAGES_PER_WORKER, os.process_cpu_count() or 1)) as pool:
        highlighted = pool.map(highlight_sources, sources, buffersize=READ_AHEAD_PAGES)
        for (result, cells), html in zip(submissions, highlighted, strict=True):
            bodies = (
                markup.render_cell(cell, (cell.cell_type, cell.source) in trusted, html.__getitem__)
                for cell in cells
            )
            yield result, list(zip(map(get_grade_id, cells), bodies, strict=True))


def _copy_receipts(course: Course, homework: str, student: str) -> None:
    """Copy the files by which the exchange identifies the owner of a page."""
    for name in RECEIPTS:
        if (receipt := course.get_submitted_directory(student, homework) / name).is_file():
            shutil.copyfile(receipt, course.get_feedback_directory(student, homework) / name)
