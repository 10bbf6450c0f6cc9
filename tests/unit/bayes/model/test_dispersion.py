"""The Poisson variance check."""

import pytest

import missingkit as mk
from tests.support.bayes.datasets import SAMPLER_OPTIONS, delete_values, generate_counts


def test_overdispersed_outcome_cannot_impute_predictor():
    data = delete_values(generate_counts("negative binomial", 200), "x")
    with pytest.raises(ValueError, match="counts in y are overdispersed.*Use impute"):
        mk.fit_joint("y ~ x", data, "poisson", **SAMPLER_OPTIONS)
    data = delete_values(generate_counts("poisson", 200), "x")
    assert mk.fit_joint("y ~ x", data, "poisson", **SAMPLER_OPTIONS).problems == []


def test_overdispersion_is_reported_in_summary():
    data = delete_values(generate_counts("negative binomial", 200), "y")
    with pytest.warns(RuntimeWarning, match="overdispersed"):
        joint = mk.fit_joint("y ~ x", data, "poisson", **SAMPLER_OPTIONS)
    with pytest.warns(RuntimeWarning, match="overdispersed"):
        stacked = mk.fit_bayes_mi("y ~ x", mk.impute(data, 2, seed=1), "poisson", **SAMPLER_OPTIONS)
    for posterior in joint, stacked:
        assert "intervals are too narrow" in posterior.summary()["warning"].iloc[0]
    with pytest.raises(ValueError, match="overdispersed"):
        joint.to_imputations()
