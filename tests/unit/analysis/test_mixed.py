"""Mixed models in ``complete_cases`` and ``Imputations.fit``, against lme4 and closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import missingkit as mk
from tests.support import reference
from tests.support.clustered import generate_clusters

DIRECTORY = Path(reference.__file__).parent
DATA = pd.read_csv(DIRECTORY / "mixed_data.csv")  # unbalanced, unsorted, with singleton clusters
LME4_FITS = json.loads((DIRECTORY / "lme4.json").read_text())["fits"]
INCOMPLETE = DATA.assign(x=DATA["x"].mask(DATA.index % 4 == 0))
INTERCEPT, SLOPE = "y ~ x + w + (1 | school)", "y ~ x + w + (1 + x | school)"


@pytest.fixture(scope="module")
def imp():
    return mk.impute(INCOMPLETE, m=4, iterations=2, cluster="school", seed=1)


@pytest.mark.parametrize("expected", LME4_FITS, ids=lambda fit: fit["formula"])
def test_matches_lme4(expected):
    fit = mk.complete_cases(expected["formula"], DATA)
    for name in "estimate", "std_error", "df":
        assert_allclose(fit.summary()[name], expected[name], rtol=5e-5)
    assert_allclose(fit.variance_components, expected["components"], rtol=5e-5, atol=1e-6)
    assert ("boundary" in repr(fit)) == expected["is_boundary"]


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(3, 12), st.integers(2, 6), st.integers(-2, 3))
def test_balanced_design_matches_analysis_of_variance(seed, count, size, exponent):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(count, size)) + 10.0**exponent * rng.normal(size=(count, 1))
    data = pd.DataFrame({"y": y.ravel(), "g": np.repeat(range(count), size)})
    within, between = y.var(axis=1, ddof=1).mean(), size * y.mean(axis=1).var(ddof=1)
    expected = [(between - within) / size, within] if between > within else [0, y.var(ddof=1)]
    fit = mk.complete_cases("y ~ (1 | g)", data)
    assert_allclose(fit.variance_components, expected, rtol=1e-4, atol=1e-6)
    assert_allclose(fit.intraclass_correlation, expected[0] / sum(expected), atol=1e-5)
    assert_allclose(fit.df, count - 1 if between > within else y.size - 1, rtol=1e-2)


def test_units_and_origins_have_no_effect():
    expected = mk.complete_cases(SLOPE, DATA).summary().loc["x"]
    rescaled = DATA.assign(y=1e9 + 1e4 * DATA["y"], x=2000 + DATA["x"] / 100)
    actual = mk.complete_cases(SLOPE, rescaled).summary().loc["x"]
    assert_allclose(actual[["statistic", "df"]], expected[["statistic", "df"]], rtol=1e-4)


def test_complete_cases_drops_rows_without_a_slope_or_a_cluster():
    data = INCOMPLETE.assign(school=DATA["school"].mask(DATA.index == 1))
    fit = mk.complete_cases("y ~ w + (x | school)", data)
    assert fit.dropped == data.isna().any(axis=1).sum()
    assert "y ~ w + (x | school)" in repr(fit)


def test_pooled_fit_agrees_with_separate_fits(imp):
    pooled, fits = imp.fit(SLOPE), [mk.complete_cases(SLOPE, data) for data in imp]
    assert_allclose(pooled.Q, [fit.summary()["estimate"] for fit in fits], rtol=1e-5)
    expected = pd.concat([fit.variance_components for fit in fits], axis=1).mean(axis=1)
    assert_allclose(pooled.variance_components, expected, rtol=1e-4)
    names = ["school", "school: x", "school: cov(Intercept, x)", "residual"]
    assert pooled.variance_components.index.tolist() == names


def test_cluster_level_term_has_cluster_level_degrees_of_freedom(imp):
    df = imp.fit(INTERCEPT).df_by_term
    assert df[2] < DATA["school"].nunique() < 100 < df[1]


def test_notes_a_random_slope_that_imputation_omitted(imp):
    assert "no random slope for 'x'" in imp.fit(SLOPE).note
    compatible = mk.impute(INCOMPLETE, m=2, iterations=1, formula=SLOPE, seed=1)
    assert "no random slope" not in compatible.fit(SLOPE).note


def test_compare_and_predict_use_the_fixed_effects(imp):
    fit = imp.fit(INTERCEPT)
    test = mk.compare(fit, imp.fit("y ~ x + (1 | school)"))
    assert_allclose(test.statistic, fit.summary().loc["w", "statistic"] ** 2)
    prediction = fit.predict(pd.DataFrame({"x": [1.0], "w": [1.0]}))
    assert_allclose(prediction.Q[:, 0], fit.Q.sum(axis=1))
    with pytest.raises(ValueError, match="random effects"):
        mk.compare(fit, imp.fit("y ~ x + (x | school)"))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (INTERCEPT, {"family": "poisson"}, "needs family='gaussian'"),
        (INTERCEPT, {"cov_type": "HC3"}, "does not accept"),
        ("w ~ x + (1 | school)", {}, "residual variance is zero"),
        ("y ~ x + (1 | row)", {}, "fewer clusters than rows"),
        ("y ~ x + (1 | one)", {}, "at least two clusters"),
        ("y ~ x + (x | pair)", {}, "cannot identify"),
        ("y ~ x + (one | school)", {}, r"\(one \| school\)' cannot be estimated"),
        ("y ~ x + (1 | school) + (x | school)", {}, "more than one term"),
        ("y ~ x + (g || school)", {}, "needs numeric terms"),
        ("y ~ I(2 * y) + (1 | school)", {}, "determine the outcome"),
    ],
)
def test_rejects_models_that_cannot_be_fitted(formula, options, message):
    data = DATA.assign(row=DATA.index, pair=DATA.index // 2, one=1)
    with pytest.raises(ValueError, match=message):
        mk.complete_cases(formula, data, **options)


def test_imputations_without_missing_values_give_the_complete_data_fit():
    data = generate_clusters(np.random.default_rng(0), 6, 4)
    expected = mk.complete_cases(INTERCEPT, data).summary()["std_error"]
    for options in {}, {"cluster": "school"}, {"formula": INTERCEPT}:
        fit = mk.impute(data, m=2, **options).fit(INTERCEPT)
        assert_allclose(fit.summary()["std_error"], expected, rtol=1e-6)
