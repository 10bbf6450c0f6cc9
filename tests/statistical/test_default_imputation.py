"""The default has little bias where a linear imputation model has 10% to 50%."""

import numpy as np
import pytest

from tests.support.imputation import default_designs, further_designs
from tests.support.imputation.study import MAX_RELATIVE_BIAS, run_replication

REPLICATION_COUNT = 10
DESIGNS = [*default_designs.DESIGNS, *further_designs.DESIGNS[:2]]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.generate.__name__)
def test_default_estimate_matches_complete_data(design):
    rng = np.random.default_rng(1)
    rows = [run_replication(design, rng) for _ in range(REPLICATION_COUNT)]
    baseline, pooled = np.transpose([[row["estimate"] for row in pair] for pair in rows])
    errors = (pooled - baseline) / baseline.mean()
    monte_carlo_error = errors.std(ddof=1) / np.sqrt(REPLICATION_COUNT)
    assert abs(errors.mean()) < max(MAX_RELATIVE_BIAS, 3.5 * monte_carlo_error)
