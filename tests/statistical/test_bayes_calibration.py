"""A short run of simulation-based calibration. The long one is a benchmark."""

import pytest

from tests.support.bayes.calibration import MODELS, run_calibration


@pytest.mark.parametrize("name", MODELS)
def test_ranks_are_uniform(name):
    p_values = run_calibration(name, replications=40)[["location", "scale"]]
    assert p_values.min(axis=None) > 0.001 / p_values.size
