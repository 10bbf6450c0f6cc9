"""Two-level imputation, against R on real data and against the full data in large samples."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import missingkit as mk
from tests.support.clustered import DESIGNS, delete_values, generate_clusters, run_study

# mice 3.19 with 2l.pan and cluster means (m = 50), then lme4 by REML.
SCHOOL_FORMULA = "written ~ course + male + (1 | school)"
SCHOOL_ESTIMATES = [15.81670876, 0.40213565, 5.15732982]
SCHOOL_STD_ERRORS = np.array([1.60261725, 0.01812339, 0.51003576])
SCHOOL_VARIANCES = [39.38376746, 95.35817908]


@pytest.mark.parametrize("options", [{"cluster": "school"}, {"formula": SCHOOL_FORMULA}])
def test_school_scores_match_mice(options):
    fit = mk.impute(mk.load_dataset("school_scores"), 60, seed=1, **options).fit(SCHOOL_FORMULA)
    summary = fit.summary()
    assert (abs(summary["estimate"] - SCHOOL_ESTIMATES) < 0.3 * SCHOOL_STD_ERRORS).all()
    np.testing.assert_allclose(summary["std_error"], SCHOOL_STD_ERRORS, rtol=0.15)
    np.testing.assert_allclose(fit.variance_components, SCHOOL_VARIANCES, rtol=0.03)


def test_small_clusters_have_valid_intervals():
    count = 200
    results = run_study(DESIGNS["20x5_y"], count)
    assert results["coverage"] > 0.95 - 3 * np.sqrt(0.95 * 0.05 / count)
    assert abs(results["bias"] - results["full_bias"]) < 3 * results["difference_error"]
    assert abs(results["icc"] - results["full_icc"]) < 0.02


def assert_near_full_data(imp, data, statistic):
    """Under a correct model, the full data's statistic is distributed as one more imputation's."""
    draws = np.array([statistic(completed) for completed in imp])
    errors = np.abs(draws.mean(axis=0) - statistic(data))
    np.testing.assert_array_less(errors, 4 * draws.std(axis=0, ddof=1) + 1e-9)  # t(19): 0.1% each


@pytest.mark.parametrize("label", ["y", "x", "w"])
def test_formula_preserves_random_slopes_and_interactions(label):
    rng = np.random.default_rng(1)
    data = generate_clusters(rng, 150, 15, slope_sd=0.6)
    data["y"] += 0.5 * data["x"] * data["w"] + data.groupby("school")["x"].transform("mean")
    formula = "y ~ x * w + (1 + x | school)"

    def compute_estimates(frame):
        fit = mk.complete_cases(formula, frame)
        return np.append(fit.summary()["estimate"], fit.variance_components)

    imp = mk.impute(delete_values(data, label, rng), formula=formula, seed=rng)
    assert_near_full_data(imp, data, compute_estimates)


@pytest.mark.parametrize("kind", ["binary", "ordered", "unordered", "outcome"])
def test_categorical_columns_keep_their_clustering(kind):
    rng = np.random.default_rng(2)
    school = np.repeat(range(100), 15)
    x, effects = rng.normal(size=len(school)), 1.5 * rng.normal(size=(3, 100))[:, school]
    if kind == "unordered":
        codes = np.argmax(effects + np.outer([0, 1, -1], x) + rng.gumbel(size=effects.shape), 0)
    else:
        thresholds = [-1, 1.5] if kind == "ordered" else [1]
        codes = np.digitize(x + effects[0] + rng.logistic(size=len(x)), thresholds)
    data = pd.DataFrame({"school": school, "x": x})
    data["y"] = pd.Categorical(codes, ordered=kind == "ordered")

    def compute_moments(frame):
        indicators = pd.get_dummies(frame["y"], dtype=float)
        between = indicators.groupby(frame["school"]).mean().var()
        return np.concatenate([indicators.mean(), between, frame["x"] @ indicators])

    incomplete = data.assign(y=data["y"].mask(rng.random(len(x)) < special.expit(x - 0.5)))
    options = {"cluster": "school"}
    if kind == "outcome":
        incomplete = data.assign(x=data["x"].mask(rng.random(len(x)) < 0.3 + 0.4 * codes))
        options |= {"formula": "y ~ x", "family": "binomial"}
    assert_near_full_data(mk.impute(incomplete, seed=rng, **options), data, compute_moments)


def test_joint_model_with_a_random_intercept_knows_the_clusters():
    rng, formula = np.random.default_rng(3), "y ~ x + (1 | school)"
    data = delete_values(generate_clusters(rng, 15, 8), "y", rng)
    fit = mk.fit_joint(formula, data, seed=1).to_imputations(m=40).fit(formula).summary()
    expected = mk.complete_cases(formula, data).summary()  # efficient, as only y is incomplete
    assert (abs(fit["estimate"] - expected["estimate"]) < 4 * np.sqrt(fit["between"] / 40)).all()
