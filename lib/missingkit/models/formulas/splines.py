"""Natural cubic splines, in the basis of R's ``splines::ns``."""

from typing import Any

import numpy as np
from formulaic import FactorValues
from formulaic.transforms import stateful_transform
lazy from scipy.interpolate import BSpline


@stateful_transform
def evaluate_natural_spline(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    _state: Any = None,
) -> Any:
    """Return a basis without an intercept, which is linear beyond the boundary knots.

    The interior ``knots`` default to ``df - 1`` quantiles, and the bounds to the range of ``x``.
    """
    x = np.asarray(x, dtype=float)
    if "knots" not in _state:
        _state["knots"] = _choose_knots(x[np.isfinite(x)], df, knots, lower_bound, upper_bound)
    lower, *interior, upper = _state["knots"]
    sequence, size = [*[lower] * 4, *interior, *[upper] * 4], len(interior) + 4
    # Keep the combinations of B-splines whose second derivative is 0 at both bounds.
    constraints = BSpline(sequence, np.eye(size), 3)([lower, upper], 2)[:, 1:]
    null_space = np.linalg.qr(constraints.T, mode="complete").Q[:, 2:]
    spline = BSpline(sequence, np.pad(null_space, [(1, 0), (0, 0)]), 3)
    inside = x.clip(lower, upper)
    basis = spline(inside) + (x - inside)[:, None] * spline([lower, upper], 1)[1 * (x > upper)]
    return FactorValues(dict(enumerate(basis.T, 1)), kind="numerical", format="{name}[{field}]")


def _choose_knots(
    x: np.ndarray, df: int | None, knots: Any, lower: float | None, upper: float | None
) -> list[float]:
    """Return the lower bound, the interior knots and the upper bound."""
    if (df is None) == (knots is None):
        raise ValueError("ns needs either df or knots, as in ns(x, df=3)")
    lower, upper = x.min() if lower is None else lower, x.max() if upper is None else upper
    if df is not None:
        if not isinstance(df, int) or df < 1:
            raise ValueError(f"df must be a positive integer, not {df!r}")
        knots = np.quantile(x[(x >= lower) & (x <= upper)], np.arange(1, df) / df)
    sequence = np.r_[lower, np.sort(np.ravel(knots)), upper]
    if not np.all(np.diff(sequence) > 0):
        raise ValueError(
            f"its bounds and knots {sequence.tolist()} must be distinct and increasing; use a "
            "smaller df, or other knots"
        )
    return list(sequence.tolist())
