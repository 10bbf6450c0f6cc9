"""Self-checks for homework 7: one small example for each question."""

import numpy as np
import pandas as pd

from missingkit.course.checks import (
    Question,
    expect,
    expect_choice,
    expect_mean,
    expect_option,
    expect_share,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit"]
MODIFIED_INPUT = "Your function modifies its arguments. Work on a copy."
NAN = np.nan


def create_question(name, title, lecture, form_only=False):
    return Question(name, title, lecture=lecture, bans=BANS, form_only=form_only)


identity = create_question("identity", "Deduce before you draw", "Lecture 11, Derived variables")


@identity.check()
def check_five_rows(student, rng):
    columns = np.array([[2, 2, NAN, NAN, 2], [80, NAN, 45, NAN, 81], [NAN, 25, 20, 30, 20]])
    expected = np.array([[2, 2, 1.5, NAN, 2], [80, 100, 45, NAN, 81], [20, 25, 20, 30, 20]])
    hint = "The first three rows each lack one value. The last two must stay as they are."
    expect(student.solve_bmi(*columns), tuple(expected), hint=hint)
    require(not student.solve_bmi.changes_input(*columns), MODIFIED_INPUT)


skip = create_question("skip", "A skip pattern", "Lecture 11, Skip patterns")


@skip.check()
def check_two_donors(student, rng):
    amount, asked = np.r_[0, NAN, 3, 8, np.full(40, NAN)], np.arange(44) >= 2
    completed = numbers(student.impute_skipped.repeat(100, amount, asked, rng), (100, 44))
    require(np.all(completed[:, :4] == [0, 0, 3, 8]), "The first four rows must be 0, 0, 3 and 8.")
    require(np.isin(completed[:, 4:], [3, 8]).all(), "The only donors have the values 3 and 8.")
    hint = "With two donors, half of the calls should give every missing row the same value."
    expect_share(np.ptp(completed[:, 4:], axis=1) == 0, 0.5, hint=hint)
    expect_uses_rng(student.impute_skipped, amount, asked, rng)
    require(not student.impute_skipped.changes_input(amount, asked, rng), MODIFIED_INPUT)


scale = create_question("scale", "How much of a total is unknown?", "Lecture 11, Scale items")


@scale.check()
def check_three_items(student, rng):
    expect(
        student.compute_unknown_proportion(1 + np.eye(3), np.array([True, False, True])),
        1 / 3,
        hint="Three items have variance 2 and covariance 1, and only the second is observed.",
    )


predictors = create_question("predictors", "Choose the predictors", "Lecture 11, Many predictors")


@predictors.check()
def check_seven_rows(student, rng):
    data = pd.DataFrame(
        {
            "y": [1, 2, 3, 4, NAN, NAN, NAN],
            "x": [1, 0, 0, 1, 1, 0, 1],
            "a": [1, 3, 2, 3, 2, 3, 2],
            "b": [9, 7, 6, 2, 5, 6, 7],
            "c": [1, 0, 0, 1, 8, 9, 7],
            "d": [2, 4, 6, 8, NAN, NAN, 5],
        }
    )
    hint = "Expected x (required), b (predicts y) and c (predicts missingness). d is not usable."
    expect_choice(student.select_predictors(data, "y", ["x"], 2), ["x", "b", "c"], list(data), hint)


components = create_question("components", "Variance components", "Lecture 12, Pupils in schools")


@components.check()
def check_two_clusters(student, rng):
    y, cluster = np.array([1, 6, 3, 7, 8, NAN, NAN]), np.array([4, 9, 4, 9, 9, 4, 2])
    hint = "The clusters are (1, 3) and (6, 7, 8), so N = 5, J = 2, MSB = 30 and n0 = 2.4."
    expect(student.estimate_components(y, cluster), (215 / 18, 4 / 3), hint=hint)


two_level = create_question("two_level", "A two-level draw", "Lecture 12, A two-level draw by hand")


@two_level.check()
def check_identical_clusters(student, rng):
    y, cluster = np.tile([16, NAN, NAN], 1500), np.arange(1500).repeat(3)
    arguments = y, np.full(4500, 10.0), cluster, 4.0, 4.0
    completed = numbers(student.impute_two_level(*arguments, rng), (4500,)).reshape(1500, 3)
    require(np.allclose(completed[:, 0], 16), "Keep the observed values.")
    setting = "With a prediction of 10, one observed value of 16, and tau2 = sigma2 = 4, "
    expect_mean(completed[:, 1], 13, 6**0.5, hint=setting + "a draw has mean 13.")
    expect_variance(completed[:, 1], 6, hint=setting + "a draw has variance 6.")
    difference = completed[:, 1] - completed[:, 2]
    expect_variance(difference, 8, hint=setting + "two draws' difference has variance 8.")
    arguments = y[:9], np.full(9, 10.0), cluster[:9], 4.0, 4.0
    expect_uses_rng(student.impute_two_level, *arguments, rng)
    require(not student.impute_two_level.changes_input(*arguments, rng), MODIFIED_INPUT)


distortion = create_question(
    "distortion",
    "Predict the distortion",
    "Lecture 12, What ignoring the schools costs",
    form_only=True,
)


@distortion.check()
def check_two_correlations(student, rng):
    for name in ["icc_single_level", "icc_indicators"]:
        require(0 < numbers(student[name], ()) < 1, f"`{name}` must be between 0 and 1.")


arguments = create_question(
    "arguments",
    "What must you tell the library?",
    "Lecture 11, What the default does",
    form_only=True,
)
OPTIONS = ["cluster", "delta", "derived", "formula", "predictors", "skip_rules"]


@arguments.check()
def check_four_options(student, rng):
    answers = student["arguments"]
    is_complete = isinstance(answers, dict) and set(answers) == set("abcd")
    require(is_complete, '`arguments` must be a dict with the keys "a" to "d".')
    for answer in answers.values():
        expect_option(answer, OPTIONS)
