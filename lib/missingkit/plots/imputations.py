"""Imputation diagnostics: the mixing of the chains, and the distribution of imputed values."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from missingkit.data.columns import require_columns
from missingkit.imputation import Imputations
from missingkit.plots.axes import (
    MISSING_COLOR,
    OBSERVED_COLOR,
    add_legend,
    escape_label,
    get_axes,
    get_axes_grid,
    select_labels,
)

MAX_IMPUTATIONS = 20  # more curves would overlap too much


def plot_chains(
    imp: Imputations, columns: Sequence[Hashable] | None = None, ax: Any = None
) -> np.ndarray:
    """Plot the mean and SD of each column's imputed values against the iteration.

    There is one line for each of the first 20 chains. Converged chains mix and have no trend.

    Parameters
    ----------
    imp : Imputations
        The result of ``impute``.
    columns : hashable or sequence, optional
        The imputed columns to plot. By default, all.
    ax : array_like of Axes, optional
        Two subplots for each column. By default, those of a new figure.

    Returns
    -------
    ndarray of Axes
        Shape (columns, 2).

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=3, seed=1)
    >>> mk.plot_chains(imp, "Ozone").shape
    (1, 2)
    """
    columns = list(columns) if isinstance(columns, Iterator) else columns  # it is read twice
    _select_imputed_columns(imp, columns)
    if imp.iterations < 2:
        raise ValueError(
            "There are no chains to plot: no imputed column depends on another, so each was drawn "
            "directly in a single iteration."
        )
    columns = select_labels(columns, list(imp.history), "Column {} has no chain.")
    axes = get_axes_grid(ax, 2 * len(columns), 2, (4.2, 2.1), sharex=True).reshape(-1, 2)
    traces = imp.traces[imp.traces["imputation"] < MAX_IMPUTATIONS]
    style = {"units": "imputation", "estimator": None, "color": MISSING_COLOR, "alpha": 0.5}
    for column, pair in zip(columns, axes, strict=True):
        suffix = " codes" if imp.columns[column].is_categorical else ""
        title = f"Imputed {escape_label(column)}{suffix}"
        trace = traces[traces["column"].isin([column])]
        for name, panel in zip(["Mean", "SD"], pair, strict=True):
            sns.lineplot(trace, x="iteration", y=name.lower(), linewidth=0.9, ax=panel, **style)
            panel.set(xlabel="Iteration", ylabel=name, title=title)
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return axes


def plot_imputed(
    imp: Imputations,
    column: Hashable,
    against: Hashable | None = None,
    imputation: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Compare observed and imputed values: densities of numbers, or proportions of levels.

    Under MAR the marginal distributions may differ, but the conditional distributions given the
    other columns should not.

    Parameters
    ----------
    imp : Imputations
        The imputations.
    column : hashable
        An imputed column.
    against : hashable, optional
        A second column, for a scatter plot of one completed dataset.
    imputation : int, default 0
        The index of that dataset.
    ax : Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=3, seed=1)
    >>> ax = mk.plot_imputed(imp, "Ozone", against="Temp")
    """
    _select_imputed_columns(imp, [column])
    imp.require_shared_rows("plot_imputed")
    ax = get_axes(ax)
    missing_mask = imp.data[column].isna().to_numpy()
    if against is not None:
        require_columns(imp.data, [against])
        _plot_scatter(imp[imputation], column, against, missing_mask, ax)
    elif imp.columns[column].is_categorical:
        _plot_proportions(imp, column, missing_mask, ax)
    else:
        _plot_densities(imp.values(column)[0, ~missing_mask], imp.imputed[column], ax)
        ax.set(xlabel=escape_label(column), ylabel="Density")
    add_legend(ax, "observed", "imputed")
    return ax


def _plot_densities(observed: np.ndarray, imputed: np.ndarray, ax: Axes) -> None:
    """Truncate each density at its sample's range, so that it shows no unsupported value."""
    style = {"color": MISSING_COLOR, "ax": ax}
    for values in imputed[:MAX_IMPUTATIONS]:
        if len(values) < 10 or np.ptp(values) == 0:  # too few for a density
            sns.rugplot(x=values, alpha=0.5, height=0.08, expand_margins=False, **style)
        else:
            sns.kdeplot(x=values, alpha=0.4, linewidth=0.9, cut=0, **style)
    sns.kdeplot(x=observed, color=OBSERVED_COLOR, linewidth=2.5, cut=0, warn_singular=False, ax=ax)


def _plot_proportions(
    imp: Imputations, column: Hashable, missing_mask: np.ndarray, ax: Axes
) -> None:
    """Plot each level's proportion, with error bars over the central 95% of imputations."""
    levels = [escape_label(level) for level in imp.columns[column].levels]
    samples = [("observed", imp.values(column)[0, ~missing_mask])]
    samples += [("imputed", codes) for codes in imp.imputed[column]]
    rows = [(kind, x, np.mean(codes == k)) for kind, codes in samples for k, x in enumerate(levels)]
    frame = pd.DataFrame(rows, columns=["kind", "level", "proportion"])
    style = {"palette": [OBSERVED_COLOR, MISSING_COLOR], "saturation": 1, "errorbar": "pi"}
    sns.barplot(frame, x="level", y="proportion", hue="kind", ax=ax, **style)
    ax.set(xlabel=escape_label(column), ylabel="Proportion of rows")


def _plot_scatter(
    frame: pd.DataFrame, column: Hashable, against: Hashable, missing_mask: np.ndarray, ax: Axes
) -> None:
    size = float(np.clip(10_000 / len(frame), 5, 36))
    for rows, color, marker in [
        (~missing_mask, OBSERVED_COLOR, "o"),
        (missing_mask, MISSING_COLOR, "X"),
    ]:
        x, y = frame[against].array[rows], frame[column].array[rows]
        sns.scatterplot(x=x, y=y, color=color, marker=marker, s=size, alpha=0.6, linewidth=0, ax=ax)
    ax.set(xlabel=escape_label(against), ylabel=escape_label(column))


def _select_imputed_columns(imp: Imputations, columns: Any) -> list[Hashable]:
    if not imp.imputed:
        raise ValueError("imp has no imputed values to plot.")
    return select_labels(columns, list(imp.imputed), "Column {} was not imputed.")
