"""New columns and subsets of rows, computed in each completed dataset and stored compactly."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import Column, infer_column


@dataclass(frozen=True, eq=False)
class Derivation:
    """How ``assign`` and ``query`` derived one set of imputations from another.

    Attributes
    ----------
    source : Imputations
        The imputations before the first operation.
    sentences : tuple of str
        A description of each operation.
    row_mask : ndarray of bool or None
        The rows of each completed dataset, with shape (m, rows). None if all have the same rows.
    """

    source: Any
    sentences: tuple[str, ...] = ()
    row_mask: np.ndarray | None = None


def compute_column(
    datasets: Sequence[pd.DataFrame],
    data: pd.DataFrame,
    row_mask: np.ndarray,
    label: str,
    definition: Any,
) -> tuple[pd.Series, Column, np.ndarray]:
    """Return the incomplete new column, its completed encoding, and its (m, missing) values.

    A value is missing if it differs between ``datasets``, or if ``definition`` reads a column
    that is missing in its row of ``data``.
    """
    results = [_evaluate_column(frame, label, definition) for frame in datasets]
    stacked = pd.concat(results, ignore_index=True)
    if isinstance(results[0].dtype, pd.CategoricalDtype) and stacked.dtype != results[0].dtype:
        raise ValueError(
            f"The levels of {label!r} differ between the completed datasets. Name them, as in "
            "pd.qcut(..., labels=[...]), or convert to a pd.CategoricalDtype that lists them."
        )
    positions = np.zeros(row_mask.shape, dtype=int)  # of each cell in stacked
    positions[row_mask] = np.arange(len(stacked))
    positions = fill_excluded_cells(positions, row_mask)
    codes = pd.factorize(stacked)[0][positions]
    missing_mask = (codes != codes[0]).any(axis=0)
    for name in _find_inputs(datasets[0], data, label, definition):
        missing_mask |= data[name].isna().to_numpy()
    series = stacked.iloc[positions[0]].set_axis(data.index)
    column = infer_column(stacked)
    if not missing_mask.any():
        return series, column, np.empty((len(datasets), 0))
    if column.kind == "other":
        raise ValueError(
            f"Column {label!r} depends on imputed values, so it must be numeric or categorical, "
            f"not {stacked.dtype}."
        )
    values = column.encode(stacked)[positions]
    if (is_invalid := ~np.isfinite(values).all(axis=0)).any():
        raise ValueError(
            f"Column {label!r} would be missing or infinite in row "
            f"{format_items(data.index[is_invalid])} of a completed dataset. Define it for every "
            "value, pass bounds to impute, or select the rows with query first."
        )
    if series.dtype == bool:  # NumPy's bool has no missing value
        series = series.astype("boolean")
    return preserve_encoding(series.mask(missing_mask), column), column, values[:, missing_mask]


def fill_excluded_cells(values: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
    """Replace each cell outside ``row_mask`` by the row's value in a dataset that includes it.

    The stored values then have no level that every dataset excludes.
    """
    return np.where(row_mask, values, values[row_mask.argmax(axis=0), np.arange(values.shape[1])])


def preserve_encoding(series: pd.Series, column: Column) -> pd.Series:
    """Return ``series`` in a dtype from which the kind and levels of ``column`` are inferred.

    The levels of text are inferred from its observed values, which may lack an imputed level.
    """
    inferred = infer_column(series)
    if (inferred.kind, inferred.levels) == (column.kind, column.levels):
        return series
    return series.astype(pd.CategoricalDtype(column.levels) if column.is_categorical else float)


def infer_completed_columns(
    data: pd.DataFrame, previous: Mapping[Hashable, Column]
) -> dict[Hashable, Column]:
    """Infer each column, but keep a NumPy bool or integer dtype, which only ``data`` cannot use."""
    return {
        label: column
        if isinstance((column := previous[label]).dtype, np.dtype) and column.dtype.kind in "biu"
        else infer_column(series)
        for label, series in data.items()
    }


def compute_row_mask(
    datasets: Sequence[pd.DataFrame],
    row_mask: np.ndarray,
    evaluate_condition: Callable[[pd.DataFrame], Any],
    condition: str,
) -> np.ndarray:
    """Return the cells of ``row_mask`` in which the condition holds."""
    selected_mask = np.zeros_like(row_mask)
    for index, frame in enumerate(datasets):
        result = evaluate_condition(frame)
        if not isinstance(result, pd.Series) or result.dtype.kind != "b" or result.hasnans:
            raise ValueError(f"The condition {condition!r} must be True or False in every row.")
        if not result.any():
            raise ValueError(f"No row of completed dataset {index} satisfies {condition!r}.")
        selected_mask[index, row_mask[index]] = result.to_numpy(dtype=bool)
    return selected_mask


def _evaluate_column(frame: pd.DataFrame, label: str, definition: Any) -> pd.Series:
    return frame.assign(**{label: definition})[label].copy()


def _find_inputs(
    frame: pd.DataFrame, data: pd.DataFrame, label: str, definition: Any
) -> list[Hashable]:
    """Return the imputed columns without which ``definition`` fails or gives another result."""
    expected, inputs = _evaluate_column(frame, label, definition), []
    for name in data.columns[data.isna().any() & frame.notna().all()]:
        try:
            is_input = not _evaluate_column(frame.drop(columns=[name]), label, definition).equals(
                expected
            )
        except Exception:  # the user's function succeeded with the column, so it needs it
            is_input = True
        if is_input:
            inputs.append(name)
    return inputs
