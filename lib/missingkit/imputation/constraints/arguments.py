"""Validate ``derived`` and ``skip_rules``, and convert them to rules."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import Column, infer_column, require_columns
from missingkit.imputation.constraints.expressions import Expression, replace_columns
from missingkit.imputation.constraints.rules import Identity, Rule, RuleSet, SkipRule

FLOAT32_ERROR = 1e-6  # relative; Stata stores single precision
MAX_DECIMALS = 6
MAX_RELATIVE_ERROR = 0.05  # in SDs of a derived column, whose sources may have been rounded


def parse_rules(
    data: pd.DataFrame, derived: Mapping[Hashable, Any], skip_rules: Mapping[Hashable, Any]
) -> tuple[pd.DataFrame, RuleSet]:
    """Return the rules, and ``data`` with any new derived columns and the skipped values set."""
    require_columns(data, skip_rules)
    if shared := format_items(derived.keys() & skip_rules.keys()):
        raise ValueError(f"Column {shared} is in both derived and skip_rules. Choose one.")
    data = data.copy(deep=False)
    for label, text in derived.items():
        if label not in data or not data[label].count():
            expression = _parse_expression("derived", label, text, data)
            data[label] = evaluate_column(expression, data)
    for label, rule in skip_rules.items():
        if not isinstance(rule, tuple | list) or len(rule) != 2 or pd.isna(rule[1]):
            raise ValueError(
                f"skip_rules[{label!r}] must be (condition, constant), such as "
                f"(\"smoker == 'no'\", 0), with a constant that is not missing. Got {rule!r}."
            )
    for _ in skip_rules:  # one rule's constant can make another's condition hold
        for label, (text, constant) in skip_rules.items():
            condition = _parse_expression("skip_rules", label, text, data)
            data[label] = fill_skipped_rows(data, label, condition, constant)

    rules: dict[Hashable, Rule] = {}
    for label, (text, constant) in skip_rules.items():
        column = infer_column(data[label])
        code = column.levels.index(constant) if column.is_categorical else constant
        condition = _parse_expression("skip_rules", label, text, data)
        rules[label] = SkipRule(label, condition, constant, float(code))
    for label, text in derived.items():
        rules[label] = _create_identity(
            data, label, _parse_expression("derived", label, text, data)
        )
    return data, RuleSet(rules)


def _parse_expression(argument: str, label: Hashable, text: Any, data: pd.DataFrame) -> Expression:
    subject = f"{argument}[{label!r}]"
    if not isinstance(text, str):
        raise TypeError(f"{subject} needs an expression as text, such as 'a + b'. Got {text!r}.")
    columns = {name: infer_column(series) for name, series in data.items()}
    expression = Expression(text, columns)
    if labels := format_items(x for x in expression.sources if columns[x].kind == "other"):
        raise ValueError(f"{subject} reads {labels}, which is neither numeric nor categorical.")
    arrays = [columns[source].encode(data[source]) for source in expression.sources]
    try:
        result = expression.compute_series(arrays)
        first_half = expression.compute_series([x[: (len(x) + 1) // 2] for x in arrays])
    except Exception as error:  # pandas.eval raises many types, from any function in the text
        cause = replace_columns(str(error), {a: str(c.name) for a, c in expression.columns.items()})
        raise ValueError(
            f"{subject} = {text!r} cannot be evaluated: {cause}. Put a name that has a space in "
            f"`backticks`. The columns are {format_items(data.columns, 30)}."
        ) from None
    is_condition = argument == "skip_rules"
    if (
        not arrays
        or len(result) != len(data)
        or result.dtype.kind not in ("b" if is_condition else "biuf")
    ):
        expected = "True or False" if is_condition else "a number, or True or False,"
        raise ValueError(f"{subject} = {text!r} must compute {expected} from each row's columns.")
    if not np.allclose(first_half, result[: len(first_half)], rtol=1e-9, atol=0, equal_nan=True):
        raise ValueError(f"{subject} = {text!r} depends on other rows. Use constants instead.")
    if is_condition and not result[~np.isnan(np.array(arrays)).any(axis=0)].any():
        levels = [
            f"{c.name!r} has {format_items(c.levels, 10)}."
            for c in expression.columns.values()
            if c.levels
        ]
        raise ValueError(" ".join([f"{subject}: {text!r} holds in no observed row.", *levels]))
    return expression


def _encode_sources(expression: Expression, data: pd.DataFrame) -> dict[Hashable, np.ndarray]:
    return {
        column.name: column.encode_values(data[column.name])
        for column in expression.columns.values()
    }


def evaluate_column(expression: Expression, data: pd.DataFrame) -> pd.Series:
    values = _encode_sources(expression, data)
    series = pd.Series(expression.evaluate(values), index=data.index)
    is_boolean = expression.compute_series(list(values.values())).dtype.kind == "b"
    return series.astype("boolean") if is_boolean else series


def fill_skipped_rows(
    data: pd.DataFrame, label: Hashable, condition: Expression, constant: Any
) -> pd.Series:
    """Return the column ``label``, with ``constant`` where the observed ``condition`` holds."""
    series, column = data[label], infer_column(data[label])
    _check_constant(column, constant)
    if isinstance(series.dtype, pd.CategoricalDtype) and constant not in column.levels:
        series = series.cat.set_categories([constant, *column.levels])
    is_skipped = condition.evaluate(_encode_sources(condition, data)) == 1
    differs = (series.notna() & series.ne(constant)).to_numpy(dtype=bool)
    if rows := format_items(data.index[is_skipped & differs]):
        raise ValueError(
            f"skip_rules sets {label!r} to {constant!r} where {condition.text}, but it has another "
            f"value in row {rows}. Correct those values, or set them to NaN."
        )
    return series.mask(is_skipped, constant)


def _check_constant(column: Column, constant: Any) -> None:
    if column.kind == "numeric":
        is_valid = isinstance(constant, Real) and not (column.is_integer and float(constant) % 1)
    elif isinstance(column.dtype, pd.CategoricalDtype):
        is_valid = True
    else:
        is_valid = column.is_categorical and isinstance(constant, type(column.levels[0]))
    if not is_valid:
        raise ValueError(
            f"skip_rules cannot store {constant!r} in {column.name!r}, of dtype {column.dtype}."
        )


def _create_identity(data: pd.DataFrame, label: Hashable, expression: Expression) -> Identity:
    column = infer_column(data[label])
    if column.kind != "numeric" and column.levels != (False, True):
        raise ValueError(f"derived names {label!r}, which is neither numeric nor boolean.")
    values = column.encode(data[label])
    errors = np.abs(values - expression.evaluate(_encode_sources(expression, data)))
    observed = values[np.isfinite(values)]
    if not len(observed):
        raise ValueError(f"derived[{label!r}] cannot be computed in any row from observed values.")
    limit = max(estimate_rounding_error(observed), MAX_RELATIVE_ERROR * observed.std())
    if rows := format_items(data.index[errors > limit]):
        raise ValueError(
            f"Column {label!r} differs from {expression.text} in row {rows}. Correct those values, "
            "or drop the column so that it is computed."
        )
    return Identity(label, expression, compute_tolerance(errors, observed))


def estimate_rounding_error(observed: np.ndarray) -> float:
    """Return the largest error that storing or rounding can have given the ``observed`` values."""
    storage_error = FLOAT32_ERROR * np.abs(observed).max()
    for decimals in range(MAX_DECIMALS + 1):
        if np.abs(observed - observed.round(decimals)).max() <= storage_error / 10:
            return float(storage_error + min(0.5, 10.0**-decimals))  # decimals may be truncated
    return float(storage_error)


def compute_tolerance(errors: np.ndarray, observed: np.ndarray) -> float:
    """Return the error that imputed rows may have: the largest of the observed rows' ``errors``."""
    return float(np.nanmax(errors, initial=0) + 1e-11 * np.abs(observed).max())
