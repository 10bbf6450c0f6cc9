"""The stages around the sampler: screening the columns, rules and groups."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import infer_column
from missingkit.data.labels import list_labels
from missingkit.imputation.constraints.arguments import parse_rules
from missingkit.imputation.constraints.expressions import find_columns
from missingkit.imputation.constraints.rules import RuleSet
from missingkit.imputation.engine import run_sampler
from missingkit.imputation.groups import impute_groups
from missingkit.imputation.reduction import find_modeled_labels
from missingkit.imputation.result import Imputations
from missingkit.imputation.screening import (
    add_detected_identities,
    convert_to_ranks,
    find_labelled_scales,
    find_row_ids,
    mask_empty_strings,
    replace_series,
)
from missingkit.imputation.settings import Settings, Specification
from missingkit.imputation.stages import impute_with_rules


def run_pipeline(
    data: pd.DataFrame,
    settings: Settings,
    derived: Mapping[Hashable, Any],
    skip_rules: Mapping[Hashable, Any],
    by: Hashable | None,
    rng: np.random.Generator,
) -> Imputations:
    """Impute ``data``, given the validated arguments of ``impute``."""
    _require_undrawn(derived, settings)
    if settings.cluster is not None and (skip_rules or by is not None):
        raise ValueError(
            f"cluster= cannot be combined with {'skip_rules' if skip_rules else 'by'}=."
        )
    if skip_rules:
        settings.require_outcome_model("skip_rules")
    series, rules = dict(data.items()), RuleSet({})
    if emptied := mask_empty_strings(series):
        data = replace_series(data, emptied)
    if derived or skip_rules:
        data, rules = parse_rules(data, derived, skip_rules)
        series = dict(data.items())
    named, bounds = _find_named_labels(data, settings, rules, by), settings.bounds
    row_ids = find_row_ids(series, named)
    scales = sorted(find_labelled_scales(series) - named, key=str)
    modeled = convert_to_ranks(data.drop(columns=row_ids) if row_ids else data, scales)
    ranges = {label: (0, len(data[label].cat.categories) - 1) for label in scales}
    settings = replace(settings, bounds=bounds | ranges)
    if settings.method == "auto" or isinstance(settings.method, Mapping):
        rules = add_detected_identities(modeled.drop(columns=list_labels(settings.cluster)), rules)

    def impute_rows(rows: pd.DataFrame, settings: Settings) -> Imputations:
        if rules:
            return impute_with_rules(rows, rules, settings, rng)
        return run_sampler(rows, settings, rng)

    if by is None:
        imp = impute_rows(modeled, settings)
    else:
        imp = impute_groups(modeled, by, settings, impute_rows)
    remarks = list(imp.record.remarks)
    if row_ids and imp.imputed:
        remarks.append(f"Row identifiers were not used as predictors: {format_items(row_ids)}.")
    if scales:
        remarks.append(f"Partly labelled scales were modeled as ranks: {format_items(scales, 20)}.")
    if emptied:
        remarks.append(f"Empty text was read as missing in {format_items(emptied, 20)}.")
    kept = {x: column for x, column in imp.columns.items() if x not in scales}
    return replace(
        imp,
        data=data,
        columns={x: kept.get(x) or infer_column(data[x]) for x in series},
        bounds=bounds,
        record=replace(imp.record, remarks=tuple(remarks), row_ids=tuple(row_ids)),
        specification=Specification(settings, rules),
    )


def _require_undrawn(derived: Mapping[Hashable, Any], settings: Settings) -> None:
    methods = settings.method if isinstance(settings.method, Mapping) else {}
    for name, argument in (
        ("method", methods),
        ("predictors", settings.predictors),
        ("delta", settings.delta),
    ):
        if labels := format_items(label for label in derived if label in argument):
            raise ValueError(
                f"{name} names {labels}, which derived computes and never draws. Name its sources."
            )


def _find_named_labels(
    data: pd.DataFrame, settings: Settings, rules: RuleSet, by: Hashable | None
) -> set[Hashable]:
    """Return the columns that any argument refers to."""
    labels = list(data.columns)
    return {
        *find_modeled_labels(settings, labels),
        *find_columns(settings.formula or "", labels),
        *settings.bounds,
        *(label for chosen in settings.predictors.values() for label in list_labels(chosen)),
        *(x for label in rules for x in (label, *rules.find_ancestors(label))),
        *list_labels(by),
        *list_labels(settings.weights),
        *list_labels(settings.cluster),
    }
