"""A log-linear model for the residual standard deviation of a regression, in every chain."""

import numpy as np

from missingkit.imputation.linear import draw_centered_normal
from missingkit.imputation.task import Predictors, multiply, solve

MAX_SCORING_STEPS = 10
MAX_LOG_EXTRAPOLATION = 0.7  # beyond the observed rows, the SD can double or halve


class VarianceModel:
    """Fits log E|residual| = w gamma. Squared residuals would be more sensitive to outliers.

    ``w`` has shape (chains, rows, variables), and its first variable is the constant.
    """

    def __init__(self, w: np.ndarray, residuals: np.ndarray) -> None:
        sizes = np.abs(residuals) + 1e-100
        sizes /= sizes.mean(axis=1, keepdims=True)
        wtw = w.mT @ w + 1e-6 * np.eye(w.shape[2])
        self.gamma, errors = np.zeros((len(sizes), w.shape[2])), sizes - 1
        for _ in range(MAX_SCORING_STEPS):  # Fisher scoring, whose information is constant
            step = solve(wtw, multiply(w.mT, errors))
            self.gamma += step
            log_stds = multiply(w, self.gamma).clip(-6, 6)
            errors = (sizes * np.exp(-log_stds) - 1).clip(max=10)
            if np.abs(step).max() < 0.02:
                break
        self.stds = np.exp(log_stds)  # relative to their mean
        self.precision = wtw / (np.mean(errors**2, axis=1)[:, None, None] + 1e-12)
        self.low = log_stds.min(axis=1, keepdims=True) - MAX_LOG_EXTRAPOLATION
        self.high = log_stds.max(axis=1, keepdims=True) + MAX_LOG_EXTRAPOLATION
        self.mean_w = w.mean(axis=1, keepdims=True)

    def draw_stds(self, w: np.ndarray, chain_count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw the slopes, and return the relative SD at ``w``. The caller draws the level."""
        noise = draw_centered_normal(self.precision, chain_count, rng)
        log_stds = multiply(w, self.gamma + noise) - multiply(self.mean_w, noise)
        return np.exp(log_stds.clip(self.low, self.high))


class WeightedPredictors(Predictors):
    """Predictors whose cross-products give weighted least squares."""

    def __init__(self, x: np.ndarray, weights: np.ndarray) -> None:
        self.x, self.weights = x, weights

    def compute_cross_products(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        y = y - y.mean(axis=1, keepdims=True)
        weighted = self.x.mT * self.weights[:, None]
        return weighted @ self.x, multiply(weighted, y), np.vecdot(y * self.weights, y)
