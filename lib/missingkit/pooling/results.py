"""The protocol that every fitted result implements, and a reader for its intervals."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy import special

from missingkit.pooling.statsmodels_adapter.parameters import get_class_name, read_parameters

INTERVAL_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]
POSTERIOR_COLUMNS = ["mean", "sd", "q2.5", "q97.5"]


@runtime_checkable
class Result(Protocol):
    """A fitted model: ``Pooled``, ``CompleteCases`` or ``Posterior``."""

    def summary(self) -> pd.DataFrame:
        """Return one row for each term, with INTERVAL_COLUMNS or POSTERIOR_COLUMNS."""


def extract_intervals(fit: Any) -> tuple[list[Any], np.ndarray]:
    """Return the terms of ``fit``, and their INTERVAL_COLUMNS at the 95% level as an array.

    ``fit`` is a ``Result``, its summary, or a statsmodels fit.
    """
    if hasattr(fit, "conf_int") and hasattr(fit, "params"):
        return _read_statsmodels_intervals(fit)
    summary = fit.summary() if isinstance(fit, Result) else fit
    if isinstance(summary, pd.DataFrame):
        available = summary.columns.tolist()
        for columns in (INTERVAL_COLUMNS, POSTERIOR_COLUMNS):
            if set(columns) <= set(available):
                values = summary.to_numpy()[:, [available.index(name) for name in columns]]
                return summary.index.tolist(), values.astype(float)
    raise TypeError(
        f"A {type(fit).__name__} is not a fit. Pass a pooled fit, a posterior, a fitted "
        f"statsmodels model, or a DataFrame with the columns {', '.join(INTERVAL_COLUMNS)}."
    )


def _read_statsmodels_intervals(fit: Any) -> tuple[list[Any], np.ndarray]:
    terms, estimates, covariance, _ = read_parameters(fit)
    std_errors = np.sqrt(np.diag(covariance))
    limits = np.asarray(fit.conf_int()).reshape(-1, 2)[: len(terms)]
    if get_class_name(fit) == "OrderedModel":  # conf_int is for the thresholds' log increments
        limits = estimates[:, None] + np.outer(std_errors, special.ndtri([0.025, 0.975]))
    return terms, np.column_stack([estimates, std_errors, limits])
