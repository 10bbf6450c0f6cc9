"""Reads each student's answers, and reduces them to the features that can be evidence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from nbformat import NotebookNode

from missingkit.course.folder import Course
from missingkit.course.homework.loading import Homework
from missingkit.course.io.code_names import find_function_names
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_solution
from missingkit.course.pages.markup import truncate_text
from missingkit.course.similarity.features import Features, extract_features
from missingkit.course.submissions.notebook_selection import select_notebook
from missingkit.course.submissions.reading import read_cells_or_empty, read_submission
from missingkit.course.submissions.rebuilding import RebuiltCell

type AnswerKey = tuple[str, str]  # the notebook's name and the answer cell's grade id

# With fewer n-grams of its own, an answer is short: independent right answers are then alike.
MIN_GRAM_COUNTS = {"code": 40, "text": 15}
DELIMITER_LINE = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.M)


@dataclass(frozen=True)
class Answer:
    """An answer's source, and its features by kind: "code", "text" or "mistake"."""

    source: str
    is_code: bool
    hints: tuple[str, ...]
    features: dict[str, Features]


class AnswerReader:
    """Reads the answers to ``homework``, without anything that the course gave to every student."""

    def __init__(self, course: Course, homework: Homework) -> None:
        self.course, self.homework = course, homework
        cells = [cell for each in homework.notebooks.values() for cell in each.released.cells]
        self.provided_names = {name for c in cells for name in find_function_names(c.source)}
        for path in course.root.glob("lectures/*.ipynb"):
            cells += read_cells_or_empty(path.read_bytes())
        self.provided_grams: set[object] = set()
        for cell in cells:
            features = extract_features(cell.source, cell.cell_type == "code", self.provided_names)
            self.provided_grams.update(features.code, features.text)

    def read_solution(self) -> dict[AnswerKey, Answer]:
        return {
            (name, get_grade_id(cell)): self.build_answer(
                DELIMITER_LINE.sub("", cell.source), cell.cell_type == "code"
            )
            for name, versions in self.homework.notebooks.items()
            for cell in filter(is_solution, versions.solved.cells)
        }

    def read_student(
        self, student: str, hints: Mapping[AnswerKey, tuple[str, ...]]
    ) -> dict[AnswerKey, Answer]:
        """Return the student's answers. ``hints`` has those of the answers that lost points."""
        directory = self.course.get_submitted_directory(student, self.homework.name)
        files, answers = read_submission(directory, student).files, {}
        for name, versions in self.homework.notebooks.items():
            selection = select_notebook(self.homework.notebooks, name, files)
            if not selection.path:
                continue
            released = versions.released.cells
            cells = selection.candidates[selection.path].cells
            for slot, source in _join_answer_cells(cells, released):
                key = name, get_grade_id(released[slot])
                is_code = released[slot].cell_type == "code"
                answers[key] = self.build_answer(source, is_code, hints.get(key, ()))
        return answers

    def build_answer(self, source: str, is_code: bool, hints: tuple[str, ...] = ()) -> Answer:
        source = truncate_text(source)
        extracted = extract_features(source, is_code, self.provided_names)
        features = {
            kind: {gram: spans for gram, spans in grams.items() if gram not in self.provided_grams}
            for kind, grams in extracted._asdict().items()
        }
        # Code counts once more, however short, between answers that fail in the same way.
        mistakes: Features = {(hints, g): spans for g, spans in features["code"].items() if hints}
        features = {k: grams for k, grams in features.items() if len(grams) >= MIN_GRAM_COUNTS[k]}
        return Answer(source, is_code, hints, features | {"mistake": mistakes})


def _join_answer_cells(
    cells: Sequence[RebuiltCell], released: Sequence[NotebookNode]
) -> Iterable[tuple[int, str]]:
    """Return each answer's slot and source, with the added cells of its type that are nearest."""
    slots = {
        index: cell.slot
        for index, cell in enumerate(cells)
        if cell.slot is not None and is_solution(released[cell.slot])
    }
    sources: dict[int, list[str]] = {slot: [] for slot in slots.values()}
    for index, cell in enumerate(cells):
        if cell.slot is None or index in slots:
            distances = [(abs(i - index), i) for i in slots if cells[i].cell_type == cell.cell_type]
            if distances:
                sources[slots[min(distances)[1]]].append(cell.source)
    return ((slot, "\n\n".join(parts)) for slot, parts in sources.items())
