"""Synthetic trials and regressions with known parameters, for calibration studies."""

import numpy as np
import pandas as pd
from scipy.special import expit

import missingkit as mk

VISITS = ["y1", "y2", "y3", "y4"]
EFFECTS = np.array([0.3, 0.6, 0.8, 1.0])
STDS = np.array([1.0, 1.3, 1.6, 2.0])
COVARIANCE = np.outer(STDS, STDS) * 0.7 ** np.abs(np.subtract.outer(range(4), range(4)))


def generate_trial(rng, row_count=200, gap_probability=0.2):
    """Return a trial whose dropout depends on the previous visit, and gaps on the baseline."""
    treated, baseline = np.arange(row_count) % 2, rng.normal(size=row_count)
    Y = np.outer(treated, EFFECTS) + 0.5 * baseline[:, None]
    Y += rng.multivariate_normal(np.zeros(4), COVARIANCE, row_count)
    is_leaving = rng.random((row_count, 3)) < expit(-2 + 0.8 * Y[:, :-1])
    gap_mask = rng.random((row_count, 3)) < 2 * gap_probability * expit(baseline)[:, None]
    # A gap would hide the value that dropout depends on, so only those who stay have one.
    Y[:, :-1][gap_mask & ~is_leaving.any(axis=1, keepdims=True)] = np.nan
    Y[:, 1:][is_leaving.cumsum(axis=1) > 0] = np.nan
    return pd.DataFrame(Y, columns=VISITS).assign(treated=treated, baseline=baseline)


def analyze_trial(data, rng, strategy="mar", m=20):
    imp = mk.impute_longitudinal(
        data, VISITS, "treated", ["baseline"], reference=0, strategy=strategy, m=m, seed=rng
    )
    return imp.fit("y4 ~ treated + baseline")


def generate_regression(rng, row_count=100):
    """Return y = 1 + x + error, with x and y missing at random given the auxiliary column."""
    x, error, noise = rng.normal(size=(3, row_count))
    data = pd.DataFrame({"x": x, "y": 1 + x + error, "auxiliary": x + error + noise})
    return mk.ampute(data, [["x"], ["y"]], 0.5, "MAR", by={"auxiliary": 1.5}, seed=rng)
