"""Hidden checks for homework 1.

An amputer is given a few distinct rows, each repeated COPY_COUNT times. The proportion missing
among the copies of a row estimates that row's probability, whichever way the student draws.
"""

from contextlib import contextmanager

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    expect_independent,
    expect_independent_calls,
    expect_independent_draws,
    expect_share,
    expect_uses_rng,
    numbers,
    require,
)
from missingkit.course.sandbox import Raised

COPY_COUNT = 6000  # a probability's standard error is at most 0.0065, so 0.06 is over 9 of them
BANS = ["missingkit.ampute", "missingkit"]
MUTATED_INPUT = "Your function changes the array that it was given. Work on a copy."
DEPENDENT_ROWS = (
    "Your rows do not go missing independently. Make a new draw for each row, and do not fix the "
    "number of missing values."
)
MECHANISMS = "Lecture 1, Three mechanisms"


def get_missing_mask(result, original):
    """Return the mask of deleted values, and require that all other values are unchanged."""
    values = numbers(result, original.shape, holes=True)
    missing = np.isnan(values)
    require(
        np.allclose(values[~missing], original[~missing]),
        "Return the values themselves, with np.nan for missing values and the others as they were.",
    )
    require(missing.any(), "Your result has no missing values.")
    return missing


def expect_independent_rows(function, rows, *arguments):
    """Require that two rows are deleted independently, whatever their probabilities."""
    results = numbers(function.repeat(100, rows, *arguments), (100, *rows.shape), holes=True)
    missing = np.isnan(results).reshape(100, 2, -1)[..., -1]
    expect_independent(missing[:, 0], missing[:, 1], hint=DEPENDENT_ROWS)


def expect_random_deletion(function, values, *arguments):
    """Require that every draw comes from the generator. ``values`` holds 1,000 similar rows."""

    def draw_mask():
        return get_missing_mask(function(values, *arguments), values)

    mask = draw_mask()
    expect_uses_rng(function, values, *arguments)
    expect_independent_draws(mask)
    expect_independent_calls(mask, draw_mask)
    require(not function.changes_input(values, *arguments), MUTATED_INPUT)


@contextmanager
def explain_bracket_error(advice):
    """Explain the error that a root finder gives when its range is too narrow."""
    try:
        yield
    except Raised as error:
        outside = "different signs" in error.evalue
        require(not outside, f"The root lies outside the range that you search. {advice}")
        raise


def solve_probabilities(probability, proportion, low=-100.0, high=100.0):
    """Return ``probability(a)`` at the ``a`` for which its mean is ``proportion``."""
    return probability(brentq(lambda a: probability(a).mean() - proportion, low, high))


def compute_logistic_probabilities(scores, proportion):
    return solve_probabilities(lambda a: expit(a + scores), proportion)


classify = Question("classify", "Name the mechanism", lecture=MECHANISMS)

STORIES = {
    "a": ("MAR", "what decides whether there is a second reading, and is that in the dataset?"),
    "b": (
        "MNAR",
        "with the cause gone from the dataset, is a missing value related to the value behind it?",
    ),
    "c": ("MCAR", "can a lottery be related to anything about the samples?"),
    "d": ("MNAR", "a known rule is not enough. Which value does the rule look at?"),
    "e": ("MAR", "was the score that led to the withdrawal observed?"),
    "f": ("MNAR", "among people of one education, does missingness still depend on income?"),
    "g": (
        "MCAR",
        "every missing value has a cause. Is this cause related to anything in the dataset?",
    ),
}


def add_story(key, expected, question):
    def check_story(student, rng):
        answers = student["mechanisms"]
        require(isinstance(answers, dict), "`mechanisms` should be a dict.")
        choices = {str(answer).strip().upper() for answer in answers.values()}
        require(len(answers) < 7 or len(choices) > 1, "The same answer to all seven earns nothing.")
        require(key in answers, f"Story {key} has no answer.")
        expect_choice(answers[key], expected, ["MCAR", "MAR", "MNAR"], f"Story {key}: {question}")

    check_story.__name__ = f"check_story_{key}"
    classify.check(points=2)(check_story)


for key, (expected, question) in STORIES.items():
    add_story(key, expected, question)


mcar = Question("mcar", "MCAR, with an exact count", lecture=MECHANISMS, bans=BANS)


@mcar.check(points=3)
def check_exact_count(student, rng):
    for fraction in (0.2, 0.8, 0.3, 0.7):
        n = int(rng.integers(200, 400))
        y, count = rng.normal(50, 10, n), int(rng.integers(60, 140)) + fraction
        missing_count = get_missing_mask(student.ampute_mcar(y, count / n, rng), y).sum()
        require(
            missing_count == round(count),
            "The number of missing values is not round(share * n) every time. Do you toss a coin "
            "for each row, pick a row twice, or round down?",
        )
    require(not student.ampute_mcar.changes_input(y, 0.5, rng), MUTATED_INPUT)


@mcar.check(points=3)
def check_equally_likely(student, rng):
    y = rng.normal(50, 10, 10)
    results = numbers(student.ampute_mcar.repeat(400, y, 0.5, rng), (400, 10), holes=True)
    missing = get_missing_mask(results, np.tile(y, (400, 1)))
    expect_share(
        missing,
        0.5,
        hint="Each row should go missing with probability `share`, on a new draw from `rng`.",
    )
    first, second = np.triu_indices(10, 1)
    expect_share(
        missing[:, first] & missing[:, second],
        5 / 10 * 4 / 9,
        hint="Some rows go missing together too often or too seldom. Every set of rows should "
        "be equally likely.",
    )
    expect_uses_rng(student.ampute_mcar, rng.normal(50, 10, 100), 0.5, rng)


intercept = Question("intercept", "Hit a target proportion", lecture=MECHANISMS, bans=BANS)
SOLVER_TOLERANCE = Tolerance(
    absolute=1e-5, reason="ten times the accuracy that the question asks for"
)


def expect_intercept(student, scores, proportion, hint):
    with explain_bracket_error("Let the scores set its ends."):
        a = numbers(student.find_intercept(scores, proportion))
    expect(
        expit(a + scores).mean(),
        proportion,
        tolerance=SOLVER_TOLERANCE,
        hint=hint,
        mistakes={
            "Your intercept gives the proportion observed, not the proportion missing.": (
                1 - proportion
            ),
            "logit(share) is right only when every score is 0.": (
                expit(logit(proportion) + scores).mean()
            ),
            "The mean of expit is not expit of the mean. Solve for a numerically.": (
                expit(logit(proportion) + scores - scores.mean()).mean()
            ),
        },
    )


@intercept.check(points=4)
def check_moderate_scores(student, rng):
    for proportion in (rng.uniform(0.1, 0.3), rng.uniform(0.7, 0.9)):
        scores = rng.gamma(2, 1, 200) - 1
        expect_intercept(student, scores, proportion, "Your intercept misses the proportion.")


@intercept.check(points=4)
def check_scores_of_any_size(student, rng):
    for center, sd in [(500, 2), (-3000, 5), (0, 100)]:
        scores = rng.normal(center * rng.uniform(0.8, 1.2), sd, 200)
        hint = (
            "With large scores your intercept misses the proportion. Let the scores set the search."
        )
        expect_intercept(student, scores, rng.uniform(0.1, 0.25), hint)


mar = Question("mar", "MAR, by relative risk", lecture=MECHANISMS, bans=BANS)
RISK_RANGE = "Only the risks' ratios matter, so let the smallest set its end."


def expect_risks(student, rng, risk, proportion):
    y = rng.normal(50, 10, COPY_COUNT * len(risk))
    with explain_bracket_error(RISK_RANGE):
        missing = get_missing_mask(
            student.ampute_mar(y, np.tile(risk, COPY_COUNT), proportion, rng), y
        )
    probability = solve_probabilities(
        lambda c: np.minimum(1, c * risk / risk.min()), proportion, low=0
    )
    expect_share(
        missing.reshape(COPY_COUNT, -1),
        probability,
        hint="Your probabilities are not min(1, c * risk), with c set by the proportion.",
        mistakes={
            "The risks have no effect on your missing values.": np.full(len(risk), proportion),
            "You keep the rows that you should delete.": 1 - probability,
            "The question asks for a ratio of probabilities, not a logistic model.": (
                compute_logistic_probabilities((risk - risk.mean()) / risk.std(), proportion)
            ),
            "Your odds are proportional to the risk. The probabilities should be.": (
                compute_logistic_probabilities(np.log(risk), proportion)
            ),
            "Once some probabilities stop at 1, too few values go missing. Solve for c with "
            "the cap in place.": np.minimum(1, proportion * risk / risk.mean()),
        },
    )


@mar.check(points=7)
def check_below_the_cap(student, rng):
    with explain_bracket_error(RISK_RANGE):
        expect_independent_rows(
            student.ampute_mar, np.array([40.0, 60.0]), np.array([1, 1.1]), 0.5, rng
        )
    risk = np.array([1, 1, 1.5, 2, 3, 6]) * rng.uniform(0.95, 1.05, 6) * rng.uniform(0.5, 3)
    expect_risks(student, rng, rng.permutation(risk), rng.uniform(0.32, 0.36))


@mar.check(points=5)
def check_at_the_cap(student, rng):
    risk = np.array([1, 1, 2, 3, 8, 20]) * rng.uniform(0.9, 1.1, 6) * rng.uniform(1e-4, 1e-3)
    expect_risks(student, rng, rng.permutation(risk), rng.uniform(0.55, 0.65))
    expect_random_deletion(
        student.ampute_mar, rng.normal(50, 10, 1000), rng.uniform(1, 2, 1000), 0.5, rng
    )


mnar = Question("mnar", "MNAR, on top of accidents", lecture=MECHANISMS, bans=BANS)


def expect_refusals(student, rng, proportion, strength, accident):
    values = rng.permutation(np.linspace(30, 70, 8) + rng.normal(0, 1, 8)) + rng.uniform(0, 50)
    y, scores = np.tile(values, COPY_COUNT), strength * (values - values.mean()) / values.std()
    missing = get_missing_mask(student.ampute_mnar(y, proportion, strength, accident, rng), y)

    def combine_causes(refusal):
        return 1 - (1 - accident) * (1 - refusal)

    withheld = (proportion - accident) / (1 - accident)
    mistakes = {
        "Standardize y before you multiply it by the strength.": (
            combine_causes(compute_logistic_probabilities(scores * values.std(), withheld))
        ),
        "With a positive strength, high values should go missing more often.": (
            combine_causes(compute_logistic_probabilities(-scores, withheld))
        ),
    }
    if accident:
        mistakes |= {
            "None of your values are lost by accident.": (
                compute_logistic_probabilities(scores, proportion)
            ),
            "Refusals alone reach the proportion, so with accidents you overshoot it.": (
                combine_causes(compute_logistic_probabilities(scores, proportion))
            ),
            "One draw decides both causes. They are independent, so each needs its own.": (
                np.maximum(accident, compute_logistic_probabilities(scores, withheld))
            ),
            "The two causes overlap, so the proportion withheld is not share - accident.": (
                combine_causes(compute_logistic_probabilities(scores, proportion - accident))
            ),
        }
    expect_share(
        missing.reshape(COPY_COUNT, -1),
        combine_causes(compute_logistic_probabilities(scores, withheld)),
        hint="Check each row's probability: a value survives only if it escapes both causes."
        if accident
        else "Check z: subtract the mean, and divide by the SD. Then solve for a.",
        mistakes=mistakes,
    )


@mnar.check(points=4)
def check_no_accidents(student, rng):
    for sign in (1, -1):
        expect_refusals(student, rng, rng.uniform(0.25, 0.4), sign * rng.uniform(1, 2), 0.0)
    # Each cause accounts for about half of the missing values, so a fixed seed in either shows.
    expect_random_deletion(student.ampute_mnar, rng.normal(50, 10, 1000), 0.4, 0.1, 0.22, rng)


@mnar.check(points=10)
def check_both_causes(student, rng):
    expect_independent_rows(student.ampute_mnar, np.array([40.0, 60.0]), 0.5, 0.1, 0.47, rng)
    for sign in (1, -1):
        proportion, accident = rng.uniform(0.65, 0.75), rng.uniform(0.3, 0.4)
        expect_refusals(student, rng, proportion, sign * rng.uniform(1.5, 2), accident)


dropout = Question(
    "dropout", "Dropout from a trial", "Lecture 1, MAR with several incomplete variables", BANS
)


def run_trial(student, rng, visits, proportion, strength, offset=0):
    """Six kinds of patient, and the missing values among their copies after the first visit."""
    patients = np.column_stack([rng.permutation(np.linspace(10, 35, 6)) for _ in range(visits)])
    # One patient swings from end to end, so that neighboring visits cannot be confused.
    patients[0] = np.resize([10, 35], visits)
    scores = np.tile(patients + offset, (COPY_COUNT, 1))
    with explain_bracket_error(
        "strength * scores may reach 20 either way, so search well beyond that."
    ):
        missing = get_missing_mask(
            student.ampute_dropout(scores, proportion, strength, rng), scores
        )
    require(not missing[:, 0].any(), "Everyone attends the first visit.")
    require(
        (missing[:, 1:] >= missing[:, :-1]).all(),
        "Some of your patients come back. Whoever leaves misses every later visit.",
    )
    return patients, missing[:, 1:].reshape(COPY_COUNT, -1), missing[:, -1]


def compute_dropout_probabilities(log_odds, proportion):
    """Return the cumulative dropout probabilities, which average ``proportion`` at the end."""

    def accumulate_dropout(a):
        return 1 - np.cumprod(1 - expit(a + log_odds), axis=1)

    return accumulate_dropout(
        brentq(lambda a: accumulate_dropout(a)[:, -1].mean() - proportion, -100, 100)
    ).ravel()


@dropout.check(points=12)
def check_dropout_hazard(student, rng):
    expect_independent_rows(student.ampute_dropout, rng.normal(0, 1, (2, 2)), 0.5, 0.1, rng)
    for visits, sign in [(4, 1), (3, -1)]:
        strength = sign * rng.uniform(0.15, 0.2)
        patients, missing, last = run_trial(student, rng, visits, rng.uniform(0.4, 0.5), strength)
        actual_proportion = last.mean()  # the student's own proportion, which the next check judges
        require(
            0.02 < actual_proportion < 0.99, "Almost all of your patients leave, or almost none."
        )
        log_odds = strength * patients
        expect_share(
            missing,
            compute_dropout_probabilities(log_odds[:, :-1], actual_proportion),
            hint="Each visit needs a new draw, with one intercept and the previous visit's score.",
            mistakes={
                "You use the score of the visit that is missed, which is MNAR. Use the one "
                "before it.": compute_dropout_probabilities(log_odds[:, 1:], actual_proportion),
                "You use the first score at every visit. Use the latest one.": (
                    compute_dropout_probabilities(
                        log_odds[:, [0] * (visits - 1)], actual_proportion
                    )
                ),
                "Use the scores as they are, without standardizing them.": (
                    compute_dropout_probabilities(
                        log_odds[:, :-1] / patients.std(), actual_proportion
                    )
                ),
            },
        )


@dropout.check(points=6)
def check_final_proportion(student, rng):
    for visits, proportion, offset in [
        (5, rng.uniform(0.2, 0.35), 0),
        (3, rng.uniform(0.6, 0.7), 60),
    ]:
        _, _, last = run_trial(student, rng, visits, proportion, rng.uniform(0.15, 0.2), offset)
        expect_share(
            last,
            proportion,
            hint="The proportion missing at the last visit is off target. A wrong rule for "
            "leaving can do that. If yours is right: the proportion counts everyone who left at "
            "any visit, so solve for a with the product of the probabilities of staying.",
        )
    expect_random_deletion(student.ampute_dropout, rng.normal(0, 1, (1000, 3)), 0.5, 0.1, rng)


bounds = Question(
    "bounds", "Assuming nothing", lecture="Lecture 1, The data cannot tell MAR from MNAR"
)


@bounds.check(points=8)
def check_worst_cases(student, rng):
    for n in (20, 75):
        low, high = rng.uniform(-20, 10), rng.uniform(40, 70)
        y, treated = rng.uniform(low, high, n), np.arange(n) < 0.4 * n
        y[:3] = y[-2:] = np.nan
        order = rng.permutation(n)
        y, treated = y[order], treated[order]

        def compute_difference(in_treated, in_control, y=y, treated=treated):
            filled = np.where(np.isnan(y), np.where(treated, in_treated, in_control), y)
            return filled[treated].mean() - filled[~treated].mean()

        smallest, largest = compute_difference(low, high), compute_difference(high, low)
        minimum, maximum = np.nanmin(y), np.nanmax(y)
        expect(
            student.difference_bounds(y, treated, low, high),
            (smallest, largest),
            hint="Fill the missing values in the way that is worst for the difference, then the "
            "best.",
            mistakes={
                "You fill both arms alike. The extremes fill them in opposite ways.": (
                    compute_difference(low, low),
                    compute_difference(high, high),
                ),
                "Return the smallest value first.": (largest, smallest),
                "Subtract the controls from the treated.": (-largest, -smallest),
                "A missing value may lie beyond the observed ones. Use low and high.": (
                    compute_difference(minimum, maximum),
                    compute_difference(maximum, minimum),
                ),
            },
        )


EVIDENCE_OPTIONS = {
    "null_hypothesis": ["MCAR", "MAR", "MNAR"],
    "test_conclusion": ["true", "false", "neither"],
    "effect_sign": ["lower", "higher", "unknown"],
    "width_factor": ["0.01", "0.1", "1"],
}
evidence = Question("evidence", "Read the evidence", lecture="Lecture 1, The data can refute MCAR")


@evidence.check(points=2)
def check_null_hypothesis(student, rng):
    hint = "(a) The test compares observed means across patterns. When must they agree?"
    expect_choice(student["null_hypothesis"], "MCAR", EVIDENCE_OPTIONS["null_hypothesis"], hint)


@evidence.check(points=2)
def check_test_conclusion(student, rng):
    hint = "(b) Failing to reject is not proof, least of all with 100 patients."
    expect_choice(student["test_conclusion"], "neither", EVIDENCE_OPTIONS["test_conclusion"], hint)


@evidence.check(points=2)
def check_effect_sign(student, rng):
    hint = "(c) Do the bounds lie on one side of zero?"
    expect_choice(student["effect_sign"], "unknown", EVIDENCE_OPTIONS["effect_sign"], hint)


@evidence.check(points=3)
def check_width_factor(student, rng):
    hint = "(d) Write down the width of the bounds. Does the sample size appear in it?"
    expect_choice(student["width_factor"], "1", EVIDENCE_OPTIONS["width_factor"], hint)
