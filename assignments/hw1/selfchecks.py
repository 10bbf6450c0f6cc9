"""Self-checks for homework 1, on fixed examples."""

import numpy as np

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_independent_draws,
    expect_option,
    expect_share,
    expect_uses_rng,
    numbers,
    require,
)

BANS = ["missingkit.ampute", "missingkit"]
COPY_COUNT = (
    5000  # each example's rows are repeated so often, to measure their probability of missingness
)


def get_missing_mask(result, original):
    values = numbers(result, original.shape, holes=True)
    missing = np.isnan(values)
    require(
        np.allclose(values[~missing], original[~missing]),
        "Return the values themselves, with np.nan for missing values and the others as they were.",
    )
    return missing


def expect_random_copy(function, values, *arguments):
    """Require a new array, and random draws that all come from the generator argument."""
    get_missing_mask(function(values, *arguments), values)
    expect_uses_rng(function, values, *arguments)
    require(
        not function.changes_input(values, *arguments), "You changed an argument. Work on a copy."
    )


classify = Question("classify", "Name the mechanism")


@classify.check()
def check_seven_answers(student, rng):
    answers = student["mechanisms"]
    require(
        isinstance(answers, dict) and set(answers) == set("abcdefg"),
        '`mechanisms` should be a dict with the keys "a" to "g".',
    )
    for answer in answers.values():
        expect_option(answer, ["MCAR", "MAR", "MNAR"])
    distinct = {str(answer).strip().upper() for answer in answers.values()}
    require(len(distinct) > 1, "The same answer to all seven earns nothing.")


mcar = Question("mcar", "MCAR, with an exact count", bans=BANS)


@mcar.check()
def check_four_of_ten(student, rng):
    y = np.arange(10.0)
    expect_random_copy(student.ampute_mcar, np.arange(100.0), 0.38, rng)
    missing = np.array(
        [get_missing_mask(actual, y) for actual in student.ampute_mcar.repeat(200, y, 0.38, rng)]
    )
    require(
        (missing.sum(axis=1) == 4).all(),
        "A proportion of 0.38 of 10 values is always 4 missing values.",
    )
    expect_share(missing, 0.4, hint="Each row should be as likely to go as any other.")


intercept = Question("intercept", "Hit a target proportion", bans=BANS)
SOLVER_TOLERANCE = Tolerance(
    absolute=1e-4, reason="an error of 1e-6 in the proportion moves a by less than this"
)


@intercept.check()
def check_small_scores(student, rng):
    actual = student.find_intercept(np.array([-1.0, 0.0, 3.0]), 0.3)
    expect(
        actual,
        -1.993333,
        hint="With scores -1, 0, 3 and a proportion of 0.3:",
        tolerance=SOLVER_TOLERANCE,
    )


@intercept.check()
def check_large_scores(student, rng):
    actual = student.find_intercept(np.array([499.0, 500.0, 503.0]), 0.3)
    expect(
        actual,
        -501.993333,
        hint="With scores 499, 500, 503 and a proportion of 0.3:",
        tolerance=SOLVER_TOLERANCE,
    )


mar = Question("mar", "MAR, by relative risk", bans=BANS)


def expect_risks(student, rng, proportion, probabilities):
    y, risk = np.arange(3.0 * COPY_COUNT), np.tile([1.0, 2.0, 6.0], COPY_COUNT)
    missing = get_missing_mask(student.ampute_mar(y, risk, proportion, rng), y).reshape(
        COPY_COUNT, 3
    )
    expect_share(
        missing, probabilities, hint=f"With risks 1, 2, 6 and a proportion of {proportion}:"
    )
    expect_independent_draws(missing)
    expect_random_copy(student.ampute_mar, y, risk, proportion, rng)


@mar.check()
def check_below_the_cap(student, rng):
    expect_risks(student, rng, 0.3, [0.1, 0.2, 0.6])


@mar.check()
def check_at_the_cap(student, rng):
    expect_risks(student, rng, 0.7, [0.3667, 0.7333, 1])


mnar = Question("mnar", "MNAR, on top of accidents", bans=BANS)


def expect_refusals(student, rng, accident, probabilities):
    y = np.tile([10.0, 20.0, 30.0], COPY_COUNT)
    missing = get_missing_mask(student.ampute_mnar(y, 0.6, 1.5, accident, rng), y).reshape(
        COPY_COUNT, 3
    )
    hint = f"With values 10, 20, 30, proportion 0.6, strength 1.5 and accident {accident}:"
    expect_share(missing, probabilities, hint=hint)
    expect_independent_draws(missing)
    expect_random_copy(student.ampute_mnar, y, 0.6, 1.5, accident, rng)


@mnar.check()
def check_no_accidents(student, rng):
    expect_refusals(student, rng, 0.0, [0.2285, 0.6503, 0.9211])


@mnar.check()
def check_both_causes(student, rng):
    expect_refusals(student, rng, 0.3, [0.365, 0.5739, 0.861])


dropout = Question("dropout", "Dropout from a trial", bans=BANS)


@dropout.check()
def check_two_patients(student, rng):
    scores = np.tile([[10.0, 30.0, 20.0], [25.0, 10.0, 30.0]], (COPY_COUNT, 1))
    missing = get_missing_mask(student.ampute_dropout(scores, 0.5, 0.1, rng), scores)
    require((missing[:, 1:] >= missing[:, :-1]).all(), "Whoever leaves misses every later visit.")
    expect_share(
        missing.reshape(COPY_COUNT, 6),
        [0.0, 0.117, 0.5539, 0.0, 0.3727, 0.4461],
        hint="Two patients score 10, 30, 20 and 25, 10, 30. With proportion 0.5 and strength 0.1, "
        "the probabilities that those six scores are missing:",
    )
    expect_independent_draws(missing.reshape(COPY_COUNT, 6))
    expect_random_copy(student.ampute_dropout, scores[:200], 0.5, 0.1, rng)


bounds = Question("bounds", "Assuming nothing")


@bounds.check()
def check_six_patients(student, rng):
    y = np.array([4.0, np.nan, 2.0, 6.0, 8.0, np.nan])
    treated = np.array([True, True, False, False, False, False])
    hint = "With treated 4, NaN and controls 2, 6, 8, NaN, on a scale from 0 to 10:"
    expect(student.difference_bounds(y, treated, 0.0, 10.0), (-4.5, 3.0), hint=hint)


EVIDENCE_OPTIONS = {
    "null_hypothesis": ["MCAR", "MAR", "MNAR"],
    "test_conclusion": ["true", "false", "neither"],
    "effect_sign": ["lower", "higher", "unknown"],
    "width_factor": ["0.01", "0.1", "1"],
}
evidence = Question("evidence", "Read the evidence")


@evidence.check()
def check_evidence_form(student, rng):
    for name, options in EVIDENCE_OPTIONS.items():
        expect_option(student[name], options)
