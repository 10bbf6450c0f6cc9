"""The colors, axes and labels that the plots share."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas.api.types import is_list_like

from missingkit._utils.messages import format_items

PALETTE = sns.color_palette("colorblind")
OBSERVED_COLOR, MISSING_COLOR = PALETTE[0], PALETTE[3]


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4)) -> Axes:
    """Return ``ax``, or new axes if it is None."""
    return ax if ax is not None else plt.subplots(figsize=size, layout="constrained")[1]


def get_axes_grid(
    ax: Any, count: int, column_count: int, size: tuple[float, float], **options: Any
) -> np.ndarray:
    """Return the ``count`` axes in ``ax``, or a new grid of subplots of ``size`` inches each."""
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"This plot needs {count} axes, and ax holds {np.size(ax)}.")
        return np.ravel(ax)
    column_count = min(column_count, count)
    row_count = -(-count // column_count)
    figure_size = size[0] * column_count, size[1] * row_count
    _, grid = plt.subplots(
        row_count, column_count, figsize=figure_size, layout="constrained", **options
    )
    for unused in np.ravel(grid)[count:]:
        unused.remove()
    return np.ravel(grid)[:count]


def select_labels(requested: Any, available: list[Any], error: str) -> list[Any]:
    """Return ``requested``, which is one label or any collection of them, as a list.

    None or an empty collection selects all of ``available``. Other labels raise ValueError with
    the format string ``error``.
    """
    if requested is None:
        return available
    if not is_list_like(requested) or (isinstance(requested, tuple) and requested in available):
        requested = [requested]
    labels = list(requested) or available
    if unknown := format_items(label for label in labels if label not in available):
        raise ValueError(f"{error.format(unknown)} Choose from {format_items(available, 30)}.")
    return labels


def escape_label(label: Any) -> str:
    """Escape dollar signs, which matplotlib would parse as mathtext."""
    return str(label).replace("$", r"\$")


def add_legend(ax: Axes, observed_label: str, imputed_label: str, **options: Any) -> None:
    """Add a legend for the two colors."""
    colors = {observed_label: OBSERVED_COLOR, imputed_label: MISSING_COLOR}
    handles = [Line2D([], [], color=c, linewidth=4, label=k) for k, c in colors.items()]
    ax.legend(handles=handles, **options)
