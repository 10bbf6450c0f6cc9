"""``"norm_predict"``."""

import numpy as np

from missingkit.imputation.methods.base import LeastSquaresMethod
from missingkit.imputation.task import multiply


class RegressionPrediction(LeastSquaresMethod):
    """The least-squares prediction. It inflates correlations."""

    name, description = "norm_predict", "its linear regression prediction"
    is_random = is_proper = False

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(multiply(x, self.regression.beta), self.get_shape(x))
