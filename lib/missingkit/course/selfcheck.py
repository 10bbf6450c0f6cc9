"""The visible checks: `selfcheck` in a student's notebook, and `check_notebook` from outside.

The imports that only `check_notebook` needs are lazy, so that `selfcheck` does not load nbgrader.
"""

import inspect
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from missingkit.course import checks
from missingkit.course.checks import Question, load_questions
from missingkit.course.checks.attribution import CheckError
from missingkit.course.checks.judge import CheckResult, judge
from missingkit.course.errors import CourseError
from missingkit.course.messages import UNANSWERED
from missingkit.course.sandbox import LocalKernel, create_launcher
lazy from missingkit.course.grading.asserts import score_test_cell
lazy from missingkit.course.grading.session import (
    KernelSession,
    create_scratch_directory,
    open_session,
)
lazy from missingkit.course.io.file_tree import write_files
lazy from missingkit.course.submissions import reading
lazy from missingkit.course.submissions.edits import is_unedited

FILE_NAME = "selfchecks.py"
SELFCHECK_CALL = re.compile(r"""\s*selfcheck\(["']([\w.-]+)["']\)\s*""")
SECTION_HEADING = re.compile(r"^##+ (?:\d+\. )?(.+?)(?: \([\d.]+ points?\))?$", re.MULTILINE)
STUDENT_ID = "self"  # self-checks draw the same inputs for everyone

_NOTEBOOK_DIRECTORY = Path.cwd()  # read at import, since a later cell may change directory


class NotPassed(AssertionError):
    """Ends a self-check's cell in an error, which is what nbgrader's Validate looks for."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()  # IPython shows this in place of a traceback


class FormResult(CheckResult):
    """An answer that has the required form. Only grading tests whether it is correct."""

    def __str__(self) -> str:
        return f"{self.title}: answered. Whether it is correct is decided in grading."


def selfcheck(question: str) -> None:
    """Test your answer on a few fixed examples. Grading uses other inputs.

    Parameters
    ----------
    question : str
        The question's id in the ``selfchecks.py`` beside the notebook.

    Raises
    ------
    AssertionError
        If the answer does not pass. The message has a hint.

    Examples
    --------
    >>> from pathlib import Path
    >>> from missingkit.course.selfcheck import selfcheck
    >>> _ = Path("selfchecks.py").write_text('''
    ... from missingkit.course.checks import Question, expect
    ... question = Question("double", "Doubling")
    ... @question.check()
    ... def check_double(student, rng):
    ...     expect(student.double(4), 8)
    ... ''')
    >>> def double(x):
    ...     return 2 * x
    >>> selfcheck("double")
    Doubling: passed
    >>> Path("selfchecks.py").unlink()
    """
    directory = _NOTEBOOK_DIRECTORY if (_NOTEBOOK_DIRECTORY / FILE_NAME).exists() else Path.cwd()
    try:
        questions = _load_selfchecks(directory)
    except CourseError as error:
        raise NotPassed(str(error)) from None
    if question not in questions:
        raise NotPassed(f"There is no question {question!r}. There are: {', '.join(questions)}.")
    kernel = LocalKernel(inspect.stack(0)[1].frame.f_globals)
    judge_locally = partial(judge, kernel=kernel, clean_kernel=lambda: kernel, student=STUDENT_ID)
    result = _judge_question(judge_locally, questions[question])
    if not result.passed:
        raise NotPassed(str(result))
    print(result)


def check_notebook(path: str | Path) -> list[CheckResult]:
    """Run the notebook at ``path`` in a new kernel, and return a result wherever Validate would."""
    path = Path(path).resolve()
    if not path.is_file():
        raise CourseError(f"There is no notebook at {path}.")
    try:
        cells = reading.read_cells(path.read_bytes())
    except reading.UnreadableNotebookError as error:
        raise CourseError(f"{path.name} {error}.") from None
    has_selfchecks = any(SELFCHECK_CALL.fullmatch(cell.source) for cell in cells)
    # With no graded cell it is not a stock nbgrader assignment: its metadata may have been lost.
    has_graded_cells = any(cell.metadata.nbgrader.grade for cell in cells)
    questions = _load_selfchecks(path.parent) if has_selfchecks or not has_graded_cells else {}

    # Confined where possible, so that what grading would deny fails here too.
    with create_launcher(None, preload=()) as launcher, create_scratch_directory() as directory:
        write_files(directory, reading.read_notebook_submission(path, STUDENT_ID).files)
        with open_session(launcher, directory, STUDENT_ID) as session:
            cell_results = (
                _check_cell(cell, heading, session, questions)
                for cell, heading in zip(cells, _list_headings(cells), strict=True)
            )
            results = {result.id: result for result in cell_results if result}
            for name in (name for name in questions if name not in results):
                results[name] = _judge_question(session.judge_question, questions[name])
    return list(results.values())


def _judge_question(judge_function: Callable[..., CheckResult], question: Question) -> CheckResult:
    """Judge ``question``, and report a faulty self-check as the instructor's error."""
    try:
        result = judge_function(question, details=True)
    except CheckError as error:
        hint = f"{error} This is an error in the self-check: tell your instructor."
        return CheckResult(question.id, question.title, False, hints=(hint,))
    if result.passed and is_form_only(question):
        return FormResult(result.id, result.title, True)
    return result


def is_form_only(question: Question) -> bool:
    """Return whether ``question`` says so, or its only expectation is `expect_option`."""
    used = {*_find_functions(check.function) for check in question.checks}
    expectations = {getattr(checks, name) for name in dir(checks) if name.startswith("expect")}
    return question.form_only or used & expectations == {checks.expect_option}


def _find_functions(check_function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Return the functions that a check refers to, directly or through helpers in its own file."""
    functions = [check_function]
    for function in functions:  # the list grows during the loop
        if not inspect.isfunction(function) or function.__module__ != check_function.__module__:
            continue
        code_objects = [function.__code__]
        for code in code_objects:
            code_objects += filter(inspect.iscode, code.co_consts)
            for name in code.co_names:
                value = function.__globals__.get(name, getattr(checks, name, None))
                if inspect.isfunction(value) and value not in functions:
                    functions.append(value)
    return functions


def _list_headings(cells: list[Any]) -> list[str]:
    """Return for each cell the text of the last section heading in the instructor's cells."""
    headings, heading = [], ""
    for cell in cells:
        if cell.cell_type == "markdown" and not cell.metadata.nbgrader.solution:
            heading = [heading, *SECTION_HEADING.findall(cell.source)][-1]
        headings.append(heading)
    return headings


def _check_cell(
    cell: Any, heading: str, session: KernelSession, questions: dict[str, Question]
) -> CheckResult | None:
    """Run one cell. Return its result, or None if it is not checked."""
    metadata = cell.metadata.nbgrader
    name, is_code = metadata.grade_id, cell.cell_type == "code"
    if is_code and (call := SELFCHECK_CALL.fullmatch(cell.source)) and call[1] in questions:
        return _judge_question(session.judge_question, questions[call[1]])
    cell_result = session.run_cell(cell.source, name) if is_code else None
    if metadata.grade and metadata.solution:
        title = f"Written answer ({heading or name})"
        if is_unedited(cell) or not cell.source.strip():
            return CheckResult(name, title, False, hints=(UNANSWERED,))
        return FormResult(name, title, True)
    if (metadata.locked or metadata.grade) and not metadata.solution and metadata.checksum:
        if not is_unedited(cell):
            hint = "You have edited this read-only cell. The grader will put the original back."
            return CheckResult(name, f"Cell {name}", False, hints=(hint,))
        if metadata.grade and cell_result:
            outputs, error = cell_result
            passed = not error and score_test_cell(outputs, metadata.points) == metadata.points
            hint = str(error or "This test cell does not give full points.")
            return CheckResult(name, name, passed, hints=() if passed else (hint,))
    return None


def _load_selfchecks(directory: Path) -> dict[str, Question]:
    if not (directory / FILE_NAME).is_file():
        raise CourseError(
            f"There is no {FILE_NAME} in {directory}. It comes with the homework, and must stay in "
            "the same directory as the notebook."
        )
    return load_questions((directory / FILE_NAME).read_bytes(), FILE_NAME)
