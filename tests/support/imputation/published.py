"""Simulation results from van Buuren, Flexible Imputation of Missing Data, 2nd edition.

Each row is (bias, coverage, width, RMSE) for the slope.
"""

from functools import partial

import numpy as np

import missingkit as mk
from tests.support.imputation.designs import (
    TRUE_SLOPE,
    generate_chapter_3_data,
    generate_section_2_5_data,
)

# (table, n, missing column, method, donors): the published row
PUBLISHED = {
    ("2.5", 50, "x", "norm_predict", None): (0.343, 0.364, 0.555, 0.409),
    ("2.5", 50, "x", "norm_nob", None): (-0.005, 0.925, 0.693, 0.201),
    ("3.1", 50, "y", "norm_predict", None): (0.0000, 0.652, 0.114, 0.063),
    ("3.1", 50, "y", "norm_nob", None): (-0.0001, 0.908, 0.226, 0.064),
    ("3.1", 50, "y", "norm", None): (-0.0001, 0.951, 0.314, 0.066),
    ("3.1", 50, "y", "norm_boot", None): (-0.0001, 0.941, 0.299, 0.066),
    ("3.1", 50, "y", "listwise", None): (0.0001, 0.946, 0.251, 0.063),
    ("3.2", 50, "x", "norm_predict", None): (-0.1007, 0.359, 0.160, 0.118),
    ("3.2", 50, "x", "norm_nob", None): (0.0006, 0.924, 0.202, 0.056),
    ("3.2", 50, "x", "norm", None): (0.0075, 0.955, 0.254, 0.058),
    ("3.2", 50, "x", "norm_boot", None): (-0.0014, 0.946, 0.238, 0.058),
    ("3.2", 50, "x", "listwise", None): (-0.0001, 0.946, 0.251, 0.063),
    ("3.3", 50, "y", "pmm", 1): (0.016, 0.884, 0.252, 0.071),
    ("3.3", 50, "y", "pmm", 3): (0.028, 0.890, 0.242, 0.070),
    ("3.3", 50, "y", "pmm", 5): (0.039, 0.876, 0.241, 0.075),
    ("3.3", 50, "y", "pmm", 10): (0.065, 0.806, 0.245, 0.089),
    ("3.3", 50, "x", "pmm", 1): (-0.002, 0.916, 0.223, 0.063),
    ("3.3", 50, "x", "pmm", 3): (0.002, 0.931, 0.228, 0.061),
    ("3.3", 50, "x", "pmm", 5): (0.008, 0.938, 0.237, 0.062),
    ("3.3", 50, "x", "pmm", 10): (0.028, 0.946, 0.261, 0.067),
    ("3.3", 1000, "y", "pmm", 1): (0.001, 0.929, 0.056, 0.014),
    ("3.3", 1000, "y", "pmm", 3): (0.001, 0.950, 0.056, 0.013),
    ("3.3", 1000, "y", "pmm", 5): (0.002, 0.951, 0.055, 0.013),
    ("3.3", 1000, "y", "pmm", 10): (0.003, 0.932, 0.054, 0.013),
    ("3.3", 1000, "x", "pmm", 1): (0.000, 0.926, 0.041, 0.011),
    ("3.3", 1000, "x", "pmm", 3): (0.000, 0.933, 0.041, 0.011),
    ("3.3", 1000, "x", "pmm", 5): (0.000, 0.937, 0.042, 0.011),
    ("3.3", 1000, "x", "pmm", 10): (0.000, 0.928, 0.042, 0.011),
    ("3.3", 1000, "y", "listwise", None): (0.000, 0.955, 0.050, 0.012),
}
PUBLISHED_RUNS = {"2.5": 1000, "3.1": 10_000, "3.2": 10_000, "3.3": 1000}
MEASURES = ["bias", "coverage", "width", "rmse"]


def analyze_dataset(data, rng, method, donors=None):
    if method == "listwise":
        return mk.complete_cases("y ~ x", data)
    m = 2 if method == "norm_predict" else 5
    return mk.impute(data, m=m, method=method, donors=donors or None, seed=rng).fit("y ~ x")


def replicate_study(table, n, missing, method, donors, runs, jobs=1):
    """Return the performance measures for one row of a published table."""
    generate, slope = partial(generate_chapter_3_data, n=n, missing=missing), TRUE_SLOPE
    if table == "2.5":
        generate, slope = generate_section_2_5_data, 1
    methods = {method: partial(analyze_dataset, method=method, donors=donors)}
    return mk.simulate(generate, methods, {"x": slope}, runs, seed=1, jobs=jobs).summary().iloc[0]


def compute_z_scores(row, actual, runs):
    """Return the distance from each published figure, beyond rounding, in Monte Carlo errors."""
    errors = actual[[f"{name}_mcse" for name in MEASURES]].to_numpy(float)
    combined_errors = errors * np.sqrt(1 + runs / PUBLISHED_RUNS[row[0]])
    difference = np.abs(actual[MEASURES].to_numpy(float) - PUBLISHED[row])
    rounding = [0.00005 if row[0] in ("3.1", "3.2") else 0.0005, 0.0005, 0.0005, 0.0005]
    return np.maximum(difference - rounding, 0) / combined_errors
