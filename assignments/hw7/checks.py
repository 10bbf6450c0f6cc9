"""Hidden checks for homework 7: imputation models and clustered data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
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

BANS = ["missingkit.impute", "missingkit"]
MODIFIED_INPUT = "Your function modifies its arguments. Work on a copy."
CHANGED_OBSERVED = "Your result changes observed values. Replace only the missing ones."


def create_question(name, title, lecture):
    return Question(name, title, lecture=lecture, bans=BANS)


identity = create_question("identity", "Deduce before you draw", "Lecture 11, Derived variables")


def draw_measurements(row_count, rng):
    """Return an array whose three rows are height, weight and BMI."""
    height, bmi = rng.uniform(1.5, 2, row_count), rng.uniform(18, 35, row_count)
    return np.array([height, bmi * height**2, bmi])


@identity.check(points=5)
def check_one_missing_value_in_each_row(student, rng):
    full = draw_measurements(9, rng)
    missing = np.arange(3)[:, None] == rng.permutation(9) % 3
    incomplete = np.where(missing, np.nan, full)
    squared_height = np.where(missing[0], full[0] ** 2, full[0])
    expect(
        student.solve_bmi(*incomplete),
        tuple(full),
        hint="Solve the identity for each of the three variables, and return them in order.",
        mistakes={
            "Weight over BMI is the square of height. Take its root.": (squared_height, *full[1:]),
            "You compute BMI only. An observed BMI also determines a missing source.": (
                *incomplete[:2],
                full[2],
            ),
        },
    )


@identity.check(points=3)
def check_other_cells_are_unchanged(student, rng):
    expected = draw_measurements(8, rng)
    expected[2, :3] = expected[2, :3].round()
    expected[:2, 3] = expected[1:, 4] = expected[::2, 5] = expected[:, 6] = np.nan
    incomplete = expected.copy()
    incomplete[2, 7] = np.nan
    expect(
        student.solve_bmi(*incomplete),
        tuple(expected),
        hint="Fill a cell only if it is its row's one missing value. Keep a rounded BMI, and "
        "leave a row with two missing values as it is.",
    )
    require(not student.solve_bmi.changes_input(*incomplete), MODIFIED_INPUT)


skip = create_question("skip", "A skip pattern", "Lecture 11, Skip patterns")


def create_survey(donors, missing_count, rng):
    """Return shuffled (amount, asked), with 10 structural zeros of which 5 are NaN."""
    amount = np.r_[donors, np.full(missing_count + 5, np.nan), np.zeros(5)]
    order = rng.permutation(len(amount))
    return amount[order], order < len(amount) - 10


def draw_skipped(student, amount, asked, call_count, rng):
    """Return the imputed values of each call, after validating the other rows."""
    results = student.impute_skipped.repeat(call_count, amount, asked, rng)
    completed = numbers(results, (call_count, len(amount)))
    require(np.all(completed[:, ~asked] == 0), "Set every row that was not asked to 0.")
    answered = asked & ~np.isnan(amount)
    require(np.all(completed[:, answered] == amount[answered]), CHANGED_OBSERVED)
    imputed = completed[:, asked & ~answered]
    require(
        np.isin(imputed, amount[answered]).all(),
        "Each imputed value must be a donor's. A structural zero is not a donor.",
    )
    return imputed


@skip.check(points=6)
def check_donors(student, rng):
    amount, asked = create_survey(rng.uniform(1, 30, 12), 20, rng)
    draw_skipped(student, amount, asked, 5, rng)
    amount, asked = create_survey([0, 0, 0, rng.uniform(1, 30)], 3, rng)
    expect_share(
        draw_skipped(student, amount, asked, 120, rng)[:, 0] == 0,
        3 / 4,
        hint="Every donor must be equally likely.",
        mistakes={"A row that was asked and answered 0 is a donor too.": 0},
    )
    require(not student.impute_skipped.changes_input(amount, asked, rng), MODIFIED_INPUT)


@skip.check(points=7)
def check_bootstrap(student, rng):
    donors = rng.uniform(1, 30, 2)
    imputed = draw_skipped(student, *create_survey(donors, 40, rng), 200, rng)
    # Half of the bootstrap samples of two donors contain only one of them.
    expect_share(
        np.ptp(imputed, axis=1) == 0,
        1 / 2,
        hint="Draw one bootstrap sample in each call, as large as the number of donors.",
        mistakes={
            "Your imputations vary too little between calls. Resample the donors first: once, "
            "from `rng`, with replacement, and as many as there are donors.": 0,
            "All the missing rows get the same value. Draw one for each row, from `rng`.": 1,
        },
    )
    samples = rng.choice(donors, (4000, 2))
    reference = np.take_along_axis(samples, rng.integers(2, size=(4000, 3)), axis=1)
    expect_joint_distribution(
        imputed[:, :3],
        reference,
        hint="Draw each row's donor independently, from `rng` and not from a fixed seed.",
    )


@skip.check(points=3)
def check_skip_generator(student, rng):
    amount, asked = create_survey(rng.uniform(1, 30, 12), 20, rng)
    draw_skipped(student, amount, asked, 1, rng)
    expect_uses_rng(student.impute_skipped, amount, asked, rng)


scale = create_question("scale", "How much of a total is unknown?", "Lecture 11, Scale items")


def expect_unknown_proportion(student, missing_count, rng):
    item_count = int(rng.integers(6, 10))
    loadings = rng.uniform(0.5, 1.5, item_count)
    covariance = np.outer(loadings, loadings) + np.diag(rng.uniform(0.5, 1.5, item_count))
    covariance += 0.5 * np.corrcoef(rng.normal(size=(item_count, 20)))
    missing = rng.permutation(item_count) < missing_count
    block = np.ix_(missing, missing)
    conditional = np.linalg.inv(np.linalg.inv(covariance)[block])
    expect(
        student.compute_unknown_proportion(covariance, missing),
        conditional.sum() / covariance.sum(),
        hint="The variance of a sum is the sum of every entry of the covariance matrix.",
        mistakes={
            "You did not condition on the observed items, which predict the missing ones.": (
                covariance[block].sum() / covariance.sum()
            ),
            "Your denominator omits the covariances between items.": (
                conditional.sum() / covariance.trace()
            ),
            "Your numerator omits the covariances between the missing items.": (
                conditional.trace() / covariance.sum()
            ),
            "That is the known proportion. Return the unknown one.": (
                1 - conditional.sum() / covariance.sum()
            ),
        },
    )


@scale.check(points=4)
def check_one_missing_item(student, rng):
    expect_unknown_proportion(student, 1, rng)


@scale.check(points=6)
def check_several_missing_items(student, rng):
    for missing_count in [2, 4]:
        expect_unknown_proportion(student, missing_count, rng)


predictors = create_question("predictors", "Choose the predictors", "Lecture 11, Many predictors")


def expect_selection(student, columns, expected, mistakes, rng):
    """Compare the selection from `columns` with `expected`, under random column names."""
    names = {
        role: f"v{index}"
        for role, index in zip(columns, rng.permutation(len(columns)), strict=True)
    }
    data = pd.DataFrame(columns).rename(columns=names).sort_index(axis=1)
    required = [names["weak_required"], names["strong_required"]]
    selected = student.select_predictors(data, names["target"], required, len(expected))

    def get_names(roles):
        return required + [names[role] for role in roles]

    hints = {hint: get_names(roles) for hint, roles in mistakes.items()}
    hints["Return the columns in `required` too."] = [names[role] for role in expected]
    hint = "Return the required columns, and the `count` other columns with the highest scores."
    expect_choice(selected, get_names(expected), list(data), hint, hints)


def draw_columns(rng):
    """Return (columns by role, the target before deletion, its missing mask).

    Competing scores differ by at least 0.25, which is over 7 standard errors at 1,500 rows.
    """
    values, noise = rng.normal(size=1500), rng.normal(size=(6, 1500))
    missing = rng.random(1500) < 0.3
    columns = {
        "target": np.where(missing, np.nan, values),
        "weak_required": noise[0],
        "strong_required": values + 0.2 * noise[1],
        "strong": values + 0.6 * noise[2],
        "moderate": 10 * (0.35 * values + noise[3]),
        "noise": noise[4],
        "other_noise": noise[5],
    }
    return columns, values, missing


@predictors.check(points=4)
def check_predictors_of_values(student, rng):
    columns, values, _ = draw_columns(rng)
    expect_selection(student, columns, ["strong"], {}, rng)
    columns["negative"] = rng.normal(-values, 0.8)
    mistakes = {
        "A negative correlation is as useful. Take absolute values.": ["strong", "moderate"]
    }
    expect_selection(student, columns, ["strong", "negative"], mistakes, rng)


@predictors.check(points=4)
def check_predictor_of_missingness(student, rng):
    columns, _, missing = draw_columns(rng)
    columns["cause"] = rng.normal(-1.0 * missing, 0.4)
    hint = "Score each candidate by its absolute correlation with the missingness indicator too."
    expect_selection(student, columns, ["strong", "cause"], {hint: ["strong", "moderate"]}, rng)


@predictors.check(points=4)
def check_incomplete_candidates(student, rng):
    columns, values, missing = draw_columns(rng)
    uniform = rng.random(len(values))
    columns["unusable"] = np.where(missing & (uniform < 0.8), np.nan, rng.normal(values, 0.1))
    usable_missing = uniform < np.where(missing, 0.2, 0.75)
    columns["usable"] = np.where(usable_missing, np.nan, rng.normal(values, 0.3))
    hint = "Exclude a candidate by its proportion missing in the rows where `target` is missing."
    mistakes = {
        hint: ["unusable", "usable"],
        f"{hint} You used all the rows.": ["unusable", "strong"],
        f"{hint} You excluded a usable one.": ["strong", "moderate"],
    }
    expect_selection(student, columns, ["strong", "usable"], mistakes, rng)


components = create_question("components", "Variance components", "Lecture 12, Pupils in schools")


def draw_clusters(sizes, rng):
    """Return shuffled (y, cluster), with cluster means far enough apart that tau2 is positive."""
    codes = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    labels = rng.choice(900, len(sizes), replace=False)
    return rng.normal(3.0 * codes), labels[codes]


def expect_components(student, y, cluster, hint):
    groups = [y[(cluster == label) & ~np.isnan(y)] for label in np.unique(cluster)]
    groups = [group for group in groups if len(group)]
    sizes = np.array([len(group) for group in groups])
    within_sum = sum(len(group) * group.var() for group in groups)
    sigma2 = within_sum / (sizes.sum() - len(sizes))
    between = (sizes.sum() * np.nanvar(y) - within_sum) / (len(sizes) - 1)
    effective_size = (sizes.sum() - sizes @ sizes / sizes.sum()) / (len(sizes) - 1)
    tau2 = (between - sigma2) / effective_size
    expect(
        student.estimate_components(y, cluster),
        (max(tau2, 0), sigma2),
        hint=hint,
        mistakes={
            "Return tau2 first, and then sigma2.": (sigma2, tau2),
            "A negative solution for tau2 must be returned as 0.": (tau2, sigma2),
            "Cluster means vary even when tau2 is 0. Subtract sigma2 from MSB.": (
                between / effective_size,
                sigma2,
            ),
            "With unequal sizes, n0 is not the mean cluster size.": (
                (between - sigma2) / sizes.mean(),
                sigma2,
            ),
        },
    )


@components.check(points=4)
def check_equal_sizes(student, rng):
    hint = "Check the divisors: N - J within clusters, and J - 1 between them."
    expect_components(student, *draw_clusters([5] * 7, rng), hint)


@components.check(points=4)
def check_unequal_sizes(student, rng):
    hint = "Weight each cluster by its size, and center on the mean of all the values."
    expect_components(student, *draw_clusters([1, 2, 12, *rng.integers(3, 9, 5)], rng), hint)


@components.check(points=2)
def check_missing_values(student, rng):
    y, cluster = draw_clusters([6] * 8, rng)
    y[cluster == cluster[0]] = y[-5:] = np.nan
    hint = "Drop the missing values first. A cluster with none left does not count in J."
    expect_components(student, y, cluster, hint)


@components.check(points=2)
def check_negative_solution(student, rng):
    y = rng.normal(size=(6, 5))
    y -= 0.99 * y.mean(axis=1, keepdims=True)
    hint = "When the cluster means are nearly equal, tau2 is 0 and sigma2 has its usual formula."
    expect_components(student, y.ravel(), np.arange(6).repeat(5), hint)


two_level = create_question("two_level", "A two-level draw", "Lecture 12, A two-level draw by hand")
MISSING_COUNT = 6  # in each cluster


@dataclass
class ClusteredData:
    """Clusters of equal size, whose rows reach the student in the random order `order`."""

    y: np.ndarray  # a row for each cluster, with the missing values first
    prediction: np.ndarray
    tau2: float
    sigma2: float
    order: np.ndarray

    @classmethod
    def draw(cls, cluster_count, observed_count, rng):
        shape = cluster_count, MISSING_COUNT + observed_count
        prediction = rng.normal(20, 3, shape)
        y = rng.normal(prediction + 8, 3)  # a large mean residual magnifies a wrong weight
        y[:, :MISSING_COUNT] = np.nan
        return cls(y, prediction, rng.uniform(3.8, 4.2), rng.uniform(8, 9), rng.permutation(y.size))

    @property
    def arguments(self):
        cluster = np.indices(self.y.shape)[0]
        arrays = [array.ravel()[self.order] for array in (self.y, self.prediction, cluster)]
        return *arrays, self.tau2, self.sigma2

    @property
    def mean_residuals(self):
        return np.nanmean(self.y - self.prediction, axis=1)

    def remove_residuals(self):
        """Set each observed value to its prediction, so that clusters differ only by the draws."""
        self.y[:, MISSING_COUNT:] = self.prediction[:, MISSING_COUNT:]

    def compute_weight(self, row_count):
        return row_count * self.tau2 / (row_count * self.tau2 + self.sigma2)

    def impute_residuals(self, student, rng):
        """Return the student's imputed values minus their predictions, by cluster."""
        completed = numbers(student.impute_two_level(*self.arguments, rng), (self.y.size,))
        completed = completed[np.argsort(self.order)].reshape(self.y.shape)
        require(
            np.allclose(completed[:, MISSING_COUNT:], self.y[:, MISSING_COUNT:]), CHANGED_OBSERVED
        )
        return (completed - self.prediction)[:, :MISSING_COUNT]


@two_level.check(points=5)
def check_shrinkage(student, rng):
    for observed_count in [1, 4]:
        data = ClusteredData.draw(400, observed_count, rng)
        weight, residual = data.compute_weight(observed_count), data.mean_residuals.mean()
        means = data.impute_residuals(student, rng).mean(axis=1)
        expect_mean(
            means - weight * data.mean_residuals,
            0,
            np.sqrt((1 - weight) * data.tau2 + data.sigma2 / MISSING_COUNT),
            hint="Center each draw on its prediction plus the cluster's shrunken mean residual.",
            mistakes={
                "Your draws ignore the cluster's observed values.": -weight * residual,
                "You use the cluster's whole mean residual. Shrink it.": (1 - weight) * residual,
                "Your weight counts all of the cluster's rows. Count the observed ones.": (
                    (data.compute_weight(data.y.shape[1]) - weight) * residual
                ),
            },
        )


@two_level.check(points=6)
def check_variances(student, rng):
    data = ClusteredData.draw(1200, 2, rng)
    data.remove_residuals()
    residuals, weight = data.impute_residuals(student, rng), data.compute_weight(2)
    posterior_variance, noise_variance = (1 - weight) * data.tau2, data.sigma2 / MISSING_COUNT
    contrasts = (residuals[:, ::2] - residuals[:, 1::2]).ravel() / np.sqrt(2)
    cluster_means = residuals.mean(axis=1)
    shared_hint = "Draw each cluster's intercept once, and use that draw for all its missing rows."
    expect_variance(
        cluster_means,
        posterior_variance + noise_variance,
        hint="Check the variances of the intercept and the noise. rng.normal takes an SD.",
        mistakes={
            f"Your intercepts are posterior means. {shared_hint}": noise_variance,
            shared_hint: noise_variance + posterior_variance / MISSING_COUNT,
            "Your intercepts have the prior's variance. The observed rows reduce it.": (
                data.tau2 + noise_variance
            ),
        },
    )
    expect_variance(
        contrasts, data.sigma2, hint="Give each missing row its own noise, with variance sigma2."
    )
    expect_independent_draws(
        cluster_means[:300], hint="Draw a separate intercept for each cluster."
    )


@two_level.check(points=3)
def check_cluster_without_observed_values(student, rng):
    data = ClusteredData.draw(600, 1, rng)
    data.y[100:] = np.nan
    completed = numbers(student.impute_two_level(*data.arguments, rng), (data.y.size,))
    residuals = completed[np.argsort(data.order)].reshape(data.y.shape) - data.prediction
    means, variance = residuals[100:].mean(axis=1), data.tau2 + data.sigma2 / data.y.shape[1]
    hint = "A cluster with no observed value gets one intercept from the prior, N(0, tau2)."
    expect_mean(means, 0, np.sqrt(variance), hint=hint)
    expect_variance(means, variance, hint=hint)


@two_level.check(points=2)
def check_two_level_generator(student, rng):
    data = ClusteredData.draw(600, 1, rng)
    data.remove_residuals()

    def draw_summaries():
        residuals = data.impute_residuals(student, rng)
        return np.column_stack([residuals.mean(axis=1), residuals[:, 0] - residuals[:, 1]])

    expect_independent_calls(draw_summaries(), draw_summaries)
    arguments = ClusteredData.draw(5, 2, rng).arguments
    expect_uses_rng(student.impute_two_level, *arguments, rng)
    require(not student.impute_two_level.changes_input(*arguments, rng), MODIFIED_INPUT)


distortion = create_question(
    "distortion", "Predict the distortion", "Lecture 12, What ignoring the schools costs"
)
THREE_DECIMALS = Tolerance(absolute=0.001, reason="the prompt asks for three decimals")


@distortion.check(points=3)
def check_single_level(student, rng):
    answer = numbers(student["icc_single_level"], ())
    exact = 0.25 * (6 * 5) / (8 * 7)  # counts the observed pairs in a clinic; also correct
    expect(
        answer,
        exact if abs(answer - exact) < 0.002 else 0.25 * 0.75**2,
        hint="(a) Find the true ICC, and the probability that both of two patients are observed.",
        mistakes={
            "(a) A pair keeps its covariance only if both members are observed.": 0.25 * 0.75,
            "(a) That is the between-clinic variance. Convert it to an ICC.": 3 * 0.75**2,
        },
        tolerance=THREE_DECIMALS,
    )


@distortion.check(points=3)
def check_indicators(student, rng):
    expect(
        student["icc_indicators"],
        3.75 / 12.75,
        hint="(b) Find the completed data's between-clinic variance, and then its ICC.",
        mistakes={
            "(b) The total variance grows too. Update the ICC's denominator.": 3.75 / 12,
            "(b) r is the number of observed rows in a clinic, not its size.": 3.5625 / 12.5625,
        },
        tolerance=THREE_DECIMALS,
    )


arguments = create_question(
    "arguments", "What must you tell the library?", "Lecture 11, What the default does"
)
OPTIONS = ["cluster", "delta", "derived", "formula", "predictors", "skip_rules"]


def expect_argument(student, key, expected, hint):
    answers = student["arguments"]
    require(isinstance(answers, dict) and key in answers, f"`arguments` needs the key {key!r}.")
    expect_choice(answers[key], expected, OPTIONS, f"({key}) {hint}")


@arguments.check(points=2)
def check_random_slope(student, rng):
    expect_argument(student, "a", "formula", "A random intercept gives all hospitals one slope.")


@arguments.check(points=2)
def check_question_not_asked(student, rng):
    expect_argument(student, "b", "skip_rules", "Does every empty cell hide a value?")


@arguments.check(points=2)
def check_logarithm(student, rng):
    expect_argument(student, "c", "derived", "The two columns must agree in every completed row.")


@arguments.check(points=2)
def check_household_variable(student, rng):
    expect_argument(student, "d", "cluster", "How many floor areas can one household have?")
