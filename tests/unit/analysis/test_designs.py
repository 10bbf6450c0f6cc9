"""Families, offsets, splines, weights and robust covariances, against R and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import missingkit as mk
from tests.support.study import assert_matches_reference, load_study_imputations

IMP = load_study_imputations()
WEIGHTED, CLUSTERED = {"weights": "weight"}, {"cov_type": "cluster", "groups": "site"}
HC0, HC3 = {"cov_type": "HC0"}, {"cov_type": "HC3"}
RATE, COUNT = "count ~ x + offset(np.log(time))", "count ~ x + arm + offset(np.log(weight))"
CASES = {
    "linear_weighted": ("y ~ x + z", "gaussian", WEIGHTED),
    "linear_hc3": ("y ~ x + z", "gaussian", WEIGHTED | HC3),
    "linear_cluster": ("y ~ x + z", "gaussian", WEIGHTED | CLUSTERED),
    "logistic_hc3": ("binary ~ x * arm + z", "binomial", HC3),
    "logistic_cluster": ("binary ~ x * arm + z", "binomial", CLUSTERED),
    "poisson_weighted": (RATE, "poisson", WEIGHTED),
    "poisson_hc3": (RATE, "poisson", WEIGHTED | HC3),
    "negative_binomial": (COUNT, "negative_binomial", {}),
    "negative_binomial_hc3": ("count ~ x + z", "negative_binomial", WEIGHTED | HC3),
    "negative_binomial_cluster": (COUNT, "negative_binomial", CLUSTERED),
    "ordinal": ("grade ~ x + arm", "ordinal", {}),
    "ordinal_weighted": ("grade ~ x + offset(z)", "ordinal", WEIGHTED),
    "ordinal_cluster": ("grade ~ x + arm", "ordinal", CLUSTERED),
    "multinomial": ("grade ~ x + z", "multinomial", {}),
    "multinomial_hc0": ("grade ~ x + z", "multinomial", WEIGHTED | HC0),
    "cox": ("Surv(year, event) ~ x + arm", "cox", {}),
    "cox_weighted": ("Surv(year, event) ~ x + offset(z)", "cox", WEIGHTED),
    "cox_hc0": ("Surv(year, event == 1) ~ x + offset(z)", "cox", WEIGHTED | HC0),
    "cox_cluster": ("Surv(year, event) ~ x + arm", "cox", CLUSTERED),
    "spline": ("y ~ ns(x, df=4) + z", "gaussian", {}),
}


@pytest.mark.parametrize("name", CASES)
def test_fit_matches_r_and_complete_cases(name):
    formula, family, options = CASES[name]
    fit = IMP.fit(formula, family, **options)
    assert_matches_reference(fit.summary().drop(index="alpha", errors="ignore"), name)
    single = mk.complete_cases(formula, IMP[2], family, **options).summary()
    assert_allclose(single["estimate"], fit.estimates.loc[2], rtol=1e-6)
    assert_allclose(single["std_error"] ** 2, fit.variances.loc[2], rtol=1e-4)


def test_dispersion_matches_r():
    assert_matches_reference(IMP.fit(COUNT, "negative_binomial").summary().loc[["alpha"]], "alpha")


def test_subset_has_its_own_rows_and_knots():
    assert_matches_reference(IMP.query("x > -0.5").fit("y ~ ns(x, 4) + z").summary(), "subset")


@pytest.mark.parametrize("mean", [0.5, 5, 50_000])
def test_underdispersed_counts_give_poisson_fit(mean):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    data = pd.DataFrame({"x": x, "y": rng.binomial(int(2 * mean), 0.5, len(x))})
    fit, expected = (mk.complete_cases("y ~ x", data, f) for f in ("negative_binomial", "poisson"))
    assert fit.summary().loc["alpha", "estimate"] < 1e-8
    assert_allclose(fit.summary()[:2], expected.summary(), rtol=1e-3)


@pytest.mark.parametrize("family", ["negative_binomial", "ordinal", "multinomial"])
def test_integer_weights_equal_repeated_rows(family):
    data = IMP[0].assign(w=np.arange(160) % 3)
    fit = mk.complete_cases("grade ~ x", data, family, weights="w")
    expected = mk.complete_cases("grade ~ x", data.loc[data.index.repeat(data["w"])], family)
    assert_allclose(fit.summary(), expected.summary(), rtol=1e-4, atol=1e-8)


def test_weighted_r_squared_matches_statsmodels():
    expected = mk.pool([smf.wls("y ~ x", data, weights=data["weight"]).fit() for data in IMP])
    assert_allclose(IMP.fit("y ~ x", **WEIGHTED).r2, expected.r2)


def test_terms_are_named_by_levels():
    levels = ["low", "mid", "high", "top"]
    data = IMP[0].assign(grade=lambda d: pd.Categorical.from_codes(d["grade"], levels, True))
    ordinal, multinomial = (
        mk.complete_cases("grade ~ x", data, family).summary()
        for family in ("ordinal", "multinomial")
    )
    assert ordinal.index.tolist() == ["x", "low/mid", "mid/high", "high/top"]
    assert multinomial.index.tolist()[:3] == ["mid: Intercept", "mid: x", "high: Intercept"]
    assert_allclose(ordinal, mk.complete_cases("grade ~ x", IMP[0], "ordinal").summary())


@pytest.mark.parametrize(
    ("formula", "family", "expected"),
    [
        ("count ~ x + {}", "negative_binomial", lambda f, d: smf.negativebinomial(f, d)),
        ("grade ~ x + {}", "multinomial", lambda f, d: smf.mnlogit(f, d)),
        ("Surv(year, event) ~ x + {}", "cox", None),
    ],
)
def test_d3_of_identical_datasets_is_likelihood_ratio(formula, family, expected):
    data, formulas = IMP[0], [formula.format(term) for term in ("z", "1")]
    imp = mk.Imputations(data, {}, m=2)
    test = mk.compare(*(imp.fit(text, family) for text in formulas), method="D3")
    if expected is None:
        models = [smf.phreg(f"year ~ {x}", data, data["event"], ties="efron") for x in ("x+z", "x")]
    else:
        models = [expected(text, data) for text in formulas]
    full, reduced = (model.fit(disp=False).llf for model in models)
    assert_allclose(test.statistic * test.df1, 2 * (full - reduced), atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "options", "message"),
    [
        ("y ~ x", "gaussian", {"weights": "z"}, "weights 'z' must be finite and not negative"),
        ("y ~ x", "gaussian", {"weights": "arm"}, "weights 'arm' must be numbers"),
        ("y ~ x", "gaussian", {"weights": "mass"}, "no column 'mass'"),
        ("y ~ x", "gaussian", {"cov_type": "cluster", "groups": "one"}, "single cluster"),
        ("y ~ x", "gaussian", {"groups": "site"}, "need each other"),
        ("y ~ x", "gaussian", {"cov_type": "HC9"}, "no cov_type 'HC9'"),
        ("y ~ I(z == z.max())", "gaussian", HC3, "leverage 1"),
        ("y ~ x:offset(z)", "gaussian", {}, "term of its own"),
        ("y ~ ns(x)", "gaussian", {}, "either df or knots"),
        ("y ~ ns(binary, 4)", "gaussian", {}, "distinct and increasing"),
        ("y ~ x", "negative_binomial", {}, "takes counts"),
        ("y ~ x", "ordinal", {}, "needs 2 to 100 levels"),
        ("arm ~ x", "ordinal", {}, "have no order"),
        ("grade ~ x - 1", "ordinal", {}, "no intercept to remove"),
        ("grade ~ x", "ordinal", HC3, "Use cov_type='HC0'"),
        ("grade ~ I(grade + one)", "ordinal", {}, "separation"),
        ("grade ~ I(grade > 2)", "multinomial", {}, "separation"),
        ("grade ~ x + offset(z)", "multinomial", {}, "is an offset"),
        ("time ~ x", "cox", {}, r"needs the outcome Surv\(time, event\)"),
        ("Surv(time, event) ~ x", "gaussian", {}, "needs family='cox'"),
        ("Surv(time, grade) ~ x", "cox", {}, "events coded 0 and 1"),
        ("Surv(z, event) ~ x", "cox", {}, "nonnegative times"),
        ("Surv(time, arm) ~ x", "cox", {}, "a comparison"),
        ("Surv(time, one == 2) ~ x", "cox", {}, "has no event"),
        ("Surv(time, event) ~ event", "cox", {}, "separation"),
        ("Surv(time, event) ~ x + one", "cox", {}, "'one' cannot be estimated"),
    ],
)
def test_misuse_is_refused_by_name(formula, family, options, message):
    imp = mk.Imputations(IMP.data.assign(one=1), IMP.imputed)
    with pytest.raises(ValueError, match=message):
        imp.fit(formula, family, **options)


@pytest.mark.parametrize(
    "name", ["logistic_hc3", "negative_binomial", "ordinal", "multinomial", "cox"]
)
def test_warm_start_changes_no_result(name, monkeypatch):
    formula, family, options = CASES[name]
    monkeypatch.setattr("missingkit.analysis.designs.MAX_BATCH_CELLS", 1)
    summary = IMP.fit(formula, family, **options).summary()
    assert_matches_reference(summary.drop(index="alpha", errors="ignore"), name)
