import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import ndtr

import missingkit as mk
from tests.support.reference import REFERENCE_DIRECTORY, load_reference

R = load_reference("pooling")
LINEAR, LOGISTIC = "Ozone ~ Solar.R + Wind + Temp", "I(Ozone > 60) ~ Wind + Temp"
COMPARISON_FIELDS = ["statistic", "df1", "df2", "p_value", "riv"]


@pytest.fixture(scope="module")
def imp():
    """Return R's five completed datasets."""
    completed = pd.read_csv(REFERENCE_DIRECTORY / "airquality_completed.csv")
    data = mk.load_dataset("airquality")[completed.columns[1:]]
    missing_masks = {c: data[c].isna().to_numpy() for c in ["Ozone", "Solar.R"]}
    return mk.Imputations(
        data,
        {
            c: completed[c].to_numpy(float).reshape(5, -1)[:, missing_masks[c]]
            for c in missing_masks
        },
    )


def fit_with_statsmodels(imp, formula, family="gaussian"):
    formula = formula.replace("Solar.R", "Q('Solar.R')").replace("I(Ozone > 60)", "high")
    datasets = [table.assign(high=(table["Ozone"] > 60) * 1) for table in imp]
    if family == "gaussian":
        return mk.pool(smf.ols(formula, table).fit() for table in datasets)
    kind = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}[family]
    return mk.pool(smf.glm(formula, table, family=kind()).fit(tol=1e-13) for table in datasets)


@pytest.fixture(params=[mk.Imputations.fit, fit_with_statsmodels])
def fit(request, imp):
    return lambda *arguments: request.param(imp, *arguments)


def test_linear_table_matches_mice(fit):
    expected = pd.DataFrame(R["linear"]["table"]).drop(columns="term")
    summary = fit(LINEAR).summary()
    assert list(summary.columns) == list(expected.columns)
    assert summary.index.name == "term"
    assert_allclose(summary, expected, rtol=1e-7)


def test_logistic_table_and_wald_test_match_mice(fit):
    full = fit(LOGISTIC, "binomial")
    expected = pd.DataFrame(R["logistic"]["table"]).drop(columns="term")
    assert_allclose(full.summary(), expected, rtol=1e-4)
    assert_allclose(full.odds_ratios()["conf_high"], np.exp(expected["conf_high"]), rtol=1e-4)
    test = mk.compare(full, fit("I(Ozone > 60) ~ 1", "binomial"))
    assert_allclose(
        [getattr(test, k) for k in COMPARISON_FIELDS], list(R["logistic"]["D1"].values()), 1e-4
    )


@pytest.mark.parametrize("method", ["D1", "D2", "D3"])
def test_comparisons_match_r(fit, method):
    test = mk.compare(fit(LINEAR), fit("Ozone ~ Temp"), method)
    assert_allclose(
        [getattr(test, k) for k in COMPARISON_FIELDS], list(R["linear"][method].values()), 1e-7
    )


def test_r_squared_matches_mice(fit):
    level = 2 * ndtr(1.96) - 1  # mice rounds the normal quantile to 1.96
    expected = list(R["linear"]["r_squared"].values())
    assert_allclose(fit(LINEAR).r_squared(level=level), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "full, reduced, family",
    [
        (LOGISTIC, "I(Ozone > 60) ~ Temp", "binomial"),
        ("Ozone ~ Wind * Temp", "Ozone ~ Temp", "poisson"),
        ("Ozone ~ Wind + I(Wind**2) - 1", "Ozone ~ Wind - 1", "gaussian"),
    ],
)
def test_native_fits_match_statsmodels(imp, full, reduced, family):
    actual = imp.fit(full, family), imp.fit(reduced, family)
    expected = fit_with_statsmodels(imp, full, family), fit_with_statsmodels(imp, reduced, family)
    assert_allclose(actual[0].summary(), expected[0].summary(), rtol=1e-4)
    assert_allclose(
        mk.compare(*actual, "D3").statistic, mk.compare(*expected, "D3").statistic, 1e-6
    )
    if family == "gaussian":
        assert_allclose(actual[0].r_squared(adjusted=True), expected[0].r_squared(adjusted=True))


@pytest.mark.parametrize("method", ["D1", "D2"])
def test_comparison_of_complete_data_equals_f_test(method):
    data = mk.load_dataset("investment")
    imp = mk.impute(data, m=5)
    test = mk.compare(imp.fit("investment ~ trend + gnp"), imp.fit("investment ~ 1"), method)
    assert test.statistic == pytest.approx(smf.ols("investment ~ trend + gnp", data).fit().fvalue)


def test_wald_test_of_one_term_with_few_imputations_is_the_pooled_t_test(imp):
    full = imp.fit(LINEAR)
    test = mk.compare(full, imp.fit("Ozone ~ Wind + Temp"))
    assert test.p_value == pytest.approx(full.summary().loc["Solar.R", "p_value"])


def test_monte_carlo_error_is_the_jackknife(imp):
    fit = imp.fit(LINEAR)
    leave_one_out = np.array(
        [
            mk.pool_estimates(fit.estimates.drop(i), fit.variances.drop(i)).summary().iloc[:, :2]
            for i in range(5)
        ]
    )
    assert_allclose(fit.monte_carlo_error(), np.sqrt(4 * leave_one_out.var(axis=0)))


def test_imputations_needed_follows_von_hippel(imp):
    # R's largest fmi is 0.49284, with upper limit expit(logit(0.49284) + 1.96 sqrt(2/5)) = 0.7705.
    assert imp.fit(LINEAR).imputations_needed() == np.ceil(1 + (0.7705 / 0.05) ** 2 / 2)


def test_terms_are_matched_by_name(imp):
    formulas = ["Ozone ~ Wind + Temp", "Ozone ~ Temp + Wind"]
    fits = [smf.ols(formulas[i % 2], table).fit() for i, table in enumerate(imp)]
    expected = imp.fit(formulas[0]).summary()
    assert_allclose(mk.pool(fits).summary(), expected)
    from_estimates = mk.pool_estimates(
        [f.params for f in fits], [f.bse[::-1] ** 2 for f in fits], 150
    )
    assert_allclose(from_estimates.summary(), expected)


def test_explicit_df_complete_overrides_default(imp):
    assert mk.pool([smf.ols("Ozone ~ Wind", t).fit() for t in imp], df_complete=7).df_complete == 7


def fit_ols(formula, datasets):
    return [smf.ols(formula, table).fit() for table in datasets]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda imp: mk.pool_estimates([1], [1]), "At least two"),
        (lambda imp: mk.pool(fit_ols("Ozone ~ Wind", imp[:1])), "At least two"),
        (lambda imp: mk.pool([]), "At least two"),
        (lambda imp: mk.impute(imp.data, m=1).fit(LINEAR), "At least two"),
        (lambda imp: mk.pool(imp), "Fit first"),
        (lambda imp: mk.pool(list(imp)), "Fit first"),
        (lambda imp: mk.pool_estimates(imp, imp), "Fit a model first"),
        (lambda imp: mk.pool([smf.ols("Ozone ~ Wind", t) for t in imp]), r"Call \.fit"),
        (
            lambda imp: mk.pool(fit_ols("Ozone ~ Wind", imp) + fit_ols("Ozone ~ Temp", imp)),
            "Temp.*Wind",
        ),
        (lambda imp: mk.pool(fit_ols("Ozone ~ Wind + I(2 * Wind)", imp)), r"2 \* Wind.*cannot be"),
        (lambda imp: mk.pool(fit_ols("Ozone ~ Wind", [imp.data] * 2)), "dropped 37 rows"),
        (lambda imp: mk.pool(sm.OLS(t.Ozone, t[["Wind"] * 2]).fit() for t in imp), "'Wind' app"),
        (lambda imp: mk.pool_estimates([1, np.nan], [1, 1]), "finite"),
        (lambda imp: mk.pool_estimates([1, 2], [1, -1]), "positive"),
        (lambda imp: mk.pool_estimates([1, 2], [1, 1, 1]), "shape"),
        (lambda imp: mk.pool_estimates([1, 2], [1, 1], 0), "df_complete"),
        (lambda imp: imp.fit("Ozone ~ Wind + I(2 * Wind)"), r"2 \* Wind.*cannot be"),
        (lambda imp: imp.fit("I(Wind > 9) ~ Wind", "binomial"), "'Wind' cannot be.*perfectly"),
        (lambda imp: imp.fit("Ozone ~ np.log(Wind - 5)"), r"log\(Wind - 5\).*finite"),
        (lambda imp: imp.fit("Ozone ~ Wind", "binomial"), "0 and 1"),
        (lambda imp: imp.fit("Wind ~ Ozone", "poisson"), "counts"),
        (lambda imp: imp.fit("Ozone ~ Wind", "gamma"), "no family"),
        (lambda imp: mk.Imputations(imp.data, {}, m=3).fit(LINEAR), "'Ozone'.*still has"),
        (lambda imp: imp.fit(LINEAR).odds_ratios(), "logistic"),
        (lambda imp: imp.fit(LINEAR).summary(95), "between 0 and 1"),
        (lambda imp: mk.compare(imp.fit("Ozone ~ Wind"), imp.fit(LINEAR)), "larger model first"),
        (lambda imp: mk.compare(imp.fit(LINEAR), imp.fit("Temp ~ Wind")), "differ in outcome"),
        (lambda imp: mk.compare(imp.fit(LINEAR), imp.fit(LINEAR)), "same terms"),
    ],
)
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.SingularMatrixWarning")
def test_invalid_input_is_rejected(imp, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(imp)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_separation_is_rejected_in_native_and_statsmodels_fits():
    data = pd.DataFrame({"y": [0, 1, 0, 1, 1, 1, 1], "g": list("aaaabbb")})
    with pytest.raises(ValueError, match=r"g\[T.b\].*perfectly"):
        mk.impute(data, m=2).fit("y ~ g", "binomial")
    with pytest.raises(ValueError, match=r"g\[T.b\].*perfectly"):
        mk.pool([smf.logit("y ~ g", data).fit(disp=0)] * 2)
    with pytest.raises(ValueError, match=r"g\[T.b\].*perfectly"):
        mk.pool([smf.glm("y ~ g", data, family=sm.families.Binomial()).fit()] * 2)


def test_imputed_but_unobserved_level_is_rejected():
    g = pd.Categorical(["a", "b", "a", "b", None], list("abc"))
    imp = mk.Imputations(pd.DataFrame({"y": range(5), "g": g}), {"g": np.array([[2.0], [0.0]])})
    with pytest.raises(ValueError, match="'c' of 'g' was imputed but never observed"):
        imp.fit("y ~ g")


def test_html_repr_escapes_term_names():
    html = mk.pool_estimates([[1], [2]], [[1], [1]], terms=["<b>"])._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_complete_cases_match_statsmodels():
    data, formula = mk.load_dataset("slid"), "wages ~ age * sex + language"
    table = mk.side_by_side(
        {"actual": mk.complete_cases(formula, data), "expected": smf.ols(formula, data).fit()}
    )
    assert_allclose(table.xs("actual", level="fit"), table.xs("expected", level="fit"))


def test_pool_estimates_stores_only_variances():
    variances = np.tile([1.0, 4.0], (3, 1))
    pooled = mk.pool_estimates([[1, 2], [2, 3], [3, 5]], variances, terms=["a", "b"])
    assert_allclose(pooled.U, variances)
    assert_allclose(pooled.estimate_contrast("3 * b").variances, 36)
    with pytest.raises(ValueError, match="needs the covariances"):
        pooled.estimate_contrast("a - b")
