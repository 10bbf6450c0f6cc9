"""Descriptive statistics of multiply imputed data: the first table of a paper."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from missingkit.analysis.completed_data import CompletedData
from missingkit.data.columns import Column, infer_column, is_identifier, require_columns
from missingkit.data.labels import build_multi_index, list_labels

MAX_GROUPS = 100
NUMERIC_STATISTICS = ["mean", "sd", "median", "q1", "q3"]
ROW_COUNT_KEY = ("", "rows")


def describe_datasets(
    imp: CompletedData,
    row_mask: np.ndarray,
    by: Hashable | None,
    labels: Sequence[Hashable] | None,
) -> pd.DataFrame:
    """Return the table of ``Imputations.describe``. ``row_mask`` has shape (m, rows)."""
    groups = _build_group_masks(imp, row_mask, by)
    keys: list[tuple[Hashable, str]] = [ROW_COUNT_KEY]
    blocks = [np.array([[mask.sum(axis=1).mean() for mask in groups.values()]])]
    for label in _select_columns(imp.data, by, labels):
        column = infer_column(imp.data[label])
        values = np.broadcast_to(imp.values(label), row_mask.shape)
        missing_mask = imp.data[label].isna().to_numpy()
        proportions = [f"proportion[{level}]" for level in column.levels]
        names = proportions if column.is_categorical else NUMERIC_STATISTICS
        keys += [(label, name) for name in [*names, "missing"]]
        blocks.append(
            np.column_stack([_pool_statistics(column, values, mask) for mask in groups.values()])
        )
        blocks.append(np.array([[(x & missing_mask).sum(axis=1).mean() for x in groups.values()]]))
    index = build_multi_index(keys, ["variable", "statistic"])
    return pd.DataFrame(np.concatenate(blocks), index, pd.Index(list(groups), name=by))


def _pool_statistics(column: Column, values: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
    """Average the statistics over the completed datasets in which they are defined."""
    statistics = []
    for dataset_values, dataset_mask in zip(values, row_mask & ~np.isnan(values), strict=True):
        x = dataset_values[dataset_mask]
        if len(x) and column.is_categorical:
            statistics.append(np.bincount(x.astype(int), minlength=len(column.levels)) / len(x))
        elif len(x):
            std = x.std(ddof=1) if len(x) > 1 else np.nan
            statistics.append(np.array([x.mean(), std, *np.quantile(x, [0.5, 0.25, 0.75])]))
    count = len(column.levels if column.is_categorical else NUMERIC_STATISTICS)
    return pd.DataFrame(statistics, columns=range(count), dtype=float).mean().to_numpy()


def _build_group_masks(
    imp: CompletedData, row_mask: np.ndarray, by: Hashable | None
) -> dict[Hashable, np.ndarray]:
    """Return the (m, rows) mask of each nonempty group, and then that of all rows."""
    groups: dict[Hashable, np.ndarray] = {}
    if by is not None:
        if not isinstance(by, Hashable):
            raise TypeError(f"by must be one column, not {by!r}. Combine columns with assign.")
        require_columns(imp.data, [by])
        column = infer_column(imp.data[by])
        if column.kind == "other":
            raise ValueError(f"by={by!r} must be categorical or numeric, not {column.dtype}.")
        values = np.broadcast_to(imp.values(by), row_mask.shape)
        codes = np.unique(values[row_mask])
        if np.isnan(codes).any():
            raise ValueError(f"by={by!r} still has missing values, so some rows have no group.")
        if len(codes) > MAX_GROUPS:
            raise ValueError(
                f"by={by!r} has {len(codes):,} values, and the limit is {MAX_GROUPS}. "
                "Group them first, with assign and pd.cut."
            )
        names = column.decode(codes).tolist()
        groups = {name: row_mask & (values == x) for name, x in zip(names, codes, strict=True)}
    overall_name = "overall"
    while overall_name in groups:
        overall_name += "_"
    return groups | {overall_name: row_mask}


def _select_columns(
    data: pd.DataFrame, by: Hashable | None, labels: Sequence[Hashable] | None
) -> list[Hashable]:
    if labels is None:
        return [
            label
            for label, series in data.items()
            if label != by and infer_column(series).kind != "other" and not is_identifier(series)
        ]
    requested = list(dict.fromkeys(list_labels(labels)))
    require_columns(data, requested)
    for label in requested:
        if infer_column(data[label]).kind == "other":
            raise ValueError(f"Column {label!r} in columns is neither numeric nor categorical.")
    return requested
