"""Evaluate a side of a formula that has Python expressions, such as ``np.log(x)``."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.utils.cast import as_columns
from formulaic.utils.stateful_transforms import stateful_eval

from missingkit._utils.messages import format_items
from missingkit.models.formulas.parsing import (
    ALIAS,
    NEW_LEVEL_MESSAGE,
    ParsedSide,
    translate_errors,
)
from missingkit.models.formulas.sides import Side, Values, check_width, is_factor
from missingkit.models.formulas.transforms import NAMESPACE, Dependence
from missingkit.models.terms import require_same_terms


class ExpressionSide(Side):
    """A side with Python expressions, whose levels, knots and centers come from ``data``."""

    def __init__(self, parsed: ParsedSide, data: pd.DataFrame) -> None:
        super().__init__(parsed, data)
        values = {label: column.encode(data[label]) for label, column in self.columns.items()}
        self.spec = self._fit_spec(self._build_frame(values, data.index)).model_spec
        self.terms = parsed.restore_terms(self.spec.column_names)

    def _evaluate_factor(self, expr: str, is_reduced: bool, values: Values) -> Sequence[np.ndarray]:
        aliases = list(dict.fromkeys(ALIAS.findall(expr)))
        arrays = np.broadcast_arrays(*(values[self.labels[alias]] for alias in aliases))
        series = {
            alias: pd.Series(self._decode_column(alias, x.ravel()), copy=False)
            for alias, x in zip(aliases, arrays, strict=True)
        }
        value = self._evaluate_expression(expr, series, self.spec.transform_state)
        if contrasts := self.spec.factor_contrasts.get(expr):
            codes, levels = self._factorize_value(expr, value)
            if -1 in (indices := pd.Index(contrasts.levels).get_indexer(levels)):
                raise ValueError(NEW_LEVEL_MESSAGE)
            coding = np.asarray(contrasts.get_coding_matrix(is_reduced), dtype=float)
            columns = coding[indices].T.take(codes, axis=1)
        elif isinstance(fields := as_columns(value), dict):
            omitted = value.__formulaic_metadata__.drop_field if is_reduced else None
            columns = np.array([x for name, x in fields.items() if name != omitted], dtype=float)
        else:
            columns = np.array([fields], dtype=float)
        for x in arrays:
            columns[:, np.flatnonzero(np.isnan(x))] = np.nan
        return list(columns.reshape(len(columns), *(arrays[0].shape if arrays else [-1])))

    def require_row_wise(self, data: pd.DataFrame) -> None:
        """Raise ValueError if a term's value changes when its row is evaluated with other rows."""
        unverified = [e for e, d in self.parsed.expressions.items() if d is Dependence.DATASET]
        if not unverified:
            return
        values = {c: _fill_missing(column.encode(data[c])) for c, column in self.columns.items()}
        rows = np.arange(len(data))
        extremes = {int(find(x)) for x in values.values() for find in (np.argmin, np.argmax)}
        subsets = [rows, rows[::-1], rows[::2], *(np.array([row]) for row in extremes)]
        try:
            expected = self._fit_spec(self._build_frame(values, data.index))
            is_row_wise = all(
                np.allclose(
                    self.evaluate({label: x[subset] for label, x in values.items()}),
                    np.asarray(expected, dtype=float)[subset],
                    rtol=1e-9,
                    atol=0,
                    equal_nan=True,
                )
                for subset in subsets
            )
        except ValueError:  # such as quantile bins of a single row
            is_row_wise = False
        if not is_row_wise:
            raise ValueError(
                f"The term {format_items(map(self.parsed.restore_labels, unverified))} depends on "
                "other rows, and this model needs each row's terms to depend on that row alone. "
                "Use center() or scale(), or store the term in a column. imp.fit accepts it as it "
                "is."
            )

    def _fit_spec(self, frame: pd.DataFrame) -> Any:
        """Return formulaic's matrix for ``frame`` alone, with a new ``model_spec``."""
        frame = frame.copy(deep=False)
        for alias, label in self.labels.items():
            if is_factor(self.columns[label]):
                frame[alias] = frame[alias].array.remove_unused_categories()
        expressions = dict.fromkeys([*self.labels, *self.parsed.expressions])
        check_width(self.parsed, {expr: self._count_levels(expr, frame) for expr in expressions})
        spec = ModelSpec(formula=self.parsed.terms, na_action="ignore", output="numpy")
        with translate_errors(self.parsed.restore_labels):
            return spec.get_model_matrix(frame, context=NAMESPACE)

    def _evaluate_expression(self, expr: str, series: Any, state: dict[str, Any]) -> Any:
        """Evaluate ``expr`` on ``series``. Its stateful transforms read or set ``state``."""
        namespace = NAMESPACE | {alias: series[alias] for alias in ALIAS.findall(expr)}
        if expr in self.labels:
            return namespace[expr]
        try:
            with np.errstate(all="ignore"):
                return stateful_eval(expr, namespace, None, state, None)
        except Exception as error:
            name, cause = map(self.parsed.restore_labels, (expr, str(error)))
            raise ValueError(
                f"The term {name!r} cannot be evaluated: {cause}. A formula can use the columns, "
                "np, pd and formulaic's transforms, but not your own variables or functions."
            ) from None

    def _factorize_value(self, expr: str, value: Any) -> tuple[np.ndarray, Any]:
        """Return a factor's codes and levels. formulaic would code a null as the reference."""
        codes, levels = pd.factorize(pd.Series(getattr(value, "__wrapped__", value), copy=False))
        if (codes < 0).any():
            name = self.parsed.restore_labels(expr)
            raise ValueError(f"The term {name!r} has no level in some rows, and no row is dropped.")
        return codes, levels

    def _count_levels(self, expr: str, frame: pd.DataFrame) -> int:
        """Validate a factor, and count its levels: 1 if it is numeric."""
        name, value = self.parsed.restore_labels(expr), self._evaluate_expression(expr, frame, {})
        if not isinstance(value, dict) and np.shape(value)[:1] != (len(frame),):
            raise ValueError(f"The term {name!r} must have one value for each row.")
        kind = getattr(value, "dtype", np.dtype(float)).kind
        if kind == "U" and not expr.startswith("C("):
            raise ValueError(f"The term {name!r} is an array of text. Put it inside C(...).")
        if kind != "O" and not expr.startswith("C("):
            return 1
        return len(self._factorize_value(expr, value)[1])

    def _build_frame(self, values: Values, index: pd.Index) -> pd.DataFrame:
        decoded = {alias: self._decode_column(alias, values[x]) for alias, x in self.labels.items()}
        return pd.DataFrame(decoded, index)

    def _decode_column(self, alias: str, x: np.ndarray) -> Any:
        """Decode ``x``. Integers stay floats, which cannot overflow, unless used as levels."""
        column, x = self.columns[self.labels[alias]], _fill_missing(x)
        if is_factor(column):
            is_ordered = bool(getattr(column.dtype, "ordered", False))
            return pd.Categorical.from_codes(x.astype(int), column.levels, is_ordered)
        if column.dtype.kind == "b":
            return x.astype(bool)
        is_level = any(alias in e and ("C(" in e or "astype" in e) for e in self.parsed.expressions)
        return x.astype(np.int64) if column.is_integer and is_level and not (x % 1).any() else x


class PerDatasetSide(ExpressionSide):
    """An ``ExpressionSide`` evaluated on whole completed datasets, as if each were the only one."""

    def __init__(self, parsed: ParsedSide, data: pd.DataFrame) -> None:
        super().__init__(parsed, data)
        self.index, self.is_fixed = data.index, False

    def fix_state(self, values: Values) -> Side:
        side = copy(self)
        side.is_fixed = True
        if any(self._needs_refit(expr, values) for expr in self.parsed.expressions):
            dataset = {label: values[label].ravel() for label in self.columns}
            side.spec = self._fit_dataset(dataset).model_spec
        return side

    def evaluate(self, values: Values) -> np.ndarray:
        if self.is_fixed or not any(self._needs_refit(e, values) for e in self.parsed.expressions):
            return super().evaluate(values)
        shape = self.get_shape(values)
        result = np.empty((*shape, len(self.terms)))
        for i in np.ndindex(shape[:-1]):
            dataset = {label: np.broadcast_to(values[label], shape)[i] for label in self.columns}
            matrix = self._fit_dataset(dataset)
            if (names := matrix.model_spec.column_names) != self.spec.column_names:
                require_same_terms([self.terms, self.parsed.restore_terms(names)])
            result[i] = np.asarray(matrix)[:, [names.index(n) for n in self.spec.column_names]]
        return result

    def _fit_dataset(self, dataset: Values) -> Any:
        (row_count,) = self.get_shape(dataset)  # a subset's rows differ between datasets
        index = self.index if row_count == len(self.index) else pd.RangeIndex(row_count)
        return self._fit_spec(self._build_frame(dataset, index))

    def _needs_refit(self, expr: str, values: Values) -> bool:
        """Stacking datasets is exact for row-wise terms, and for state from complete columns."""
        if self.parsed.expressions[expr] is Dependence.STATE:
            return any(values[self.labels[alias]].ndim > 1 for alias in ALIAS.findall(expr))
        return self.parsed.expressions[expr] is not Dependence.ROW


def _fill_missing(x: np.ndarray) -> np.ndarray:
    """Replace NaN, which ``center`` would propagate, by evenly spaced observed quantiles."""
    missing_mask = np.isnan(x)
    if missing_count := missing_mask.sum():
        x, observed = x.copy(), x[~missing_mask]
        quantiles = (np.arange(missing_count) + 0.5) / missing_count
        x[missing_mask] = np.quantile(observed, quantiles, method="nearest") if len(observed) else 0
    return x
