"""Find the pairs of columns that a nearly exact relation couples, as in total = a + b + noise.

In a row that lacks both, each regression only reproduces the other's current value, so the pair
follows a random walk. Regressions that were selected separately need not pull it back. So each
iteration first redraws those rows jointly: one column without the other, and then the other.
"""

from collections.abc import Hashable, Iterable

import numpy as np

from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.plan import Step
from missingkit.imputation.selection.pilot import PilotSample

MIN_R_SQUARED = 0.85  # of one of the two columns on all the others
MIN_PARTIAL_R_SQUARED = 0.2  # between the two, given all the others
MIN_ROWS_PER_VARIABLE = 5


def find_coupled_pairs(
    pilot: PilotSample, steps: Iterable[Step]
) -> list[tuple[Hashable, Hashable]]:
    """Return the coupled pairs among the automatic numeric ``steps`` that predict each other."""
    steps = [step for step in steps if step.is_automatic and step.method is Adaptive]
    row_count, variable_count = pilot.x.shape
    if len(steps) < 2 or row_count < MIN_ROWS_PER_VARIABLE * variable_count:
        return []
    indices = [pilot.encoded.codings[step.label].span.start for step in steps]
    moments = pilot.x.T @ pilot.x / row_count + 1e-8 * np.eye(variable_count)
    precision = np.linalg.inv(moments)[np.ix_(indices, indices)]
    inflation = precision.diagonal()  # 1 / (1 - R²), since the variables are standardized
    is_coupled = precision**2 > MIN_PARTIAL_R_SQUARED * np.outer(inflation, inflation)
    is_coupled &= np.maximum.outer(inflation, inflation) > 1 / (1 - MIN_R_SQUARED)
    return [
        (steps[i].label, steps[j].label)
        for i, j in np.argwhere(np.triu(is_coupled, k=1))
        if steps[i].label in steps[j].predictors and steps[j].label in steps[i].predictors
    ]
