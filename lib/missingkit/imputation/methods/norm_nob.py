"""``"norm_nob"``."""

import numpy as np

from missingkit.imputation.linear import draw_bounded_normal
from missingkit.imputation.methods.base import LeastSquaresMethod
from missingkit.imputation.task import multiply


class StochasticRegression(LeastSquaresMethod):
    """Prediction plus normal noise. It ignores the uncertainty of the coefficients."""

    name, description = "norm_nob", "linear regression plus normal noise"
    is_proper = False

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mean = multiply(x, self.regression.beta)
        return draw_bounded_normal(mean, self.regression.sigma, self.task, rng)
