"""Convergence diagnostics, from the mean and SD of each column's imputed values."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

type History = dict[Hashable, np.ndarray]  # for each column: (mean and SD, chains, iterations)


def tabulate_traces(history: History) -> pd.DataFrame:
    """Return one row for each column, imputation (from 0) and iteration (from 1)."""
    rows = [
        (label, chain, iteration + 1, *trace[:, chain, iteration])
        for label, trace in history.items()
        for chain, iteration in np.ndindex(trace.shape[1:])
    ]
    return pd.DataFrame(rows, columns=["column", "imputation", "iteration", "mean", "sd"])


def diagnose_convergence(history: History, is_chained: bool) -> pd.DataFrame:
    """Return the result of ``Imputations.convergence``."""
    independent = (0.0, 0.0, 1.0, True)  # no draw depends on the initial values
    rows = {
        label: _diagnose_trace(trace, len(history)) if is_chained else independent
        for label, trace in history.items()
    }
    names = ["autocorrelation", "drift", "r_hat", "converged"]
    return pd.DataFrame.from_dict(rows, "index", columns=names)


def find_unconverged_labels(history: History, is_strict: bool) -> tuple[Hashable, ...]:
    """Return the columns whose chains still drift, or still depend on their initial values.

    With ``is_strict``, weaker evidence suffices: running on costs less than a false warning.
    """
    rows = {x: _diagnose_trace(trace, len(history), is_strict) for x, trace in history.items()}
    return tuple(label for label, (*_, is_converged) in rows.items() if not is_converged)


def _diagnose_trace(
    trace: np.ndarray, column_count: int, is_strict: bool = False
) -> tuple[float, float, float, bool]:
    _, m, iterations = trace.shape
    if iterations < 4 or m < 2:
        raise ValueError(f"convergence needs m >= 2 and iterations >= 4, not {m} and {iterations}.")
    half = trace[:, :, iterations // 2 - 1 :]
    n = half.shape[2]
    epsilon = (1e-9 * np.abs(half).max() + 1e-100) ** 2  # the variance of rounding error

    deviations = half - half.mean(axis=1, keepdims=True)
    before, after = deviations[..., :-1], deviations[..., 1:]
    variance = np.sqrt(np.mean(before**2, axis=(1, 2)) * np.mean(after**2, axis=(1, 2)))
    autocorrelation = np.max(np.mean(before * after, axis=(1, 2)) / (variance + epsilon))

    change = half[..., -1] - half[..., 0]
    mean_change = np.abs(change.mean(axis=1))
    drift = mean_change / np.sqrt(half.var(axis=1, ddof=1).mean(axis=1) + epsilon)
    std_error = np.sqrt((change.var(axis=1, ddof=1) + epsilon) / m)
    level = (0.005 if is_strict else 0.001) / column_count
    is_significant = mean_change > stdtrit(m - 1, 1 - level) * std_error

    within = half.var(axis=2, ddof=1).mean(axis=1) + epsilon
    between = half.mean(axis=2).var(axis=1, ddof=1) + epsilon / n
    r_hat = np.sqrt((n - 1) / n + between / within).max()

    # Use a lower confidence limit, since a few short chains give a noisy autocorrelation.
    margin = 0 if is_strict else 2 * (1 - autocorrelation**2) / np.sqrt(m * (n - 1))
    depends_on_start = max(autocorrelation - margin, 0) ** iterations > 0.1
    is_drifting = np.any(is_significant & (drift > 0.2))
    return autocorrelation, drift.max(), r_hat, not (depends_on_start or is_drifting)
