"""formula=: imputation that agrees with the analysis."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import missingkit as mk
from missingkit.imputation.samplers.candidates import Candidates
from tests.support.imputation.datasets import assert_completed, create_mixed_data
from tests.support.imputation.designs import generate_interaction_data


def compute_slope_z_scores(data, formula, truth, family="gaussian", **options):
    """Each slope's distance from the truth, in standard errors."""
    options = {"formula": formula, "family": family} | options
    slopes = mk.impute(data, 5, seed=1, **options).fit(formula, family).summary()[1:]
    return (abs(slopes["estimate"] - truth) / slopes["std_error"]).to_numpy()


@pytest.mark.parametrize(
    "design",
    [{}, {"shape": "binary"}, {"shape": "skewed"}, {"mechanism": "MAR"}, {"family": "binomial"}],
    ids=str,
)
@pytest.mark.slow
def test_interaction_is_recovered(design):
    data = generate_interaction_data(np.random.default_rng(1), 3000, **design)
    assert compute_slope_z_scores(data, "y ~ a * b", 1, design.get("family", "gaussian")).max() < 4


@pytest.mark.parametrize("formula", ["y ~ x * z", "y ~ x + z + I(x**2)"])
@pytest.mark.slow
def test_default_iterations_suffice_with_low_noise_and_mar_on_outcome(formula):
    rng = np.random.default_rng(1)
    z = rng.normal(size=5000)
    x = rng.normal(z / 2)
    y = rng.normal(x + z + x * (z if "*" in formula.split() else x), 0.3)
    data = mk.ampute(pd.DataFrame({"y": y, "x": x, "z": z}), "x", 0.4, "MAR", {"y": 1}, seed=rng)
    assert compute_slope_z_scores(data, formula, 1, method="norm").max() < 4


def test_candidates_are_sampled_in_proportion_to_weights():
    weights, chains = np.array([0.25, 0.75, 0.5, 0.2, 0.3]), 10_000
    log_weights = np.tile(np.log(weights), (chains, 1))
    chosen = Candidates(np.array([2, 3])).sample_indices(log_weights, np.random.default_rng(1))
    assert np.bincount(chosen.ravel()) / chains == pytest.approx(weights, abs=4 * 0.5 / chains**0.5)


def test_interaction_is_attenuated_without_formula():
    data = generate_interaction_data(np.random.default_rng(1), 3000)
    slope = mk.impute(data, 5, "norm", seed=1).fit("y ~ a * b").summary().loc["a:b"]
    assert slope["conf_high"] < 1


def test_uncentered_square_is_recovered_with_incomplete_outcome():
    rng = np.random.default_rng(1)
    x = rng.normal(size=2000)
    data = pd.DataFrame({"x": x + 2000, "y": x**2 + rng.normal(size=2000)})
    data = data.mask(rng.random(data.shape) < 0.25)
    assert compute_slope_z_scores(data, "y ~ x + I(x**2)", [-4000, 1], method="norm").max() < 4


def test_poisson_interaction_with_incomplete_category():
    rng = np.random.default_rng(1)
    x, g = rng.normal(size=2000), rng.integers(3, size=2000)
    data = pd.DataFrame({"x": x, "g": pd.Categorical(g), "y": rng.poisson(np.exp(0.4 * x * g))})
    data = data.mask(rng.random(data.shape) < 0.2)
    assert compute_slope_z_scores(data, "y ~ x * g", [0, 0, 0, 0.4, 0.8], "poisson").max() < 4


def test_auxiliary_column_corrects_for_mar():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 3000))
    data = pd.DataFrame(
        {"x": x, "y": x + noise, "auxiliary": x + noise + rng.normal(size=3000) / 2}
    )
    data["y"] = data["y"].mask(rng.random(3000) < expit(2 * data["auxiliary"]))
    assert compute_slope_z_scores(data, "y ~ x", 1).max() < 4
    assert compute_slope_z_scores(data, "y ~ x", 1, predictors={"y": ["x"]}).max() > 4


def test_log_term_requires_positive_imputations():
    rng = np.random.default_rng(1)
    x = rng.gamma(3, size=1000)
    data = pd.DataFrame({"x": x, "y": np.log(x) + rng.normal(size=1000)})
    data.loc[:300, "x"] = np.nan
    options = {"m": 2, "iterations": 3, "seed": 1, "formula": "y ~ np.log(x)"}
    assert mk.impute(data, **options).imputed["x"].min() > 0
    with pytest.raises(ValueError, match=r"np.log\(x\).*bounds="):
        mk.impute(data, method="norm", **options)
    assert mk.impute(data, method="norm", bounds={"x": (0, None)}, **options).imputed["x"].min() > 0


@pytest.mark.parametrize(
    ("formula", "family"), [("float ~ integer * text", "gaussian"), ("object ~ 1", "binomial")]
)
def test_mixed_dtypes_are_completed(formula, family):
    imp = mk.impute(create_mixed_data(), 2, iterations=2, seed=1, formula=formula, family=family)
    assert_completed(imp, create_mixed_data())
    assert imp.formula == formula
