"""Running a question's checks on a student's kernel."""

import builtins
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from missingkit.course.checks.attribution import CheckError, is_independent_of_results
from missingkit.course.checks.failure import Failure, StanError
from missingkit.course.checks.questions import Check, Question
from missingkit.course.checks.student import Student
from missingkit.course.errors import CourseError
from missingkit.course.messages import UNANSWERED
from missingkit.course.sandbox import Banned, KernelError, Raised, TimedOut

WRONG_FORM = "Your result does not have the form that the question asks for."


@dataclass(frozen=True)
class CheckRun:
    """One run of a check. ``results`` holds what the kernel returned, in order."""

    check: Check
    student: str
    error: Exception | None
    results: list[Any]


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one question.

    Attributes
    ----------
    id, title : str
        Those of the question.
    passed : bool
        Whether every check passed.
    score : float
        The points earned.
    hints : tuple of str
        The distinct hints of the failed checks.
    error_kinds : frozenset of str
        The kinds of error that occurred, such as "timeout" or "undefined".
    failed_checks : tuple of CheckRun
        The runs that failed.

    Examples
    --------
    >>> from missingkit.course.checks.judge import CheckResult
    >>> print(CheckResult("total", "Total variance", False, hints=("Add B / m.",)))
    Total variance: not passed
        Add B / m.
    """

    id: str
    title: str
    passed: bool
    score: float = 0
    hints: tuple[str, ...] = ()
    error_kinds: frozenset[str] = frozenset()
    failed_checks: tuple[CheckRun, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        heading = f"{self.title}: {'passed' if self.passed else 'not passed'}"
        lines = (line for hint in self.hints for line in hint.splitlines())
        return "\n    ".join([heading, *lines])


def judge(
    question: Question,
    kernel: Any,
    clean_kernel: Callable[[], Any],
    student: str,
    *,
    details: bool = False,
    quote_errors: bool = True,
) -> CheckResult:
    """Run each check of a question, on inputs drawn for one student.

    Parameters
    ----------
    question : Question
        The question to grade.
    kernel : Kernel or LocalKernel
        The kernel that has run the student's code.
    clean_kernel : callable
        Returns a kernel that has run no student's code, for Stan programs.
    student : str
        The student's id, which seeds the inputs.
    details : bool, default False
        Whether the hints show expected values, as in a self-check.
    quote_errors : bool, default True
        Whether the hints quote the student's error messages. Pass False once the kernel has run
        a solution, which a message could reveal.

    Returns
    -------
    CheckResult
        The score and the hints.

    Raises
    ------
    CheckError
        If a check raises an exception that no result of the student's can explain.

    Examples
    --------
    >>> from missingkit.course.checks import Question, expect
    >>> from missingkit.course.checks.judge import judge
    >>> from missingkit.course.sandbox import LocalKernel
    >>> question = Question("double", "Doubling")
    >>> @question.check(points=2)
    ... def check_double(student, rng):
    ...     x = rng.normal()
    ...     expect(student.double(x), 2 * x)
    >>> kernel = LocalKernel({"double": lambda x: x + x})
    >>> judge(question, kernel, lambda: kernel, student="sample").score
    2.0
    """
    score, hints, failed_checks = 0.0, [], []
    error_kinds: list[str] = []
    for check in question.checks:
        # The remaining checks would probably time out too, and a self-check gives no score.
        if error_kinds.count("timeout") == (1 if details else 2):
            break
        run = run_check(question, check, kernel, clean_kernel, student)
        match run.error:
            case None:
                score += check.points
                continue
            case Failure() as failure:
                hints.append(f"{failure.hint}\n{failure.detail if details else ''}".strip())
            case StanError() as error:
                quotation = str(error) if quote_errors else ""
                hints.append(f"Stan could not run your program.\n{quotation}".strip())
                error_kinds.append("stan")
            case KernelError() as error:
                hints.append(_format_hint(error, question, quote_errors))
                error_kinds.append("undefined" if _is_undefined(error) else error.kind)
            case _:  # grading compares this run with the solution's before it accepts the hint
                hints.append(WRONG_FORM)
                error_kinds.append("check")
        failed_checks.append(run)
    feedback = tuple(dict.fromkeys(hints)), frozenset(error_kinds), tuple(failed_checks)
    return CheckResult(question.id, question.title, not hints, score, *feedback)


def run_check(
    question: Question, check: Check, kernel: Any, clean_kernel: Callable[[], Any], student: str
) -> CheckRun:
    """Run ``check`` on the inputs that ``student`` seeds. See `judge` for what it raises."""
    names = student, question.id, check.function.__name__
    proxy = Student(kernel, clean_kernel, question, derive_seed(*names, "calls"))
    results = proxy._results  # private, so that it hides no name of the student's
    try:
        with np.errstate(all="ignore"):
            check.function(proxy, np.random.default_rng(derive_seed(*names, "inputs")))
    except CourseError:
        raise
    except Exception as error:
        is_os_error = isinstance(error, OSError)
        if is_unexpected(error) and (is_os_error or is_independent_of_results(check, error)):
            raise CheckError.from_exception(question, check, error) from error
        return CheckRun(check, student, error, results)
    return CheckRun(check, student, None, results)


def is_unexpected(error: Exception | None) -> bool:
    """Return True unless ``error`` is None or one of the ways in which an answer fails."""
    return error is not None and not isinstance(error, Failure | StanError | KernelError)


def derive_seed(*names: str) -> int:
    """Return a seed that depends only on ``names``, and is the same on every machine."""
    return int.from_bytes(hashlib.sha256(ascii(names).encode()).digest()[:16])


def _is_undefined(error: KernelError) -> bool:
    return isinstance(error, Raised) and error.ename in ("NameError", "NotImplementedError")


def _format_hint(error: KernelError, question: Question, quote: bool) -> str:
    if isinstance(error, Raised) and error.ename == "NotImplementedError":
        return UNANSWERED
    if quote or isinstance(error, TimedOut):
        return str(error)
    if isinstance(error, Raised):
        name = error.ename if hasattr(builtins, error.ename) else "an error"
        return f"Your code raised {name}."
    if isinstance(error, Banned) and error.name in question.bans:
        return str(error)
    return f"Your code gave no result ({error.kind})."
