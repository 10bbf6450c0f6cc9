"""Delta adjustment: which columns are shifted, and which are then imputed again.

The chains first run under MAR. A numeric column then has its delta added once, and is held fixed
while the columns that depend on it are redrawn. Adding delta in every iteration would feed it back
through the column's predictors, and so shift the values by more than delta.
"""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import Step


def set_delta(encoded: EncodedData, delta: Mapping[Hashable, float], where: Any) -> None:
    """Validate ``delta`` and ``where``, and store each nonzero shift in its column's target."""
    encoded.require_modeled(delta, "delta")
    row_mask = np.ones(len(encoded.data), dtype=bool)
    if where is not None:
        if not delta:
            raise ValueError("delta_where selects the rows to shift, but no delta was given.")
        row_mask = _read_row_mask(encoded.data, where)
    for label, shift in delta.items():
        if not isinstance(shift, Real) or not np.isfinite(float(shift)):
            raise ValueError(f"The delta of {label!r} must be a finite number, not {shift!r}.")
        target = encoded.targets.get(label)
        if target is None or not row_mask[target.missing_indices].any():
            rows = "" if target is None else " in the rows of delta_where"
            raise ValueError(
                f"Column {label!r} has no missing values{rows}, so delta has nothing to shift."
            )
        if shift:
            target.delta = float(shift) * row_mask[target.missing_indices]


def _read_row_mask(data: pd.DataFrame, where: Any) -> np.ndarray:
    if isinstance(where, pd.Series) and not where.index.equals(data.index):
        raise ValueError("delta_where must have the same index as the data.")
    mask = np.asarray(where)
    if mask.dtype != bool or mask.shape != (len(data),):
        raise ValueError(
            f"delta_where must be True or False for each of the {len(data)} rows, "
            'such as data["arm"] == "treated".'
        )
    return mask


def find_redrawn_columns(steps: list[Step], shifted: list[Step]) -> set[Hashable]:
    """Return the labels of the columns to impute again after the ``shifted`` steps take effect."""
    parents = {step.label: set(step.predictors) for step in steps}

    def is_one_way(parent: Hashable, child: Hashable) -> bool:
        """Redrawing such a parent alone would remove its association with the child."""
        return parent in parents[child] and child not in parents[parent]

    # A shift in log odds cannot be added to a value, so that column is always redrawn.
    required = {step.label for step in shifted if step.method.is_log_odds}
    required |= {child for child in parents if any(is_one_way(p, child) for p in required)}
    affected = {step.label for step in shifted}
    earlier = {
        step.label for step in steps if all(_is_earlier_visit(step, other) for other in shifted)
    }
    fixed = (affected | earlier) - required
    while added := {
        parent
        for parent in parents.keys() - fixed - required
        if any(is_one_way(parent, child) for child in fixed)
    }:
        fixed |= added
    while added := {c for c in parents.keys() - fixed - affected if parents[c] & affected}:
        affected |= added
    return affected - fixed


def _is_earlier_visit(first: Step, second: Step) -> bool:
    """Return True if ``first`` is missing in a proper subset of the rows where ``second`` is.

    That is the pattern of an earlier visit under dropout, which a later shift must not change.
    """
    indices = first.target.missing_indices
    is_subset = not second.target.is_observed[indices].any()
    return is_subset and len(indices) < len(second.target.missing_indices)
