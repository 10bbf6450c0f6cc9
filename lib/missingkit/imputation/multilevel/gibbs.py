"""A Gibbs sampler for a two-level linear regression, in every chain at once.

The random effects are u = A eta, where eta ~ Normal(0, Psi). The redundant matrix A is parameter
expansion (Gelman 2006): it gives the standard deviations a weak prior that allows zero, and keeps
the sampler from sticking there. The priors assume a standardized outcome and predictors.
"""

from typing import NamedTuple

import numpy as np

from missingkit.imputation.glm import build_prior_precision
from missingkit.imputation.linear import draw_centered_normal, is_underdetermined
from missingkit.imputation.task import solve
from missingkit.models.mixed.algebra import (
    CrossProducts,
    compute_cross_products,
    eliminate_random_effects,
    solve_upper,
)
from missingkit.models.mixed.clusters import Clusters

VARIANCE_PRIOR_DF = 2  # makes the posterior mean of the residual variance unbiased
COVARIANCE_PRIOR_DF = 3  # of Psi, beyond its dimension


class TwoLevelDesign(NamedTuple):
    """The predictors of a two-level regression. With q = 0 it is an ordinary regression."""

    x: np.ndarray  # (chains, p, rows): the constant, row-level and then cluster-level predictors
    z: np.ndarray  # (chains or 1, q, rows): the constant, then the predictors with random slopes
    clusters: Clusters
    between_count: int  # the number of cluster-level predictors

    def reduce_rows(self, y: np.ndarray, weights: np.ndarray) -> CrossProducts:
        """Return the cross-products for the response ``y`` (chains or 1, rows)."""
        y = np.broadcast_to(y, self.x[:, 0].shape)
        d = np.concatenate([self.x, y[:, None]], axis=1)
        return compute_cross_products(d, self.z, self.clusters, weights)

    def has_too_few_clusters(self, row_mask: np.ndarray) -> bool:
        """Return whether the cluster-level coefficients need an informative prior."""
        cluster_count = len(np.unique(self.clusters.codes[row_mask]))
        return is_underdetermined(cluster_count, self.between_count + 1)


class TwoLevelRegression:
    """The current draw of the parameters, for a fit to the rows in ``row_mask``.

    Attributes
    ----------
    beta : ndarray
        The fixed effects, (chains, p).
    effects : ndarray
        The random effects, (chains, q, clusters). A cluster with no row gets a prior draw.
    factor : ndarray
        A root of their covariance matrix, (chains, q, q).
    variance : ndarray
        The residual variance, (chains, 1, 1). It stays 1 unless ``has_scale``.
    """

    def __init__(self, design: TwoLevelDesign, row_mask: np.ndarray, has_scale: bool) -> None:
        (chain_count, p, _), q = design.x.shape, design.z.shape[1]
        self.row_count, self.has_scale = int(row_mask.sum()), has_scale
        self.beta = np.zeros((chain_count, p))
        self.effects = np.zeros((chain_count, q, len(design.clusters)))
        self.variance = np.ones((chain_count, 1, 1))
        self.root = np.tile(np.eye(q), (chain_count, 1, 1))  # of Psi
        self.factor = self.expansion = 0.5 * self.root

        # With too few rows or clusters, the predictors are expected to explain half the variance.
        self.prior_precision, self.prior_squares = build_prior_precision(p), 1e-10
        if is_underdetermined(self.row_count, p):
            self.prior_precision[1:, 1:], self.prior_squares = 2 * p * np.eye(p - 1), 1.0
        elif design.has_too_few_clusters(row_mask):
            k = design.between_count
            self.prior_precision[-k:, -k:] = 2 * k * np.eye(k)

    def predict(self, design: TwoLevelDesign) -> np.ndarray:
        """Return X beta + Z u, with shape (chains, rows)."""
        random_part = design.z * design.clusters.repeat_rows(self.effects)
        return np.vecmat(self.beta, design.x) + random_part.sum(axis=1)

    def update(self, products: CrossProducts, rng: np.random.Generator) -> None:
        """Draw every parameter once."""
        eta = self._draw_coefficients(products, rng)
        contrast = np.append(-self.beta, np.ones((len(eta), 1)), axis=1)  # y - X beta = D contrast
        ztr = np.vecmat(contrast[:, None], products.ztd)
        if eta.size:
            self._draw_covariance(products.ztz, ztr, eta, rng)
        if self.has_scale:
            fitted = np.einsum("...ikj,...kj->...ij", products.ztz, self.effects)
            squares = np.vecdot(contrast, np.matvec(products.dtd, contrast))
            squares += np.sum(self.effects * (fitted - 2 * ztr), axis=(1, 2))
            divisor = rng.chisquare(self.row_count + VARIANCE_PRIOR_DF, len(squares))
            self.variance = ((squares.clip(0) + self.prior_squares) / divisor)[:, None, None]

    def _draw_coefficients(self, products: CrossProducts, rng: np.random.Generator) -> np.ndarray:
        """Draw beta with the random effects integrated out, and return a draw of eta given it."""
        sigma, p = np.sqrt(self.variance), self.beta.shape[1]
        lower, coupling, reduced = eliminate_random_effects(products, self.factor / sigma)
        # The ridge exceeds the rounding error of the elimination, for collinear predictors.
        ridge = 1e-11 * products.dtd[:, :p, :p] * np.eye(p)
        precision = (reduced[:, :p, :p] + ridge) / self.variance + self.prior_precision
        mean = solve(precision, reduced[:, :p, p] / self.variance[:, 0])
        self.beta = mean + draw_centered_normal(precision, len(mean), rng)
        residual = coupling[:, :, p] - np.vecmat(self.beta[:, None], coupling[:, :, :p])
        noisy = residual / sigma + rng.standard_normal(residual.shape)
        return self.root @ solve_upper(lower, noisy[:, :, None])[:, :, 0]

    def _draw_covariance(
        self, ztz: np.ndarray, ztr: np.ndarray, eta: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Draw A by regressing the residuals on the products of z and eta, and then draw Psi."""
        chain_count, q, cluster_count = eta.shape
        outer = (eta[:, :, None] * eta[:, None]).reshape(chain_count, q * q, -1)
        blocks = (ztz.reshape(len(ztz), q * q, -1) @ outer.mT).reshape(chain_count, q, q, q, q)
        precision = blocks.swapaxes(2, 3).reshape(chain_count, q * q, -1) / self.variance
        precision += np.eye(q * q)
        mean = solve(precision, (ztr @ eta.mT / self.variance).reshape(chain_count, -1))
        entries = mean + draw_centered_normal(precision, chain_count, rng)
        self.expansion = entries.reshape(chain_count, q, q)

        # An inverse Wishart draw, by Bartlett's decomposition.
        df = q + COVARIANCE_PRIOR_DF + cluster_count - np.arange(q)
        bartlett = np.tril(rng.standard_normal((chain_count, q, q)), k=-1)
        bartlett += np.sqrt(rng.chisquare(df, (chain_count, 1, q))) * np.eye(q)
        scatter = eta @ eta.mT + np.eye(q)
        self.root = np.linalg.cholesky(scatter) @ np.linalg.inv(bartlett).mT
        self.factor, self.effects = self.expansion @ self.root, self.expansion @ eta
