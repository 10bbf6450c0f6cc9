"""Each method against a closed form, a brute-force version of itself, or statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import missingkit as mk
from missingkit.data.columns import infer_column
from missingkit.imputation.matching import match_donors
from missingkit.imputation.methods import METHODS
from missingkit.imputation.methods.base import ImputationMethod
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, Task
from tests.support.imputation.designs import SHAPES, delete_values, generate_shaped_data

M = 4000


def create_linear_data(n=20):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(50, 10, n), "g": rng.choice(list("abc"), n)})
    data["y"] = data["x"] / 2 + 3 * (data["g"] == "b") + rng.normal(size=n)
    data.loc[:1, "y"] = np.nan
    return data, sm.OLS.from_formula("y ~ x + g", data).fit()


def test_mean_and_norm_predict_are_exact():
    data, fit = create_linear_data()
    assert mk.impute(data, 1, "mean")[0].loc[0, "y"] == pytest.approx(data["y"].mean())
    predicted = mk.impute(data, 2, "norm_predict").imputed["y"]
    np.testing.assert_allclose(predicted, [fit.predict(data[:2])] * 2, rtol=1e-8)


def test_norm_matches_posterior_predictive_t():
    data, fit = create_linear_data()
    exact = fit.get_prediction(data[:1])
    t = stats.t(fit.df_resid, exact.predicted_mean[0], exact.se_obs[0])
    draws = mk.impute(data, 10 * M, "norm", seed=1).imputed["y"][:, 0]
    assert stats.kstest(draws, t.cdf).pvalue > 0.001


def test_bounds_truncate_normal_draws():
    data, fit = create_linear_data()
    center, sd = fit.predict(data[:1]).iloc[0], np.sqrt(fit.ssr / (fit.df_resid - 1))
    data.loc[0, "x"] += 2 * (data["y"].max() - center)
    center, high = fit.predict(data[:1]).iloc[0], data["y"].max()
    draws = mk.impute(data, M, "norm_nob", seed=1, bounds={"y": (None, high)}).imputed["y"][:, 0]
    exact = stats.truncnorm(-np.inf, (high - center) / sd, center, sd)
    assert stats.kstest(draws, exact.cdf).pvalue > 0.001


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 8), st.sampled_from([0, 1, 9]))
def test_match_donors_selects_among_nearest(seed, n, donors, digits):
    rng = np.random.default_rng(seed)
    fitted, predicted = rng.normal(size=(3, n)).round(digits), 2 * rng.normal(size=(3, 25))
    chosen = match_donors(fitted, predicted, donors, rng, tail_count=seed % 4)
    distances = abs(predicted[..., None] - fitted[:, None])
    max_distance = np.sort(distances)[..., min(donors, n) - 1]
    assert (np.take_along_axis(distances, chosen[..., None], 2)[..., 0] <= max_distance).all()


@pytest.mark.parametrize("method", ["pmm", "auto"])
def test_categorical_predictors_preserve_standard_error(method):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.repeat(["a", "b"], 200), "y": rng.normal(size=400)})
    data["y"] = (data["y"] + 5 * (data["g"] == "b")).mask(data.index % 2 == 0)
    pooled = mk.impute(data, 1000, method, seed=1).fit("y ~ g").summary()
    exact = mk.complete_cases("y ~ g", data).summary()
    np.testing.assert_allclose(pooled["std_error"].iloc[1], exact["std_error"].iloc[1], rtol=0.05)


@pytest.mark.parametrize("method", ["logistic", "multinomial", "ordinal"])
@pytest.mark.slow
def test_level_draws_match_posterior_probabilities(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = np.digitize(x + rng.logistic(size=600), [0.5] if method == "logistic" else [-1, 0, 1.5])
    data = pd.DataFrame({"x": np.append(x, [1.0] * 400), "y": np.append(y, [np.nan] * 400)})
    draws = mk.impute(data, M // 2, {"y": method}, seed=1).imputed["y"]
    if method == "ordinal":
        fit, row = OrderedModel(y, x[:, None], distr="logit").fit(method="bfgs", disp=0), [[1.0]]
    else:
        fit, row = sm.MNLogit(y, sm.add_constant(x)).fit(disp=0), [[1.0, 1.0]]
    shape = fit.params.T.shape
    params = rng.multivariate_normal(fit.params.T.ravel(), fit.cov_params(), 5000)
    exact = np.array([fit.model.predict(p.reshape(shape).T, np.array(row))[0] for p in params])
    proportions = np.array([(draws == level).mean(axis=1) for level in range(y.max() + 1)]).T
    std = np.sqrt(exact.var(axis=0) + (exact * (1 - exact)).mean(axis=0) / 400)
    assert (
        abs(proportions.mean(axis=0) - exact.mean(axis=0)) < 4 * std * np.sqrt(2 / M + 1 / 5000)
    ).all()
    np.testing.assert_allclose(proportions.std(axis=0), std, rtol=4 * np.sqrt(1 / M + 1 / 10_000))


def test_poisson_draws_have_fitted_mean():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400)})
    data["y"] = np.where(data.index < 3, np.nan, rng.poisson(np.exp(4 + data["x"])))
    mean = sm.GLM.from_formula("y ~ x", data, family=sm.families.Poisson()).fit().predict(data[:3])
    draws = mk.impute(data, 1000, "poisson", seed=1).imputed["y"]
    assert (abs(draws.mean(axis=0) - mean) < 4 * np.sqrt(mean / 1000)).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("formula", [None, "y ~ x + I(x**2)"])
def test_default_respects_support_and_recovers_mean(shape, formula):
    rng = np.random.default_rng(1)
    complete = generate_shaped_data(rng, 1000, shape, "y")
    imp = mk.impute(
        delete_values(rng, complete, "y", "MAR"), 10, iterations=2, formula=formula, seed=1
    )
    assert SHAPES[shape][1](imp.imputed["y"]).all()
    mean = imp.fit("y ~ 1").summary().iloc[0]
    assert abs(mean["estimate"] - complete["y"].mean()) < 4 * np.sqrt(mean["between"] * 1.1)


def test_default_preserves_point_mass_and_precision():
    rng = np.random.default_rng(1)
    complete = generate_shaped_data(rng, 4000, "spike at 0", "y").round({"y": 2})
    data = delete_values(rng, complete, "y", "MCAR")
    draws = mk.impute(data, seed=1).imputed["y"]
    assert (draws == draws.round(2)).all()
    assert (draws == 0).mean() == pytest.approx(
        (complete["y"] == 0).mean(), abs=4 * 0.5 / 2000**0.5
    )


def test_chained_logistic_recovers_slope_under_mar():
    rng = np.random.default_rng(2)
    x = rng.normal(size=5000)
    b = rng.random(5000) < expit(x)
    y = x + b + rng.normal(size=5000)
    data = pd.DataFrame({"x": x, "b": 1.0 * b, "y": y})
    data[["x", "b"]] = data[["x", "b"]].mask(rng.random((5000, 2)) < expit(y - 1.5)[:, None])
    imp = mk.impute(data, 5, seed=1)
    slopes = imp.fit("y ~ x + b").summary()[1:]
    assert imp.methods == {"x": "adaptive", "b": "logistic"}
    assert (abs(slopes["estimate"] - 1) < 4 * slopes["std_error"]).all()


@pytest.mark.parametrize("name", METHODS)
def test_fitted_method_draws_repeatably_at_new_rows(name):
    rng = np.random.default_rng(0)
    y, x = 1.0 * rng.integers(2, size=40), np.c_[np.ones(47), rng.normal(size=47)]
    target = Target(infer_column(pd.Series(y)), np.full(40, True), y)
    fitted = METHODS[name].fit(Task(target, 3, y[None], Predictors(x[None, :40]), {}, 5))
    first, second = (fitted.draw(x[None, 40:], np.random.default_rng(1)) for _ in range(2))
    assert first.shape == (3, 7) and np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_registered_method_is_selectable_and_reported(monkeypatch):
    class Median(ImputationMethod):
        name, description, is_proper = "median", "its observed median", False

        def draw(self, x, rng):
            return np.full(self.get_shape(x), np.median(self.task.y))

    monkeypatch.setitem(METHODS, "median", Median)
    data, _ = create_linear_data()
    imp = mk.impute(data, 2, "median")
    assert (imp.imputed["y"] == data["y"].median()).all()
    text = mk.methods_paragraph(imp)
    assert "y by its observed median" in text and "understates the uncertainty" in text
