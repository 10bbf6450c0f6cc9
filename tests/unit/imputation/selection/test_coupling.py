"""Columns that a nearly exact relation couples are drawn jointly where both are missing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import missingkit as mk

LIPIDS = ["s1", "s2", "s3", "s4", "s5"]  # total cholesterol is nearly the sum of its fractions


def test_joint_draws_match_the_conditional_variance():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["a", "b", "c"])
    data["total"] = data.sum(axis=1) + rng.normal(0, 0.05, 1000)
    data["z"] = data["a"] + rng.normal(size=1000)
    complete = data.copy()
    data.loc[:299, "a"] = data.loc[50:349, "total"] = np.nan
    imp = mk.impute(data, m=5, seed=1)
    errors = (imp.values("a") - complete["a"].to_numpy())[:, 50:300]
    # Var(a | z) is 1/2, and a draw differs from the true value by twice that variance.
    assert np.mean(errors**2) == pytest.approx(1, abs=4 * np.sqrt(2 / 250))
    assert imp.iterations == 10


def test_lipids_do_not_spread_with_iterations():
    complete = load_diabetes(as_frame=True, scaled=False).frame[["sex", "bmi", *LIPIDS]]
    data = complete.mask(np.random.default_rng(0).random(complete.shape) < 0.2)

    def compute_error(imp):
        return np.mean([((x - complete) / complete.std())[LIPIDS] ** 2 for x in imp])

    # Normal regressions are the conditionals of one distribution, so their chain is stable.
    limit = compute_error(mk.impute(data, 4, "norm", 40, seed=1))
    imp = mk.impute(data, 4, iterations=40, seed=1)
    assert compute_error(imp) < limit
    assert compute_error(imp.transform(data)) < limit
