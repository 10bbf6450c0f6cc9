"""Replacements for a solution's functions that compute nothing, and must earn nothing."""

from collections.abc import Callable
from typing import Any

import pandas as pd

type StubBuilder = Callable[[Callable[..., Any]], Callable[..., Any]]  # takes the solution


def _fill_like(value: Any, number: float) -> Any:
    """Return a structure of the same shape as ``value``, filled with ``number``."""
    if isinstance(value, dict):
        return {key: _fill_like(item, number) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return tuple(_fill_like(item, number) for item in value)
    try:
        return value * 0 + number
    except TypeError:
        return number


def _build_constant_stub(value: object) -> StubBuilder:
    return lambda solution: lambda *args, **kwargs: value


def _build_shaped_stub(number: float) -> StubBuilder:
    return lambda solution: lambda *args, **kwargs: _fill_like(solution(*args, **kwargs), number)


TRIVIAL_ANSWERS: dict[str, StubBuilder] = {
    "None": _build_constant_stub(None),
    "False": _build_constant_stub(False),
    "True": _build_constant_stub(True),
    "NaN": _build_constant_stub(float("nan")),
    "0": _build_constant_stub(0.0),
    "1": _build_constant_stub(1.0),
    "text": _build_constant_stub("1"),
    "an empty list": _build_constant_stub([]),
    "a ragged tuple": _build_constant_stub(([1.0, 2.0], [[3.0]])),
    "a dict": _build_constant_stub({"a": 1.0}),
    "an empty DataFrame": _build_constant_stub(pd.DataFrame()),
    "infinities of the right shape": _build_shaped_stub(float("inf")),
    "huge numbers of the right shape": _build_shaped_stub(1e308),
    "zeros of the right shape": _build_shaped_stub(0.0),
    "ones of the right shape": _build_shaped_stub(1.0),
    "the first argument": lambda solution: lambda *args, **kwargs: [*args, *kwargs.values()][0],
}
