"""The tipping-point plot."""

import seaborn as sns
from matplotlib.axes import Axes

from missingkit.plots.axes import MISSING_COLOR, OBSERVED_COLOR, escape_label, get_axes
from missingkit.studies.tipping_point import TippingPoint


def plot_tipping_point(result: TippingPoint, ax: Axes | None = None) -> Axes:
    """Plot the estimate and its confidence interval against the shift.

    Parameters
    ----------
    result : TippingPoint
        The result of ``tipping_point``. A dashed line shows its ``delta``, if it has one.
    ax : Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> result = mk.tipping_point(data, "Ozone ~ Wind", "Wind", "Ozone", [0, 400], m=5, seed=1)
    >>> ax = mk.plot_tipping_point(result)
    """
    ax, table = get_axes(ax), result.table
    sns.lineplot(
        table, x="delta", y="estimate", color=OBSERVED_COLOR, marker="o", label="estimate", ax=ax
    )
    band = table.index, table["conf_low"], table["conf_high"]
    ax.fill_between(*band, color=OBSERVED_COLOR, alpha=0.2, label=f"{result.level:.0%} interval")
    ax.axhline(0, color="black", linewidth=1)
    if result.delta is not None:
        ax.axvline(
            result.delta, color=MISSING_COLOR, linestyle="--", label=f"tips at {result.delta:.3g}"
        )
    ax.set(
        xlabel=f"Shift in imputed {escape_label(result.column)} (delta)",
        ylabel=escape_label(result.term),
    )
    ax.legend()
    return ax
