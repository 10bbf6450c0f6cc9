"""Sampler settings for a posterior that is close to normal, as it is for a large dataset."""

from typing import NamedTuple

import numpy as np
import stanli
from scipy.optimize import approx_fprime, minimize

# For a standard normal target, these step sizes give the most effective draws for each gradient:
# half a period then takes 3 or 7 leapfrog steps. Adaptation settles on a size between them.
STEP_SIZES = {10: 1.15, 20: 1.05, 200: 0.6}  # by the maximum number of parameters


class LaplaceTuning(NamedTuple):
    """Each chain's initial values, and a metric and step size that need no adaptation."""

    inits: np.ndarray
    inv_metric: np.ndarray
    step_size: float


def tune_by_laplace(
    model: stanli.Model, chains: int, rng: np.random.Generator
) -> LaplaceTuning | None:
    """Return settings from the mode and its curvature, or None if there is no such mode."""
    dimension = model.n_unconstrained
    if dimension > max(STEP_SIZES):
        return None

    def evaluate_objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_density, gradient = model.log_prob_grad(point)
        return -log_density, -gradient

    try:
        mode = minimize(evaluate_objective, np.zeros(dimension), jac=True, method="L-BFGS-B").x
        hessian = np.atleast_2d(approx_fprime(mode, lambda x: evaluate_objective(x)[1], 1e-4))
        covariance = np.linalg.inv(hessian + hessian.T) * 2
        root = np.linalg.cholesky(covariance)
    except RuntimeError, ValueError:  # the density is undefined, or is not concave there
        return None
    inits = mode + 1.5 * rng.normal(size=(chains, dimension)) @ root.T  # overdispersed, for R-hat
    step_size = STEP_SIZES[min(limit for limit in STEP_SIZES if dimension <= limit)]
    return LaplaceTuning(inits, root @ root.T, step_size)
