"""imp.fit equals fitting each completed dataset alone, for any formula, labels and units."""

import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import missingkit as mk
from tests.support.reference import load_reference, load_study_datasets

DATASETS = load_study_datasets()
X = np.array([data["x"] for data in DATASETS])
MISSING_MASK = np.ptp(X, axis=0) > 0
DATA = DATASETS[0].assign(x=np.where(MISSING_MASK, np.nan, X[0]), g=list("abcd") * 40)
IMP = mk.Imputations(DATA, {"x": X[:, MISSING_MASK]})

# Functions of one numeric argument: row-wise, stateful, and dependent on other rows.
TEMPLATES = [
    *("np.tanh({})", "({} + 0.5).abs()", "np.where({} > 0, {}, z)", "{}.clip(-1, 1)"),
    *("center({})", "scale({})", "standardize({})"),
    *("{}.rank()", "({} - {}.mean())", "({} / np.std({}))", "{}.shift().fillna(0)", "{}.cumsum()"),
    *("{}.clip(upper={}.quantile(0.9))", "{}.groupby(g).transform('rank')", "np.sort({})"),
    *("np.maximum({}, {}.median())", "np.add.accumulate({})", "({} * ({} @ z))"),
    "({} * np.linspace(0, 1, 160))",
]
OUTER_TEMPLATES = ["np.tanh({})", "np.where({} > 0, {}, z)", "center({})", "({} - {}.mean())"]


def fit_single_dataset(formula, data):
    y, design = formulaic.model_matrix(formula, data, context={"pd": pd})
    return sm.OLS(y.astype(float), design.astype(float)).fit()


def assert_equals_separate_fits(formula, imp=IMP):
    pooled, expected = imp.fit(formula), mk.pool(fit_single_dataset(formula, data) for data in imp)
    assert pooled.terms == expected.terms
    assert_allclose(pooled.Q, expected.Q, rtol=1e-6, atol=1e-9)
    assert_allclose(pooled.variances, expected.variances, rtol=1e-6)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.sampled_from(TEMPLATES), st.sampled_from(OUTER_TEMPLATES), st.sampled_from("xz"))
def test_composed_term_equals_separate_fits(inner, outer, column):
    term = outer.replace("{}", f"({inner})".replace("{}", column))
    assert_equals_separate_fits(f"y ~ I({term} + x * weight)")


@pytest.mark.parametrize(
    "formula",
    [
        *(f"y ~ I({template.replace('{}', 'x')})" for template in TEMPLATES),
        "x.rank() ~ z",
        "scale(x) ~ z.rank()",
        "y ~ x + z.rank() + bs(weight, df=4)",
        "y ~ x * poly(z, 2)",
        "y ~ poly(x, 3) * g",
        "y ~ cr(x, df=4, constraints='center')",
        "y ~ C(pd.qcut(x, 3, labels=False))",
        "y ~ C(x > x.median()) + C(site)",
        "y ~ C(np.digitize(x, [-1, 1]), contr.sum)",
        "y ~ Q('x') + I(Q('x') ** 2)",
        "y ~ x + site.astype(str)",
    ],
)
def test_formula_equals_separate_fits(formula):
    assert_equals_separate_fits(formula)


def test_term_can_read_a_repeated_index():
    imp = mk.Imputations(DATA.set_axis(DATA["site"].to_numpy()), IMP.imputed)
    expected = IMP.fit("y ~ I(x.groupby(site).transform('mean')) * g")
    assert_allclose(imp.fit("y ~ I(x.groupby(level=0).transform('mean')) * g").Q, expected.Q)


@pytest.mark.parametrize(
    "name, formula",
    [
        ("rank", "y.rank() ~ x.rank() + z"),
        ("scale", "y ~ scale(x) + z"),
        ("poly", "y ~ poly(x, 2)"),
        ("basis_spline", "y ~ bs(x, df=5)"),
    ],
)
def test_term_that_depends_on_the_dataset_matches_r(name, formula):
    summary, expected = IMP.fit(formula).summary(), load_reference("model_classes")[name]
    for column in ("estimate", "std_error", "df"):
        assert_allclose(summary[column], expected[column], rtol=1e-7)


@pytest.mark.parametrize("spline", ["cr(x, df=4)", "cc(x, df=4)"])
def test_cubic_spline_beside_an_intercept_spans_the_same_model(spline):
    pooled = IMP.fit(f"y ~ {spline}")
    assert len(pooled.terms) == 4
    assert_allclose(
        pooled.r2[:, 0], [fit_single_dataset(f"y ~ 0 + {spline}", d).rsquared for d in IMP]
    )


def test_complete_cases_compute_terms_from_the_complete_rows():
    formula = "y.rank() ~ center(z) + bs(x, df=4)"
    expected = fit_single_dataset(formula, DATA.dropna()).params
    assert_allclose(mk.complete_cases(formula, DATA).summary()["estimate"], expected)


@pytest.mark.parametrize(
    "formula, message",
    [
        ("y ~ x.shift()", r"x.shift\(\).*not a finite number"),
        ("y ~ pd.cut(x, [-1, 0, 1])", "no level in some rows"),
        ("y ~ C(g.shift()) + x", "no level in some rows"),
        ("y ~ pd.qcut(x, 3)", "not in every fit.*labels=False"),
        ("y ~ custom(x)", "'custom' is not defined.*not your own"),
        ("y ~ x.mean()", "one value for each row"),
        ("y ~ np.where(x > 0, 'high', 'low')", r"inside C\(...\)"),
        pytest.param(f"y ~ I({'+'.join('x' * 900)})", "nests too many", id="deep"),
        ("poly(y, 2) ~ x", "2 levels or columns"),
    ],
)
def test_term_without_a_value_in_every_row_and_dataset_is_rejected(formula, message):
    with pytest.raises(ValueError, match=message):
        IMP.fit(formula)


@pytest.mark.parametrize("term", ["x.rank()", "I(z - z.mean())", "x.clip(upper=x.quantile(0.99))"])
@pytest.mark.parametrize(
    "call",
    [
        lambda formula: mk.impute(DATA, formula=formula),
        lambda formula: mk.fit_joint(formula, DATA),
    ],
)
def test_row_by_row_model_rejects_a_term_that_reads_other_rows(call, term):
    with pytest.raises(ValueError, match="depends on other rows"):
        call(f"y ~ {term}")


@pytest.mark.parametrize("term", ["bs(x, df=4)", "cr(x, df=4)", "x.map(lambda v: v * abs(v))"])
def test_compatible_imputation_accepts_splines_and_row_wise_functions(term):
    imp = mk.impute(DATA[["y", "x"]], formula=f"y ~ {term}", m=2, iterations=2, seed=1)
    assert np.isfinite(imp.fit(f"y ~ {term}").summary()).all(axis=None)


LABELS = [0, 1, 2, -1, 0.5, True, ("a", 1), "Intercept", "C", "I", "np", "log", "center", "class"]
LABELS += ["a b", "a.b", "a", "a:b", "it's", "é", "a~b", "2nd", "Q", "_column_0_", "df", "None"]


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from(LABELS), min_size=4, max_size=4, unique=True),
    st.sampled_from(["`{}`", "Q({!r})"]),
    st.sampled_from(
        ["{} ~ {} * {} + {}", "{} ~ .", "I({}) ~ center({}) + np.exp({}) + C({})", "{} ~ {}.rank()"]
    ),
)
def test_result_does_not_depend_on_labels(labels, quoting, template):
    names = ["y", "x", "z", "g"]
    data = DATA[names].set_axis(pd.Index(labels, dtype=object, tupleize_cols=False), axis=1)
    formula = template.format(*(quoting.format(str(label)) for label in labels))
    pooled = mk.Imputations(data, {labels[1]: IMP.imputed["x"]}).fit(formula)
    assert len(set(pooled.terms)) == len(pooled.terms)
    assert_allclose(
        pooled.Q, mk.Imputations(DATA[names], IMP.imputed).fit(template.format(*names)).Q
    )


def test_bare_label_can_share_its_name_with_a_function_or_an_argument():
    data = DATA.rename(columns={"z": "C", "weight": "np", "time": "df", "count": "a.b"})
    pooled = mk.Imputations(data, IMP.imputed).fit(
        "y ~ C + C(g) + np.log(np) + bs(df, df=3) + a.b.abs()"
    )
    expected = IMP.fit("y ~ z + C(g) + np.log(weight) + bs(time, df=3) + count.abs()")
    assert_allclose(pooled.Q, expected.Q)


def test_integer_labels_give_one_term_each():
    data = DATA[["y", "x", "z"]].set_axis(range(3), axis=1)
    assert mk.impute(data, m=2).fit("`0` ~ `1` + `2`").terms == ("Intercept", "1", "2")


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize(
    "formula, family",
    [
        ("y ~ x + I(x**2)", "gaussian"),
        ("binary ~ bs(x, df=4)", "binomial"),
        ("count ~ cr(x, df=3)", "poisson"),
    ],
)
def test_tests_do_not_depend_on_units(formula, family, unit):
    scaled = mk.Imputations(DATA.assign(x=DATA["x"] * unit), {"x": IMP.imputed["x"] * unit})
    results = []
    for imp in (IMP, scaled):
        full, reduced = imp.fit(formula, family), imp.fit(f"{formula.split()[0]} ~ 1", family)
        tests = [mk.compare(full, reduced, method).statistic for method in ("D1", "D2", "D3")]
        results.append([*full.summary()["statistic"], *tests])
    assert_allclose(*results, rtol=1e-6)


def test_integer_power_does_not_overflow():
    imp = mk.Imputations(DATA.assign(large=DATA["site"] * 10**9), IMP.imputed)
    assert_allclose(imp.fit("y ~ x + I(large**3)").r2, imp.fit("y ~ x + I(site**3)").r2)


@pytest.mark.parametrize("method", ["D1", "D2", "D3"])
def test_comparison_needs_the_same_imputations_by_either_route(method):
    full, expected = IMP.fit("y ~ x + z"), IMP.fit("y ~ x")
    reduced = mk.pool(smf.ols("y ~ x", data).fit() for data in IMP)
    assert mk.compare(full, reduced, method).p_value == pytest.approx(
        mk.compare(full, expected, method).p_value
    )
    with pytest.raises(ValueError, match="differ in the values of 'x'"):
        mk.compare(full, mk.impute(DATA, m=5, seed=1).fit("y ~ x"), method)


def test_overdispersed_poisson_fit_prints_its_dispersion():
    fits = [smf.glm("count ~ x", data, family=sm.families.Poisson()).fit() for data in IMP]
    dispersion = np.mean([fit.pearson_chi2 / fit.df_resid for fit in fits])
    assert f"{dispersion:.3g} times the Poisson" in repr(IMP.fit("count ~ x", "poisson"))
    assert "overdispersed" in repr(mk.complete_cases("count ~ x", DATA, "poisson"))
    assert "overdispersed" not in repr(IMP.fit("event ~ x", "poisson"))


def test_pooled_fit_survives_pickling():
    fits = IMP.fit("y ~ bs(x, df=4) + C(g)"), IMP.fit("y ~ C(g)")
    assert mk.compare(*pickle.loads(pickle.dumps(fits)), "D3") == mk.compare(*fits, "D3")


@pytest.mark.parametrize(
    "right",
    [
        *("C(id)", "name", "C(id % 100) : C(id // 100)", "bs(x0, df=1000000)", "poly(x0, 5000)"),
        "*".join(f"x{j}" for j in range(20)),
        ":".join(f"C(x{j})" for j in range(20)),
        "(x0 + x1) ** 40",
        ". ** 3",
    ],
)
def test_formula_past_the_term_limit_is_rejected(right):
    ids = np.arange(5000)
    data = pd.DataFrame({f"x{j}": ids % 2 for j in range(20)})
    data = data.assign(y=ids, id=ids, name=[f"p{i}" for i in ids])
    with pytest.raises(ValueError, match="the limit of"):
        mk.complete_cases(f"y ~ {right}", data)
