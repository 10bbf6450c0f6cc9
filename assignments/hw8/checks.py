"""Hidden checks for homework 8: dropout, survival and prediction."""

import numpy as np

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    expect_independent_calls,
    expect_independent_draws,
    expect_mean,
    expect_option,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit"]
MUTATED_INPUT = "Your function modifies an array that it was given. Work on a copy."
STRATEGIES = [
    "treatment policy",
    "hypothetical",
    "composite variable",
    "while on treatment",
    "principal stratum",
]
COX_SECTION = "Lecture 13, A Cox model with a missing predictor"
VALIDATION_SECTION = "Lecture 14, Imputing inside cross-validation"

estimand = Question(
    title="Name the strategy", lecture="Lecture 13, Which estimand?", form_only=True
)


def expect_strategy(student, index, expected, hint):
    answers = student["strategies"]
    is_triple = isinstance(answers, list | tuple) and len(answers) == 3
    require(is_triple, "Set strategies to a list of three options.")
    expect_choice(answers[index], expected, STRATEGIES, hint=hint)


@estimand.check(points=2)
def check_pharmacologist(student, rng):
    hint = "(a) Does the pharmacologist ask about the conditions that actually held?"
    expect_strategy(student, 0, "hypothetical", hint)


@estimand.check(points=2)
def check_regulator(student, rng):
    hint = "(b) Where does rescue medication appear: in the population, or in the outcome?"
    expect_strategy(student, 1, "composite variable", hint)


@estimand.check(points=2)
def check_insurer(student, rng):
    hint = "(c) Would the insurer use a score that was recorded after rescue medication?"
    expect_strategy(student, 2, "treatment policy", hint)


mean = Question(title="A patient's mean", lecture="Lecture 13, Jump to reference", bans=BANS)


def draw_arm_means(rng):
    """Return the treated and reference means at 5 or 6 visits, with a growing effect."""
    reference = rng.uniform(20, 30, rng.integers(5, 7))
    return reference - rng.uniform(1, 2, len(reference)).cumsum(), reference


def expect_strategy_mean(student, arguments, expected, **options):
    require(not student.compute_strategy_mean.changes_input(*arguments), MUTATED_INPUT)
    expect(student.compute_strategy_mean(*arguments), expected, **options)


@mean.check(points=5)
def check_jump_and_copy_reference(student, rng):
    own, reference = draw_arm_means(rng)
    for count in [2, 1, len(own)]:
        expect_strategy_mean(
            student,
            (own, reference, count, "jump_to_reference"),
            np.r_[own[:count], reference[count:]],
            hint="Jump to reference keeps the own arm's mean at exactly observed_count visits.",
        )
        expect_strategy_mean(
            student,
            (own, reference, count, "copy_reference"),
            reference,
            hint="Copy reference uses the reference mean at the attended visits too.",
        )


@mean.check(points=4)
def check_copy_increments(student, rng):
    own, reference = draw_arm_means(rng)
    effect = own - reference
    for count in [2, 1, len(own)]:
        mistakes = {
            "You kept the effect at the first missed visit. The last attended visit has index "
            "observed_count - 1.": np.r_[own[:count], reference[count:] + effect[count % len(own)]],
            "Add the reference mean's change since the last attended visit.": (
                np.r_[own[:count], np.full(len(own) - count, own[count - 1])]
            ),
        }
        expect_strategy_mean(
            student,
            (own, reference, count, "copy_increments"),
            np.r_[own[:count], reference[count:] + effect[count - 1]],
            hint="Under copy increments, the difference from the reference mean stays as it was "
            "at the last attended visit.",
            mistakes=mistakes,
        )


@mean.check(points=3)
def check_no_attended_visit(student, rng):
    own, reference = draw_arm_means(rng)
    for strategy in ["jump_to_reference", "copy_reference", "copy_increments"]:
        expect_strategy_mean(
            student,
            (own, reference, 0, strategy),
            reference,
            hint="With no attended visit, there is no benefit to keep.",
            mistakes={
                "With observed_count = 0, index -1 selects the final visit. Handle that case "
                "separately.": reference + own[-1] - reference[-1]
            },
        )
    # Otherwise a function that always returns reference_mean would earn these points.
    increments_mean = student.compute_strategy_mean(own, reference, 2, "copy_increments")
    require(
        not np.allclose(numbers(increments_mean, len(own)), reference),
        "Your function returns the reference mean even for a patient who attended two visits.",
    )


draw = Question(title="Draw the missing visits", lecture="Lecture 13, Jump to reference", bans=BANS)
DRAW_COUNT = 1500
# The checks of the mean use SDs near 0.01, so that a wrong mean is many SDs away. They accept 6
# SDs, so that a mistake in the noise alone, even one draw repeated m times, does not fail them too.
SMALL_SCALE = 0.001
MEAN_TOLERANCE = Tolerance(
    absolute=6, reason="in SDs of one draw; a correct mean's Monte Carlo error is under 0.03"
)


class IncompletePatient:
    """A patient who lacks the visits `missing_indices`, and the student's draws for them."""

    def __init__(self, student, rng, missing_indices, scale):
        visits = np.arange(5)
        self.missing = missing = np.isin(visits, missing_indices)
        sds = scale * (rng.uniform(4, 5) + 2 * visits)
        correlation = 0.6 + 0.4 * rng.uniform(0.6, 0.7) ** np.abs(visits[:, None] - visits)
        self.covariance = np.outer(sds, sds) * correlation
        self.mean = rng.uniform(20, 30, 5)
        # The signs alternate, so that no residual is near its prediction from the previous visit.
        residuals = rng.uniform(4, 6, 5) * (-1) ** visits
        self.y = np.where(missing, np.nan, self.mean + residuals)
        self.conditional_mean, self.conditional_covariance = self.condition_on(~missing)

        self.function = student.draw_missing_visits
        self.parameters = self.y, self.mean, self.covariance
        require(not self.function.changes_input(*self.parameters, 2, rng), MUTATED_INPUT)
        self.draws = self.draw_scores(rng)

    def condition_on(self, observed):
        """Return the missing visits' mean and covariance, given the visits in `observed`."""
        slopes = np.linalg.solve(
            self.covariance[np.ix_(observed, observed)], self.covariance[observed]
        )
        means = self.mean + (self.y - self.mean)[observed] @ slopes
        covariance = self.covariance - self.covariance[:, observed] @ slopes
        return means[self.missing], covariance[np.ix_(self.missing, self.missing)]

    def draw_scores(self, rng):
        completed = numbers(self.function(*self.parameters, DRAW_COUNT, rng), (DRAW_COUNT, 5))
        is_unchanged = np.allclose(completed[:, ~self.missing], self.y[~self.missing])
        require(is_unchanged, "Every row must keep the observed scores.")
        return completed[:, self.missing]

    def expect_conditional_mean(self, mistakes):
        sds = np.sqrt(np.diag(self.covariance))[self.missing]
        expect(
            self.draws.mean(axis=0) / sds,
            self.conditional_mean / sds,
            hint="Center the draws on the conditional mean: regress the missing visits on the "
            "residuals of all the observed visits.",
            mistakes={hint: means / sds for hint, means in mistakes.items()},
            tolerance=MEAN_TOLERANCE,
        )


@draw.check(points=5)
def check_mean_after_dropout(student, rng):
    patient = IncompletePatient(student, rng, [2, 3, 4], SMALL_SCALE)
    patient.expect_conditional_mean(
        {
            "Your draws ignore the observed scores. The patient's residuals carry forward.": (
                patient.mean[2:]
            ),
            "You conditioned on the last attended visit alone. Use all the observed visits.": (
                patient.condition_on(np.arange(5) == 1)[0]
            ),
        }
    )


@draw.check(points=3)
def check_mean_with_intermittent_visit(student, rng):
    patient = IncompletePatient(student, rng, [1, 4], SMALL_SCALE)
    hint = "Condition on the visits after a missing one too."
    patient.expect_conditional_mean({hint: patient.condition_on(np.arange(5) == 0)[0]})


@draw.check(points=6)
def check_conditional_covariance(student, rng):
    patient = IncompletePatient(student, rng, [2, 3, 4], scale=1)
    draws, covariance = patient.draws, patient.conditional_covariance
    require(np.all(draws.std(axis=0) > 1e-6), "The m rows are equal. Each needs its own noise.")
    expect_uses_rng(patient.function, *patient.parameters, 5, rng)
    expect_independent_draws(draws[:200])
    expect_independent_calls(draws[:200], lambda: patient.draw_scores(rng)[:200])
    expect_variance(
        draws,
        np.diag(covariance),
        hint="Each missing visit should have its conditional variance. A Cholesky factor L needs "
        "noise @ L.T, and rng.normal takes an SD.",
        mistakes={
            "You used the unconditional covariance. The observed scores reduce it.": (
                np.diag(patient.covariance)[2:]
            )
        },
    )
    contrasts = np.array([[1, -1, 0], [0, 1, -1], [1, 0, -1], [1, 1, 1]])
    expect_variance(
        draws @ contrasts.T,
        np.diag(contrasts @ covariance @ contrasts.T),
        hint="The missing visits are correlated given the observed ones. Draw them jointly, with "
        "the whole conditional covariance.",
    )


variances = Question(
    title="Two variances", lecture="Lecture 13, What Rubin's variance means", bans=BANS
)


def draw_designs(student, rng):
    """Yield sigma**2 / n, both proportions and the student's pair, with either arm losing more."""
    for order in [1, -1]:
        n, sigma = 20 * int(rng.integers(5, 20)), rng.uniform(5, 15)
        treated, control = (rng.integers([6, 14], [11, 19]) / 20)[::order].tolist()
        actual = numbers(student.compute_jump_variances(n, sigma, treated, control), 2)
        yield sigma**2 / n, treated, control, actual


@variances.check(points=5)
def check_sampling_variance(student, rng):
    for unit, treated, control, actual in draw_designs(student, rng):
        mar_variance = unit * (1 / treated + 1 / control)
        expect(
            actual[0],
            treated**2 * mar_variance,
            hint="(a) Averaged over the imputations, every missing value is the observed controls' "
            "mean. Write each arm's mean, subtract, and take the variance.",
            mistakes={
                "(a) That is the variance under MAR. The jump shrinks the estimate.": mar_variance,
                "(a) A factor of the estimate is squared in its variance.": treated * mar_variance,
                "(a) That is the lecture's formula, which needs equal dropout.": 2 * unit * treated,
            },
        )


@variances.check(points=7)
def check_rubin_variance(student, rng):
    for unit, treated, control, actual in draw_designs(student, rng):
        noise = 2 - treated - control
        parameter = (control - treated) ** 2 / control
        unshared = ((1 - treated) ** 2 + (1 - control) ** 2) / control
        mistakes = {
            "(b) With unequal dropout, the drawn control mean does not cancel.": 2 + noise,
            "(b) The noise of the imputed values adds to B, in both arms.": 2 + parameter,
            "(b) Both arms share one drawn mean. Subtract its two weights before you square.": (
                2 + noise + unshared
            ),
            "(b) That is B alone. Add W.": noise + parameter,
        }
        expect(
            actual[1],
            unit * (2 + noise + parameter),
            hint="(b) B has two independent parts: the drawn control mean, and the noise of the "
            "imputed values in both arms.",
            mistakes={hint: unit * value for hint, value in mistakes.items()},
        )


hazard = Question(
    title="The cumulative baseline hazard",
    lecture=COX_SECTION,
    bans=[*BANS, "statsmodels.duration"],
)


def compute_breslow(time, event, weights, includes=np.less_equal):
    """Sum the increments at each event time s for which includes(s, t) is true."""
    increments = {s: event[time == s].sum() / weights[time >= s].sum() for s in time[event == 1]}
    return np.array([sum(h for s, h in increments.items() if includes(s, t)) for t in time])


def expect_hazard(student, rng, time, hint):
    # Events and censored times alternate in `time`, so every tie of three or more has both.
    order = rng.permutation(len(time))
    time, event = time[order], (np.arange(len(time)) % 3 != 0).astype(int)[order]
    predictor = rng.normal(0.5, 1, len(time))
    weights = np.exp(predictor)
    expected = compute_breslow(time, event, weights)
    mistakes = {
        "That is Nelson-Aalen. Weight each patient at risk by exp(linear_predictor).": (
            compute_breslow(time, event, np.ones(len(time)))
        ),
        "Only events add to the hazard. A censored time adds nothing.": (
            compute_breslow(time, np.ones(len(time)), weights)
        ),
        "Include the increment at the patient's own time.": (
            compute_breslow(time, event, weights, np.less)
        ),
        "Your values are sorted by time. Return them in the order given.": np.sort(expected),
        "Return the baseline hazard, without the patient's own factor.": expected * weights,
    }
    arguments = time, event, predictor
    expect(student.estimate_baseline_hazard(*arguments), expected, hint=hint, mistakes=mistakes)
    require(not student.estimate_baseline_hazard.changes_input(*arguments), MUTATED_INPUT)


@hazard.check(points=6)
def check_distinct_times(student, rng):
    hint = "At each event time, divide by the sum of exp(linear_predictor) over those at risk."
    expect_hazard(student, rng, rng.uniform(0.5, 2, 20).cumsum(), hint)


@hazard.check(points=4)
def check_tied_times(student, rng):
    hint = "Patients with tied times share one risk set, which includes them all, and one value."
    expect_hazard(student, rng, np.repeat(rng.uniform(0.5, 2, 6).cumsum(), 4), hint)


probability = Question(title="Impute a binary predictor exactly", lecture=COX_SECTION, bans=BANS)


def expect_probability(student, rng, event):
    prior, baseline, offset = rng.uniform([0.15, 0.1, -1], [0.85, 1, 1], (len(event), 3)).T
    beta = rng.uniform(0.5, 1.2)
    cumulative = baseline * np.exp(offset)

    def apply_bayes_rule(prior=prior, event=event, cumulative=cumulative):
        present = prior * np.exp(beta * event - cumulative * np.exp(beta))
        return present / (present + (1 - prior) * np.exp(-cumulative))

    mistakes = {
        "The offset multiplies the cumulative hazard by exp(offset), so it does not cancel.": (
            apply_bayes_rule(cumulative=baseline)
        ),
        "You left out the prior.": apply_bayes_rule(prior=0.5),
        "Surviving until the patient's time is evidence too: use the cumulative hazard.": (
            apply_bayes_rule(cumulative=0)
        ),
    }
    if event.any():
        mistakes["A death multiplies the likelihood by the hazard."] = apply_bayes_rule(event=0)
    else:
        mistakes["Only a death adds the hazard as a factor."] = apply_bayes_rule(event=1)
    expect(
        student.compute_imputation_probability(prior, event, baseline, beta, offset),
        apply_bayes_rule(),
        hint="Multiply the prior by the likelihood of the outcome, for x = 1 and for x = 0, and "
        "normalize.",
        mistakes=mistakes,
    )


@probability.check(points=5)
def check_censored_patients(student, rng):
    expect_probability(student, rng, np.zeros(8, dtype=int))


@probability.check(points=5)
def check_deaths_and_censored_patients(student, rng):
    expect_probability(student, rng, rng.permutation(8) % 2)


PREDICTION_BANS = [*BANS, "sklearn.impute"]
features = Question(title="Features for new rows", lecture=VALIDATION_SECTION, bans=PREDICTION_BANS)


def draw_predictors(rng, row_count):
    """Return four skewed columns. A third of column 1 and of column 3 is missing."""
    X = rng.lognormal(size=(row_count, 4))
    for column in [1, 3]:
        X[rng.permutation(row_count)[: row_count // 3], column] = np.nan
    return X


def fill_columns(rows, values, indicator_columns=(1, 3)):
    """Return `rows` filled with `values`, and the indicators of `indicator_columns`."""
    missing = np.isnan(rows)
    return np.column_stack([np.where(missing, values, rows), missing[:, indicator_columns]])


@features.check(points=5)
def check_many_rows(student, rng):
    training, rows = draw_predictors(rng, 30), 2 * draw_predictors(rng, 12)
    expected = fill_columns(rows, np.nanmedian(training, axis=0))
    mistakes = {
        "You used the medians of `rows`. Learn them from `training`.": np.nanmedian(rows, axis=0),
        "Your medians include `rows`, which is leakage.": (
            np.nanmedian(np.vstack([training, rows]), axis=0)
        ),
        "You imputed means. The question asks for medians.": np.nanmean(training, axis=0),
    }
    mistakes = {hint: fill_columns(rows, values) for hint, values in mistakes.items()}
    mistakes["An indicator is 1 where the value is missing."] = np.abs(
        expected - [0, 0, 0, 0, 1, 1]
    )
    require(not student.build_features.changes_input(training, rows), MUTATED_INPUT)
    expect(
        student.build_features(training, rows),
        expected,
        hint="Return the imputed columns, then the indicators of the incomplete training columns.",
        mistakes=mistakes,
    )


@features.check(points=3)
def check_single_rows(student, rng):
    training = draw_predictors(rng, 30)
    hint = "The training rows alone determine the medians, and which columns have an indicator."
    for missing_indices in [[], [0, 3], [0, 1, 2, 3]]:
        row = rng.lognormal(size=(1, 4))
        row[0, missing_indices] = np.nan
        actual = numbers(student.build_features(training, row), (1, None))
        require(actual.shape == (1, 6), hint)
        expect(actual, fill_columns(row, np.nanmedian(training, axis=0)), hint=hint)


validation = Question(
    title="Cross-validate without leakage", lecture=VALIDATION_SECTION, bans=PREDICTION_BANS
)


def predict_folds(X, y, folds, select_imputer_rows, select_model_rows=np.logical_not):
    """Predict each fold. Both selectors map its mask to the mask of the rows that a step uses."""
    predictions = np.empty(len(y))
    for held_out in folds == np.unique(folds)[:, None]:
        training = X[select_imputer_rows(held_out)]
        filled = fill_columns(X, np.nanmedian(training, axis=0), np.isnan(training).any(axis=0))
        design = np.column_stack([np.ones(len(y)), filled])
        rows = select_model_rows(held_out)
        predictions[held_out] = design[held_out] @ np.linalg.lstsq(design[rows], y[rows])[0]
    return predictions


@validation.check(points=10)
def check_held_out_predictions(student, rng):
    X = draw_predictors(rng, 60)
    y = np.nansum(X, axis=1) + rng.normal(size=60)
    folds = rng.permutation(60) % rng.integers(3, 5)
    # An indicator absorbs any constant that is imputed, so leakage shows only in a column with no
    # indicator: one whose missing values all lie in the held-out fold.
    X[folds == 0, 0] += 10
    X[np.flatnonzero(folds == 0)[:2], 0] = np.nan
    expected = predict_folds(X, y, folds, np.logical_not)
    expect(
        student.predict_out_of_fold(X, y, folds),
        expected,
        hint="For each fold, learn both the features and the regression from the other folds.",
        mistakes={
            "Your features were learned from all the rows, which is leakage. Call build_features "
            "inside the loop, on the other folds.": predict_folds(X, y, folds, np.ones_like),
            "Your regression was fitted to the held-out rows too.": (
                predict_folds(X, y, folds, np.logical_not, np.ones_like)
            ),
            "Your predictions are grouped by fold. Return them in the order of the rows.": (
                expected[np.argsort(folds, kind="stable")]
            ),
        },
    )


leakage = Question(title="Find the leakage", lecture="Lecture 14, Leaving the outcome out")


@leakage.check(points=4)
def check_leaking_procedures(student, rng):
    expect_choice(
        student["leaking_procedures"],
        ["B", "D"],
        list("ABCDE"),
        hint="For each procedure, ask whether it could run for one new patient, before the "
        "outcome is known.",
        mistakes={
            "Leakage needs no outcome: an imputer can also learn from other test rows.": ["D"],
            "An imputer that was fitted to training rows can still leak through its inputs.": ["B"],
            "The training rows' outcomes are known before deployment.": ["B", "C", "D"],
            "A new patient's own missingness is known at deployment.": ["B", "D", "E"],
        },
    )


@estimand.selfcheck()
def check_three_options(student, rng):
    answers = student["strategies"]
    is_triple = isinstance(answers, list | tuple) and len(answers) == 3
    require(is_triple, "Set strategies to a list of three options.")
    for answer in answers:
        expect_option(answer, STRATEGIES)


@mean.selfcheck()
def check_four_visits(student, rng):
    for observed_count, strategy, expected in [
        (2, "jump_to_reference", [10, 8, 9, 10]),
        (2, "copy_reference", [12, 11, 9, 10]),
        (2, "copy_increments", [10, 8, 6, 7]),
        (0, "copy_increments", [12, 11, 9, 10]),
    ]:
        arguments = np.array([10.0, 8, 7, 5]), np.array([12.0, 11, 9, 10]), observed_count, strategy
        hint = f"The arguments were {arguments}."
        expect(student.compute_strategy_mean(*arguments), expected, hint=hint)
        require(not student.compute_strategy_mean.changes_input(*arguments), MUTATED_INPUT)


@draw.selfcheck()
def check_three_visits(student, rng):
    function = student.draw_missing_visits
    parameters = np.array([10.0, 9, 8]), np.array([[4.0, 2, 2], [2, 5, 3], [2, 3, 10]])
    y = np.array([14, np.nan, np.nan])
    require(not function.changes_input(y, *parameters, 2, rng), MUTATED_INPUT)
    draws = numbers(function(y, *parameters, 4000, rng), (4000, 3))
    expect_mean(draws, [14, 11, 10], [0, 2, 3], hint="With y = [14, nan, nan], check your mean.")
    expect_variance(draws[:, 1:], [4, 9], hint="Check the conditional variances.")
    expect_variance(draws[:, 1] - draws[:, 2], 9, hint="Check the missing visits' covariance.")
    expect_uses_rng(function, y, *parameters, 5, rng)
    draws = numbers(function(np.array([14, np.nan, 18]), *parameters, 4000, rng), (4000, 3))
    expect_mean(draws, [14, 115 / 9, 18], [0, 1.9, 0], hint="Check y = [14, nan, 18].")


@variances.selfcheck()
def check_two_designs(student, rng):
    hint = "With n = 200, sigma = 10 and both proportions 0.7, you should match the lecture."
    expect(student.compute_jump_variances(200, 10.0, 0.7, 0.7), (0.7, 1.3), hint=hint)
    hint = "The arguments were n = 100, sigma = 10, pi_treated = 0.6 and pi_control = 0.8."
    expect(student.compute_jump_variances(100, 10.0, 0.6, 0.8), (1.05, 2.65), hint=hint)


@hazard.selfcheck()
def check_six_patients(student, rng):
    time, event = np.array([3.0, 1, 2, 2, 2, 4]), np.array([1, 1, 1, 0, 1, 0])
    expect(
        student.estimate_baseline_hazard(time, event, np.log([2, 1, 1, 3, 1, 2])),
        np.array([103, 18, 58, 58, 58, 103]) / 180,
        hint="The times are [3, 1, 2, 2, 2, 4]. The increments are 1/10, 2/9 and 1/4.",
    )


@probability.selfcheck()
def check_two_patients(student, rng):
    prior, event, offset = np.array([0.5, 0.2]), np.array([0, 1]), np.log([1, 2])
    expect(
        student.compute_imputation_probability(prior, event, np.log([2, 2]), np.log(2), offset),
        [1 / 3, 1 / 9],
        hint="The first patient is censored, with offset 0. The second died, with offset log 2.",
    )


@features.selfcheck()
def check_two_rows(student, rng):
    training = np.array([[1, 10], [2, np.nan], [6, 20], [3, 60]])
    rows = np.array([[np.nan, 5], [7, np.nan]])
    expect(
        student.build_features(training, rows),
        [[2.5, 5, 0], [7, 20, 1]],
        hint="The training medians are 2.5 and 20. Only the second column has an indicator.",
    )
    require(not student.build_features.changes_input(training, rows), MUTATED_INPUT)


@validation.selfcheck()
def check_two_folds(student, rng):
    X, y = np.array([[5], [2], [np.nan], [4], [7], [9]]), np.array([10.0, 5, 7, 9, 14, 19])
    expect(
        student.predict_out_of_fold(X, y, np.array([0, 1, 0, 1, 0, 1])),
        [11, 4, 9, 8, 15, 18],
        hint="The folds alternate. Fold 1 has the median 4 and the line y = 2 x + 1.",
    )


@leakage.selfcheck()
def check_letters(student, rng):
    expect_option(student["leaking_procedures"], list("ABCDE"), several=True)
