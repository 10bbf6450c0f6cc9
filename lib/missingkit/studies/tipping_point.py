"""Tipping-point analysis: the departure from MAR at which a conclusion changes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit._utils.progress import hide_progress, track_progress
from missingkit.imputation import impute
from missingkit.imputation.longitudinal.api import impute_longitudinal

MAX_DELTAS = 1_000
COLUMNS = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]


@dataclass(frozen=True, repr=False, eq=False)
class TippingPoint(DisplayMixin):
    """The result of ``tipping_point``.

    Attributes
    ----------
    table : DataFrame
        The term's estimate, standard error, confidence interval and p-value, indexed by shift.
    term : str
        The coefficient that was tested.
    column : hashable
        The column that was shifted.
    level : float
        The confidence level.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> result = mk.tipping_point(data, "Ozone ~ Wind", "Wind", "Ozone", [0, 400], m=5, seed=1)
    >>> result.table.index.tolist()
    [0.0, 400.0]
    """

    table: pd.DataFrame
    term: str
    column: Hashable
    level: float

    @property
    def delta(self) -> float | None:
        """The shift nearest zero at which an interval limit crosses zero, or None.

        It is linearly interpolated between the two adjacent shifts.
        """
        deltas, crossings = self.table.index.to_numpy(), []
        for limits in self.table[["conf_low", "conf_high"]].to_numpy().T:
            for i in np.flatnonzero((limits[:-1] > 0) != (limits[1:] > 0)):
                fraction = limits[i] / (limits[i] - limits[i + 1])
                crossings.append(float(deltas[i] + fraction * (deltas[i + 1] - deltas[i])))
        return min(crossings, key=abs, default=None)

    def _format_heading(self) -> str:
        delta = self.delta
        conclusion = "holds over these shifts" if delta is None else f"tips at {delta:.3g}"
        return f"Shifting imputed {self.column}: the conclusion about {self.term} {conclusion}"

    def _build_display_frame(self) -> pd.DataFrame:
        return self.table


def tipping_point(
    data: pd.DataFrame,
    formula: str,
    term: str,
    column: Hashable,
    deltas: Iterable[float],
    family: str = "gaussian",
    where: Any = None,
    seed: int | np.random.Generator | None = None,
    level: float = 0.95,
    compatible: bool = False,
    **options: Any,
) -> TippingPoint:
    """Repeat an imputation and its analysis over a range of shifts from MAR.

    Every shift starts from the same imputations under MAR, so the curve is smooth, apart from Monte
    Carlo error at 0 where other columns are imputed again.

    Parameters
    ----------
    data : DataFrame
        The incomplete dataset.
    formula : str
        The analysis model.
    term : str
        The coefficient to test.
    column : hashable
        The column whose imputed values are shifted.
    deltas : iterable of float
        The shifts: in the column's units, or in log odds if it is binary or ordered.
    family : {"gaussian", "binomial", "poisson"}, default "gaussian"
        The family of the analysis model.
    where : array_like of bool, optional
        The rows to shift, such as one arm of a trial. By default, all.
    seed : int or Generator, optional
        The source of randomness.
    level : float, default 0.95
        The confidence level.
    compatible : bool, default False
        Whether to pass ``formula`` and ``family`` to ``impute``.
    **options : dict
        Further arguments of ``impute``, or of ``impute_longitudinal`` if they include ``visits``.
        The shifts are then relative to its ``strategy``.

    Returns
    -------
    TippingPoint
        The inference at each shift, and the shift at which the conclusion changes.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> result = mk.tipping_point(data, "Ozone ~ Wind", "Wind", "Ozone", [0, 400], m=5, seed=1)
    >>> 0 < result.delta < 400
    True
    """
    if reserved := sorted(options.keys() & {"delta", "delta_where"}):
        raise TypeError(f"tipping_point takes deltas= and where=, not {format_items(reserved)}.")
    requested = list(islice(deltas, MAX_DELTAS + 1))
    if len(requested) > MAX_DELTAS:
        raise ValueError(f"deltas has more values than the limit of {MAX_DELTAS:,}.")
    shifts = np.unique(np.array(requested, dtype=float))
    if len(shifts) < 2 or not np.isfinite(shifts).all():
        raise ValueError("deltas needs at least two distinct finite values, such as [0, 1, 2].")
    if not isinstance(seed, Integral):  # with an integer, a shift of 0 is impute(..., seed=seed)
        seed = int(np.random.default_rng(seed).integers(2**63))
    options |= {"seed": seed, "delta_where": where}
    is_longitudinal = "visits" in options
    if compatible and is_longitudinal:
        raise ValueError("compatible=True applies to impute, so it cannot be used with visits=.")
    impute_data = impute_longitudinal if is_longitudinal else impute
    if compatible:
        options |= {"formula": formula, "family": family}
    rows = []
    for shift in track_progress(shifts, "Shifting"):
        with hide_progress():
            imp = impute_data(data, delta={column: shift}, **options)
        summary = imp.fit(formula, family).summary(level)
        if term not in summary.index:
            terms = format_items(summary.index, 30)
            raise ValueError(f"There is no term {term!r}. The terms are {terms}.")
        rows.append(summary.loc[term, COLUMNS])
    return TippingPoint(pd.DataFrame(rows, pd.Index(shifts, name="delta")), term, column, level)
