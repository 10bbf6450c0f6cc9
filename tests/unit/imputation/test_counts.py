"""Counts whose variance is not their mean."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk

COUNT_SAMPLERS = {
    "poisson": lambda rng, mean: rng.poisson(mean),
    "negative binomial": lambda rng, mean: rng.poisson(rng.gamma(1, mean)),
    "variance proportional to mean": lambda rng, mean: rng.poisson(rng.gamma(mean / 4, 4)),
    "zero-inflated": lambda rng, mean: rng.poisson(2 * mean) * rng.integers(2, size=len(mean)),
    "underdispersed": lambda rng, mean: rng.binomial(12, mean / 12),
}


def generate_counts(kind, row_count):
    rng = np.random.default_rng(1)
    x = rng.normal(size=row_count).clip(-3, 3)
    return pd.DataFrame({"y": COUNT_SAMPLERS[kind](rng, np.exp(1.5 + 0.3 * x)), "x": x})


@pytest.mark.parametrize("kind", COUNT_SAMPLERS)
@pytest.mark.slow
def test_slope_on_imputed_predictor_is_unbiased(kind):
    complete = generate_counts(kind, 10_000)
    data = complete.assign(x=complete["x"].mask(complete.index % 3 == 0))
    imp = mk.impute(data, 5, iterations=5, seed=1, formula="y ~ x", family="poisson")
    expected = mk.complete_cases("y ~ x", complete, "poisson").summary().loc["x", "estimate"]
    # The 5% criterion for bias, with four Monte Carlo errors of the pooled estimate.
    slope = imp.fit("y ~ x", "poisson").summary().loc["x"]
    assert abs(slope["estimate"] - expected) < 0.05 * expected + 4 * np.sqrt(slope["between"] / 5)


@pytest.mark.parametrize("kind", ["poisson", "negative binomial"])
@pytest.mark.parametrize(
    "options", [{"method": "poisson"}, {"formula": "y ~ x", "family": "poisson"}]
)
def test_imputed_counts_have_observed_variance(kind, options):
    complete = generate_counts(kind, 10_000)
    data = complete.assign(y=complete["y"].mask(complete.index % 2 == 0))
    squares = (data["y"].dropna() - data["y"].mean()) ** 2
    variance = mk.impute(data, 20, seed=1, **options).imputed["y"].var()
    assert abs(variance - squares.mean()) < 4 * squares.sem()


def test_overfitted_model_keeps_between_imputation_variance():
    data = pd.DataFrame({"y": [0, 0, 1, 3, 0], "x": [1, 2, np.nan, 3, 1.5]})
    with pytest.warns(UserWarning, match="pool has 4 donors"):
        draws = mk.impute(data, 50, seed=1, formula="y ~ x", family="poisson").imputed["x"]
    assert len(np.unique(draws)) > 2
