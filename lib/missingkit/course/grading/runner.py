"""Run one rebuilt notebook, and score each of its graded cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from missingkit.course.checks import Question
from missingkit.course.checks.attribution import format_location
from missingkit.course.checks.judge import UNANSWERED, CheckResult, CheckRun, is_unexpected
from missingkit.course.grading.asserts import score_test_cell
from missingkit.course.grading.demonstrations import SKIPPED_OUTPUT, find_unused_demonstrations
from missingkit.course.grading.session import KernelSession
from missingkit.course.homework.loading import Homework
from missingkit.course.io.code_names import find_function_names, find_used_names
from missingkit.course.io.text import remove_surrogates
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_grade, is_solution, is_task
from missingkit.course.sandbox import Limits, Raised
from missingkit.course.sandbox.errors import NotSerializable
from missingkit.course.submissions.rebuilding import RebuiltCell, RebuiltNotebook

# Added cells are skipped once all cells together have used this multiple of the cell timeout.
NOTEBOOK_TIMEOUT_FACTOR = 5
NOTICE_FLAGS = {
    "denied": "The sandbox denied an operation: {}",
    "missing": "The notebook uses something that the grader does not have: {}",
}
ERROR_FLAGS = {
    "timeout": "{} went over the limit on time.",
    "memory": "{} went over the limit on memory.",
    "limit": "{} went over the limit on disk or processes.",
    "crashed": "{} stopped the kernel.",
    NotSerializable.kind: "{} gave a result that cannot leave the kernel.",
}


@dataclass(frozen=True)
class CellScore:
    """The automatic score of one cell, which is None if the cell needs manual grading."""

    score: float | None
    hints: tuple[str, ...] = ()


class NotebookRunner:
    """Runs ``rebuilt``, a student's copy of the notebook ``name``, and collects the results."""

    def __init__(
        self, homework: Homework, name: str, rebuilt: RebuiltNotebook, limits: Limits
    ) -> None:
        self.homework, self.limits = homework, limits
        self.cells, self.flags = rebuilt.cells, list(rebuilt.flags)
        self.outputs: dict[int, list[Any]] = {}  # by index in cells
        self.results: dict[str, CheckResult] = {}  # by question id
        self._check_indices: dict[str, int] = {}
        versions = homework.notebooks[name]
        self._originals = versions.grader.cells
        self._questions = list(filter(None, map(homework.find_question, self._originals)))
        self._solutions = {get_grade_id(cell): cell.source for cell in versions.solved.cells}

    def get_grade_id(self, cell: RebuiltCell) -> str:
        """Return the grade id of ``cell``, or "" if the student added it."""
        return "" if cell.slot is None else get_grade_id(self._originals[cell.slot])

    def run_cells(self, session: KernelSession) -> None:
        """Run the cells in order, and judge each question at its test cell."""
        timeout_seconds = NOTEBOOK_TIMEOUT_FACTOR * self.limits.seconds
        skipped_indices = find_unused_demonstrations(self.cells, self._originals)
        for index, cell in enumerate(self.cells):
            original = None if cell.slot is None else self._originals[cell.slot]
            if cell.cell_type != "code" or cell.is_skipped:
                continue
            if original and (question := self.homework.find_question(original)):
                self.results[question.id] = session.judge_question(question)
                self._check_indices[question.id] = index
            elif index in skipped_indices:
                self.outputs[index] = [SKIPPED_OUTPUT]
            elif original is None and session.cell_seconds > timeout_seconds:
                self.flags.append("The notebook took so long that some added cells were not run.")
            else:
                result = session.run_cell(cell.source, grade_id := self.get_grade_id(cell))
                self.outputs[index] = result.outputs
                if result.error:
                    self._flag_errors(f"Cell {grade_id or index + 1}", [result.error.kind])

    def run_notebook(self, session: KernelSession) -> None:
        """Run the cells, then retry each failed question whose cause may be in another cell."""
        self.run_cells(session)
        failed_questions = [q for q in self._questions if not self.results[q.id].passed]
        for question in failed_questions:
            self._retry_after_last_cell(session, question)
        # A notice quotes the student's text, so none is read once a solution is in the kernel.
        for kind, message in session.list_notices():
            if kind in NOTICE_FLAGS:
                self.flags.append(NOTICE_FLAGS[kind].format(message))
        for question in failed_questions:
            if not self.results[question.id].passed:
                self._retry_with_solutions(session, question, failed_questions)
            self._flag_errors(f"The answer to {question.id}", self.results[question.id].error_kinds)
        self.flags += [
            f"The answer to {question.id} gave a result that its check was not written for "
            f"({type(run.error).__name__} in {format_location(run.check, run.error)})."
            for question, run in self.list_failed_checks()
            if run.error and is_unexpected(run.error)
        ]

    def list_failed_checks(self) -> list[tuple[Question, CheckRun]]:
        """Return the checks that attempted answers failed."""
        return [
            (question, run)
            for question in self._questions
            for run in self.results[question.id].failed_checks
            if not (isinstance(run.error, Raised) and run.error.ename == "NotImplementedError")
            and (not self._get_answer(question).is_blank or is_unexpected(run.error))
        ]

    def has_lost_points(self) -> bool:
        """Return True if an automatically scored cell earned less than its points."""
        automatic_ids = {part.cell for part in self.homework.graded_cells if not part.manual}
        return any(s.hints for name, s in self.compute_scores().items() if name in automatic_ids)

    def redefine_answer(self, session: KernelSession, question: Question) -> None:
        """Run the answer to ``question`` again, in case a later cell has rebound its names."""
        answer, error = self._get_answer(question), session.errors.get(question.id)
        if not answer.is_skipped and (error is None or error.kind == "raised"):
            session.kernel.run(answer.source, plots=False)

    def compute_scores(self, rejection: str = "") -> dict[str, CellScore]:
        """Return the scores by grade id. With a ``rejection``, each is 0 and has it as a hint."""
        scores = {}
        for index, cell in enumerate(self.cells):
            original = None if cell.slot is None else self._originals[cell.slot]
            if original is None or not (is_grade(original) or is_task(original)):
                continue
            if rejection:
                score = CellScore(0.0, (rejection,))
            elif question := self.homework.find_question(original):
                result = self.results[question.id]
                score = CellScore(result.score, tuple(map(remove_surrogates, result.hints)))
            elif is_solution(original) or is_task(original) or cell.cell_type != "code":
                score = CellScore(0.0, (UNANSWERED,)) if cell.is_blank else CellScore(None)
            else:
                points = float(original.metadata.nbgrader.points)
                value = score_test_cell(self.outputs[index], points)
                score = CellScore(value, ("A test in this cell failed.",) if value < points else ())
            scores[get_grade_id(original)] = score
        return scores

    def _retry_after_last_cell(self, session: KernelSession, question: Question) -> None:
        """Judge ``question`` again if a later cell may have fixed or completed its answer."""
        later_cells = self.cells[self._check_indices[question.id] :]
        code = "\n".join(c.source for c in later_cells if c.cell_type == "code" and not c.is_blank)
        first = self.results[question.id]
        if not find_function_names(code) & self._find_solution_functions(question):
            if self._get_answer(question).is_blank or "undefined" not in first.error_kinds:
                return
            self.redefine_answer(session, question)
        second = session.judge_question(question)
        self._store_retry(question, second)
        if second.score > first.score:
            self.flags.append(f"The answer to {question.id} needs a cell that comes after it.")

    def _retry_with_solutions(
        self, session: KernelSession, question: Question, failed_questions: list[Question]
    ) -> None:
        """Judge ``question`` again, using the solutions of the earlier ``failed_questions``.

        No solution can leak: questions are retried in order, so none is judged after its solution
        was loaded, the cells' outputs are already complete, and no error message is quoted.
        """
        earlier = self._questions[: self._questions.index(question)]
        replaced = [other for other in earlier if other in failed_questions]
        replaced_names = set().union(*map(self._find_solution_functions, replaced))
        answer = self._get_answer(question)
        if answer.is_blank or not replaced_names & self._find_dependencies(question):
            return
        for other in [*(q for q in earlier if q not in replaced), question]:
            self.redefine_answer(session, other)
        for other in replaced:
            session.kernel.run(self._solutions[other.id], plots=False)
        if not replaced_names & find_function_names(answer.source):
            self.redefine_answer(session, question)  # it may hold an alias of a replaced function
        first = self.results[question.id]
        second = session.judge_question(question, quote_errors=False)
        # If both runs fail in the same way, keep the first hint, which quotes the error.
        is_same = (first.score, first.error_kinds) == (second.score, second.error_kinds)
        if not (first.error_kinds and is_same):
            self._store_retry(question, second)

    def _store_retry(self, question: Question, second: CheckResult) -> None:
        """Store ``second``, unless the answer is a function and its first score was higher."""
        is_function = self._find_solution_functions(question)  # a choice must not get two attempts
        if second.score >= self.results[question.id].score or not is_function:
            self.results[question.id] = second

    def _get_answer(self, question: Question) -> RebuiltCell:
        return next(cell for cell in self.cells if self.get_grade_id(cell) == question.id)

    def _find_solution_functions(self, question: Question) -> set[str]:
        return find_function_names(self._solutions[question.id])

    def _find_dependencies(self, question: Question) -> set[str]:
        """Return the names that the answer to ``question`` uses, whichever cell defines it."""
        code = [c.source for c in self.cells if c.cell_type == "code" and not c.is_skipped]
        function_names = " ".join(self._find_solution_functions(question))
        return find_used_names(f"{self._get_answer(question).source} {function_names}", code)

    def _flag_errors(self, subject: str, error_kinds: Iterable[str]) -> None:
        for kind in sorted(ERROR_FLAGS.keys() & error_kinds):
            self.flags.append(ERROR_FLAGS[kind].format(subject))
