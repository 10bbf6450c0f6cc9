"""``"logistic"``, the default for columns with two values."""

import numpy as np

from missingkit.imputation.glm import approximate_posterior, build_prior_precision
from missingkit.imputation.methods.base import LevelMethod, LogLikelihood
from missingkit.imputation.target import Target
from missingkit.imputation.task import Task, multiply
from missingkit.models.families import Binomial, Family


class Logistic(LevelMethod):
    """Bayesian logistic regression (Algorithm 3.4)."""

    name, description = "logistic", "logistic regression"
    column_kinds = (*LevelMethod.column_kinds, "numeric")
    family: Family = Binomial()

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        x = task.predictors.to_array()
        y = task.codes if task.target.is_two_valued else task.y  # an outcome may be all ones
        start, prior = (
            np.zeros((len(x), x.shape[2])),
            build_prior_precision(x.shape[2], form=task.form),
        )
        self.posterior = approximate_posterior(
            task, self.family.build_objective(x, y), start, prior
        )

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        beta = self.posterior.draw_coefficients(self.task.chain_count, rng)
        codes = self.family.draw_response(multiply(x, beta) + self.task.log_odds_shift, rng)
        return self.task.target.levels[codes.astype(int)]

    def draw_likelihood(self, rng: np.random.Generator) -> tuple[np.ndarray, LogLikelihood]:
        beta = self.posterior.draw_coefficients(self.task.chain_count, rng)
        return beta, self.family.compute_log_kernel

    def draw_log_density(
        self, y: np.ndarray, x: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        beta = self.posterior.draw_coefficients(self.task.chain_count, rng)
        return self.family.compute_log_kernel(y == self.task.target.levels[-1], multiply(x, beta))

    @classmethod
    def find_incompatibility(cls, target: Target) -> str | None:
        level_count = len(target.levels)
        return f"it has {level_count} distinct values, not two" if level_count > 2 else None

    @classmethod
    def find_warning(cls, target: Target) -> str | None:
        if len(target.observed) >= 10 or target.column.is_categorical:
            return None
        return (
            f"Column {target.column.name!r} has only {len(target.observed)} observed values, of "
            "which two are distinct, so it was imputed as a binary column."
        )
