"""The multinomial logistic model, with log odds against the first level."""

from collections.abc import Sequence

import numpy as np

from missingkit.data.indicators import encode_indicators
from missingkit.models.families.base import LevelFamily, Sample, Scale, Weights, apply_weights
from missingkit.models.newton import Objective

MAX_LOG_ODDS = 300
CHUNK_CELLS = 2**17  # rows are summed in chunks of about this many cells, which fit in the cache


class Multinomial(LevelFamily):
    """``theta`` has the coefficients of the second level, then of the third, and so on."""

    name = "multinomial"
    description = "multinomial logistic"
    has_equations = True

    def __init__(self, levels: Sequence[object] = ()) -> None:
        super().__init__(levels)
        self.equation_count = len(levels) - 1

    def name_parameters(self, terms: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{level}: {term}" for level in self.levels[1:] for term in terms)

    def initialize_parameters(self, beta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.tile(beta, self.equation_count)

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        odds, total = _compute_odds(eta)
        return np.concatenate([np.ones_like(total), odds], axis=-2) / total

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return np.vecdot(self._encode(y), eta, axis=-2) - np.log(_compute_odds(eta)[1][..., 0, :])

    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        k, (n, p) = self.equation_count, X.shape[-2:]
        weights = None if weights is None else weights[..., None, :]
        root = None if weights is None else np.sqrt(weights)
        indicators, scaled = apply_weights(self._encode(y), weights), apply_weights(X.mT, root)
        totals = indicators @ X

        def evaluate_objective(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            batch_shape = theta.shape[:-1]
            odds, total = _compute_odds(self.compute_predictor(X, theta))
            probability = odds / total
            # The information is the sum over rows of (diag(p) - p p') ⊗ x x'.
            information = np.zeros((*batch_shape, k * p, k * p))
            diagonal = np.zeros((*batch_shape, k * p, p))
            chunk_size = max(CHUNK_CELLS // theta.size, k * p)
            for rows in (slice(i, i + chunk_size) for i in range(0, n, chunk_size)):
                products = probability[..., None, rows] * scaled[..., None, :, rows]
                products = products.reshape(*batch_shape, k * p, -1)
                information -= products @ products.mT
                diagonal += products @ scaled[..., rows].mT
            for block in (slice(j * p, (j + 1) * p) for j in range(k)):
                information[..., block, block] += diagonal[..., block, :]
            value = np.vecdot(theta, totals.reshape(*totals.shape[:-2], -1))
            value -= apply_weights(np.log(total), weights).sum(axis=(-2, -1))
            gradient = (indicators - apply_weights(probability, weights)) @ X
            return value, gradient.reshape(theta.shape), information

        return evaluate_objective

    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        odds, total = _compute_odds(self.compute_predictor(sample.X, theta))
        residuals = self._encode(sample.y) - odds / total
        return (residuals[..., None, :] * sample.X.mT[..., None, :, :]).reshape(*theta.shape, -1)

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        """Invert the cumulative odds, in which the first level has odds 1."""
        odds, total = _compute_odds(eta)
        uniform = rng.random(total.shape) * total - 1
        return 1.0 * np.sum(uniform > odds.cumsum(axis=-2) - odds, axis=-2)

    def _encode(self, y: np.ndarray) -> np.ndarray:
        return encode_indicators(y, range(1, len(self.levels)))


def _compute_odds(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's odds against the first, and their sum with the first's 1."""
    odds = np.exp(eta.clip(max=MAX_LOG_ODDS))
    return odds, 1 + odds.sum(axis=-2, keepdims=True)
