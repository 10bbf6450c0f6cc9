"""Runs a homework's solution in this process, and judges other answers in its place."""

import io
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from textwrap import dedent
from typing import Any

import pandas as pd
from IPython.core.inputtransformer2 import TransformerManager
from matplotlib import pyplot

from missingkit.course.checks import load_questions
from missingkit.course.checks.judge import CheckResult, judge
from missingkit.course.homework.loading import Homework
from missingkit.course.io.code_names import find_answer_names, find_function_names
from missingkit.course.io.file_tree import write_files
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.sandbox import LocalKernel
from missingkit.course.workflows.validation.trivial_answers import TRIVIAL_ANSWERS


class HomeworkHarness:
    """A homework's solution, in which one answer at a time is replaced.

    Its files are copied to ``work_directory``, so that no cell can write to the homework's source.
    """

    def __init__(self, homework: Homework, work_directory: Path) -> None:
        self.homework, self.work_directory = homework, work_directory
        self.selfchecks = load_questions(homework.files["selfchecks.py"], "selfchecks.py")
        self.solutions: dict[str, str] = {}  # each cell's source, by grade id
        self.stubs: dict[str, str] = {}
        self._namespace: dict[str, Any] = {}
        self._names_before: dict[str, dict[str, Any]] = {}  # the variables before each cell
        self._names_after: dict[str, dict[str, Any]] = {}  # and at each question's check cell
        write_files(work_directory, homework.files)
        for versions in homework.notebooks.values():
            self._restore_names({"__name__": "__main__", "display": print})
            self._namespace["get_ipython"] = partial(_MagicShell, self._namespace)
            for cell, released in zip(versions.solved.cells, versions.released.cells, strict=True):
                name = get_grade_id(cell)
                if question := homework.find_question(cell):
                    self._names_after[question.id] = dict(self._namespace)
                elif cell.cell_type == "code":
                    self._names_before[name] = dict(self._namespace)
                    self.solutions[name], self.stubs[name] = cell.source, released.source
                    with suppress(Exception):  # grading also continues after a cell fails
                        self._run_cell(cell.source)

    def check_answer(
        self, question: str, source: str, student_count: int, visible: bool = False
    ) -> list[CheckResult]:
        """Run the answer cell ``source``, and return its result on each student's inputs."""
        self._restore_names(self._names_before[question])
        with suppress(NotImplementedError):
            self._run_cell(dedent(source))
        return self._run_checks(question, student_count, visible)

    def check_trivial_answers(self, question: str) -> dict[str, CheckResult]:
        """Replace the answer's functions with each trivial stub, and return the results by name."""
        solution = self.solutions[question]
        names = find_answer_names(solution, self.stubs[question]) & find_function_names(solution)
        names &= self._names_after[question].keys()  # the solution's cell may have failed
        results = {}
        for kind, build_stub in TRIVIAL_ANSWERS.items() if names else ():
            self._restore_names(self._names_after[question])
            self._namespace.update({name: build_stub(self._namespace[name]) for name in names})
            [results[kind]] = self._run_checks(question, 1)
        return results

    def _run_checks(
        self, question: str, student_count: int, visible: bool = False
    ) -> list[CheckResult]:
        checks = (self.selfchecks if visible else self.homework.questions)[question]
        with self._enter_directory():
            kernel = LocalKernel(self._namespace)
            return [
                judge(checks, kernel, lambda: kernel, f"sample{n}") for n in range(student_count)
            ]

    def _restore_names(self, names: dict[str, Any]) -> None:
        self._namespace.clear()  # keep the dict itself: it is the functions' globals
        self._namespace.update(names)

    def _run_cell(self, source: str) -> None:
        display = pd.option_context("display.float_format", None)  # a cell may set its own
        output = io.StringIO()
        with self._enter_directory(), redirect_stdout(output), redirect_stderr(output), display:
            _execute_cell(source, self._namespace)
        pyplot.close("all")

    @contextmanager
    def _enter_directory(self) -> Iterator[None]:
        """Make the homework's data files readable, and its helper modules importable."""
        sys.path.insert(0, str(self.work_directory))
        try:
            with chdir(self.work_directory):
                yield
        finally:
            sys.path.remove(str(self.work_directory))


def convert_to_python(source: str) -> str:
    """Return the cell ``source`` with IPython's syntax rewritten as calls."""
    return TransformerManager().transform_cell(source)


def _execute_cell(source: str, namespace: dict[str, Any]) -> None:
    exec(compile(convert_to_python(source), "<cell>", "exec"), namespace)


class _MagicShell:
    """Replaces IPython's shell: it runs the code under `%time` and `%%time`, and no other magic."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def run_line_magic(self, name: str, line: str) -> None:
        self.run_cell_magic(name, "", line)

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("time", "capture"):
            _execute_cell(body, self.namespace)
