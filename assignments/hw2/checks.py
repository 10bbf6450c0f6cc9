"""Hidden checks for homework 2."""

import numpy as np
from scipy import stats

from missingkit.course.checks import (
    Question,
    expect,
    expect_choice,
    expect_distribution,
    expect_independent_calls,
    expect_independent_draws,
    expect_joint_distribution,
    expect_mean,
    expect_share,
    expect_uses_rng,
    expect_variance,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit.simulate", "missingkit.em", "missingkit"]
MUTATED_INPUT = "Your function changes the array that it was given. Work on a copy."
# With 4 calls of 3,000 draws, a variance that is a fifth too small is 15 standard errors out.
CALL_COUNT, MISSING_COUNT = 4, 3000
MEAN = "Lecture 2, The bias of a complete-case mean"
FILLING = "Lecture 2, Single imputation"
CARRYING = "Lecture 2, Carrying the last value forward"


def validate_completed(result, y):
    """An imputer's result. It must have left the observed values alone."""
    values, is_observed = numbers(result, y.shape, holes=True), ~np.isnan(y)
    require(not np.isnan(values).any(), "Your result still has missing values.")
    require(
        np.allclose(values[is_observed], y[is_observed]), "Leave the observed values as they were."
    )
    return values


bias = Question("bias", "The bias of a complete-case mean", lecture=MEAN)


@bias.check(points=4)
def check_from_two_groups(student, rng):
    for _ in range(3):
        n_observed, n_missing = int(rng.integers(300, 900)), int(rng.integers(20, 250))
        mean_observed, mean_missing = rng.uniform(20, 80, 2).tolist()
        overall_mean = (n_observed * mean_observed + n_missing * mean_missing) / (
            n_observed + n_missing
        )
        difference = mean_observed - mean_missing
        expect(
            student.complete_case_bias(n_observed, n_missing, mean_observed, mean_missing),
            mean_observed - overall_mean,
            hint="Write the mean of everyone as a weighted average of the two groups.",
            mistakes={
                "The gap is multiplied by the proportion missing, not the proportion responding.": (
                    difference * n_observed / (n_observed + n_missing)
                ),
                "Your sign is reversed: the bias is the estimate minus the truth.": (
                    overall_mean - mean_observed
                ),
                "The proportion missing is a proportion of everyone, not of the respondents.": (
                    difference * n_missing / n_observed
                ),
            },
        )


expected = Question("expected", "The bias before anyone is asked", lecture=MEAN)


@expected.check(points=8)
def check_from_probabilities(student, rng):
    for k in (5, 40):
        y, probability = rng.normal(50, 10, k), rng.uniform(0.05, 0.9, k)
        if k > 5:
            probability[:2] = 0, 1
        respond = 1 - probability
        covariance = np.cov(y, respond, ddof=0)[0, 1]
        difference = np.average(y, weights=respond) - np.average(y, weights=probability)
        expect(
            student.expected_bias(y, probability),
            covariance / respond.mean(),
            hint="Each type counts among the respondents in proportion to its probability of "
            "answering.",
            mistakes={
                "You weight by the probability of a missing value. Respondents are those with no "
                "missing value.": (np.average(y, weights=probability) - y.mean()),
                "Divide by the total of the weights, not by the number of types.": (
                    np.mean(respond * y) - y.mean()
                ),
                "Weights of 1 / probability undo a selection. Here you are to predict "
                "its effect.": (np.sum(y / respond) / np.sum(1 / respond) - y.mean()),
                "That is the gap between the two groups. The bias is only a "
                "proportion of it.": difference,
                "The types are the whole population: use ddof=0.": (
                    covariance * k / (k - 1) / respond.mean()
                ),
            },
        )


hot_deck = Question("hot_deck", "A hot deck", lecture=FILLING, bans=BANS)
DEPENDENT_DONORS = (
    "Each missing value needs its own independent draw from `rng`. Do not cycle through the "
    "donors, draw without replacement, or reuse a seed."
)


def impute_groups(student, rng, donors, missing_counts):
    """Run the hot deck on shuffled groups. Gives each group's imputed values."""
    labels = np.sort(rng.choice(np.arange(3, 99), len(donors), replace=False))
    y = np.concatenate(
        [np.r_[d, np.full(h, np.nan)] for d, h in zip(donors, missing_counts, strict=True)]
    )
    group = np.repeat(labels, [len(d) + h for d, h in zip(donors, missing_counts, strict=True)])
    order = rng.permutation(len(y))
    y, group = y[order], group[order]
    values = validate_completed(student.hot_deck(y, group, rng), y)
    return [values[np.isnan(y) & (group == label)] for label in labels]


def expect_donors(imputed, donors, foreign_hint, nonuniform_hint):
    values, rows = np.unique(donors, return_counts=True)
    picked = np.isclose(imputed[:, None], values, rtol=1e-9)
    require(picked.any(axis=1).all(), foreign_hint)
    expect_share(picked, rows / rows.sum(), hint=nonuniform_hint)
    expect_independent_draws(imputed, hint=DEPENDENT_DONORS)


def expect_independent_donors(student, rng, group):
    """Test the joint distribution of 4 missing values, each of which has 2 donors."""
    y = np.r_[np.arange(len(group) - 4.0), np.full(4, np.nan)]
    results = student.hot_deck.repeat(80, y, np.array(group), rng)
    donor_indices = np.array([validate_completed(result, y)[-4:] for result in results]).round() % 2
    expect_joint_distribution(donor_indices, rng.integers(2, size=(2000, 4)), hint=DEPENDENT_DONORS)


@hot_deck.check(points=8)
def check_within_groups(student, rng):
    a, b = rng.normal(30, 5, 2), rng.normal(60, 5, 4)
    donors = [a[[0, 0, 0, 1]], b, rng.normal(45, 5, 1)]
    for imputed, pool in zip(
        impute_groups(student, rng, donors, [900, 900, 5]), donors, strict=True
    ):
        expect_donors(
            imputed,
            pool,
            foreign_hint="Each imputed value should be an observed value of the missing value's "
            "own group.",
            nonuniform_hint="Each missing value should pick its own donor, with every observed "
            "row of the group equally likely.",
        )
    expect_independent_donors(student, rng, [5, 5, 8, 8, 5, 5, 8, 8])


@hot_deck.check(points=4)
def check_group_with_no_donor(student, rng):
    # Were imputed values to serve as donors, the first group's one value would swamp the rest.
    donors = [rng.normal(30, 5, 1), [], rng.normal(60, 5, 4)]
    expect_donors(
        impute_groups(student, rng, donors, [900, 900, 3])[1],
        np.concatenate(donors),
        foreign_hint="A group with no donor should borrow observed values from the whole dataset.",
        nonuniform_hint="In a group with no donor, every observed row of the dataset should be "
        "equally likely. Imputed values are not donors.",
    )
    expect_independent_donors(student, rng, [2, 3, 5, 5, 8, 8])
    y, group = np.r_[rng.normal(size=8), np.full(80, np.nan)], np.r_[[4] * 8, [4, 9] * 40]
    expect_uses_rng(student.hot_deck, y, group, rng)
    require(not student.hot_deck.changes_input(y, group, rng), MUTATED_INPUT)


ratio = Question("ratio", "Stochastic ratio imputation", lecture=FILLING, bans=BANS)


def impute_firms(student, rng, missing_count=MISSING_COUNT, call_count=CALL_COUNT):
    """Return 5 complete firms, 3 sizes, and draws of shape (call_count, missing_count, 3)."""
    sizes = np.array([2.0, 12.0, 60.0]) * rng.uniform(0.9, 1.1, 3)
    x = np.array([0.5, 1.0, 2.0, 4.0, 60.0]) * rng.uniform(0.9, 1.1, 5)
    # Small firms lie above the line and the largest below, so that other slopes stand apart. The
    # mean of the residuals is then far from 0, so that their variance stands apart too.
    y = rng.uniform(20, 40) * x + np.sqrt(x) * rng.uniform(3, 5, 5) * [1, 1, 1, 1, -1]
    all_x = np.r_[x, np.tile(sizes, missing_count)]
    all_y = np.r_[y, np.full(3 * missing_count, np.nan)]
    order = rng.permutation(len(all_x))
    results = student.impute_ratio.repeat(call_count, all_x[order], all_y[order], rng)
    values = np.array([validate_completed(result, all_y[order]) for result in results])
    return x, y, sizes, values[:, np.argsort(order)[5:]].reshape(call_count, -1, 3)


def expect_random_noise(student, rng):
    """Test 400 imputations of one very small firm, of which about half are negative."""
    x, y = np.r_[1.0, 4.0, 9.0, np.full(400, 0.01)], np.r_[30, 4, 45, np.full(400, np.nan)]

    def draw_imputations():
        return validate_completed(student.impute_ratio(x, y, rng), y)[3:]

    draws = draw_imputations()
    require(draws.std() > 1e-6, "You add no noise, or the same noise to every missing value.")
    require(draws.min() < 0, "Keep any negative draws as they are.")
    expect_uses_rng(student.impute_ratio, x, y, rng)
    expect_independent_draws(draws)
    expect_independent_calls(draws, draw_imputations)


def sum_scaled_squares(x, y, slope):
    return np.sum((y - slope * x) ** 2 / x)


@ratio.check(points=6)
def check_center(student, rng):
    x, y, sizes, calls = impute_firms(student, rng)
    # Noise that is shared or repeated within a call averages out only over many calls.
    if len(np.unique(calls[0, :, 0])) < MISSING_COUNT / 2:
        x, y, sizes, calls = impute_firms(student, rng, missing_count=1, call_count=500)
        calls = calls.swapaxes(0, 1)
    slope = y.sum() / x.sum()
    # A wrong variance is charged in the next check, so it must not fail this one.
    sd = np.maximum(
        calls.std(axis=1).max(axis=0), np.sqrt(sum_scaled_squares(x, y, slope) / 4 * sizes)
    )
    for draws in calls[1:]:
        hint = "Your slope varies from call to call. Treat its estimate as known."
        expect_mean(draws - calls[0], np.zeros(3), np.sqrt(2) * sd, hint=hint)
    mistakes = {
        "Your line has an intercept. This one goes through the origin.": (
            np.polyval(np.polyfit(x, y, 1), sizes)
        ),
        "Your slope assumes constant variance. Divide by sqrt(x) before you fit.": (
            x @ y / (x @ x) * sizes
        ),
        "The mean of y / x is the slope when the SD, not the variance, grows like x.": (
            np.mean(y / x) * sizes
        ),
    }
    expect_mean(
        np.hstack(calls),  # one column for each call and size
        np.tile(slope * sizes, len(calls)),
        np.tile(sd, len(calls)),
        hint="Your draws are not centered on the fitted ratio. Regress y / sqrt(x) on sqrt(x).",
        mistakes={hint: np.tile(means, len(calls)) for hint, means in mistakes.items()},
    )


@ratio.check(points=8)
def check_variance(student, rng):
    expect_random_noise(student, rng)
    x, y, sizes, calls = impute_firms(student, rng)
    deviations = calls - calls.mean(axis=1, keepdims=True)
    draws = deviations.reshape(-1, 3)
    # A wrong slope is charged above: accept the residuals about the student's own line too.
    slope, own_slope = y.sum() / x.sum(), calls[0, :, 2].mean() / sizes[2]
    is_off = abs(own_slope - slope) > 6 * draws[:, 2].std() / sizes[2] / np.sqrt(MISSING_COUNT)
    slope = min(
        [slope, own_slope if is_off else slope],
        key=lambda value: abs(sum_scaled_squares(x, y, value) / 4 - np.mean(draws**2 / sizes)),
    )
    squares, residuals = sum_scaled_squares(x, y, slope), y - slope * x
    expect_variance(
        (deviations / draws.std(axis=0)).reshape(CALL_COUNT, -1).T,
        1,
        hint="Your sigma varies from call to call. Treat its estimate as known.",
    )
    expect_variance(
        draws,
        squares / 4 * sizes,
        hint="Each draw should have variance sigma^2 * x, with sigma^2 from the scaled residuals.",
        mistakes={
            "Divide the residual sum of squares by n_obs - 1.": squares / 5 * sizes,
            "np.std and np.var subtract the residuals' mean, which is not 0 in a regression "
            "through the origin. Use their sum of squares.": (
                np.var(residuals / np.sqrt(x), ddof=1) * sizes
            ),
            "np.std and np.var subtract the residuals' mean and divide by n_obs. Divide their sum "
            "of squares by n_obs - 1.": np.var(residuals / np.sqrt(x)) * sizes,
            "This regression has one coefficient, so divide by n_obs - 1, not n_obs - 2.": (
                squares / 3 * sizes
            ),
            "Your noise is the same for large and small firms.": np.full(3, draws.var(0).mean()),
            "The variance grows like x, so the standard deviation grows like sqrt(x).": (
                squares / 4 * sizes**2
            ),
            "rng.normal takes a standard deviation, not a variance.": (squares / 4 * sizes) ** 2,
        },
    )
    standardized = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    expect_distribution(standardized.ravel(), stats.norm(), hint="The noise should be normal.")
    require(not student.impute_ratio.changes_input(x, np.r_[y[:4], np.nan], rng), MUTATED_INPUT)


interval = Question("interval", "An interval after carrying forward", CARRYING, BANS)


def compute_interval(values, quantile, ddof=1):
    half = quantile * values.std(ddof=ddof) / np.sqrt(len(values))
    return values.mean(), values.mean() - half, values.mean() + half


@interval.check(points=6)
def check_t_interval(student, rng):
    for n, level in [(12, 0.95), (40, rng.uniform(0.6, 0.9))]:
        before = rng.normal(24, 6, n)
        after = before + rng.normal(-5, 5, n)
        after[rng.choice(n, n // 3, replace=False)] = np.nan
        change, tail = np.nan_to_num(after - before), (1 + level) / 2
        stayers, t = change[~np.isnan(after)], stats.t(n - 1)
        expect(
            student.locf_interval(before, after, level),
            compute_interval(change, t.ppf(tail)),
            hint="A patient who left has a change of 0. Use all n changes, and n - 1 df.",
            mistakes={
                "You drop those who left. Carry their first score forward.": (
                    compute_interval(stayers, stats.t.ppf(tail, len(stayers) - 1))
                ),
                "Use the t quantile, not the normal one.": (
                    compute_interval(change, stats.norm.ppf(tail))
                ),
                "1.96 is a normal quantile, for 95% only. Use the t "
                "quantile at `level`.": compute_interval(change, 1.96),
                "Use ddof=1 in the standard deviation.": (
                    compute_interval(change, t.ppf(tail), ddof=0)
                ),
                "Your interval ignores `level`.": compute_interval(change, t.ppf(0.975)),
                "Leave (1 - level) / 2 in each tail.": compute_interval(change, t.ppf(level)),
                "The change is after minus before.": compute_interval(-change, t.ppf(tail)),
            },
        )


study = Question("study", "A coverage study", lecture=CARRYING, bans=BANS, seconds=30)


def compute_exact_coverage(n, change, dropout, level, target):
    """The probability that the interval holds ``target``.

    Given k stayers whose changes have mean d, the sum of squares of all n changes is
    25 chi-square(k - 1) + k (1 - k/n) d^2. We average over k and over quantiles of d.
    """
    k = np.arange(2, n + 1)[:, None]  # fewer stayers have a probability below 1e-8
    d = change + 5 / np.sqrt(k) * stats.norm.ppf((np.arange(400) + 0.5) / 400)
    needed = n * (n - 1) * ((k * d / n - target) / stats.t.ppf((1 + level) / 2, n - 1)) ** 2
    covers = stats.chi2.sf((needed - k * (1 - k / n) * d**2) / 25, k - 1).mean(axis=1)
    return covers @ stats.binom.pmf(k.ravel(), n, 1 - dropout)


def run_study(student, rng, settings, replications, call_count=1):
    """Return each call's bias and coverage, for ``settings`` of (n, change, dropout, level).

    ``replications`` is prime, so no other number of runs gives a multiple of its reciprocal.
    """
    results = student.locf_study.repeat(call_count, *settings, replications, rng)
    biases, coverages = np.transpose([numbers(result, (2,)) for result in results])
    require(
        np.all((coverages >= 0) & (coverages <= 1)),
        "Return the coverage as a proportion, from 0 to 1.",
    )
    counts = coverages * replications
    require(
        np.allclose(counts, counts.round(), rtol=0, atol=1e-4),
        "Your coverage is not a count divided by `replications`. Run exactly that many studies, "
        "and do not round.",
    )
    return biases, coverages


def draw_biases(student, rng):
    """Return 24 short studies' biases, the standard deviation of one, `change` and `dropout`.

    With no dropout, only the noise varies the bias. With a huge change, only who leaves does.
    """
    n, replications = int(rng.integers(28, 34)), 13
    for change, dropout in [(4.0, 0.0), (rng.uniform(90, 110), rng.uniform(0.37, 0.42))]:
        settings = n, change, dropout, 0.5
        run_study(
            student, rng, settings, replications
        )  # fails quickly if `replications` is ignored
        biases, _ = run_study(student, rng, settings, replications, call_count=24)
        require(
            np.ptp(biases) > 1e-9,
            "Your bias is the same whatever generator is passed. Return what your own runs gave, "
            "with every draw taken from `rng`.",
        )
        require(
            dropout == 0 or abs(biases.mean()) > 1,
            "You find no bias. Are the leavers' scores deleted, and carried forward?",
        )
        sd = np.sqrt((1 - dropout) * (25 + dropout * change**2) / n / replications)
        expect_variance(
            biases,
            sd**2,
            hint="Your bias does not vary as that of the study described. Use every argument. In "
            "each replication draw the noise anew from `rng`, and let each patient leave "
            "independently.",
        )
    return biases, sd, change, dropout


@study.check(points=4)
def check_study_bias(student, rng):
    biases, sd, change, dropout = draw_biases(student, rng)
    expect_mean(
        biases,
        -dropout * change,
        sd,
        hint="Your bias is not that of the study described. Is every argument used?",
        mistakes={
            "You return the average estimate. Subtract the truth.": (1 - dropout) * change,
            "Your sign is reversed: the bias is the estimate minus the truth.": dropout * change,
            "`dropout` is the probability of leaving, not of staying.": -(1 - dropout) * change,
        },
    )
    expect_uses_rng(student.locf_study, 20, change, dropout, 0.95, 5, rng)


def expect_coverage(student, rng, settings, replications, probability, hint, mistakes=None):
    _, [coverage] = run_study(student, rng, settings, replications)
    hits = np.arange(replications) < round(coverage * replications)
    expect_share(hits, probability, hint=hint, mistakes=mistakes)


@study.check(points=8)
def check_study_coverage(student, rng):
    draw_biases(student, rng)
    wrong = "Your coverage is not that of the study described. "
    # At this level about half of the intervals cover, and that proportion depends on every setting.
    n, change, dropout = (
        int(rng.integers(140, 160)),
        -rng.uniform(2.3, 2.5),
        rng.uniform(0.44, 0.46),
    )
    expect_coverage(
        student,
        rng,
        (n, change, dropout, 0.999),
        997,
        compute_exact_coverage(n, change, dropout, 0.999, change),
        hint=wrong + "Use every argument, and count the intervals that hold `change`.",
        mistakes={
            "Your intervals cover as often as valid ones. Are the leavers carried forward, "
            "and is each interval compared with `change`?": 0.999,
            "Your study ignores `level`.": compute_exact_coverage(n, change, dropout, 0.95, change),
        },
    )
    # With a huge change, coverage depends on how many leave, and that number must vary.
    n, change, dropout = int(rng.integers(36, 45)), rng.uniform(90, 110), rng.uniform(0.15, 0.17)
    expect_coverage(
        student,
        rng,
        (n, change, dropout, 0.95),
        997,
        compute_exact_coverage(n, change, dropout, 0.95, change),
        hint=wrong + "Let each patient leave independently, so that the number who leave varies.",
    )
    # With no dropout the t interval is exact, and with 3 patients a normal one is far too short.
    hint = wrong + "Use the t interval of question 5, with n - 1 df."
    expect_coverage(student, rng, (3, 2.0, 0.0, 0.999), 499, 0.999, hint=hint)


def draw_table(rng, shape, skip_first=True):
    """Probabilities, and the three kinds of counts."""
    p = rng.dirichlet(np.full(np.prod(shape), 3.0)).reshape(shape)
    both = rng.integers(1, 60, shape)
    both[0, -1] = 0
    return p, both, rng.integers(5, 80, shape[0]), rng.integers(5, 80, shape[1]) * skip_first


likelihood = Question(
    "likelihood",
    "The likelihood of an incomplete table",
    lecture="Lecture 3, The likelihood of the observed data",
    bans=BANS,
)


@likelihood.check(points=10)
def check_three_kinds_of_people(student, rng):
    for shape in [(3, 3), (2, 4)]:
        p, both, row_only, column_only = table = draw_table(rng, shape)
        complete = np.sum(both * np.log(p))
        rows, columns = row_only @ np.log(p.sum(axis=1)), column_only @ np.log(p.sum(axis=0))
        mistakes = {
            "Those who answered one question contribute too.": complete,
            "Those who skipped the first question contribute too.": complete + rows,
            "Sum the probabilities over the missing answer first, then take the log.": (
                complete + row_only @ np.log(p).sum(axis=1) + column_only @ np.log(p).sum(axis=0)
            ),
            "Use the natural log.": (complete + rows + columns) / np.log(10),
            "Return the log likelihood, not its negative.": -(complete + rows + columns),
        }
        if shape[0] == shape[1]:
            mistakes["Your axes are swapped: a row's total is p.sum(axis=1)."] = (
                complete + row_only @ np.log(p.sum(axis=0)) + column_only @ np.log(p.sum(axis=1))
            )
        expect(
            student.table_log_likelihood(*table),
            complete + rows + columns,
            hint="Someone who gave only answer j has the probability of the whole of row j.",
            mistakes=mistakes,
        )


em = Question("em", "One step of EM", lecture="Lecture 3, EM by hand", bans=BANS)
TRUNCATED = "`both` holds integers, so your counts were rounded down. Use both.astype(float)."


def expect_step(student, p, both, row_only, column_only):
    def normalize_counts(counts):
        return counts / counts.sum()

    def allocate_counts(table):
        rows = table * (row_only / table.sum(axis=1))[:, None]
        return rows, table * column_only / table.sum(axis=0)

    rows, columns = allocate_counts(p)
    likeliest = (p == p.max(axis=1, keepdims=True)) * row_only[:, None]
    likeliest += (p == p.max(axis=0)) * column_only
    expect(
        student.em_step(p, both, row_only, column_only),
        normalize_counts(both + rows + columns),
        hint="Share each incomplete count among its possible cells, then divide by everyone.",
        mistakes={
            "You use the complete cases alone.": normalize_counts(both),
            TRUNCATED: normalize_counts(both + np.floor(rows) + np.floor(columns)),
            TRUNCATED + " Do that before you divide.": (
                (both + np.floor(rows) + np.floor(columns)) / np.sum(both + rows + columns)
            ),
            "Share out those who skipped the first question too.": normalize_counts(both + rows),
            "Share out by conditional probabilities, which add up to 1 in the row or column.": (
                normalize_counts(both + p * row_only[:, None] + p * column_only)
            ),
            "The E step uses the current p, not the complete cases' proportions.": (
                normalize_counts(both + sum(allocate_counts(both)))
            ),
            "The E step takes an expectation. It does not pick the likeliest cell.": (
                normalize_counts(both + likeliest)
            ),
            "Those are the expected counts. The M step turns them into probabilities.": (
                both + rows + columns
            ),
        },
    )


@em.check(points=6)
def check_one_question_skipped(student, rng):
    for shape in [(3, 3), (4, 2)]:
        expect_step(student, *draw_table(rng, shape, skip_first=False))


@em.check(points=8)
def check_either_question_skipped(student, rng):
    for shape in [(2, 2), (3, 5)]:
        expect_step(student, *draw_table(rng, shape))


PREDICTION_OPTIONS = {
    "coverage_limit": ["1", "0.95", "0.6", "0"],
    "study_mechanism": ["MAR", "MCAR", "MNAR"],
    "deletion_result": ["biased", "too narrow", "valid"],
}
CONDITIONS = ["MCAR", "MAR", "distinct parameters", "monotone pattern", "normality"]
prediction = Question("prediction", "Predict another coverage study", lecture=CARRYING)


@prediction.check(points=3)
def check_carried_bias(student, rng):
    mistakes = {
        "(a) Check the sign: bias is the estimate's mean minus the truth.": -4,
        "(a) That is the estimate's mean. Subtract the true change.": -6,
    }
    expect(student["carried_bias"], 4, "(a) What change is a leaver given?", mistakes)


@prediction.check(points=1)
def check_coverage_limit(student, rng):
    hint = "(b) The interval narrows. Does the bias shrink too?"
    expect_choice(student["coverage_limit"], "0", PREDICTION_OPTIONS["coverage_limit"], hint)


@prediction.check(points=1)
def check_study_mechanism(student, rng):
    hint = "(c) On what does leaving depend in question 6?"
    expect_choice(student["study_mechanism"], "MCAR", PREDICTION_OPTIONS["study_mechanism"], hint)


@prediction.check(points=1)
def check_deletion_result(student, rng):
    hint = "(d) Are those who stay a random sample of the patients?"
    expect_choice(student["deletion_result"], "valid", PREDICTION_OPTIONS["deletion_result"], hint)


ignorability = Question(
    "ignorability", "What EM assumes", lecture="Lecture 3, When the mechanism may be ignored"
)


@ignorability.check(points=3)
def check_em_conditions(student, rng):
    mistakes = {
        "The likelihood factors, but may its two parts be maximized separately?": ["MAR"],
        "MCAR is more than the likelihood needs.": ["MCAR", "distinct parameters"],
    }
    hint = (
        "Ignorability has two conditions, and neither concerns the data's distribution or pattern."
    )
    expect_choice(
        student["em_conditions"], ["MAR", "distinct parameters"], CONDITIONS, hint, mistakes
    )
