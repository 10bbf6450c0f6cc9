"""``impute_longitudinal`` and ``fit_fiml`` are unbiased, and cover at the nominal rate."""

import numpy as np
import pytest

import missingkit as mk
from tests.support.trials import analyze_trial, generate_regression, generate_trial

REPLICATIONS = 300


def fit_with_auxiliary(data, rng):
    return mk.fit_fiml("y ~ x", data, ["auxiliary"])


@pytest.mark.parametrize(
    ("generate", "method", "truth"),
    [
        (generate_trial, analyze_trial, {"Intercept": 0, "treated": 1}),
        (generate_regression, fit_with_auxiliary, {"Intercept": 1, "x": 1}),
    ],
)
def test_bias_and_coverage_are_within_monte_carlo_error(generate, method, truth):
    summary = mk.simulate(generate, {"method": method}, truth, REPLICATIONS, seed=1).summary()

    assert (summary["bias"].abs() < 3 * summary["bias_mcse"]).all()
    assert ((summary["coverage"] - 0.95).abs() < 3 * np.sqrt(0.95 * 0.05 / REPLICATIONS)).all()
