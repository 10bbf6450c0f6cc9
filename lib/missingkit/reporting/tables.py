"""The comparison table of several fits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from missingkit.data.labels import build_multi_index
from missingkit.pooling.results import INTERVAL_COLUMNS, extract_intervals


def side_by_side(fits: Mapping[str, Any]) -> pd.DataFrame:
    """Combine several named fits in one table.

    Parameters
    ----------
    fits : dict
        ``{name: fit}``. A fit is a pooled result, a complete-case fit, a posterior, a fitted
        statsmodels model, or a DataFrame with the columns of the result.

    Returns
    -------
    DataFrame
        ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``, indexed by term and fit. For a
        posterior they are its mean, its SD and its central 95% credible interval.

    Examples
    --------
    >>> import missingkit as mk
    >>> names = ["height_weight", "height_weight_mar"]
    >>> fits = {name: mk.complete_cases("weight ~ height", mk.load_dataset(name)) for name in names}
    >>> mk.side_by_side(fits).loc["height"].round(2)
                       estimate  std_error  conf_low  conf_high
    fit
    height_weight          1.02       0.04      0.93       1.10
    height_weight_mar      1.09       0.09      0.91       1.27
    """
    if not isinstance(fits, Mapping) or not fits:
        raise TypeError("fits must map names to fits, as in {'listwise': first, 'MI': second}.")
    tables = {}
    for name, fit in fits.items():
        terms, values = extract_intervals(fit)
        tables[name] = pd.DataFrame(values, terms, INTERVAL_COLUMNS)
    table = pd.concat(tables, names=["fit", "term"]).swaplevel()
    table = table.iloc[np.argsort(pd.factorize(table.index.get_level_values(0))[0], kind="stable")]
    return table.set_axis(build_multi_index(table.index.tolist(), ["term", "fit"]))
