"""``"ordinal"``, the default for ordered categories."""

import numpy as np

from missingkit.imputation.glm import approximate_posterior, build_prior_precision
from missingkit.imputation.methods.base import LevelMethod
from missingkit.imputation.task import Task, multiply
from missingkit.models import families


class Ordinal(LevelMethod):
    """Bayesian proportional odds regression: P(y <= j) = expit(threshold[j] - x beta)."""

    name, description = "ordinal", "proportional odds regression"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        x, codes = task.predictors.to_array(), task.codes
        self.distribution = families.Ordinal(task.target.levels.tolist())
        chain_count, p, k = len(x), x.shape[2] - 1, len(task.target.levels) - 1
        objective = self.distribution.build_objective(x, codes)

        def evaluate_objective(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The prior has the thresholds first, and the family has them last."""
            value, gradient, information = objective(np.roll(theta, -k, axis=1))
            return value, np.roll(gradient, k, axis=1), np.roll(information, k, axis=(1, 2))

        cdf = np.mean(codes.ravel()[:, None] <= np.arange(k), axis=0)
        start = np.tile(np.append(np.log(cdf / (1 - cdf)), np.zeros(p)), (chain_count, 1))
        prior = build_prior_precision(k + p, intercept_count=k)
        self.posterior = approximate_posterior(task, evaluate_objective, start, prior)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        task, k = self.task, len(self.task.target.levels) - 1
        theta = self.posterior.draw_coefficients(task.chain_count, rng)
        thresholds, eta = np.sort(theta[:, :k], axis=1), multiply(x[..., 1:], theta[:, k:])
        codes = self.distribution.draw_response(eta + task.log_odds_shift, rng, thresholds)
        return task.target.levels[codes.astype(int)]
