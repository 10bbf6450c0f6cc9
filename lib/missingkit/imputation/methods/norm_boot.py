"""``"norm_boot"``."""

import numpy as np

from missingkit.imputation.linear import draw_bounded_normal, fit_least_squares
from missingkit.imputation.methods.base import ImputationMethod
from missingkit.imputation.task import Predictors, Task, multiply


class BootstrapNormal(ImputationMethod):
    """Normal regression on a bootstrap sample of the observed rows (Algorithm 3.2)."""

    name, description = "norm_boot", "bootstrapped normal linear regression"
    is_least_squares = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.x_observed = task.predictors.to_array()

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        y = self.task.y
        rows = rng.integers(y.shape[1], size=(self.task.chain_count, y.shape[1]))
        predictors = Predictors(np.take_along_axis(self.x_observed, rows[..., None], axis=1))
        regression = fit_least_squares(predictors, np.take_along_axis(y, rows, axis=1))
        return draw_bounded_normal(multiply(x, regression.beta), regression.sigma, self.task, rng)
