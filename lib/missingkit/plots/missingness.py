"""The plot of missing-data patterns."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from missingkit.missingness.patterns import patterns
from missingkit.plots.axes import MISSING_COLOR, OBSERVED_COLOR, add_legend, escape_label, get_axes


def plot_patterns(data: pd.DataFrame, max_patterns: int = 15, ax: Axes | None = None) -> Axes:
    """Plot the most frequent missing-data patterns, each with its row count.

    Parameters
    ----------
    data : DataFrame
        The incomplete dataset.
    max_patterns : int, default 15
        The number of patterns to plot.
    ax : Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import missingkit as mk
    >>> ax = mk.plot_patterns(mk.load_dataset("airquality"))
    """
    table = patterns(data)
    displayed, counts = table.iloc[:max_patterns, :-2], table.iloc[:, -2]
    width = displayed.shape[1]
    ax = get_axes(ax, (min(2.6 + 0.55 * width, 14), 2.2 + 0.3 * len(displayed)))
    sns.heatmap(
        displayed.astype(int),
        vmin=0,
        vmax=1,
        cmap=[OBSERVED_COLOR, MISSING_COLOR],
        cbar=False,
        linewidths=1,
        xticklabels=[f"{escape_label(name)} ({n})" for name, n in data.isna().sum().items()],
        yticklabels=[f"{count:,}" for count in counts[:max_patterns]],
        ax=ax,
    )
    ax.set_xticklabels(ax.get_xticklabels(), rotation=40, ha="right", rotation_mode="anchor")
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="Column (missing values)", ylabel="Rows")
    if len(table) > max_patterns:
        omitted = counts[max_patterns:]
        ax.set_title(f"Not shown: {len(omitted)} rarer patterns, {omitted.sum():,} rows")
    add_legend(ax, "observed", "missing", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
