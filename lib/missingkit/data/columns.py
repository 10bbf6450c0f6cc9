"""Encoding of columns of any dtype as floats, and validation of DataFrames."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items, require_labels

type Kind = Literal["numeric", "binary", "ordered", "unordered", "other"]

FORMATTED_NUMBER = re.compile(r"-?[$€£]?\d[\d.,]* ?[%€]?")  # such as 1,5 or $1,200 or 15%


@dataclass(frozen=True)
class Column:
    """A column's kind and levels. Numbers are encoded as themselves and levels as 0, 1, 2, ..."""

    name: Hashable
    kind: Kind
    dtype: Any
    levels: tuple[Any, ...] = ()

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("binary", "ordered", "unordered")

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind in "iu"

    def encode(self, series: pd.Series) -> np.ndarray:
        """Return the values as floats, with NaN where missing. The result may be a view."""
        if self.kind == "numeric":
            return convert_to_floats(series)
        if isinstance(self.dtype, pd.CategoricalDtype):
            codes = series.array.codes
        else:
            codes = pd.Index(self.levels, dtype=object).get_indexer(series.astype(object))
        return np.where(codes < 0, np.nan, codes)

    def encode_values(self, series: pd.Series) -> np.ndarray:
        """Encode a ``series`` of any dtype, with NaN for a value that the column cannot hold."""
        if self.kind == "numeric":
            return convert_to_floats(pd.to_numeric(series, errors="coerce"))
        return replace(self, dtype=np.dtype(object)).encode(series)

    def decode(self, values: np.ndarray) -> Any:
        """Convert one-dimensional encoded ``values``, none missing, to the column's dtype."""
        if self.kind == "numeric":
            decoded = np.rint(values) if self.is_integer else values
        elif isinstance(self.dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(values.astype(int), dtype=self.dtype)
        else:
            decoded = np.array(self.levels, dtype=object)[values.astype(int)]
        if isinstance(self.dtype, np.dtype):
            return decoded.astype(self.dtype)
        return pd.array(decoded, dtype=self.dtype)


def convert_to_floats(series: pd.Series) -> np.ndarray:
    """Return numbers of any dtype as floats, with NaN where missing. The result may be a view."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return np.asarray(series.values, dtype=float)  # several times faster than to_numpy
    return series.to_numpy(dtype=float, na_value=np.nan)


def infer_column(series: pd.Series) -> Column:
    """Infer a column's kind and levels from its dtype and values."""
    dtype = series.dtype
    if dtype.kind in "iuf":
        return Column(series.name, "numeric", dtype)
    if dtype.kind == "b":
        return Column(series.name, "binary", dtype, (False, True))
    if isinstance(dtype, pd.CategoricalDtype):
        levels, ordered = tuple(dtype.categories), dtype.ordered
    elif pd.api.types.is_string_dtype(dtype):
        inferred_type = pd.api.types.infer_dtype(series)
        if inferred_type in ("integer", "floating", "mixed-integer-float", "decimal"):
            return Column(series.name, "numeric", dtype)
        if inferred_type not in ("string", "boolean", "mixed", "mixed-integer", "empty"):
            return Column(series.name, "other", dtype)
        levels, ordered = tuple(sorted(series.dropna().unique(), key=str)), False
    else:
        return Column(series.name, "other", dtype)
    kind: Kind = "binary" if len(levels) <= 2 else "ordered" if ordered else "unordered"
    return Column(series.name, kind, dtype, levels)


def is_identifier(series: pd.Series) -> bool:
    """Return whether ``series`` is text with over 90% distinct values."""
    if series.dtype.kind != "O" or infer_column(series).kind != "unordered":
        return False
    return bool(series.nunique() > 0.9 * series.count())


def check_data_frame(data: pd.DataFrame) -> None:
    """Raise unless ``data`` is a nonempty DataFrame with unique column labels."""
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"The data must be a pandas DataFrame, not {type(data).__name__}.")
    if 0 in data.shape:
        raise ValueError(f"The data has no {'rows' if len(data) == 0 else 'columns'}.")
    if not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {format_items(repeated)}. Rename them.")


def check_count(name: str, count: Any, minimum: int, maximum: int) -> None:
    """Raise ValueError unless the argument ``name`` is an integer in [minimum, maximum]."""
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < minimum:
        raise ValueError(f"{name} must be a whole number, at least {minimum}, not {count!r}.")
    if int(count) > maximum:
        raise ValueError(f"{name} is {count:,}, and the limit is {maximum:,}.")


def require_columns(data: pd.DataFrame, labels: Iterable[Hashable]) -> None:
    """Raise ValueError if any of ``labels`` is not a column of ``data``."""
    require_labels(data.columns, labels)


def check_values(series: pd.Series) -> None:
    """Raise ValueError for infinite values, and for numbers that were parsed as text."""
    if series.dtype.kind == "f":
        infinite = np.isinf(convert_to_floats(series))
        if infinite.any():
            raise ValueError(
                f"Column {series.name!r} is infinite in row "
                f"{format_items(series.index[infinite])}. Correct those values, or set them to NaN."
            )
    elif pd.api.types.is_string_dtype(series.dtype):
        observed = series.dropna()
        is_text = pd.to_numeric(observed.astype(str), errors="coerce").isna().to_numpy()
        texts = observed[is_text]
        formatted = [text for text in texts.unique() if FORMATTED_NUMBER.fullmatch(str(text))]
        if len(formatted) > max(5, texts.nunique() / 2):
            raise ValueError(
                f"Column {series.name!r} holds numbers, but was read as text because of a comma or "
                f"a unit, as in {format_items(formatted, 3)}. Read the file with decimal=',' or "
                "thousands=',', or strip the unit. If the column is a set of categories, convert "
                "it with .astype('category')."
            )
        # Many distinct numbers and few distinct texts: "n/a" or "." denotes a missing value.
        if len(texts) and observed[~is_text].nunique() > texts.nunique():
            examples = [f"{text!r} in row {row}" for row, text in texts.drop_duplicates().items()]
            raise ValueError(
                f"Column {series.name!r} holds numbers, but was read as text because of "
                f"{', '.join(examples[:5])}. If these denote missing values, pass "
                f"na_values=[{format_items(texts.unique())}]. If the column is a set of "
                "categories, convert it with .astype('category')."
            )
