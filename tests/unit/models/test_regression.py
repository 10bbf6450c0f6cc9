import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from missingkit.models.families import FAMILIES, Binomial, Poisson
from missingkit.models.regression import approximate_posterior, fit_regression

TERMS = ["Intercept", "x", "z"]


def simulate_data(family, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(80), rng.normal(size=(80, 2))])
    return X, family.draw_response(X @ [0.3, 0.5, -0.5], rng)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
def test_fit_matches_statsmodels(name):
    X, y = simulate_data(FAMILIES[name])
    fit = fit_regression(X, y, FAMILIES[name], TERMS)
    expected = sm.GLM(y, X, getattr(sm.families, name.title())()).fit(tol=1e-14)
    assert_allclose(fit.coefficients, expected.params)
    assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)
    if not FAMILIES[name].is_binary:
        assert_allclose(fit.residual_squares, expected.pearson_chi2, rtol=1e-6)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
def test_fit_is_accurate_for_ill_conditioned_design(name):
    X, y = simulate_data(FAMILIES[name])
    shifted, expected = (fit_regression(x, y, FAMILIES[name], TERMS) for x in (X + [0, 1e7, 0], X))
    assert_allclose(shifted.coefficients[1:], expected.coefficients[1:], rtol=1e-6)
    assert_allclose(shifted.covariance[1:, 1:], expected.covariance[1:, 1:], rtol=1e-5)


def test_poisson_fit_handles_counts_of_different_magnitudes():
    y = np.array([0, 1, 0, 0, 1e9, 1e9 + 5e4, 1e9 - 2e4, 1e9 - 3e4])
    fit = fit_regression(np.column_stack([np.ones(8), y > 1]), y, Poisson(), TERMS[:2])
    assert_allclose(fit.coefficients, np.log([0.25, 4e9]))


@given(st.integers(0, 1000), st.sampled_from([Binomial(), Poisson()]))
def test_quasi_complete_separation_names_only_the_separated_term(seed, family):
    X, y = simulate_data(family, seed)
    X[:, 2], y[:4] = np.arange(80) < 4, 0
    with pytest.raises(ValueError, match="The term 'z' cannot be estimated"):
        fit_regression(X, y, family, TERMS)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
def test_posterior_approximation_solves_penalized_score_equations(name):
    family, mean, sd = FAMILIES[name], np.array([1, -1, 0.7]), np.array([2, 0.2, 0])
    X, y = simulate_data(family)
    mode, root = approximate_posterior(X, y, family, mean, sd)
    _, gradient, information = family.build_objective(X, y)(mode)
    covariance = np.linalg.inv(information[:2, :2] + np.diag(sd[:2] ** -2))
    remaining_step = covariance @ (gradient[:2] - (mode - mean)[:2] / sd[:2] ** 2)
    assert mode[2] == pytest.approx(0.7)
    assert np.all(np.abs(remaining_step) < 0.1 * np.sqrt(np.diag(covariance)))
    assert_allclose(np.diag(root @ root.T)[:2], np.diag(covariance), rtol=0.1)
