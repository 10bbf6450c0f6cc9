"""Solve an identity for one of its sources."""

from collections.abc import Callable, Hashable

import numpy as np

from missingkit.imputation.constraints.expressions import Values
from missingkit.imputation.constraints.rules import Identity, RuleSet
from missingkit.imputation.target import Target

MAX_NEWTON_STEPS = 40

type ErrorFunction = Callable[[np.ndarray], np.ndarray]  # an identity's error, given one source


def find_roots(compute_error: ErrorFunction, start: np.ndarray, scale: float) -> np.ndarray:
    """Run Newton's method elementwise from ``start``. Return NaN where it finds no root.

    ``scale`` is the typical variation of the unknown.
    """
    x, increment = start, 1e-4 * scale
    with np.errstate(all="ignore"):
        for _ in range(MAX_NEWTON_STEPS):
            error = compute_error(x)
            step = error * increment / (compute_error(x + increment) - error)
            step = np.where(np.isfinite(step), step, np.nan)
            # Near zero a full step can leave the domain of a logarithm or cross a pole.
            is_crossing = (x * (x - step) < 0) & (np.abs(x) > 0.1 * scale)
            x = np.where(is_crossing, x / 8, x - step)
            is_converged = np.abs(step) <= 1e-11 * (scale + np.abs(x))
            if (is_converged | np.isnan(x)).all():
                break
    return np.where(is_converged, x, np.nan)


def snap_to_grid(
    roots: np.ndarray, compute_error: ErrorFunction, target: Target, tolerance: float
) -> np.ndarray:
    """Move ``roots`` to the grid and range of ``target``, where the identity then still holds."""
    snapped = project_to_range(round_to_grid(roots, target), target)
    is_valid = np.abs(compute_error(snapped)) <= tolerance
    return np.where(is_valid, snapped, np.rint(roots) if target.column.is_integer else roots)


def round_to_grid(values: np.ndarray, target: Target) -> np.ndarray:
    """Round ``values`` to the spacing of the observed values, if they have one."""
    if not (step := target.grid_step):
        return values
    start = target.levels[0]
    return (start + step * np.rint((values - start) / step)).round(8 - int(np.log10(step)))


def project_to_range(values: np.ndarray, target: Target) -> np.ndarray:
    """Clip ``values`` to the range that imputations of ``target`` may take."""
    low, high = target.levels[[0, -1]] if target.is_discrete else target.limits
    return values.clip(low, high)


def deduce_values(rules: RuleSet, values: Values, targets: dict[Hashable, Target]) -> None:
    """Fill in each missing value of ``values`` that a rule determines from the rest of its row."""
    previous_count = None
    while (count := sum(np.isnan(x).sum() for x in values.values())) != previous_count:
        previous_count = count
        rules.update_values(values, {label: np.isnan(values[label]) for label in rules})
        for identity in rules.identities.values():
            for source in identity.expression.sources:
                if source in targets and not targets[source].column.is_categorical:
                    _deduce_source(identity, targets[source], values)


def _deduce_source(identity: Identity, target: Target, values: Values) -> None:
    source = target.column.name
    others = [identity.label, *(x for x in identity.expression.sources if x != source)]
    is_known = ~np.isnan(np.array([values[label] for label in others])).any(axis=0)
    rows = np.flatnonzero(np.isnan(values[source]) & is_known)
    if not len(rows):
        return
    subset = {label: values[label][rows] for label in others}

    def compute_error(x: np.ndarray) -> np.ndarray:
        return identity.expression.evaluate(subset | {source: x}) - subset[identity.label]

    # A root is unique if both ends of the range lead to it, which is false of a square.
    scale, extremes = target.observed.std() or 1.0, target.levels[[0, -1], None]
    low, high = find_roots(compute_error, extremes.repeat(len(rows), axis=1), scale)
    roots = np.where(np.abs(low - high) < 1e-6 * scale, high, np.nan)
    values[source] = values[source].copy()
    values[source][rows] = snap_to_grid(roots, compute_error, target, identity.tolerance)
