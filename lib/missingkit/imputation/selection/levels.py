"""Model selection for a categorical column: proportional odds, and priors for rare levels."""

import numpy as np
from scipy.special import chdtrc

from missingkit.imputation.glm import SLOPE_SD
from missingkit.imputation.methods.multinomial import Multinomial
from missingkit.imputation.methods.ordinal import Ordinal
from missingkit.imputation.selection.pilot import Subsample
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, Task

PROPORTIONAL_ODDS_LEVEL = 0.05
MAX_TESTED_VARIABLES = 5
MAX_EVENTS_PER_VARIABLE = 10  # with more, a level is not rare


def _compute_z_scores(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each variable's largest z score over the levels of ``y``, and its partial SD."""
    indicators = y == np.unique(y)[:, None]
    inverse = np.linalg.inv(x.T @ x + 1e-3 * np.eye(x.shape[1]))
    slopes = indicators @ x @ inverse / indicators.std(axis=1, keepdims=True)
    return np.abs(slopes).max(axis=0) / np.sqrt(inverse.diagonal()), inverse.diagonal() ** -0.5


def has_proportional_odds(sample: Subsample, target: Target, y: np.ndarray) -> bool:
    """Test the ordinal against the multinomial model, on the strongest predictors."""
    x, level_count = sample.take(sample.pilot.x), len(np.unique(y))
    if level_count < 3 or x.shape[1] == 1:
        return True
    order = 1 + np.argsort(-_compute_z_scores(x, y)[0][1:])
    subset = Target(target.column, target.is_observed, y)
    counts = {1, min(len(order), MAX_TESTED_VARIABLES)}  # noise variables dilute the test
    for count in counts:
        predictors = Predictors(x[None][..., [0, *order[:count]]])
        fits = (
            method(Task(subset, 1, y[None], predictors, {})) for method in (Ordinal, Multinomial)
        )
        null, alternative = (fit.posterior.objective(fit.posterior.mode)[0][0] for fit in fits)
        p_value = chdtrc((level_count - 2) * count, max(0, 2 * (alternative - null)))
        if p_value < PROPORTIONAL_ODDS_LEVEL / len(counts):
            return False
    return True


def select_slope_sds(sample: Subsample, y: np.ndarray, row_count: int) -> dict[int, float] | None:
    """Return a prior SD for each slope if a level is rare among ``row_count`` observed rows.

    Noise predictors would otherwise dominate its probability. The SD grows quickly with a
    predictor's z score, so that a real association is hardly shrunk.
    """
    counts, slope_count = np.unique(y, return_counts=True)[1], len(sample.variables) - 1
    proportion = counts.min() / len(y)
    events_per_variable = proportion * row_count / max(slope_count, 1)
    if len(counts) < 2 or events_per_variable > MAX_EVENTS_PER_VARIABLE:
        return None
    z_scores, partial_sds = _compute_z_scores(sample.take(sample.pilot.x), y)
    std_errors = 1 / (partial_sds * np.sqrt(proportion * (1 - proportion) * row_count / len(y)))
    sds = np.minimum(std_errors * np.hypot(z_scores**2, events_per_variable) / 2, SLOPE_SD)
    return dict(zip(sample.variables[1:].tolist(), sds[1:].tolist(), strict=True))
