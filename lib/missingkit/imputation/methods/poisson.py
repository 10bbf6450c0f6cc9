"""``"poisson"``: log-linear regression of counts whose variance may differ from their mean.

A Poisson likelihood attributes all excess variance to the predictors, so it imputes a predictor
with too strong an association. Here the variance is ``scale * mean * (1 + alpha * mean)``:
negative binomial (``alpha > 0``) for overdispersion, quasi-Poisson (``scale < 1``) for
underdispersion. Both are estimated from Pearson's statistic, which needs only the variance, and
not the whole distribution, to be correctly specified.
"""

from dataclasses import dataclass

import numpy as np

from missingkit.imputation.glm import (
    NormalApproximation,
    approximate_posterior,
    build_prior_precision,
)
from missingkit.imputation.methods.base import ImputationMethod, LogLikelihood, Support
from missingkit.imputation.target import Target
from missingkit.imputation.task import Task, multiply
from missingkit.models import families
from missingkit.models.families.poisson import MAX_DRAWN_LOG_MEAN

MIN_ALPHA = 1e-12  # equivalent to Poisson, and 1 / alpha is finite
PRIOR_ROW_COUNT = 10  # shrinks scale toward 1, which guards against overfitting a few rows
NEGATIVE_BINOMIAL = families.NegativeBinomial()


@dataclass
class DispersedPoisson(families.Poisson):
    """Counts with variance parameters for each chain, of shape (chains, 1)."""

    alpha: np.ndarray
    scale: np.ndarray

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: object = 1.0) -> np.ndarray:
        """Return the log likelihood at log mean ``eta``, minus its maximum over ``eta``."""
        alpha, eta = self.alpha, eta.clip(-300, 300)
        log_ratio = np.log1p(alpha * np.exp(eta)) - np.log1p(alpha * y)
        return (y * (eta - np.log(np.maximum(y, 1))) - (y + 1 / alpha) * log_ratio) / self.scale

    def compute_derivatives(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(eta.clip(max=MAX_DRAWN_LOG_MEAN))
        score, curvature = NEGATIVE_BINOMIAL.compute_mean_derivatives(y, mean, self.alpha)
        return score / self.scale, curvature / self.scale

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: object = 1.0
    ) -> np.ndarray:
        return NEGATIVE_BINOMIAL.draw_response(eta, rng, self.alpha)


class Poisson(ImputationMethod):
    """Bayesian Poisson regression. Overdispersed counts get negative binomial draws."""

    name = "poisson"
    description = "Poisson regression, with negative binomial draws where counts were overdispersed"
    support = Support.COUNTS
    family: families.Family = families.Poisson()
    likelihood_remark = "The dispersion of the counts was estimated for that purpose."

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.x, state = task.predictors.to_array(), task.warm_start
        ones = np.ones((len(self.x), 1))
        family = DispersedPoisson(state.get("alpha", MIN_ALPHA * ones), state.get("scale", ones))
        # Alternate between coefficients and dispersion, once more if there is no warm start.
        for _ in range(1 if "mode" in state else 2):
            family = _estimate_dispersion(self.x, task.y, self._fit_coefficients(family).mode, 1.0)
        state["alpha"], state["scale"] = family.alpha, family.scale
        self.posterior = self._fit_coefficients(family)

    def _fit_coefficients(self, family: DispersedPoisson) -> NormalApproximation:
        x, y = self.x, self.task.y
        start, prior = np.zeros((len(x), x.shape[2])), build_prior_precision(x.shape[2])
        start[:, 0] = np.log(y.mean() + 1e-3)
        return approximate_posterior(self.task, family.build_objective(x, y), start, prior)

    def _draw_parameters(self, rng: np.random.Generator) -> tuple[np.ndarray, DispersedPoisson]:
        chain_count, y = self.task.chain_count, self.task.y
        beta = self.posterior.draw_coefficients(chain_count, rng)
        # A Bayesian bootstrap of the rows gives the dispersion its own uncertainty.
        weights = rng.standard_exponential((chain_count, y.shape[1]))
        weights /= weights.mean(axis=1, keepdims=True)
        return beta, _estimate_dispersion(self.x, y, self.posterior.mode, weights)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        beta, family = self._draw_parameters(rng)
        return family.draw_response(multiply(x, beta), rng)

    def draw_likelihood(self, rng: np.random.Generator) -> tuple[np.ndarray, LogLikelihood]:
        beta, family = self._draw_parameters(rng)
        return beta, family.compute_log_kernel

    @classmethod
    def find_incompatibility(cls, target: Target) -> str | None:
        is_count = cls.family.is_in_support(target.observed).all()
        return None if is_count else "it does not hold counts"


def _estimate_dispersion(
    x: np.ndarray, y: np.ndarray, beta: np.ndarray, weights: np.ndarray | float
) -> DispersedPoisson:
    """Solve sum((y - mean)² / (1 + alpha mean)) = scale sum(mean) for ``alpha``, else ``scale``.

    This is Pearson's statistic with each row weighted by its mean. To first order it is the
    condition under which a Poisson regression on the imputed predictors is unbiased.
    """
    row_count, coefficient_count = x.shape[1:]
    mean = np.exp(multiply(x, beta).clip(-MAX_DRAWN_LOG_MEAN, MAX_DRAWN_LOG_MEAN))
    squares = weights * (y - mean) ** 2 * row_count / max(row_count - coefficient_count, 1)
    expected = np.sum(weights * mean, axis=1, keepdims=True)
    ratio = np.minimum(squares.sum(axis=1, keepdims=True) / expected, 1)
    effective_count = np.minimum(expected, row_count)  # a mean near 0 carries little information
    scale = (effective_count * ratio + PRIOR_ROW_COUNT) / (effective_count + PRIOR_ROW_COUNT)
    alpha = np.full_like(scale, MIN_ALPHA)
    for _ in range(20):  # root finding on the reciprocal, which is nearly linear in alpha
        inflation = 1 + alpha * mean
        total = np.sum(squares / inflation, axis=1, keepdims=True)
        slope = np.sum(squares * mean / inflation**2, axis=1, keepdims=True)
        step = np.maximum(total / expected - 1, 0) * total / np.maximum(slope, 1e-300)
        alpha += step
        if np.all(step <= 1e-3 * alpha):
            break
    return DispersedPoisson(alpha, scale)
