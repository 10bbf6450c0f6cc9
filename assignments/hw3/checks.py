"""Hidden checks for homework 3: Rubin's rules."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

import missingkit as mk
from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    numbers,
    require,
)

BANS = [
    "missingkit.pool",
    "missingkit.pool_estimates",
    "missingkit.Pooled",
    "missingkit.Imputations",
    "missingkit.compare",
    "missingkit.rules",
    "missingkit.analysis.fit_imputations",
    "statsmodels.imputation",
]

SLIDES_DF = "Your degrees of freedom have 1/(m + 1) where Rubin's formula has m/(m + 1)."
NO_FACTOR = "Your total variance leaves out the 1 + 1/m factor on B."
DIVISOR = "Your between variance divides by m. It is a sample variance: divide by m - 1 (ddof=1)."
LARGE_SAMPLE = "These are Rubin's large-sample degrees of freedom. Use Barnard and Rubin's."
NORMAL = "You used the normal distribution. T is estimated, so use a t distribution."
ROUNDED_NORMAL = "1.96 is a quantile of the normal distribution, for 95% only. Use a t quantile."
ROUNDED_LEVEL = 2 * stats.norm.cdf(1.96) - 1  # the level of a normal interval that uses 1.96


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 4, {section}", bans=BANS)


@dataclass
class PoolingRules:
    """Rubin's rules for one set of results. Change a field to get a mistake's value."""

    estimate: np.ndarray
    within: np.ndarray
    between: np.ndarray
    m: int

    @classmethod
    def from_fits(cls, estimates, variances):
        between = estimates.var(axis=0, ddof=1)
        return cls(estimates.mean(axis=0), variances.mean(axis=0), between, len(estimates))

    @property
    def total(self):
        return self.within + (1 + 1 / self.m) * self.between

    @property
    def std_error(self):
        return np.sqrt(self.total)

    @property
    def lam(self):
        return 1 - self.within / self.total

    @property
    def rubin_df(self):
        return (self.m - 1) / self.lam**2

    @property
    def slides_df(self):
        return (self.m - 1) * (1 + self.within / self.between / (self.m + 1)) ** 2

    def compute_observed_df(self, df_complete):
        return (df_complete + 1) / (df_complete + 3) * df_complete * (1 - self.lam)

    def compute_df(self, df_complete):
        return combine_df(self.rubin_df, self.compute_observed_df(df_complete))

    def compute_interval(self, df, level=0.95):
        return stats.t.interval(level, df, self.estimate, self.std_error)

    def compute_p_value(self, df):
        return 2 * stats.t.sf(abs(self.estimate) / self.std_error, df)


def combine_df(first, second):
    return 1 / (1 / first + 1 / second)


def draw_results(rng):
    """Yield (estimates, std_errors) for several terms, then for one, then for a square array."""
    for shape in [(rng.integers(5, 12), 3), (rng.integers(3, 9),), (4, 4)]:
        yield rng.normal(rng.uniform(2, 5), 1, shape), rng.uniform(0.5, 2, shape)


def draw_rules(rng):
    """Yield pooled results as numbers, then as arrays."""
    for size in [None, None, 4]:
        estimate, within, between = rng.uniform(0.3, 3, 3 if size is None else (3, size))
        yield PoolingRules(estimate, within, between, int(rng.integers(7, 30)))


estimate = create_question("estimate", "The pooled estimate", "Rubin's rules")


@estimate.check(points=2)
def check_mean_of_each_term(student, rng):
    for q, _ in draw_results(rng):
        expect(
            student.pooled_estimate(q),
            q.mean(axis=0),
            hint="The pooled estimate is the plain mean of each column.",
            mistakes={
                "You averaged all the terms together. Average down each column (axis=0).": q.mean(),
                "You averaged along each row. Average down each column (axis=0).": q.mean(axis=-1),
                "You took the median. Rubin's rules take the mean.": np.median(q, axis=0),
                "You took the sum. Divide it by m.": q.sum(axis=0),
            },
        )


variances = create_question("variances", "The three variances", "Rubin's rules")


@variances.check(points=2)
def check_within_variance(student, rng):
    for q, se in draw_results(rng):
        within, _, _ = numbers(student.pooled_variances(q, se), (3, *q.shape[1:]))
        expect(
            within,
            np.mean(se**2, axis=0),
            hint="W, the first result, is the mean of each term's squared standard errors.",
            mistakes={
                "Your W averages the standard errors. Square them first.": se.mean(axis=0),
                "Your W squares the mean standard error. Square first, then average.": (
                    se.mean(axis=0) ** 2
                ),
            },
        )


@variances.check(points=2)
def check_between_variance(student, rng):
    for q, se in draw_results(rng):
        _, between, _ = numbers(student.pooled_variances(q, se), (3, *q.shape[1:]))
        expect(
            between,
            q.var(axis=0, ddof=1),
            hint="B, the second result, is the sample variance of each term's estimates.",
            mistakes={
                DIVISOR: q.var(axis=0),
                "Your B is a standard deviation. Square it.": q.std(axis=0, ddof=1),
            },
        )


@variances.check(points=2)
def check_total_variance(student, rng):
    """T is judged on the student's own W and B, so a error in one of them is charged once."""
    for q, se in draw_results(rng):
        w, b, total = numbers(student.pooled_variances(q, se), (3, *q.shape[1:]))
        require(np.all(w > 0) and np.all(b > 0), "W and B are variances: both must be positive.")
        m = len(q)
        expect(
            total,
            w + (1 + 1 / m) * b,
            hint="T, the third result, is W plus (1 + 1/m) times B, where m counts the rows.",
            mistakes={
                NO_FACTOR: w + b,
                "Your T has only B/m. It needs B itself as well.": w + b / m,
                "The factor 1 + 1/m belongs on B alone.": (1 + 1 / m) * (w + b),
            },
        )


rubin = create_question("rubin", "Rubin's degrees of freedom", "Degrees of freedom")


@rubin.check(points=4)
def check_large_sample_df(student, rng):
    for rules in draw_rules(rng):
        w, b, m = rules.within, rules.between, rules.m
        expect(
            student.rubin_df(w, b, m),
            rules.rubin_df,
            hint="Rubin's degrees of freedom are m - 1 over the square of lambda.",
            mistakes={
                SLIDES_DF: rules.slides_df,
                "Your lambda, or r, leaves out the 1 + 1/m factor.": (m - 1) * (1 + w / b) ** 2,
                "You left out the square.": (m - 1) / rules.lam,
                "B has m - 1 degrees of freedom, and you used m.": m / rules.lam**2,
                "You have 1 + r where the formula has 1 + 1/r.": (m - 1) / (1 - rules.lam) ** 2,
            },
        )


barnard = create_question("barnard", "Barnard and Rubin's degrees of freedom", "Degrees of freedom")


@barnard.check(points=4)
def check_small_sample_df(student, rng):
    for rules in draw_rules(rng):
        df_complete = int(rng.integers(4, rules.m))  # below Rubin's df, so that mistakes differ
        old, observed, lam = rules.rubin_df, rules.compute_observed_df(df_complete), rules.lam
        closing = df_complete / ((1 - lam / (rules.m + 1)) / (1 - lam) + df_complete / old)
        expect(
            student.barnard_rubin_df(rules.within, rules.between, rules.m, df_complete),
            rules.compute_df(df_complete),
            hint="Find lambda, Rubin's df and the observed-data df. Then add the two reciprocals.",
            mistakes={
                SLIDES_DF: combine_df(rules.slides_df, observed),
                LARGE_SAMPLE: old,
                "This is the formula behind Gill's closing summary, not Barnard and Rubin's.": (
                    closing
                ),
                "Your observed-data df lack the factor (df_complete + 1)/(df_complete + 3).": (
                    combine_df(old, df_complete * (1 - lam))
                ),
                "Your observed-data df lack the factor 1 - lambda.": (
                    combine_df(old, observed / (1 - lam))
                ),
                "You returned the observed-data df, or the smaller of the two. Add reciprocals.": (
                    np.minimum(old, observed)
                ),
            },
        )


interval = create_question("interval", "The interval", "Intervals and p-values")


@interval.check(points=4)
def check_t_interval(student, rng):
    for rules, level in zip(draw_rules(rng), [0.9, 0.95, 0.99], strict=True):
        q, total, df = rules.estimate, rules.total, rules.compute_df(rng.integers(10, 40))
        expect(
            student.interval(q, total, df, level),
            rules.compute_interval(df, level),
            hint="Return (low, high): the estimate, minus and plus a t quantile times sqrt(T).",
            mistakes={
                NORMAL: rules.compute_interval(np.inf, level),
                ROUNDED_NORMAL: rules.compute_interval(np.inf, ROUNDED_LEVEL),
                "Your interval is always at 95%. Use the level given.": rules.compute_interval(df),
                "Your quantile is one-sided. Put half of 1 - level in each tail.": (
                    rules.compute_interval(df, 2 * level - 1)
                ),
                "T is a variance. Take its square root.": (stats.t.interval(level, df, q, total)),
            },
        )


regression = create_question(
    "regression", "Pool the investment regression", "Intervals and p-values"
)


def draw_datasets(rng, m):
    """Return m completed investment datasets: the true values plus noise fill the missing ones."""
    full, data = mk.load_dataset("investment"), mk.load_dataset("investment_missing")
    noise = rng.normal(0, full.std() / 2, (m, *full.shape))
    return [data.fillna(full + each) for each in noise]


def fit_least_squares(dataset, predictors):
    """Return the coefficients and their variances."""
    x = np.column_stack(
        [np.ones(len(dataset)), *(dataset[p.split(":")].prod(axis=1) for p in predictors)]
    )
    beta, (rss,), _, _ = np.linalg.lstsq(x, dataset["investment"])
    return beta, rss / (len(x) - len(beta)) * np.diag(np.linalg.inv(x.T @ x))


@regression.check(points=6)
def check_pooled_table(student, rng):
    columns = ["estimate", "std_error", "df", "conf_low", "conf_high"]
    for m, row_count, right_side, predictors in [
        (3, 15, "trend + gnp + interest + inflation", ["trend", "gnp", "interest", "inflation"]),
        (4, 15, "gnp + interest", ["gnp", "interest"]),
        (3, 14, "inflation * interest", ["inflation", "interest", "inflation:interest"]),
    ]:
        datasets = [dataset.head(row_count) for dataset in draw_datasets(rng, m)]
        terms = ["Intercept", *predictors]
        q, u = np.stack([fit_least_squares(dataset, predictors) for dataset in datasets], axis=1)
        rules, df_complete = PoolingRules.from_fits(q, u), row_count - len(terms)

        actual = student.pool_regression(datasets, f"investment ~ {right_side}")
        require(
            isinstance(actual, pd.DataFrame) and set(columns) <= set(actual.columns),
            "Return a DataFrame with the columns estimate, std_error, df, conf_low and conf_high.",
        )
        require(
            set(actual.index) == set(terms),
            "Return one row for each term of the formula given, indexed by the terms' names.",
        )
        actual = actual.loc[terms]
        expect(
            actual["estimate"],
            rules.estimate,
            hint="Fit the formula to each of the datasets given, and average the coefficients.",
        )
        expect(
            actual["std_error"],
            rules.std_error,
            hint="The std_error column is the square root of the total variance.",
            mistakes={
                "Your std_error column holds T. Take its square root.": rules.total,
                "Your std_error uses W alone. Use the total variance.": np.sqrt(rules.within),
            },
        )
        expect(
            actual["df"],
            rules.compute_df(df_complete),
            hint="Use Barnard and Rubin's df, with df_complete read from a fit's df_resid.",
            mistakes={
                LARGE_SAMPLE: rules.rubin_df,
                "You took df_complete as the number of rows. Use the residual df.": (
                    rules.compute_df(row_count)
                ),
                "You fixed the number of rows at 15. Read df_complete from a fit.": (
                    rules.compute_df(15 - len(terms))
                ),
                "You fixed df_complete at 10. It depends on the formula.": rules.compute_df(10),
            },
        )
        expect(
            (actual["conf_low"], actual["conf_high"]),
            rules.compute_interval(rules.compute_df(df_complete)),
            hint="Build 95% intervals from the estimate, the total variance T and the df.",
            mistakes={
                NORMAL: rules.compute_interval(np.inf),
                ROUNDED_NORMAL: rules.compute_interval(np.inf, ROUNDED_LEVEL),
            },
        )


combination = create_question("combination", "A combination of coefficients", "Rubin's rules")


def draw_combinations(rng):
    """Yield (estimates, covariances, weights, df_complete), with correlated coefficients."""
    for k in [2, 4]:
        m = rng.integers(5, 12)
        roots = rng.normal(0.5, 1, (m, k, k + 3)) / 2
        estimates = rng.normal(size=(m, k)) + rng.normal(2, 1, (m, 1))
        weights = rng.uniform(0.5, 2, k) * (-1) ** np.arange(k)
        yield estimates, roots @ roots.mT, weights, int(rng.integers(11, 60))


@combination.check(points=10)
def check_estimate_and_error(student, rng):
    for q, v, a, df_complete in draw_combinations(rng):
        rules = PoolingRules.from_fits(q @ a, a @ v @ a)
        within = np.diagonal(v.mean(axis=0)) @ a**2
        between = q.var(axis=0, ddof=1) @ a**2
        actual = numbers(student.pool_combination(q, v, a, df_complete), (3,))
        expect(actual[0], rules.estimate, hint="The estimate is the mean of the m weighted sums.")
        expect(
            actual[1],
            rules.std_error,
            hint="Find the weighted sum and its variance in each fit. Then pool those m results.",
            mistakes={
                "You pooled each coefficient alone and added up the variances. That leaves out "
                "the covariances: combine first, then pool.": (
                    replace(rules, within=within, between=between).std_error
                ),
                "Your W uses only the diagonal of each covariance matrix.": (
                    replace(rules, within=within).std_error
                ),
                "Your B ignores that the coefficients move together between imputations.": (
                    replace(rules, between=between).std_error
                ),
                "You passed variances where standard errors belong.": (
                    PoolingRules.from_fits(q @ a, (a @ v @ a) ** 2).std_error
                ),
                "You returned T. Take its square root.": rules.total,
                NO_FACTOR: np.sqrt(rules.within + rules.between),
            },
        )


@combination.check(points=5)
def check_combination_df(student, rng):
    for q, v, a, df_complete in draw_combinations(rng):
        rules = PoolingRules.from_fits(q @ a, a @ v @ a)
        expect(
            numbers(student.pool_combination(q, v, a, df_complete), (3,))[2],
            rules.compute_df(df_complete),
            hint="The df come from the W and B of the weighted sum, as for any other estimate. "
            "If your standard error is wrong, fix that first.",
            mistakes={LARGE_SAMPLE: rules.rubin_df},
        )


correlation = create_question("correlation", "A correlation", "Rubin's rules")


def draw_correlations(rng):
    """Yield (correlations, n, level): negative ones, then positive ones."""
    for sign, level in [(-1, 0.9), (1, 0.95)]:
        z = rng.normal(sign * rng.uniform(0.8, 1.4), 0.2, rng.integers(4, 10))
        yield np.tanh(z), int(rng.integers(15, 80)), level


@correlation.check(points=4)
def check_pooled_correlation(student, rng):
    for c, n, level in draw_correlations(rng):
        z = np.arctanh(c).mean()
        expect(
            numbers(student.pool_correlation(c, n, level), (3,))[0],
            np.tanh(z),
            hint="Transform each correlation, pool on that scale, and transform back.",
            mistakes={
                "You averaged the correlations themselves. Pool Fisher's z.": c.mean(),
                "Your result is still on the z scale. Transform back with tanh.": z,
                "You lost the sign. A pooled R-squared has none, but a correlation does.": (
                    abs(np.tanh(z))
                ),
                "You returned a squared correlation.": np.tanh(z) ** 2,
            },
        )


@correlation.check(points=8)
def check_correlation_interval(student, rng):
    for c, n, level in draw_correlations(rng):
        rules = PoolingRules.from_fits(np.arctanh(c), np.full(len(c), 1 / (n - 3)))
        squared = replace(rules, within=rules.within**2)
        expect(
            numbers(student.pool_correlation(c, n, level), (3,))[1:],
            np.tanh(rules.compute_interval(rules.rubin_df, level)),
            hint="Build the whole interval on the z scale, then transform its two ends back.",
            mistakes={
                NORMAL: np.tanh(rules.compute_interval(np.inf, level)),
                ROUNDED_NORMAL: np.tanh(rules.compute_interval(np.inf, ROUNDED_LEVEL)),
                "Your interval is always at 95%. Use the level given.": (
                    np.tanh(rules.compute_interval(rules.rubin_df))
                ),
                "1/(n - 3) is the variance of z, and you used it as a standard error.": (
                    np.tanh(squared.compute_interval(squared.rubin_df, level))
                ),
            },
        )


recover = create_question("recover", "The rules run backwards", "Degrees of freedom")
SOLVER_TOLERANCE = Tolerance(relative=1e-4, reason="the question asks for five significant digits")


def draw_reports(rng):
    """Yield pooled results whose lambda is small, middling and large."""
    for low, high in [(0.3, 0.6), (0.1, 0.3), (0.6, 0.9)]:
        lam, total, m = rng.uniform(low, high), rng.uniform(2, 9), int(rng.integers(4, 20))
        yield PoolingRules(0, (1 - lam) * total, lam * total / (1 + 1 / m), m)


def expect_variances(student, rules, df, df_complete, hint, wrong_lambdas):
    def split_variance(lam, total=rules.total):
        return (1 - lam) * total, lam * total / (1 + 1 / rules.m)

    expect(
        student.recover_variances(rules.std_error, df, rules.m, df_complete),
        (rules.within, rules.between),
        tolerance=SOLVER_TOLERANCE,
        hint=hint,
        mistakes={
            "Lambda times T is (1 + 1/m) B, not B.": (rules.within, rules.total - rules.within),
            "You split the standard error. T is its square.": (
                split_variance(rules.lam, rules.std_error)
            ),
            "Return W first, then B.": (rules.between, rules.within),
        }
        | {text: split_variance(lam) for text, lam in wrong_lambdas.items()},
    )


@recover.check(points=6)
def check_from_rubin_df(student, rng):
    for rules in draw_reports(rng):
        hint = "With infinite df_complete, solve Rubin's formula for lambda. Then split T by it."
        wrong = {"(m - 1)/df is the square of lambda. Take its root.": rules.lam**2}
        expect_variances(student, rules, rules.rubin_df, np.inf, hint, wrong)


@recover.check(points=9)
def check_from_barnard_rubin_df(student, rng):
    for rules in draw_reports(rng):
        df_complete = int(rng.integers(10, 60))
        df = rules.compute_df(df_complete)
        hint = "With finite df_complete, find the lambda at which Barnard and Rubin's df match."
        wrong = {
            "You inverted Rubin's formula though df_complete is finite. That blames the missing "
            "values for the small sample.": np.sqrt((rules.m - 1) / df)
        }
        expect_variances(student, rules, df, df_complete, hint, wrong)


jackknife = create_question("jackknife", "How much of a p-value is luck?", "How many imputations")


@jackknife.check(points=10)
def check_p_values_without_each(student, rng):
    for sign in [1, -1]:
        m, df_complete = int(rng.integers(5, 10)), int(rng.integers(11, 40))
        q, se = sign * rng.normal(2, 0.6, m), rng.uniform(0.7, 1.3, m)
        others = np.array([np.delete(np.arange(m), j) for j in range(m)]).T
        rules = PoolingRules.from_fits(q[others], se[others] ** 2)
        p = rules.compute_p_value(rules.compute_df(df_complete))
        expect(
            student.leave_one_out(q, se, df_complete),
            p,
            hint="For each j, pool the other m - 1 results afresh: estimate, variances and df.",
            mistakes={
                "Your p-values are one-sided. Double them.": p / 2,
                "A negative estimate gives you a p-value above 1. Use its absolute value.": 2 - p,
                "With one left out there are m - 1 imputations, but your df still use m.": (
                    rules.compute_p_value(replace(rules, m=m).compute_df(df_complete))
                ),
                LARGE_SAMPLE: rules.compute_p_value(rules.rubin_df),
                NORMAL: rules.compute_p_value(np.inf),
            },
        )


@jackknife.check(points=4)
def check_jackknife_error(student, rng):
    for m in rng.integers(4, 30, 2):
        values = rng.uniform(0.01, 0.2, m)
        expect(
            student.jackknife_error(values),
            np.sqrt(m - 1) * values.std(),
            hint="Sum the squared deviations, multiply by (m - 1)/m, and take the square root.",
            mistakes={
                "That is the plain SD of the values. The jackknife scales it up.": values.std(),
                "That is the sample SD of the values. The jackknife scales it up.": (
                    values.std(ddof=1)
                ),
                "That is the jackknife's variance. Take its square root.": (m - 1) * values.var(),
            },
        )


DF_OPTIONS = ["Rubin", "Barnard-Rubin", "complete"]
TWO_DIGITS = Tolerance(relative=0.03, reason="rounding to two digits, and rounding m up")
AUDITED_LAMBDA = np.sqrt(4 / 11.1)
audit = create_question("audit", "Audit a manuscript", "How many imputations")


@audit.check(points=2)
def check_audited_lambda(student, rng):
    mistakes = {
        "(a) That is the proportion of values that are missing, not of the variance.": 0.04,
        "(a) Rubin's degrees of freedom have lambda squared: take the root.": 4 / 11.1,
    }
    hint = "(a) Solve Rubin's formula for the degrees of freedom for lambda."
    expect(student["missing_proportion"], AUDITED_LAMBDA, hint, mistakes, TWO_DIGITS)


def list_lambdas(student):
    """Return the true lambda and the student's, so that a wrong one is carried forward."""
    return [
        AUDITED_LAMBDA,
        *[x for x in [float(numbers(student["missing_proportion"]))] if 0 < x < 1],
    ]


@audit.check(points=2)
def check_audited_cv(student, rng):
    cv = numbers(student["error_cv"])
    is_right = any(TWO_DIGITS.allows(cv, x / np.sqrt(8)) for x in list_lambdas(student))
    require(is_right, "(b) Use lambda and m - 1, for the standard error and not the variance.")


@audit.check(points=2)
def check_audited_m(student, rng):
    m = numbers(student["required_m"])
    expected = [1 + (x / 0.05) ** 2 / 2 for x in list_lambdas(student)]
    is_right = any(abs(m - each) <= max(1, 0.03 * each) for each in expected)
    require(is_right, "(c) Solve the formula of (b) for m, with a cv of 0.05.")


@audit.check(points=2)
def check_reported_df(student, rng):
    hint = (
        "(d) The complete data have 10 degrees of freedom, and missing values can only cost some."
    )
    expect_choice(student["reported_df"], "Barnard-Rubin", DF_OPTIONS, hint)
