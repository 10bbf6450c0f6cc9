"""The normal distribution with the identity link."""

import numpy as np

from missingkit.models.families.base import Scale
from missingkit.models.families.glm import GeneralizedLinearFamily


class Gaussian(GeneralizedLinearFamily):
    name = "gaussian"
    description = "linear"
    has_scale = True
    is_linear = True

    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        return np.full(y.shape, True)

    def initialize_predictor(self, y: np.ndarray) -> np.ndarray:
        return y

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return eta

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        return -0.5 * (y - eta) ** 2 / scale

    def compute_log_likelihood(
        self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0
    ) -> np.ndarray:
        return self.compute_log_kernel(y, eta, scale) - np.log(2 * np.pi * scale) / 2

    def compute_derivatives(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residual = y - eta
        return residual, np.ones_like(residual)

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        return eta + np.sqrt(scale) * rng.standard_normal(eta.shape)
