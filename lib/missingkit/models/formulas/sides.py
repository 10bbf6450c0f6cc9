"""Evaluate one side of a formula on encoded columns.

formulaic takes milliseconds to build each matrix, and imputation builds thousands. So formulaic
determines the structure of the terms once, and their factors are then multiplied as arrays.
"""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec

from missingkit.data.columns import Column, check_values, infer_column
from missingkit.data.indicators import encode_indicators
from missingkit.models.formulas.parsing import (
    ParsedSide,
    check_term_count,
)

type Values = Mapping[Hashable, np.ndarray]
type Levels = tuple[tuple[int, str], ...] | None  # (code, name) pairs; None for a numeric column


class Side:
    """One side of a formula: the columns that it reads, and the terms that it produces."""

    terms: tuple[str, ...]
    spec: Any  # formulaic's ModelSpec

    def __init__(self, parsed: ParsedSide, data: pd.DataFrame) -> None:
        self.parsed = parsed
        labels = list(data.columns)
        self.labels = {alias: labels[r.column_index] for alias, r in parsed.references.items()}
        self.columns = {label: _describe_column(data[label]) for label in self.labels.values()}

    def evaluate(self, values: Values) -> np.ndarray:
        """Return the matrix, with the terms on its last axis. A missing value gives NaN."""
        scoped_terms = [term for row in self.spec.structure for term in row.scoped_terms]
        factors = {(f.factor.expr, f.reduced) for term in scoped_terms for f in term.factors}
        columns = {factor: self._evaluate_factor(*factor, values) for factor in factors}
        matrix = np.empty((len(self.terms), *self.get_shape(values)))
        products = (
            (term.scale, product)
            for term in scoped_terms
            for product in itertools.product(  # the first factor varies fastest
                *(columns[f.factor.expr, f.reduced] for f in reversed(term.factors))
            )
        )
        for index, (scale, product) in zip(range(len(matrix)), products, strict=True):
            matrix[index] = scale
            for column in product:
                matrix[index] *= column
        return matrix.transpose(*range(1, matrix.ndim), 0)

    def _evaluate_factor(self, expr: str, is_reduced: bool, values: Values) -> Sequence[np.ndarray]:
        """Return a factor's columns. A reduced factor omits the one that the intercept spans."""
        raise NotImplementedError

    def fix_state(self, values: Values) -> Side:
        """Return this side with the knots and centers of the one completed dataset ``values``."""
        return self

    def get_shape(self, values: Values) -> tuple[int, ...]:
        # With no predictor, the other columns determine the row count.
        return np.broadcast_shapes(*(np.shape(values[label]) for label in self.columns or values))


class ProductSide(Side):
    """A side whose factors are all plain columns."""

    def __init__(self, parsed: ParsedSide, data: pd.DataFrame) -> None:
        super().__init__(parsed, data)
        self.levels = {a: _find_levels(self.columns[x], data) for a, x in self.labels.items()}
        self.terms, self.spec = _fit_product_spec(parsed, tuple(self.levels.values()))

    def _evaluate_factor(self, expr: str, is_reduced: bool, values: Values) -> Sequence[np.ndarray]:
        x, levels = values[self.labels[expr]], self.levels[expr]
        if levels is None:
            return [x]
        return np.unstack(encode_indicators(x, [code for code, _ in levels[is_reduced:]]), axis=-2)


@lru_cache(maxsize=256)
def _fit_product_spec(
    parsed: ParsedSide, levels: tuple[Levels, ...]
) -> tuple[tuple[str, ...], ModelSpec]:
    """Return the names and the structure that formulaic gives the terms for ``levels``."""
    levels_by_alias = dict(zip(parsed.references, levels, strict=True))
    check_width(parsed, {alias: len(pairs or [0]) for alias, pairs in levels_by_alias.items()})
    example = {
        alias: [0.0] if pairs is None else pd.Categorical.from_codes([0], [n for _, n in pairs])
        for alias, pairs in levels_by_alias.items()
    }
    spec = parsed.terms.get_model_matrix(pd.DataFrame(example, index=[0])).model_spec
    return parsed.restore_terms(spec.column_names), spec


def check_width(parsed: ParsedSide, level_counts: Mapping[str, int]) -> None:
    """Check two lower bounds on the number of design columns, before any is allocated."""
    contrast_count = 0
    for term in parsed.terms:
        counts = [level_counts.get(factor.expr, 1) for factor in term.factors]
        cause = f": {parsed.restore_labels(str(term))} has {math.prod(counts):,} levels"
        check_term_count(math.prod(counts), cause)
        contrast_count += math.prod(max(count - 1, 1) for count in counts)
    check_term_count(contrast_count)


def is_factor(column: Column) -> bool:
    """formulaic reads a boolean column as the numbers 0 and 1."""
    return column.is_categorical and column.dtype.kind != "b"


def _find_levels(column: Column, data: pd.DataFrame) -> Levels:
    if not is_factor(column):
        return None
    codes = column.encode(data[column.name])
    counts = np.bincount(codes[codes >= 0].astype(int))
    return tuple((k, str(column.levels[k])) for k in np.flatnonzero(counts).tolist())


def _describe_column(series: pd.Series) -> Column:
    check_values(series)
    column = infer_column(series)
    if column.kind == "other":
        raise ValueError(
            f"Column {series.name!r} has dtype {series.dtype}, which a formula cannot use. "
            "Convert it to numbers or categories."
        )
    if column.is_categorical and series.count() == 0:
        raise ValueError(f"Column {series.name!r} has no observed value.")
    return column
