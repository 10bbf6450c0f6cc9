"""The expansion of incomplete rows into cases."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.bayes.datasets import (
    SAMPLER_OPTIONS,
    simulate_data,
)


def test_fit_joint_needs_no_complete_row():
    data = simulate_data(90)
    for k, label in enumerate("yxb"):
        data.loc[k::3, label] = np.nan
    imp = mk.fit_joint("y ~ x + b", data, seed=1).to_imputations(2)
    assert imp[0].notna().all(axis=None)


def test_separated_groups_determine_missing_levels():
    full = simulate_data(60).assign(y=lambda d: d["y"] + 500 * d["b"])
    data = full.assign(b=full["b"].mask(full.index < 10))
    assert np.allclose(
        mk.fit_joint("y ~ b", data, **SAMPLER_OPTIONS).probabilities()[1.0], full["b"][:10]
    )


def test_too_many_cases_are_rejected():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.choice(list("abcdefgh"), (300, 6)), columns=list("pqrstu"))
    data.iloc[0] = np.nan
    with pytest.raises(ValueError, match="262,144 cases"):
        mk.fit_joint("y ~ p + q + r + s + t + u", data.assign(y=rng.normal(size=300)))
