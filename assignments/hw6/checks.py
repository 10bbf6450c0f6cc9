"""Hidden checks for homework 6: how wrong could this trial be?"""

from functools import partial

import numpy as np
from scipy import optimize, special

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    expect_independent_calls,
    expect_independent_draws,
    expect_joint_distribution,
    expect_log_density,
    expect_mean,
    expect_parameters,
    expect_positive,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit.tipping_point", "missingkit.imputation"]

OBSERVED_CHANGED = "You changed observed values. Only the missing values may change."
MUTATED_INPUT = "Your function changes the array that it was given. Work on a copy."


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 9, {section}", bans=BANS)


def draw_trial(rng, m, size):
    """Return (completed, missing, treated, baseline), in random order, for two arms of `size`."""
    treated = np.repeat([True, False], size)
    missing = np.tile(np.arange(size), 2) < np.where(treated, 0.45, 0.2) * size
    order = rng.permutation(2 * size)
    treated, missing = treated[order], missing[order]
    baseline = rng.uniform(3, 5, 2 * size)
    mean = 1.5 + 0.7 * baseline - 2 * treated
    observed, imputed = rng.normal(mean, 0.3), rng.normal(mean, 0.3, (m, 2 * size))
    return np.where(missing, imputed, observed), missing, treated, baseline


shift = create_question("shift", "Shift the imputations", "Delta adjustment")


@shift.check(points=6)
def check_each_arm_by_its_own_delta(student, rng):
    completed, missing, treated, _ = draw_trial(rng, m=rng.integers(3, 7), size=10)
    first, second = rng.uniform(0.5, 1), rng.uniform(-0.4, -0.1)
    arguments = completed, missing, treated, first, second
    expect(
        student.shift(*arguments),
        completed + first * (missing & treated) + second * (missing & ~treated),
        hint="Each imputed value should move by its own arm's delta, in every imputation.",
        mistakes={
            OBSERVED_CHANGED: completed + np.where(treated, first, second),
            "The control arm's missing values did not move.": (
                completed + first * (missing & treated)
            ),
            "The two arms' deltas are swapped.": (
                completed + missing * np.where(treated, second, first)
            ),
        },
    )
    require(not student.shift.changes_input(*arguments), MUTATED_INPUT)


tipping = create_question("tipping", "The tipping point for a worthwhile benefit", "Tipping points")
SOLVER_TOLERANCE = Tolerance(
    absolute=0.002, reason="the question asks for the shift to within 0.001"
)


def compute_limit(trial, delta, ratio=0.0, side=1, df_name="pooled"):
    """The upper (side=1) or lower (-1) limit of the pooled interval, or the estimate (0)."""
    completed, missing, treated, baseline = trial
    y = completed + delta * missing * np.where(treated, 1, ratio)
    X = np.column_stack([treated, np.ones(len(treated)), baseline])
    beta, squares, *_ = np.linalg.lstsq(X, y.T)
    m, df = len(y), len(X) - 3
    added = (1 + 1 / m) * beta[0].var(ddof=1)
    total = squares.mean() / df * np.linalg.inv(X.T @ X)[0, 0] + added
    lam = added / total
    nu = 1 / (lam**2 / (m - 1) + (df + 3) / ((df + 1) * df * (1 - lam)))
    degrees = {"pooled": nu, "normal": np.inf, "complete": df, "rubin": (m - 1) / lam**2}
    return beta[0].mean() + side * special.stdtrit(degrees[df_name], 0.975) * np.sqrt(total)


def expect_tipping_delta(student, rng, ratio):
    completed, missing, treated, baseline = draw_trial(rng, m=1, size=60)
    # Fixed offsets fix B, so that a wrong quantile moves the answer by well over the tolerance.
    offsets = np.linspace(-0.2, 0.2, 4)[:, None] * (missing & treated)
    trial = completed - treated + offsets, missing, treated, baseline
    answer = round(rng.uniform(1.2, 2), 2) + 0.0025  # on no grid with a step of 0.005 or more
    margin = compute_limit(trial, answer, ratio)

    def find_crossing(target=margin, ratio=ratio, **options):
        return optimize.brentq(
            lambda delta: compute_limit(trial, delta, ratio, **options) - target, 0, 100
        )

    mistakes = {
        "That is where the interval reaches zero. Find where it reaches the margin.": (
            find_crossing(0)
        ),
        "That is where the estimate reaches the margin. The interval gets there first.": (
            find_crossing(side=0)
        ),
        "You followed the lower limit. Which end reaches the margin first?": find_crossing(side=-1),
        "The margin is already negative: do not change its sign.": find_crossing(-margin),
        "Use the `margin` argument, not the trial's -0.2.": find_crossing(-0.2),
        "You used 1.96, a normal quantile. The pooled interval uses a t quantile, as `analyze` "
        "does.": find_crossing(df_name="normal"),
        "Your t quantile has the complete-data df. Use the pooled df, as `analyze` does.": (
            find_crossing(df_name="complete")
        ),
        "Your t quantile has Rubin's df. Use Barnard and Rubin's, as `analyze` does.": (
            find_crossing(df_name="rubin")
        ),
    }
    if ratio:
        mistakes["The control arm should move too, by ratio times delta."] = find_crossing(ratio=0)
    actual = numbers(student.tipping_delta(*trial, margin, ratio))
    is_on_grid = np.isclose(actual, round(200 * float(actual.clip(0, 10))) / 200, rtol=0, atol=1e-9)
    require(
        not (is_on_grid and abs(actual - answer) < 0.1),
        "Close, but find the shift to within 0.001.",
    )
    expect(
        actual,
        answer,
        hint="For each delta, shift the original imputations, the controls' by ratio times delta, "
        "and analyze them again: the interval's width changes too. Find the shift to within 0.001.",
        mistakes=mistakes,
        tolerance=SOLVER_TOLERANCE,
    )


@tipping.check(points=9)
def check_treated_arm_alone(student, rng):
    expect_tipping_delta(student, rng, ratio=0.0)


@tipping.check(points=7)
def check_both_arms(student, rng):
    expect_tipping_delta(student, rng, ratio=rng.uniform(-0.5, -0.35))


reference = Question(
    "reference",
    "Impute from the control arm",
    lecture="Lecture 5, One column: a Bayesian draw",
    bans=BANS,
)
SIGMA = 0.01  # small enough that no mistake in the variance can move the center
PAIR_COUNT = 20  # of a missing control and a missing treated woman, with equal baselines


class SmallControlArm:
    """A student's imputations for a trial whose few controls leave their regression uncertain."""

    def __init__(self, student, rng, control_count, call_count):
        # Observed controls, observed treated, missing controls and missing treated.
        sizes = [control_count, 12, PAIR_COUNT, PAIR_COUNT]
        kind = rng.permutation(np.repeat(range(4), sizes))
        treated, missing_mask = kind % 2 == 1, kind >= 2
        baseline = np.empty(len(kind))
        for k, size in enumerate(sizes):
            baseline[kind == k] = np.linspace(*((2, 3.5) if k < 2 else (3.5, 5)), size)
        baseline += rng.uniform(0, 0.5)
        X = np.column_stack([np.ones(len(kind)), baseline])
        line = X @ [rng.uniform(1.5, 2), rng.uniform(0.7, 0.9)]

        # The controls' fit is exactly this line, with a residual SD of exactly SIGMA.
        noise, is_observed, self.df = rng.normal(0, SIGMA, len(kind)), kind == 0, control_count - 2
        noise[is_observed] -= (
            X[is_observed] @ np.linalg.lstsq(X[is_observed], noise[is_observed])[0]
        )
        noise[is_observed] *= SIGMA / np.sqrt(np.sum(noise[is_observed] ** 2) / self.df)
        y = np.where(missing_mask, np.nan, line - rng.uniform(1.8, 2) * treated + noise)

        self.X, self.y, self.kind, self.treated, self.line = X, y, kind, treated, line
        self.arguments = y, treated, baseline, rng
        impute = student.impute_from_control
        require(not impute.changes_input(*self.arguments), MUTATED_INPUT)
        self.draws = np.array(
            [numbers(actual, len(y)) for actual in impute.repeat(call_count, *self.arguments)]
        )
        require(np.allclose(self.draws[:, ~missing_mask], y[~missing_mask]), OBSERVED_CHANGED)

    def compute_fitted(self, X, rows):
        return X @ np.linalg.lstsq(X[rows], self.y[rows])[0]

    def expect_center(self):
        arms = np.array([self.kind == 2, self.kind == 3]) / PAIR_COUNT
        is_observed, X = self.kind < 2, self.X
        with_arm = self.compute_fitted(np.column_stack([X, self.treated]), is_observed)
        mar = "Your treated women keep the benefit of treatment, which is MAR. "
        mistakes = {
            mar + "Leave the arm out of the regression, and use the controls' "
            "line for both arms.": with_arm,
            "Your regression learns from both arms. Fit it to the controls alone.": (
                self.compute_fitted(X, is_observed)
            ),
            "Your imputations ignore the baseline.": self.compute_fitted(X[:, :1], self.kind == 0),
        }
        means = self.draws @ arms.T
        # The student's own SD sets the error, since a wrong variance is charged separately.
        error = min(means.std(axis=0).max() / np.sqrt(len(means)), 0.04)
        expect(
            means.mean(axis=0),
            arms @ self.line,
            hint="Center each missing value on the controls' regression line, at that woman's "
            "baseline.",
            mistakes={hint: arms @ line for hint, line in mistakes.items()},
            tolerance=Tolerance(
                absolute=0.1 + 5 * error, reason="a right answer's Monte Carlo error is 0.002"
            ),
        )

    def simulate_deviations(self, rng, parameter_count=1, draw_beta=True, draw_sigma=True):
        """Return imputations minus the line, with ``parameter_count`` parameter draws in each."""
        x, controls = np.tile(self.X[self.kind == 2], (2, 1)), self.X[self.kind == 0]
        shape = 2000, parameter_count
        sigmas = np.sqrt(self.df / rng.chisquare(self.df, shape)) if draw_sigma else np.ones(shape)
        betas = rng.multivariate_normal([0, 0], np.linalg.inv(controls.T @ controls), shape)
        index = np.arange(len(x)) * parameter_count // len(x)
        errors = draw_beta * np.sum(betas[:, index] * x, axis=2) + rng.normal(size=(2000, len(x)))
        return SIGMA * sigmas[:, index] * errors


def summarize_deviations(deviations):
    """Return each imputation's noise SD, and its line's height, slope and gap between arms.

    The last three are in units of that SD.
    """
    arms, trend = deviations.reshape(-1, 2, PAIR_COUNT), np.linspace(-1, 1, PAIR_COUNT)
    means, slopes = arms.mean(axis=2), arms @ trend / (trend @ trend)
    sd = (arms - means[..., None] - slopes[..., None] * trend).std(axis=(1, 2))
    require(
        np.all(sd > 1e-6 * SIGMA),
        "Each missing value needs noise of its own around the line, with SD sigma.",
    )
    lines = np.column_stack([means.sum(axis=1), slopes.sum(axis=1), np.diff(means)])
    return np.column_stack([sd, lines / sd[:, None]])


@reference.check(points=8)
def check_control_center(student, rng):
    SmallControlArm(student, rng, control_count=16, call_count=60).expect_center()


@reference.check(points=8)
def check_proper_variance(student, rng):
    check_control_center(student, rng)
    # With 2 degrees of freedom, a sigma that is not drawn is far from one that is.
    trial = SmallControlArm(student, rng, control_count=4, call_count=250)
    deviations = np.hstack([(trial.draws - trial.line)[:, trial.kind == k] for k in (2, 3)])
    summaries = summarize_deviations(deviations)
    expect_uses_rng(student.impute_from_control, *trial.arguments)
    once = "Draw beta and sigma once in each call, and use that draw for every missing value."
    mistakes = {
        "Your imputations do not carry the uncertainty about the line. " + once: {
            "draw_beta": False
        },
        "You use the estimates of beta and sigma. " + once: {
            "draw_beta": False,
            "draw_sigma": False,
        },
        "You use the estimate of sigma. " + once: {"draw_sigma": False},
        "Each arm has its own draw of the parameters. " + once: {"parameter_count": 2},
        "Each missing value has its own draw of the parameters. " + once: {
            "parameter_count": 2 * PAIR_COUNT
        },
    }
    expect_joint_distribution(
        summaries,
        summarize_deviations(trial.simulate_deviations(rng)),
        hint="Your imputations do not vary as proper ones do. Draw beta and sigma once from `rng`, "
        "as `draw_parameters` does. Then give each missing value its own noise from `rng`, with "
        "SD sigma.",
        mistakes={
            hint: summarize_deviations(trial.simulate_deviations(rng, **options))
            for hint, options in mistakes.items()
        },
    )


uncertain = create_question(
    "uncertain", "Uncertain shifts", "Further reading: A selection model in Stan"
)


def draw_shifts(student, rng, correlation, check_rng=False):
    """Return each imputation's two shifts, and the means and SDs that were asked for."""
    completed, missing, treated, _ = draw_trial(rng, m=3000, size=10)
    means = np.array([rng.uniform(0.6, 1), rng.uniform(-0.4, -0.2)])
    sds = np.array([rng.uniform(0.35, 0.5), rng.uniform(0.1, 0.15)])
    belief = missing, treated, means, sds, correlation, rng
    require(not student.uncertain_shift.changes_input(completed[:5], *belief), MUTATED_INPUT)

    def draw_changes():
        return numbers(student.uncertain_shift(completed, *belief), completed.shape) - completed

    changes = draw_changes()
    require(np.allclose(changes[:, ~missing], 0), OBSERVED_CHANGED)
    arms = [changes[:, missing & treated], changes[:, missing & ~treated]]
    require(
        all(np.allclose(arm, arm[:, :1]) for arm in arms),
        "Within one imputation, all the missing values of an arm share one shift. A new draw for "
        "each woman averages out, and the uncertainty is lost.",
    )
    deltas = np.column_stack([arm[:, 0] for arm in arms])
    require(
        np.ptp(deltas, axis=0).min() > 1e-9,
        "Every imputation has the same shift. Draw a new pair for each one.",
    )
    expect_independent_draws(deltas)
    if check_rng:
        expect_uses_rng(student.uncertain_shift, completed[:5], *belief)
        columns = [np.argmax(missing & treated), np.argmax(missing & ~treated)]
        expect_independent_calls(deltas, lambda: draw_changes()[:, columns])
    return deltas, means, sds


@uncertain.check(points=8)
def check_each_arms_distribution(student, rng):
    deltas, means, sds = draw_shifts(student, rng, correlation=0.0)
    hint = "Your shifts have the wrong means. The treated arm comes first."
    expect_mean(deltas, means, sd=np.maximum(sds, deltas.std(axis=0).clip(max=1)), hint=hint)
    expect_variance(
        deltas,
        sds**2,
        hint="Your shifts do not have the expert's SDs.",
        mistakes={"You used the SDs as variances. Square them.": sds},
    )
    for column in ((deltas - means) / sds).T:
        expect_joint_distribution(
            column, rng.normal(size=12_000), hint="Each shift should be normal."
        )


@uncertain.check(points=6)
def check_their_correlation(student, rng):
    draw_shifts(student, rng, correlation=0.0, check_rng=True)
    for correlation in rng.uniform(0.5, 0.85), rng.uniform(-0.85, -0.5):
        deltas, _, sds = draw_shifts(student, rng, correlation)
        expect_variance(deltas, sds**2, hint="With a correlation, your shifts have the wrong SDs.")
        expect_variance(
            deltas / sds @ [[1, 1], [1, -1]],  # their sum and difference, in SDs
            2 + 2 * correlation * np.array([1, -1]),
            hint="Your shifts have the wrong correlation. Their covariance is the correlation "
            "times both SDs.",
            mistakes={"Your two shifts are independent. Draw them together.": np.array([2, 2])},
        )


selection = create_question(
    "selection",
    "A selection model with two reasons to be absent",
    "Further reading: A selection model in Stan",
)


def compute_log_posterior(data, beta, sigma, a, y_mis, mistake=None):
    """The question's model. `mistake` names one mistake to make in it."""
    X, y = np.vstack([data["X_obs"], data["X_mis"]]), np.concatenate([data["y_obs"], y_mis])
    absent, q = (
        np.arange(len(y)) >= data["N_obs"],
        0 if mistake == "accidents" else data["accident"],
    )
    psi = np.where(X[:, 1] == (mistake != "arms"), data["psi_treated"], data["psi_control"])
    away = special.expit(X[:, :2] @ a + psi * (y if mistake == "level" else y - X[:, 2]))
    away = 1 - away if mistake == "sign" else away
    probability = np.where(
        absent, q + (1 if mistake == "overlap" else 1 - q) * away, (1 - q) * (1 - away)
    )
    outcome = -np.log(sigma) - ((y - X @ beta) / sigma) ** 2 / 2
    priors = {"beta": -beta @ beta / 50, "a": -a @ a / 12.5, "sigma": -(sigma**2) / 2}
    return (
        sum(prior for name, prior in priors.items() if mistake not in (name, "priors"))
        + outcome[~absent if mistake == "y_mis" else ...].sum()
        + np.log(probability)[absent if mistake == "came" else ...].sum()
    )


MISTAKES = {
    "level": "Your probability of staying away depends on the depth. It should depend on its "
    "change.",
    "arms": "You have swapped psi_treated and psi_control.",
    "sign": "The expit is the probability of staying away. You used it for those who came.",
    "came": "The women who came are data for the missingness model too. Add their term.",
    "y_mis": "y_mis needs the outcome model too, just as y_obs does.",
    "priors": "Your program has no priors.",
    **{name: f"{name} has no prior." for name in ["beta", "a", "sigma"]},
    "accidents": "Your program ignores accident. An absence may have either of two causes.",
    "overlap": "Only a woman who is spared the accident can choose to stay away: weight that "
    "probability by 1 - accident.",
}


def draw_selection(rng):
    """Return the data other than `accident`, and some values of the parameters."""
    completed, missing, treated, baseline = draw_trial(rng, m=1, size=10)
    X = np.column_stack([np.ones(len(treated)), treated, baseline])
    data = {
        "N_obs": int(np.sum(~missing)),
        "N_mis": int(np.sum(missing)),
        "X_obs": X[~missing],
        "X_mis": X[missing],
        "y_obs": completed[0, ~missing],
        "psi_treated": rng.uniform(0.8, 1.5),
        "psi_control": rng.uniform(-0.6, -0.2),
    }
    points = [
        {
            "beta": rng.normal([1.5, -2, 0.7], 0.3),
            "sigma": rng.uniform(0.5, 1.5),
            "a": rng.normal(size=2),
            "y_mis": rng.normal(completed[0, missing], 0.5),
        }
        for _ in range(4)
    ]
    return data, points


def expect_selection_density(student, rng, accident):
    data, points = draw_selection(rng)
    data["accident"] = accident
    program = student.stan("selection_model", data)
    expect_parameters(program, points[0], positive=["sigma"])
    expect_positive(program, points[0], ["sigma"])
    expect_log_density(
        program,
        points,
        partial(compute_log_posterior, data),
        hint="Your log density is not the question's. Check the three priors, the outcome model "
        "for every woman, and each woman's probability of coming or of being absent.",
        mistakes={
            hint: partial(compute_log_posterior, data, mistake=mistake)
            for mistake, hint in MISTAKES.items()
        },
    )


@selection.check(points=10)
def check_with_no_accidents(student, rng):
    expect_selection_density(student, rng, accident=0.0)


@selection.check(points=8)
def check_with_accidents(student, rng):
    expect_selection_density(student, rng, accident=rng.uniform(0.1, 0.3))


sensitivity = Question(
    "sensitivity", "Read the sensitivity analyses", lecture="Lecture 9, Delta adjustment"
)


@sensitivity.check(points=2)
def check_meaning_of_shift(student, rng):
    expect_choice(
        student["sensitivity", "a"],
        "similar treated women who came",
        ["similar treated women who came", "similar controls who came", "their own baseline"],
        hint="(a) Delta is added to a value that was imputed under MAR. Whose outcomes does "
        "that value resemble?",
        mistakes={
            "(a) That is the reference of question 3. The MAR imputations use each woman's "
            "own arm.": "similar controls who came",
        },
    )


@sensitivity.check(points=2)
def check_equivalent_shift(student, rng):
    expect(
        student["sensitivity", "b"],
        0.375,
        hint="(b) Imputing from the controls removes the benefit of treatment from each "
        "absent treated woman. How large is that benefit?",
        mistakes={
            "(b) Lower is better, so losing the benefit makes the pockets deeper. Check the"
            " sign.": -0.375,
            "(b) That is the change in the estimate. Give the change in each imputed value.": 0.09,
        },
        tolerance=Tolerance(absolute=0.08, reason="the question asks for a rough value"),
    )


@sensitivity.check(points=2)
def check_rule_of_thumb(student, rng):
    expect(
        student["sensitivity", "c"],
        0.8 * 93 / 413,
        hint="(c) The estimate moves by delta times the proportion of the treated arm that "
        "is imputed.",
        mistakes={
            "(c) Only the imputed values move, and not the whole arm.": 0.8,
            "(c) Use the proportion missing in the treated arm, and not in the whole trial.": 0.8
            * 164
            / 823,
            "(c) Deeper pockets in the treated arm raise the coefficient. Check the sign.": -0.8
            * 93
            / 413,
        },
        tolerance=Tolerance(absolute=0.006, reason="the question asks for two decimal places"),
    )


@sensitivity.check(points=2)
def check_variance_component(student, rng):
    expect_choice(
        student["sensitivity", "d"],
        "between",
        ["within", "between", "neither"],
        hint="(d) Each imputation has its own pair of shifts. Which variance measures how "
        "the imputations' estimates differ?",
    )


@sensitivity.check(points=2)
def check_identification(student, rng):
    expect_choice(
        student["sensitivity", "e"],
        "the normality assumption",
        ["randomization", "the sample size", "the normality assumption"],
        hint="(e) No missing depth is ever observed. What tells the model how the unobserved"
        " part of the distribution should look?",
        mistakes={
            "(e) Randomization balances the arms at baseline. It does not decide who misses"
            " a visit.": "randomization",
            "(e) A larger sample still shows no missing depth.": "the sample size",
        },
    )
