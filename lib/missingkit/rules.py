"""Rubin's rules: from m estimates and their variances to one inference.

Rubin (1987), Multiple Imputation for Nonresponse in Surveys, section 3.1; Barnard and Rubin (1999),
Small-sample degrees of freedom with multiple imputation, Biometrika 86.
"""

import numpy as np
from scipy import special

type Df = float | np.ndarray  # one value, or a finite value for each term


def apply_rubins_rules(Q: np.ndarray, U: np.ndarray, df_complete: Df) -> dict[str, np.ndarray]:
    """Pool estimates ``Q`` and variances ``U``, which have one row for each imputation."""
    m = len(Q)
    estimate = Q.mean(axis=0)
    within = U.mean(axis=0)
    between = np.sum((Q - estimate) ** 2, axis=0) / (m - 1)
    total = within + (1 + 1 / m) * between
    riv = (1 + 1 / m) * between / within
    lam = (1 + 1 / m) * between / total
    df = compute_barnard_rubin_df(lam, m, df_complete)
    fmi = (riv + 2 / (df + 3)) / (1 + riv)
    return {
        "estimate": estimate,
        "df": df,
        "within": within,
        "between": between,
        "total": total,
        "riv": riv,
        "lambda": lam,
        "fmi": fmi,
    }


def compute_barnard_rubin_df(lam: np.ndarray, m: int, df_complete: Df) -> np.ndarray:
    """Return the degrees of freedom: Rubin's (m - 1) / lambda^2 if ``df_complete`` is infinite."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (lam**2 / (m - 1) + 1 / compute_observed_df(lam, df_complete))


def compute_observed_df(lam: np.ndarray, df_complete: Df) -> np.ndarray:
    """Return the observed-data degrees of freedom."""
    if np.isinf(df_complete).all():
        return np.full_like(lam, np.inf)
    return (df_complete + 1) / (df_complete + 3) * df_complete * (1 - lam)


def compute_t_inference(
    estimate: np.ndarray, variance: np.ndarray, df: np.ndarray, level: float
) -> dict[str, np.ndarray]:
    """Return the two-sided t test of zero and the confidence interval at ``level``."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    std_error = np.sqrt(variance)
    statistic = estimate / std_error
    margin = special.stdtrit(df, (1 + level) / 2) * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "df": df,
        "p_value": 2 * special.stdtr(df, -np.abs(statistic)),
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }
