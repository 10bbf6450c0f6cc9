"""Rebuild a submitted notebook from the released cells and the student's cells.

The student's cells keep their order. An edited read-only cell is restored, a missing cell is
reinserted, and an unmatched cell is kept as an added cell.
"""

import re
from dataclasses import dataclass, field

from nbformat import NotebookNode

from missingkit.course.homework.loading import NotebookVersions
from missingkit.course.io.code_names import find_defined_names
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_grade, is_solution
from missingkit.course.submissions.cell_matching import CellMatcher, find_added_attachments
from missingkit.course.submissions.edits import has_content, is_code

# A line of code that only carries text: a comment, a string, or a print of a string.
TEXT_LINE = re.compile(r"""\s*(#|(print\()?f?["']).*\w+ \w+""")


@dataclass
class RebuiltCell:
    """One cell of a rebuilt notebook."""

    cell_type: str
    source: str
    slot: int | None = None  # the index of the released cell; None if the student added this one
    attachments: dict = field(default_factory=dict)
    is_blank: bool = False  # an answer cell whose answer is not in it or in another cell
    is_skipped: bool = False  # not executed


@dataclass
class RebuiltNotebook:
    """The cells to grade, and flags that describe the repairs."""

    cells: list[RebuiltCell]
    flags: list[str]
    answer_count: int = 0


def rebuild_notebook(versions: NotebookVersions, cells: list[NotebookNode]) -> RebuiltNotebook:
    """Rebuild ``cells``. Raise `UnreadableNotebookError` if they belong to another notebook."""
    rebuilder = _Rebuilder(versions, cells)
    rebuilt = rebuilder.build_cells()
    answer_count = sum(c.slot in rebuilder.answer_names and not c.is_blank for c in rebuilt)
    return RebuiltNotebook(rebuilt, list(dict.fromkeys(rebuilder.flags)), answer_count)


def build_blank_notebook(versions: NotebookVersions, reason: str) -> RebuiltNotebook:
    """Return the unanswered notebook, flagged with the ``reason`` that no submission is usable."""
    cells = [
        RebuiltCell(cell.cell_type, cell.source, slot, is_blank=is_solution(cell), is_skipped=True)
        for slot, cell in enumerate(versions.grader.cells)
    ]
    return RebuiltNotebook(cells, [reason])


class _Rebuilder(CellMatcher):
    has_stray_text = False  # whether there is prose outside the answer cells

    def build_cells(self) -> list[RebuiltCell]:
        slots = {i: slot for slot, i in self.index_by_slot.items() if not self._is_early_test(slot)}
        rebuilt = []
        for index, cell in enumerate(self.cells):
            slot = slots.get(index)
            submitted = RebuiltCell(cell.cell_type, cell.source, slot, cell.attachments)
            if slot is None:
                if index not in self.duplicate_indices and has_content(cell):
                    rebuilt.append(submitted)
                    self.has_stray_text |= is_prose(cell.cell_type, cell.source)
            elif slot in self.answer_names:
                rebuilt.append(self._build_answer(slot, index))
            elif self.is_unchanged(slot, cell):
                rebuilt.append(self._restore_cell(slot))
            else:
                self.has_stray_text |= self._has_added_prose(slot, cell)
                rebuilt += [submitted] if self.is_ordinary(slot) else self._split_edits(slot, cell)
        for slot in sorted(set(range(len(self.released))) - set(slots.values())):
            self._reinsert_cell(slot, rebuilt)
        self._skip_stubs(rebuilt)
        if self.has_stray_text:
            self._reopen_written_answers(rebuilt)
        return rebuilt

    def _restore_cell(self, slot: int) -> RebuiltCell:
        return RebuiltCell(self.grader_cells[slot].cell_type, self.grader_cells[slot].source, slot)

    def _split_edits(self, slot: int, cell: NotebookNode) -> list[RebuiltCell]:
        """Return the restored read-only cell, and the student's edits as a separate cell."""
        released, restored = self.released[slot], self._restore_cell(slot)
        if is_code(cell):  # an import that was added to it still runs
            return [RebuiltCell("code", cell.source), restored]
        added_text = find_added_text(released, cell)
        attachments = find_added_attachments(released, cell)
        if not added_text and not attachments:
            return [restored]
        self.flags.append(
            f"Text was added to the read-only cell {get_grade_id(released)}. It is shown below it."
        )
        source = f"*Added to the cell above:*\n\n{added_text}"
        return [restored, RebuiltCell("markdown", source, attachments=attachments)]

    def _has_added_prose(self, slot: int, cell: NotebookNode) -> bool:
        released = self.released[slot]
        added_text = find_added_text(released, cell)
        return is_prose(cell.cell_type, added_text) or bool(find_added_attachments(released, cell))

    def _reopen_written_answers(self, rebuilt: list[RebuiltCell]) -> None:
        """Send each blank written answer to manual grading."""
        for cell in rebuilt:
            if cell.slot is not None and cell.is_blank and is_grade(self.released[cell.slot]):
                cell.is_blank = False
                name = get_grade_id(self.released[cell.slot])
                self.flags.append(f"The answer to {name} is blank, but may be in another cell.")

    def _build_answer(self, slot: int, index: int) -> RebuiltCell:
        cell, released = self.cells[index], self.released[slot]
        name = get_grade_id(released)
        is_blank = self.is_unchanged(slot, cell) or not has_content(cell)
        if cell.cell_type != released.cell_type:
            self.flags.append(f"The answer cell {name} was changed back to {released.cell_type}.")
        if is_blank and is_grade(released) and any(self.list_adjacent(index, d) for d in (-1, +1)):
            self.flags.append(f"The answer to {name} may be in a cell beside its own.")
            is_blank = False
        return RebuiltCell(released.cell_type, cell.source, slot, cell.attachments, is_blank)

    def _reinsert_cell(self, slot: int, rebuilt: list[RebuiltCell]) -> None:
        """Insert a cell after its predecessor, and a test cell after the added cells there too."""
        restored, released = self._restore_cell(slot), self.released[slot]
        position = next((i + 1 for i, cell in enumerate(rebuilt) if cell.slot == slot - 1), 0)
        if slot in self.answer_names:
            restored.is_blank = not (is_grade(released) and self.list_added(released.cell_type))
            self.flags.append(f"The answer cell {get_grade_id(released)} is missing.")
        elif is_grade(released):
            while position < len(rebuilt) and rebuilt[position].slot is None:
                position += 1
            self.flags.append(f"The test cell {get_grade_id(released)} was put back in its place.")
        rebuilt.insert(position, restored)

    def _skip_stubs(self, rebuilt: list[RebuiltCell]) -> None:
        """Skip each unedited stub that would overwrite an answer defined in another cell."""
        defined_names = {
            name
            for cell in rebuilt
            if cell.cell_type == "code" and not cell.is_blank
            if cell.slot is None or cell.slot in self.answer_names
            for name in find_defined_names(cell.source)
        }
        for cell in rebuilt:
            slot = cell.slot
            if slot is not None and cell.is_blank and self.answer_names[slot] & defined_names:
                cell.is_skipped, cell.is_blank = True, False
                name = get_grade_id(self.released[slot])
                self.flags.append(f"The answer to {name} was taken from another cell.")

    def _is_early_test(self, slot: int) -> bool:
        """Return True for a test cell that was moved above the answer that it tests."""
        answer_slot = max((each for each in self.answer_names if each < slot), default=-1)
        is_test = is_grade(self.released[slot]) and slot not in self.answer_names
        return is_test and self.index_by_slot.get(answer_slot, -1) > self.index_by_slot[slot]


def find_added_text(released: NotebookNode, cell: NotebookNode) -> str:
    """Return the lines of ``cell`` that ``released`` lacks, with their paragraph breaks."""
    before, separator, after = cell.source.partition(released.source.strip() or "\0")
    if separator:
        return f"{before}\n\n{after}".strip()
    released_lines = {line.strip() for line in released.source.splitlines()} - {""}
    lines = [line for line in cell.source.splitlines() if line.strip() not in released_lines]
    return "\n".join(lines).strip()


def is_prose(cell_type: str, source: str) -> bool:
    """Return True if ``source`` may be a written answer: Markdown, or code with only text."""
    if cell_type != "code" or source.strip().startswith(('"""', "'''")):
        return True
    lines = [line for line in source.splitlines() if line.strip()]
    return bool(lines) and all(map(TEXT_LINE.match, lines))
