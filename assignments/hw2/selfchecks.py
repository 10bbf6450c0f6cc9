"""Self-checks for homework 2, on fixed examples."""

import numpy as np

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_independent_draws,
    expect_mean,
    expect_option,
    expect_share,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit.simulate", "missingkit.em", "missingkit"]
MUTATED_INPUT = "Your function changes the array that it was given. Work on a copy."
ROUNDING_TOLERANCE = Tolerance(
    absolute=1e-5, reason="the expected values are written to six decimals"
)

bias = Question("bias", "The bias of a complete-case mean")


@bias.check()
def check_survey(student, rng):
    hint = "With 600 respondents who average 50, and 200 others who average 42:"
    expect(student.complete_case_bias(600, 200, 50.0, 42.0), 2.0, hint=hint)


expected = Question("expected", "The bias before anyone is asked")


@expected.check()
def check_three_types(student, rng):
    actual = student.expected_bias(np.array([10.0, 20.0, 30.0]), np.array([0.0, 0.25, 0.75]))
    expect(actual, -3.75, hint="With values 10, 20, 30, blank with probabilities 0, 0.25, 0.75:")


hot_deck = Question("hot_deck", "A hot deck", bans=BANS)


@hot_deck.check()
def check_three_groups(student, rng):
    y = np.r_[1.0, 2.0, 9.0, np.full(1500, np.nan)]
    group = np.r_[7, 7, 4, np.tile([7, 4, 5], 500)]
    filled = numbers(student.hot_deck(y, group, rng), y.shape)
    expect(filled[:3], y[:3], hint="Leave the observed values as they were.")
    for label, probabilities in {7: [0.5, 0.5, 0], 4: [0, 0, 1], 5: [1 / 3] * 3}.items():
        expect_share(
            filled[np.isnan(y) & (group == label), None] == y[:3],
            probabilities,
            hint="Group 7 has the donors 1 and 2, group 4 has 9, and group 5 has none. "
            f"How often the missing values of group {label} get 1, 2 and 9:",
        )
    expect_independent_draws(filled[3:].reshape(-1, 3))
    expect_uses_rng(student.hot_deck, y, group, rng)
    require(not student.hot_deck.changes_input(y, group, rng), MUTATED_INPUT)


ratio = Question("ratio", "Stochastic ratio imputation", bans=BANS)


@ratio.check()
def check_three_firms(student, rng):
    x = np.r_[1.0, 4.0, 25.0, np.tile([2.0, 16.0], 4000)]
    y = np.r_[13.0, 52.0, 235.0, np.full(8000, np.nan)]
    filled = numbers(student.impute_ratio(x, y, rng), y.shape)
    expect(filled[:3], y[:3], hint="Leave the observed values as they were.")
    draws = filled[3:].reshape(-1, 2)
    hint = "With x = 1, 4, 25 and y = 13, 52, 235, the draws at x = 2 and at x = 16:"
    expect_mean(draws, [20, 160], sd=[7.35, 20.79], hint=hint)
    expect_variance(draws, [54, 432], hint=hint)
    expect_independent_draws(draws)
    expect_uses_rng(student.impute_ratio, x[:100], y[:100], rng)
    require(not student.impute_ratio.changes_input(x, y, rng), MUTATED_INPUT)


interval = Question("interval", "An interval after carrying forward", bans=BANS)


@interval.check()
def check_four_patients(student, rng):
    before, after = np.array([20.0, 25.0, 30.0, 22.0]), np.array([14.0, np.nan, 22.0, 20.0])
    expect(
        student.locf_interval(before, after, 0.9),
        (-4.0, -8.296634, 0.296634),
        hint="With 20, 25, 30, 22 before, and 14, NaN, 22, 20 after, at level 0.9:",
        tolerance=ROUNDING_TOLERANCE,
    )


study = Question("study", "A coverage study", bans=BANS, seconds=30)


@study.check()
def check_thirty_patients(student, rng):
    actual, coverage = numbers(student.locf_study(30, -6.0, 0.2, 0.8, 997, rng), (2,))
    require(0 <= coverage <= 1, "Return the coverage as a proportion, from 0 to 1.")
    count = round(997 * coverage)
    require(
        abs(997 * coverage - count) < 1e-4,
        "With 997 replications, the coverage is a count divided by 997. Run exactly "
        "`replications` studies, and do not round.",
    )
    expect_uses_rng(student.locf_study, 30, -6.0, 0.2, 0.8, 5, rng)
    hint = "With n = 30, change -6, dropout 0.2, level 0.8 and 997 replications, the"
    expect_mean([actual], 1.2, sd=0.0293, hint=f"{hint} bias:")
    expect_share(np.arange(997) < count, 0.4956, hint=f"{hint} coverage:")


TABLE = (
    np.array([[0.1, 0.1, 0.2], [0.3, 0.1, 0.2]]),
    np.array([[5, 10, 5], [10, 0, 10]]),
    np.array([20, 12]),
    np.array([8, 10, 10]),
)
EXAMPLE = "With p, both, row_only, column_only = " + ", ".join(str(a.tolist()) for a in TABLE) + ":"

likelihood = Question("likelihood", "The likelihood of an incomplete table", bans=BANS)


@likelihood.check()
def check_two_by_three(student, rng):
    expect(
        student.table_log_likelihood(*TABLE),
        -127.763408,
        hint=EXAMPLE,
        tolerance=ROUNDING_TOLERANCE,
    )


em = Question("em", "One step of EM", bans=BANS)


@em.check()
def check_one_step(student, rng):
    expect(student.em_step(*TABLE), np.array([[0.12, 0.2, 0.2], [0.22, 0.07, 0.19]]), hint=EXAMPLE)


PREDICTION_OPTIONS = {
    "coverage_limit": ["1", "0.95", "0.6", "0"],
    "study_mechanism": ["MAR", "MCAR", "MNAR"],
    "deletion_result": ["biased", "too narrow", "valid"],
}
CONDITIONS = ["MCAR", "MAR", "distinct parameters", "monotone pattern", "normality"]
prediction = Question("prediction", "Predict another coverage study")


@prediction.check()
def check_prediction_form(student, rng):
    numbers(student["carried_bias"])
    for name, options in PREDICTION_OPTIONS.items():
        expect_option(student[name], options)


ignorability = Question("ignorability", "What EM assumes")


@ignorability.check()
def check_conditions_form(student, rng):
    expect_option(student["em_conditions"], CONDITIONS, several=True)
