"""Infer the point masses of a numeric column, and the limits of its other values."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from missingkit.imputation.form import Form
from missingkit.imputation.target import Target

MIN_MASS_COUNT = 5
MIN_MASS_PROPORTION = 0.05
MIN_INTERIOR_MASS_PROPORTION = 0.15
MIN_REMAINING_COUNT = 10
RANGE_MARGIN = 0.25  # of the observed range, by which a draw may exceed it
TAIL_COUNT = 10
TAIL_MARGIN = 2.0  # on a log scale, in mean excesses of the largest values over the next
MIN_EXCESS_PROPORTION = 0.03
MIN_EXCESS_COUNT = 4
MIN_EXCESS_RATIO = 10


def find_point_masses(target: Target) -> tuple[float, ...]:
    """Return up to two values that are far more frequent than the adjacent observed values."""
    if target.is_discrete:
        return ()
    levels, counts = np.unique(target.observed, return_counts=True)
    padded = np.pad(counts, 1)
    adjacent = np.maximum(padded[:-2], padded[2:])
    is_mass = counts > 1.5 * adjacent + 3 * np.sqrt(adjacent)
    is_mass &= counts >= max(MIN_MASS_COUNT, MIN_MASS_PROPORTION * counts.sum())
    is_mass[1:-1] &= counts[1:-1] >= MIN_INTERIOR_MASS_PROPORTION * counts.sum()
    indices = np.flatnonzero(is_mass)
    if len(indices) > 2:  # heaping on round numbers, which the residuals reproduce in part
        indices = indices[(indices == 0) | (indices == len(levels) - 1)]
    has_remainder = counts.sum() - counts[indices].sum() >= MIN_REMAINING_COUNT
    return tuple(levels[indices].tolist()) if has_remainder else ()


def infer_support(
    target: Target, form: Form, fitted: np.ndarray, predicted: np.ndarray, std: float
) -> Target:
    """Return ``target`` without its point masses, and with the limits of its draws as bounds.

    ``fitted`` and ``predicted`` are the means of the observed and the missing rows, and ``std``
    is the residual SD, all on the scale of ``form``.
    """
    support = replace(
        target, observed=target.observed[~np.isin(target.observed, form.point_masses)]
    )
    support.is_discrete = target.is_discrete
    if target.has_explicit_bounds:
        return support
    limits = []
    for sign in (-1, 1):  # a lower limit is the upper limit of the negated column
        ordered = np.sort(sign * form.scale.transform(support.observed))
        # The draws may extend as far beyond the observed values as the means do, plus a margin.
        is_widened = form.has_variance_model and form.scale.power == 1
        margin = np.ptp(ordered) * RANGE_MARGIN * (2 if is_widened else 1)
        if sign > 0 and form.scale.power == 0 and len(ordered) > 2 * TAIL_COUNT:
            # Values near 0 widen the range of logarithms, but say nothing about the upper tail.
            mean_excess = ordered[-TAIL_COUNT:].mean() - ordered[-TAIL_COUNT - 1]
            margin = min(margin, TAIL_MARGIN * mean_excess)
        margin += max(0, (sign * predicted).max(initial=-np.inf) - (sign * fitted).max())
        extended = sign * (ordered[-1] + margin)
        limit: Any = sign * form.scale.invert(
            np.array(max(extended, 0) if form.scale.power == 0.5 else extended)
        )
        for candidate in _list_natural_limits(support, ordered, sign):
            edge = sign * form.scale.transform(np.array(candidate + sign * support.grid_step / 2))
            excess = [ndtr((sign * means - edge) / std) for means in (fitted, predicted)]
            if (candidate == 0 and form.scale.power != 1) or _is_limit_credible(*excess):
                limit = min(limit, sign * candidate)
            elif support.is_discrete and candidate in support.levels:
                support.is_discrete = False
        for mass in form.point_masses:
            if sign * mass > (sign * support.observed).max():
                limit = min(limit, sign * mass - support.grid_step)
        limits.append(float(sign * limit) + 0.0)
    support.bounds, support.has_explicit_bounds = (limits[0], limits[1]), True
    return support


def _list_natural_limits(support: Target, ordered: np.ndarray, sign: int) -> list[float]:
    """Return the values at which the support may end, on the side given by ``sign``."""
    values = np.sort(sign * support.observed)
    limits = [0.0] if values[-1] <= 0 else []
    if sign > 0 and values[0] >= 0 and 0.5 < values[-1] <= 1:  # a proportion
        limits.append(1.0)
    if support.is_discrete or (len(values) >= 10 and values[-1] == values[-3]):
        limits.append(sign * values[-1])
    elif len(values) >= 10 and ordered[-1] - ordered[-5] <= np.ptp(ordered) / 51:
        # Density decreases in a tail, so a cluster at the extreme indicates a nearby limit.
        limits.append(sign * (values[-1] + (values[-1] - values[-5]) / 4))
    return limits


def _is_limit_credible(observed_excess: np.ndarray, missing_excess: np.ndarray) -> bool:
    """Decide from each row's modeled probability of a value beyond the limit.

    The observed rows confirm a limit if several should have exceeded it. Otherwise it is rejected
    if the missing rows would exceed it far more often: selection may be all that produced it.
    """
    if observed_excess.sum() > MIN_EXCESS_COUNT or missing_excess.sum() < MIN_EXCESS_COUNT:
        return True
    threshold = max(MIN_EXCESS_PROPORTION, MIN_EXCESS_RATIO * observed_excess.mean())
    return bool(missing_excess.mean() < threshold)
