"""The tests of dependence keep their false-failure rate, and detect each kind of dependence."""

import numpy as np
import pytest
from scipy import stats

from missingkit.course.checks import (
    draws,
    expect_distribution,
    expect_independent,
    expect_independent_calls,
    expect_independent_draws,
    expect_joint_distribution,
    expect_mean,
    expect_share,
    expect_variance,
)
from tests.support.checks import get_hint

SAMPLERS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rare event": lambda rng, shape: rng.random(shape) < 0.1,
    "four levels": lambda rng, shape: rng.integers(4, size=shape),
}
TESTS = {
    "pairs": lambda x: get_hint(expect_independent, x[:, 0], x[:, 1]),
    "serial": lambda x: get_hint(expect_independent_draws, x[:, 0]),
    "joint": lambda x: get_hint(expect_joint_distribution, x[:80], x[80:]),
}


@pytest.mark.slow
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_false_failure_rate_is_at_most_level(test, sampler, monkeypatch):
    level, run_count = 0.1, 200
    monkeypatch.setattr(draws, "FALSE_ALARM", level)
    rng = np.random.default_rng(1)
    results = [TESTS[test](SAMPLERS[sampler](rng, (200, 2))) for _ in range(run_count)]
    assert sum(result is not None for result in results) <= stats.binom.isf(1e-4, run_count, level)


def test_binary_columns_match_fisher_exact(monkeypatch):
    first, second = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [30, 10, 12, 28], axis=1)
    p_value = 2 * stats.fisher_exact([[30, 10], [12, 28]], alternative="greater").pvalue
    for factor, is_rejected in [(1.001, True), (0.999, False)]:
        monkeypatch.setattr(draws, "FALSE_ALARM", factor * p_value)
        assert (get_hint(expect_independent, first, second) is not None) == is_rejected


@pytest.mark.parametrize(
    "transform",
    [
        np.sort,
        np.cumsum,
        lambda x: np.resize(x[:7], len(x)),
        lambda x: np.tile(x[:300], 2),
        lambda x: np.r_[x[:300], -x[:300]],
        lambda x: np.repeat(x[:300], 2),
    ],
)
def test_serial_dependence_fails(transform):
    values = np.random.default_rng(1).normal(size=600)
    assert get_hint(expect_independent_draws, values) is None
    assert "not independent" in get_hint(expect_independent_draws, transform(values))


def test_uncorrelated_dependence_fails():
    x = np.random.default_rng(1).normal(size=300)
    assert get_hint(expect_independent, x, x**2) is not None


def test_joint_distribution_detects_wrong_dependence():
    rng = np.random.default_rng(1)
    reference, sample = (rng.normal(size=(n, 1)) * 2 + rng.normal(size=(n, 2)) for n in (3000, 500))
    mistakes = {"Equal.": reference[:, [0, 0]], "Independent.": rng.permuted(reference, axis=0)}
    assert get_hint(expect_joint_distribution, sample, reference) is None
    shuffled = rng.permuted(sample, axis=0)
    assert get_hint(expect_joint_distribution, shuffled, reference, "", mistakes) == "Independent."


def test_independent_calls_allows_repeat_and_rejects_shared_component():
    rng = np.random.default_rng(1)
    fixed = rng.normal(size=1000)
    results = iter([fixed, rng.normal(size=1000)])
    assert get_hint(expect_independent_calls, fixed, lambda: next(results)) is None
    assert "fixed seed" in get_hint(
        expect_independent_calls, fixed, lambda: fixed + rng.normal(size=1000)
    )


@pytest.mark.parametrize("result", [None, 1.0, "ab", [], {}, [[1], [1, 2]], np.ones((2, 2, 2))])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (expect_mean, (0, 1)),
        (expect_variance, (1,)),
        (expect_share, (0.5,)),
        (expect_distribution, (stats.norm(),)),
        (expect_independent, ([1, 2],)),
        (expect_independent_draws, ()),
        (expect_joint_distribution, ([1, 2],)),
    ],
)
def test_malformed_result_raises_failure(function, arguments, result):
    assert "Your result" in get_hint(function, result, *arguments)
