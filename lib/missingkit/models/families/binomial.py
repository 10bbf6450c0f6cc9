"""The Bernoulli distribution with the logit link."""

import numpy as np

from missingkit.models.families.base import Scale
from missingkit.models.families.glm import GeneralizedLinearFamily

MAX_LOG_ODDS = 700  # np.exp overflows above 709


class Binomial(GeneralizedLinearFamily):
    name = "binomial"
    description = "logistic"
    support_description = "0 and 1, or two levels"
    is_binary = is_log_odds = True

    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y == 0) | (y == 1))

    def initialize_predictor(self, y: np.ndarray) -> np.ndarray:
        return np.log((y + 0.5) / (1.5 - y))

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-eta, MAX_LOG_ODDS)))

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return -np.log1p(np.exp(np.minimum((1 - 2 * y) * eta, MAX_LOG_ODDS)))

    def compute_derivatives(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # y - mean would round to 0 under separation, and the fit would appear to converge.
        sign = 2.0 * y - 1
        error_probability = self.compute_mean(-sign * eta)
        return sign * error_probability, error_probability * (1 - error_probability)

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        return 1.0 * (rng.random(eta.shape) < self.compute_mean(eta))
