"""Convert one column of a CSV file from text to a dtype, without merging distinct values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.spreadsheets import FORMULA

MISSING_SPELLINGS = ("NA", "")  # the first is written, since R reads an empty cell as a level
BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
LEADING_ZERO = r"[+-]?0\d"


@dataclass(frozen=True)
class CellParser:
    """How to read the cells of the column ``name``."""

    name: str
    dtype: Any
    decimal: str
    keeps_spaces: bool = False

    def parse_cells(self, cells: np.ndarray) -> pd.Series:
        """Return ``cells``, an object array of text, as a Series of ``dtype``."""
        cleaned = [_clean_cell(cell, self.keeps_spaces) for cell in cells]
        text = pd.Series(cleaned, dtype=object, name=self.name)
        try:
            return self._convert_text(text).astype(self.dtype)
        except (TypeError, ValueError) as error:
            kind = "numbers" if self.dtype.kind in "iuf" else f"values of dtype {self.dtype}"
            raise ValueError(f"Column {self.name!r} holds {kind}, but: {error}") from None

    def _convert_text(self, text: pd.Series) -> pd.Series:
        dtype = self.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return _map_spellings(text, self._match_levels(text, dtype.categories))
        if dtype.kind == "b":
            return _map_spellings(text, {x: BOOLEANS.get(x.lower()) for x in set(text.dropna())})
        if dtype.kind == "f":
            return _normalize_decimals(text, self.decimal).astype(float)  # exact, unlike to_numeric
        if dtype.kind in "iu":
            text = _normalize_decimals(text, self.decimal)
            numbers = pd.to_numeric(text, dtype_backend="numpy_nullable")
            return numbers.astype("UInt64" if dtype.kind == "u" else "Int64")
        if dtype.kind == "M":
            return pd.to_datetime(text, format="ISO8601", utc=isinstance(dtype, pd.DatetimeTZDtype))
        return text

    def _match_levels(self, text: pd.Series, levels: pd.Index) -> dict[str, Any]:
        """Match each spelling to the level with that text, else to the only equivalent level."""
        exact = {str(level): level for level in levels}
        equivalents: dict[object, list[Any]] = {}
        for spelling, level in exact.items():
            equivalents.setdefault(self._normalize_spelling(spelling), []).append(level)
        matches = {}
        for spelling in set(text.dropna()):
            candidates = equivalents.get(self._normalize_spelling(spelling), [])
            matches[spelling] = exact.get(spelling, candidates[0] if len(candidates) == 1 else None)
        return matches

    def _normalize_spelling(self, spelling: str) -> object:
        """R and spreadsheets rewrite "007" as 7 and "true" as TRUE."""
        spelling = spelling.strip()
        try:
            return float(spelling.replace(self.decimal, "."))
        except ValueError:
            return spelling.lower() if spelling.lower() in BOOLEANS else spelling


def _clean_cell(cell: str, keeps_spaces: bool) -> str | None:
    """Return the text of ``cell`` without a formula guard, or None if it is missing."""
    if (stripped := cell.strip()) in MISSING_SPELLINGS:
        return None
    if cell[0] == "'" and FORMULA.match(cell, 1):
        return cell[1:]
    return cell if keeps_spaces else stripped


def _normalize_decimals(text: pd.Series, decimal: str) -> pd.Series:
    """Return ``text`` with a point as the decimal mark. A thousands mark stays invalid."""
    return text if decimal == "." else text.str.translate(str.maketrans(",.", ".,"))


def _map_spellings(text: pd.Series, values: dict[str, Any]) -> pd.Series:
    if unknown := sorted(spelling for spelling, value in values.items() if value is None):
        raise ValueError(f"{format_items(unknown)} is not in that dtype.")
    return pd.Series([values.get(spelling) for spelling in text], dtype=object, name=text.name)


def create_parser(
    name: str, cells: np.ndarray, dtype: Any, decimal: str, is_quoted: bool
) -> CellParser:
    """Return the parser of a column. ``cells`` decide its type if ``dtype`` does not."""
    dtype = pd.api.types.pandas_dtype(object if dtype is None else dtype)
    is_category = isinstance(dtype, pd.CategoricalDtype)
    if not (pd.api.types.is_object_dtype(dtype) or (is_category and dtype.categories is None)):
        return CellParser(name, dtype, decimal, keeps_spaces=dtype.kind == "O")
    inferred = pd.api.types.pandas_dtype(_infer_dtype(cells, decimal, is_quoted))
    parser = CellParser(name, inferred, decimal, is_quoted and inferred.kind == "O")
    if is_category:
        levels = parser.parse_cells(cells).dropna().astype(object).infer_objects()
        return replace(parser, dtype=levels.astype(dtype).dtype)
    return parser


def _infer_dtype(cells: np.ndarray, decimal: str, is_quoted: bool) -> str:
    cleaned = {_clean_cell(cell, keeps_spaces=False) for cell in cells}
    spellings = pd.Series(list(cleaned - {None}), dtype=object)
    if spellings.empty:
        return "float64"
    if is_quoted and not (decimal == "," and spellings.str.contains(",").all()):
        return "str"
    if set(spellings.str.lower()) <= {"true", "false"}:
        return "boolean" if None in cleaned else "bool"
    numbers = pd.to_numeric(_normalize_decimals(spellings, decimal), errors="coerce")
    # Codes such as "007", or "250.1" beside "250.10", would not survive as numbers.
    if numbers.hasnans or spellings.str.match(LEADING_ZERO).any():
        return "str"
    if spellings.str.fullmatch(r"\d+\.\d+0").any() and not numbers.is_unique:
        return "str"
    return "float64" if None in cleaned else numbers.dtype.name
