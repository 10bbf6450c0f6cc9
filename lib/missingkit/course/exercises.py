"""The self-check that follows each exercise in a lecture."""

from typing import Any

import numpy as np


def check_exercise(answer: Any, expected: Any, hint: str, tolerance: float = 1e-6) -> None:
    """Print whether ``answer`` is correct. It never raises, so the lecture runs on.

    Parameters
    ----------
    answer : object
        The student's numbers, text or bool. ``...`` means that there is no answer yet.
    expected : object or callable
        The correct value, or a function with no arguments that computes it on demand.
    hint : str
        Shown after a wrong answer.
    tolerance : float, default 1e-6
        The absolute error that is accepted in each number.

    Examples
    --------
    >>> from missingkit.course.exercises import check_exercise
    >>> check_exercise(..., 0.25, "Divide by n.")
    Not answered yet.
    >>> check_exercise(0.5, 0.25, "Divide by n.")
    Not yet correct. Divide by n.
    >>> check_exercise(" mar", "MAR", "What does missingness depend on?")
    Correct.
    """
    if answer is ... or answer is None:
        print("Not answered yet.")
        return
    expected = expected() if callable(expected) else expected
    print("Correct." if _is_equal(answer, expected, tolerance) else f"Not yet correct. {hint}")


def _is_equal(answer: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, str):
        return str(answer).strip().casefold() == expected.casefold()
    try:
        values, expected = (np.squeeze(np.asarray(x, dtype=float)) for x in (answer, expected))
    except TypeError, ValueError:
        return False
    return values.shape == expected.shape and np.allclose(values, expected, 0, tolerance, True)
