"""Convert and validate the data of a Stan program."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import stanli

from missingkit._utils.messages import format_items

INT_MAX = 2**31 - 1  # in Stan


def convert_data(data: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return ``data`` as numeric arrays, with whole numbers as integers.

    Stan promotes an integer to a real but not the reverse, so ``3.0`` then suits either type.
    """
    if not isinstance(data, Mapping):
        raise TypeError(f"data must be a dict of Stan's variables, not a {type(data).__name__}.")
    return {name: _convert_variable(name, value) for name, value in data.items()}


def _convert_variable(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The data {name!r} is not a rectangular array: {error}") from None
    missing_mask = np.asarray(pd.isna(array))
    if isinstance(value, np.ma.MaskedArray):
        missing_mask = missing_mask | np.ma.getmaskarray(value)
    if missing_mask.any():  # Stan would accept a NaN, and fail later without naming it
        raise ValueError(
            f"The data {name!r} has missing values{_locate_rows(value, missing_mask)}, which Stan "
            "cannot take. Pass the observed values, and make the rest parameters or sum them out."
        )
    if array.dtype.kind == "O" and all(isinstance(x, int | float | np.number) for x in array.flat):
        array = array.astype(float)  # from a DataFrame with mixed or nullable dtypes
    is_whole = array.dtype.kind == "f" and np.all(array == array.round().clip(-INT_MAX, INT_MAX))
    return array.astype(int) if is_whole or array.dtype.kind == "b" else array


def _locate_rows(value: Any, missing_mask: np.ndarray) -> str:
    if missing_mask.ndim == 0:
        return ""
    indices = np.flatnonzero(missing_mask.reshape(len(missing_mask), -1).any(axis=1))
    if isinstance(value, pd.Series | pd.DataFrame):
        return f" in row {format_items(value.index[indices])}"
    return f" in row {format_items(indices)} (counting from 0)"


def check_shapes(mir: str, data: Mapping[str, np.ndarray]) -> None:
    """Raise ValueError if an array's shape is not the one that the program ``mir`` declares.

    stanli compares only the number of elements, and so would read a 2 x 3 array as a 3 x 2 one.
    It has no query for a declared shape, but states it when the number of elements is wrong.
    """
    for name, array in data.items():
        if array.size == 0 or array.dtype.kind == "O":
            continue
        try:
            stanli.Model(mir=mir, data={**data, name: np.zeros(array.size + 1, int)})
        except RuntimeError as error:
            pattern = rf"variable name={re.escape(name)};.*dims declared=\(([\d,]*)\)"
            if match := re.search(pattern, str(error)):
                declared = tuple(int(size) for size in match[1].split(",") if size)
                if declared != array.shape:
                    raise ValueError(
                        f"The data {name!r} has shape {array.shape}, but the program declares "
                        f"shape {declared}."
                    ) from None
