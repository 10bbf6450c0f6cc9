"""Match a student's cells to the cells of the released notebook.

A cell is matched by its grade id, its cell id or its source. Failing those, an answer is matched
by the names that it defines or by its position under the question.
"""

from collections import defaultdict

from nbformat import NotebookNode

from missingkit.course.homework.loading import NotebookVersions
from missingkit.course.io.code_names import find_answer_names, find_defined_names
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_grade, is_solution
from missingkit.course.submissions.edits import has_content, is_code, is_unedited
from missingkit.course.submissions.reading import UnreadableNotebookError


def find_added_attachments(released: NotebookNode, cell: NotebookNode) -> dict[str, dict]:
    """Return the attachments of ``cell`` whose names ``released`` lacks."""
    released_names = released.get("attachments", {})
    return {name: data for name, data in cell.attachments.items() if name not in released_names}


class CellMatcher:
    """The match of a student's ``cells`` to a notebook's released cells.

    A ``slot`` is an index into the released cells, and an ``index`` is one into ``cells``.
    The constructor raises `UnreadableNotebookError` if ``cells`` belong to another notebook.
    """

    def __init__(self, versions: NotebookVersions, cells: list[NotebookNode]) -> None:
        self.grader_cells, self.released = versions.grader.cells, versions.released.cells
        self.cells = cells
        self.flags: list[str] = []
        self.index_by_slot: dict[int, int] = {}
        self.duplicate_indices: set[int] = set()  # cells with no content of the student's
        pairs = zip(versions.solved.cells, self.released, strict=True)
        self.answer_names = {  # by the slot of each answer cell
            slot: find_answer_names(solved.source, cell.source) if is_code(cell) else set()
            for slot, (solved, cell) in enumerate(pairs)
            if is_solution(cell)
        }
        self._match_by_id_or_source()
        self._match_by_names()
        self._reject_other_homework()
        self._match_by_position()

    def is_ordinary(self, slot: int) -> bool:
        """Return True if the released cell is not an answer, a test or read-only."""
        return "checksum" not in self.released[slot].metadata.get("nbgrader", {})

    def is_unchanged(self, slot: int, cell: NotebookNode) -> bool:
        """Return True if ``cell`` has only the instructor's content for ``slot``."""
        originals = [self.released[slot]]
        if slot not in self.answer_names:  # the source notebook has mark schemes and hidden tests
            originals.append(self.grader_cells[slot])
        for original in originals:
            if cell.source.strip() == original.source.strip():
                return not find_added_attachments(original, cell)
        return is_unedited(cell)

    def list_added(self, cell_type: str | None = None) -> list[int]:
        """Return the indices of the non-empty cells that match no released cell."""
        matched = self.duplicate_indices.union(self.index_by_slot.values())
        return [
            index
            for index, cell in enumerate(self.cells)
            if index not in matched and has_content(cell) and cell_type in (None, cell.cell_type)
        ]

    def list_adjacent(self, index: int, direction: int) -> list[int]:
        """Return the added cells between ``index`` and the next matched cell in ``direction``."""
        matched, added, adjacent = set(self.index_by_slot.values()), set(self.list_added()), []
        index += direction
        while 0 <= index < len(self.cells) and index not in matched:
            if index in added:
                adjacent.append(index)
            index += direction
        return adjacent

    def _match_by_id_or_source(self) -> None:
        by_grade_id = {get_grade_id(c): s for s, c in enumerate(self.released) if get_grade_id(c)}
        by_id = {cell.id: slot for slot, cell in enumerate(self.released) if cell.get("id")}
        by_source, candidates = defaultdict(list), defaultdict[int, list[int]](list)
        for released_slot, cell in enumerate(self.released):
            if released_slot not in self.answer_names and cell.source.strip():
                by_source[cell.source.strip()].append(released_slot)
        for index, cell in enumerate(self.cells):
            slot = by_grade_id.get(get_grade_id(cell), by_id.get(cell.id))
            identical = by_source.get(cell.source.strip(), [])
            if identical and slot not in identical and slot not in self.answer_names:
                slot = next((each for each in identical if each not in candidates), identical[0])
            if slot is not None:
                candidates[slot].append(index)
        for slot, indices in candidates.items():
            self.index_by_slot[slot] = self._select_candidate(slot, indices)

    def _select_candidate(self, slot: int, indices: list[int]) -> int:
        """Return the one of ``indices`` to use for ``slot``, and record the duplicates."""
        if self.is_ordinary(slot):
            return indices[0]
        name, cells = get_grade_id(self.released[slot]), self.cells
        changed = [index for index in indices if not self.is_unchanged(slot, cells[index])]
        self.duplicate_indices.update(set(indices) - set(changed))
        if slot not in self.answer_names:
            if any(is_code(cells[index]) for index in changed):
                self.flags.append(f"The read-only cell {name} was edited, and has been restored.")
            return next((index for index in indices if index not in changed), indices[0])
        answers = self._filter_by_names(slot, changed) or changed
        selected = (answers or indices)[-1]
        source = cells[selected].source
        self.duplicate_indices.update(i for i in changed if cells[i].source == source)
        if len({cells[index].source for index in answers}) > 1:
            self.flags.append(f"There are several different answers to {name}. The last was used.")
        return selected

    def _filter_by_names(self, slot: int, indices: list[int]) -> list[int]:
        expected_names = self.answer_names[slot]
        return [i for i in indices if find_defined_names(self.cells[i].source) & expected_names]

    def _match_by_names(self) -> None:
        for slot in sorted(self.answer_names.keys() - self.index_by_slot.keys()):
            if indices := self._filter_by_names(slot, self.list_added("code")):
                self._add_inferred_match(slot, indices[-1], "by the names that it defines")

    def _match_by_position(self) -> None:
        """Match each remaining manually graded answer to the first added cell under its prompt."""
        for slot in sorted(self.answer_names.keys() - self.index_by_slot.keys()):
            released, prompt_index = self.released[slot], self.index_by_slot.get(slot - 1)
            if prompt_index is None or (is_code(released) and not is_grade(released)):
                continue
            below = self.list_adjacent(prompt_index, +1)
            if indices := [i for i in below if self.cells[i].cell_type == released.cell_type]:
                self._add_inferred_match(slot, indices[0], "by its place under the question")

    def _add_inferred_match(self, slot: int, index: int, method: str) -> None:
        self.index_by_slot[slot] = index
        name = get_grade_id(self.released[slot])
        self.flags.append(f"The answer cell {name} had lost its label, and was found {method}.")

    def _reject_other_homework(self) -> None:
        answer_count = len(self.answer_names.keys() & self.index_by_slot.keys())
        added_cells = (self.cells[index] for index in self.list_added())
        unknown_ids = {get_grade_id(cell) for cell in added_cells if is_solution(cell)}
        unknown_ids -= set(map(get_grade_id, self.released))
        is_recognized = answer_count or any(
            self.cells[index].source == self.released[slot].source
            and not is_code(self.cells[index])
            for slot, index in self.index_by_slot.items()
        )
        if len(unknown_ids) > answer_count or (self.answer_names and not is_recognized):
            raise UnreadableNotebookError("is not this homework")
