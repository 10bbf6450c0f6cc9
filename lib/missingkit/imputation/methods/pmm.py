"""``"pmm"``."""

import numpy as np

from missingkit.imputation.matching import match_donors
from missingkit.imputation.methods.base import LeastSquaresMethod, Support
from missingkit.imputation.task import Task, multiply, take_per_chain


class PredictiveMeanMatching(LeastSquaresMethod):
    """Copy the value of an observed row with a similar prediction (Algorithm 3.3)."""

    name, description = "pmm", "predictive mean matching"
    optional_kinds = ("binary", "ordered")
    options = ("donors",)
    support = Support.OBSERVED

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.fitted = task.predictors.predict(self.regression.beta)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        beta, _ = self.regression.draw_parameters(self.task.chain_count, rng)
        donors = match_donors(self.fitted, multiply(x, beta), self.task.donor_count, rng)
        return take_per_chain(self.task.y, donors)
