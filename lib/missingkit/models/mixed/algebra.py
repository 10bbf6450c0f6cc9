"""The linear algebra that fitting and imputing with a mixed model share.

In cluster j, y = X beta + Z u + e, with u = Lambda b. The errors e and the spherical effects b are
independent, with equal variance. Given Lambda, the effects can be eliminated one cluster at a time
(Bates, Maechler, Bolker and Walker 2015), from cross-products that are computed once.

Arrays have the dataset on the first axis and the cluster on the last. Loops run over the few random
effects, which is many times faster than one LAPACK call for each cluster.
"""

from typing import NamedTuple

import numpy as np

from missingkit.models.mixed.clusters import Clusters


class CrossProducts(NamedTuple):
    """The sufficient statistics, where D = [X y]."""

    ztz: np.ndarray  # (datasets, q, q, clusters)
    ztd: np.ndarray  # (datasets, q, p + 1, clusters)
    dtd: np.ndarray  # (datasets, p + 1, p + 1)


class Elimination(NamedTuple):
    """The block Cholesky factorization of the mixed-model equations."""

    lower: np.ndarray  # L, where L L' = I + Lambda' Z'Z Lambda in each cluster
    coupling: np.ndarray  # L⁻¹ Lambda' Z'D in each cluster
    reduced: np.ndarray  # D' V⁻¹ D, where V = I + Z Lambda Lambda' Z'

    @property
    def log_determinants(self) -> np.ndarray:
        """log det V, with shape (datasets, clusters)."""
        return 2 * np.log(self.lower.diagonal(axis1=1, axis2=2)).sum(axis=-1)


def compute_cross_products(
    d: np.ndarray, z: np.ndarray, clusters: Clusters, weights: np.ndarray | None = None
) -> CrossProducts:
    """Reduce ``d`` (datasets, p + 1, rows) and ``z`` (datasets, q, rows), with row ``weights``."""
    weighted = d if weights is None else d * weights[:, None]
    weighted_z = z if weights is None else z * weights[:, None]
    return CrossProducts(
        clusters.sum_rows(z[:, :, None] * weighted_z[:, None]),
        clusters.sum_rows(z[:, :, None] * weighted[:, None]),
        weighted @ d.mT,
    )


def eliminate_random_effects(products: CrossProducts, factor: np.ndarray) -> Elimination:
    """Factorize the equations at ``factor``, which is Lambda with shape (datasets, q, q)."""
    half = multiply_blocks(factor.mT, products.ztz).swapaxes(1, 2)
    lower = _factorize_blocks(multiply_blocks(factor.mT, half) + np.eye(len(factor[0]))[..., None])
    coupling = solve_lower(lower, multiply_blocks(factor.mT, products.ztd))
    return Elimination(lower, coupling, products.dtd - (coupling @ coupling.mT).sum(axis=1))


def multiply_blocks(matrix: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Multiply each cluster's block (datasets, q, k, clusters) by its dataset's square matrix."""
    count, q, k, cluster_count = blocks.shape
    product = matrix @ blocks.reshape(count, q, k * cluster_count)
    return product.reshape(len(product), q, k, cluster_count)


def solve_lower(lower: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Solve L x = ``blocks`` (datasets, q, k, clusters) by forward substitution."""
    x = blocks.copy()
    for i in range(lower.shape[1]):
        for j in range(i):
            x[:, i] -= lower[:, i, j, None] * x[:, j]
        x[:, i] /= lower[:, i, i, None]
    return x


def solve_upper(lower: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Solve L' x = ``blocks``. Reversing the order of the effects makes L' lower triangular."""
    return solve_lower(lower.swapaxes(1, 2)[:, ::-1, ::-1], blocks[:, ::-1])[:, ::-1]


def _factorize_blocks(blocks: np.ndarray) -> np.ndarray:
    """Return the lower Cholesky factor of each block, whose eigenvalues are at least 1."""
    lower = np.zeros_like(blocks)
    for j in range(blocks.shape[1]):
        column = blocks[:, j:, j] - (lower[:, j:, :j] * lower[:, j, None, :j]).sum(axis=2)
        column[:, 0] = np.maximum(column[:, 0], 1)  # despite rounding error
        lower[:, j:, j] = column / np.sqrt(column[:, :1])
    return lower
