"""``"mean"``."""

import numpy as np

from missingkit.imputation.methods.base import ImputationMethod


class Mean(ImputationMethod):
    """The observed mean. It shrinks variances and correlations."""

    name, description = "mean", "its observed mean"
    uses_predictors = is_random = is_proper = False

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.full(self.get_shape(x), self.task.y.mean())
