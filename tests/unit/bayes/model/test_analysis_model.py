"""Default priors and standardization."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import missingkit as mk
from tests.support.bayes.datasets import (
    SAMPLER_OPTIONS,
    Z,
    assert_same_posterior,
    generate_counts,
    simulate_data,
)

UNITS = st.sampled_from([1e-6, 0.01, 1, 2.54, 1e6])
ORIGINS = st.sampled_from([-1e4, -3, 0, 273.15])


def test_unused_prior_warns():
    with pytest.warns(UserWarning, match=r"Priors\(sigma=...\) has no effect"):
        data = generate_counts("poisson", 50)
        mk.fit_joint("y ~ x", data, "poisson", priors=mk.Priors(sigma=1), **SAMPLER_OPTIONS)


def test_column_named_intercept_is_rejected():
    data = generate_counts("poisson", 50).rename(columns={"x": "Intercept"})
    with pytest.raises(ValueError, match="Intercept"):
        mk.fit_joint("y ~ Intercept", data)


@pytest.mark.parametrize("terms", ["poly(x, 3)", "I(x - 170) + I((x - 170)**2) + I((x - 170)**3)"])
def test_default_prior_is_weak_for_centered_terms(terms):
    rng = np.random.default_rng(1)
    u = rng.uniform(-1, 1, 150)
    data = pd.DataFrame({"x": 170 + 5 * u, "y": 3 * u**3 - 2 * u + rng.normal(u**2, 0.5)})
    expected = mk.complete_cases(f"y ~ {terms}", data).summary()["estimate"]
    summary = mk.fit_joint(f"y ~ {terms}", data, **SAMPLER_OPTIONS).summary().loc[expected.index]
    assert (abs(summary["mean"] - expected) < Z * summary["mcse"]).all()


@pytest.mark.slow
@settings(max_examples=8)
@given(UNITS, ORIGINS, UNITS, ORIGINS, st.sampled_from(["y", "yxb"]))
def test_posterior_is_invariant_to_units_and_origins(
    x_unit, x_origin, y_unit, y_origin, incomplete
):
    data = simulate_data(40, incomplete=incomplete, proportion=0.1)
    transformed = data.assign(x=(data["x"] + x_origin) * x_unit, y=(data["y"] + y_origin) * y_unit)
    expected_fit, other = (
        mk.fit_joint("y ~ x * b", d, **SAMPLER_OPTIONS) for d in (data, transformed)
    )
    a, x, b, xb, sigma = (other.draws / y_unit).to_numpy().T
    x, xb = x * x_unit, xb * x_unit
    restored = np.column_stack([a + x * x_origin - y_origin, x, b + xb * x_origin, xb, sigma])
    summary = expected_fit.summary()
    assert_same_posterior(
        summary, summary.assign(mean=restored.mean(axis=0), sd=restored.std(axis=0))
    )
    assert other.problems == []


@pytest.mark.parametrize(
    "formula",
    ["y ~ 1", "y ~ 0 + g", "y ~ x:b", "y ~ np.log(x) * g", "y ~ x + I(x**2)", "y ~ bs(x, df=4)"],
)
def test_posterior_mean_matches_least_squares(formula):
    data = simulate_data(300, incomplete="y").assign(y=lambda d: d["y"] + 50)
    expected = mk.complete_cases(formula, data).summary()
    mean = mk.fit_joint(formula, data, seed=1).summary()["mean"].drop("sigma")
    assert (abs(mean - expected["estimate"]) < expected["std_error"] / 3).all()


def test_default_priors_are_weak_with_collinear_predictors():
    data, formula = mk.load_dataset("investment"), "investment ~ trend + gnp + interest + inflation"
    ols, posterior = smf.ols(formula, data).fit(), mk.fit_joint(formula, data, seed=1)
    assert (abs(posterior.summary()["mean"].drop("sigma") - ols.params) < ols.bse / 3).all()
    assert posterior.problems == []


def test_separation_gives_finite_posterior():
    data = simulate_data(50).assign(y=lambda d: d["w"] > 0)
    posterior = mk.fit_joint("y ~ w", data, "binomial", seed=1)
    assert 0 < posterior.summary().loc["w", "q2.5"] < posterior.summary().loc["w", "q97.5"] < 20
    assert posterior.problems == []
