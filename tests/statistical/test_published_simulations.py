"""Imputation against published simulations and R's mice.

tests/benchmarks/imputation_accuracy.py runs the same studies at complete length.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.imputation.published import PUBLISHED, compute_z_scores, replicate_study

REFERENCE = json.loads(
    (Path(__file__).parents[1] / "support/reference/imputation.json").read_bytes()
)


@pytest.mark.parametrize("row", PUBLISHED, ids=str)
def test_published_tables_reproduce_within_monte_carlo_error(row):
    runs = 300
    # 116 figures are compared, so 4 errors leave under 1% for a false alarm.
    assert compute_z_scores(row, replicate_study(*row, runs), runs).max() < 4


@pytest.mark.parametrize("missing", ["x", "y"])
def test_default_is_valid_in_small_samples(missing):
    actual = replicate_study("3.3", 50, missing, "auto", None, runs=2000)
    assert abs(actual["percent_bias"]) < 5
    assert actual["coverage"] >= 0.92


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: str(case["methods"]))
def test_pooled_results_agree_with_mice(case):
    method = next(iter(case["methods"].values()))
    # On the survey mice's Monte Carlo error is up to 0.09 standard errors, which leaves
    # little of the 0.2 for missingkit's, which at m = 1000 is 0.03.
    imp = mk.impute(mk.load_dataset(case["table_name"]), 1000, method, seed=1)
    actual = imp.fit(case["formula"].replace("Solar.R", "`Solar.R`")).summary()
    expected = pd.DataFrame(case["table"]).set_index(actual.index)
    assert (abs(actual["estimate"] - expected["estimate"]) < 0.2 * expected["std_error"]).all()
    np.testing.assert_allclose(actual["std_error"], expected["std_error"], rtol=0.1)


def test_default_standard_errors_are_near_full_data():
    data = mk.load_dataset("investment_missing")
    fit = mk.impute(data, 200, seed=1).fit("investment ~ trend + gnp + interest + inflation")
    complete = np.array([0.05513, 0.001972, 0.05500, 0.001219, 0.001347])
    assert (fit.summary()["std_error"] < 1.3 * complete).all()
