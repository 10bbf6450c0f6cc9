"""Serializes values as JSON. Unlike unpickling, decoding runs none of the sender's code.

None, booleans, numbers and strings encode as themselves. Anything else is ``[tag, part, ...]``.
"""

import base64
import dataclasses
import datetime
import numbers
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, MappingView
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from missingkit.course.sandbox.channel import MAX_MESSAGE_BYTES, TOO_LARGE
from missingkit.course.sandbox.errors import NotSerializable
from missingkit.course.sandbox.records import Record, convert_dataclass, create_tuple_type

MAX_DEPTH = 32
MAX_KEYS = 20_000  # of a dict or set, where colliding keys would cost quadratic time
JSON_TYPES = {type(None), bool, int, float, str}
NUMPY_DTYPE = re.compile(r"[<>|]([biufcSU]\d+|[mM]8(\[\w+\])?)")
PANDAS_DTYPE = re.compile(
    r"U?Int\d+|Float\d+|boolean|str|string|period\[[\w-]+\]|interval\[\w+, \w+\]"
    r"|datetime64\[\w+, (?!dateutil)\w[\w/+:-]*\]"
)


@dataclasses.dataclass(frozen=True)
class Rng:
    """An argument that the function receives as ``np.random.default_rng(seed)``.

    Parameters
    ----------
    seed : int
        The generator's seed.

    Examples
    --------
    >>> from missingkit.course.sandbox import LocalKernel, Rng
    >>> LocalKernel({"draw": lambda rng: round(rng.random(), 3)}).call("draw", [Rng(1)])
    0.512
    """

    seed: int


@dataclasses.dataclass(frozen=True)
class Variable:
    """An argument that the function receives as the student's variable ``name``."""

    name: str


def list_generators(args: Iterable[Any], kwargs: Mapping[str, Any]) -> list[np.random.Generator]:
    """Return the random generators among a call's arguments."""
    return [value for value in (*args, *kwargs.values()) if isinstance(value, np.random.Generator)]


def encode(value: Any, encode_extra: Callable[[Any], Any] | None = None) -> Any:
    """Convert ``value`` to JSON types. ``encode_extra`` encodes other types, or returns None."""
    remaining_bytes = MAX_MESSAGE_BYTES

    def visit(value: Any, depth: int) -> Any:
        nonlocal remaining_bytes
        if type(value) in JSON_TYPES:
            return value
        if depth > MAX_DEPTH:
            raise NotSerializable("Your result is nested too deeply to be checked.")
        if isinstance(value, (list, tuple, range, np.ndarray)):
            remaining_bytes -= value.nbytes if isinstance(value, np.ndarray) else 16 * len(value)
            if remaining_bytes < 0:
                raise NotSerializable(TOO_LARGE)

        if encode_extra and (encoded := encode_extra(value)) is not None:
            return encoded
        tag, parts = _split_value(value)
        parts = [part if type(part) in JSON_TYPES else visit(part, depth + 1) for part in parts]
        return parts[0] if tag is None else [tag, *parts]

    return visit(value, 0)


def _split_value(value: Any) -> tuple[str | None, Any]:
    """Return the tag of ``value``, and the parts from which ``BUILDERS[tag]`` rebuilds it."""
    match value:
        case np.ma.MaskedArray():
            return _split_value(np.ma.filled(value.astype(float), np.nan))
        case np.ndarray() if value.dtype.kind in "OT":
            return "objects", [value.shape, np.asarray(value).ravel().tolist()]
        case np.ndarray() if NUMPY_DTYPE.fullmatch(value.dtype.str):
            text = base64.b64encode(np.asarray(value).tobytes()).decode("ascii")
            return "array", [value.dtype.str, text, *value.shape]
        case np.float64():
            return "float64", [float(value)]
        case np.generic():
            return "scalar", [np.asarray(value)]
        case pd.DataFrame():
            columns = [_get_values(column) for _, column in value.items()]
            return "frame", [value.index, value.columns, *columns]
        case pd.Series():
            return "series", [_get_values(value), value.index, value.name]
        case pd.RangeIndex():
            return "range_index", [value.start, value.stop, value.step, value.name]
        case pd.MultiIndex():
            return "multi_index", [value.get_level_values(i) for i in range(value.nlevels)]
        case pd.Index():
            return "index", [_get_values(value), value.name]
        case pd.Categorical():
            return "categorical", [value.codes, value.categories, bool(value.ordered)]
        case pd.api.extensions.ExtensionArray() if PANDAS_DTYPE.fullmatch(str(value.dtype)):
            return "extension", [str(value.dtype), value.tolist()]
        case pd.api.extensions.ExtensionArray():
            return _split_value(np.asarray(value))
        case _ if value is pd.NA or value is pd.NaT:
            return "missing", [value is pd.NA]
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
        case pd.Period():
            return "period", [value.ordinal, value.freqstr]
        case datetime.date():
            return "time" if isinstance(value, datetime.datetime) else "date", [value.isoformat()]
        case datetime.timedelta():
            return "duration", [pd.Timedelta(value).to_timedelta64()]
        case Rng():
            return "rng", [int(value.seed)]
        case np.random.Generator() if type(value.bit_generator) is np.random.PCG64:
            state = value.bit_generator.state
            return "generator", [*state["state"].values(), state["has_uint32"], state["uinteger"]]
        case np.random.Generator() | np.random.RandomState():
            return "rng", [int.from_bytes(value.bytes(16))]
        case str():
            return None, [str.__str__(value)]
        case numbers.Integral():
            return None, [int(value)]
        case numbers.Real() | Decimal():
            return None, [float(value)]
        case complex():
            return "complex", [value.real, value.imag]
        case bytes() | bytearray():
            return "bytes", [base64.b64encode(value).decode("ascii")]
        case tuple() if hasattr(value, "_fields"):
            return "namedtuple", [list(value._fields), *value]
        case tuple():
            return "tuple", value
        case list() | range() | deque() | MappingView():
            return "list", value
        case set() | frozenset():
            return "frozenset" if isinstance(value, frozenset) else "set", value
        case Mapping():
            return "record" if isinstance(value, Record) else "dict", [[*value], [*value.values()]]
        case SimpleNamespace():
            return _split_value(Record(vars(value)))
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return _split_value(convert_dataclass(value))
    raise NotSerializable(
        f"Your result holds a {type(value).__name__}, which cannot be checked. "
        "Return numbers, text, lists, dicts, arrays or DataFrames."
    )


def _get_values(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def decode(encoded: Any, extra_builders: Mapping[str, Callable] | None = None) -> Any:
    """Invert `encode` on untrusted input. ``extra_builders`` handles additional tags."""
    builders = {**BUILDERS, **extra_builders} if extra_builders else BUILDERS

    def visit(node: Any, depth: int) -> Any:
        if type(node) in JSON_TYPES:
            return node
        _require_valid(type(node) is list and depth <= MAX_DEPTH)
        parts = [part if type(part) in JSON_TYPES else visit(part, depth + 1) for part in node[1:]]
        return builders[node[0]](*parts)

    try:
        return visit(encoded, 0)
    except Exception as error:
        raise NotSerializable("Your result is too large or too unusual to be checked.") from error


def _require_valid(condition: object) -> None:
    if not condition:
        raise ValueError("The encoded value is malformed or exceeds a size limit.")


def _reshape_array(flat: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Reshape ``flat``, and reject an empty array whose other dimensions are very large."""
    _require_valid(flat.size or np.prod([float(size) for size in shape if size]) <= 1e6)
    return flat.reshape(shape)


def _build_array(dtype: str, text: str, *shape: int) -> np.ndarray:
    _require_valid(NUMPY_DTYPE.fullmatch(dtype))
    flat = np.frombuffer(base64.b64decode(text), dtype).copy()
    _require_valid(flat.dtype.kind != "U" or (flat.view(dtype[0] + "u4") <= 0x10FFFF).all())
    return _reshape_array(flat, shape)


def _build_object_array(shape: tuple[int, ...], items: list[Any]) -> np.ndarray:
    _require_valid(type(items) is list)
    return _reshape_array(np.fromiter(items, object), shape)


def _build_extension_array(dtype: str, values: list[Any]) -> Any:
    _require_valid(type(values) is list and PANDAS_DTYPE.fullmatch(dtype))
    return pd.array(values, dtype=dtype)


def _build_range_index(start: int, stop: int, step: int, name: Any) -> pd.Index:
    _require_valid(len(range(start, stop, step)) <= MAX_MESSAGE_BYTES // 8)
    return pd.RangeIndex(start, stop, step, name=name)


def _build_series(values: Any, index: pd.Index, name: Any = None) -> pd.Series:
    _require_valid(values.shape == index.shape)  # a single value would be repeated down the index
    return pd.Series(values, index=index, name=name, dtype=values.dtype, copy=False)


def _build_frame(index: pd.Index, labels: pd.Index, *columns: Any) -> pd.DataFrame:
    _require_valid(all(values.shape == index.shape for values in columns))
    rows = pd.RangeIndex(len(index))
    # pandas would infer a new dtype for an object array.
    arrays = [_build_series(array, rows) if array.dtype == object else array for array in columns]
    frame = pd.DataFrame(dict(enumerate(arrays)), index=rows)
    frame.index, frame.columns = index, labels
    return frame


def _build_multi_index(*levels: pd.Index) -> pd.MultiIndex:
    _require_valid(sum(map(len, levels)) <= MAX_MESSAGE_BYTES // 8)
    return pd.MultiIndex.from_arrays(levels)


def _build_generator(state: int, inc: int, has_uint32: int, uinteger: int) -> np.random.Generator:
    bit_generator = np.random.PCG64(state)
    bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": inc | 1},  # an even increment can yield only zeros
        "has_uint32": has_uint32,
        "uinteger": uinteger,
    }
    return np.random.Generator(bit_generator)


def _validate_keys(keys: Any) -> Any:
    _require_valid(type(keys) in (list, tuple) and len(keys) <= MAX_KEYS)
    return keys


BUILDERS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(_validate_keys(items)),
    "frozenset": lambda *items: frozenset(_validate_keys(items)),
    "dict": lambda keys, values: dict(zip(_validate_keys(keys), values, strict=True)),
    "record": lambda keys, values: Record(zip(_validate_keys(keys), values, strict=True)),
    "namedtuple": lambda fields, *items: create_tuple_type(*_validate_keys(fields))(*items),
    "complex": complex,
    "bytes": lambda text: base64.b64decode(text),
    "float64": lambda number: np.float64(float(number)),
    "scalar": lambda array: array.reshape(())[()],
    "array": _build_array,
    "objects": _build_object_array,
    "extension": _build_extension_array,
    "categorical": lambda codes, levels, ordered: pd.Categorical.from_codes(codes, levels, ordered),
    "range_index": _build_range_index,
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "multi_index": _build_multi_index,
    "series": _build_series,
    "frame": _build_frame,
    "missing": lambda is_na: pd.NA if is_na else pd.NaT,
    "interval": pd.Interval,
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "time": lambda text: pd.to_datetime(text[:], format="ISO8601"),
    "date": datetime.date.fromisoformat,
    "duration": pd.Timedelta,
    "rng": lambda seed: np.random.default_rng(int(seed)),
    "generator": _build_generator,
}
