"""The expressions in ``derived`` and ``skip_rules``, evaluated by ``pandas.eval``."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from types import CodeType

import numpy as np
import pandas as pd

from missingkit.data.columns import Column

type Values = dict[Hashable, np.ndarray]  # encoded columns, with rows on the last axis

# A string, a name in backticks, or a bare name: without a method that is called on it.
TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`(?P<quoted>[^`]*)`"""
    r"|(?<![\w.])(?!np\.)(?P<bare>[^\W\d]\w*+(?:\.\w++(?!\())*+)(?!\()"
)
OPERAND = r"(?:column_\d+_|[-+*/(). \de])++"
ARITHMETIC = re.compile(rf"{OPERAND}|(?!.*\(){OPERAND}(?:[<>=!]=|[<>]){OPERAND}")
MAX_LEVEL_COMBINATIONS = 10_000


@lru_cache(maxsize=256)
def _compile_code(code: str) -> CodeType:
    return compile(f"1.0 * ({code})", "<expression>", "eval")


def replace_columns(text: str, replacements: Mapping[Hashable, str]) -> str:
    """Replace each reference to a column in an expression or formula."""
    by_name = {str(label): replacement for label, replacement in replacements.items()}
    return TOKEN.sub(lambda match: by_name.get(match["quoted"] or match["bare"], match[0]), text)


def find_columns(text: str, labels: Iterable[Hashable]) -> list[Hashable]:
    """Return those of ``labels`` that an expression or formula references."""
    names = {match["quoted"] or match["bare"] for match in TOKEN.finditer(text)}
    return [label for label in labels if str(label) in names]


def quote_label(label: Hashable) -> str:
    """Return ``label`` as a reference in an expression."""
    return str(label) if str(label).isidentifier() else f"`{label}`"


class Expression:
    """A function of the ``sources`` columns in one row."""

    def __init__(self, text: str, columns: Mapping[Hashable, Column]) -> None:
        self.text = text
        self.sources = find_columns(text, columns)
        self.columns = {f"column_{i}_": columns[label] for i, label in enumerate(self.sources)}
        self.code = replace_columns(text, dict(zip(self.sources, self.columns, strict=True)))
        # Solving evaluates an expression thousands of times, and pandas.eval takes a millisecond.
        is_numeric = all(column.kind == "numeric" for column in self.columns.values())
        self.is_arithmetic = is_numeric and bool(ARITHMETIC.fullmatch(self.code))

    def evaluate(self, values: Mapping[Hashable, np.ndarray]) -> np.ndarray:
        """Return the result as floats, with NaN where a source is missing."""
        arrays = np.broadcast_arrays(*(values[label] for label in self.sources))
        if self.is_arithmetic:
            with np.errstate(all="ignore"):
                result = eval(
                    _compile_code(self.code), dict(zip(self.columns, arrays, strict=True))
                )
        elif self._level_results is not None:
            result = self._level_results[tuple(np.fmax(x, 0).astype(int) for x in arrays)]
        else:
            result = self.compute_series([x.ravel() for x in arrays]).to_numpy(dtype=float)
        return np.where(np.isnan(arrays).any(axis=0), np.nan, result.reshape(arrays[0].shape))

    @cached_property
    def _level_results(self) -> np.ndarray | None:
        """The result for each combination of levels, if all sources are categorical."""
        shape = [len(column.levels) for column in self.columns.values()]
        if not 0 < math.prod(shape) <= MAX_LEVEL_COMBINATIONS:
            return None
        codes = np.indices(shape, dtype=float).reshape(len(shape), -1)
        return self.compute_series(list(codes)).to_numpy(dtype=float).reshape(shape)

    def compute_series(self, arrays: list[np.ndarray]) -> pd.Series:
        """Evaluate the expression on one flat encoded array for each source."""
        namespace = {
            alias: pd.Series(column.decode(np.nan_to_num(x)) if column.is_categorical else x)
            for (alias, column), x in zip(self.columns.items(), arrays, strict=True)
        }
        with np.errstate(all="ignore"):
            result = pd.eval(self.code, engine="python", resolvers=[namespace, {"np": np}])
        return pd.Series(result).infer_objects()
