"""How the other parameters move with the slope of a selection model for a normal outcome.

The data determine the observed outcomes' means and each row's probability p of missingness, but
hardly the slope. To first order, a slope b adds b sigma^2 p to an outcome's mean, and
b sigma (1 - p) to a missing outcome's standardized residual. The sampler follows that ridge,
which affects its speed and not the posterior.
"""

import numpy as np
from scipy.special import expit

from missingkit.bayes.model.equations import Derived, NormalApproximation, fill_with_observed
from missingkit.bayes.model.factorization import Factorization


def compute_selection_shift(
    joint: Factorization, outcome_fit: NormalApproximation, selection_fit: NormalApproximation
) -> tuple[np.ndarray, np.ndarray]:
    """Return derivatives in the slope along the ridge, from the approximations at a slope of 0.

    The first are those of both models' coefficients, ending in the slope's 1. The second are those
    of each missing outcome's residual, divided by sigma.
    """
    values = fill_with_observed(joint.values)
    X, W = (equation.build_design(values) for equation in joint.equations[-2:])
    W, is_missing = W[:, :-1], np.isnan(joint.values[Derived.OUTCOME])
    p = expit(W @ selection_fit.beta[:-1])
    outcome_shift = np.linalg.lstsq(X[~is_missing], outcome_fit.sigma**2 * p[~is_missing])[0]
    centered_mean = X @ outcome_fit.beta - joint.equations[-1].center[-1]
    selection_shift = -np.linalg.lstsq(W, centered_mean)[0]
    return np.concatenate([outcome_shift, selection_shift, [1]]), 1 - p[is_missing]
