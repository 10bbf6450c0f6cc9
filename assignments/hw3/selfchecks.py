"""Self-checks for homework 3: one small example for each question."""

import numpy as np
import pandas as pd

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_option,
    numbers,
    require,
)

BANS = [
    "missingkit.pool",
    "missingkit.pool_estimates",
    "missingkit.Pooled",
    "missingkit.Imputations",
    "missingkit.compare",
    "missingkit.rules",
    "missingkit.analysis.fit_imputations",
    "statsmodels.imputation",
]
ROUNDING_TOLERANCE = Tolerance(relative=1e-4, reason="the expected values are rounded")

ESTIMATES = np.array([[1.0, 10.0], [2.0, 14.0], [6.0, 12.0]])
STD_ERRORS = np.array([[1.0, 2.0], [1.0, 2.0], [2.0, 2.0]])


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 4, {section}", bans=BANS)


estimate = create_question("estimate", "The pooled estimate", "Rubin's rules")


@estimate.check()
def check_three_imputations(student, rng):
    hint = "The rows [1, 10], [2, 14] and [6, 12] are three imputations of two terms."
    expect(student.pooled_estimate(ESTIMATES), np.array([3, 12]), hint=hint)
    expect(
        student.pooled_estimate(ESTIMATES[:, 0]), 3, hint="The flat array [1, 2, 6] is one term."
    )


variances = create_question("variances", "The three variances", "Rubin's rules")


@variances.check()
def check_one_term_then_two(student, rng):
    expect(
        student.pooled_variances(ESTIMATES[:, 0], STD_ERRORS[:, 0]),
        (2, 7, 34 / 3),
        hint="Work out (W, B, T) on paper for estimates 1, 2, 6 with standard errors 1, 1, 2.",
    )
    expect(
        student.pooled_variances(ESTIMATES, STD_ERRORS),
        (np.array([2, 4]), np.array([7, 4]), np.array([34 / 3, 28 / 3])),
        hint="With two terms, each of W, B and T has one entry for each column.",
    )


rubin = create_question("rubin", "Rubin's degrees of freedom", "Degrees of freedom")


@rubin.check()
def check_first_exercise(student, rng):
    expect(
        student.rubin_df(1.0, 1.0, 3), 6.125, hint="W = B = 1, m = 3 is the lecture's exercise 1."
    )
    expect(
        student.rubin_df(np.array([1.0, 4.0]), np.array([1.0, 3.0]), 3),
        np.array([6.125, 8]),
        hint="With W = [1, 4] and B = [1, 3], return one value for each term.",
    )


barnard = create_question("barnard", "Barnard and Rubin's degrees of freedom", "Degrees of freedom")


@barnard.check()
def check_ten_complete_df(student, rng):
    expect(
        student.barnard_rubin_df(np.array([1.0, 4.0]), np.array([1.0, 3.0]), 3, 10),
        np.array([2.277786, 2.767296]),
        tolerance=ROUNDING_TOLERANCE,
        hint="The example has W = [1, 4], B = [1, 3], m = 3 and df_complete = 10.",
    )
    hint = "W = B = 1, m = 3 and df_complete = 10 are plain numbers, not arrays."
    expect(
        student.barnard_rubin_df(1.0, 1.0, 3, 10), 2.277786, tolerance=ROUNDING_TOLERANCE, hint=hint
    )


interval = create_question("interval", "The interval", "Intervals and p-values")


@interval.check()
def check_ninety_percent(student, rng):
    hint = "The example is a 90% interval around 2, with T = 7/3 and df = 6.125."
    low, high = -0.957443, 4.957443
    expect(
        student.interval(2.0, 7 / 3, 6.125, 0.9),
        (low, high),
        tolerance=ROUNDING_TOLERANCE,
        hint=hint,
    )
    expect(
        student.interval(np.full(3, 2.0), np.full(3, 7 / 3), np.full(3, 6.125), 0.9),
        (np.full(3, low), np.full(3, high)),
        tolerance=ROUNDING_TOLERANCE,
        hint="Given arrays, return an array of lower limits and an array of upper limits.",
    )


regression = create_question(
    "regression", "Pool the investment regression", "Intervals and p-values"
)


@regression.check()
def check_six_rows(student, rng):
    datasets = [
        pd.DataFrame({"x": range(6), "y": [1, 3, 2, 5, 4, last]}) for last in (5.0, 6.5, 8.0)
    ]
    actual = student.pool_regression(datasets, "y ~ x")
    expected = {
        "estimate": [1.190476, 0.957143],
        "std_error": [0.865600, 0.362061],
        "df": [2.380748, 1.305849],
        "conf_low": [-2.017502, -1.738056],
        "conf_high": [4.398454, 3.652342],
    }
    require(
        isinstance(actual, pd.DataFrame) and set(expected) <= set(actual.columns),
        "Return a DataFrame with the columns estimate, std_error, df, conf_low and conf_high.",
    )
    require(set(actual.index) == {"Intercept", "x"}, "For y ~ x, the rows are Intercept and x.")
    for column, values in expected.items():
        hint = f"Look at your {column} column. The example fits y ~ x to 3 datasets of 6 rows."
        expect(
            actual.loc[["Intercept", "x"], column],
            np.array(values),
            tolerance=ROUNDING_TOLERANCE,
            hint=hint,
        )


combination = create_question("combination", "A combination of coefficients", "Rubin's rules")


@combination.check()
def check_first_plus_twice_the_second(student, rng):
    estimates = np.array([[1.0, 2.0], [2.0, 2.0], [3.0, 5.0]])
    covariances = np.array([[[1.0, -0.5], [-0.5, 2.0]]] * 3)
    expect(
        student.pool_combination(estimates, covariances, np.array([1.0, 2.0]), 20),
        (8, 5.686241, 1.786071),
        tolerance=ROUNDING_TOLERANCE,
        hint="The example has estimates [1, 2], [2, 2] and [3, 5], each with covariance matrix "
        "[[1, -0.5], [-0.5, 2]]. The weights are [1, 2] and df_complete is 20.",
    )


correlation = create_question("correlation", "A correlation", "Rubin's rules")


@correlation.check()
def check_three_negative_correlations(student, rng):
    expect(
        student.pool_correlation(np.array([-0.5, -0.7, -0.8]), 28, 0.9),
        (-0.684964, -0.928406, -0.030085),
        tolerance=ROUNDING_TOLERANCE,
        hint="The example pools -0.5, -0.7 and -0.8, with n = 28 and level = 0.9.",
    )


recover = create_question("recover", "The rules run backwards", "Degrees of freedom")


@recover.check()
def check_infinite_complete_df(student, rng):
    expect(
        student.recover_variances(8**0.5, 8.0, 3, np.inf),
        (4, 3),
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) The example has std_error = sqrt(8), df = 8, m = 3 and df_complete = np.inf.",
    )


@recover.check()
def check_finite_complete_df(student, rng):
    expect(
        student.recover_variances(8**0.5, 2.7672955975, 3, 10),
        (4, 3),
        tolerance=ROUNDING_TOLERANCE,
        hint="(b) The example has std_error = sqrt(8), df = 2.7673, m = 3 and df_complete = 10.",
    )


jackknife = create_question("jackknife", "How much of a p-value is luck?", "How many imputations")


@jackknife.check()
def check_four_imputations(student, rng):
    expect(
        student.leave_one_out(np.array([-1, -2, -3, -2.5]), np.array([1, 1, 1.5, 0.5]), 20),
        np.array([0.067134, 0.257740, 0.209703, 0.287762]),
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) The example has estimates -1, -2, -3, -2.5, standard errors 1, 1, 1.5, 0.5, "
        "and df_complete = 20.",
    )


@jackknife.check()
def check_four_values(student, rng):
    expect(
        student.jackknife_error(np.array([0.02, 0.04, 0.06, 0.08])),
        0.0387298,
        tolerance=ROUNDING_TOLERANCE,
        hint="(b) The example's values are 0.02, 0.04, 0.06 and 0.08.",
    )


DF_OPTIONS = ["Rubin", "Barnard-Rubin", "complete"]
audit = create_question("audit", "Audit a manuscript", "How many imputations")


@audit.check()
def check_audit_form(student, rng):
    for name in "missing_proportion", "error_cv", "required_m":
        numbers(student[name])
    expect_option(student["reported_df"], DF_OPTIONS)
