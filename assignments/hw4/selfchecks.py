"""Self-checks for homework 4: one small example for each question."""

import numpy as np
import pandas as pd
from scipy import stats

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_distribution,
    expect_independent_draws,
    expect_option,
    expect_share,
    expect_uses_rng,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit"]
ROUNDING_TOLERANCE = Tolerance(relative=1e-4, reason="the expected values are rounded")

Y = np.array([3.0, 0.0, 2.0, 4.0, 1.0, 8.0])
X = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0], [1.0, 3.0], [1.0, 4.0], [1.0, 5.0]])
QUADRATIC = np.vander(X[:, 1], 3, increasing=True)  # three columns, to check shapes
EXAMPLE = "The example has y = 3, 0, 2, 4, 1, 8 at x = 0, 1, ..., 5."


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 5, {section}", bans=BANS, seconds=30)


def expect_t(draws, df, center, scale, what):
    hint = f"{what} should follow a t distribution with {df} df, center {center} and scale {scale}."
    expect_distribution(draws, stats.t(df, center, scale), hint=f"{EXAMPLE} {hint}")


def expect_dataset(actual, expected, hint):
    require(
        isinstance(actual, pd.DataFrame) and set(actual.columns) == set(expected),
        f"Return a DataFrame with the columns {', '.join(expected)}.",
    )
    require(
        list(actual.index) == [40, 10, 30, 20], "Keep the dataset's index: here 40, 10, 30, 20."
    )
    for column, values in expected.items():
        expect(
            actual[column],
            np.array(values),
            tolerance=ROUNDING_TOLERANCE,
            hint=f"Column {column}: {hint}",
        )


def impute_by_sum(y, x_observed, x_missing, rng):
    """Return the mean of y plus each row's sum, which can be checked on paper."""
    return np.mean(y) + np.sum(x_missing, axis=1)


def add_noise(y, x_observed, x_missing, rng):
    """A random method, to check that `rng` reaches it."""
    return impute_by_sum(y, x_observed, x_missing, rng) + rng.normal(size=len(x_missing))


METHOD_HINT = "the example's method returns the mean of y plus the sum of each row of x_missing."

posterior = create_question("posterior", "Draws from the posterior", "One column: a Bayesian draw")


@posterior.check()
def check_six_points(student, rng):
    actual = student.draw_posterior(Y, X, 3000, rng)
    require(
        isinstance(actual, tuple | list) and len(actual) == 2, "Return the tuple (betas, sigmas)."
    )
    betas, sigmas = numbers(actual[0], (3000, 2)), numbers(actual[1], (3000,))
    expect_share(sigmas < 2.8436, 0.5, hint=f"{EXAMPLE} The median of sigma should be 2.8436.")
    expect_t(betas[:, 1], 4, 0.8571, 0.6227, "The slope")
    expect_t(betas @ [1, 2.5], 4, 3.0000, 1.0635, "The line's height at x = 2.5")
    expect_independent_draws(np.column_stack([betas, sigmas]))
    actual = expect_uses_rng(student.draw_posterior, Y, QUADRATIC, 5, rng)
    numbers(actual[0], (5, 3))


distance = create_question("distance", "Nearer donors more often", "Predictive mean matching")


@distance.check()
def check_three_distances(student, rng):
    expect(
        student.compute_donor_probabilities(np.array([0.0, 3.0, 4.0]), 2.0, 3.0),
        np.array([0.1, 0.8, 0.1]),
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) The example has fitted = 0, 3, 4, a prediction of 2 and a power of 3.",
    )


@distance.check()
def check_two_exact_matches(student, rng):
    expect(
        student.compute_donor_probabilities(np.array([2.0, 5.0, 2.0]), 2.0, 3.0),
        np.array([0.5, 0, 0.5]),
        hint="(b) The example has fitted = 2, 5, 2 and a prediction of 2.",
    )


@distance.check()
def check_one_missing_value(student, rng):
    actual = numbers(
        student.impute_by_distance(Y, X, np.array([[1, 3.2]]), 2.0, 1000, rng), (1000, 1)
    )
    expect_share(
        actual == Y,
        np.array([0.0546, 0.0935, 0.1837, 0.2666, 0.2346, 0.1671]),
        hint=f"(c) {EXAMPLE} Compare the donor proportions at x = 3.2, with power 2.",
    )
    expect_independent_draws(actual)
    arguments = Y, QUADRATIC, QUADRATIC[:4] + [0, 0.1, 0], 0.5, 10, rng
    numbers(expect_uses_rng(student.impute_by_distance, *arguments), (10, 4))


@distance.check()
def check_two_equal_rows(student, rng):
    rows = np.array([[1, 3.2], [1, 3.2]])
    actual = numbers(student.impute_by_distance(Y, X, rows, 8.0, 500, rng), (500, 2))
    expect_share(
        actual[:, 0] == actual[:, 1],
        0.9385,
        hint=f"(c) {EXAMPLE} Two rows at x = 3.2 share each beta, and draw their donors "
        "independently. With power 8, how often they get the same donor:",
    )


sweep = create_question("sweep", "One iteration, with chosen predictors", "The chained loop")


@sweep.check()
def check_four_rows(student, rng):
    columns = {"a": [1.0, 2.0, 3.0, 5.0], "b": [2.0, 4.0, 6.0, 0.0], "c": [7.0, 7.0, 8.0, 9.0]}
    dataset = pd.DataFrame(columns, index=[40, 10, 30, 20])
    missing_mask = pd.DataFrame(False, dataset.index, dataset.columns)
    missing_mask.loc[[30, 20], "a"] = missing_mask.loc[20, "b"] = True
    arguments = dataset, missing_mask, {"a": ["b", "c"], "b": ["a"]}, impute_by_sum, rng
    expect_dataset(
        student.run_iteration(*arguments),
        columns | {"a": [1, 2, 16.5, 21.5], "b": [2, 4, 6, 10]},
        f"{METHOD_HINT} It starts from a = 1, 2, (3), (5), b = 2, 4, 6, (0) and c = 7, 7, 8, 9, "
        "with the missing values in brackets. b and c predict a, and a predicts b.",
    )
    require(
        not student.run_iteration.changes_input(*arguments),
        "You changed an argument. Work on a copy.",
    )
    expect_uses_rng(student.run_iteration, *arguments[:3], add_noise, rng)


passive = create_question("passive", "The chained loop, with a derived column", "The chained loop")


@passive.check()
def check_two_iterations(student, rng):
    columns = {"girth": [1, 3, np.nan, np.nan], "weight": [10, 20, 30, np.nan], "height": 200.0}
    arguments = pd.DataFrame(columns, index=[40, 10, 30, 20]), impute_by_sum, 2, rng
    expect_dataset(
        student.impute_with_bmi(*arguments),
        {
            "weight": [10, 20, 30, 702.75],
            "height": [200, 200, 200, 200],
            "bmi": [2.5, 5, 7.5, 175.6875],
            "girth": [1, 3, 240.5, 1081.4375],
        },
        f"{METHOD_HINT} It iterates twice on girth = 1, 3, NaN, NaN, weight = 10, 20, 30, NaN "
        "and height = 200.",
    )
    changed = student.impute_with_bmi.changes_input(*arguments)
    require(not changed, "You changed `data`. Work on a copy.")
    expect_uses_rng(student.impute_with_bmi, arguments[0], add_noise, 2, rng)


comparison = Question(
    "comparison",
    "Compare three methods",
    lecture="Lecture 5, Predictive mean matching",
    form_only=True,
)


@comparison.check()
def check_comparison_form(student, rng):
    numbers(student["comparison", "a"])
    expect_option(student["comparison", "b"], ["toward zero", "away from zero", "not at all"])
    expect_option(
        student["comparison", "c"],
        ["trace plots", "density plots", "held-out values"],
    )
    numbers(student["comparison", "d"])


diagnosis = Question(
    "diagnosis",
    "Review a colleague's imputation",
    lecture="Lecture 5, Check 1: have the chains converged?",
    form_only=True,
)


@diagnosis.check()
def check_diagnosis_form(student, rng):
    expect_option(student["diagnosis", "a"], ["good mixing", "slow mixing", "a constant value"])
    expect_option(
        student["diagnosis", "b"],
        ["more imputations", "more iterations", "passive imputation", "another seed"],
        several=True,
    )
    expect_option(student["diagnosis", "c"], ["for", "against", "neither"])
