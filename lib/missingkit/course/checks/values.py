"""Comparing a student's result with the expected one."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from missingkit.course.checks.failure import Failure, Mistakes, raise_failure, require

type Shape = tuple[int | None, ...]

NAN_HINT = "Your result has a NaN where a number belongs."
NONE_HINT = "Your result is None. Is a `return` missing?"


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """The error that a correct answer may have, and the reason for it.

    Parameters
    ----------
    relative : float, default 0
        A proportion of the largest finite absolute value in the expected array.
    absolute : float, default 0
        Added to the relative part.
    reason : str
        Why a correct answer can differ by this much.

    Examples
    --------
    >>> from missingkit.course.checks import Tolerance, expect
    >>> expect(1.00005, 1, tolerance=Tolerance(relative=1e-4, reason="EM stops at 1e-6"))
    """

    relative: float = 0.0
    absolute: float = 0.0
    reason: str

    def allows(self, got: np.ndarray, expected: np.ndarray) -> bool:
        """Test whether two arrays agree within this tolerance. NaN equals NaN.

        Parameters
        ----------
        got, expected : numpy.ndarray
            Float arrays of the same shape.

        Returns
        -------
        bool
            True if every element agrees.

        Examples
        --------
        >>> import numpy as np
        >>> from missingkit.course.checks import ROUNDING
        >>> ROUNDING.allows(np.array([0.1 + 0.2]), np.array([0.3]))
        True
        """
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.0)
        max_error = self.absolute + self.relative * scale
        return bool(np.isclose(got, expected, rtol=0, atol=max_error, equal_nan=True).all())


ROUNDING = Tolerance(
    relative=1e-7, absolute=1e-12, reason="the same sums in another order round differently"
)


def expect(
    got: Any,
    expected: Any,
    hint: str = "Your result is not the expected one.",
    mistakes: Mistakes = None,
    tolerance: Tolerance = ROUNDING,
) -> None:
    """Require that a result equals the expected value, within a tolerance.

    Parameters
    ----------
    got : object
        The student's result.
    expected : object
        A number, string, array, Series or DataFrame, or a tuple or dict of them. Series and
        DataFrames are compared by position.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the result that it gives.
    tolerance : Tolerance, default ROUNDING
        The default allows a relative error of 1e-7.

    Raises
    ------
    Failure
        If the type, shape or values differ.

    Examples
    --------
    >>> from missingkit.course.checks import expect
    >>> expect((0.1 + 0.2, [1, 2]), (0.3, [1, 2]))
    >>> expect(2 / 3, 1, mistakes={"Divide by m - 1, not m.": 2 / 3})
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: Divide by m - 1, not m.
    """
    try:
        if _compare_values(got, expected, tolerance):
            return
    except Failure as failure:
        hint = failure.hint
    detail = f"Expected {_format_value(expected)}, but got {_format_value(got)}."
    raise_failure(lambda value: is_equal(got, value, tolerance), mistakes, hint, detail)


def is_equal(got: Any, expected: Any, tolerance: Tolerance = ROUNDING) -> bool:
    """Return whether ``got`` has the form of ``expected``, and its values within ``tolerance``."""
    try:
        return _compare_values(got, expected, tolerance)
    except Failure:
        return False


def numbers(
    got: Any, shape: Shape | int = (), holes: bool = False, infinite: bool = False
) -> np.ndarray:
    """Convert a result to a float array of a given shape, before a check computes with it.

    Parameters
    ----------
    got : object
        The student's result.
    shape : int or tuple of int or None, default ()
        The required shape, in which None allows any length. The default is a scalar.
    holes : bool, default False
        Whether to allow missing values (NaN).
    infinite : bool, default False
        Whether to allow infinite values.

    Returns
    -------
    numpy.ndarray
        The values as floats.

    Raises
    ------
    Failure
        If ``got`` is not numeric, has another shape, or has a value that is not allowed.

    Examples
    --------
    >>> from missingkit.course.checks import numbers
    >>> numbers([[1, 2], [3, float("nan")]], (None, 2), holes=True)
    array([[ 1.,  2.],
           [ 3., nan]])
    """
    values = to_floats(got, booleans=shape != ())
    values = _require_shape(values, (shape,) if isinstance(shape, int) else shape)
    require(holes or not np.isnan(values).any(), NAN_HINT)
    require(infinite or not np.isinf(values).any(), "Your result has an infinite value.")
    return values


def _compare_values(got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Return whether the values agree. Raise `Failure` if the type or shape differs."""
    if isinstance(expected, Mapping):
        got = got._asdict() if hasattr(got, "_fields") else got
        require(
            isinstance(got, Mapping | pd.Series) and all(key in got for key in expected),
            f"Your result should be a dict with the keys {', '.join(map(repr, expected))}.",
        )
        return all(_compare_values(got[key], expected[key], tolerance) for key in expected)
    if isinstance(expected, str) or expected is None:
        return isinstance(got, type(expected)) and got == expected
    if isinstance(expected, tuple) or not _is_numeric(expected):
        got, expected = _list_items(got), _list_items(expected)
        require(len(got) == len(expected), f"Your result should hold {len(expected)} values.")
        return all(_compare_values(*pair, tolerance) for pair in zip(got, expected, strict=True))
    target = to_floats(expected, booleans=True)
    allows_bool = np.asarray(expected).dtype == bool or target.ndim > 0
    values = _require_shape(to_floats(got, booleans=allows_bool), target.shape)
    require(not (np.isnan(values) & ~np.isnan(target)).any(), NAN_HINT)
    return tolerance.allows(values, target)


def to_floats(value: Any, booleans: bool) -> np.ndarray:
    """Return ``value`` as a float array. Booleans are accepted only if ``booleans``."""
    require(value is not None, NONE_HINT)
    failure = Failure(f"Your result should be made of numbers, but is a {_name_type(value)}.")
    try:
        is_pandas = isinstance(value, pd.Series | pd.DataFrame)
        array = value.to_numpy() if is_pandas else np.asarray(value)
    except ValueError, TypeError:
        raise failure from None
    if array.dtype == object:
        if not all(isinstance(item, Real | np.bool_) or item is pd.NA for item in array.flat):
            raise failure
        array = np.where(pd.isna(array), np.nan, array)
    elif array.dtype.kind not in ("biuf" if booleans else "iuf"):
        raise failure
    try:
        return array.astype(float)
    except OverflowError:
        raise Failure("Your result has numbers that are far too large.") from None


def _is_numeric(value: Any) -> bool:
    try:
        to_floats(value, booleans=True)
    except Failure:
        return False
    return True


def _list_items(value: Any) -> list[Any]:
    if isinstance(value, pd.DataFrame):
        return [column for _, column in value.items()]
    if isinstance(value, pd.Series | pd.Index | pd.Categorical):
        return [np.nan if pd.isna(item) is True else item for item in value]
    require(value is not None, NONE_HINT)
    is_sequence = isinstance(value, tuple | list) or np.ndim(value) > 0
    require(is_sequence, f"Your result should hold several values, but is a {_name_type(value)}.")
    return list(value)


def _require_shape(values: np.ndarray, shape: Shape) -> np.ndarray:
    if shape == ():
        require(values.size == 1, "Your result should be a single number.")
        return values.reshape(())
    lengths = zip(shape, values.shape, strict=False)
    if values.ndim != len(shape) or any(expected not in (None, got) for expected, got in lengths):
        # The hint omits the lengths: they differ between students, and may be part of an answer.
        axes = f"{len(shape)} dimension{'s' * (len(shape) > 1)}"
        problem = "another length" if values.ndim == len(shape) else axes
        raise Failure(
            f"Your result has the wrong shape: it should have {problem}.",
            f"Expected shape {shape}, but got {values.shape}.",
        )
    return values


def _name_type(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "truth value"
    return "tuple" if isinstance(value, tuple) else type(value).__name__


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_format_value, value[:10]))})"
    text = f"{value:.8g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 400 else text[:400] + "..."
