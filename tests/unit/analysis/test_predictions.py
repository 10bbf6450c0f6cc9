"""Contrasts, predictions and marginal effects, against R's emmeans and predict methods."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import missingkit as mk
from tests.support.study import REFERENCE, assert_matches_reference, load_study_imputations

IMP = load_study_imputations()
GRID = pd.DataFrame({"x": [-4, 0.5], "z": 1, "arm": "b"})
MODELS = {
    "logistic": ("binary ~ x * arm + z", "binomial"),
    "negative_binomial": ("count ~ x + arm + offset(np.log(weight))", "negative_binomial"),
    "ordinal": ("grade ~ x + arm", "ordinal"),
    "multinomial": ("grade ~ x + z", "multinomial"),
}
LOGISTIC = IMP.fit(*MODELS["logistic"])


def test_contrast_matches_emmeans():
    contrast = "arm[T.c] - arm[T.b] + 2 * (x:arm[T.c] - `x:arm[T.b]`)"
    assert_matches_reference(LOGISTIC.estimate_contrast(contrast).summary(), "contrast")


def test_contrasts_can_have_constants():
    summary = LOGISTIC.estimate_contrast(["x - 1", "-x / 2", "1e1*x"]).summary()
    x = LOGISTIC.summary().loc["x", "estimate"]
    assert_allclose(summary["estimate"], [x - 1, -x / 2, 10 * x])


def test_exponentiated_summary_has_ratios_and_no_thresholds():
    fit = IMP.fit(*MODELS["ordinal"])
    summary, ratios = fit.summary()[:3], fit.summary(exponentiate=True)
    limits = ["estimate", "conf_low", "conf_high"]
    assert_allclose(ratios[limits], np.exp(summary[limits]))
    assert ratios.drop(columns=limits).equals(summary.drop(columns=limits))


def test_spline_prediction_uses_each_datasets_knots():
    fit = IMP.fit("y ~ ns(x, df=4) + z")
    assert_matches_reference(fit.predict(GRID).summary(), "predict_spline")


@pytest.mark.parametrize("name", ["logistic", "ordinal", "multinomial"])
def test_probabilities_are_pooled_as_log_odds(name):
    summary = IMP.fit(*MODELS[name]).predict(GRID).summary()
    p = summary["estimate"]
    on_link_scale = summary.assign(
        estimate=special.logit(p), std_error=summary["std_error"] / (p * (1 - p))
    )
    assert_matches_reference(on_link_scale, f"predict_{name}")
    expected = pd.DataFrame(REFERENCE[f"predict_{name}"])
    margin = special.stdtrit(expected["df"], 0.975) * expected["std_error"]
    assert_allclose(summary["conf_low"], special.expit(expected["estimate"] - margin), rtol=1e-3)


def test_prediction_includes_offset_and_keeps_memory_linear():
    fit = IMP.fit(*MODELS["negative_binomial"])
    rows = pd.DataFrame({"x": 0, "arm": "a", "weight": np.arange(1, 301)})
    predictions, rate = fit.predict(rows), fit.summary(exponentiate=True).loc["Intercept"]
    assert predictions.U.shape == (5, 300)
    assert_allclose(predictions.summary()["conf_high"], rows["weight"] * rate["conf_high"])


@pytest.mark.parametrize("name", ["logistic", "negative_binomial", "ordinal"])
def test_marginal_effects_match_r(name):
    summary = IMP.fit(*MODELS[name]).estimate_marginal_effects().summary()
    assert_matches_reference(summary.drop(index="z", errors="ignore"), f"effects_{name}")


def test_marginal_effects_of_linear_model_are_its_coefficients():
    fit = IMP.fit("y ~ x + arm + binary + C(grade)")
    effects = fit.estimate_marginal_effects().summary()
    assert effects.index[-1] == "grade[T.3]"
    assert_allclose(effects, fit.summary()[1:], rtol=1e-4, atol=1e-8)


def test_marginal_effect_is_weighted_average():
    fit = IMP.fit("y ~ np.log(time)", weights="weight")
    factor = np.average(1 / IMP.data["time"], weights=IMP.data["weight"])
    assert_allclose(fit.estimate_marginal_effects().Q[:, 0], factor * fit.Q[:, 1], rtol=1e-6)


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda: LOGISTIC.predict(GRID.assign(arm="d")), "'arm' of new_rows has the level 'd'"),
        (lambda: LOGISTIC.predict(GRID.drop(columns="z")), "no column 'z'"),
        (lambda: LOGISTIC.predict(GRID.assign(z=np.nan)), "'z' of new_rows is missing"),
        (lambda: LOGISTIC.predict(GRID.assign(z="high")), "must be numeric"),
        (lambda: LOGISTIC.predict(GRID).summary(exponentiate=True), "already on the response"),
        (lambda: LOGISTIC.estimate_marginal_effects().odds_ratios(), "already on the response"),
        (lambda: IMP.fit("y ~ C(grade)").predict(GRID.assign(grade=7)), "has the level 7"),
        (lambda: IMP.fit("y ~ x.rank()").predict(GRID), "depends on other rows"),
        (lambda: IMP.fit("y ~ np.log(time)").predict(GRID.assign(time=0)), "not a finite"),
        (lambda: LOGISTIC.estimate_contrast("x - age"), "unknown term 'age'"),
        (lambda: LOGISTIC.estimate_contrast("arm[T.d]"), r"unknown term 'arm\[T.d\]'"),
        (lambda: LOGISTIC.estimate_contrast("x * z"), "linear combination"),
        (lambda: LOGISTIC.estimate_contrast("x - x"), "linear combination"),
        (lambda: LOGISTIC.estimate_contrast("x +"), "linear combination"),
        (lambda: mk.pool_estimates([1, 2], [1, 1]).predict(GRID), "result of imp.fit"),
        (lambda: IMP.fit("Surv(time, event) ~ x", "cox").estimate_marginal_effects(), "no mean"),
    ],
)
def test_misuse_is_refused_by_name(operation, message):
    with pytest.raises(ValueError, match=message):
        operation()
