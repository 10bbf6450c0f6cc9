"""The models for predictors and for missingness."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.bayes.datasets import (
    SAMPLER_OPTIONS,
    Z,
    assert_same_posterior,
    delete_values,
    simulate_data,
)


@pytest.mark.parametrize("factor", [1e-9, 3e8])
def test_selection_model_is_invariant_to_units(factor):
    data = delete_values(mk.load_dataset("height_weight")[:80], "height")
    summaries = []
    for unit in 1, factor:
        selection = mk.Selection(0.1 / unit, column="height")
        scaled = data.assign(height=data["height"] * unit, weight=data["weight"] / unit)
        posterior = mk.fit_joint("weight ~ height", scaled, selection=selection, **SAMPLER_OPTIONS)
        summaries.append(posterior.summary().loc["height", ["mean", "mcse"]] * unit**2)
    original, scaled = summaries
    assert abs(original["mean"] - scaled["mean"]) < Z * np.hypot(original["mcse"], scaled["mcse"])


def test_quoted_name_inside_c_is_discrete():
    data = pd.DataFrame({"a b": np.arange(30) % 3, "y": np.random.default_rng(1).normal(size=30)})
    posterior = mk.fit_joint('y ~ C(Q("a b"))', delete_values(data, "a b"), **SAMPLER_OPTIONS)
    assert posterior.probabilities("a b").columns.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "recode",
    [
        lambda b: b.astype("boolean"),
        lambda b: (b + 1).astype("Int64"),
        lambda b: b.map({0: "no", 1: "yes"}),
        lambda b: b.map({0: "no", 1: "yes"}).astype(pd.CategoricalDtype(["no", "unused", "yes"])),
    ],
)
def test_binary_predictor_of_any_dtype_is_summed_out(recode):
    data = simulate_data(60, incomplete="b")
    other = data.assign(b=recode(data["b"]))
    expected_fit, posterior = (mk.fit_joint("y ~ b", d, **SAMPLER_OPTIONS) for d in (data, other))
    assert_same_posterior(expected_fit.summary().iloc[1:], posterior.summary().iloc[1:])
    levels = sorted(other["b"].dropna().unique())
    assert posterior.probabilities("b").columns.tolist() == levels
    completed = posterior.to_imputations(3)[0]["b"]
    assert completed.dtype == other["b"].dtype and completed.isin(levels).all()


def test_numbers_inside_c_are_levels():
    data = simulate_data(60, incomplete="g")
    coded = data.assign(g=data["g"].map({"p": 1, "q": 2, "r": 5}))
    posterior = mk.fit_joint("y ~ C(g)", coded, **SAMPLER_OPTIONS)
    assert posterior.probabilities().columns.tolist() == [1, 2, 5]
    assert np.allclose(posterior.draws, mk.fit_joint("y ~ g", data, **SAMPLER_OPTIONS).draws)
