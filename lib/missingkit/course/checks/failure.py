"""The exceptions of a failed check, and the selection of its hint."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

type Mistakes = Mapping[str, Any] | None  # maps a hint to the result of that mistake


class Failure(Exception):
    """Raised when an answer fails a check.

    Parameters
    ----------
    hint : str
        The message that the student sees.
    detail : str, optional
        Additional text, such as the expected value, that only a self-check shows.

    Examples
    --------
    >>> from missingkit.course.checks import Failure
    >>> Failure("Divide by m - 1.", detail="Expected 1, but got 0.67.").hint
    'Divide by m - 1.'
    """

    def __init__(self, hint: str, detail: str = "") -> None:
        super().__init__(hint)
        self.hint = hint
        self.detail = detail


class StanError(Exception):
    """Stan rejected a student's program. The message quotes that program."""


def require(condition: object, hint: str) -> None:
    """Require that a condition holds.

    Parameters
    ----------
    condition : object
        Tested for truth.
    hint : str
        The message for the student if it is false.

    Raises
    ------
    Failure
        If ``condition`` is false.

    Examples
    --------
    >>> from missingkit.course.checks import require
    >>> require(-0.5 >= 0, "A variance cannot be negative.")
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: A variance cannot be negative.
    """
    if not condition:
        raise Failure(hint)


def raise_failure(matches: Callable, mistakes: Mistakes, hint: str, detail: str = "") -> NoReturn:
    """Raise `Failure` with the hint of the first mistake that ``matches``, or else ``hint``."""
    hints = (text for text, value in (mistakes or {}).items() if matches(value))
    raise Failure(next(hints, hint), detail)
