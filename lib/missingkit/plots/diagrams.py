"""Directed graphs: missingness DAGs and flow charts."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes

from missingkit.plots.axes import MISSING_COLOR, OBSERVED_COLOR, get_axes

MARGIN = 0.5  # around the nodes, in the units of their positions


def draw_graph(
    positions: Mapping[str, tuple[float, float]],
    edges: Iterable[tuple[str, str] | tuple[str, str, float]],
    *,
    highlighted: Collection[str] = (),
    latent: Collection[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw labelled nodes, and an arrow for each edge.

    Parameters
    ----------
    positions : dict
        Each node's label and (x, y). A label may have mathtext and line breaks. In a new figure,
        one unit is 1.5 inches across and 1 inch up.
    edges : iterable of tuple
        ``(source, target)``, or ``(source, target, curvature)`` with a curvature such as 0.3.
    highlighted : collection of str, optional
        Nodes in the color of missing values, such as a missingness indicator.
    latent : collection of str, optional
        Nodes with a dashed outline: the unobserved variables.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from missingkit.plots.diagrams import draw_graph
    >>> positions = {"X": (0, 1), "Y": (1, 1), "R": (1, 0)}
    >>> ax = draw_graph(positions, [("X", "Y"), ("X", "R")], highlighted=["R"])
    """
    points = np.array(list(positions.values()), dtype=float)
    low, high = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
    width, height = high - low
    ax = get_axes(ax, (1.5 * width, height))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    boxes = {}
    for label, (x, y) in positions.items():
        color = MISSING_COLOR if label in highlighted else OBSERVED_COLOR
        box = {"boxstyle": "round,pad=0.5", "edgecolor": color, "facecolor": (*color, 0.12)}
        if label in latent:
            box |= {"linestyle": "--", "facecolor": "white"}
        boxes[label] = ax.text(x, y, label, ha="center", va="center", bbox=box).get_bbox_patch()
    for source, target, *curvature in edges:
        arrow = {"arrowstyle": "-|>", "color": "0.25", "shrinkA": 3, "shrinkB": 3, "linewidth": 1.3}
        arrow |= {"patchA": boxes[source], "patchB": boxes[target]}
        arrow["connectionstyle"] = f"arc3,rad={sum(curvature)}"
        ax.annotate("", positions[target], positions[source], arrowprops=arrow, zorder=4)
    return ax
