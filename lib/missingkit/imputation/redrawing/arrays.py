"""Prepare the arrays that ``ConstrainedSampler`` and ``ColumnModels`` work on."""

from collections.abc import Hashable, Iterator
from copy import copy

import numpy as np
import pandas as pd

from missingkit.imputation.constraints.expressions import Values
from missingkit.imputation.constraints.rules import RuleSet
from missingkit.imputation.constraints.solving import deduce_values
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import set_bounds
from missingkit.imputation.redrawing.models import CANDIDATE_COUNT
from missingkit.imputation.settings import Settings
from missingkit.imputation.target import Target

BATCH_CELLS = 4_000_000


def encode_training_rows(
    data: pd.DataFrame, settings: Settings
) -> tuple[EncodedData, dict[Hashable, Target]]:
    """Return ``data`` encoded, and a target with its bounds for every column, even if complete."""
    encoded = EncodedData(data)
    extended = copy(encoded)
    extended.targets = {
        label: Target(encoded.columns[label], ~np.isnan(x), x[~np.isnan(x)])
        for label, x in encoded.values.items()
    }
    set_bounds(extended, settings.bounds)
    return encoded, extended.targets


def fill_determined_values(data: pd.DataFrame, rules: RuleSet, settings: Settings) -> EncodedData:
    """Return ``data`` encoded, with each value that the rules determine treated as observed."""
    encoded, targets = encode_training_rows(data, settings)
    for label, rule in rules.items():
        encoded.require_modeled([label, *rule.expression.sources], "derived or skip_rules")
    values, data = dict(encoded.values), data.copy(deep=False)
    deduce_values(rules, values, targets)
    for label, target in encoded.targets.items():
        if (is_deduced := ~target.is_observed & np.isfinite(values[label])).any():
            cells = data[label].array.copy()
            cells[is_deduced] = target.column.decode(values[label][is_deduced])
            data[label] = pd.Series(cells, index=data.index, dtype=target.column.dtype)
    return EncodedData(data)


def iterate_batches(encoded: EncodedData, m: int, redrawn_count: int) -> Iterator[slice]:
    """Yield ranges of chains whose design matrices fit in ``BATCH_CELLS``."""
    row_count = max(len(encoded.data), CANDIDATE_COUNT * redrawn_count)
    size = max(1, BATCH_CELLS // (row_count * encoded.variable_count))
    return (slice(start, min(start + size, m)) for start in range(0, m, size))


def complete_columns(values: Values, imputed: Values, batch: slice) -> Values:
    """Return each column of ``values`` as (chains, rows), filled from a batch of ``imputed``."""
    completed = {x: np.tile(column, (batch.stop - batch.start, 1)) for x, column in values.items()}
    for label in imputed.keys() & values.keys():
        completed[label][:, np.isnan(values[label])] = imputed[label][batch]
    return completed
