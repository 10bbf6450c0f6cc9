"""Synthetic students' notebooks, made from a homework's solutions and its typical mistakes.

A homework lists those in ``demo.toml``. Each ``[[mistake]]`` replaces the text ``old`` with ``new``
in the solution cell whose grade id is ``cell``.
"""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass

import nbformat

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_solution
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.nbgrader_adapter.scores import write_manual_scores

DELIMITER = re.compile(r"^[ \t]*### (BEGIN|END) SOLUTION.*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Mistake:
    cell: str
    old: str
    new: str


def load_typical_mistakes(course: Course, homework: str) -> list[Mistake]:
    path = course.get_source_directory(homework) / "demo.toml"
    tables = tomllib.loads(path.read_text("utf-8")).get("mistake", []) if path.exists() else []
    mistakes = [Mistake(table["cell"], table["old"], table["new"]) for table in tables]
    answers = read_solutions(course, homework)
    for mistake in mistakes:
        if mistake.old not in answers.get(mistake.cell, ""):
            raise CourseError(f"{path}: the solution {mistake.cell!r} has no {mistake.old!r}.")
    return mistakes


def read_solutions(course: Course, homework: str) -> dict[str, str]:
    """Return the source of each solution cell, by grade id."""
    notebook = nbformat.read(course.get_source_directory(homework) / f"{homework}.ipynb", 4)
    return {get_grade_id(cell): cell.source for cell in notebook.cells if is_solution(cell)}


def build_answered_notebook(
    course: Course, homework: str, mistakes: Iterable[Mistake] = ()
) -> bytes:
    """Return the released notebook, filled in with the solutions after applying ``mistakes``."""
    answers = read_solutions(course, homework)
    for mistake in mistakes:
        answers[mistake.cell] = answers[mistake.cell].replace(mistake.old, mistake.new)
    notebook = nbformat.read(course.get_release_directory(homework) / f"{homework}.ipynb", 4)
    for cell in notebook.cells:
        if (name := get_grade_id(cell)) in answers:
            cell.source = DELIMITER.sub("", answers[name]).rstrip()
    return nbformat.writes(notebook).encode()


def assign_manual_scores(
    course: Course,
    homework: str,
    students: Iterable[str],
    score: float | None = None,
    comment: str = "A synthetic grader's comment: clear, and it names the cause.",
) -> None:
    """Give each written answer of ``students`` a manual ``score``, by default its maximum."""
    with open_gradebook(course) as gradebook:
        for student in students:
            write_manual_scores(gradebook, homework, student, score, comment)
