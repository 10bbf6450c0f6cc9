"""Restricted maximum likelihood (REML) for a batch of datasets.

The coefficients and the residual variance have closed forms given theta, the free entries of the
triangular factor Lambda. Newton's method minimizes the remaining profiled deviance. Theta is
unconstrained, so a variance of zero is an ordinary stationary point and needs no special case.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.models.mixed.algebra import (
    CrossProducts,
    compute_cross_products,
    eliminate_random_effects,
    multiply_blocks,
    solve_lower,
)
from missingkit.models.mixed.clusters import Clusters
from missingkit.models.regression import compute_triangular_factor, require_full_rank

MAX_ITERATIONS = 200
MAX_STEP_HALVINGS = 30
DEVIANCE_TOLERANCE = 1e-10  # the predicted decrease at convergence
DIFFERENCE_STEP = 1e-5  # relative to theta
MAX_THETA = 1e5  # cross-products lose theta² of their 16 digits
BOUNDARY_TOLERANCE = 1e-4  # as in lme4's isSingular


class MixedFit(NamedTuple):
    """REML estimates. The first axis of each array is the dataset."""

    coefficients: np.ndarray  # (m, p)
    covariance: np.ndarray  # (m, p, p)
    df: np.ndarray  # (m, p): Satterthwaite's degrees of freedom
    random_covariance: np.ndarray  # (m, q, q)
    residual_variance: np.ndarray  # (m,)
    intraclass_correlation: np.ndarray  # (m,)
    is_boundary: np.ndarray  # (m,): whether random_covariance is singular


class _Profile(NamedTuple):
    """The fit at one value of theta."""

    deviance: np.ndarray
    gradient: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray
    residual_variance: np.ndarray


def fit_reml(
    X: np.ndarray,
    Z: np.ndarray,
    y: np.ndarray,
    clusters: Clusters,
    pattern: np.ndarray,
    terms: Sequence[str],
) -> MixedFit:
    """Fit ``y`` (m, n) on the fixed design ``X`` (m, n, p) and the random design ``Z`` (m, n, q).

    ``pattern`` (q, q) is True for each covariance to estimate.
    """
    n, p = X.shape[-2:]
    if n <= p:
        raise ValueError(f"{p} terms cannot be estimated from {n} rows: {format_items(terms)}.")
    # Orthonormal columns keep the cross-products well conditioned in any units.
    R = compute_triangular_factor(X, y)
    require_full_rank(R[:, :p, :p], terms)
    if (np.abs(R[:, p, p]) <= 1e-12 * np.linalg.norm(R[:, :, p], axis=1)).any():
        raise ValueError("The fixed effects determine the outcome, so it has no variance to model.")
    basis = np.linalg.inv(R)
    d = basis.mT @ np.concatenate([X.mT, y[:, None]], axis=1)
    z_basis = np.linalg.inv(np.linalg.cholesky(Z.mT @ Z * pattern / n))
    z = z_basis @ Z.mT
    products = compute_cross_products(d, z, clusters)

    objective = _Objective(products, pattern, n - p, basis[:, :p, :p] * R[:, p, p, None, None])
    theta, profile, df = _minimize_deviance(objective)
    factor = objective.build_factor(theta)
    relative_variance = np.sum((factor.mT @ z) ** 2, axis=(1, 2)) / n  # averaged over the rows
    residual_variance = profile.residual_variance * R[:, p, p] ** 2
    root = z_basis.mT @ factor
    is_boundary = np.linalg.svdvals(factor)[:, -1] < BOUNDARY_TOLERANCE
    return MixedFit(
        np.matvec(basis[:, :p, :p], R[:, :p, p]) + profile.coefficients,
        profile.covariance,
        df,
        root @ root.mT * residual_variance[:, None, None],
        residual_variance,
        relative_variance / (1 + relative_variance),
        is_boundary,
    )


class _Objective:
    """The profiled REML deviance. ``basis`` converts coefficients to the original units."""

    def __init__(
        self, products: CrossProducts, pattern: np.ndarray, df_residual: int, basis: np.ndarray
    ) -> None:
        self.products, self.df_residual, self.basis = products, df_residual, basis
        self.is_free = np.tril(pattern)

    def build_factor(self, theta: np.ndarray) -> np.ndarray:
        """Return Lambda."""
        factor = np.zeros((len(theta), *self.is_free.shape))
        factor[:, self.is_free] = theta
        return factor

    def evaluate(self, theta: np.ndarray) -> _Profile:
        products, factor, df = self.products, self.build_factor(theta), self.df_residual
        elimination = eliminate_random_effects(products, factor)
        root = np.linalg.cholesky(elimination.reduced)
        inverse, diagonal = np.linalg.inv(root), root.diagonal(axis1=1, axis2=2)
        weights = np.append(np.ones(diagonal.shape[1] - 1), df)
        deviance = elimination.log_determinants.sum(axis=1) + 2 * np.log(diagonal) @ weights

        # The derivative in Lambda Lambda' is Z'V⁻¹Z, less a term each for X and the residuals.
        k = solve_lower(elimination.lower, multiply_blocks(factor.mT, products.ztz))
        ztvz = products.ztz.sum(axis=-1) - (k @ k.mT).sum(axis=1)
        ztvd = products.ztd - np.einsum("mkij,mkpj->mipj", k, elimination.coupling)
        scores = (inverse * np.sqrt(weights)[:, None])[:, None] @ ztvd
        scores = scores.reshape(*factor.shape[:2], -1)
        gradient = 2 * ((ztvz - scores @ scores.mT) @ factor)[:, self.is_free]

        covariance_root = self.basis @ inverse[:, :-1, :-1].mT
        variance = diagonal[:, -1] ** 2 / df
        coefficients = np.matvec(covariance_root, root[:, -1, :-1])
        covariance = covariance_root @ covariance_root.mT * variance[:, None, None]
        return _Profile(deviance, gradient, coefficients, covariance, variance)

    def differentiate(self, theta: np.ndarray, profile: _Profile) -> tuple[np.ndarray, np.ndarray]:
        """Return the Hessian, and the gradient of each coefficient's log variance.

        Both are forward differences, with respect to theta in units of ``_get_scale(theta)``.
        """
        scale = _get_scale(theta)
        shifted = [self.evaluate(theta + DIFFERENCE_STEP * scale * e) for e in np.eye(len(theta.T))]
        hessian = np.stack([(s.gradient - profile.gradient) * scale for s in shifted], axis=1)
        variances = [s.covariance.diagonal(axis1=1, axis2=2) for s in (profile, *shifted)]
        slopes = np.log(np.stack(variances[1:], axis=1) / variances[0][:, None])
        return (hessian + hessian.mT) / (2 * DIFFERENCE_STEP), slopes / DIFFERENCE_STEP


def _get_scale(theta: np.ndarray) -> np.ndarray:
    """Return the typical size of a change in each entry of ``theta``."""
    return np.maximum(np.abs(theta), 0.1 * np.abs(theta).max(axis=1, keepdims=True).clip(min=1))


def _minimize_deviance(objective: _Objective) -> tuple[np.ndarray, _Profile, np.ndarray]:
    """Return theta, the fit, and the degrees of freedom of each coefficient."""
    start = 0.5 * np.eye(len(objective.is_free))[objective.is_free]
    theta = np.tile(start, (len(objective.basis), 1))
    profile, is_done = objective.evaluate(theta), np.zeros(len(theta), dtype=bool)
    for _ in range(MAX_ITERATIONS):
        hessian, slopes = objective.differentiate(theta, profile)
        eigenvalues, vectors = np.linalg.eigh(hessian)
        curvature, scale = np.maximum(np.abs(eigenvalues), 1e-6), _get_scale(theta)
        gradient = np.matvec(vectors.mT, profile.gradient * scale)
        # Where the curvature is negative, a full step leaves the saddle point.
        step = np.where(eigenvalues < -1e-3, np.copysign(1, gradient), gradient / curvature)
        is_done |= np.vecdot(step, gradient) + np.maximum(-eigenvalues[:, 0] - 1e-3, 0) < (
            DEVIANCE_TOLERANCE
        )
        if is_done.all():
            # Satterthwaite's formula, with the residual variance profiled out.
            excess = np.sum((vectors.mT @ slopes) ** 2 / curvature[..., None], axis=1)
            return theta, profile, np.maximum(1 / (1 / objective.df_residual + excess), 1)
        step = -np.matvec(vectors, step.clip(-1, 1)) * scale * ~is_done[:, None]
        theta, profile, is_stalled = _search_line(objective, theta, step, profile)
        is_done |= is_stalled
        if np.abs(theta).max() > MAX_THETA:
            raise ValueError(
                "The residual variance is zero: the random effects determine the outcome. If it is "
                "constant within clusters, fit a regression to one row for each cluster."
            )
    raise ValueError(
        f"The mixed model did not converge in {MAX_ITERATIONS} iterations. Remove a random slope."
    )


def _search_line(
    objective: _Objective, theta: np.ndarray, step: np.ndarray, profile: _Profile
) -> tuple[np.ndarray, _Profile, np.ndarray]:
    """Halve each step until it lowers the deviance. It stalls at the rounding error."""
    for _ in range(MAX_STEP_HALVINGS):
        candidate = objective.evaluate(theta + step)
        is_worse = ~(candidate.deviance <= profile.deviance)
        if not is_worse.any():
            return theta + step, candidate, candidate.deviance == profile.deviance
        step = np.where(is_worse[:, None], step / 2, step)
    theta = theta + step * ~is_worse[:, None]
    return theta, objective.evaluate(theta), is_worse
