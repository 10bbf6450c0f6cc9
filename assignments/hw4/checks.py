"""Hidden checks for homework 4: chained equations."""

import numpy as np
import pandas as pd
from scipy import stats

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    expect_distribution,
    expect_independent_calls,
    expect_independent_draws,
    expect_joint_distribution,
    expect_share,
    expect_uses_rng,
    numbers,
    require,
)

BANS = ["missingkit.impute", "missingkit"]
M = 3000  # imputations asked for; each known mistake then lies far beyond sampling error


def create_question(name, title, section):
    return Question(name, title, lecture=f"Lecture 5, {section}", bans=BANS, seconds=30)


def add_intercept(x):
    return np.column_stack([np.ones(len(x)), x])


def fit_least_squares(y, x):
    """Return the estimate, the residual sum of squares and its degrees of freedom."""
    beta = np.linalg.lstsq(x, y)[0]
    return beta, np.sum((y - x @ beta) ** 2), len(y) - len(beta)


posterior = create_question("posterior", "Draws from the posterior", "One column: a Bayesian draw")


def draw_regression(rng, n, p):
    """Return y and x of a small regression with correlated predictors."""
    x = add_intercept(rng.normal(3, 1, (n, 1)) + rng.normal(0, 0.5, (n, p - 1)))
    return x @ rng.normal(2, 1, p) + rng.normal(0, 20, n), x


def draw_posterior(student, rng, y, x, m):
    """Return the student's m draws of beta and sigma."""
    actual = student.draw_posterior(y, x, m, rng)
    require(
        isinstance(actual, tuple | list) and len(actual) == 2, "Return the tuple (betas, sigmas)."
    )
    betas, sigmas = numbers(actual[0], (m, x.shape[1])), numbers(actual[1], (m,))
    require(np.all(sigmas > 0), "Each sigma is a standard deviation, so it must be positive.")
    return betas, sigmas


@posterior.check(points=7)
def check_sigma_is_drawn(student, rng):
    y, x = draw_regression(rng, n=9, p=4)
    _, sigmas = draw_posterior(student, rng, y, x, M)
    _, rss, df = fit_least_squares(y, x)
    require(np.ptp(sigmas) > 0, "Your sigma never varies. Draw a new one each time.")
    expect_independent_draws(sigmas)
    g = rng.chisquare(df, 10 * M)
    expect_distribution(
        rss / sigmas**2,
        stats.chi2(df),
        hint="Sigma squared is the residual sum of squares over a chi-square draw with n - p "
        "degrees of freedom.",
        mistakes={
            "Your chi-square has n degrees of freedom. It should have n - p.": stats.chi2(len(y)),
            "You returned variances. Take the square root.": g**2 / rss,
            "You divided the residual variance by the chi-square. Use the sum of squares.": g * df,
        },
    )


@posterior.check(points=7)
def check_beta_given_sigma(student, rng):
    y, x = draw_regression(rng, n=9, p=3)
    beta_hat, _, _ = fit_least_squares(y, x)

    def standardize_draws(betas, sigmas):
        """Return columns that are independent: three standard normals, then sigma."""
        z = (betas - beta_hat) @ np.linalg.cholesky(x.T @ x) / sigmas[:, None]
        return np.column_stack([z, sigmas])

    betas, sigmas = draw_posterior(student, rng, y, x, M - 500)
    require(np.ptp(betas, axis=0).all(), "Your beta never varies. Draw a new one each time.")
    standardized = standardize_draws(betas, sigmas)
    z = standardized[:, :3]
    expect_independent_draws(z)
    expect_share(z > 0, np.full(3, 0.5), hint="Center each beta on the least-squares estimate.")
    length = np.sum(z**2, axis=1)
    expect_share(
        (length > stats.chi2(3).median()) == (sigmas > np.median(sigmas)),
        0.5,
        hint="The covariance of each beta must use that draw's own sigma squared, times the "
        "whole inverse of X'X.",
    )
    expect_distribution(
        length,
        stats.chi2(3),
        hint="The covariance of beta is sigma squared times the whole inverse of X'X, "
        "off-diagonal entries included.",
    )
    hint = "Given sigma, beta is normal, with covariance sigma squared times the inverse of X'X."
    expect_joint_distribution(z, rng.normal(size=(M, 3)), hint=hint)
    expect_uses_rng(student.draw_posterior, y, x, 5, rng)
    expect_independent_calls(
        standardized, lambda: standardize_draws(*draw_posterior(student, rng, y, x, len(z)))
    )


distance = create_question("distance", "Nearer donors more often", "Predictive mean matching")


def normalize_weights(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


@distance.check(points=5)
def check_distance_weights(student, rng):
    for power in (rng.uniform(1.2, 1.8), 3.0):
        fitted, prediction = rng.normal(size=9), rng.normal(0, 0.3)
        d = np.abs(fitted - prediction)
        expect(
            student.compute_donor_probabilities(fitted, prediction, power),
            normalize_weights(d**-power),
            tolerance=Tolerance(absolute=1e-4, reason="a tiny constant may guard against zero"),
            hint="Raise each absolute distance to minus the power, and divide by the sum.",
            mistakes={
                "Your probabilities do not add up to 1. Divide by their sum.": d**-power,
                "Far rows get your highest probabilities. The power is negative.": (
                    normalize_weights(d**power)
                ),
                "Your probabilities ignore `power`.": normalize_weights(1 / d),
                "These are equal probabilities for the five nearest, as in the lecture. Use the "
                "formula.": normalize_weights(d <= np.sort(d)[4]),
            },
        )


@distance.check(points=5)
def check_exact_matches(student, rng):
    """The other rows are a whole unit away, so a tiny floor on the distances passes too."""
    for count in (1, 3):
        fitted = rng.permutation(np.append(np.zeros(count), rng.uniform(1, 3, 5)))
        shift = float(rng.integers(1, 9))
        expect(
            student.compute_donor_probabilities(fitted + shift, shift, 3.0),
            normalize_weights(fitted == 0),
            hint="As some distances shrink to zero, their weights swamp all the others. Those "
            "rows should share the whole probability equally.",
            mistakes={
                "A distance of zero gives you NaN. Treat that case on its own.": (
                    np.where(fitted == 0, np.nan, 0)
                )
            },
        )


def expect_imputations(student, rng, power, m):
    """Test m imputations of three rows, of which the first two have equal predictors."""
    x = add_intercept(np.arange(6) + rng.uniform(0, 0.3, 6))
    y = rng.uniform(0.8, 1.2) * x[:, 1] + np.array([2, -2, 0, 0, -2, 2]) + rng.uniform(5, 9)
    rows = x[[1, 1, 4]] + [0, 0.1]

    def draw_donors():
        actual = numbers(student.impute_by_distance(y, x, rows, power, m, rng), (m, 3))
        hits = np.isclose(actual[..., None], y, rtol=1e-9)
        require(hits.any(axis=2).all(), "Copy a donor's observed value y, not a prediction.")
        return hits.argmax(axis=2)

    donors = draw_donors()
    require(
        np.ptp(donors, axis=0).any(),
        "Your imputations are all the same. Give each a new draw of beta and of the donors, from "
        "`rng`, and predict the observed rows with the estimate.",
    )
    expect_uses_rng(student.impute_by_distance, y, x, rows, 0.5, 10, rng)
    expect_independent_draws(donors)
    expect_independent_calls(donors, draw_donors)

    beta_hat, rss, df = fit_least_squares(y, x)
    noise = rng.multivariate_normal(np.zeros(2), np.linalg.inv(x.T @ x), M)
    betas = beta_hat + noise * np.sqrt(rss / rng.chisquare(df, (M, 1)))
    probabilities = normalize_weights(np.abs(x @ beta_hat - (betas @ rows.T)[..., None]) ** -power)

    def select_donors(uniforms):
        return np.sum(probabilities.cumsum(axis=2) < uniforms[..., None], axis=2)

    reference = select_donors(rng.random((M, 3)))
    for column, expected in zip(donors.T, reference.T, strict=True):
        require(
            np.bincount(column).max() < 0.9 * m,
            "One donor gives nearly every value. Predict the observed rows with the estimate, "
            "and the missing values with a new draw of beta in each imputation.",
        )
        expect_joint_distribution(
            column,
            expected,
            hint="Your donors come with the wrong probabilities. For each imputation draw beta, "
            "predict the missing values with it, and pick donors with `rng`, by "
            "`compute_donor_probabilities` with the given `power`.",
        )
    expect_joint_distribution(
        donors,
        reference,
        hint="Within one imputation, the missing values share one beta, and each then draws its "
        "donor independently, by `compute_donor_probabilities` with the given `power`.",
        mistakes={
            "You draw a new beta for each missing value, which makes B too small. Within one "
            "imputation, all of them share one draw.": rng.permuted(reference, axis=0),
            "One random number picks the donors of a whole imputation. Each missing value needs "
            "its own draw from `rng`.": select_donors(rng.random((M, 1))),
        },
    )


@distance.check(points=12)
def check_imputations_by_distance(student, rng):
    """At a high power the donors reveal each beta. At a low one they reveal each selection."""
    expect_imputations(student, rng, power=rng.uniform(7, 8), m=400)
    expect_imputations(student, rng, power=rng.uniform(0.4, 0.6), m=300)


def impute_deterministic(y, x_observed, x_missing, rng=None):
    """A method with no randomness, so that a loop can be checked exactly."""
    y, x_observed, x_missing = (np.asarray(a, dtype=float) for a in (y, x_observed, x_missing))
    line = x_missing @ np.linalg.lstsq(x_observed, y)[0]
    return line + np.sin(line / y.std())


def draw_dataset(rng, counts):
    """Return body measurements with a shuffled index, and ``counts`` NaNs in the columns."""
    size = rng.normal(size=(40, 1)) + rng.normal(size=(40, 5))
    names = ["weight", f"girth{rng.integers(100)}", "height", "hip", "age"]
    dataset = pd.DataFrame([70, 80, 170, 95, 35] + size * [8, 7, 6, 4, 5], columns=names)
    for name, count in zip(names, counts, strict=True):
        dataset.loc[rng.choice(40, count, replace=False), name] = np.nan
    return dataset.set_axis(rng.permutation(40) + 100)


def sort_by_missing_count(missing_mask):
    counts = missing_mask.sum()
    return list(counts[counts > 0].sort_values().index)


def redraw_column(dataset, missing_mask, column, others, ones=True, all_rows=False):
    """Return the column with its missing values imputed again."""
    x, y = dataset[others].to_numpy(), dataset[column].to_numpy(copy=True)
    x, rows = add_intercept(x) if ones else x, missing_mask[column].to_numpy()
    fit = slice(None) if all_rows else ~rows
    y[rows] = impute_deterministic(y[fit], x[fit], x[rows])
    return y


def expect_dataset(function, arguments, expected, hint, mistakes):
    actual = function(*arguments)
    require(
        isinstance(actual, pd.DataFrame)
        and sorted(actual.columns, key=str) == sorted(expected.columns),
        "Return a DataFrame with just the columns that the docstring names.",
    )
    require(actual.index.equals(expected.index), "Keep the dataset's index, in its order.")
    mistakes = {text: dataset[expected.columns] for text, dataset in mistakes.items()}
    expect(actual[expected.columns], expected, hint=hint, mistakes=mistakes)


def expect_rng_forwarded(function, make_arguments, call_count):
    """Require unchanged arguments, and ``call_count`` calls of `method` with new random numbers."""
    uniforms = []

    def add_noise(y, x_observed, x_missing, rng):
        if not len(x_missing):
            return np.empty(0)
        uniforms.append(rng.random() if isinstance(rng, np.random.Generator) else np.nan)
        return impute_deterministic(y, x_observed, x_missing) + np.nan_to_num(uniforms[-1])

    def draw_uniforms():
        uniforms.clear()
        function(*arguments)
        return list(uniforms)

    arguments = make_arguments(add_noise)
    require(not function.changes_input(*arguments), "You changed an argument. Work on a copy.")
    first = list(uniforms)
    require(
        len(first) == call_count,
        "Call `method` once for each column in each iteration, on all its missing values "
        "together, so that they share one draw of the parameters.",
    )
    require(not np.isnan(first).any(), "Pass `rng` to `method`.")
    expect_uses_rng(function, *arguments)
    last = uniforms[-call_count:]
    # A right answer that draws its seeds from a small range can repeat one, but not every time.
    require(
        len(set(first)) == call_count
        or any(len(set(draw_uniforms())) == call_count for _ in range(3)),
        "Several calls of `method` get the same random numbers. Pass `rng` itself to each.",
    )
    require(
        set(first).isdisjoint(last)
        or any(set(first).isdisjoint(draw_uniforms()) for _ in range(3)),
        "A call of `method` gets a generator with a fixed seed. Pass `rng` itself to each.",
    )


sweep = create_question("sweep", "One iteration, with chosen predictors", "The chained loop")


def expect_iteration(student, rng, choose_predictors):
    data = draw_dataset(rng, [12, 4, 8, 2, 0])
    dataset, missing_mask, predictors = (
        data.fillna(data.median()),
        data.isna(),
        choose_predictors(*data.columns),
    )
    order = [column for column in sort_by_missing_count(missing_mask) if column in predictors]

    def run_iteration(order=order, predictors=predictors, stale=False, **options):
        new = dataset.copy()
        for column in order:
            source = dataset if stale else new
            new[column] = redraw_column(source, missing_mask, column, predictors[column], **options)
        return new

    all_predictors = {column: list(data.columns.drop(column)) for column in predictors}
    expect_dataset(
        student.run_iteration,
        (dataset, missing_mask, predictors, impute_deterministic, rng),
        run_iteration(),
        hint="For each column in order, fit to its observed rows and replace its missing values.",
        mistakes={
            "You predict from all the other columns. Use those in `predictors`.": (
                run_iteration(predictors=all_predictors)
            ),
            "Your matrices lack the column of ones.": run_iteration(ones=False),
            "You fit to all rows. Fit only to those where the column was really observed.": (
                run_iteration(all_rows=True)
            ),
            "You visit the columns in the order given. Go from the fewest missing values to the "
            "most.": (run_iteration(order=list(predictors))),
            "You start with the most missing values. Start with the fewest.": (
                run_iteration(order=order[::-1])
            ),
            "You predict from the old dataset. Use each new value at once.": (
                run_iteration(stale=True)
            ),
        },
    )


@sweep.check(points=7)
def check_one_column(student, rng):
    expect_iteration(student, rng, lambda a, b, c, d, e: {a: [e, b]})


@sweep.check(points=9)
def check_several_columns(student, rng):
    expect_iteration(student, rng, lambda a, b, c, d, e: {a: [b, c], b: [a, c, d], c: [a, b, e]})
    data = draw_dataset(rng, [12, 0, 8, 0, 0])
    arguments = data.fillna(data.median()), data.isna(), {"weight": ["age"], "height": ["hip"]}
    expect_rng_forwarded(
        student.run_iteration, lambda method: (*arguments, method, rng), call_count=2
    )


passive = create_question("passive", "The chained loop, with a derived column", "The chained loop")


def compute_bmi(dataset):
    return dataset["weight"] / (dataset["height"] / 100) ** 2


def expect_chain(student, rng, counts, iterations):
    data = draw_dataset(rng, counts)
    missing_mask = data.isna()
    others = [column for column in data if column not in ("weight", "height")]

    def run_chain(iterations=iterations, order=None, uses_bmi=others, stale=False):
        dataset = data.fillna(data.mean())
        for _ in range(iterations):
            for step, column in enumerate(order or sort_by_missing_count(missing_mask)):
                if step == 0 or not stale:
                    dataset["bmi"] = compute_bmi(dataset)
                names = [*data.columns.drop(column), *["bmi"] * (column in uses_bmi)]
                dataset[column] = redraw_column(dataset, missing_mask, column, names)
        return dataset.assign(bmi=compute_bmi(dataset))

    expected = run_chain()
    expect_dataset(
        student.impute_with_bmi,
        (data, impute_deterministic, iterations, rng),
        expected,
        hint="Start at the means, follow the question's four steps, and return an up-to-date bmi. "
        "It must predict neither weight nor height.",
        mistakes={
            "You let bmi predict weight or height, so each is fed its own last value.": (
                run_chain(uses_bmi=list(data))
            ),
            "You never use bmi as a predictor. It should predict the other columns.": (
                run_chain(uses_bmi=[])
            ),
            "Your bmi is out of date within an iteration. Recompute it after each redraw of "
            "weight or height.": run_chain(stale=True),
            "You visit the columns in the dataset's order. Go from the fewest missing values to "
            "the most.": (run_chain(order=list(data.columns[missing_mask.any()]))),
            "You ran one iteration, or began each iteration from the start again.": (
                run_chain(iterations=1)
            ),
            "Your number of iterations is not `iterations`.": run_chain(iterations=5 - iterations),
            "Height is in cm. Divide it by 100 before you square it.": (
                expected.assign(bmi=expected["bmi"] / 100**2)
            ),
        },
    )


@passive.check(points=9)
def check_incomplete_weight_and_height(student, rng):
    expect_chain(student, rng, [16, 0, 12, 0, 0], iterations=3)


@passive.check(points=11)
def check_other_incomplete_columns(student, rng):
    expect_chain(student, rng, [14, 18, 10, 5, 0], iterations=2)
    data = draw_dataset(rng, [12, 0, 0, 5, 0])[["weight", "height", "hip"]]
    expect_rng_forwarded(
        student.impute_with_bmi, lambda method: (data, method, 2, rng), call_count=4
    )


comparison = Question(
    "comparison", "Compare three methods", lecture="Lecture 5, Predictive mean matching"
)


@comparison.check(points=2)
def check_between_variance(student, rng):
    expect(
        student["comparison", "a"],
        0,
        hint="(a) `prediction` never uses `rng`, and each run has the same start. How much "
        "do the 20 completed datasets differ?",
        tolerance=Tolerance(absolute=1e-9, reason="a computed variance has rounding error"),
    )


@comparison.check(points=2)
def check_slope_bias(student, rng):
    expect_choice(
        student["comparison", "b"],
        "toward zero",
        ["toward zero", "away from zero", "not at all"],
        hint="(b) Compare the correlation with hip girth under `far_donors` with the true one.",
        mistakes={
            "(b) Real weights can go to the wrong people: with a small power, the many "
            "distant rows outweigh the few near ones.": "not at all",
        },
    )


@comparison.check(points=2)
def check_best_diagnostic(student, rng):
    expect_choice(
        student["comparison", "c"],
        "held-out values",
        ["trace plots", "density plots", "held-out values"],
        hint="(c) A slope is a relationship between columns. Which check looks at one?",
        mistakes={
            "(c) A chain can converge under a bad model.": "trace plots",
            "(c) A density plot shows one column's distribution, and not which rows got "
            "which values.": "density plots",
        },
    )


@comparison.check(points=2)
def check_limiting_donor_count(student, rng):
    expect(
        student["comparison", "d"],
        1,
        hint="(d) Divide the second nearest row's probability by the nearest row's, and let "
        "the power grow.",
        mistakes={
            "(d) Five is the lecture's default. The formula has no such cutoff.": 5,
        },
    )


diagnosis = Question(
    "diagnosis",
    "Review a colleague's imputation",
    lecture="Lecture 5, Check 1: have the chains converged?",
)


@diagnosis.check(points=2)
def check_trace_reading(student, rng):
    expect_choice(
        student["diagnosis", "a"],
        "slow mixing",
        ["good mixing", "slow mixing", "a constant value"],
        hint="(a) Look at how far each chain moves in one iteration, beside the distance "
        "between chains.",
        mistakes={
            "(a) Chains that mix well cross each other all the time. Do these?": "good mixing",
        },
    )


@diagnosis.check(points=2)
def check_remedies(student, rng):
    expect_choice(
        student["diagnosis", "b"],
        ["more iterations", "passive imputation"],
        ["more imputations", "more iterations", "passive imputation", "another seed"],
        hint="(b) A remedy must either lengthen each chain or remove the feedback between "
        "weight and bmi. List every option that does.",
        mistakes={
            "(b) More imputations are more chains, and each stops just as near its start.": [
                "more imputations",
                "more iterations",
                "passive imputation",
            ],
        },
    )


@diagnosis.check(points=2)
def check_evidence_on_mechanism(student, rng):
    expect_choice(
        student["diagnosis", "c"],
        "neither",
        ["for", "against", "neither"],
        hint="(c) Would the imputations change if the missing weights were really all 10 kg "
        "higher?",
        mistakes={
            "(c) The imputations assume MAR and use only the observed data, so they cannot "
            "test it.": "against",
        },
    )
