"""A question and its checks."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from missingkit.course.errors import CourseError

type CheckFunction = Callable[..., None]


@dataclass(frozen=True)
class Check:
    function: CheckFunction
    points: float


@dataclass
class Question:
    """An automatically graded question.

    Parameters
    ----------
    id : str, optional
        The grade id of its answer cell. `load_questions` sets it, by default, to the name of the
        variable that holds the question.
    title : str, optional
        Its name in feedback. Defaults to the id.
    lecture : str, optional
        What a student who lost points should read again.
    bans : sequence of str, optional
        Dotted names of the functions or modules that an answer may not call.
    seconds : float, optional
        The timeout for each call. Defaults to the course's.
    form_only : bool, default False
        Whether its self-check tests only the answer's form. It then reports "answered", not
        "passed".

    Examples
    --------
    >>> from missingkit.course.checks import Question
    >>> between = Question(title="Between-imputation variance", bans=["numpy.var"])
    >>> between.points
    0
    """

    id: str = ""
    title: str = ""
    lecture: str = ""
    bans: Sequence[str] = ()
    seconds: float | None = None
    form_only: bool = False
    checks: list[Check] = field(default_factory=list, init=False)
    selfchecks: list[CheckFunction] = field(default_factory=list, init=False)

    @property
    def points(self) -> float:
        """The sum of the checks' points."""
        return sum(check.points for check in self.checks)

    def check(self, points: float = 0) -> Callable[[CheckFunction], CheckFunction]:
        """Return a decorator that registers ``function(student, rng)`` as a check.

        ``student`` is a `Student`. ``rng`` is seeded by the student's id, the question's id and
        the function's name, so renaming the function changes every student's inputs.

        Parameters
        ----------
        points : float, default 0
            The check earns all of these points or none.

        Returns
        -------
        callable
            A decorator that returns the function unchanged.

        Examples
        --------
        >>> from missingkit.course.checks import Question, expect
        >>> question = Question("mean", "The mean")
        >>> @question.check(points=2)
        ... def check_mean(student, rng):
        ...     values = rng.normal(size=5)
        ...     expect(student.mean(values), values.mean())
        >>> question.points
        2
        """

        def register_check(function: CheckFunction) -> CheckFunction:
            self.checks.append(Check(function, points))
            return function

        return register_check

    def selfcheck(self) -> Callable[[CheckFunction], CheckFunction]:
        """Return a decorator that publishes ``function(student, rng)`` as a self-check.

        Use it in ``checks.py``. Students get the function's source, with the imports and literal
        constants that it uses, in a generated ``selfchecks.py``.

        Returns
        -------
        callable
            A decorator that returns the function unchanged.

        Examples
        --------
        >>> from missingkit.course.checks import Question, expect
        >>> mean = Question(title="The mean")
        >>> @mean.selfcheck()
        ... def check_two_values(student, rng):
        ...     expect(student.mean([1.0, 3.0]), 2)
        >>> len(mean.selfchecks)
        1
        """

        def register_selfcheck(function: CheckFunction) -> CheckFunction:
            self.selfchecks.append(function)
            return function

        return register_selfcheck


def load_questions(source: str | bytes, filename: str = "checks.py") -> dict[str, Question]:
    """Execute a file of checks, and return the questions that it defines.

    Parameters
    ----------
    source : str or bytes
        The file's contents.
    filename : str, default "checks.py"
        Its name in tracebacks and messages.

    Returns
    -------
    dict of str to Question
        The questions, by id.

    Raises
    ------
    CourseError
        If the file raises, repeats an id, or has a question with no check.

    Examples
    --------
    >>> from missingkit.course.checks import load_questions
    >>> source = '''
    ... from missingkit.course.checks import Question, expect
    ... count = Question(title="Missing values")
    ... @count.check(points=1)
    ... def check_count(student, rng):
    ...     expect(student["missing_count"], 3)
    ... '''
    >>> list(load_questions(source))
    ['count']
    """
    questions: dict[str, Question] = {}
    for name, question in execute_source(source, filename).items():
        if not isinstance(question, Question):
            continue
        question.id = question.id or name
        question.title = question.title or question.id
        if questions.setdefault(question.id, question) is not question:
            raise CourseError(f"{filename} has two questions with the id {question.id!r}.")
        if not question.checks:
            raise CourseError(f"In {filename}, question {question.id!r} has no check.")
    return questions


def execute_source(source: str | bytes, filename: str) -> dict[str, Any]:
    """Execute ``source`` as a module, and return its variables. Errors name ``filename``."""
    module = ModuleType("missingkit_checks")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except Exception as error:
        raise CourseError(f"{filename} does not load: {type(error).__name__}: {error}") from error
    return vars(module)
