"""The forest plot of several fits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.ticker import MaxNLocator

from missingkit.plots.axes import escape_label, get_axes_grid, select_labels
from missingkit.reporting.tables import side_by_side


def plot_forest(
    fits: Mapping[str, Any], terms: Sequence[str] | None = None, ax: Any = None
) -> np.ndarray:
    """Plot each fit's estimate and 95% interval, with one subplot for each term.

    Parameters
    ----------
    fits : dict
        ``{name: fit}``, as for ``side_by_side``.
    terms : str or sequence of str, optional
        The coefficients to plot. By default, all.
    ax : array_like of Axes, optional
        One subplot for each term. By default, those of a new figure.

    Returns
    -------
    ndarray of Axes
        One for each term.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> axes = mk.plot_forest({"complete cases": mk.complete_cases("Ozone ~ Wind", data)}, "Wind")
    """
    table = side_by_side(fits)
    terms = select_labels(terms, list(table.index.unique("term")), "No fit has the term {}.")
    column_count = 2 if len(terms) == 4 else 3
    size = 2.6 + 2.4 / min(len(terms), column_count), 1.1 + 0.3 * len(fits)
    axes = get_axes_grid(ax, len(terms), column_count, size, sharey=True)
    colors, rows = sns.color_palette("colorblind", len(fits)), np.arange(len(fits))
    for term, panel in zip(terms, axes, strict=True):
        x, _, low, high = table.loc[term].reindex(list(fits)).to_numpy().T
        panel.hlines(rows, low, high, colors=colors, linewidth=2)
        sns.scatterplot(x=x, y=rows, hue=rows, palette=colors, s=60, legend=False, ax=panel)
        if (low < 0).any() and (high > 0).any():
            panel.axvline(0, color="gray", linewidth=1, linestyle="--", zorder=0)
        panel.set_yticks(rows, [escape_label(name) for name in fits])
        panel.set(
            title=escape_label(term), xlabel="Estimate, 95% interval", ylim=(len(fits) - 0.5, -0.5)
        )
        panel.xaxis.set_major_locator(MaxNLocator(4))
    return axes
