"""The arguments of impute, and the object that it returns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import missingkit as mk
from missingkit.imputation.samplers import batches
from tests.support.imputation.datasets import (
    assert_completed,
    create_mixed_data,
    create_numeric_data,
)


def test_seed_determines_result():
    first, repeated, other = (
        mk.impute(create_mixed_data(), 2, iterations=2, seed=s)[1] for s in (1, 1, 2)
    )
    assert first.equals(repeated) and not first.equals(other)


def test_global_method_applies_to_supported_columns():
    data = create_mixed_data()[["float", "text", "ordered", "boolean"]]
    methods = mk.impute(data, 1, "pmm").methods
    assert list(methods.values()) == ["pmm", "multinomial", "ordinal", "logistic"]
    methods = mk.impute(data, 1, {"ordered": "pmm", "boolean": "multinomial"}).methods
    assert list(methods.values()) == ["adaptive", "multinomial", "pmm", "multinomial"]


def test_impute_rejects_method_that_supports_no_column():
    with pytest.raises(ValueError, match="'logistic' supports none"):
        mk.impute(create_numeric_data(), method="logistic")


def test_only_requested_predictors_are_used():
    data = create_numeric_data()
    imp = mk.impute(data, 1, "norm_predict", predictors={"y": ["z"], "x": []})
    slope, intercept = np.polyfit(*data[["z", "y"]].dropna().to_numpy().T, 1)
    np.testing.assert_allclose(imp.imputed["y"][0], intercept + slope * data["z"][data["y"].isna()])
    np.testing.assert_allclose(imp.imputed["x"], data["x"].mean())
    assert imp.iterations == 1 and imp.convergence()["converged"].all()


@pytest.mark.parametrize("method", ["auto", "norm", "norm_boot", "norm_predict"])
@pytest.mark.parametrize("formula", [None, "y ~ x * z"])
def test_draws_respect_bounds(method, formula):
    data = create_numeric_data().assign(x=lambda d: d["x"].clip(-0.5, 1))
    if formula and method == "norm_predict":
        with pytest.raises(ValueError, match="needs random draws"):
            mk.impute(data, 3, method, formula=formula)
        return
    draws = mk.impute(data, 3, method, bounds={"x": (-0.5, 1)}, formula=formula).imputed["x"]
    assert draws.min() >= -0.5 and draws.max() <= 1


def test_custom_method_receives_arrays():
    def least_squares(y, x_observed, x_missing, rng):
        return x_missing @ np.linalg.lstsq(x_observed, y)[0]

    custom = mk.impute(create_numeric_data(), 3, least_squares, seed=1)
    built_in = mk.impute(create_numeric_data(), 3, "norm_predict", seed=1)
    np.testing.assert_allclose(custom[2], built_in[2], atol=1e-7)
    assert custom.methods["x"] == "least_squares"


def test_chains_differ_across_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 1700)
    imp = mk.impute(create_numeric_data(), 5, "norm", seed=1)
    assert_completed(imp, create_numeric_data())
    assert len(np.unique(imp.imputed["x"][:, 0])) == 5


@pytest.mark.parametrize("method", ["auto", "pmm", "norm"])
def test_delta_shifts_selected_rows(method):
    data = create_numeric_data().drop(columns="x")
    arm = data["z"] > 0
    baseline = mk.impute(data, 3, method, seed=1).imputed["y"]
    shifted = mk.impute(data, 3, method, seed=1, delta={"y": -2}, delta_where=arm).imputed["y"]
    np.testing.assert_allclose(shifted, baseline - 2 * arm[data["y"].isna()].to_numpy())


@pytest.mark.parametrize("formula", [None, "y ~ x + z"])
def test_delta_propagates_to_dependent_columns(formula):
    data = create_numeric_data(1000, missing_proportion=0)
    data.loc[:99, ["x", "y"]] = np.nan
    options = {"predictors": {"x": ["z"]}} if formula is None else {"formula": formula}
    baseline = mk.impute(data, 20, "norm", seed=1, **options)
    shifted = mk.impute(data, 20, "norm", seed=1, delta={"x": 1}, **options)
    assert (shifted.imputed["x"] - baseline.imputed["x"]).mean() == pytest.approx(1, abs=0.1)
    assert (shifted.imputed["y"] - baseline.imputed["y"]).mean() == pytest.approx(1, abs=0.1)


def test_fractional_delta_is_unbiased_for_integer_dtype():
    data = create_mixed_data(2000)[["integer"]]
    baseline, shifted = (mk.impute(data, 50, seed=1, delta={"integer": d}) for d in (0, 0.3))
    moved = shifted.values("integer") - baseline.values("integer")
    assert moved.sum() / baseline.imputed["integer"].size == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("dtype", ["boolean", float, pd.CategoricalDtype([0, 1, 2], ordered=True)])
def test_delta_is_in_log_odds_for_levels(dtype):
    observed = [0] * 1400 + [1] * 500 + [1 if dtype in ("boolean", float) else 2] * 100
    data = pd.DataFrame({"b": pd.Series(observed + [None] * 2000).astype(dtype)})
    proportion = (mk.impute(data, 100, seed=1, delta={"b": 1.5}).imputed["b"] > 0).mean()
    assert logit(proportion) == pytest.approx(logit(0.3) + 1.5, abs=0.03)  # its error is 0.007


def create_constant_method(value):
    return lambda y, x_observed, x_missing, rng: np.full(len(x_missing), value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 0}, "m must be a whole number"),
        ({"iterations": 2.5}, "iterations must be"),
        ({"m": 10**7}, "m is 10,000,000, and the limit is 100,000"),
        ({"iterations": 10**7}, "iterations is 10,000,000, and the limit"),
        ({"m": 10**4, "iterations": 10**4}, "m x iterations x incomplete columns is"),
        (
            {"formula": "integer ~ float", "family": "poisson", "method": {"integer": "norm"}},
            "'norm' draws values of 'integer' that family='poisson' cannot take",
        ),
        ({"method": "norm.nob"}, "no method 'norm.nob'.*'norm_nob'"),
        ({"method": {"flaot": "pmm"}}, "no column 'flaot'"),
        ({"method": {"text": "norm"}}, "'text' cannot be imputed by 'norm'.*multinomial"),
        ({"method": {"text": "logistic"}}, "3 distinct values"),
        ({"method": {"float": "poisson"}}, "does not hold counts"),
        ({"method": {"float": create_constant_method(np.nan)}}, "missing or infinite"),
        ({"method": {"text": create_constant_method(0.5)}}, "level codes"),
        ({"method": {"float": lambda *_: 1.0}}, "must return .* values"),
        ({"predictors": {"float": ["nope"]}}, "no column 'nope'"),
        ({"predictors": ["float"]}, "must name its columns"),
        ({"bounds": {"float": (0, None)}}, "observed values outside"),
        ({"bounds": {"float": (9, -9)}}, "low must be less than high"),
        ({"bounds": {"float": 0}}, r"must be \(low, high\)"),
        ({"bounds": {"text": (0, 1)}}, "is categorical"),
        ({"delta": {"text": 1}}, "levels in order"),
        ({"delta": {"boolean": 1}, "method": {"boolean": "pmm"}}, "log odds"),
        ({"delta": {"float": np.nan}}, "finite number"),
        ({"delta": {"float": 1}, "delta_where": [True]}, "each of the 150 rows"),
        ({"delta": {"float": 1}, "delta_where": [False] * 150}, "nothing to shift"),
        ({"delta_where": [True] * 150}, "no delta"),
        ({"family": "binomial"}, "needs formula"),
        ({"formula": "float ~ nope"}, "no column 'nope'"),
        ({"formula": "float ~ byte", "family": "binomial"}, "takes 0 and 1"),
        ({"formula": "np.exp(float) ~ byte"}, "Replace that column with the computed outcome"),
    ],
)
def test_impute_rejects_invalid_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mk.impute(create_mixed_data(), **options)


def test_impute_rejects_too_many_levels():
    many = pd.Series(np.arange(6000) % 1500).astype("category")
    with pytest.raises(ValueError, match="'g' has 1500 levels"):
        mk.impute(pd.DataFrame({"g": many}))
    with pytest.raises(ValueError, match="'g'.*150 levels"):
        mk.impute(pd.DataFrame({"g": many.where(many.astype(int) < 150)}))


def test_impute_rejects_job_over_memory_limit():
    with pytest.raises(ValueError, match="m x missing values is 999,700,000"):
        mk.impute(pd.DataFrame({"x": [1.0, 2.0, 4.0] + [np.nan] * 9997}), m=100_000)
    wide = pd.DataFrame({name: pd.Categorical(np.arange(2000) % 900) for name in "abcdef"})
    with pytest.raises(ValueError, match="number of predictors.* is 5,395"):
        mk.impute(wide)


@pytest.mark.parametrize(("outcome", "family"), [("integer", "poisson"), ("boolean", "binomial")])
def test_requested_method_imputes_formula_outcome(outcome, family):
    def draw_maximum(y, x_observed, x_missing, rng):
        return np.full(len(x_missing), y.max())

    data = create_mixed_data()[[outcome, "float"]]
    observed = data[outcome].dropna().astype(float)
    options = {"m": 3, "seed": 1, "formula": f"{outcome} ~ float", "family": family}
    matched = mk.impute(data, method={outcome: "pmm"}, **options)
    assert matched.methods[outcome] == "pmm" and np.isin(matched.imputed[outcome], observed).all()
    custom = mk.impute(data, method={outcome: draw_maximum}, **options)
    assert (custom.imputed[outcome] == observed.max()).all()
    assert mk.impute(data, method="norm", **options).methods[outcome] in ("poisson", "logistic")


def test_donors_records_effective_pool_size():
    assert mk.impute(create_numeric_data(), 1, formula="y ~ x").donors == {"x": 50, "y": 12}
    assert mk.impute(create_numeric_data(), 1, formula="y ~ x", donors=20).donors == {
        "x": 20,
        "y": 20,
    }
    with pytest.warns(UserWarning, match="donors=3 has no effect"):
        mk.impute(create_numeric_data(), 1, "norm", donors=3)


def test_none_in_bounds_removes_inferred_limit():
    data = pd.DataFrame({"x": np.arange(-20.0, 40)})
    data["y"] = (data["x"] + np.random.default_rng(1).normal(size=60)).mask(data["x"] < 5)
    assert mk.impute(data, method="lrd", seed=1).imputed["y"].min() > 0
    assert (
        mk.impute(data, method="lrd", seed=1, bounds={"y": (None, None)}).imputed["y"].min() < -15
    )


def test_omitted_columns_and_levels_are_reported():
    data = create_mixed_data()[["float", "category"]].assign(day=pd.date_range("2020", periods=150))
    imp = mk.impute(data, 2, seed=1)
    for text in repr(imp), mk.methods_paragraph(imp):
        assert "not used as predictors: 'day'" in text
        assert "Level 9 of 'category' was never observed" in text


def test_imputations_are_an_immutable_sequence():
    data = create_numeric_data()
    imp = mk.impute(data, 3, seed=1)
    last = imp[-1].copy()
    data.loc[:, "z"] = 0.0
    edited = imp[2]
    edited.loc[:, ["x", "z"]] = 0.0
    assert list(imp)[2].equals(last) and len(imp[1:]) == 2
    assert pickle.loads(pickle.dumps(imp))[2].equals(last)
    with pytest.raises(IndexError, match="numbered 0 to 2"):
        imp[3]
    with pytest.raises(TypeError, match="by number first"):
        imp["x"]


def test_html_repr_escapes_labels():
    assert (
        "<b>" not in mk.impute(create_numeric_data().rename(columns={"x": "<b>"}), 2)._repr_html_()
    )


def test_last_trace_equals_imputed_mean():
    imp = mk.impute(create_numeric_data(), 3, iterations=4, seed=1)
    last = imp.traces.query("column == 'y' and iteration == 4")
    np.testing.assert_allclose(last["mean"], imp.imputed["y"].mean(axis=1))
    assert len(imp.traces) == 2 * 3 * 4


def test_convergence_detects_slow_mixing():
    converged = mk.impute(create_numeric_data(), seed=1)
    assert converged.convergence()["converged"].all() and "converged" not in repr(converged)
    rng = np.random.default_rng(0)
    parts = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    parts["total"] = parts.sum(axis=1) + rng.normal(0, 0.02, 300)
    parts.loc[:100, ["a", "total"]] = np.nan  # each can only repeat the other
    unconverged = mk.impute(parts, method="norm", seed=1)
    assert not unconverged.convergence()["converged"].any()
    assert "have not converged" in repr(unconverged)
