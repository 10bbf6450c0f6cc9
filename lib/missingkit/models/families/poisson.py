"""The Poisson distribution with the log link."""

import numpy as np
from scipy import special

from missingkit.models.families.base import Scale
from missingkit.models.families.glm import GeneralizedLinearFamily

MAX_LOG_MEAN = 300  # keeps the information matrix finite at a rejected Newton step
MAX_DRAWN_LOG_MEAN = 40  # Generator.poisson rejects larger means


class Poisson(GeneralizedLinearFamily):
    name = "poisson"
    description = "Poisson"
    support_description = "counts"
    is_count = True

    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        return (y >= 0) & (y == np.floor(y))

    def initialize_predictor(self, y: np.ndarray) -> np.ndarray:
        return np.log(y + 0.5)

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return np.exp(np.minimum(eta, MAX_LOG_MEAN))

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return y * eta - self.compute_mean(eta)

    def compute_log_likelihood(
        self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0
    ) -> np.ndarray:
        return self.compute_log_kernel(y, eta, scale) - special.gammaln(y + 1)

    def compute_derivatives(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.compute_mean(eta)
        return y - mean, mean

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        return 1.0 * rng.poisson(np.exp(np.minimum(eta, MAX_DRAWN_LOG_MEAN)))
