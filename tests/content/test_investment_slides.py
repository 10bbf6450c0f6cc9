"""The investment figures of Gill's "Handling Missing Data for Regression Models" (lecture 4)."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import missingkit as mk

FORMULA = "investment ~ trend + gnp + interest + inflation"
M = 10

# The slides' multiple imputation. Terms: Intercept, trend, gnp, interest, inflation.
ESTIMATE = np.array([-0.387215446, -0.011858096, 0.546190553, -0.005146479, 0.003709159])
B = np.array([3.982399e-04, 7.837802e-07, 4.919964e-04, 2.755307e-07, 8.322247e-07])
W = np.array([3.536579e-03, 4.533230e-06, 3.898968e-03, 2.210504e-06, 5.047015e-06])
STD_ERROR = [0.063044769, 0.002322798, 0.066634554, 0.001585430, 0.002441815]
LAMBDA = [0.1102147, 0.1597954, 0.1218865, 0.1205782, 0.1535351]
PRINTED_DF = [29.39766, 20.95260, 26.63908, 26.91547, 21.65926]
CLOSING_DF = [8.880183, 8.324535, 8.751254, 8.765773, 8.395695]

# Medians over many runs of R's mice 3.19 with m = 10, by the number of donors.
MICE = {
    (1, "estimate"): "-0.375 -0.0112 0.532 -0.0056 0.00454",
    (1, "std_error"): "0.0588 0.00219 0.0622 0.00149 0.00223",
    (5, "estimate"): "-0.341 -0.0110 0.501 -0.00311 0.00237",
    # Sets of ten out of 2,007 chains of mice.impute.pmm, which are worth about 200 runs.
    (5, "std_error"): "0.125 0.00479 0.129 0.00350 0.00421",
}
RUNS = 200


def parse_printed_values(printed):
    """Return the printed values, and half a unit in the last place of each."""
    figures = [Decimal(text) for text in printed.split()]
    halves = [10.0 ** figure.as_tuple().exponent / 2 for figure in figures]
    return np.array(figures, dtype=float), np.array(halves)


def assert_every_digit(values, printed):
    figures, rounding = parse_printed_values(printed)
    np.testing.assert_array_less(abs(np.asarray(values) - figures), rounding)


def pool_slide_estimates(df_complete):
    """Pool ten synthetic results that have exactly the slides' mean, B and W."""
    estimates = ESTIMATE + np.outer(stats.zscore(np.arange(M), ddof=1), np.sqrt(B))
    return mk.pool_estimates(estimates, np.tile(W, (M, 1)), df_complete=df_complete).summary()


@pytest.fixture(scope="module")
def runs():
    """Pooled tables from many seeds, indexed by donors, seed and term."""
    data = mk.load_dataset("investment_missing")
    imputations = {
        (donors, seed): mk.impute(data, M, "pmm", iterations=5, seed=seed, donors=donors)
        for donors in (1, 5)
        for seed in range(RUNS)
    }
    return pd.concat({key: imp.fit(FORMULA).summary() for key, imp in imputations.items()})


def get_values_by_seed(runs, donors, column):
    return runs.loc[donors, column].to_numpy().reshape(RUNS, 5)


def test_four_of_75_cells_are_deleted():
    full, data = mk.load_dataset("investment"), mk.load_dataset("investment_missing")
    missing_mask = data.isna().stack()
    assert data.size == 75
    assert list(missing_mask[missing_mask].index) == [
        (1968, "investment"),
        (1975, "inflation"),
        (1976, "gnp"),
        (1980, "interest"),
    ]
    pd.testing.assert_frame_equal(data.fillna(full), full)


@pytest.mark.parametrize(
    ("name", "estimates", "std_errors", "overall", "p_values"),
    [
        (
            "investment",
            "-0.5091 -0.01658 0.6704 -0.002326 -0.00009401",
            "0.05513 0.001972 0.05500 0.001219 0.001347",
            "0.006714 10 0.9724 0.9614 88.19",
            "0.085 0.946",
        ),
        (
            "investment_missing",
            "-0.4459603 -0.0144363 0.6032710 -0.0031976 0.0023307",
            "0.0324644 0.0012779 0.0332504 0.0007746 0.0009748",
            "0.002866 6 0.9959 0.9931 362.5",
            "0.006 0.054",
        ),
    ],
    ids=["full data", "complete cases"],
)
def test_least_squares_matches_every_digit(name, estimates, std_errors, overall, p_values):
    data = mk.load_dataset(name)
    summary = mk.complete_cases(FORMULA, data).summary()
    assert_every_digit(summary["estimate"], estimates)
    assert_every_digit(summary["std_error"], std_errors)
    assert_every_digit(summary.loc[["interest", "inflation"], "p_value"], p_values)

    fit = smf.ols(FORMULA, data.dropna()).fit()
    figures = [fit.scale**0.5, fit.df_resid, fit.rsquared, fit.rsquared_adj, fit.fvalue]
    assert_every_digit(figures, overall)


def test_standard_errors_and_lambda_follow_from_b_and_w():
    summary = pool_slide_estimates(10)
    assert_allclose(summary["std_error"], STD_ERROR, rtol=1e-6)
    assert_allclose(summary["lambda"], LAMBDA, rtol=1e-6)


def test_slide_fmi_omits_finite_df_term():
    summary = pool_slide_estimates(10)
    term = (1 - np.array(LAMBDA)) * 2 / (summary["df"] + 3)
    assert_allclose(summary["fmi"], LAMBDA + term, rtol=1e-6)


def test_printed_df_have_one_where_rubin_has_m():
    r = pool_slide_estimates(np.inf)["riv"]
    assert_allclose((M - 1) * (1 + 1 / (M * r)) ** 2, PRINTED_DF, rtol=1e-6)


def test_corrected_df():
    assert_every_digit(pool_slide_estimates(np.inf)["df"], "740.9 352.5 605.8 619.0 381.8")
    assert_every_digit(pool_slide_estimates(10)["df"], "7.453 6.969 7.340 7.353 7.031")


def test_slide_p_values_are_one_sided():
    """They come from another run, so they can only be nearer to one tail than to two."""
    printed, rounding = parse_printed_values("0.000001 0.000025 0.000000 0.001627 0.071848")
    one_tail = stats.t.sf(abs(pool_slide_estimates(10)["statistic"]), PRINTED_DF)
    assert np.all(abs(printed - one_tail) < rounding + one_tail / 4)


def test_closing_summary_follows_another_formula():
    summary = pool_slide_estimates(np.inf)
    lam = summary["lambda"]
    df = 10 / ((1 - lam / (M + 1)) / (1 - lam) + 10 / summary["df"])
    assert_allclose(df, CLOSING_DF, rtol=1e-6)
    p_values = 2 * stats.t.sf(abs(summary["statistic"]), df)
    assert_every_digit(p_values, "1.80e-4 8.17e-4 2.16e-5 0.0104 0.165")


@pytest.mark.parametrize(("donors", "column"), MICE)
def test_matching_has_the_medians_of_mice(runs, donors, column):
    """Allow for rounding, and for four Monte Carlo errors of a difference of two medians."""
    values = get_values_by_seed(runs, donors, column)
    medians, rounding = parse_printed_values(MICE[donors, column])
    error = np.sqrt(2) * np.sqrt(np.pi / 2) * values.std(axis=0, ddof=1) / np.sqrt(RUNS)
    np.testing.assert_array_less(abs(np.median(values, axis=0) - medians), 4 * error + rounding)


def test_five_donor_estimate_range_matches_mice(runs):
    """95% of mice's runs lie in these ranges. Allow four standard errors of the difference."""
    low, _ = parse_printed_values("-0.376 -0.0126 0.451 -0.00455 0.00122")
    high, _ = parse_printed_values("-0.292 -0.0088 0.534 -0.00138 0.00393")
    values = get_values_by_seed(runs, 5, "estimate")
    inside = np.mean((low <= values) & (values <= high), axis=0)
    assert_allclose(inside, 0.95, atol=4 * np.sqrt(2 * 0.95 * 0.05 / RUNS))


def test_five_donors_span_the_standard_errors_of_another_mice_study(runs):
    """Its run count is unknown, so its medians need only lie in the central 95% of these runs."""
    medians, _ = parse_printed_values("0.131 0.00497 0.135 0.00358 0.00423")
    low, high = np.quantile(get_values_by_seed(runs, 5, "std_error"), [0.025, 0.975], axis=0)
    assert np.all((low < medians) & (medians < high))


def test_five_donors_about_double_the_standard_errors_of_one(runs):
    one, five = (
        np.median(get_values_by_seed(runs, donors, "std_error"), axis=0) for donors in (1, 5)
    )
    assert np.all(np.round(five / one) == 2)
