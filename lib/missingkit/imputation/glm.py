"""The normal approximation to the posterior of a generalized linear model, in every chain.

Weak normal priors keep the coefficients finite under perfect separation.
"""

from typing import NamedTuple

import numpy as np

from missingkit.imputation.form import LINEAR_FORM, Form
from missingkit.imputation.linear import draw_centered_normal
from missingkit.imputation.task import Task, multiply, solve
from missingkit.models.newton import Objective, maximize_objective

SLOPE_SD = 2.5  # on the link scale, for one standard deviation or one change of level
INTERCEPT_SD = 10.0


class NormalApproximation(NamedTuple):
    mode: np.ndarray  # (chains, coefficients)
    precision: np.ndarray
    objective: Objective
    corrected_intercepts: slice | None

    def draw_coefficients(self, chain_count: int, rng: np.random.Generator) -> np.ndarray:
        noise = draw_centered_normal(self.precision, chain_count, rng)
        theta, indices = self.mode + noise, self.corrected_intercepts
        if indices is None:
            return theta
        # The inverse link is convex near 0, so noise in the slopes inflates a rare level. Move
        # the intercepts to where the expected counts are those of the linear approximation.
        expected_gradient = -multiply(self.precision, noise)[:, indices]
        for _ in range(2):
            _, gradient, information = self.objective(theta)
            block = information[:, indices, indices] + 0.1 * np.eye(expected_gradient.shape[1])
            theta[:, indices] += solve(block, gradient[:, indices] - expected_gradient).clip(-1, 1)
        return theta


def build_prior_precision(
    size: int, intercept_count: int = 1, form: Form = LINEAR_FORM
) -> np.ndarray:
    """Return the prior precision matrix of ``size`` coefficients, with the intercepts first."""
    sds = np.where(np.arange(size) < intercept_count, INTERCEPT_SD, SLOPE_SD)
    for variable, sd in (form.slope_sds or {}).items():
        sds[variable] = sd
    return np.diag(sds**-2.0)


def approximate_posterior(
    task: Task,
    objective: Objective,
    start: np.ndarray,
    prior_precision: np.ndarray,
    intercepts: slice = np.s_[:1],
) -> NormalApproximation:
    """Find the posterior mode, from the previous iteration's mode or else from ``start``."""
    result = maximize_objective(objective, task.warm_start.get("mode", start), prior_precision)
    task.warm_start["mode"] = result.mode
    corrected = intercepts if task.form.slope_sds else None
    return NormalApproximation(result.mode, result.precision, objective, corrected)
