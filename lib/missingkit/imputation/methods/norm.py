"""``"norm"``."""

from functools import partial

import numpy as np

from missingkit.imputation.linear import draw_bounded_normal
from missingkit.imputation.methods.base import LeastSquaresMethod, LogLikelihood
from missingkit.imputation.task import multiply
from missingkit.models.families import Family, Gaussian


class BayesianNormal(LeastSquaresMethod):
    """Draw the parameters from their posterior, then add normal noise (Algorithm 3.1)."""

    name, description = "norm", "Bayesian normal linear regression"
    family: Family = Gaussian()

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        beta, sigma = self.regression.draw_parameters(self.task.chain_count, rng)
        return draw_bounded_normal(multiply(x, beta), sigma, self.task, rng)

    def draw_likelihood(self, rng: np.random.Generator) -> tuple[np.ndarray, LogLikelihood]:
        beta, sigma = self.regression.draw_parameters(self.task.chain_count, rng)
        return beta, partial(self.family.compute_log_kernel, scale=sigma**2 + 1e-200)
