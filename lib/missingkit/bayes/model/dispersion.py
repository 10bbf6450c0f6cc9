"""Check a Poisson model's assumption that the variance equals the mean."""

import numpy as np

from missingkit.bayes.model.completion import Completion
from missingkit.bayes.model.equations import Derived

DRAW_COUNT = 20
MIN_Z_SCORE = 4.0
TOLERANCE = 0.1  # a variance ratio this close to 1 changes a standard error by under 5%


def check_dispersion(completion: Completion) -> str | None:
    """Return a sentence if the observed counts contradict the Poisson variance, else None.

    The statistic is Dean and Lawless's (1989) score, averaged over posterior draws. Each draw
    has its own imputed predictors, so the check is valid under MAR.
    """
    analysis = completion.analysis
    if not analysis.family.is_count:
        return None
    is_observed = ~completion.get_missing_mask(Derived.OUTCOME)
    draws = np.linspace(0, len(completion.parameters) - 1, DRAW_COUNT).astype(int)
    eta = completion.compute_predictor(draws, np.full(len(is_observed), True))[:, is_observed]
    y, mean = analysis.values[Derived.OUTCOME][is_observed], np.exp(eta.clip(-40, 40))
    excess = np.sum((y - mean) ** 2 - y, axis=1)
    z_score = np.median(excess / np.sqrt(2 * np.sum(mean**2, axis=1)))
    ratio = 1 + np.median(excess / mean.sum(axis=1))
    if abs(z_score) < MIN_Z_SCORE or abs(ratio - 1) < TOLERANCE:
        return None
    kind, width = ("overdispersed", "narrow") if ratio > 1 else ("underdispersed", "wide")
    return (
        f"The counts in {analysis.model.outcome} are {kind}: their residual variance is "
        f"{ratio:.3g} times the Poisson variance, so the intervals are too {width}."
    )


def require_poisson_variance(completion: Completion) -> None:
    """Raise ValueError if values imputed by this joint model would be biased by dispersion."""
    if problem := check_dispersion(completion):
        raise ValueError(
            f"{problem} Values imputed by this model would be biased. Use "
            "impute(data, formula=..., family='poisson'), which estimates the dispersion."
        )
