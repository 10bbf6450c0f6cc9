"""Hypothesis tests of the distribution of a random answer.

Each function is a two-sided test of independent draws at the level FALSE_ALARM. Draws of shape
(n, k) are tested column by column, with a Bonferroni correction.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from missingkit.course.checks.failure import Failure, Mistakes, require
from missingkit.course.checks.values import numbers, to_floats

# A class of 1,000 with 100 such tests a term has one false failure in 1,000 terms.
FALSE_ALARM = 1e-8


def expect_mean(
    draws: Any,
    mean: ArrayLike,
    sd: ArrayLike,
    hint: str = "Your draws have the wrong mean.",
    mistakes: Mistakes = None,
) -> None:
    """Require that the draws have a given mean, by a z-test at level 1e-8.

    Parameters
    ----------
    draws : array_like of shape (n,) or (n, k)
        Independent draws from the student's code.
    mean : float or array_like of shape (k,)
        The expected mean.
    sd : float or array_like of shape (k,)
        The standard deviation of one draw from a correct answer.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the mean that it gives.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_mean
    >>> draws = np.random.default_rng(1).normal(2, 3, size=1000)
    >>> expect_mean(draws, mean=2, sd=3)
    >>> expect_mean(draws, mean=0, sd=3, mistakes={"Subtract the offset.": 2})
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: Subtract the offset.
    """
    x = to_columns(draws, mean)

    def compute_tail(center: ArrayLike) -> np.ndarray:
        center = np.asarray(center)
        rounding = 1e-12 * (1 + np.abs(center))  # allows a column with zero variance
        standard_error = np.asarray(sd) / np.sqrt(len(x)) + rounding
        return special.ndtr(-np.abs(x.mean(axis=0) - center) / standard_error)

    detail = f"Expected a mean near {mean!s}, but got {x.mean(axis=0)}."
    apply_test(compute_tail, mean, mistakes, hint, detail)


def expect_variance(
    draws: Any,
    variance: ArrayLike,
    kurtosis: ArrayLike = 3,
    hint: str = "Your draws have the wrong variance.",
    mistakes: Mistakes = None,
) -> None:
    """Require that the draws have a given variance, by a chi-square test at level 1e-8.

    The sample variance is approximated by a scaled chi-square with the same first two moments,
    which is exact for normal draws. For very heavy tails, use `expect_distribution`.

    Parameters
    ----------
    draws : array_like of shape (n,) or (n, k)
        Independent draws from the student's code.
    variance : float or array_like of shape (k,)
        The expected variance.
    kurtosis : float or array_like of shape (k,), default 3
        The kurtosis of a correct answer: 3 for normal draws.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the variance that it gives.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_variance
    >>> expect_variance(np.random.default_rng(1).random(1000), 1 / 12, kurtosis=1.8)
    """
    x = to_columns(draws, variance)
    n, observed = len(x), x.var(axis=0, ddof=1)
    df = 2 * n / (np.asarray(kurtosis) - (n - 3) / (n - 1))

    def compute_tail(value: ArrayLike) -> np.ndarray:
        rounding = 1e-20 * (1 + x.mean(axis=0) ** 2)
        statistic = df * (observed + rounding) / (np.asarray(value) + rounding)
        return np.minimum(special.chdtr(df, statistic), special.chdtrc(df, statistic))

    detail = f"Expected a variance near {variance!s}, but got {observed}."
    apply_test(compute_tail, variance, mistakes, hint, detail)


def expect_share(
    hits: Any,
    probability: ArrayLike,
    hint: str = "Your draws give the wrong proportion.",
    mistakes: Mistakes = None,
) -> None:
    """Require that a given proportion of draws is true, by an exact binomial test at level 1e-8.

    Parameters
    ----------
    hits : array_like of bool, of shape (n,) or (n, k)
        Independent indicators, such as a missingness mask.
    probability : float or array_like of shape (k,)
        The expected probability of True.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the probability that it gives.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_share
    >>> is_missing = np.random.default_rng(1).random(2000) < 0.3
    >>> expect_share(is_missing, 0.3, mistakes={"You kept 30% of the values.": 0.7})
    """
    x = to_columns(hits, probability) != 0
    n, count = len(x), x.sum(axis=0)

    def compute_tail(p: ArrayLike) -> np.ndarray:
        return np.minimum(special.bdtr(count, n, p), special.bdtrc(count - 1, n, p))

    detail = f"Expected a proportion near {probability!s}, but got {count / n}."
    apply_test(compute_tail, probability, mistakes, hint, detail)


def expect_distribution(
    draws: Any,
    target: Any,
    hint: str = "Your draws do not follow the right distribution.",
    mistakes: Mistakes = None,
) -> None:
    """Require that the draws follow a distribution, by a Kolmogorov-Smirnov test at level 1e-8.

    The p-value of the distance D is the bound P(D > d) <= 2 exp(-2 n d^2).

    Parameters
    ----------
    draws : array_like of shape (n,)
        Independent draws from the student's code.
    target : scipy.stats distribution or array_like
        A continuous distribution, or a large sample from the expected distribution.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the distribution or sample that it gives.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_distribution
    >>> rng = np.random.default_rng(1)
    >>> expect_distribution(rng.standard_t(5, size=1000), rng.standard_t(5, size=20_000))
    """
    x = np.sort(numbers(to_columns(draws, target=0), (None,)))

    def compute_tail(distribution: Any) -> np.ndarray:
        if hasattr(distribution, "cdf"):
            n, cdf = float(len(x)), distribution.cdf(x)
            steps = np.arange(len(x) + 1) / len(x)
            distance = max((steps[1:] - cdf).max(), (cdf - steps[:-1]).max())
        else:
            y = np.sort(np.asarray(distribution, dtype=float))
            n, combined = len(x) * len(y) / (len(x) + len(y)), np.concatenate([x, y])
            cdf_x, cdf_y = (np.searchsorted(s, combined, side="right") / len(s) for s in (x, y))
            distance = np.abs(cdf_x - cdf_y).max()
        return np.exp(-2 * n * distance**2)

    apply_test(compute_tail, target, mistakes, hint)


def to_columns(draws: Any, target: ArrayLike) -> np.ndarray:
    """Return ``draws`` as an (n,) or (n, k) array. A scalar ``target`` allows any k."""
    values, shape = to_floats(draws, booleans=True), np.shape(target)
    require(values.size, "Your result is empty.")
    return numbers(values, (None, None) if shape == () and values.ndim == 2 else (None, *shape))


def apply_test(
    compute_tail: Callable, target: Any, mistakes: Mistakes, hint: str, detail: str = ""
) -> None:
    """Fail if the test rejects. ``compute_tail(target)`` is each column's smaller tail area."""

    def compute_p_value(value: Any) -> float:
        tails = np.nan_to_num(compute_tail(value), nan=0.0)
        return float(2 * np.size(tails) * np.min(tails))

    if compute_p_value(target) < FALSE_ALARM:
        p_values = {text: compute_p_value(value) for text, value in (mistakes or {}).items()}
        plausible = [text for text, p_value in p_values.items() if p_value >= FALSE_ALARM]
        raise Failure(max(plausible, key=p_values.__getitem__, default=hint), detail)
