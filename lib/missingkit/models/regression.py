"""Regression models, fitted to a batch of datasets at once.

The imputation is on axis 0: X is (m, n, p) and y is (m, n). An array without that axis is shared.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import special

from missingkit._utils.messages import format_items
from missingkit.models.covariance import compute_sandwich
from missingkit.models.families import Family, Sample
from missingkit.models.families.base import Scale, Weights, apply_weights
from missingkit.models.families.glm import GeneralizedLinearFamily
from missingkit.models.newton import NewtonResult, maximize_objective

# A column is collinear if its residual on the earlier columns is below this fraction of its norm.
RANK_TOLERANCE = 1e-10
CHOLESKY_TOLERANCE = 1e-3  # below this fraction, the factor of X'X is not used
PREDICTOR_TOLERANCE = 1e-7  # largest change in a linear predictor at convergence
DECREMENT_TOLERANCE = 1e-9  # largest squared step at convergence, in standard errors
MAX_ITERATIONS = 30


class Regression(NamedTuple):
    """Maximum-likelihood estimates for each dataset."""

    coefficients: np.ndarray  # (m, parameters), with the auxiliary parameters last
    covariance: np.ndarray  # (m, parameters, parameters)
    residual_squares: np.ndarray  # (m,); the Pearson statistic of a linear or count model


def fit_regression(
    X: np.ndarray,
    y: np.ndarray,
    family: Family,
    terms: Sequence[str],
    offset: Scale = 0.0,
    weights: Weights = None,
    *,
    cov_type: str = "nonrobust",
    groups: np.ndarray | None = None,
    warm_start: np.ndarray | None = None,
) -> Regression:
    """Fit by maximum likelihood. Raise ValueError naming any of ``terms`` that is inestimable.

    ``weights`` and ``groups`` have one value for each row, which all datasets share.
    ``warm_start`` is a similar dataset's estimates, which save iterations.
    """
    n, p = X.shape[-2] if weights is None else np.count_nonzero(weights), X.shape[-1]
    if n <= p:
        raise ValueError(f"{p} terms cannot be estimated from {n} rows: {format_items(terms)}.")
    unit = 1.0 if weights is None else weights.mean()  # the tolerances assume a mean weight of 1
    sample = Sample(X, y, offset, None if weights is None else weights / unit)
    factorize = compute_triangular_factor if family.is_linear else _approximate_triangular_factor
    R = factorize(*family.linearize_model(sample))
    require_full_rank(R[..., :p, :p], terms)
    start, basis = _solve_least_squares(R)
    if family.is_linear and cov_type == "nonrobust":
        squares = R[..., p, p] ** 2
        variance = (squares / (n - p))[..., None, None]
        return Regression(start, basis @ basis.mT * variance, squares * unit)

    # The new columns are orthonormal under the initial weights, so the information matrix is well
    # conditioned even if X is not. `transform` maps their parameters back to those of X.
    sample = sample._replace(X=(basis.mT @ X.mT).mT)
    theta, transform = family.initialize_parameters(R[..., :p, p], y), _expand_basis(basis, family)
    information = np.eye(p)
    if not family.is_linear:
        result = None
        if warm_start is not None:
            previous = np.linalg.solve(transform, warm_start)
            # Keep the auxiliary parameters off their boundary, where Newton steps are tiny.
            is_auxiliary = np.arange(len(warm_start))[::-1] < len(family.auxiliary_terms)
            result = _maximize(sample, family, previous + 0.01 * is_auxiliary * (theta - previous))
        if result is None or not result.is_converged:
            result = _maximize(sample, family, theta)
        if not result.is_converged:
            step = np.matvec(transform, result.last_step)
            raise ValueError(_describe_divergence(X, step, family, terms))
        theta = result.mode
        information = family.compute_information(sample, theta, result.precision)
    covariance = np.linalg.inv(information)
    if cov_type == "nonrobust":
        covariance = covariance / unit
    else:
        covariance = compute_sandwich(sample, family, theta, covariance, cov_type, groups)
    return Regression(
        np.matvec(transform, theta),
        transform @ covariance @ transform.mT,
        _sum_pearson_squares(sample, family, theta) * (unit if family.has_scale else 1),
    )


def approximate_posterior(
    X: np.ndarray,
    y: np.ndarray,
    family: Family,
    prior_mean: np.ndarray,
    prior_sd: np.ndarray,
    sigma: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mode for one dataset, and a root L of its covariance L @ L.T.

    The priors are independent normals; a ``prior_sd`` of 0 fixes a coefficient. ``sigma`` is the
    error standard deviation of a linear model.
    """
    prior_root = np.diag(1 / np.maximum(prior_sd, 1e-8))  # one pseudo-observation per coefficient
    design, response = family.linearize_model(Sample(X, y))
    R = compute_triangular_factor(
        np.vstack([design / sigma, prior_root]),
        np.append(response / sigma, prior_root @ prior_mean),
    )
    start, basis = _solve_least_squares(R)
    if family.is_linear:
        return start, basis
    prior_root = prior_root @ basis
    result = maximize_objective(
        family.build_objective(X @ basis, y, X @ start),
        np.zeros_like(start),
        prior_root.T @ prior_root,
        R[: len(start), :-1] @ (prior_mean - start),
    )
    root = np.linalg.inv(np.linalg.cholesky(result.precision, upper=True))
    return start + basis @ result.mode, basis @ root


def compute_triangular_factor(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return R in the QR factorization of [X y], a sufficient statistic for least squares."""
    *batch_shape, n = np.broadcast_shapes(X.shape[:-1], y.shape)
    columns = np.empty((*batch_shape, X.shape[-1] + 1, n))
    columns[..., :-1, :], columns[..., -1, :] = X.mT, y
    return np.asarray(np.linalg.qr(columns.mT, mode="r"))


def require_full_rank(R: np.ndarray, terms: Sequence[str]) -> None:
    """Raise ValueError if the triangular factor ``R`` of any design matrix is singular."""
    diagonal = np.abs(np.diagonal(R, axis1=-2, axis2=-1))
    is_collinear = diagonal <= RANK_TOLERANCE * np.linalg.norm(R, axis=-2)
    if is_collinear.any():
        names = np.array(terms)[is_collinear.reshape(-1, len(terms)).any(axis=0)]
        raise ValueError(
            f"The term {format_items(names)} cannot be estimated: in at least one dataset it is "
            "constant or a combination of other terms. Remove it, or merge rare levels."
        )


def describe_overdispersion(family: Family, pearson_statistic: np.ndarray, df: int) -> str:
    """Return a sentence if the Pearson statistics contradict a Poisson variance, else ""."""
    dispersion = float(np.mean(pearson_statistic)) / df
    is_fixed = family.is_count and not family.auxiliary_terms
    if not is_fixed or dispersion < 1.25 or special.chdtrc(df, df * dispersion) > 1e-4:
        return ""
    return (
        f"The counts are overdispersed, with {dispersion:.3g} times the Poisson variance, so these "
        "intervals are too narrow. Use a negative binomial model, or cov_type='HC3'."
    )


def _approximate_triangular_factor(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the first rows of R from X'X, which is faster, unless X is nearly collinear."""
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(X.mT @ X)
        if np.all(lower.diagonal(0, -2, -1) > CHOLESKY_TOLERANCE * np.linalg.norm(lower, axis=-1)):
            last = np.linalg.solve(lower, np.vecmat(y, X)[..., None])
            upper = np.broadcast_to(lower.mT, (*last.shape[:-1], X.shape[-1]))
            return np.concatenate([upper, last], axis=-1)
    return compute_triangular_factor(X, y)


def _maximize(sample: Sample, family: Family, start: np.ndarray) -> NewtonResult:
    def is_converged(step: np.ndarray, gradient: np.ndarray) -> bool:
        return bool(
            np.vecdot(step, gradient).max() < DECREMENT_TOLERANCE
            and np.abs(family.compute_predictor(sample.X, step)).max() < PREDICTOR_TOLERANCE
        )

    objective = family.build_objective(*sample)
    return maximize_objective(
        objective, start, is_converged=is_converged, max_iterations=MAX_ITERATIONS
    )


def _expand_basis(basis: np.ndarray, family: Family) -> np.ndarray:
    """Return the matrix that maps the parameters of ``X @ basis`` to those of X."""
    first = int(family.absorbs_intercept)
    blocks = np.kron(np.eye(family.equation_count), basis[..., first:, first:])
    count = blocks.shape[-1]
    transform = np.tile(np.eye(count + len(family.auxiliary_terms)), (*basis.shape[:-2], 1, 1))
    transform[..., :count, :count] = blocks
    if family.absorbs_intercept:  # centering the columns shifts the thresholds
        transform[..., count:, :count] = -basis[..., :1, 1:]
    return transform


def _describe_divergence(
    X: np.ndarray, step: np.ndarray, family: Family, terms: Sequence[str]
) -> str:
    change = np.abs(family.split_parameters(step)[0]) * np.abs(X).max(axis=-2, keepdims=True)
    diverging = np.array(terms)[(change > 1e-3).reshape(-1, len(terms)).any(axis=0)]
    if not len(diverging):
        return f"The {family.description} model did not converge in {MAX_ITERATIONS} iterations."
    return (
        f"The term {format_items(diverging)} cannot be estimated: it predicts the outcome "
        "perfectly in some rows (separation), so its coefficient diverges. Merge rare levels. For "
        "a logistic or Poisson model, the priors of fit_bayes_mi keep it finite."
    )


def _sum_pearson_squares(sample: Sample, family: Family, theta: np.ndarray) -> np.ndarray:
    if not isinstance(family, GeneralizedLinearFamily) or family.is_binary:
        return np.full(theta.shape[:-1], np.nan)
    score, curvature = family.compute_working_values(sample, theta)
    squares = score**2 / np.maximum(curvature, 1e-200)
    return np.asarray(apply_weights(squares, sample.weights).sum(axis=-1))


def _solve_least_squares(R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, and the inverse of the triangular factor of X."""
    p = R.shape[-1] - 1
    inverse = np.linalg.inv(R[..., :p, :p])
    return np.matvec(inverse, R[..., :p, p]), inverse
