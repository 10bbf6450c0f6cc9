"""Warnings and remarks on where the imputation model departs from the request or the data."""

from collections import defaultdict

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.linear import is_underdetermined
from missingkit.imputation.plan import DEFAULT_DONOR_COUNT, Step

MAX_FACTOR_LEVELS = 20  # of a column whose levels are checked for a skip pattern
SIGNIFICANCE_LEVEL = 1e-4


def collect_warnings(encoded: EncodedData, steps: list[Step], donors: int | None) -> list[str]:
    """Return a message for each departure from the request that the data forced."""
    messages, underdetermined, overfitted = [], [], []
    for step in steps:
        row_count = len(step.target.observed)
        requested_count = donors or DEFAULT_DONOR_COUNT
        if "donors" in step.method.options and row_count < requested_count:
            messages.append(
                f"Column {step.label!r} has only {row_count} observed values, so its pool has "
                f"{row_count} donors, not {requested_count}."
            )
        if message := step.method.find_warning(step.target):
            messages.append(message)
        if step.method.is_least_squares and is_underdetermined(row_count, len(step.variables)):
            underdetermined.append(step.label)
        elif step.method.is_least_squares and len(step.variables) > max(10, row_count / 3):
            overfitted.append(step.label)
    if underdetermined:
        messages.append(
            f"There are too few observed rows for the predictors of {format_items(underdetermined)}"
            ", so the slopes were shrunk toward zero. Choose fewer with predictors=."
        )
    if overfitted:
        messages.append(
            f"There are under three observed rows for each predictor of {format_items(overfitted)}."
            " The draws will be noisy, which attenuates slopes. Choose fewer with predictors=."
        )
    unmodeled = (label for label in encoded.columns if label not in encoded.values)
    if labels := format_items(label for label in unmodeled if encoded.data[label].hasnans):
        messages.append(f"Identifiers and dates are not imputed: {labels} stays incomplete.")
    messages += _describe_unobserved_levels(encoded)
    if donors and steps and not any("donors" in step.method.options for step in steps):
        messages.append(f"donors={donors} has no effect: no column's method uses donors.")
    return messages


def _describe_unobserved_levels(encoded: EncodedData) -> list[str]:
    """Name each column that is never observed within a level of another, unless by chance."""
    # The first rows are enough to rule out a continuous column.
    factors = {
        label: values
        for label, values in encoded.values.items()
        if np.count_nonzero(np.diff(np.sort(values[:100])) > 0) < MAX_FACTOR_LEVELS
    }
    if not encoded.targets or not factors:
        return []
    is_observed = np.array([t.is_observed for t in encoded.targets.values()], dtype=np.float32)
    labels, messages = list(encoded.targets), []
    for label, values in factors.items():
        column = encoded.columns[label]
        codes, levels = pd.factorize(values, sort=True)
        if not 1 < len(levels) <= MAX_FACTOR_LEVELS:
            continue
        indicators = codes == np.arange(len(levels))[:, None]
        counts, sizes = is_observed @ indicators.T.astype(np.float32), indicators.sum(axis=1)
        # The probability of so many missing values in one level, if they fell at random.
        probabilities = (1 - counts.sum(axis=1, keepdims=True) / sizes.sum()) ** sizes
        is_unobserved = (counts == 0) & (probabilities < SIGNIFICANCE_LEVEL)
        names_by_levels = defaultdict(list)
        for index in np.flatnonzero(is_unobserved.any(axis=1)):
            names_by_levels[tuple(levels[is_unobserved[index]])].append(labels[index])
        for unobserved, names in names_by_levels.items():
            found = [column.levels[int(x)] if column.levels else x for x in unobserved]
            messages.append(
                f"Column {format_items(names)} is never observed where {label!r} is "
                f"{format_items(found)}, so its imputations there are extrapolated. If it does not "
                "apply to those rows, pass skip_rules=."
            )
    return messages


def describe_omissions(encoded: EncodedData) -> tuple[str, ...]:
    """Return sentences on the columns that are not modeled, and on values never imputed."""
    if not encoded.targets:
        return ()
    remarks = []
    if labels := format_items((x for x in encoded.columns if x not in encoded.values), 20):
        remarks.append(f"Identifiers and dates were not used as predictors: {labels}.")
    for label, coding in encoded.codings.items():
        if isinstance(encoded.columns[label].dtype, pd.CategoricalDtype):
            levels = encoded.columns[label].levels
            codes = np.setdiff1d(range(len(levels)), np.asarray(coding.levels)).astype(int)
            if len(codes):
                remarks.append(
                    f"Level {format_items(levels[code] for code in codes)} of {label!r} was never "
                    "observed, so it was not imputed or used as a predictor."
                )
    remarks += filter(None, (t.describe_binding_limit() for t in encoded.targets.values()))
    return tuple(remarks)
