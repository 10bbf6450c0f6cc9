"""Newton's method on a batch of concave objectives. Every iterative fit uses this solver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Maps parameters (..., p) to the log likelihood (...), its gradient (..., p) and the information
# matrix (..., p, p). The leading axes index independent problems.
type Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

MAX_STEP_HALVINGS = 50


class NewtonResult(NamedTuple):
    """The maximizer of each objective, and the state of the last iteration."""

    mode: np.ndarray
    precision: np.ndarray  # information plus prior precision, before the last step
    last_step: np.ndarray
    is_converged: bool


def is_within_sampling_error(step: np.ndarray, gradient: np.ndarray) -> bool:
    """Return whether the error after ``step`` is below about 0.1 standard errors.

    That error is about the step's length in standard errors times its largest component.
    """
    return bool(np.all(np.vecdot(step, gradient) * np.max(step**2, axis=-1) < 0.1**2))


def maximize_objective(
    objective: Objective,
    start: np.ndarray,
    prior_precision: np.ndarray | None = None,
    prior_mean: np.ndarray | float = 0.0,
    *,
    is_converged: Callable[[np.ndarray, np.ndarray], bool] = is_within_sampling_error,
    max_iterations: int = 200,
) -> NewtonResult:
    """Maximize a log likelihood plus an optional normal log prior, with step halving.

    Parameters
    ----------
    objective : callable
        Returns the log likelihood, gradient and information at given parameters.
    start : ndarray of shape (..., p)
        Initial parameters. Pass an earlier ``mode`` for a warm start.
    prior_precision : ndarray of shape (p, p), optional
        Precision matrix of the prior; equivalently, a ridge penalty.
    prior_mean : ndarray of shape (p,) or float, default 0
        Mean of the prior.
    is_converged : callable, optional
        Stopping rule, called with the Newton step and the gradient.
    max_iterations : int, default 200
        Maximum number of Newton steps.

    Returns
    -------
    NewtonResult
        ``is_converged`` is False after ``max_iterations`` or at a singular information matrix.
    """
    if prior_precision is None:
        prior_precision = np.zeros((start.shape[-1],) * 2)
    theta, step, threshold = start, np.zeros_like(start), np.array(-np.inf)
    for _ in range(max_iterations):
        for _ in range(MAX_STEP_HALVINGS):
            candidate = theta + step
            value, gradient, information = objective(candidate)
            penalty_gradient = (candidate - prior_mean) @ prior_precision
            value = value - np.vecdot(candidate - prior_mean, penalty_gradient) / 2
            is_accepted = value >= threshold
            if is_accepted.all():
                break
            step = np.where(is_accepted[..., None], step, step / 2)
        theta, threshold = candidate, value - 1e-6 - 1e-12 * np.abs(value)  # allow for rounding
        gradient, precision = gradient - penalty_gradient, information + prior_precision
        try:
            step = np.linalg.solve(precision, gradient[..., None])[..., 0]
        except np.linalg.LinAlgError:
            break
        if is_converged(step, gradient):
            return NewtonResult(theta + step, precision, step, True)
    return NewtonResult(theta, precision, step, False)
