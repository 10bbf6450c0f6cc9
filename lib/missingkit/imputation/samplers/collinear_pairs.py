"""Pairs of incomplete columns that are nearly collinear.

Where both are missing, each reproduces the other, so the chain stays at its initial values.
To avoid that, the first is drawn without the second, and the second is then drawn from it.
"""

from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import replace

import numpy as np

from missingkit.imputation.design import get_variable_indices
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.form import LINEAR_FORM
from missingkit.imputation.methods.pmm import PredictiveMeanMatching
from missingkit.imputation.plan import Step
from missingkit.imputation.selection.pilot import PilotSample

MIN_CORRELATION = 0.95
MAX_SAMPLE_ROWS = 2000


def separate_collinear_pairs(
    encoded: EncodedData, steps: list[Step], fixed: Container[Hashable]
) -> list[Step]:
    """Drop a collinear predictor that is never observed where its target is missing.

    It adds no information. It is drawn next, so that the pair is consistent for other columns.
    A pair is unchanged if the user chose the predictors of either column (``fixed``).
    """
    steps = list(steps)
    for pair in _find_collinear_pairs(encoded, steps):
        if any(step.label in fixed for step in pair):
            continue
        for first, second in (pair, pair[::-1]):
            if not second.target.is_observed[first.target.missing_indices].any():
                first.remove_predictor(second.label)
                steps.remove(second)
                steps.insert(steps.index(first) + 1, second)
                break
    return steps


def separate_collinear_blocks(
    pilot: PilotSample, steps: list[Step], fixed: Container[Hashable]
) -> list[Step]:
    """Draw collinear columns that are missing in the same rows in sequence, as items and a score.

    Each is drawn without the later ones, which gives a joint draw of the whole block.
    """
    blocks = defaultdict(list)
    for step in steps:
        blocks[step.target.missing_indices.tobytes()].append(step)
    result = []
    for block in blocks.values():
        is_free = len(block) > 1 and all(s.is_automatic and s.label not in fixed for s in block)
        if is_free and _compute_max_r_squared(pilot, block) > MIN_CORRELATION**2:
            labels = [step.label for step in block]
            block = [step.exclude_predictors(labels[i:]) for i, step in enumerate(block)]
        result += block
    return result


def _compute_max_r_squared(pilot: PilotSample, block: list[Step]) -> float:
    """Return the largest R² of a variable in ``block`` on the block's other variables."""
    variables = get_variable_indices(block[0].codings, [step.label for step in block])[1:]
    x = pilot.x[~np.isnan(pilot.values[block[0].label])][:, variables]
    if len(x) <= 2 * len(variables) or not len(variables):
        return 0.0
    covariance = np.atleast_2d(np.cov(x.T)) + 1e-9 * np.eye(len(variables))
    return float(np.max(1 - 1 / (np.linalg.inv(covariance) * covariance).diagonal()))


def create_warmup_steps(encoded: EncodedData, steps: list[Step]) -> list[Step]:
    """Return ``steps`` without each pair's second column as a predictor; empty if none has it."""
    warmup = {step.label: step for step in steps}
    for first, second in _find_collinear_pairs(encoded, steps):
        if second.label in (step := warmup[first.label]).predictors:
            warmup[first.label] = simplify_step(step.exclude_predictors([second.label]))
    return [] if list(warmup.values()) == steps else list(warmup.values())


def simplify_step(step: Step) -> Step:
    """Return ``step`` as linear predictive mean matching, whose draws are never extreme."""
    return replace(step, method=PredictiveMeanMatching, form=LINEAR_FORM)


def _find_collinear_pairs(encoded: EncodedData, steps: list[Step]) -> list[tuple[Step, Step]]:
    """Return the highly correlated pairs that are both missing in some row, in step order."""
    if len(steps) < 2:
        return []
    stride = 1 + len(encoded.data) // MAX_SAMPLE_ROWS
    x = np.array([encoded.values[step.label][::stride] - step.target.observed[0] for step in steps])
    is_collinear = np.triu(_compute_squared_correlations(x) > MIN_CORRELATION**2, k=1)
    pairs = [(steps[i], steps[j]) for i, j in np.argwhere(is_collinear)]
    return [(a, b) for a, b in pairs if not b.target.is_observed[a.target.missing_indices].all()]


def _compute_squared_correlations(x: np.ndarray) -> np.ndarray:
    """Use pairwise complete observations of the rows of ``x``. DataFrame.corr is far slower."""
    is_observed, x = (~np.isnan(x)).astype(float), np.nan_to_num(x)
    n, sums = is_observed @ is_observed.T, x @ is_observed.T
    variances = n * (x**2 @ is_observed.T) - sums**2
    with np.errstate(all="ignore"):
        return np.where(n >= 5, (n * (x @ x.T) - sums * sums.T) ** 2 / (variances * variances.T), 0)
