"""Self-checks for homework 5: small examples that can be worked on paper.

A Stan program is known only up to a constant. So each example asks how much its log density rises
from one set of parameter values to another.
"""

import numpy as np

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_option,
    expect_parameters,
    expect_positive,
    numbers,
    require,
)

ROUNDING_TOLERANCE = Tolerance(absolute=1e-4, reason="the expected values are rounded")
NOT_EVALUATED = (
    "Stan could not evaluate your log density. The vectors in one statement must have the same "
    "length, and no missing value may be passed to a density as if it were observed."
)
NO_GROUP_INDEX = (
    "Stan could not evaluate your log density. The vectors in one statement must have the same "
    "length: `sigma` has 2 entries, so index it by each row's group."
)


def compute_density_change(student, name, data, start, end, hint=NOT_EVALUATED):
    """Return the log density at ``end`` minus that at ``start``."""
    program = student.stan(name, data)
    positive = [parameter for parameter in ("sigma", "tau") if parameter in start]
    expect_parameters(program, end, positive, hint)
    expect_positive(program, end, positive)
    return np.diff(program.log_density([start, end]))[0]


# N_obs, N_mis, P and the number of groups all differ, so that no size can stand for another.
WEIGHTS = {
    "N_obs": 5,
    "N_mis": 4,
    "P": 3,
    "X_obs": np.array([[1.0, 0, 0], [-1, 1, 0], [0, 0, 1], [1, 1, 1], [0, -1, 2]]),
    "X_mis": np.array([[2.0, 1, 0], [0, -1, 0], [1, 0, 1], [0, 0, -1]]),
    "y_obs": np.array([1.0, -2, 0, 2, 3]),
    "prior_sd": 2.0,
}

spreads = Question(
    "spreads", "A missing outcome with two SDs", lecture="Lecture 6, The Stan program"
)


@spreads.check()
def check_five_observed_and_four_missing(student, rng):
    data = WEIGHTS | {"group_obs": np.array([1, 2, 2, 1, 2]), "group_mis": np.array([2, 1, 1, 2])}
    start = {"alpha": 0.0, "beta": [0.0, 0.0, 0.0], "sigma": [1.0, 2.0], "y_mis": [0.0] * 4}
    expect(
        compute_density_change(
            student,
            "two_sd_model",
            data,
            start,
            start | {"y_mis": [2.0, 3.0, 0.0, 0.0]},
            NO_GROUP_INDEX,
        ),
        -5,
        tolerance=ROUNDING_TOLERANCE,
        hint="With means of 0 and sigma = [1, 2], we moved a missing value of group 2 from 0 to "
        "2, and one of group 1 from 0 to 3. The log density changed by the wrong amount: look at "
        "y_mis.",
    )
    end = {
        "alpha": 1.0,
        "beta": [0.5, -1.0, 1.0],
        "sigma": [2.0, 0.5],
        "y_mis": [2.0, 3.0, 1.0, -1.0],
    }
    expect(
        compute_density_change(student, "two_sd_model", data, start, end, NO_GROUP_INDEX),
        -10.99737,
        tolerance=ROUNDING_TOLERANCE,
        hint="We moved every parameter, and the log density changed by the wrong amount. Look at "
        "the three priors, and at each row's mean and SD.",
    )


trace = Question(
    "trace",
    "A missing outcome with an auxiliary variable",
    lecture="Lecture 6, Integrating the missing values out",
)

WAISTS = WEIGHTS | {"w_obs": np.array([2.0, -1, 0, 1, 4]), "w_mis": np.array([3.0, 0, 1, -2])}
COMPLETE_WAISTS = WAISTS | {"N_mis": 0, "X_mis": np.empty((0, 3)), "w_mis": np.empty(0)}
TRACE_POINTS = (
    {
        "alpha": 0.0,
        "beta": [0.0, 0.0, 0.0],
        "sigma": 1.0,
        "a": 0.0,
        "b": 0.0,
        "c": [0.0, 0.0, 0.0],
        "tau": 1.0,
    },
    {
        "alpha": 1.0,
        "beta": [0.5, -1.0, 1.0],
        "sigma": 2.0,
        "a": -1.0,
        "b": 2.0,
        "c": [1.0, 0.5, -1.0],
        "tau": 3.0,
    },
)


@trace.check()
def check_complete_waists(student, rng):
    expect(
        compute_density_change(student, "with_waist", COMPLETE_WAISTS, *TRACE_POINTS),
        5.56551,
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) With N_mis = 0, the log density changes by the wrong amount between two sets of "
        "parameters. Look at the seven priors, and at the complete rows' two regressions.",
    )


@trace.check()
def check_four_missing_weights(student, rng):
    expect(
        compute_density_change(student, "with_waist", WAISTS, *TRACE_POINTS)
        - compute_density_change(student, "with_waist", COMPLETE_WAISTS, *TRACE_POINTS),
        0.17225,
        tolerance=ROUNDING_TOLERANCE,
        hint="(b) Four rows with no weight add the wrong amount. With sigma = 2, b = 2 and "
        "tau = 3, their waists should have an SD of 5. Look at their mean too.",
    )


summing = Question(
    "summing", "Summing out", lecture="Lecture 6, Further reading: Other kinds of missing value"
)


@summing.check()
def check_example_in_the_question(student, rng):
    pi, log_f0, log_f1 = np.array([0.4, 0.4]), np.log([0.1, 0.9]), np.log([0.3, 0.7])
    expect(
        student.sum_out(pi, log_f0, log_f1),
        (np.log([0.18, 0.82]), np.array([0.666667, 0.341463])),
        tolerance=ROUNDING_TOLERANCE,
        hint="The rows are the question's example: a small baby, then one that is not small.",
    )
    actual = student.sum_out(pi, log_f0 - 2000, log_f1 - 2000)
    hint = "The same rows with 2000 taken off each log density. Stay on the log scale."
    require(np.isfinite(numbers(actual, (2, 2), holes=True, infinite=True)).all(), hint)
    expect(
        actual,
        (np.log([0.18, 0.82]) - 2000, np.array([0.666667, 0.341463])),
        tolerance=ROUNDING_TOLERANCE,
        hint=hint,
    )


smoking = Question(
    "smoking",
    "A missing binary predictor",
    lecture="Lecture 6, Further reading: Other kinds of missing value",
)

COMPLETE = [(1.0, 0, 1), (-2.0, 1, 0)]  # (x, smoker, small)
SMOKING_POINTS = (
    {"gamma": [0.0, 0.0], "beta": [0.0, 0.0, 0.0]},
    {"gamma": [-1.0, 0.25], "beta": [-0.5, -1.0, 2.0]},
)


def build_births(rows):
    x, smoker, small = map(np.array, zip(*rows, strict=True))
    return {"N": len(rows), "x": x, "smoker": smoker, "small": small, "prior_sd": 2.0}


def compute_added_density(student, rows):
    before = compute_density_change(
        student, "smoking_model", build_births(COMPLETE), *SMOKING_POINTS
    )
    return (
        compute_density_change(
            student, "smoking_model", build_births(COMPLETE + rows), *SMOKING_POINTS
        )
        - before
    )


@smoking.check()
def check_complete_rows(student, rng):
    expect(
        compute_density_change(student, "smoking_model", build_births(COMPLETE), *SMOKING_POINTS),
        -5.33592,
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) With two complete rows, the log density changes by the wrong amount between two "
        "sets of parameters. Look at the priors, and at both parts of the model.",
    )


@smoking.check()
def check_no_smoker(student, rng):
    expect(
        compute_added_density(student, [(1.0, -1, 1), (0.5, -1, 0)]),
        -0.26099,
        tolerance=ROUNDING_TOLERANCE,
        hint="(b) Rows with Y but no S add the wrong amount. Compare with question 5.",
    )


@smoking.check()
def check_no_outcome(student, rng):
    expect(
        compute_added_density(student, [(1.0, 1, -1)]),
        -0.44372,
        tolerance=ROUNDING_TOLERANCE,
        hint="(c) A row with S but no Y adds the wrong amount. What is left once Y is summed out?",
    )
    expect(
        compute_added_density(student, [(1.0, -1, -1)]),
        0,
        tolerance=ROUNDING_TOLERANCE,
        hint="(c) A row with neither S nor Y adds the wrong amount. What do all four joint "
        "probabilities sum to?",
    )


@smoking.check()
def check_who_smoked(student, rng):
    data = build_births([*COMPLETE, (1.0, -1, 1), (1.0, -1, 0), (1.0, -1, -1)])
    draws = student.stan("smoking_model", data).sample(chains=1, warmup=20, draws=5)
    require(
        np.shape(draws.get("p_smoker")) == (5, 5),
        "(d) Compute a vector[N] p_smoker in a generated quantities block.",
    )
    for p, gamma, beta in zip(draws["p_smoker"], draws["gamma"], draws["beta"], strict=True):
        expect(p[:2], np.array([0, 1]), hint="(d) Where S is observed, p_smoker is that value.")
        expect(
            p[4],
            1 / (1 + np.exp(-gamma.sum())),
            hint="(d) With no S and no Y, only the smoking model has anything to say.",
        )
        require(
            np.sign(p[2] - p[4]) == np.sign(p[4] - p[3]) == np.sign(beta[2]),
            "(d) If beta[3] is positive, a small baby should raise p_smoker and any other baby "
            "lower it. If it is negative, the reverse.",
        )


unequal = Question(
    "unequal", "Stacking fits of unequal length", lecture="Lecture 7, Stacking by hand"
)

FITS = [np.array([2.0, 0.0]), np.array([7.0, 1.0, 5.0, 7.0])]


@unequal.check()
def check_moments_of_two_fits(student, rng):
    expect(
        student.stack_moments(FITS),
        (3, 7.5**0.5),
        hint="(a) The fits are [2, 0] and [7, 1, 5, 7]. Their draws have weights 1/4 and 1/8.",
    )


@unequal.check()
def check_quantiles_of_two_fits(student, rng):
    for q, expected in [(0.2, 0), (0.25, 0), (0.3, 1), (0.45, 2), (0.55, 2), (0.9, 7)]:
        hint = f"(b) The fits are [2, 0] and [7, 1, 5, 7], and q is {q}."
        expect(student.stack_quantile(FITS, q), expected, hint=hint)


attributable = Question(
    "attributable",
    "A quantity that needs the imputed values too",
    lecture="Lecture 7, An average of posteriors",
)


@attributable.check()
def check_two_datasets(student, rng):
    betas = np.array([[[0, 0, np.log(3)], [-1, 1, 2]], [[0, 0, np.log(3)], [-2, 0.5, 1]]])
    smokers = np.array([[1.0, 0.0, 0.0], [1.0, 1.0, 0.0]])
    expect(
        student.attributable_fraction(betas, smokers, np.array([-1.0, 0.0, 1.0])),
        np.array([[1 / 7, 0.30009], [1 / 4, 0.40440]]),
        tolerance=ROUNDING_TOLERANCE,
        hint="(a) In each fit's first draw, the risk is 1/2 without smoking and 3/4 with it. "
        "One of three mothers smokes in the first dataset, and two in the second.",
    )
    # m, the number of draws, the number of coefficients and n all differ here.
    numbers(student.attributable_fraction(np.ones((2, 4, 3)), np.eye(2, 5), np.arange(5.0)), (2, 4))


@attributable.check()
def check_two_imputations_of_four_draws(student, rng):
    expect(
        student.probability_above(np.array([[0.0, 1.0, 2.0, 6.0], [1.0, 4.0, 5.0, 9.0]]), 3),
        (0.5, 0.25),
        hint="(b) The draws are [0, 1, 2, 6] and [1, 4, 5, 9], and the threshold is 3.",
    )


auxiliary = Question(
    "auxiliary",
    "What did the waist add?",
    lecture="Lecture 6, What did the incomplete rows add?",
    form_only=True,
)


@auxiliary.check()
def check_auxiliary_form(student, rng):
    expect_option(student["auxiliary", "a"], ["none", "part", "all"])
    expect_option(
        student["auxiliary", "b"],
        ["nothing", "as much as before", "as much as complete rows"],
    )
    expect_option(student["auxiliary", "c"], ["MCAR", "MAR", "MNAR"])
    expect_option(student["auxiliary", "d"], ["MCAR", "MAR", "MNAR"])


suggestions = Question(
    "suggestions",
    "Advise a colleague",
    lecture="Lecture 7, How much are 200,000 draws worth?",
    form_only=True,
)


@suggestions.check()
def check_suggestions_form(student, rng):
    numbers(student["suggestions", "a"])
    expect_option(student["suggestions", "b"], ["toward 1", "away from 1", "not at all"])
    numbers(student["suggestions", "c"])
