"""Tests of independence and of joint distributions, for continuous or discrete draws.

Each test bins the values, forms a 2 x 2 table for each pair of bin intervals, and applies Fisher's
exact test with a Bonferroni correction. The bins do not depend on the order of the draws, so under
the null hypothesis each table is hypergeometric given its margins. The false-failure rate is thus
at most FALSE_ALARM, for any sample size and any marginal distribution.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from missingkit.course.checks.draws import apply_test, to_columns
from missingkit.course.checks.failure import Failure, Mistakes
from missingkit.course.checks.values import numbers

QUANTILE_BIN_COUNT = 8
MAX_DISCRETE_LEVELS = 16  # up to this many distinct values, each value is one bin
MAX_REDRAWS = 3


def expect_independent(
    first: Any, second: Any, hint: str = "Values that should be independent are related."
) -> None:
    """Require that two sets of draws are independent, by exact tests at level 1e-8.

    Parameters
    ----------
    first, second : array_like of shape (n,) or (n, k)
        The rows are n independent pairs. Each column of ``first`` is tested against the same
        column of ``second``.
    hint : str, optional
        The message for the student if the check fails.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_independent
    >>> x, y = np.random.default_rng(1).normal(size=(2, 300))
    >>> expect_independent(x, y)
    >>> expect_independent(x, x**2, hint="Draw the second value separately.")
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: Draw the second value separately.
    """
    left = _to_matrix(first)
    right = numbers(_to_matrix(second), left.shape)
    pairs = zip(left.T, right.T, strict=True)
    tails = [_compute_tail(_assign_bins(x), _assign_bins(y)) for x, y in pairs]
    apply_test(np.asarray, tails, None, hint)


def expect_independent_draws(
    draws: Any,
    hint: str = "Your draws are not independent: they repeat, cycle or follow one another. "
    "Make a new draw from `rng` for each.",
) -> None:
    """Require no serial dependence at any lag up to n / 2, by exact tests at level 1e-8.

    Parameters
    ----------
    draws : array_like of shape (n,) or (n, k)
        Identically distributed rows. Each column is tested separately.
    hint : str, optional
        The message for the student if the check fails.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_independent_draws
    >>> draws = np.random.default_rng(1).normal(size=300)
    >>> expect_independent_draws(draws)
    >>> expect_independent_draws(np.tile(draws, 2), hint="Your draws repeat.")
    Traceback (most recent call last):
    missingkit.course.checks.failure.Failure: Your draws repeat.
    """
    tails = [_compute_serial_tail(_assign_bins(column)) for column in _to_matrix(draws).T]
    apply_test(np.asarray, tails, None, hint)


def expect_independent_calls(
    draws: Any,
    redraw: Callable[[], Any],
    hint: str = "Some of your draws are the same whatever generator is passed. Take every random "
    "draw from `rng`, and none from a fixed seed.",
) -> None:
    """Require that two calls on the same inputs give independent results.

    This detects a fixed seed behind only part of the result. A correct answer that draws a seed
    from a small range can use the same seed twice, so the test allows three attempts.

    Parameters
    ----------
    draws : array_like of shape (n,) or (n, k)
        The result of one call.
    redraw : callable
        Takes no arguments, and returns the result of a new call.
    hint : str, optional
        The message for the student if the check fails.

    Raises
    ------
    Failure
        If all three new results depend on ``draws``.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_independent_calls
    >>> rng = np.random.default_rng(1)
    >>> expect_independent_calls(rng.normal(size=300), lambda: rng.normal(size=300))
    """
    for _ in range(MAX_REDRAWS - 1):
        other = redraw()
        with suppress(Failure):
            expect_independent(draws, other, hint)
            return
    expect_independent(draws, redraw(), hint)


def expect_joint_distribution(
    draws: Any,
    reference: Any,
    hint: str = "Your draws do not have the right joint distribution.",
    mistakes: Mistakes = None,
) -> None:
    """Require that the draws have the joint distribution of a reference sample, at level 1e-8.

    The test compares each column, and the sum and difference of the bin indices of each pair of
    columns.

    Parameters
    ----------
    draws : array_like of shape (n,) or (n, k)
        Independent draws from the student's code.
    reference : array_like of shape (N,) or (N, k)
        A large sample from the expected distribution.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the sample that it gives.

    Raises
    ------
    Failure
        If the test rejects, or the draws are not finite numbers of that shape.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_joint_distribution
    >>> rng = np.random.default_rng(1)
    >>> sample = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], size=3500)
    >>> expect_joint_distribution(sample[:500], sample[500:])
    """
    sample = numbers(_to_matrix(draws), (None, _to_matrix(reference).shape[1]))

    def compute_tails(target: Any) -> np.ndarray:
        combined = np.vstack([sample, _to_matrix(target)])
        sample_labels = (np.arange(len(combined)) < len(sample)).astype(int)
        columns = [_assign_bins(column) for column in combined.T]
        sums = [x + sign * y for x, y in combinations(columns, 2) for sign in (1, -1)]
        columns += map(_assign_bins, sums)
        return np.array([_compute_tail(sample_labels, bins) for bins in columns])

    apply_test(compute_tails, reference, mistakes, hint)


def _to_matrix(draws: Any) -> np.ndarray:
    values = to_columns(draws, target=0)
    return values.reshape(len(values), -1)


def _assign_bins(values: np.ndarray) -> np.ndarray:
    """Return each value's bin index. Equal values share a bin."""
    ordered = np.sort(values)
    edges = np.unique(ordered)
    if len(edges) > MAX_DISCRETE_LEVELS:
        indices = np.arange(1, QUANTILE_BIN_COUNT + 1) * len(values) // QUANTILE_BIN_COUNT - 1
        edges = np.unique(ordered[indices])
    return np.searchsorted(edges, values)


@cache
def _make_intervals(bin_count: int) -> np.ndarray:
    """Return an indicator row for each interval of bins, less the complements of other rows."""
    starts, stops = np.triu_indices(bin_count, 1)
    bins = np.arange(bin_count)
    return ((starts[:, None] <= bins) & (bins < stops[:, None])).astype(float)


def _compute_tail(first: np.ndarray, second: np.ndarray) -> float:
    """Return the tail probability of the most extreme 2 x 2 table, times the number of tables."""
    shape = first.max() + 1, second.max() + 1
    if min(shape) == 1:
        return 1.0
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    rows, columns = map(_make_intervals, shape)
    overlap, row_total, column_total = np.broadcast_arrays(
        rows @ counts @ columns.T, rows @ counts.sum(axis=1)[:, None], columns @ counts.sum(axis=0)
    )
    log_masses = _compute_log_mass(overlap, row_total, column_total, len(first))
    index = log_masses.argmin()
    observed, row, column = (table.flat[index] for table in (overlap, row_total, column_total))
    support = np.arange(max(0, row + column - len(first)), min(row, column) + 1)
    masses = np.exp(_compute_log_mass(support, row, column, len(first)))
    return overlap.size * min(masses[support <= observed].sum(), masses[support >= observed].sum())


def _compute_log_mass(overlap: Any, row_total: Any, column_total: Any, total: int) -> np.ndarray:
    """Return the hypergeometric log probability of ``overlap``, given the table's margins."""

    def compute_log_binomial(n: Any, k: Any) -> np.ndarray:
        return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)

    return (
        compute_log_binomial(row_total, overlap)
        + compute_log_binomial(total - row_total, column_total - overlap)
        - compute_log_binomial(total, column_total)
    )


def _compute_serial_tail(bins: np.ndarray) -> float:
    """Test the lag with the largest autocorrelation, and correct for the number of lags."""
    count = len(bins)
    lags = np.arange(1, count // 2 + 1)
    if not len(lags):
        return 1.0
    power = np.abs(np.fft.rfft(bins - bins.mean(), 2 * count)) ** 2
    lag = lags[np.argmax(np.abs(np.fft.irfft(power)[lags]) / np.sqrt(count - lags))]
    # Alternate blocks of `lag` draws give disjoint pairs, which the exact test requires.
    starts = np.flatnonzero(np.arange(count - lag) // lag % 2 == 0)
    return len(lags) * _compute_tail(bins[starts], bins[starts + lag])
