"""The proportional odds model: P(y <= j) = expit(threshold[j] - eta)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from missingkit.data.indicators import encode_indicators
from missingkit.models.families.base import (
    LevelFamily,
    Sample,
    Scale,
    Weights,
    apply_weights,
    stack_blocks,
)
from missingkit.models.newton import Objective

MAX_LOG_ODDS = 300  # the product of two such probabilities is still a normal float
OUTER_THRESHOLD = 1e6  # stands for infinity
MIN_WIDTH = 1e-100  # of the interval between two thresholds that a Newton step has reversed


class Ordinal(LevelFamily):
    """The auxiliary parameters are the thresholds.

    A row between the thresholds ``lower`` and ``upper`` has the probability
    expit(upper - eta) expit(eta - lower) (1 - exp(lower - upper)).
    """

    name = "ordinal"
    description = "proportional odds"
    is_ordered = absorbs_intercept = True

    def __init__(self, levels: Sequence[object] = ()) -> None:
        super().__init__(levels)
        self.auxiliary_terms = tuple(f"{low}/{high}" for low, high in pairwise(self.levels))

    def initialize_parameters(self, beta: np.ndarray, y: np.ndarray) -> np.ndarray:
        cdf = np.cumsum(np.bincount(y.astype(int).ravel(), minlength=len(self.levels)) + 0.5)
        thresholds = np.log(cdf[:-1] / (cdf[-1] - cdf[:-1]))
        return np.concatenate([beta[..., 1:], 0 * beta[..., :1] + thresholds], axis=-1)

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        codes = (np.full(eta.shape[-1], code) for code in range(len(self.levels)))
        return np.exp(np.stack([self.compute_log_likelihood(y, eta, scale) for y in codes], -2))

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        above, below = _compute_tail_odds(y, eta, np.asarray(scale))
        return -np.log((1 + above) * (1 + below))

    def compute_log_likelihood(
        self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0
    ) -> np.ndarray:
        constants = np.log(-np.expm1(-_compute_widths(np.asarray(scale))))
        return self.compute_log_kernel(y, eta, scale) + _take_by_level(constants, y)

    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        slopes, codes, level_count = X[..., 1:], y.astype(int), len(self.levels)
        indicators = encode_indicators(y, range(level_count))
        indicators = apply_weights(indicators, None if weights is None else weights[..., None, :])
        counts = indicators.sum(axis=-1)
        # Threshold j is the upper limit of level j, and the lower limit of level j + 1.
        is_upper, is_lower = indicators[..., :-1, :], indicators[..., 1:, :]
        to_widths = np.eye(level_count, level_count - 1) - np.eye(level_count, level_count - 1, -1)

        def evaluate_objective(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            eta, thresholds = (
                self.compute_predictor(X, theta, offset),
                theta[..., 1 - level_count :],
            )
            above, below = _compute_tail_odds(codes, eta, thresholds)
            not_above, not_below = 1 / (1 + above), 1 / (1 + below)
            above, below = above * not_above, below * not_below
            upper_density, lower_density = above * not_above, below * not_below
            widths = _compute_widths(thresholds)
            width_score = 1 / np.expm1(widths)

            value = apply_weights(np.log(not_above * not_below), weights).sum(axis=-1)
            value += np.vecdot(counts, np.log(-np.expm1(-widths)))
            slope_gradient = np.vecmat(apply_weights(below - above, weights), slopes)
            threshold_gradient = np.matvec(is_upper, above) - np.matvec(is_lower, below)
            threshold_gradient += (counts * width_score) @ to_widths

            densities = is_upper * upper_density[..., None, :]
            densities += is_lower * lower_density[..., None, :]
            curvature = apply_weights(upper_density + lower_density, weights)
            width_curvature = counts * width_score * (1 + width_score)
            information = stack_blocks(
                (slopes.mT * curvature[..., None, :]) @ slopes,
                -(densities @ slopes),
                (to_widths.T * width_curvature[..., None, :]) @ to_widths
                + densities.sum(axis=-1)[..., None] * np.eye(level_count - 1),
            )
            return value, np.concatenate([slope_gradient, threshold_gradient], -1), information

        return evaluate_objective

    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        X, y, offset, _ = sample
        thresholds, indices = self.split_parameters(theta)[1], range(len(self.levels) - 1)
        odds = _compute_tail_odds(y, self.compute_predictor(X, theta, offset), thresholds)
        above, below = (x[..., None, :] / (1 + x[..., None, :]) for x in odds)
        width_score = _take_by_level(1 / np.expm1(_compute_widths(thresholds)), y)[..., None, :]
        threshold_scores = encode_indicators(y, indices) * (above + width_score)
        threshold_scores -= encode_indicators(y - 1, indices) * (below + width_score)
        return np.concatenate([(below - above) * X.mT[..., 1:, :], threshold_scores], axis=-2)

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        latent = eta + rng.logistic(size=eta.shape)
        return 1.0 * np.sum(latent[..., None, :] > np.asarray(scale)[..., None], axis=-2)


def _pad_thresholds(thresholds: np.ndarray) -> np.ndarray:
    outer = np.full((*thresholds.shape[:-1], 1), OUTER_THRESHOLD)
    return np.concatenate([-outer, thresholds, outer], axis=-1)


def _compute_widths(thresholds: np.ndarray) -> np.ndarray:
    """Return the distance between each level's two thresholds."""
    return np.diff(_pad_thresholds(thresholds)).clip(MIN_WIDTH, MAX_LOG_ODDS)


def _take_by_level(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the element of ``values`` (..., levels) at each row's level."""
    starts = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    return np.asarray(values.take(y.astype(int, copy=False) + starts))


def _compute_tail_odds(
    y: np.ndarray, eta: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the odds of a level above ``y``, and of a level below it."""
    limits = _pad_thresholds(thresholds)
    above, below = eta - _take_by_level(limits[..., 1:], y), _take_by_level(limits, y) - eta
    bounds = -MAX_LOG_ODDS, MAX_LOG_ODDS
    return np.exp(above.clip(*bounds)), np.exp(below.clip(*bounds))
