"""The negative binomial distribution with the log link: variance = mean (1 + alpha mean)."""

import numpy as np
from scipy import special

from missingkit.models.families.base import Sample, Scale, Weights, apply_weights, stack_blocks
from missingkit.models.families.poisson import MAX_DRAWN_LOG_MEAN, Poisson
from missingkit.models.newton import Objective

MIN_ALPHA = 1e-10  # counts without overdispersion have their maximum at alpha = 0
INITIAL_ALPHA = 0.5
MAX_TABULATED_COUNT = 10_000


class NegativeBinomial(Poisson):
    """The auxiliary parameter is the dispersion ``alpha``, the reciprocal of R's ``theta``."""

    name = "negative_binomial"
    description = "negative binomial"
    auxiliary_terms = ("alpha",)

    def initialize_parameters(self, beta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.concatenate([beta, np.full_like(beta[..., :1], INITIAL_ALPHA)], axis=-1)

    def linearize_model(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        # Poisson weights would let the largest counts determine the initial coefficients.
        weights = apply_weights(1 / (1 + INITIAL_ALPHA * sample.y), sample.weights)
        return super().linearize_model(sample._replace(weights=weights))

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return y * eta - (y + 1 / scale) * np.log1p(scale * self.compute_mean(eta))

    def compute_log_likelihood(
        self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0
    ) -> np.ndarray:
        constant = _sum_log_factors(y, np.atleast_1d(scale))[0] - special.gammaln(y + 1)
        return self.compute_log_kernel(y, eta, scale) + constant

    def compute_mean_derivatives(
        self, y: np.ndarray, mean: np.ndarray, alpha: Scale
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the negated second derivative in ``eta``, at fixed ``alpha``."""
        inflation = 1 + alpha * mean
        return (y - mean) / inflation, mean / inflation * (1 + alpha * y) / inflation

    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        def evaluate_objective(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            eta, alpha = self.compute_predictor(X, theta, offset), theta[..., -1:]
            mean = self.compute_mean(eta)
            score, curvature = self.compute_mean_derivatives(y, mean, alpha)
            value, alpha_score, alpha_curvature = (
                apply_weights(x, weights).sum(axis=-1, keepdims=True)
                for x in _differentiate_alpha(y, eta, mean, alpha)
            )
            gradient = np.vecmat(apply_weights(score, weights), X)
            information = (X.mT * apply_weights(curvature, weights)[..., None, :]) @ X
            cross = np.vecmat(apply_weights(score * mean / (1 + alpha * mean), weights), X)

            # The likelihood is not concave in alpha. Raising its curvature keeps the information
            # positive definite, and the next alpha between 1/20 and 5 times the current one.
            is_fixed = (alpha <= MIN_ALPHA) & (alpha_score < 0)
            alpha_score, cross = alpha_score * ~is_fixed, cross * ~is_fixed
            slopes = np.linalg.solve(information, cross[..., None])[..., 0]
            profile_score = alpha_score - np.vecdot(slopes, gradient)[..., None]
            floor = np.maximum(profile_score / 4, -profile_score / 0.95) / alpha + 1e-8
            floor += np.vecdot(slopes, cross)[..., None]
            corner = np.maximum(alpha_curvature, floor)[..., None]
            return (
                value[..., 0],
                np.concatenate([gradient, alpha_score], axis=-1),
                stack_blocks(information, cross[..., None, :], corner),
            )

        return evaluate_objective

    def compute_working_values(
        self, sample: Sample, theta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mean = self.compute_mean(self.compute_predictor(sample.X, theta, sample.offset))
        inflation = 1 + theta[..., -1:] * mean
        return (sample.y - mean) / inflation, mean / inflation

    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        eta = self.compute_predictor(sample.X, theta, sample.offset)
        score = _differentiate_alpha(sample.y, eta, self.compute_mean(eta), theta[..., -1:])[1]
        return np.concatenate([super().compute_scores(sample, theta), score[..., None, :]], axis=-2)

    def compute_information(
        self, sample: Sample, theta: np.ndarray, observed: np.ndarray
    ) -> np.ndarray:
        """As in MASS, use the coefficients' expected information, which has no cross terms."""
        X, y, offset, weights = sample
        eta, alpha = self.compute_predictor(X, theta, offset), theta[..., -1:]
        mean = self.compute_mean(eta)
        information = (X.mT * apply_weights(mean / (1 + alpha * mean), weights)[..., None, :]) @ X
        # At alpha = 0 the observed information can be negative, and the expected is mean² / 2.
        is_interior = alpha * mean.mean(axis=-1, keepdims=True) > 1e-5
        rows = np.where(is_interior, _differentiate_alpha(y, eta, mean, alpha)[2], mean**2 / 2)
        corner = apply_weights(rows, weights).sum(axis=-1)[..., None, None]
        return stack_blocks(information, np.zeros_like(information[..., :1, :]), corner)

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        """Draw from the gamma mixture of Poisson distributions."""
        rate = np.exp(eta.clip(max=MAX_DRAWN_LOG_MEAN)) * rng.gamma(1 / scale, scale, eta.shape)
        return 1.0 * rng.poisson(rate.clip(max=np.exp(MAX_DRAWN_LOG_MEAN)))


def _differentiate_alpha(
    y: np.ndarray, eta: np.ndarray, mean: np.ndarray, alpha: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's log likelihood plus log(y!), and its derivatives in ``alpha``."""
    total, first, second = _sum_log_factors(y, alpha)
    shape = 1 / alpha
    log_inflation, ratio = np.log1p(alpha * mean), mean / (1 + alpha * mean)
    excess, size = (log_inflation * shape - ratio) * shape, y + shape
    return (
        total + y * eta - size * log_inflation,
        first + excess - y * ratio,
        second + 2 * excess * shape - size * ratio**2,
    )


def _sum_log_factors(y: np.ndarray, alpha: np.ndarray) -> list[np.ndarray]:
    """Return the sum of log(1 + j alpha) over j < y, and its first and negated second derivative.

    The equivalent gamma functions are slower, and lose precision as ``alpha * y`` tends to 0.
    """
    if y.max() > MAX_TABULATED_COUNT:
        shape = 1 / alpha
        digamma = shape * (special.digamma(y + shape) - special.digamma(shape))
        trigamma = shape**2 * (special.polygamma(1, shape) - special.polygamma(1, y + shape))
        total = special.gammaln(y + shape) - special.gammaln(shape) + y * np.log(alpha)
        return [total, shape * (y - digamma), shape**2 * (y - 2 * digamma + trigamma)]
    j = np.arange(-1, y.max()).clip(0)
    ratio = j / (1 + j * alpha)
    indices = y.astype(int) + len(j) * np.arange(alpha.size).reshape(alpha.shape)
    return [x.cumsum(axis=-1).take(indices) for x in (np.log1p(j * alpha), ratio, ratio**2)]
