"""Sliders that redraw a figure in a notebook."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure


def add_sliders(**options: Iterable[Any]) -> Callable[[Callable[..., Any]], None]:
    """Show the figure that a function draws, with a slider for each of its parameters.

    ``ipywidgets.interact`` does this with an ``Output`` widget, which makes ``jupyter execute``
    and ``nbconvert --execute`` deadlock: their client writes the widget's state back to the kernel,
    and can then miss the kernel's reply. Here the figure is an ordinary output, updated in place.

    Parameters
    ----------
    **options : iterable
        The values that each parameter can take. A slider starts at the parameter's default, or
        else at the first value.

    Returns
    -------
    callable
        A decorator for a function that draws one pyplot figure and does not call ``plt.show``.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from missingkit.plots.sliders import add_sliders
    >>> @add_sliders(power=[1, 2, 3])  # doctest: +ELLIPSIS
    ... def plot_curve(power=2):
    ...     plt.plot([x**power for x in range(10)])
    VBox(...Figure...
    """

    def show_with_sliders(plot: Callable[..., Any]) -> None:
        parameters = inspect.signature(plot).parameters
        sliders = {}
        for name, values in options.items():
            sliders[name] = ipywidgets.SelectionSlider(
                options=list(values),
                description=name,
                continuous_update=False,
                style={"description_width": "initial"},
            )
            if parameters[name].default is not inspect.Parameter.empty:
                sliders[name].value = parameters[name].default

        def draw_figure() -> Figure:
            plot(**{name: slider.value for name, slider in sliders.items()})
            figure = plt.gcf()
            plt.close(figure)  # or the inline backend displays it a second time
            return figure

        display(ipywidgets.VBox(list(sliders.values())))
        output = display(draw_figure(), display_id=True)
        for slider in sliders.values():
            slider.observe(lambda change: output.update(draw_figure()), names="value")

    return show_with_sliders
