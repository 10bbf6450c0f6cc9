"""``"lrd"``."""

import numpy as np

from missingkit.imputation.linear import is_underdetermined
from missingkit.imputation.matching import match_donors
from missingkit.imputation.methods.base import LeastSquaresMethod, Support
from missingkit.imputation.task import Task, multiply, take_per_chain

TAIL_DONOR_COUNT = 10  # the donors in each tail that get Bayesian bootstrap weights


class LocalResidualDraws(LeastSquaresMethod):
    """Draw a regression line, then add the residual of a row with a similar prediction.

    The line extrapolates beyond the donors, which matching cannot do. The residuals have the
    skewness and heteroscedasticity that normal noise lacks. See Schenker and Taylor (1996).
    """

    name, description = "lrd", "Bayesian linear regression with local residual draws"
    options = ("donors",)
    support = Support.COUNTS

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.fitted = task.predictors.predict(self.regression.beta)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        task, target = self.task, self.task.target
        beta, sigma = self.regression.draw_parameters(task.chain_count, rng)
        predicted = multiply(x, beta)
        if task.batch_index == 0:
            target.predictions = predicted[:20].copy()
        donor_count = self.count_donors(task.donor_count, task.y.shape[1], beta.shape[1])
        # The drawn line varies tied rows together, but it cannot vary a point mass.
        donors = match_donors(
            self.fitted, predicted, donor_count, rng, TAIL_DONOR_COUNT, target.has_point_mass
        )
        residuals = task.y - self.fitted
        std = np.sqrt(np.vecdot(residuals, residuals) / residuals.shape[1])[:, None]
        values = predicted + sigma * take_per_chain(residuals, donors) / np.where(std > 0, std, 1)
        return target.project_to_support(values, take_per_chain(task.y, donors), rng)

    @classmethod
    def count_donors(cls, donor_count: int, row_count: int, coefficient_count: int) -> int:
        uses_all_rows = is_underdetermined(row_count, coefficient_count)
        return row_count if uses_all_rows else min(donor_count, row_count)
