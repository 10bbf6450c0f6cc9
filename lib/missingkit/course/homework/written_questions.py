"""Finds the prompt, model answer and mark scheme of each manually graded question."""

import re
from dataclasses import dataclass

from nbformat import NotebookNode

from missingkit.course.folder import Course
from missingkit.course.homework.loading import GradedCell, Homework
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_grade, is_solution, is_task
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config


@dataclass(frozen=True)
class WrittenQuestion:
    part: GradedCell
    prompt: list[NotebookNode]
    model_answer: NotebookNode | None  # None for a task cell
    stub: str  # the released source of the cell
    mark_scheme: str

    @property
    def key(self) -> str:
        return f"{self.part.notebook}/{self.part.cell}"


def has_heading(cell: NotebookNode) -> bool:
    return cell.cell_type == "markdown" and bool(re.search(r"^#+ +\S", cell.source, re.M))


def list_written_questions(course: Course, homework: Homework) -> list[WrittenQuestion]:
    """Return the manually graded questions, in notebook order."""
    settings = load_nbgrader_config(course.root).ClearMarkScheme
    begin = re.escape(settings.get("begin_mark_scheme_delimeter", "BEGIN MARK SCHEME"))
    end = re.escape(settings.get("end_mark_scheme_delimeter", "END MARK SCHEME"))
    region = re.compile(rf"^[^\n]*{begin}[^\n]*\n(.*?)^[^\n]*{end}[^\n]*", re.M | re.S)
    questions = []
    for name, versions in homework.notebooks.items():
        released, solved = versions.released.cells, versions.solved.cells
        parts = {p.cell: p for p in homework.graded_cells if p.manual and p.notebook == name}
        indices = [index for index, cell in enumerate(released) if get_grade_id(cell) in parts]
        schemes = [_extract_mark_scheme(cell, region) for cell in solved]
        owners = _assign_mark_schemes(released, schemes, indices)
        for index in indices:
            cell = released[index]
            source = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", solved[index].source)
            model_answer = NotebookNode(solved[index], source=region.sub("", source))
            questions.append(
                WrittenQuestion(
                    parts[get_grade_id(cell)],
                    [released[i] for i in _find_prompt(released, index) if owners.get(i, i) >= i],
                    None if is_task(cell) else model_answer,
                    cell.source,
                    "\n\n".join(schemes[i] for i, owner in owners.items() if owner == index),
                )
            )
    return questions


def _extract_mark_scheme(cell: NotebookNode, region: re.Pattern[str]) -> str:
    text = "\n\n".join(region.findall(cell.source)).strip()
    return re.sub(r"(?m)^\s*#+ ?", "", text) if cell.cell_type == "code" else text


def _assign_mark_schemes(
    cells: list[NotebookNode], schemes: list[str], question_indices: list[int]
) -> dict[int, int]:
    """Map the index of each cell with a mark scheme to the index of its question.

    A scheme belongs to the preceding question if that has none yet and is in the same section.
    """
    owners: dict[int, int] = {}
    for index in (index for index, scheme in enumerate(schemes) if scheme):
        previous = max((i for i in question_indices if i <= index), default=None)
        following = min((i for i in question_indices if i >= index), default=None)
        if previous is not None:
            between = cells[previous + 1 : index + 1]
            is_same_section = not any(has_heading(cell) or is_grade(cell) for cell in between)
            is_named = get_grade_id(cells[index]) == f"{get_grade_id(cells[previous])}-rubric"
            is_available = previous not in owners.values() or following is None
            if is_named or (is_same_section and is_available):
                owners[index] = previous
                continue
        if following is not None and not any(map(is_grade, cells[index:following])):
            owners[index] = following
    return owners


def _find_prompt(cells: list[NotebookNode], question_index: int) -> list[int]:
    """Return the indices of the Markdown cells since the last heading or graded cell."""
    if is_task(cells[question_index]):
        return [question_index]
    indices: list[int] = []
    for index in reversed(range(question_index)):
        if is_grade(cells[index]) or is_task(cells[index]):
            break
        if cells[index].cell_type == "markdown" and not is_solution(cells[index]):
            indices.insert(0, index)
        if has_heading(cells[index]):
            break
    return indices
