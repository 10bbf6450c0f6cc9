"""Amputation: deletion of values by a known missingness mechanism."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
lazy from scipy.optimize import brentq

from missingkit._utils.messages import check_choice, format_items
from missingkit.data.columns import check_data_frame, check_values, infer_column, require_columns

type Weights = Mapping[Hashable, float]

MECHANISMS = ("MCAR", "MAR", "MNAR")

# Deletion is most probable where the weighted sum is high, low, central or extreme.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "right": lambda score: score,
    "left": lambda score: -score,
    "middle": lambda score: -np.abs(score - score.mean()),
    "tail": lambda score: np.abs(score - score.mean()),
}


def ampute(
    data: pd.DataFrame,
    columns: Any,
    proportion: float = 0.5,
    mechanism: str = "MCAR",
    by: Weights | Sequence[Weights] | None = None,
    shape: str = "right",
    frequencies: Sequence[float] | None = None,
    seed: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Delete values by a known missingness mechanism.

    The log odds of deletion are a constant plus each weight in ``by`` times its column. Numeric
    columns are standardized, and a two-level column counts 1 for its second level. Rows that are
    already incomplete are unchanged.

    Parameters
    ----------
    data : pandas.DataFrame
        The dataset, which is not modified.
    columns : label, list of labels, or list of lists of labels
        One column, a pattern of columns that are deleted together, or several patterns. A row
        receives at most one pattern.
    proportion : float, default 0.5
        The expected proportion of rows that are made incomplete.
    mechanism : {"MCAR", "MAR", "MNAR"}, default "MCAR"
        The missingness mechanism. Weights that contradict it raise a ValueError.
    by : dict or list of dict, optional
        Weights by column label: one mapping, or one for each pattern. Under MNAR the default is
        1 for each deleted column.
    shape : {"right", "left", "middle", "tail"}, default "right"
        Whether deletion is most probable at a high, low, central or extreme weighted sum.
    frequencies : sequence of float, optional
        The relative frequency of each pattern. Equal by default.
    seed : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    pandas.DataFrame
        A copy with missing values. A deleted NumPy integer column becomes float, or nullable
        integer if a float cannot represent it exactly. A boolean column becomes nullable.

    Examples
    --------
    >>> import missingkit as mk
    >>> full = mk.load_dataset("height_weight")
    >>> data = mk.ampute(full, "weight", 0.6, "MAR", by={"height": -1.5, "sex": 3.0}, seed=1)
    >>> data.isna().any().to_dict()
    {'weight': True, 'height': False, 'sex': False}
    """
    check_data_frame(data)
    patterns = _parse_patterns(data, columns)
    probabilities = compute_deletion_probabilities(
        data, patterns, proportion, mechanism, by, shape, frequencies
    )
    uniform = np.random.default_rng(seed).random(len(data))
    pattern_indices = np.sum(uniform >= probabilities.cumsum(axis=0), axis=0)
    result = data.copy()
    for label in dict.fromkeys(label for pattern in patterns for label in pattern):
        deleting_patterns = [k for k, pattern in enumerate(patterns) if label in pattern]
        result[label] = _delete_values(data[label], np.isin(pattern_indices, deleting_patterns))
    return result


def compute_deletion_probabilities(
    data: pd.DataFrame,
    patterns: list[list[Hashable]],
    proportion: float,
    mechanism: str = "MCAR",
    by: Weights | Sequence[Weights] | None = None,
    shape: str = "right",
    frequencies: Sequence[float] | None = None,
) -> np.ndarray:
    """Return the probability of each pattern (axis 0) in each row (axis 1).

    As in Schouten, Lugtig and Vink (2018), a row is a candidate for a pattern with that pattern's
    frequency, and then receives it with a logistic probability. Each intercept is solved over all
    complete rows, so the expected proportion is exact at any sample size.
    """
    check_choice("shape", shape, SHAPES)
    pattern_proportions = _normalize_frequencies(frequencies, len(patterns))
    complete = ~data.isna().to_numpy().any(axis=1)
    if not 0 <= proportion <= complete.mean():
        raise ValueError(
            f"A proportion of {proportion} cannot be reached. The lowest is 0 and the "
            f"highest is {complete.mean():.4g}: {complete.sum()} of {len(data)} rows are complete."
        )
    probabilities = np.zeros((len(patterns), len(data)))
    for k, weights in enumerate(_parse_weights(data, patterns, mechanism, by)):
        if proportion > 0:
            score = np.zeros(complete.sum())
            for label, weight in weights.items():
                score += weight * _standardize_column(data[label], complete)
            target = proportion / complete.mean()
            probabilities[k, complete] = _calibrate_probabilities(SHAPES[shape](score), target)
    return pattern_proportions[:, None] * probabilities


def _calibrate_probabilities(score: np.ndarray, target: float) -> np.ndarray:
    """Return expit(constant + score), with the constant that makes its mean ``target``."""
    if target >= 1 or np.ptp(score) == 0:
        return np.full(len(score), target)
    low, high = special.logit(target) - score.max() - 1, special.logit(target) - score.min() + 1
    constant = brentq(lambda a: special.expit(a + score).mean() - target, low, high)
    return special.expit(constant + score)


def _standardize_column(series: pd.Series, rows: np.ndarray) -> np.ndarray:
    check_values(series)
    column = infer_column(series)
    if column.kind not in ("numeric", "binary", "ordered"):
        raise ValueError(
            f"Column {series.name!r} cannot have a weight: it is not numeric, ordered or "
            "two-level. Add an indicator column for the level."
        )
    x = column.encode(series)[rows]
    if np.ptp(x) == 0:
        raise ValueError(f"Column {series.name!r} is constant, so a weight on it has no effect.")
    return x if column.kind == "binary" else (x - x.mean()) / x.std(ddof=1)


def _delete_values(series: pd.Series, deleted: np.ndarray) -> pd.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
        is_exact = series.dtype.kind != "b" and series.between(-(2**53), 2**53).all()
        series = series.astype(float) if is_exact else series.convert_dtypes()
    values = series.array.copy()
    values[deleted] = None
    return pd.Series(values, series.index, dtype=series.dtype)


def _parse_patterns(data: pd.DataFrame, columns: Any) -> list[list[Hashable]]:
    def is_collection(item: Any) -> bool:
        is_label = isinstance(item, tuple) and item in data.columns.tolist()
        return pd.api.types.is_list_like(item) and not is_label

    items = list(columns) if is_collection(columns) else [columns]
    if any(map(is_collection, items)):
        patterns = [list(item) if is_collection(item) else [item] for item in items]
    else:
        patterns = [items]
    for pattern in patterns:
        if not pattern:
            raise ValueError(
                "columns contains an empty pattern; each pattern needs at least one column name. "
                f"Got {columns!r}."
            )
        require_columns(data, pattern)
    return patterns


def _normalize_frequencies(frequencies: Sequence[float] | None, count: int) -> np.ndarray:
    values = np.ones(count) if frequencies is None else np.asarray(frequencies, dtype=float)
    if values.shape != (count,) or (values < 0).any() or not 0 < values.sum() < np.inf:
        raise ValueError(
            f"Pass {count} frequencies, one for each pattern, none negative and not all zero."
        )
    return values / values.sum()


def _parse_weights(
    data: pd.DataFrame,
    patterns: list[list[Hashable]],
    mechanism: str,
    by: Weights | Sequence[Weights] | None,
) -> list[Weights]:
    """Return each pattern's weights, after checking that they agree with ``mechanism``."""
    mechanism = str(mechanism).upper()
    check_choice("mechanism", mechanism, MECHANISMS)
    if by is None:
        by = [dict.fromkeys(pattern if mechanism == "MNAR" else [], 1.0) for pattern in patterns]
    weight_sets = [by] * len(patterns) if isinstance(by, Mapping) else list(by)
    if len(weight_sets) != len(patterns) or not all(isinstance(w, Mapping) for w in weight_sets):
        raise ValueError(
            "by must map columns to weights, as in by={'height': 1.5}, or list one such mapping "
            f"for each of the {len(patterns)} patterns."
        )
    weighted_deleted_labels = []
    for pattern, weights in zip(patterns, weight_sets, strict=True):
        require_columns(data, weights)
        if not np.isfinite(list(weights.values())).all():
            raise ValueError(f"Every weight must be a finite number, not {weights}.")
        weighted_deleted_labels += [label for label in pattern if weights.get(label)]
    if mechanism == "MCAR" and any(any(weights.values()) for weights in weight_sets):
        raise ValueError("MCAR depends on no column. Omit by, or set mechanism to 'MAR' or 'MNAR'.")
    if mechanism == "MAR" and not any(weight_sets):
        raise ValueError("MAR needs the observed columns that it depends on: by={'column': 1.0}.")
    if mechanism == "MAR" and weighted_deleted_labels:
        raise ValueError(
            f"A weight on {format_items(weighted_deleted_labels)}, which is being deleted, is MNAR "
            "and not MAR. Remove the weight, or set mechanism='MNAR'."
        )
    if mechanism == "MNAR" and not any(
        set(p) & set(w) for p, w in zip(patterns, weight_sets, strict=True)
    ):
        raise ValueError("With no weight on a deleted column, this is MAR and not MNAR.")
    return weight_sets
