import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from missingkit.models.families import FAMILIES

ETA = np.linspace(-3, 3, 7)
SCALE = 2.5
DISTRIBUTIONS = {
    "gaussian": stats.norm(ETA, np.sqrt(SCALE)),
    "binomial": stats.bernoulli(special.expit(ETA)),
    "poisson": stats.poisson(np.exp(ETA)),
    "negative_binomial": stats.nbinom(1 / SCALE, 1 / (1 + SCALE * np.exp(ETA))),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_log_likelihood_and_mean_match_scipy(name):
    family, distribution = FAMILIES[name], DISTRIBUTIONS[name]
    y = distribution.rvs(random_state=0)
    expected = distribution.logpdf(y) if family.has_scale else distribution.logpmf(y)
    assert_allclose(family.compute_log_likelihood(y, ETA, SCALE), expected)
    assert_allclose(family.compute_mean(ETA), distribution.mean())


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
def test_derivatives_match_finite_differences(name):
    family, y, step = FAMILIES[name], DISTRIBUTIONS[name].rvs(random_state=0), 1e-3
    lower, center, upper = (family.compute_log_kernel(y, ETA + h) for h in (-step, 0, step))
    score, weight = family.compute_derivatives(y, ETA)
    assert_allclose(score, (upper - lower) / (2 * step), atol=1e-5)
    assert_allclose(weight, (2 * center - upper - lower) / step**2, atol=1e-5)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_draws_have_expected_mean_and_variance(name):
    family, draw_count = FAMILIES[name], 20_000
    draws = family.draw_response(np.tile(ETA, (draw_count, 1)), np.random.default_rng(0), SCALE)
    mean, variance = DISTRIBUTIONS[name].stats()
    assert family.is_in_support(draws).all()
    for values, expected in [(draws, mean), ((draws - mean) ** 2, variance)]:
        std_error = values.std(axis=0) / np.sqrt(draw_count)
        assert np.all(np.abs(values.mean(axis=0) - expected) <= 4 * std_error)


@pytest.mark.parametrize("name", ["ordinal", "multinomial"])
def test_levels_have_expected_probabilities(name):
    family, draw_count = FAMILIES[name].bind_levels("abc"), 20_000
    thresholds = np.array([-1.0, 0.5])
    if family.has_equations:
        eta, expected = np.array([ETA, -ETA / 2]), special.softmax([0 * ETA, ETA, -ETA / 2], 0)
    else:
        cdf = special.expit(thresholds[:, None] - ETA)
        eta, expected = ETA, np.diff(cdf, axis=0, prepend=0, append=1)
    assert_allclose(family.compute_mean(eta, thresholds), expected)
    draws = family.draw_response(
        eta[None].repeat(draw_count, 0), np.random.default_rng(0), thresholds
    )
    for code, probability in enumerate(expected):
        y = np.full(len(ETA), code)
        assert_allclose(family.compute_log_likelihood(y, eta, thresholds), np.log(probability))
        std_error = np.sqrt(probability * (1 - probability) / draw_count)
        assert np.all(np.abs(np.mean(draws == code, axis=0) - probability) <= 4 * std_error)
