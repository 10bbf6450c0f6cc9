"""Least squares in every chain at once, and draws from its posterior."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.stats import truncnorm

from missingkit.imputation.target import NO_BOUNDS
from missingkit.imputation.task import Predictors, Task, multiply, solve


@dataclass
class LinearFit:
    """The sufficient statistics of a linear regression in each chain."""

    beta: np.ndarray  # (chains, predictors)
    rss: np.ndarray  # (chains, 1): the residual sum of squares
    df: int
    xtx: np.ndarray
    precision: np.ndarray  # X'X plus a ridge penalty
    is_shrunk: bool

    @property
    def sigma(self) -> np.ndarray:
        """The residual standard deviation, with mice's divisor."""
        return np.sqrt(self.rss / max(self.df - 1, 1))

    def draw_parameters(
        self, chain_count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw sigma² = RSS / chi²(df), then beta from Normal(beta hat, sigma² (X'X)⁻¹)."""
        sigma = np.sqrt(self.rss / rng.chisquare(self.df, (chain_count, 1)))
        noise = draw_centered_normal(self.precision, chain_count, rng)
        if not self.is_shrunk:
            # With collinear predictors, this removes the noise in the null space of X, as
            # dropping one of them would. Otherwise it has no effect.
            noise = solve(self.precision, multiply(self.xtx, noise))
        return self.beta + sigma * noise, sigma


def fit_least_squares(predictors: Predictors, y: np.ndarray) -> LinearFit:
    """Regress ``y`` (chains, rows) on ``predictors``."""
    xtx, xty, yty = predictors.compute_cross_products(y)
    n, p = y.shape[1], xtx.shape[-1]

    # With too few rows, each slope gets a Normal(0, sigma² / p) prior, under which the
    # predictors explain half the variance. Otherwise the ridge only keeps X'X invertible.
    is_shrunk = is_underdetermined(n, p)
    ridge = np.full(p, float(p)) if is_shrunk else 1e-10 * (xtx.diagonal(0, 1, 2).max(axis=0) + n)
    ridge[0] = 0
    precision = xtx + np.diag(ridge)
    beta = solve(precision, xty)
    rss = yty - np.vecdot(beta, xty if is_shrunk else xty + ridge * beta)
    beta[:, 0] += y.mean(axis=1)
    df = n - 1 if is_shrunk else n - p
    return LinearFit(beta, np.maximum(rss, 0)[:, None], df, xtx, precision, is_shrunk)


def is_underdetermined(row_count: int, coefficient_count: int) -> bool:
    """Return True if there are too few rows to estimate the coefficients without a prior."""
    return coefficient_count > 1 and row_count - coefficient_count < max(3, coefficient_count / 2)


def draw_centered_normal(
    precision: np.ndarray, chain_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw one vector for each chain from Normal(0, precision⁻¹)."""
    z = rng.standard_normal((chain_count, precision.shape[-1]))
    return solve(np.linalg.cholesky(precision).mT, z)


def draw_bounded_normal(
    mean: np.ndarray, sigma: np.ndarray, task: Task, rng: np.random.Generator
) -> np.ndarray:
    """Draw from Normal(mean, sigma²), truncated to the bounds of ``task.target``."""
    shape = task.chain_count, mean.shape[1]
    if task.target.bounds == NO_BOUNDS:
        return mean + sigma * rng.standard_normal(shape)
    sigma = np.maximum(sigma, 1e-9 * task.y.std())
    low, high = ((bound - mean) / sigma for bound in task.target.bounds)
    return mean + sigma * truncnorm.ppf(rng.random(shape), low, high)
