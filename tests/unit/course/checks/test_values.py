"""Comparing a result with the expected value."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from missingkit.course.checks import Tolerance, expect, numbers
from tests.support.checks import get_hint

MIXED = pd.DataFrame({"x": [1.5, np.nan], "g": ["a", None]})


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (np.array([2]), 2.0),
        (np.inf, np.inf),
        ([1, np.nan], np.array([1, np.nan])),
        (pd.Series([1, None], dtype="Int64", index=[7, 7]), [1, np.nan]),
        (np.array([1.0, 2]), (1, 2)),
        (pd.Series({"b": 2, "a": 1}), {"a": 1, "b": 2}),
        (namedtuple("Pair", "a b")(1, 2), {"a": 1, "b": 2}),
        ([0, 1], np.array([False, True])),
        (np.True_, True),
        (MIXED.copy(), MIXED),
    ],
)
def test_expect_accepts_equivalent_types(got, expected):
    assert get_hint(expect, got, expected) is None


@pytest.mark.parametrize(
    ("got", "expected", "expected_text"),
    [
        (False, 0.0, "truth value"),
        (True, 1.0, "truth value"),
        (None, 0.0, "return"),
        (np.nan, 0.0, "NaN"),
        ("1", 1.0, "numbers"),
        (1 + 1j, 1.0, "numbers"),
        pytest.param(10**400, 1.0, "too large", id="huge"),
        (1.0, [1.0, 1.0], "1 dimension"),
        ([[1.0], [1.0]], [1.0, 1.0], "1 dimension"),
        ([], [1.0], "length"),
        ([[1], [1, 2]], [1.0, 1.0], "numbers"),
        ((1, 2, 3), (1, 2), "2 values"),
        ({"a": 1}, {"a": 1, "b": 2}, "'b'"),
        (1e300, np.inf, "not the expected"),
        ([1, 0], [1, np.nan], "not the expected"),
        ([1.001, np.inf], [1, np.inf], "not the expected"),
        (MIXED.assign(g=["b", None]), MIXED, "not the expected"),
    ],
)
def test_expect_hint_names_cause(got, expected, expected_text):
    assert expected_text in get_hint(expect, got, expected)


@given(arrays(float, array_shapes(min_dims=0), elements=st.floats(-1e9, 1e9)))
def test_expect_tolerates_only_rounding_error(x):
    assert get_hint(expect, x * (1 + 1e-12), x) is None
    assert get_hint(expect, x + 1e-4 * (1 + np.abs(x).max()), x) is not None


def test_expect_matches_mistakes_of_any_shape():
    mistakes = {"Too small.": 1, "Sum them.": [1, 2]}
    assert get_hint(expect, 1, 3, "Other.", mistakes) == "Too small."
    assert get_hint(expect, [1, 2], 3, "Other.", mistakes) == "Sum them."
    assert get_hint(expect, 2, 3, "Other.", mistakes) == "Other."


def test_tolerance_requires_reason():
    with pytest.raises(TypeError):
        Tolerance(relative=0.1)
    assert get_hint(expect, 1.05, 1, tolerance=Tolerance(relative=0.1, reason="a search")) is None


def test_numbers_validates_shape_and_missing_values():
    assert numbers([[1, 2]], (None, 2)).tolist() == [[1, 2]]
    assert "shape" in get_hint(numbers, [[1, 2]], (None, 3))
    assert "NaN" in get_hint(numbers, [np.nan], 1)
    assert get_hint(numbers, [np.nan], 1, holes=True) is None
