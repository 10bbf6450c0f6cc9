"""Self-checks for homework 6: one small example for each question."""

import numpy as np

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_independent_draws,
    expect_mean,
    expect_option,
    expect_parameters,
    expect_positive,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit.tipping_point", "missingkit.imputation"]
ROUNDING_TOLERANCE = Tolerance(absolute=0.002, reason="the expected values are rounded")

# Ten women, of whom the first five were treated. Three were absent, and are imputed three times.
TREATED = np.arange(10) < 5
MISSING = np.isin(np.arange(10), [3, 4, 9])
BASELINE = np.array([3.0, 4, 5, 3, 4, 3, 4, 5, 4, 5])
COMPLETED = np.array(
    [
        [2.0, 2.6, 3.1, 2.1, 2.4, 4.0, 4.4, 5.1, 4.6, 5.0],
        [2.0, 2.6, 3.1, 1.9, 2.7, 4.0, 4.4, 5.1, 4.6, 5.2],
        [2.0, 2.6, 3.1, 2.0, 2.5, 4.0, 4.4, 5.1, 4.6, 4.9],
    ]
)


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 9, {section}", bans=BANS)


shift = create_question("shift", "Shift the imputations", "Delta adjustment")


@shift.check()
def check_ten_women(student, rng):
    expect(
        student.shift(COMPLETED, MISSING, TREATED, 0.5, -0.1),
        COMPLETED + [0, 0, 0, 0.5, 0.5, 0, 0, 0, 0, -0.1],
        hint="Columns 3 and 4 are treated missing values, to move by 0.5. Column 9 is a "
        "control's, by -0.1.",
    )
    changed = student.shift.changes_input(COMPLETED, MISSING, TREATED, 0.5, -0.1)
    require(not changed, "Your function changes the array that it was given. Work on a copy.")


tipping = create_question("tipping", "The tipping point for a worthwhile benefit", "Tipping points")


@tipping.check()
def check_unit_margin(student, rng):
    for ratio, answer in [(0, 0.9499), (-1, 0.7313)]:
        expect(
            student.tipping_delta(COMPLETED, MISSING, TREATED, BASELINE, -1.0, ratio),
            answer,
            hint=f"This is the ten women of selfchecks.py, with margin -1 and ratio {ratio}.",
            tolerance=ROUNDING_TOLERANCE,
        )


reference = Question(
    "reference",
    "Impute from the control arm",
    lecture="Lecture 5, One column: a Bayesian draw",
    bans=BANS,
)


@reference.check()
def check_one_missing_value_per_arm(student, rng):
    # Twenty controls around the line y = baseline, ten treated women below it, and two NaNs.
    baseline = np.array([2.0, 2, 4, 4] * 5 + [2, 4] * 5 + [7, 7])
    y = baseline + np.array([0.3, -0.3] * 10 + [-1] * 10 + [np.nan, np.nan])
    treated = np.array([False] * 20 + [True] * 11 + [False])
    impute = student.impute_from_control
    numbers(impute(y, treated, baseline, rng), 32)
    require(not impute.changes_input(y, treated, baseline, rng), "Fill a copy of y, and not y.")
    expect_uses_rng(impute, y, treated, baseline, rng)
    draws = numbers(impute.repeat(1000, y, treated, baseline, rng), (1000, 32))
    require(np.allclose(draws[:, :30], y[:30]), "Observed values must stay as they are.")
    hint = "The controls lie around y = baseline, and both missing values have a baseline of 7."
    expect_mean(draws[:, 30:], [7, 7], sd=0.456, hint=hint)
    hint = "The two missing values share one draw of the line, so they differ by their noise alone."
    expect_variance(draws[:, 30] - draws[:, 31], 0.225, kurtosis=4, hint=hint)
    hint = (
        "The mean of the two missing values should vary with their noise, and with one draw of "
        "the line."
    )
    expect_variance(draws[:, 30:].mean(axis=1), 0.1519, kurtosis=4, hint=hint)


uncertain = create_question(
    "uncertain", "Uncertain shifts", "Further reading: A selection model in Stan"
)


@uncertain.check()
def check_two_thousand_imputations(student, rng):
    completed = np.tile(COMPLETED[0], (2000, 1))
    belief = MISSING, TREATED, np.array([1.0, 0.0]), np.array([0.5, 0.2]), 0.8, rng
    changes = numbers(student.uncertain_shift(completed, *belief), (2000, 10)) - completed
    changed = student.uncertain_shift.changes_input(COMPLETED, *belief)
    require(not changed, "Your function changes the array that it was given. Work on a copy.")
    require(np.allclose(changes[:, ~MISSING], 0), "Observed values must stay as they are.")
    require(np.allclose(changes[:, 3], changes[:, 4]), "In one imputation, an arm has one shift.")
    hint = "The means are 1 and 0, the SDs 0.5 and 0.2, and the correlation 0.8."
    expect_mean(changes[:, [3, 9]], [1, 0], sd=[0.5, 0.2], hint=hint)
    expect_variance(changes[:, [3, 9]], [0.25, 0.04], hint=hint)
    expect_variance(
        changes[:, 3] - changes[:, 9], 0.13, hint=hint + " This is the shifts' difference."
    )
    expect_independent_draws(changes[:, [3, 9]])
    expect_uses_rng(student.uncertain_shift, COMPLETED, *belief)


selection = create_question(
    "selection",
    "A selection model with two reasons to be absent",
    "Further reading: A selection model in Stan",
)


@selection.check()
def check_nine_women(student, rng):
    observed = np.array([[1, 0, 3], [1, 1, 2.5], [1, 1, 3], [1, 0, 2], [1, 1, 4]])
    data = {"N_obs": 5, "X_obs": observed, "y_obs": np.array([3.2, 2, 2.5, 2.1, 3])}
    data |= {"N_mis": 4, "X_mis": np.array([[1, 0, 2], [1, 1, 3.5], [1, 1, 3], [1, 0, 4]])}
    data |= {"psi_treated": 2.0, "psi_control": 0.5}
    points = [
        {"beta": [0.0, 0.0, 1.0], "sigma": 1.0, "a": [0.0, 0.0], "y_mis": [2.0, 3.0, 3.0, 4.0]},
        {"beta": [1.0, -0.5, 0.6], "sigma": 0.5, "a": [-1.0, 0.5], "y_mis": [2.5, 3.8, 2.6, 3.5]},
    ]
    for accident, change in [(0.0, 3.3361), (0.2, 3.9542)]:
        program = student.stan("selection_model", data | {"accident": accident})
        expect_parameters(program, points[1], positive=["sigma"])
        expect_positive(program, points[1], ["sigma"])
        first, second = program.log_density(points)
        expect(
            second - first,
            change,
            hint=f"With accident = {accident}, your log density changes by the wrong amount "
            "between two points. Check the priors, the outcome model for every woman, and "
            "each woman's probability of coming or of being absent.",
            tolerance=ROUNDING_TOLERANCE,
        )


sensitivity = Question(
    "sensitivity",
    "Read the sensitivity analyses",
    lecture="Lecture 9, Delta adjustment",
    form_only=True,
)


@sensitivity.check()
def check_sensitivity_form(student, rng):
    expect_option(
        student["sensitivity", "a"],
        ["similar treated women who came", "similar controls who came", "their own baseline"],
    )
    numbers(student["sensitivity", "b"])
    numbers(student["sensitivity", "c"])
    expect_option(student["sensitivity", "d"], ["within", "between", "neither"])
    expect_option(
        student["sensitivity", "e"],
        ["randomization", "the sample size", "the normality assumption"],
    )
