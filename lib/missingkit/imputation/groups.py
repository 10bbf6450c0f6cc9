"""``by``: impute each group of rows separately, and merge the results."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from missingkit.data.columns import require_columns
from missingkit.imputation.convergence import History
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.settings import Settings
from missingkit.imputation.shifts import set_delta
from missingkit.imputation.storage import StoredImputations

MAX_GROUPS = 1000


def split_rows(data: pd.DataFrame, by: Hashable) -> dict[Any, np.ndarray]:
    """Return the row indices of each value of the column ``by``."""
    if not isinstance(by, Hashable):
        raise TypeError(f"by must be one column label, not {by!r}. Combine the columns into one.")
    require_columns(data, [by])
    if data[by].hasnans:
        raise ValueError(f"by={by!r} has missing values, so those rows belong to no group.")
    codes, levels = pd.factorize(data[by], sort=True)
    if len(levels) > MAX_GROUPS:
        raise ValueError(f"by={by!r} has {len(levels):,} groups, and the limit is {MAX_GROUPS:,}.")
    return {level: np.flatnonzero(codes == code) for code, level in enumerate(levels.tolist())}


def convert_to_categories(encoded: EncodedData) -> pd.DataFrame:
    """Return the modeled columns with their levels declared, so that every group has one coding."""
    data = encoded.data[list(encoded.values)]
    for label in encoded.values:
        column = encoded.columns[label]
        if column.is_categorical and column.dtype.kind == "O" and column.dtype != "category":
            codes = np.nan_to_num(encoded.values[label], nan=-1).astype(int)
            data[label] = pd.Categorical.from_codes(codes, pd.Index(column.levels))
    return data


def impute_groups[T: StoredImputations](
    data: pd.DataFrame,
    by: Hashable,
    settings: Settings,
    impute_group: Callable[[pd.DataFrame, Settings], T],
) -> T:
    """Run ``impute_group`` on the rows of each value of ``by``."""
    groups, encoded = split_rows(data, by), EncodedData(data)
    set_delta(encoded, settings.delta, settings.delta_where)
    modeled, results = convert_to_categories(encoded), {}
    for level, rows in groups.items():
        group = modeled.iloc[rows]
        if not group.isna().any(axis=None):
            continue
        try:
            results[level] = impute_group(group, _restrict_delta(settings, group, rows))
        except ValueError as error:
            raise ValueError(f"In the group {by} = {level!r} of by=: {error}") from error
    if not results:
        return impute_group(data, settings)
    imputed = merge_imputed(data, [(groups[level], imp.imputed) for level, imp in results.items()])
    return _merge_results(encoded, by, settings, imputed, results)


def _restrict_delta(settings: Settings, group: pd.DataFrame, rows: np.ndarray) -> Settings:
    where = settings.delta_where
    where = np.ones(len(rows), dtype=bool) if where is None else np.asarray(where)[rows]
    delta = {label: x for label, x in settings.delta.items() if group[label][where].hasnans}
    return replace(settings, delta=delta, delta_where=where if delta else None)


def merge_imputed(
    data: pd.DataFrame, parts: Iterable[tuple[np.ndarray, Mapping[Hashable, np.ndarray]]]
) -> dict[Hashable, np.ndarray]:
    """Combine the imputed values of disjoint sets of rows, in the row order of ``data``."""
    merged: dict[Hashable, np.ndarray] = {}
    missing_masks = {label: series.isna().to_numpy() for label, series in data.items()}
    for rows, imputed in parts:
        for label, values in imputed.items():
            mask = missing_masks[label]
            if label not in merged:
                merged[label] = np.empty((len(values), mask.sum()))
            merged[label][:, np.flatnonzero(mask).searchsorted(rows[mask[rows]])] = values
    return {label: merged[label] for label in data.columns if label in merged}


def _merge_results[T: StoredImputations](
    encoded: EncodedData,
    by: Hashable,
    settings: Settings,
    imputed: dict[Hashable, np.ndarray],
    results: Mapping[Any, T],
) -> T:
    parts = list(results.values())
    records = [imp.record for imp in parts]

    def qualify_sentences(get_sentences: Callable[[T], Iterable[str]]) -> list[str]:
        """Name the group of each sentence that does not apply to all of them."""
        sentences = {level: list(get_sentences(imp)) for level, imp in results.items()}
        qualified = (
            text if all(text in x for x in sentences.values()) else f"For {by} = {level}: {text}"
            for level, texts in sentences.items()
            for text in texts
        )
        return list(dict.fromkeys(qualified))

    methods = {x: next(imp.methods[x] for imp in parts if x in imp.methods) for x in imputed}
    remarks = qualify_sentences(
        lambda imp: [
            *(f"The method of {x} was {y!r}." for x, y in imp.methods.items() if y != methods[x]),
            *imp.record.describe_choices(),
            *(text for text in imp.record.remarks if f" of {by!r} was never observed" not in text),
        ]
    )
    shifts = {
        label: float(np.mean(values))
        for label in settings.delta
        if (values := [r.realized_shifts[label] for r in records if label in r.realized_shifts])
    }
    record = replace(
        max(records, key=lambda record: record.algorithm == "smc_fcs"),
        realized_shifts=shifts,
        remarks=(f"Each group of {by} had its own imputation models.", *remarks),
        choices={},
        unconverged_labels=tuple(dict.fromkeys(x for r in records for x in r.unconverged_labels)),
        by=by,
    )
    return replace(
        parts[0],
        data=encoded.data,
        imputed=imputed,
        columns=encoded.columns,
        methods=methods,
        predictors={label: x for imp in parts for label, x in imp.predictors.items()},
        donors={label: x for imp in parts for label, x in imp.donors.items()},
        delta=settings.delta,
        delta_where=None if settings.delta_where is None else np.array(settings.delta_where),
        notes=qualify_sentences(lambda imp: imp.notes),
        is_chained=any(imp.is_chained for imp in parts),
        history=_merge_histories([imp for imp in parts if imp.is_chained] or parts),
        record=record,
    )


def _merge_histories(parts: Sequence[StoredImputations]) -> History:
    """Return the mean and SD over all groups, in the last iterations that every group ran."""
    history, count = {}, min((imp.iterations for imp in parts if imp.history), default=0)
    for label in dict.fromkeys(label for imp in parts for label in imp.history):
        groups = [imp for imp in parts if label in imp.history]
        means, stds = np.stack([imp.history[label][..., -count:] for imp in groups], axis=1)
        weights = [imp.imputed[label].shape[1] for imp in groups]
        mean = np.average(means, 0, weights)
        history[label] = np.stack(
            [mean, np.average(stds**2 + (means - mean) ** 2, 0, weights) ** 0.5]
        )
    return history
