"""The tests of random answers have their stated false-failure rate, and identify mistakes."""

import numpy as np
import pytest
from scipy import stats

from missingkit.course.checks import (
    draws,
    expect_distribution,
    expect_mean,
    expect_share,
    expect_variance,
)
from tests.support.checks import get_hint

CORRECT_ANSWERS = {
    "mean": lambda rng: get_hint(expect_mean, rng.normal(2, 3, 200), 2, sd=3),
    "means": lambda rng: get_hint(
        expect_mean, rng.normal([0, 5], [1, 2], (200, 2)), [0, 5], [1, 2]
    ),
    "variance": lambda rng: get_hint(expect_variance, rng.normal(2, 3, 200), 9),
    "uniform variance": lambda rng: get_hint(
        expect_variance, rng.random(200), 1 / 12, kurtosis=1.8
    ),
    "proportion": lambda rng: get_hint(expect_share, rng.random(2000) < 0.3, 0.3),
    "distribution": lambda rng: get_hint(expect_distribution, rng.random(500), stats.uniform),
    "sample": lambda rng: get_hint(expect_distribution, rng.random(500), rng.random(1001)),
}


@pytest.mark.slow
@pytest.mark.parametrize("test", CORRECT_ANSWERS)
def test_false_failure_rate_equals_level(test, monkeypatch):
    level, run_count = 0.1, 1500
    monkeypatch.setattr(draws, "FALSE_ALARM", level)
    rng = np.random.default_rng(1)
    rate = np.mean([CORRECT_ANSWERS[test](rng) is not None for _ in range(run_count)])
    assert rate == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / run_count))


def test_hint_is_that_of_most_likely_mistake():
    x = np.random.default_rng(1).normal(1, 2, size=4000)
    assert get_hint(expect_mean, x, 0, 2, "Other.", {"Near.": 1.12, "Nearest.": 1}) == "Nearest."
    assert get_hint(expect_mean, x, 0, 2, "Other.", {"Far.": 5}) == "Other."
    assert get_hint(expect_variance, x, 2, mistakes={"Take the root.": 4}) == "Take the root."
    assert get_hint(expect_share, x > 1, 0.3, mistakes={"Half.": 0.5}) == "Half."
    wide = {"Wide.": stats.norm(1, 2)}
    assert get_hint(expect_distribution, x, stats.norm(1, 1), mistakes=wide) == "Wide."


def test_constant_draws():
    constant = np.full(100, 0.1)
    assert get_hint(expect_mean, constant, 0.1, sd=0) is None
    assert get_hint(expect_variance, constant, 0) is None
    assert get_hint(expect_share, constant > 0, 1) is None
    assert get_hint(expect_variance, constant, 1) is not None
    assert "NaN" in get_hint(expect_mean, constant * np.nan, 0, sd=1)
