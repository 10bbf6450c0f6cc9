"""Synthetic clustered data, and simulation studies on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

import missingkit as mk

COEFFICIENT = 0.5  # of both x and w
INTRACLASS_CORRELATION = 0.3  # without a random slope


def generate_clusters(rng, cluster_count=50, size=20, slope_sd=0.0):
    """Return y = 0.5 x + 0.5 w + random effects + noise, where w is a cluster-level column."""
    school = np.repeat(np.arange(cluster_count), size)
    w, x_mean, intercept, slope = rng.normal(size=(4, cluster_count))[:, school]
    x = 0.3 * w + 0.4 * x_mean + np.sqrt(0.75) * rng.normal(size=len(school))
    y = COEFFICIENT * (x + w) + np.sqrt(INTRACLASS_CORRELATION) * intercept + slope_sd * slope * x
    y += np.sqrt(1 - INTRACLASS_CORRELATION) * rng.normal(size=len(school))
    return pd.DataFrame({"school": school, "w": w, "x": x, "y": y})


def delete_values(data, label, rng):
    """Delete about 30% of a column at random: y given x, x given y, or w given the mean of y."""
    cause = data["x" if label == "y" else "y"]
    if label == "w":
        cause = cause.groupby(data["school"]).mean()
    is_missing = rng.random(len(cause)) < special.expit(cause.to_numpy() / cause.std() - 1)
    if label == "w":
        is_missing = is_missing[data["school"]]
    return data.assign(**{label: data[label].mask(is_missing)})


@dataclass(frozen=True)
class Design:
    """A study of the coefficient of w, or of x if it has a random slope."""

    cluster_count: int
    size: int
    incomplete: str
    slope_sd: float = 0.0
    m: int = 10


DESIGNS = {
    **{f"50x20_{label}": Design(50, 20, label) for label in "yxw"},
    **{f"20x5_{label}": Design(20, 5, label) for label in "yxw"},
    **{f"slope_{label}": Design(50, 20, label, slope_sd=0.4, m=5) for label in "yx"},
}


def run_study(design, replication_count):
    """Return the relative bias, the coverage and the mean variance estimates."""
    term, effects = ("x", "1 + x") if design.slope_sd else ("w", "1")
    formula = f"y ~ x + w + ({effects} | school)"
    options = {"formula": formula} if design.slope_sd else {"cluster": "school"}
    rows = []
    for seed in range(replication_count):
        rng = np.random.default_rng(seed)
        data = generate_clusters(rng, design.cluster_count, design.size, design.slope_sd)
        imp = mk.impute(delete_values(data, design.incomplete, rng), design.m, seed=rng, **options)
        fit, full = imp.fit(formula), mk.complete_cases(formula, data)
        estimate, low, high = fit.summary().loc[term, ["estimate", "conf_low", "conf_high"]]
        rows.append(
            {
                "bias": estimate / COEFFICIENT - 1,
                "full_bias": full.summary().loc[term, "estimate"] / COEFFICIENT - 1,
                "coverage": low < COEFFICIENT < high,
                "icc": fit.intraclass_correlation,
                "full_icc": full.intraclass_correlation,
                "slope_variance": fit.variance_components.get("school: x", 0),
                "iterations": imp.iterations,
            }
        )
    results = pd.DataFrame(rows)
    difference = results["bias"] - results["full_bias"]
    errors = {"bias_error": results["bias"].sem(), "difference_error": difference.sem()}
    return results.mean().to_dict() | errors
