"""Registers a homework's cells in the gradebook."""

import json
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any, Protocol

lazy from nbgrader import api

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.messages import format_count
from missingkit.course.nbgrader_adapter.cells import is_grade, is_solution, is_task
from missingkit.course.nbgrader_adapter.database import (
    Gradebook,
    get_connection,
    open_database,
    open_gradebook,
)
from missingkit.course.nbgrader_adapter.notebook_versions import NotebookVersions
from missingkit.course.nbgrader_adapter.tables import fetch_rows, upsert_row

type CellRows = dict[tuple[str, str], dict[str, Any]]  # column values by model name and grade id
type NotebookRows = dict[str, tuple[str, CellRows]]  # the kernelspec and cells, by notebook name

KEY_COLUMNS = ("id", "name", "notebook_id", "type")
CELL_TABLES = {  # by the name of nbgrader's model
    "GradeCell": "base_cell JOIN grade_cells USING (id)",
    "TaskCell": "base_cell JOIN task_cells USING (id)",
    "SolutionCell": "base_cell JOIN solution_cells USING (id)",
    "SourceCell": "source_cell",
}


class HomeworkLike(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def notebooks(self) -> Mapping[str, NotebookVersions]: ...


def register_homework(course: Course, homework: HomeworkLike) -> list[str]:
    """Make the gradebook's cells those of the homework, in one transaction.

    Unlike nbgrader, this lets a homework gain and lose cells after it has been graded.
    Return a message for each cell whose manual scores were rescaled to new points.
    """
    notebooks = {
        name: (json.dumps(each.released.metadata.get("kernelspec", {})), _build_cell_rows(each))
        for name, each in homework.notebooks.items()
    }
    with open_database(course) as database:
        if read_notebooks(database, homework.name) == notebooks:
            return []
    with open_gradebook(course) as gradebook:
        return _set_notebooks(gradebook, homework.name, notebooks)


def read_notebooks(database: Connection, homework: str) -> NotebookRows:
    """Return the registered notebooks of ``homework``."""
    query = """
        SELECT notebook.* FROM notebook JOIN assignment ON assignment.id = notebook.assignment_id
        WHERE assignment.name = ?"""
    notebooks = {}
    for notebook in fetch_rows(database, query, homework):
        cells = {
            (model, row.name): {k: v for k, v in vars(row).items() if k not in KEY_COLUMNS}
            for model, table in CELL_TABLES.items()
            for row in fetch_rows(
                database, f"SELECT * FROM {table} WHERE notebook_id = ?", notebook.id
            )
        }
        notebooks[notebook.name] = notebook.kernelspec, cells
    return notebooks


def _set_notebooks(gradebook: Gradebook, homework: str, rows: NotebookRows) -> list[str]:
    session, messages = gradebook.db, []
    assignment = session.query(api.Assignment).filter_by(name=homework).one_or_none()
    assignment = assignment or api.Assignment(homework, course_id=gradebook.course_id)
    session.add(assignment)
    notebooks = {notebook.name: notebook for notebook in assignment.notebooks}
    for name, (kernelspec, cells) in rows.items():
        notebook = notebooks.pop(name, None) or api.Notebook(name=name, assignment=assignment)
        notebook.kernelspec = kernelspec
        session.add(notebook)
        messages += _set_cells(gradebook, notebook, cells)
    for notebook in notebooks.values():
        _set_cells(gradebook, notebook, {})
        for row in [*notebook.submissions, notebook]:
            session.delete(row)
    session.commit()
    return messages


def _build_cell_rows(versions: NotebookVersions) -> CellRows:
    """Return the rows that nbgrader stores for a notebook, by model and name."""
    rows: CellRows = {}
    for cell in versions.grader.cells:
        metadata, cell_type = cell.metadata.get("nbgrader", {}), cell.cell_type
        if is_grade(cell) or is_task(cell):
            model = "TaskCell" if is_task(cell) else "GradeCell"
            max_score = float(metadata.points)
            rows[model, metadata.grade_id] = {"max_score": max_score, "cell_type": cell_type}
        if is_solution(cell):
            rows["SolutionCell", metadata.grade_id] = {}
        if "checksum" in metadata:
            rows["SourceCell", metadata.grade_id] = {
                "cell_type": cell_type,
                "locked": not is_solution(cell)
                and (is_grade(cell) or metadata.get("locked", False)),
                "source": cell.source,
                "checksum": metadata.checksum,
            }
    return rows


def _set_cells(gradebook: Gradebook, notebook: Any, cells: CellRows) -> list[str]:
    session, messages = gradebook.db, []
    rows = [*notebook.grade_cells, *notebook.task_cells, *notebook.solution_cells]
    existing = {(type(row).__name__, row.name): row for row in [*rows, *notebook.source_cells]}
    for (model, name), values in cells.items():
        row = existing.pop((model, name), None) or getattr(api, model)(name=name, notebook=notebook)
        if "max_score" in values and row.max_score not in (None, values["max_score"]):
            messages += _rescale_scores(gradebook, row, values["max_score"])
        for column, value in values.items():
            setattr(row, column, value)
        session.add(row)
    for row in existing.values():
        grades = session.query(api.Grade).filter_by(cell_id=row.id).all()
        comments = session.query(api.Comment).filter_by(cell_id=row.id).all()
        if any(g.manual_score is not None or g.extra_credit for g in grades) or any(
            comment.manual_comment for comment in comments
        ):
            raise CourseError(
                f"Cell {row.name!r} is no longer in {notebook.name}.ipynb, but it has manual "
                "scores or comments. Restore the cell, or clear those in formgrader first."
            )
        for obsolete_row in [*grades, *comments, row]:
            session.delete(obsolete_row)
    return messages


def _rescale_scores(gradebook: Gradebook, cell: Any, max_score: float) -> list[str]:
    """Give each score of ``cell`` the same proportion of ``max_score`` as of the former points."""
    database, manual_count = get_connection(gradebook), 0
    for grade in gradebook.db.query(api.Grade).filter_by(cell_id=cell.id).all():
        if grade.auto_score and cell.max_score:
            grade.auto_score = round(grade.auto_score / cell.max_score * max_score, 10)
        query = "DELETE FROM missingkit_zeroed_score WHERE grade_id = ? RETURNING proportion"
        proportion = next((row.proportion for row in fetch_rows(database, query, grade.id)), None)
        if grade.manual_score is None:
            continue
        if cell.max_score:
            proportion = grade.manual_score / cell.max_score
        elif proportion is None or grade.manual_score:
            grade.needs_manual_grade = True  # a score out of 0 has no proportion
            continue
        if not max_score:
            upsert_row(
                database, "missingkit_zeroed_score", grade_id=grade.id, proportion=proportion
            )
        grade.manual_score = round(proportion * max_score, 10)
        manual_count += 1
    change = f"from {cell.max_score:g} to {max_score:g} points"
    message = f"Rescaled {format_count(manual_count, 'manual score')} of {cell.name!r} {change}."
    return [message] if manual_count else []
