"""The inputs and errors of fit_joint."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.bayes.datasets import (
    FORMULA,
    SAMPLER_OPTIONS,
    simulate_data,
)

DATA = simulate_data(40, incomplete="yxg").assign(
    empty=np.nan,
    one=1.0,
    same="no",
    twice=lambda d: 2 * d["w"],
    sigma=lambda d: d["w"],
    count=lambda d: d["b"],
)
DATA.loc[0, "count"] = np.nan


@pytest.mark.slow
def test_fit_joint_imports_no_heavy_library():
    script = (
        "import sys, missingkit as mk\n"
        "mk.fit_joint('weight ~ height', mk.load_dataset('height_weight_mar')).summary()\n"
        "print({'arviz', 'cmdstanpy', 'matplotlib', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_quoted_names_and_duplicate_index_use_every_row():
    data = simulate_data(50, incomplete="yxg")
    renamed = data.rename(columns={"y": "the y", "x": "x.1", "g": "é g"})
    renamed.index = [f"r{k % 7}" for k in range(50)]
    before = renamed.copy()
    expected_fit = mk.fit_joint("y ~ x + g", data, **SAMPLER_OPTIONS)
    other = mk.fit_joint("`the y` ~ `x.1` + `é g`", renamed, **SAMPLER_OPTIONS)
    assert np.array_equal(expected_fit.draws, other.draws)
    assert other.missing("x.1").columns.equals(renamed.index[renamed["x.1"].isna()])
    assert other.to_imputations(2)[0].notna().all(axis=None)
    pd.testing.assert_frame_equal(renamed, before)


def test_text_outcome_is_decoded_to_levels():
    data = simulate_data(60, "binomial", "y")
    labeled = data.assign(y=data["y"].map({0: "no", 1: "yes"}))
    expected_fit, posterior = (
        mk.fit_joint("y ~ w", d, "binomial", **SAMPLER_OPTIONS) for d in (data, labeled)
    )
    assert np.array_equal(posterior.missing() == "yes", expected_fit.missing() == 1)
    assert posterior.probabilities().columns.tolist() == ["no", "yes"]


def test_bimodal_missing_value_fails_r_hat():
    """The outcome determines the magnitude of a missing w, but not its sign."""
    data = simulate_data(100, incomplete="w").assign(
        y=lambda d: 3 * simulate_data(100)["w"] ** 2 + 0.1 * d["y"]
    )
    with pytest.warns(RuntimeWarning, match="chains disagree"):
        mk.fit_joint("y ~ w + I(w**2)", data, **SAMPLER_OPTIONS)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ np.log(x)", {}, r"'x' has missing values.*np.log\(x\)"),
        ("y ~ np.abs(x)", {}, "'x' has missing values"),
        ("y ~ I(x > 10)", {}, "'x' has missing values"),
        ("y ~ bs(x, df=4)", {}, "'x' has missing values"),
        ("y ~ I(w / x)", {}, "'x' has missing values"),
        ("I(w - x) ~ x", {}, "'x' has missing values and is on both sides"),
        ("y ~ np.log(w)", {}, r"np.log\(w\).*finite"),
        ("y ~ empty", {}, "'empty' has no observed value"),
        ("y ~ w + one", {}, "'one' cannot be estimated"),
        ("y ~ w + twice", {}, "'twice' cannot be estimated"),
        ("twice ~ w", {}, "twice is constant, or an exact function"),
        ("same ~ w", {"family": "binomial"}, "'same' takes only one level"),
        ("y ~ sigma", {}, "named 'sigma'"),
        ("y ~ height", {}, "no column 'height'"),
        ("y ~ w", {"family": "binomial"}, "takes 0 and 1"),
        ("y ~ w", {"family": "gamma"}, "no family 'gamma'"),
        ("y ~ w", {"engine": "jags"}, "no engine 'jags'"),
        ("y ~ w", {"chains": 0}, "chains must be"),
        ("w ~ x", {"selection": mk.Selection(1)}, "'w' has no missing values"),
        ("y ~ w", {"selection": mk.Selection(1, column="x")}, "'x' is not in the formula"),
        ("y ~ g", {"selection": mk.Selection(1, column="g")}, "'g' has over two levels"),
        ("count ~ w", {"selection": mk.Selection(1), "family": "poisson"}, "the count 'count'"),
    ],
)
def test_invalid_model_is_rejected_before_sampling(formula, options, message, monkeypatch):
    monkeypatch.setattr("missingkit.bayes.engines.sampling.Sampler.sample_program", None)
    with pytest.raises(ValueError, match=message):
        mk.fit_joint(formula, DATA, **options)


def test_seed_determines_draws(weights, joint):
    again, other = (mk.fit_joint(FORMULA, weights, seed=seed) for seed in (1, 2))
    again.predictive()
    assert again.draws.equals(joint.draws) and again.missing().equals(joint.missing())
    assert not other.draws.equals(joint.draws)
    assert pickle.loads(pickle.dumps(joint)).missing().equals(joint.missing())


@pytest.mark.parametrize("family", ["negative_binomial", "ordinal", "multinomial"])
def test_family_with_no_stan_program_is_rejected_by_name(family):
    with pytest.raises(ValueError, match=f"do not support family='{family}'"):
        mk.fit_joint("weight ~ height", mk.load_dataset("height_weight_mar"), family)
