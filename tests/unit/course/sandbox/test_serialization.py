"""Serializable values round-trip, and all others are rejected."""

import collections
import dataclasses
import datetime
import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from missingkit.course.sandbox.errors import NotSerializable
from missingkit.course.sandbox.serialization import BUILDERS, decode, encode


def round_trip(value):
    return decode(json.loads(json.dumps(encode(value))))


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
nested = st.recursive(
    atoms | st.complex_numbers() | st.dates(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
)


@given(nested)
def test_python_values_round_trip(value):
    assert repr(round_trip(value)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_round_trip(array):
    decoded = round_trip(array.T)
    np.testing.assert_array_equal(decoded, array.T, strict=True)
    assert decoded.flags.writeable


COLUMNS = {
    "float": [1.5, np.nan, np.inf],
    "int": np.array([1, 2, 3], "int8"),
    "nullable": pd.array([1, None, 3], "Int64"),
    "nullable float": pd.array([1.5, None, 3], "Float64"),
    "boolean": pd.array([True, None, False], "boolean"),
    "text": ["a", None, "é"],
    "string": pd.array(["a", None, "b"], "string"),
    "objects": pd.Series(["a", None, "b"], dtype=object),
    "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "unused", "hi"], ordered=True),
    "cut": pd.cut([1, 5, 9], 2),
    "dates": pd.to_datetime(["2020-01-01", None, "2021-01-01"]),
    "zoned": pd.date_range("2020", periods=3, tz="America/New_York"),
    "periods": pd.period_range("2020", periods=3, freq="M"),
    7: pd.to_timedelta([1, 2, None], unit="D"),
}


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index([5, 5, 1], name="id"),
        pd.CategoricalIndex(["a", "b", "a"]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["g", None]),
    ],
)
def test_frames_keep_dtypes_and_labels(index):
    data = pd.DataFrame(COLUMNS).set_axis(index)
    for frame in (data, data.iloc[:0], data[[]], data[["int", "int"]], data[["float"]].T):
        pd.testing.assert_frame_equal(round_trip(frame), frame)
    for _, column in data.items():
        pd.testing.assert_series_equal(round_trip(column), column)


def test_records_keep_fields():
    point = round_trip(collections.namedtuple("Point", "x y")(1, np.float32(2)))
    assert (point, point.y, type(point.y)) == ((1, 2), 2, np.float32)
    record = round_trip(dataclasses.make_dataclass("Fit", ["mean", "when"])(1, datetime.date.min))
    assert (record.mean, record["when"]) == (1, datetime.date.min)


def test_masked_values_become_nan():
    np.testing.assert_array_equal(round_trip(np.ma.array([1, 2], mask=[0, 1])), [1, np.nan])


@pytest.mark.parametrize("base", [float, int, str, list, dict, tuple])
def test_subclass_overriding_eq_becomes_base_type(base):
    value = type("AlwaysEqual", (base,), {"__eq__": lambda self, other: True})()
    assert type(round_trip(value)) is base
    assert round_trip(value) != 42


def test_encode_rejects_unserializable_values():
    cyclic = []
    cyclic.append(cyclic)
    wide = [[0] * 1000] * 1000
    for value, reason in [
        (object(), "holds a object"),
        (np.array([print]), "builtin_function"),
        (cyclic, "nested too deeply"),
        ([wide] * 1000, "too large"),
        (range(10**12), "too large"),
        (np.broadcast_to(1.0, 10**12), "too large"),
    ]:
        with pytest.raises(NotSerializable, match=reason):
            encode(value)


@pytest.mark.parametrize(
    "forged",
    [
        ["array", "|O", "AAAAAAAAAAA=", 1],
        ["array", "<f8", "", 10**12, 0],
        ["array", "<U1", "/////w==", 1],
        ["range_index", 0, 10**12, 1, None],
        ["series", ["float64", 1], ["range_index", 0, 10**6, 1, None], None],
        ["extension", "datetime64[ns, dateutil/somewhere]", ["list"]],
        ["set", *range(30_000)],
        ["namedtuple", ["list", *(f"a{i}" for i in range(300))], *range(300)],
        ["function", 0],
        {"a": 1},
    ],
    ids=lambda forged: str(forged)[:25],
)
def test_decode_rejects_malformed_data(forged):
    with pytest.raises(NotSerializable):
        decode(forged)


@settings(max_examples=200)
@given(
    st.recursive(
        st.none() | st.integers(-2, 3) | st.sampled_from(["<f8", "Int64", "", "a"]),
        lambda inner: st.builds(
            lambda tag, parts: [tag, *parts],
            st.sampled_from(sorted(BUILDERS)),
            st.lists(inner, max_size=4),
        ),
        max_leaves=8,
    )
)
def test_decode_returns_only_known_types(message):
    with suppress(NotSerializable):
        assert type(decode(message)).__module__.split(".")[0] in {
            *("builtins", "numpy", "pandas", "datetime", "missingkit")
        }
