"""Posterior diagnostics: traces, missing values and predictive checks."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from missingkit._utils.messages import format_items
from missingkit.bayes.posterior import Posterior
from missingkit.models.families import get_family
from missingkit.plots.axes import (
    MISSING_COLOR,
    OBSERVED_COLOR,
    add_legend,
    escape_label,
    get_axes,
    get_axes_grid,
    select_labels,
)


def plot_traces(
    posterior: Posterior, terms: Sequence[str] | None = None, imputation: int = 0, ax: Any = None
) -> np.ndarray:
    """Plot each term's draws in order, with one line for each chain.

    Converged chains overlap and have no trend.

    Parameters
    ----------
    posterior : Posterior
        The result of a Bayesian fit.
    terms : str or sequence of str, optional
        The parameters to plot. By default, all.
    imputation : int, default 0
        For a result of ``fit_bayes_mi``, the index of the imputation to plot.
    ax : array_like of Axes, optional
        One subplot for each term. By default, those of a new figure.

    Returns
    -------
    ndarray of Axes
        One for each term.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("height_weight_mar")
    >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
    >>> axes = mk.plot_traces(posterior, "height")
    """
    draws = posterior.draws
    terms = select_labels(terms, list(draws.columns), "There is no term {}.")
    if "imputation" in draws.index.names:
        draws = draws.loc[draws.index.levels[0][imputation]]
    axes = get_axes_grid(ax, len(terms), 2 if len(terms) == 4 else 3, (3.2, 2.0))
    for term, panel in zip(terms, axes, strict=True):
        chains = draws[term].unstack("chain")
        style = {"palette": "colorblind", "linewidth": 0.4, "alpha": 0.7, "dashes": False}
        sns.lineplot(chains, estimator=None, legend=False, ax=panel, **style)
        panel.set(title=escape_label(term), xlabel="Draw", ylabel="Value")
    return axes


def plot_missing_values(
    posterior: Posterior,
    column: Hashable | None = None,
    rows: int | Sequence[Hashable] = 10,
    truth: pd.Series | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the posterior of some missing values: densities, or bars if they are discrete.

    Parameters
    ----------
    posterior : Posterior
        The result of a Bayesian fit.
    column : hashable, optional
        The incomplete column. It may be omitted if there is only one.
    rows : int or sequence, default 10
        The number of missing values to plot, in row order, or their row labels.
    truth : Series, optional
        The column before amputation, to plot each true value.
    ax : Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("height_weight_mar")
    >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
    >>> ax = mk.plot_missing_values(posterior, "weight", rows=3)
    """
    draws = posterior.missing(column)
    name = posterior.incomplete[0] if column is None else column
    if isinstance(rows, int | np.integer):
        draws = draws.iloc[:, :rows]
    elif unknown := [row for row in rows if row not in draws.columns]:
        raise ValueError(f"Column {name!r} has no missing value in row {format_items(unknown)}.")
    else:
        draws = draws[list(rows)]
    ax = get_axes(ax)
    values = pd.unique(draws.to_numpy().ravel())
    if values.dtype.kind == "f" and len(values) > 2:
        _plot_ridges(draws, ax)
        ax.set_xlabel(escape_label(name))
        if truth is not None:
            true_values, y = truth.loc[draws.columns].to_numpy(float), -np.arange(draws.shape[1])
            sns.scatterplot(
                x=true_values, y=y, color=OBSERVED_COLOR, label="true value", zorder=3, ax=ax
            )
            ax.legend(loc="lower right")
    else:
        _plot_bars(draws, sorted(values, key=str), ax)
        ax.legend(title=escape_label(name), loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_yticks(-np.arange(draws.shape[1]), [escape_label(row) for row in draws.columns])
    ax.set_ylabel("Row")
    return ax


def plot_predictive(posterior: Posterior, count: int = 50, ax: Axes | None = None) -> Axes:
    """Compare the observed outcomes with posterior predictive replications of the same rows.

    If the model fits, the observed distribution resembles a replication. Under a selection model
    the observed rows differ from the rest, so all rows are compared, with missing values imputed.

    Parameters
    ----------
    posterior : Posterior
        The result of a Bayesian fit.
    count : int, default 50
        The number of replications.
    ax : Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("height_weight_mar")
    >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
    >>> ax = mk.plot_predictive(posterior, count=5)
    """
    y, replicated, label = posterior.outcomes().to_numpy(), posterior.predictive(count), "observed"
    row_mask = ~np.isnan(y)
    if "selection" in posterior.draws and not row_mask.all():
        y, label = posterior.outcomes(filled=True).to_numpy(), "completed"
        row_mask[:] = True
    ax, y = get_axes(ax), y[row_mask]
    lines = [(x, MISSING_COLOR, 0.7, 0.3) for x in replicated.to_numpy()[:, row_mask]]
    family = get_family(posterior.family)
    is_continuous = not (family.is_binary or family.is_count)
    for x, color, width, alpha in [*lines, (y, OBSERVED_COLOR, 2.5, 1)]:
        style = {"color": color, "linewidth": width, "alpha": alpha, "ax": ax}
        if is_continuous:
            sns.kdeplot(x=x, **style)
        else:
            upper = max(y.max(), 1)
            bins = np.arange(-0.5, 1.5 * upper + 0.75, np.ceil(upper / 40))
            proportions = np.histogram(x, bins)[0] / len(x)
            centers = (bins[:-1] + bins[1:]) / 2
            sns.lineplot(x=centers, y=proportions, marker="o", ms=3, mew=0, **style)
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ylabel = "Density" if is_continuous else "Proportion of rows"
    ax.set(xlabel=escape_label(posterior.outcome), ylabel=ylabel, ylim=(0, None))
    add_legend(ax, label, "replicated")
    return ax


def _plot_ridges(draws: pd.DataFrame, ax: Axes) -> None:
    grid = np.linspace(draws.min(axis=None), draws.max(axis=None), 300)
    for k, x in enumerate(draws.to_numpy().T):
        if np.ptp(x) == 0:
            ax.vlines(x[0], -k, 1.2 - k, color=MISSING_COLOR)
        else:
            density = gaussian_kde(x)(grid)
            upper = 1.2 * density / density.max() - k
            ax.fill_between(grid, -k, upper, facecolor=MISSING_COLOR, edgecolor="white", alpha=0.7)


def _plot_bars(draws: pd.DataFrame, levels: list[Any], ax: Axes) -> None:
    y, left = -np.arange(draws.shape[1]), np.zeros(draws.shape[1])
    for level, color in zip(levels, sns.color_palette("colorblind", len(levels)), strict=True):
        proportion = (draws == level).mean().to_numpy()
        ax.barh(y, proportion, left=left, color=color, label=escape_label(level))
        left += proportion
    ax.set(xlabel="Posterior probability", xlim=(0, 1))
