"""``"multinomial"``, the default for unordered categories."""

import numpy as np

from missingkit.data.indicators import encode_indicators
from missingkit.imputation.glm import approximate_posterior, build_prior_precision
from missingkit.imputation.methods.base import LevelMethod
from missingkit.imputation.target import Target
from missingkit.imputation.task import Task
from missingkit.models import families


class Multinomial(LevelMethod):
    """Bayesian multinomial logistic regression, with log odds against the first level."""

    name, description = "multinomial", "multinomial logistic regression"
    has_slopes_per_level = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        x = task.predictors.to_array()
        self.distribution = families.Multinomial(task.target.levels.tolist())
        (chain_count, _, p), k = x.shape, self.distribution.equation_count
        counts = encode_indicators(task.codes, range(k + 1)).sum(axis=2)
        start = np.zeros((chain_count, k * p))
        start[:, ::p] = np.log(counts[:, 1:] / counts[:, :1])
        objective = self.distribution.build_objective(x, task.codes)
        # This prior is exchangeable in the levels, so the reference level has no effect.
        prior = np.kron(2 * (np.eye(k) - 1 / (k + 1)), build_prior_precision(p, form=task.form))
        self.posterior = approximate_posterior(task, objective, start, prior, np.s_[::p])

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        theta = self.posterior.draw_coefficients(self.task.chain_count, rng)
        codes = self.distribution.draw_response(self.distribution.compute_predictor(x, theta), rng)
        return self.task.target.levels[codes.astype(int)]

    @classmethod
    def find_incompatibility(cls, target: Target) -> str | None:
        reason = "delta needs levels in order; make the column ordered, or binary"
        return None if target.delta is None else reason
