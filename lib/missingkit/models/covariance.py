"""Robust (sandwich) covariance matrices, with the corrections of R's sandwich package."""

import numpy as np

from missingkit.models.families import Family, Sample
from missingkit.models.families.base import apply_weights
from missingkit.models.families.glm import GeneralizedLinearFamily

COVARIANCE_TYPES = ("nonrobust", "HC0", "HC3", "cluster")
MAX_LEVERAGE = 1 - 1e-8


def compute_sandwich(
    sample: Sample,
    family: Family,
    theta: np.ndarray,
    bread: np.ndarray,
    cov_type: str,
    groups: np.ndarray | None,
) -> np.ndarray:
    """Return the robust covariance of ``theta``. ``bread`` is the inverse information."""
    scores = apply_weights(family.compute_scores(sample, theta), sample.weights)
    correction = 1.0
    if cov_type == "HC3":
        scores = scores / (1 - _compute_leverage(sample, family, theta, bread))[..., None, :]
    elif groups is not None:
        cluster_count = count_clusters(groups, sample)
        correction = cluster_count / (cluster_count - 1)
        if family.is_linear:
            row_count = family.compute_row_count(sample)
            correction *= (row_count - 1) / (row_count - theta.shape[-1])
        order = np.argsort(groups, kind="stable")
        starts = np.unique(groups[order], return_index=True)[1]
        scores = np.add.reduceat(scores.take(order, axis=-1), starts, axis=-1)
    return np.asarray(correction * bread @ (scores @ scores.mT) @ bread)


def count_clusters(groups: np.ndarray, sample: Sample) -> int:
    """Return the number of clusters that have a row with a positive weight."""
    return len(np.unique(groups if sample.weights is None else groups[sample.weights > 0]))


def _compute_leverage(
    sample: Sample, family: Family, theta: np.ndarray, bread: np.ndarray
) -> np.ndarray:
    if not isinstance(family, GeneralizedLinearFamily):
        raise ValueError(
            f"cov_type='HC3' needs each row's leverage, which family={family.name!r} does not "
            "define. Use cov_type='HC0'."
        )
    columns, p = sample.X.mT, sample.X.shape[-1]
    curvature = apply_weights(family.compute_working_values(sample, theta)[1], sample.weights)
    leverage = curvature * np.sum(bread[..., :p, :p] @ columns * columns, axis=-2)
    if leverage.max() > MAX_LEVERAGE:
        raise ValueError(
            "cov_type='HC3' is undefined, because a row has leverage 1: it alone determines a "
            "coefficient. Merge the levels that have a single row."
        )
    return np.asarray(leverage)
