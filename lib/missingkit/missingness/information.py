"""The observed information of incomplete multivariate normal data.

Under MAR, standard errors must come from the observed information, not the expected information
(Kenward and Molenberghs 1998).
"""

import numpy as np

from missingkit.missingness.likelihood import MAX_BATCH_CELLS
from missingkit.missingness.patterns import group_by_pattern


def compute_information(Y: np.ndarray, mu: np.ndarray, Sigma: np.ndarray) -> np.ndarray:
    """Return minus the Hessian of the log likelihood, in ``mu`` and ``Sigma``'s lower triangle.

    For a row, let K be the inverse of its observed block of Sigma, padded with zeros, and let
    z = K (y - mu). For changes A and B in Sigma, the row's information is K for the mean, K A z
    between the mean and A, and tr(A K B (z z' - K / 2)) between A and B.
    """
    p = len(mu)
    masks, pattern_indices, _ = group_by_pattern(np.isnan(Y))
    order = np.argsort(pattern_indices, kind="stable")
    mean_block, mixed_block = np.zeros((p, p)), np.zeros((p * p, p))
    covariance_block = np.zeros((p * p, p * p))
    for indices in np.array_split(order, 1 + len(Y) * p * p // MAX_BATCH_CELLS):
        patterns, starts, counts = np.unique(pattern_indices[indices], True, return_counts=True)
        is_observed = ~masks[patterns, :, None] & ~masks[patterns, None, :]
        K = np.linalg.inv(np.where(is_observed, Sigma, np.eye(p))) * is_observed
        z = np.matvec(K.repeat(counts, axis=0), np.nan_to_num(Y[indices] - mu))
        W = np.add.reduceat(z[:, :, None] * z[:, None, :], starts) - counts[:, None, None] * K / 2
        mean_block += np.tensordot(counts, K, 1)
        mixed_block += K.reshape(-1, p * p).T @ np.add.reduceat(z, starts)
        covariance_block += K.reshape(-1, p * p).T @ W.reshape(-1, p * p)
    mixed = fold_symmetric(mixed_block.reshape(p, p, p))
    unfolded = covariance_block.reshape(p, p, p, p).transpose(3, 0, 1, 2)
    covariance = fold_symmetric(np.moveaxis(fold_symmetric(unfolded), -1, 0))
    return np.block([[mean_block, mixed], [mixed.T, covariance]])


def fold_symmetric(derivatives: np.ndarray) -> np.ndarray:
    """Convert derivatives in the cells of a symmetric matrix (last two axes) to its lower triangle.

    A parameter below the diagonal occupies two cells, so its derivative is their sum.
    """
    rows, columns = np.tril_indices(derivatives.shape[-1])
    return derivatives[..., rows, columns] + (rows != columns) * derivatives[..., columns, rows]
