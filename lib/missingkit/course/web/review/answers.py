"""Extracts each written answer and its context from a graded notebook, as anonymous HTML."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from missingkit.course.homework.loading import NotebookVersions
from missingkit.course.homework.written_questions import WrittenQuestion
from missingkit.course.io.code_names import find_defined_names
from missingkit.course.io.sanitizing import OUTPUT_IMAGE_TYPES
from missingkit.course.pages import markup
from missingkit.course.web.review.anonymity import Redactor, anonymize_images

type Cell = dict[str, Any]

FLAGS_HEADING = "**Notes from the grader**"
WITHHELD_IMAGE = "[An image is withheld, because it may show a name.]"
QUESTION_REFERENCE = re.compile(
    r"\b(?:question|exercise|problem)s? (\d+(?:(?:, | and )\d+)*)", re.I
)


@dataclass(frozen=True)
class Answer:
    """One student's answer. The lists hold HTML fragments."""

    digest: str  # equal for identical answers
    is_blank: bool  # if so, ``body`` has the cells that the student added elsewhere
    has_attachments: bool
    body: list[str]
    relevant_outputs: list[str]
    other_outputs: list[str]


class GradedNotebook:
    """One student's notebook from autograded/.

    If ``is_exported``, images lose their metadata, and those that may show a name are withheld.
    """

    def __init__(
        self,
        content: bytes,
        versions: NotebookVersions,
        student: str,
        redactor: Redactor,
        is_exported: bool,
    ) -> None:
        self.student, self.redactor, self.is_exported = student, redactor, is_exported
        self.cells: list[Cell] = json.loads(content)["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])
        if self.cells[0]["source"].startswith(FLAGS_HEADING):
            del self.cells[0]
        self.released_sources = {cell.source for cell in versions.released.cells}
        self.identifying_indices = self._find_identifying_cells() if is_exported else set()
        self.headings, heading = [], ""  # of the section that contains each cell
        for cell in self.cells:
            if cell["cell_type"] == "markdown" and not self._is_student_work(cell):
                heading = [heading, *re.findall(r"^#+ +(.+)", cell["source"], re.M)][-1]
            self.headings.append(heading)

    def extract_answer(self, question: WrittenQuestion) -> Answer:
        metadata = [_get_metadata(cell) for cell in self.cells]
        index = [each.get("grade_id") for each in metadata].index(question.part.cell)
        indices = self._find_answer_cells(index, question)
        cells = [self.cells[i] for i in indices]
        content = [(_normalize_source(cell), cell.get("attachments") or {}) for cell in cells]

        is_test = [bool(each.get("grade") and not each.get("solution")) for each in metadata]
        start = max((i for i in range(index) if is_test[i]), default=-1)
        prompt = "\n".join(cell.source for cell in question.prompt)
        numbers = re.findall(r"\d+", " ".join(QUESTION_REFERENCE.findall(prompt)))
        relevant, other = list[str](), list[str]()
        for i, cell in enumerate(self.cells):
            is_added = self._is_student_work(cell) and not metadata[i]
            if i in indices or is_test[i] or not (cell.get("outputs") or is_added):
                continue
            is_cited = re.split(r"\W", self.headings[i])[0] in numbers
            is_relevant = start < i < index or (is_cited and i < index)
            (relevant if is_relevant else other).append(self._render_context(i))
        return Answer(
            digest=hashlib.sha256(ascii(content).encode()).hexdigest()[:32],
            is_blank=question.model_answer is not None and index not in indices,
            has_attachments=any(cell.get("attachments") for cell in cells),
            body=[self._render_cell(i) for i in indices],
            relevant_outputs=relevant,
            other_outputs=other,
        )

    def _find_answer_cells(self, index: int, question: WrittenQuestion) -> list[int]:
        """Return the answer's cell and the cells added near it, or all added prose if blank."""
        cell, is_task = self.cells[index], question.model_answer is None
        is_prose = cell["cell_type"] != "code" and not is_task
        graded = [i for i, c in enumerate(self.cells) if "points" in _get_metadata(c)]
        start = index if is_task else max((i for i in graded if i < index), default=-1)
        stop = min((i for i in graded if i > index), default=len(self.cells))
        added = [
            i
            for i, other in enumerate(self.cells)
            if not _get_metadata(other) and self._is_student_work(other)
            if other["source"].strip() and not (is_prose and other["cell_type"] == "code")
        ]
        nearby = [i for i in added if start < i < stop and self.headings[i] == self.headings[index]]
        is_edited = cell["source"].strip() not in ("", question.stub.strip())
        if not is_task and (is_edited or cell.get("attachments")):
            return sorted([index, *nearby])
        if is_task:  # the work may be anywhere, so no two notebooks may be assumed identical
            return nearby or [i for i, c in enumerate(self.cells) if self._is_student_work(c)]
        return added

    def _is_student_work(self, cell: Cell) -> bool:
        if metadata := _get_metadata(cell):
            return bool(metadata.get("solution"))
        has_mark_scheme = "missingkit" in cell["metadata"]
        return not has_mark_scheme and cell["source"] not in self.released_sources

    def _find_identifying_cells(self) -> set[int]:
        """Return the code cells that contain a name, or use a variable from one that does."""
        indices, variables = set(), set[str]()
        for index, cell in enumerate(self.cells):
            if cell["cell_type"] != "code":
                continue
            code = re.sub(r"(?m)^\s*#.*", "", cell["source"])
            is_student_work = self._is_student_work(cell)
            has_name = is_student_work and self.redactor.has_identifier(code, self.student)
            if has_name or not variables.isdisjoint(re.findall(r"\w+", code)):
                indices.add(index)
                without_imports = re.sub(r"(?m)^(import|from) .*", "", code)
                variables |= find_defined_names(without_imports)
        return indices

    def _render_context(self, index: int) -> str:
        """Render a cell's outputs, with its code collapsed."""
        if not self.cells[index].get("outputs"):
            return self._render_cell(index)
        cell = self._anonymize_cell(index)
        outputs = Markup("").join(markup.render_output(each, False) for each in cell["outputs"])
        template = Markup('<details><summary>{}</summary>{}</details><div class="outputs">{}</div>')
        label = f"Code, in “{self.headings[index]}”" if self.headings[index] else "Code"
        return template.format(label, markup.render_code(cell["source"]), outputs)

    def _render_cell(self, index: int) -> str:
        return markup.render_cell(self._anonymize_cell(index), trusted=False)

    def _anonymize_cell(self, index: int) -> Cell:
        cell = self.cells[index]
        source, attachments = cell["source"], dict(cell.get("attachments", {}))
        if self._is_student_work(cell):
            source = self.redactor.redact_text(source, self.student)
        for name in attachments if self.is_exported else ():
            attachments[name] = anonymize_images(attachments[name], self.redactor, self.student)
            source += "" if attachments[name] else f"\n\n{WITHHELD_IMAGE}"
        is_identifying = index in self.identifying_indices
        outputs = [self._anonymize_output(o, is_identifying) for o in cell.get("outputs", ())]
        return cell | {"source": source, "attachments": attachments, "outputs": outputs}

    def _anonymize_output(self, output: dict[str, Any], is_identifying: bool) -> dict[str, Any]:
        def redact_text(text: str | list[str]) -> str:
            return self.redactor.redact_text("".join(text), self.student)

        if "data" not in output:
            return output | {k: redact_text(output.get(k, "")) for k in ("text", "ename", "evalue")}
        data = output["data"]
        images = {key: "".join(data[key]) for key in OUTPUT_IMAGE_TYPES if key in data}
        text = WITHHELD_IMAGE if images else redact_text(data.get("text/plain", ""))
        if self.is_exported:
            images = {} if is_identifying else anonymize_images(images, self.redactor, self.student)
        return output | {"data": images | {"text/plain": text}}


def _get_metadata(cell: Cell) -> dict[str, Any]:
    return cell["metadata"].get("nbgrader", {})


def _normalize_source(cell: Cell) -> str:
    source = cell["source"]
    return source.strip() if cell["cell_type"] == "code" else " ".join(source.split())
