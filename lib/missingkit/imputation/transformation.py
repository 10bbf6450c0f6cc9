"""``Imputations.transform``: impute new rows from the models of the training rows."""

import warnings
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import Column, check_data_frame, check_values, infer_column
from missingkit.imputation.constraints.arguments import evaluate_column, fill_skipped_rows
from missingkit.imputation.constraints.expressions import Values
from missingkit.imputation.constraints.solving import deduce_values
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.groups import convert_to_categories, merge_imputed, split_rows
from missingkit.imputation.redrawing.arrays import (
    complete_columns,
    encode_training_rows,
    iterate_batches,
)
from missingkit.imputation.redrawing.models import ColumnModels
from missingkit.imputation.redrawing.planner import Planner
from missingkit.imputation.redrawing.sampler import ConstrainedSampler
from missingkit.imputation.screening import (
    convert_to_ranks,
    find_labelled_scales,
    mask_empty_strings,
    replace_series,
)
from missingkit.imputation.settings import Specification
from missingkit.imputation.storage import StoredImputations

ITERATIONS = 15


def transform_rows[T: StoredImputations](imp: T, rows: pd.DataFrame, rng: np.random.Generator) -> T:
    """Return imputations of ``rows``. See ``Imputations.transform``."""
    specification, by = _require_models(imp), imp.record.by
    check_data_frame(rows)
    encoded = EncodedData(imp.data.drop(columns=list(imp.record.row_ids)))
    data = _conform_rows(rows, encoded, specification)
    values = {x: _encode_column(encoded.columns[x], data[x]) for x in encoded.values}
    training = convert_to_categories(encoded)
    training = convert_to_ranks(
        training, find_labelled_scales(training) & specification.settings.bounds.keys()
    )
    if by is None:
        groups = [(np.arange(len(training)), np.arange(len(data)))]
    else:
        known, requested = split_rows(training, by), split_rows(data, by)
        if levels := format_items(level for level in requested if level not in known):
            raise ValueError(f"by={by!r} has no fitted model for the group {levels}.")
        groups = [(known[level], indices) for level, indices in requested.items()]
    parts = []
    for training_rows, new_rows in groups:
        imputed = {}
        for label, draws in imp.imputed.items():
            missing_indices = encoded.targets[label].missing_indices
            imputed[label] = draws[:, np.isin(missing_indices, training_rows)]
        subset = {label: x[new_rows] for label, x in values.items()}
        group = training.iloc[training_rows]
        parts.append((new_rows, _impute_rows(imp, specification, group, imputed, subset, rng)))
    imputed = merge_imputed(data, parts)

    columns = {label: infer_column(series) for label, series in data.items()}
    for label in (x for x in imputed if encoded.columns[x].is_categorical):
        # A level may be imputed that no new row has, so the stored column declares them all.
        column = replace(encoded.columns[label], dtype=data[label].dtype)
        if columns[label].levels != column.levels:
            data[label] = pd.Categorical(data[label], column.levels)
        columns[label] = column
    remark = f"The models were fitted to {len(imp.data):,} other rows."
    return replace(
        imp,
        data=data,
        imputed=imputed,
        columns=columns,
        methods={label: imp.methods.get(label, "auto") for label in imputed},
        predictors={x: imp.predictors.get(x, [y for y in values if y != x]) for x in imputed},
        seed=None,
        notes=[],
        is_chained=False,
        history={},
        record=replace(
            imp.record, remarks=(remark, *(r.describe() for r in specification.rules.values()))
        ),
        specification=None,
    )


def _require_models(imp: StoredImputations) -> Specification:
    if imp.specification is None or imp.derivation is not None:
        raise ValueError(
            "transform needs the models of impute(). Call it on that result, not on one from a "
            "file, another model, assign, query or transform."
        )
    settings = imp.specification.settings
    for name in ("delta_where", "cluster", "weights"):
        if getattr(settings, name) is not None:
            raise ValueError(f"transform cannot apply {name}= to new rows.")
    settings.require_outcome_model("transform")
    return imp.specification


def _conform_rows(
    rows: pd.DataFrame, encoded: EncodedData, specification: Specification
) -> pd.DataFrame:
    """Return ``rows`` with the derived columns, the skipped values, and the training dtypes."""
    rules = specification.rules
    data = replace_series(rows, mask_empty_strings(rows, encoded.values))
    if labels := format_items(
        x for x in encoded.values if x not in data and x not in rules.identities
    ):
        raise ValueError(f"new_rows has no column {labels}. Add it, as NaN if it is unknown.")
    for label in (x for x in encoded.values if x in data):
        column, series = encoded.columns[label], data[label]
        _encode_column(column, series)
        if series.hasnans or label in rules.skip_rules and column.is_categorical:
            kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else ""
            data[label] = series.astype(
                {"b": "boolean", "i": float, "u": float}.get(kind, column.dtype)
            )
    for label, rule in rules.items():
        if label in rules.skip_rules:
            constant = rules.skip_rules[label].constant
            data[label] = fill_skipped_rows(data, label, rule.expression, constant)
        elif label not in data:
            data[label] = evaluate_column(rule.expression, data)
    return data


def _encode_column(column: Column, series: pd.Series) -> np.ndarray:
    """Encode ``series`` as the training column, and reject any value that it cannot hold."""
    values = column.encode_values(series)
    if unknown := format_items(series[np.isnan(values) & series.notna().to_numpy()].unique()):
        expected = f"one of {format_items(column.levels, 20)}" if column.levels else "a number"
        raise ValueError(f"In new_rows, {column.name!r} has the value {unknown}, not {expected}.")
    check_values(pd.Series(values, series.index, name=column.name))
    return values


def _impute_rows(
    imp: StoredImputations,
    specification: Specification,
    training: pd.DataFrame,
    imputed: Values,
    values: Values,
    rng: np.random.Generator,
) -> Values:
    """Impute ``values`` in each chain, from models fitted to that chain's ``training`` rows."""
    settings, rules = specification.settings, specification.rules
    original_masks = {x: mask for x in values if (mask := np.isnan(values[x])).any()}
    if not original_masks:
        return {}
    encoded, targets = encode_training_rows(training, settings)
    _require_trained_levels(encoded, values)
    deduce_values(rules, values, targets)
    rows = np.flatnonzero(np.any(list(original_masks.values()), axis=0))
    values = {label: x[rows] for label, x in values.items()}
    masks: dict[Hashable, np.ndarray] = {label: np.isnan(x) for label, x in values.items()}
    initial = {x: rng.choice(targets[x].observed, (imp.m, masks[x].sum())) for x in values}
    planner = Planner(encoded, settings, rules, [x for x in values if masks[x].any()])
    is_chained = (
        settings.formula
        or rules
        or any(map(planner.list_outcomes, values))
        or np.sum(list(masks.values()), 0).max() > 1
    )
    result = {label: np.empty((imp.m, mask.sum())) for label, mask in original_masks.items()}
    for batch in iterate_batches(encoded, imp.m, len(rows)):
        completed = complete_columns(encoded.values, imputed, batch)
        models = ColumnModels(planner, completed)
        sampler = ConstrainedSampler(models, complete_columns(values, initial, batch), masks, rng)
        if is_chained:
            sampler.run_iteration(is_initial=True)
        for _ in range(ITERATIONS if is_chained else 1):
            sampler.run_iteration()
        if settings.delta:
            sampler.apply_deltas(settings.expand_deltas(len(rows)))
        for message in sampler.check_rules():
            warnings.warn(message, stacklevel=4)
        for label, mask in original_masks.items():
            result[label][batch] = sampler.values[label][:, mask[rows]]
    return result


def _require_trained_levels(encoded: EncodedData, values: Values) -> None:
    for label, column in encoded.columns.items():
        if column.is_categorical:
            codes = np.setdiff1d(values[label][~np.isnan(values[label])], encoded.values[label])
            if levels := format_items(column.levels[int(code)] for code in codes):
                raise ValueError(
                    f"In new_rows, {label!r} has the level {levels}, which no training row has."
                )
