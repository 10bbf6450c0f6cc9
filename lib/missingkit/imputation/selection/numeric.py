"""Select the scale, terms and variance model of a numeric column by penalized likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from missingkit.imputation.form import Form, Scale
from missingkit.imputation.selection.pilot import Subsample, get_log_offset
from missingkit.imputation.selection.terms import MIN_DF_PER_TERM, TermSearch
from missingkit.imputation.variance import VarianceModel

POWERS = (0.5, 0.0)  # the square root and the logarithm
PARAMETER_PENALTY = 2.0  # in log likelihood, for a transformation and for each added variable
MIN_VARIANCE_R_SQUARED = 0.01
MAX_VARIANCE_VARIABLES = 3
MAX_DENSITY_POINTS = 500
LOCATIONS = (-5, -3, -2, -1.3, -0.7, -0.3, 0, 0.3, 0.7, 1.3, 2, 3, 5)  # in SDs
WIDTHS = (0.3, 0.8, 2)


class Selection(NamedTuple):
    """A selected form, with its fit to the pilot sample."""

    form: Form
    score: float  # the penalized log likelihood
    search: TermSearch
    residuals: np.ndarray  # divided by their modeled SD


def select_numeric_form(sample: Subsample, y: np.ndarray, can_transform: bool) -> Selection:
    """Return the best form for the regression of ``y`` on ``sample``."""
    scales = [Scale()]
    if can_transform and y.min() >= 0 and y.max() > 1.5 * y.min():
        offset = get_log_offset(y)
        scales += [Scale(power, offset, (y.min() + offset) / 10) for power in POWERS]
    best = _select_on_scale(sample, y, scales[0])
    for scale in scales[1:]:
        selection = _select_on_scale(sample, y, scale)
        if selection.score > best.score:
            best = selection
        elif selection.score < best.score - 5 * PARAMETER_PENALTY:
            break  # a stronger transformation would fit worse still
    return best


def _select_on_scale(sample: Subsample, y: np.ndarray, scale: Scale) -> Selection:
    search = TermSearch(sample, scale.transform(y))
    residuals, indices, score = search.fit.residuals, _select_variance_variables(search), 0.0
    if indices:
        w = _list_variance_candidates(search)[[0, *indices]].T
        stds = VarianceModel(w[None], residuals[None]).stds[0]
        residuals, score = residuals / stds, -np.log(stds).sum()
    score += scale.compute_log_jacobian(y) - len(y) * np.log(np.mean(residuals**2) + 1e-200) / 2
    score -= PARAMETER_PENALTY * (len(search.terms) + len(indices) + (scale.power != 1))
    mean_index = len(sample.variables)
    variables = tuple(int(sample.variables[i]) for i in indices if i != mean_index)
    return Selection(
        Form(search.terms, scale, variables, mean_index in indices), score, search, residuals
    )


def _list_variance_candidates(search: TermSearch) -> np.ndarray:
    """Return the predictors and then the standardized fitted mean, as (variables, rows)."""
    fitted = search.fit.fitted
    return np.vstack([search.x.T, (fitted - fitted.mean()) / (fitted.std() + 1e-100)])


def _select_variance_variables(search: TermSearch) -> list[int]:
    """Forward selection for the absolute residuals, which is Glejser's test."""
    sizes, candidates = np.abs(search.fit.residuals), _list_variance_candidates(search)
    row_count, selected = len(sizes), list[int]()
    df = row_count - search.fit.x.shape[1]
    if search.fit.variance < 1e-8 * search.fit.fitted.var():
        return selected
    rates = search.rate / np.maximum(2, np.append(search.ranks, 1)) ** 2
    thresholds = np.maximum(ndtri(rates / 2) ** 2, MIN_VARIANCE_R_SQUARED * row_count)
    sizes, candidates = sizes - sizes.mean(), candidates - candidates.mean(axis=1, keepdims=True)
    for _ in range(min(MAX_VARIANCE_VARIABLES, df // (2 * MIN_DF_PER_TERM))):
        squares = np.vecdot(candidates, candidates) + 1e-6 * row_count
        statistics = (candidates @ sizes) ** 2 / (squares * sizes.var() + 1e-300)
        best = int(np.argmax(statistics - thresholds))
        if statistics[best] <= thresholds[best]:
            break
        selected.append(best)
        unit = candidates[best] / np.sqrt(squares[best])
        sizes, candidates = (
            sizes - (sizes @ unit) * unit,
            candidates - np.outer(candidates @ unit, unit),
        )
    return selected


def estimate_negentropy(residuals: np.ndarray) -> float:
    """Return the log likelihood per row that a skewed or heavy-tailed density gains over a normal.

    The density is Johnson's SU: asinh((residual - location) / width) is normal.
    """
    stride = 1 + len(residuals) // MAX_DENSITY_POINTS
    u = np.sort(residuals)[stride // 2 :: stride]
    u = (u - u.mean()) / (u.std() + 1e-100) - np.array(LOCATIONS)[:, None, None]
    widths = np.array(WIDTHS)[:, None]
    variances = np.arcsinh(u / widths).var(axis=2) + 1e-12
    return max(0.0, -float(np.min(np.log(variances) + np.log(u**2 + widths**2).mean(axis=2))) / 2)
