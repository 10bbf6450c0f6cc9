"""Degenerate, collinear and mixed-dtype datasets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import missingkit as mk
from tests.support.imputation.datasets import (
    assert_completed,
    create_mixed_data,
    create_numeric_data,
)

PROPER_METHODS = ["auto", "pmm", "norm", "norm_boot"]


@pytest.mark.parametrize("method", PROPER_METHODS)
@pytest.mark.parametrize("difference", [0, 1e-9, 1e-4, 0.05])
def test_collinear_pair_preserves_regression_slope(method, difference):
    rng = np.random.default_rng(1)
    x = rng.normal(size=2000)
    complete = pd.DataFrame({"a": x, "b": x + difference * rng.normal(size=2000)})
    complete["y"] = x + rng.normal(size=2000)
    data = complete.mask(rng.random(complete.shape) < [0.1, 0.1, 0.2])
    data.loc[:500, ["a", "b"]] = np.nan
    imp = mk.impute(data, m=5, method=method, seed=1)
    assert_completed(imp, data)
    slope = imp.fit("y ~ a").summary().loc["a"]
    assert abs(slope["estimate"] - 1) < 4 * slope["std_error"] < 0.2


def test_collinear_column_with_same_pattern_has_no_effect():
    data = create_numeric_data(500)
    hours = np.random.default_rng(0).normal(38, 2, 500)
    padded = data.assign(weekly=data["x"] * hours)
    imp = mk.impute(padded, m=100, seed=1)
    assert imp.predictors["x"] == ["y", "z"] and imp.convergence()["converged"].all()
    fit, baseline = imp.fit("y ~ x + z"), mk.impute(data, m=100, seed=2).fit("y ~ x + z")
    difference = fit.summary()["estimate"] - baseline.summary()["estimate"]
    assert (abs(difference) < 4 * np.sqrt(2) * baseline.monte_carlo_error()["estimate"]).all()
    explicit = mk.impute(padded, m=1, predictors={"x": ["weekly"]})
    assert explicit.predictors["x"] == ["weekly"] and "x" in explicit.predictors["weekly"]


@pytest.mark.parametrize("method", PROPER_METHODS)
def test_constant_and_duplicate_predictors_have_no_effect(method):
    data = create_numeric_data()
    baseline = mk.impute(data, m=200, method=method, seed=1).imputed["y"]
    padded = mk.impute(data.assign(one=0.1, copy=data["z"]), m=200, method=method, seed=2)
    draws = padded.imputed["y"]
    assert (abs(draws.mean(0) - baseline.mean(0)) < 4.5 * baseline.std(0) * np.sqrt(2 / 200)).all()
    assert draws.std(0).mean() == pytest.approx(baseline.std(0).mean(), rel=0.05)


def test_constant_column_is_imputed_with_its_value():
    data = create_numeric_data().assign(
        site=["A"] * 190 + [None] * 10, dose=[None] * 10 + [0.1] * 190
    )
    completed = mk.impute(data, m=1, seed=1)[0]
    assert set(completed["site"]) == {"A"} and set(completed["dose"]) == {0.1}


@pytest.mark.parametrize("dtype", [float, object, "str", "Int64", "category", "datetime64[ns]"])
def test_impute_rejects_fully_missing_column(dtype):
    with pytest.raises(ValueError, match="'blank' has no observed value"):
        mk.impute(create_numeric_data().assign(blank=pd.Series([None] * 200, dtype=dtype)))


def test_donor_pool_shrinks_to_observed_count():
    data = create_numeric_data().assign(rare=[1.5, 2.5] + [np.nan] * 198)
    with pytest.warns(UserWarning) as caught:
        imp = mk.impute(data, m=3, method="pmm", seed=1)
    assert "'rare' has only 2 observed values" in str(caught[0].message)
    assert imp.donors["rare"] == 2
    assert set(imp.imputed["rare"].ravel()) == {1.5, 2.5}


@pytest.mark.parametrize("kind", ["number", "group", "rare group"])
def test_perfect_separation_preserves_classification(kind):
    x = np.linspace(-2, 2, 300)
    side = x > (1.6 if kind == "rare group" else 0)
    data = pd.DataFrame({"x": x if kind == "number" else side, "b": pd.array(side, "boolean")})
    data.loc[::4, "b"] = None
    draws = mk.impute(data, m=50, seed=1).imputed["b"]
    assert (draws == side[::4]).mean() > 0.93
    assert draws[:, side[::4]].mean() > 0.85


@pytest.mark.parametrize("method", PROPER_METHODS)
def test_underdetermined_regression_is_regularized(method):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(12, 20))).mask(rng.random((12, 20)) < 0.1)
    with pytest.warns(UserWarning, match="too few observed rows"):
        imp = mk.impute(data, method=method, seed=1)
    assert_completed(imp, data)
    assert 0.7 < np.concatenate(list(imp.imputed.values()), axis=1).std() < 1.5


def test_few_rows_per_predictor_warns():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 20)))
    data.loc[0, 0] = np.nan
    with pytest.warns(UserWarning, match="under three observed rows for each predictor of 0"):
        mk.impute(data)


@pytest.mark.parametrize("method", [*PROPER_METHODS, "mean", "norm_predict", "norm_nob"])
def test_dtypes_are_preserved(method):
    data = create_mixed_data()
    before = data.copy()
    imp = mk.impute(data, m=2, method=method, iterations=3, seed=1)
    assert_completed(imp, data)
    assert_frame_equal(data, before)
    assert 9 not in set(imp[0]["category"])
    for label, column in imp.columns.items():  # values() agrees with the completed datasets
        np.testing.assert_allclose(imp.values(label)[1], column.encode(imp[1][label]), rtol=1e-6)


@pytest.mark.parametrize(
    "labels", [["a b", "c.d", "é'\""], [2, 0, 1], [("a", 1), ("a", 2), ("b", 1)]]
)
@pytest.mark.parametrize("index", [[7] * 200, range(200, 0, -1)])
def test_labels_and_index_do_not_affect_draws(labels, index):
    data = create_numeric_data()
    relabeled = data.set_axis(pd.Index(labels), axis=1).set_axis(index)
    completed = mk.impute(relabeled, m=2, seed=1)[1]
    assert completed.columns.equals(relabeled.columns) and completed.index.equals(relabeled.index)
    np.testing.assert_array_equal(completed, mk.impute(data, m=2, seed=1)[1])


def test_identifiers_and_dates_pass_through():
    data = create_numeric_data()
    extra = {"id": [f"p{i}" for i in range(200)], "day": pd.date_range("2020", periods=200)}
    completed = mk.impute(data.assign(**extra), m=2, seed=1)[0]
    assert_frame_equal(completed, mk.impute(data, m=2, seed=1)[0].assign(**extra))


def test_incomplete_identifier_warns():
    data = create_numeric_data().assign(id=[None] + [f"p{i}" for i in range(199)])
    with pytest.warns(UserWarning, match="'id' stays incomplete"):
        assert mk.impute(data, m=1)[0]["id"].isna().sum() == 1


@pytest.mark.parametrize("marker", ["n/a", "."])
@pytest.mark.parametrize("digits", [0, 6])
def test_impute_rejects_numeric_text_with_missing_marker(marker, digits):
    data = create_numeric_data()
    data["z"] = data["z"].round(digits).astype(str)
    data.loc[17, "z"] = marker
    with pytest.raises(ValueError, match=f"'z' holds numbers.*'{marker}' in row 17"):
        mk.impute(data)


@pytest.mark.parametrize("spelling", ["{},5", "1,{:03}", "${}", "{}%"])
def test_impute_rejects_numeric_text_with_comma_or_unit(spelling):
    data = create_numeric_data()
    data["z"] = [spelling.format(row % 10) for row in range(len(data))]
    with pytest.raises(ValueError, match="'z' holds numbers.*comma or a unit"):
        mk.impute(data)
    assert "z" in mk.impute(data.astype({"z": "category"}), m=1)[0]


def test_impute_rejects_infinite_values_and_empty_data():
    data = create_numeric_data()
    with pytest.raises(ValueError, match="no rows"):
        mk.impute(data[:0])
    data.loc[3, "z"] = -np.inf
    with pytest.raises(ValueError, match="'z' is infinite in row 3"):
        mk.impute(data)


@pytest.mark.parametrize("formula", [None, "y ~ x * z"])
def test_complete_data_is_copied(formula):
    data = create_numeric_data(missing_proportion=0)
    imp = mk.impute(data, m=3, formula=formula)
    assert len(imp) == 3 and imp.methods == {} and "3 imputations" in repr(imp)
    assert_completed(imp, data)


def test_fully_missing_row_is_imputed():
    data = create_mixed_data()
    data.loc[5] = np.nan
    assert_completed(mk.impute(data, m=2, seed=1), data)


@pytest.mark.parametrize("method", PROPER_METHODS)
@pytest.mark.parametrize("factor", [1e6, 1e-6])
@pytest.mark.parametrize("formula", [None, "y ~ x * z"])
def test_imputations_are_scale_equivariant(method, factor, formula):
    data = create_numeric_data().assign(b=create_mixed_data(200)["boolean"])
    options = {"m": 3, "method": method, "formula": formula, "seed": 1}
    baseline = mk.impute(data, **options)[2]
    scaled = mk.impute(data.assign(x=data["x"] * factor, y=data["y"] / factor), **options)[2]
    assert_frame_equal(scaled.assign(x=scaled["x"] / factor, y=scaled["y"] * factor), baseline)


@pytest.mark.parametrize("name", ["airquality", "beat_the_blues", "gestation", "periodontal"])
@pytest.mark.parametrize("factor", [1e6, 1e-6])
@pytest.mark.slow
def test_rounded_and_bounded_columns_are_scale_equivariant(name, factor):
    data = mk.load_dataset(name)
    numbers = data.select_dtypes("number").astype(float)
    baseline = mk.impute(data.assign(**numbers), m=2, iterations=3, seed=1)[1]
    scaled = mk.impute(data.assign(**numbers * factor), m=2, iterations=3, seed=1)[1]
    assert_frame_equal(scaled.assign(**scaled[numbers.columns] / factor), baseline)


def test_level_without_observed_target_gives_bounded_draws():
    data = create_numeric_data()
    data["site"] = np.where(data["y"].isna() & (data.index < 50), "new", "old")
    assert abs(mk.impute(data, method="norm", seed=1).imputed["y"]).max() < 8


@pytest.mark.filterwarnings("ignore:Column .* observed (values|rows):UserWarning")
@pytest.mark.filterwarnings("ignore:There are .* observed rows:UserWarning")
@pytest.mark.filterwarnings("ignore:Identifiers and dates are not imputed:UserWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 10**6), st.integers(3, 40), st.sampled_from(PROPER_METHODS))
@pytest.mark.slow
def test_small_mixed_datasets_are_completed(seed, n, method):
    data = create_mixed_data(n, seed).drop(columns=["text", "category"] if n < 12 else [])
    data = data.dropna(axis=1, how="all")
    assert_completed(mk.impute(data, m=2, method=method, iterations=2, seed=seed), data)


def test_collinear_categorical_predictor_is_excluded_from_fit():
    rng = np.random.default_rng(1)
    codes = pd.Series(rng.integers(3, size=300)).mask(rng.random(300) < 0.3).astype("category")
    data = pd.DataFrame({"a": codes, "b": codes, "z": rng.normal(size=300)})
    imp = mk.impute(data, m=20, seed=1)
    assert imp.predictors["a"] == ["z"]
    assert imp.convergence().loc["a", "autocorrelation"] < 4 / np.sqrt(20 * 5)
