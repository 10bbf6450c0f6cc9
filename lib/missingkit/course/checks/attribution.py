"""Decides whether an exception in a check comes from the check or from the student's result."""

import dis
from collections.abc import Mapping
from numbers import Integral, Real
from types import TracebackType
from typing import Any

import numpy as np
import pandas as pd

from missingkit.course.checks.questions import Check, Question
from missingkit.course.errors import CourseError

CONSTANT_OPCODES = ("LOAD_GLOBAL", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
VALUE_ERRORS = (ArithmeticError, ValueError, IndexError)  # a degenerate value can cause these


class CheckError(CourseError):
    """A check failed for a reason other than the student's answer."""

    @classmethod
    def from_exception(cls, question: Question, check: Check, error: Exception) -> CheckError:
        return cls(
            f"The check {check.function.__name__} of question {question.id!r} raised "
            f"{type(error).__name__}: {str(error)[:300]} ({format_location(check, error)})."
        )


def format_location(check: Check, error: Exception) -> str:
    """Return the file and line of the innermost frame of ``error`` in the check's file."""
    entry = _find_innermost_entry(check, error)
    filename = check.function.__code__.co_filename
    return f"{filename}, line {entry.tb_lineno}" if entry else filename


def is_independent_of_results(check: Check, error: Exception) -> bool:
    """Return True if ``error`` is an unknown name, or its expression reads no local variable."""
    if isinstance(error, AssertionError | UnboundLocalError):
        return False
    if isinstance(error, NameError | ImportError):
        return True
    if (entry := _find_innermost_entry(check, error)) is None:
        return False
    instructions = list(dis.get_instructions(entry.tb_frame.f_code))
    spans = {instruction.offset: _get_span(instruction) for instruction in instructions}
    start, end = spans[max(offset for offset in spans if offset <= entry.tb_lasti)]
    inner = [i for i in instructions if start <= spans[i.offset][0] and spans[i.offset][1] <= end]
    is_whole_expression = any(
        instruction.opname in CONSTANT_OPCODES and spans[instruction.offset][0] == start
        for instruction in inner
    )
    return is_whole_expression and not any(i.opcode in (*dis.haslocal, *dis.hasfree) for i in inner)


def is_malformed(result: Any, expected: Any, error: Exception) -> bool:
    """Return True if ``result`` differs from the solution's in a way that explains ``error``.

    A different type, length, shape or label can explain any error. A degenerate value, such as
    NaN, zero or a constant array, explains only a numerical one.
    """
    if isinstance(expected, Mapping):
        if not isinstance(result, Mapping) or not expected.keys() <= result.keys():
            return True
        return any(is_malformed(result[key], value, error) for key, value in expected.items())
    if isinstance(expected, tuple | list):
        if not isinstance(result, type(expected)) or len(result) != len(expected):
            return True
        return any(is_malformed(*pair, error) for pair in zip(result, expected, strict=True))
    if isinstance(expected, Real) and isinstance(result, Real):
        if isinstance(expected, Integral) and not isinstance(result, Integral):
            return True
    elif type(result) is not type(expected):
        return True
    elif isinstance(expected, str):
        return result != expected and isinstance(error, LookupError | ValueError)
    elif not isinstance(expected, np.ndarray | pd.Series | pd.DataFrame):
        return False
    elif _describe_layout(result) != _describe_layout(expected):
        return True
    return isinstance(error, VALUE_ERRORS) and bool(
        _find_degeneracies(result) - _find_degeneracies(expected)
    )


def _describe_layout(array: Any) -> tuple[Any, ...]:
    dtypes = array.dtypes if isinstance(array, pd.DataFrame) else [array.dtype]
    labels = [list(map(str, axis)) for axis in getattr(array, "axes", [])]
    return array.shape, [dtype.kind for dtype in dtypes], labels


def _find_degeneracies(value: Any) -> set[str]:
    if isinstance(value, pd.DataFrame):
        columns = enumerate(value.items())
        return {f"{i} {name}" for i, (_, column) in columns for name in _find_degeneracies(column)}
    try:
        numbers = np.asarray(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        return {"not numeric"}
    conditions = {
        "not finite": not np.isfinite(numbers).all(),
        "zero": (numbers == 0).any(),
        "negative": (numbers < 0).any(),
        "constant": numbers.size > 1 and (numbers == numbers[0]).all(),
    }
    return {name for name, holds in conditions.items() if holds}


def _find_innermost_entry(check: Check, error: Exception) -> TracebackType | None:
    innermost, entry = None, error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == check.function.__code__.co_filename:
            innermost = entry
        entry = entry.tb_next
    return innermost


def _get_span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the (line, column) at which the instruction's source starts, and where it ends."""
    line, end_line, column, end_column = (n or 0 for n in instruction.positions or (0, 0, 0, 0))
    return (line, column), (end_line, end_column)
