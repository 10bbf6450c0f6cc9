"""The instructor's solution as a control: a point is lost only where the solution earns it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue

from missingkit.course.checks import Failure, Question, load_questions
from missingkit.course.checks.attribution import CheckError, format_location, is_malformed
from missingkit.course.checks.judge import CheckRun, is_unexpected, run_check
from missingkit.course.errors import CourseError
from missingkit.course.grading.demonstrations import find_unused_demonstrations
from missingkit.course.grading.runner import NotebookRunner
from missingkit.course.grading.session import KernelSession, create_scratch_directory, open_session
from missingkit.course.homework.loading import Homework
from missingkit.course.io.file_tree import write_files
from missingkit.course.nbgrader_adapter.cells import is_solution
from missingkit.course.sandbox import KernelError, Launcher
from missingkit.course.submissions.rebuilding import RebuiltCell, RebuiltNotebook

SOLUTION_ID = "solution"  # the student id that seeds the solution's inputs

type OpenSession = tuple[KernelSession, ExitStack]


class SolutionError(CourseError):
    """The solution cannot be run or does not earn every automatic point."""


class Solution:
    """Runs a homework's solution in kernels that no student's code has touched. Thread-safe."""

    def __init__(self, homework: Homework, launcher: Launcher) -> None:
        self.homework, self.launcher = homework, launcher
        self._idle_sessions: dict[str, SimpleQueue[OpenSession]] = defaultdict(SimpleQueue)

    def close(self) -> None:
        """Stop the solution's idle kernels."""
        for sessions in self._idle_sessions.values():
            while not sessions.empty():
                sessions.get()[1].close()

    def verify_scores(self, self_checks: bool = False) -> None:
        """Raise `SolutionError` unless the solution earns every automatic point."""
        try:
            problems = [
                problem
                for notebook in self.homework.notebooks
                for problem in self._find_problems(notebook, self_checks)
            ]
        except (CourseError, OSError) as error:
            problems = [str(error)]
        if problems:
            self.close()
            raise SolutionError(
                f"The solution of {self.homework.name} does not earn full points "
                f"{'in the sandbox' if self.launcher.confined else 'on this machine'}. "
                + " ".join(problems[:5])
            )

    def verify_failure(self, notebook: str, question: Question, failed: CheckRun) -> None:
        """Raise `CheckError` unless the student's answer is why the check ``failed``."""
        control = self._run_check(notebook, question, failed)
        if control.error is not None:
            if self.homework.editable and not is_unexpected(control.error):
                return
            raise CheckError(
                "The solution also fails on this student's inputs. "
                + _describe_failure(question, control)
            )
        error = failed.error
        if error is None or not is_unexpected(error) or isinstance(error, AssertionError):
            return
        pairs = zip(failed.results, control.results, strict=False)
        if not any(is_malformed(result, expected, error) for result, expected in pairs):
            raise CheckError.from_exception(question, failed.check, error)

    def _find_problems(self, notebook: str, self_checks: bool) -> list[str]:
        rebuilt = self._build_notebook(notebook)
        runner = NotebookRunner(self.homework, notebook, rebuilt, self.launcher.limits)
        problems = []
        with ExitStack() as cleanup:
            session = cleanup.enter_context(self._open_session(SOLUTION_ID))
            runner.run_cells(session)
            judged = [(self.homework.questions[name], r) for name, r in runner.results.items()]
            if self_checks and judged:
                visible = load_questions(self.homework.files["selfchecks.py"], "selfchecks.py")
                for name in runner.results:
                    runner.redefine_answer(session, self.homework.questions[name])
                    judged.append((visible[name], session.judge_question(visible[name])))
            self._idle_sessions[notebook].put((session, cleanup.pop_all()))  # for `_run_check`
        # Where students edit the homework's files, those hold stubs and the solution is incomplete.
        is_complete = not self.homework.editable
        for question, result in judged:
            problems += [
                _describe_failure(question, run)
                for run in result.failed_checks
                if is_complete or is_unexpected(run.error)
            ][:1]
        scores = runner.compute_scores()
        for part in self.homework.graded_cells:
            is_test_cell = not part.manual and part.id not in runner.results
            if not (is_complete and is_test_cell and part.notebook == notebook):
                continue
            if (score := scores[part.cell].score) != part.points:
                problems.append(f"Cell {part.cell!r} earns {score:g} of {part.points:g} points.")
        causes = [f"Cell {name!r} failed. {error}" for name, error in session.errors.items()][:2]
        causes += [notice.message for notice in session.list_notices()][:2]
        return problems[:2] + causes if problems else []

    def _run_check(self, notebook: str, question: Question, failed: CheckRun) -> CheckRun:
        """Repeat a check with the same inputs: in a reused kernel, then in a new one."""

        def repeat_check(session: KernelSession) -> CheckRun:
            kernels = session.kernel, session.get_clean_kernel
            return run_check(question, failed.check, *kernels, failed.student)

        with ExitStack() as cleanup:
            session = None
            with suppress(Empty):
                session, idle_cleanup = self._idle_sessions[notebook].get_nowait()
                cleanup.push(idle_cleanup)
            if session is None:
                session = cleanup.enter_context(self._open_session(SOLUTION_ID))
                self._run_cells(session, notebook)
            if (control := repeat_check(session)).error is None:
                self._idle_sessions[notebook].put((session, cleanup.pop_all()))
                return control
        # The reused kernel may be out of time, or a later cell may have redefined a name.
        with self._open_session(failed.student) as session:
            self._run_cells(session, notebook, stop_at=question)
            return repeat_check(session)

    def _run_cells(
        self, session: KernelSession, notebook: str, stop_at: Question | None = None
    ) -> None:
        cells = self.homework.notebooks[notebook].solved.cells
        skipped_indices = find_unused_demonstrations(self._build_notebook(notebook).cells, cells)
        for index, cell in enumerate(cells):
            question = self.homework.find_question(cell)
            if question and stop_at and question.id == stop_at.id:
                return
            if cell.cell_type == "code" and not question and index not in skipped_indices:
                session.kernel.run(cell.source, plots=False)

    def _build_notebook(self, notebook: str) -> RebuiltNotebook:
        versions = self.homework.notebooks[notebook]
        pairs = zip(versions.solved.cells, versions.grader.cells, strict=True)
        cells = [solved if is_solution(solved) else original for solved, original in pairs]
        return RebuiltNotebook(
            [RebuiltCell(c.cell_type, c.source, i) for i, c in enumerate(cells)], []
        )

    @contextmanager
    def _open_session(self, student: str) -> Iterator[KernelSession]:
        with create_scratch_directory() as work_directory:
            write_files(work_directory, self.homework.files)
            with open_session(self.launcher, work_directory, student) as session:
                yield session


def _describe_failure(question: Question, run: CheckRun) -> str:
    error = run.error
    assert error is not None
    if isinstance(error, KernelError) and error.callback_error:
        return str(CheckError.from_exception(question, run.check, error.callback_error))
    if isinstance(error, Failure):
        reason = f"{error.hint} {error.detail}".strip()
    elif is_unexpected(error):
        return str(CheckError.from_exception(question, run.check, error))
    else:
        reason = str(error)
    return (
        f"It fails the check {run.check.function.__name__} of question {question.id!r} "
        f"({format_location(run.check, error)}): {reason}"
    )
