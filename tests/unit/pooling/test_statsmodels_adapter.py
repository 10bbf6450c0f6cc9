"""mk.pool matches R for each supported model class, and rejects what it cannot pool."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import missingkit as mk
from missingkit.pooling.statsmodels_adapter.validation import SUPPORTED_CLASSES
from tests.support.reference import load_reference, load_study_datasets

R = load_reference("model_classes")
DATASETS = load_study_datasets()
BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
GAMMA = sm.families.Gamma(sm.families.links.Log())


def fit_ordinal(data, link="logit", **options):
    model = OrderedModel.from_formula("grade ~ x + z", data, distr=link)
    return model.fit(**{"method": "bfgs", "disp": 0} | options)


def fit_mixed(data, formula="y ~ x + z", **options):
    return smf.mixedlm(formula, data, groups="site", **options).fit()


def fit_clustered(data, formula="y ~ x + z", groups="site"):
    return smf.ols(formula, data).fit(cov_type="cluster", cov_kwds={"groups": data[groups]})


# The name in R's results, the fit, and the relative tolerance of standard errors.
MODELS = [
    ("ols", lambda d: smf.ols("y ~ x + z", d).fit(), 1e-8),
    ("ols_hc3", lambda d: smf.ols("y ~ x + z", d).fit(cov_type="HC3"), 1e-8),
    ("ols_cluster", fit_clustered, 1e-8),
    ("wls", lambda d: smf.wls("y ~ x + z", d, weights=d["weight"]).fit(), 1e-8),
    ("rlm", lambda d: smf.rlm("y ~ x + z", d).fit(), 1e-3),
    ("quantreg", lambda d: smf.quantreg("y ~ x + z", d).fit(), None),
    ("logit", lambda d: smf.logit("binary ~ x + z", d).fit(disp=0), 1e-5),
    ("logit", lambda d: smf.glm("binary ~ x + z", d, family=BINOMIAL).fit(), 1e-4),
    ("probit", lambda d: smf.probit("binary ~ x + z", d).fit(disp=0), 1e-5),
    ("poisson", lambda d: smf.poisson("count ~ x + z", d).fit(disp=0), 1e-5),
    ("quasipoisson", lambda d: smf.glm("count ~ x + z", d, family=POISSON).fit(scale="X2"), 1e-4),
    ("gamma", lambda d: smf.glm("time ~ x + z", d, family=GAMMA).fit(), 1e-4),
    ("negative_binomial", lambda d: smf.negativebinomial("count ~ x + z", d).fit(disp=0), 1e-3),
    ("multinomial", lambda d: smf.mnlogit("grade ~ x + z", d).fit(disp=0), 1e-5),
    ("ordinal_logit", fit_ordinal, 1e-3),
    ("ordinal_probit", lambda d: fit_ordinal(d, "probit"), 1e-3),
    # lme4 conditions on the variance components; statsmodels inverts the joint information.
    ("mixed", fit_mixed, 1e-2),
    ("mixed_slope", lambda d: fit_mixed(d, re_formula="1 + z"), 1e-2),
    ("gee", lambda d: smf.gee("binary ~ x + z", "site", d, family=BINOMIAL).fit(), 1e-5),
    ("cox", lambda d: smf.phreg("time ~ x + z", d, status="event").fit(), 1e-5),
]


@pytest.mark.parametrize("name, fit_model, tolerance", MODELS, ids=[row[0] for row in MODELS])
def test_pooled_table_matches_r(name, fit_model, tolerance):
    pooled, expected = mk.pool(map(fit_model, DATASETS)), R[name]
    summary = pooled.summary()
    assert pooled.df_complete == expected["df_complete"]
    assert_allclose(summary["estimate"], expected["estimate"], rtol=1e-3, atol=1e-4)
    if tolerance:
        assert_allclose(summary["std_error"], expected["std_error"], rtol=tolerance)
        assert_allclose(summary["df"], expected["df"], rtol=10 * tolerance)
    if "variance_components" in expected:
        assert_allclose(
            sorted(pooled.variance_components), sorted(expected["variance_components"]), rtol=1e-2
        )


@pytest.mark.slow
def test_every_supported_class_has_an_r_reference():
    names = {type(fit_model(DATASETS[0]).model).__name__ for _, fit_model, _ in MODELS}
    assert names == set(SUPPORTED_CLASSES)


def test_mixed_model_reports_variances_apart_from_coefficients():
    fits = [fit_mixed(data) for data in DATASETS[:2]]
    pooled = mk.pool(fits)
    assert pooled.terms == ("Intercept", "x", "z")
    assert list(pooled.variance_components.index) == ["site", "residual"]
    assert "Variance components: site" in repr(pooled)
    assert mk.side_by_side({"mixed": fits[0]}).index.unique("term").tolist() == list(pooled.terms)


def test_odds_ratios_need_a_logit_link_and_omit_thresholds():
    assert mk.pool(map(fit_ordinal, DATASETS[:2])).odds_ratios().index.tolist() == ["x", "z"]
    with pytest.raises(ValueError, match="ordinal probit"):
        mk.pool(fit_ordinal(data, "probit") for data in DATASETS[:2]).odds_ratios()


@pytest.mark.parametrize("as_arrays", [False, True])
def test_side_by_side_names_each_multinomial_equation(as_arrays):
    y, X = DATASETS[0]["grade"], sm.add_constant(DATASETS[0][["x"]])
    fit = sm.MNLogit(*((y.to_numpy(), X.to_numpy()) if as_arrays else (y, X))).fit(disp=0)
    table = mk.side_by_side({"multinomial": fit}).droplevel("fit")
    estimate, std_error = np.asarray(fit.params)[1, 2], np.asarray(fit.bse)[1, 2]
    expected = [estimate, std_error, *(estimate + np.array([-1, 1]) * 1.959964 * std_error)]
    assert_allclose(table.iloc[-1], expected, rtol=1e-6)
    assert table.index[-1].endswith("3: x1" if as_arrays else "3: x")


@pytest.mark.parametrize(
    "fit_model, message",
    [
        (lambda d: sm.tsa.ARIMA(d["y"], order=(1, 0, 0)).fit(), "not support ARIMA"),
        (lambda d: smf.gls("y ~ x", d).fit(), "not support GLS"),
        (lambda d: smf.ols("y ~ x", d).fit_regularized(alpha=1), "penalized OLS"),
        (lambda d: smf.logit("binary ~ x", d).fit_regularized(alpha=1, disp=0), "penalized Logit"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*numpy.require:DeprecationWarning")  # in ARIMA
def test_unsupported_fit_is_rejected_by_name(fit_model, message):
    with pytest.raises(TypeError, match=message):
        mk.pool(map(fit_model, DATASETS[:2]))


@pytest.mark.parametrize("missing_row", [0, 159])
@pytest.mark.parametrize(
    "fit_model",
    [
        lambda d: fit_mixed(d, missing="drop"),
        lambda d: smf.mixedlm("y ~ x", d, groups=d["site"], re_formula="z", missing="drop").fit(),
        lambda d: smf.gee("y ~ x", "site", d).fit(),
        lambda d: sm.GEE(d["y"], d[["x"]], d["site"], missing="drop").fit(),
        lambda d: smf.phreg("time ~ x", d, status="event").fit(),
        lambda d: sm.PHReg(d["time"], d[["x"]], d["event"]).fit(),
        lambda d: smf.mnlogit("grade ~ x", d).fit(disp=0),
        lambda d: smf.quantreg("y ~ x", d).fit(),
        lambda d: smf.glm("count ~ x", d, family=POISSON).fit(),
        fit_ordinal,
    ],
)
def test_dropped_row_is_rejected(fit_model, missing_row):
    fit = fit_model(DATASETS[0].assign(x=DATASETS[0]["x"].drop(missing_row)))
    with pytest.raises(ValueError, match="dropped"):
        mk.pool([fit, fit])


@pytest.mark.parametrize(
    "fit_model",
    [
        lambda d: smf.mixedlm("y ~ x", d, groups="site", re_formula="z").fit(maxiter=1),
        lambda d: smf.gee("binary ~ x", "site", d, family=BINOMIAL).fit(
            maxiter=1, start_params=np.ones(2)
        ),
        lambda d: smf.glm("time ~ x", d, family=GAMMA).fit(maxiter=1),
        lambda d: smf.glm("count ~ x", d, family=POISSON).fit(tol=1e3),
        lambda d: smf.phreg("time ~ x", d, status="event").fit(method="nm", maxiter=2),
        lambda d: smf.phreg("time ~ event", d, status="event").fit(),
        lambda d: smf.gee("binary ~ I(binary * event)", "site", d, family=BINOMIAL).fit(),
        lambda d: smf.rlm("time ~ x", d).fit(maxiter=2),
        lambda d: smf.quantreg("time ~ x", d).fit(max_iter=2),
        lambda d: smf.logit("binary ~ I(x / 1e6)", d).fit(method="bfgs", disp=0),
        lambda d: fit_ordinal(d, maxiter=2),
    ],
)
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.IterationLimitWarning")
def test_fit_that_did_not_converge_is_rejected(fit_model):
    fit = fit_model(DATASETS[0])
    with pytest.raises(ValueError, match="did not converge"):
        mk.pool([fit, fit])


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.SingularMatrixWarning")
def test_design_that_statsmodels_truncates_is_rejected():
    with pytest.raises(ValueError, match="differ so much in scale"):
        mk.pool(smf.ols("y ~ I(x * 1e16) + z", data).fit() for data in DATASETS)


@pytest.mark.parametrize(
    "second, message",
    [
        (smf.probit("binary ~ x", DATASETS[1]), "class"),
        (smf.logit("event ~ x", DATASETS[1]), "outcome"),
    ],
)
def test_fits_of_different_models_are_rejected(second, message):
    with pytest.raises(ValueError, match=f"differ in {message}"):
        mk.pool([smf.logit("binary ~ x", DATASETS[0]).fit(disp=0), second.fit(disp=0)])


def pool_nested(fit_model):
    return [mk.pool(fit_model(f"count ~ {right}", d) for d in DATASETS) for right in ("x + z", "1")]


@pytest.mark.parametrize(
    "fit_model",
    [
        lambda f, d: smf.poisson(f, d).fit(disp=0),
        lambda f, d: smf.glm(f, d, family=POISSON).fit(),
    ],
)
def test_poisson_likelihood_ratio_matches_r(fit_model):
    test = mk.compare(*pool_nested(fit_model), method="D3")
    assert {"statistic": test.statistic, "riv": test.riv} == pytest.approx(R["poisson_d3"], 1e-6)


@pytest.mark.parametrize(
    "fit_model",
    [
        lambda f, d: smf.glm(f, d, family=POISSON).fit(scale="X2"),
        lambda f, d: smf.glm(f, d, family=POISSON).fit(cov_type="HC0"),
        lambda f, d: smf.poisson(f, d).fit(cov_type="HC0", disp=0),
        lambda f, d: smf.ols(f, d).fit(cov_type="HC3"),
        lambda f, d: smf.ols(f, d).fit().get_robustcov_results("HC1"),
        lambda f, d: fit_clustered(d, f),
        lambda f, d: smf.gee(f, "site", d, family=POISSON).fit(),
        lambda f, d: smf.rlm(f, d).fit(),
    ],
)
def test_d3_is_rejected_without_a_valid_likelihood_and_d1_works(fit_model):
    full, reduced = pool_nested(fit_model)
    with pytest.raises(ValueError, match="D3 needs"):
        mk.compare(full, reduced, "D3")
    assert mk.compare(full, reduced).terms == ("x", "z")


@pytest.mark.parametrize("method", ["D1", "D2", "D3"])
@pytest.mark.parametrize(
    "fit_reduced, message",
    [
        (lambda d: smf.poisson("count ~ x", d.assign(x=d["x"].round(1))), "'x'"),
        (lambda d: smf.poisson("count ~ x", d.assign(count=d["count"].clip(1))), "'outcome'"),
        (lambda d: smf.poisson("count ~ x", d, exposure=d["weight"]), "'exposure'"),
    ],
)
def test_comparison_of_fits_to_different_data_is_rejected(fit_reduced, message, method):
    full = mk.pool(smf.poisson("count ~ x + z", data).fit(disp=0) for data in DATASETS[:2])
    reduced = mk.pool(fit_reduced(data).fit(disp=0) for data in DATASETS[:2])
    with pytest.raises(ValueError, match=f"differ in the values of {message}"):
        mk.compare(full, reduced, method)


def test_wald_test_of_more_terms_than_clusters_is_rejected():
    fits = [mk.pool(fit_clustered(d, f, "event") for d in DATASETS) for f in ("y ~ x * z", "y ~ 1")]
    with pytest.raises(ValueError, match="singular"):
        mk.compare(*fits)


def test_explicit_df_complete_is_printed():
    fits = [smf.ols("y ~ x", data).fit() for data in DATASETS]
    assert "df_complete" not in repr(mk.pool(fits))
    assert "df_complete = 7" in repr(mk.pool(fits, df_complete=7))
    assert "df_complete = 9" in mk.pool_estimates(pd.Series([1, 2]), [1, 1], 9)._repr_html_()
