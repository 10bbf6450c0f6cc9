"""Impute a dataset that has rules, in three stages.

1. Fill in the values that the rules determine.
2. Run the main sampler, without one column of each identity.
3. Compute the derived columns, and redraw the rows where a rule constrains the draws.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from missingkit.data.columns import infer_column
from missingkit.data.labels import list_labels
from missingkit.imputation.constraints.rules import Masks, RuleSet
from missingkit.imputation.engine import run_sampler
from missingkit.imputation.redrawing.arrays import (
    complete_columns,
    fill_determined_values,
    iterate_batches,
)
from missingkit.imputation.redrawing.models import ColumnModels
from missingkit.imputation.redrawing.planner import Planner
from missingkit.imputation.redrawing.sampler import ConstrainedSampler
from missingkit.imputation.reduction import choose_omitted_columns, reduce_settings
from missingkit.imputation.result import Imputations
from missingkit.imputation.settings import Settings

REFIT_COUNT = 3
ITERATIONS_PER_FIT = 2


def impute_with_rules(
    data: pd.DataFrame, rules: RuleSet, settings: Settings, rng: np.random.Generator
) -> Imputations:
    """Return imputations of ``data`` that satisfy ``rules``."""
    clusters = data[list_labels(settings.cluster)]
    encoded = fill_determined_values(data.drop(columns=clusters.columns), rules, settings)
    omitted = choose_omitted_columns(encoded, rules, settings)
    reduced = encoded.data.drop(columns=list(omitted.values()))
    reduced[clusters.columns] = clusters
    imp = run_sampler(reduced, reduce_settings(encoded, rules, settings, omitted), rng)

    initial = dict(imp.imputed)
    for label in (x for x in omitted.values() if x in encoded.targets):
        target = encoded.targets[label]
        initial[label] = rng.choice(target.observed, (imp.m, len(target.missing_indices)))
    missing_masks = {label: np.isnan(values) for label, values in encoded.values.items()}
    # A derived column that the main sampler drew constrains its sources, as if observed.
    drawn = [label for label, column in omitted.items() if column != label]
    free_masks = missing_masks | {label: np.zeros(len(data), dtype=bool) for label in drawn}
    rows = np.flatnonzero(_select_redrawn_rows(rules, free_masks, settings, imp))

    original_masks = {x: data[x].isna().to_numpy() for x in encoded.values if data[x].hasnans}
    imputed = {label: np.empty((imp.m, mask.sum())) for label, mask in original_masks.items()}
    notes = list(imp.notes)
    planner = Planner(encoded, settings, rules, list(encoded.targets))
    for batch in iterate_batches(encoded, imp.m, len(rows)):
        values = complete_columns(encoded.values, initial, batch)
        rules.update_values(values, free_masks)
        models = ColumnModels(planner, values)
        notes += _redraw_rows(models, rows, free_masks, missing_masks, rng)
        for label, mask in original_masks.items():
            imputed[label][batch] = values[label][:, mask]

    methods = {
        x: "derived" if omitted.get(x) == x else imp.methods.get(x, "derived") for x in imputed
    }
    predictors = {x: rules[x].expression.sources for x in rules.identities if x in imputed}
    remarks = (*imp.record.remarks, *(rule.describe() for rule in rules.values()))
    return replace(
        imp,
        data=data,
        imputed=imputed,
        columns={x: encoded.columns.get(x) or infer_column(data[x]) for x in data.columns},
        methods=methods,
        predictors=predictors | imp.predictors,
        bounds=settings.bounds,
        formula=settings.formula,
        notes=list(dict.fromkeys(notes)),
        record=replace(imp.record, remarks=remarks),
    )


def _select_redrawn_rows(
    rules: RuleSet, missing_masks: Masks, settings: Settings, imp: Imputations
) -> np.ndarray:
    """Return a mask of the rows whose draws by the main sampler ignored a rule."""
    row_mask = np.zeros(len(imp.data), dtype=bool)
    for label in rules:
        sources = rules.find_ancestors(label)
        has_missing_source = np.any([missing_masks[x] for x in sources], axis=0)
        if label in rules.skip_rules:
            row_mask |= has_missing_source | missing_masks[label]
            continue
        row_mask |= has_missing_source & ~missing_masks[label]
        # Other columns may depend on a nonlinear derived column, which the main sampler lacked.
        is_lacking = label not in imp.data and not rules.identities[label].is_linear
        if (
            is_lacking
            and imp.record.algorithm == "fcs"
            and not (settings.delta or settings.cluster)
        ):
            others = [mask for x, mask in missing_masks.items() if x not in (label, *sources)]
            row_mask |= np.any(others, axis=0)
    return row_mask


def _redraw_rows(
    models: ColumnModels,
    rows: np.ndarray,
    free_masks: Masks,
    missing_masks: Masks,
    rng: np.random.Generator,
) -> list[str]:
    """Redraw ``rows`` and any that violate a rule in ``models.training``, and return warnings."""
    values, rules, settings = models.training, models.planner.rules, models.planner.settings
    sampler = ConstrainedSampler(models, values, free_masks, rng)
    for identity in rules.identities.values():
        rows = np.union1d(rows, np.flatnonzero(sampler.find_violations(identity).any(axis=0)))
    if not len(rows):
        return []
    subset = {label: x[:, rows] for label, x in values.items()}
    sampler = ConstrainedSampler(models, subset, {k: v[rows] for k, v in free_masks.items()}, rng)
    sampler.drawn = [x for x in rules if not np.array_equal(free_masks[x], missing_masks[x])]
    for _ in range(REFIT_COUNT):
        models.fits.clear()
        for _ in range(ITERATIONS_PER_FIT):
            sampler.run_iteration()
        for label, x in subset.items():
            values[label][:, rows] = x
    if deltas := settings.expand_deltas(len(models.planner.encoded.data)):
        sampler.apply_deltas({label: shifts[rows] for label, shifts in deltas.items()})
    rules.update_values(subset, {label: mask[rows] for label, mask in missing_masks.items()})
    for label, x in subset.items():
        values[label][:, rows] = x
    return sampler.check_rules()
