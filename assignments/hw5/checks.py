"""Hidden checks for homework 5: missing values in Stan."""

from functools import partial

import numpy as np
from scipy.special import expit, log_expit

from missingkit.course.checks import (
    Question,
    Tolerance,
    expect,
    expect_choice,
    expect_log_density,
    expect_parameters,
    expect_positive,
    numbers,
    require,
)

DIFFERENCES = Tolerance(absolute=1e-6, reason="it is a difference between four log densities")
NOT_EVALUATED = (
    "Stan could not evaluate your log density. The vectors in one statement must have the same "
    "length, and no missing value may be passed to a density as if it were observed."
)
NO_GROUP_INDEX = (
    "Stan could not evaluate your log density. The vectors in one statement must have the same "
    "length: `sigma` has 2 entries, so index it by each row's group."
)


def sum_normal_kernel(value, mean, sd):
    """The normal log density, summed, up to a constant."""
    return np.sum(-0.5 * ((value - mean) / sd) ** 2 - np.log(sd))


def compute_log_prior(data, *parameters):
    return sum_normal_kernel(np.hstack(parameters), 0, data["prior_sd"])


def compile_answer(student, name, data, points, hint=NOT_EVALUATED):
    """The student's program, if it has the parameters that were asked for."""
    program = student.stan(name, data)
    expect_parameters(program, points[0], positive=["sigma", "tau"], hint=hint)
    return program


def expect_added(student, name, datasets, points, added, hint, mistakes):
    """Check only the density of the second dataset's extra rows, so no error is counted twice."""
    before, after = (
        compile_answer(student, name, data, points).log_density(points) for data in datasets
    )

    def compute_differences(compute_density):
        return np.diff([compute_density(**point) for point in points])

    mistake_values = {
        text: compute_differences(compute_density) for text, compute_density in mistakes.items()
    }
    expect(np.diff(after - before), compute_differences(added), hint, mistake_values, DIFFERENCES)


def draw_weights(rng, missing):
    """Data for lecture 6's program. P is not the notebook's 2, and all the sizes differ."""
    observed, p = int(rng.integers(6, 10)), int(rng.integers(3, 5))
    return {
        "N_obs": observed,
        "N_mis": missing,
        "P": p,
        "X_obs": rng.normal(size=(observed, p)),
        "X_mis": rng.normal(size=(missing, p)),
        "y_obs": rng.normal(size=observed),
        "prior_sd": rng.uniform(1.2, 3),
    }


spreads = Question(
    "spreads", "A missing outcome with two SDs", lecture="Lecture 6, The Stan program"
)


@spreads.check(points=8)
def check_joint_density(student, rng):
    data = draw_weights(rng, missing=5)
    data["group_obs"] = rng.permutation(np.arange(data["N_obs"]) % 2 + 1)
    data["group_mis"] = np.append(3 - data["group_obs"][0], rng.permutation([1, 1, 2, 2]))
    index_obs, index_mis = data["group_obs"] - 1, data["group_mis"] - 1
    points = [
        {
            "alpha": rng.normal(),
            "beta": rng.normal(size=data["P"]),
            "sigma": rng.uniform(0.5, 2, 2),
            "y_mis": rng.normal(size=5),
        }
        for _ in range(4)
    ]

    def compute_density(alpha, beta, sigma, y_mis, groups=index_mis, missing=1, flat=None):
        named = {"alpha": alpha, "beta": beta, "sigma": sigma}
        return (
            compute_log_prior(data, *(value for name, value in named.items() if name != flat))
            + sum_normal_kernel(data["y_obs"], alpha + data["X_obs"] @ beta, sigma[index_obs])
            + missing * sum_normal_kernel(y_mis, alpha + data["X_mis"] @ beta, sigma[groups])
        )

    def add_other_sd(observed, missing):
        """Return the density when these rows each have one term for each of the two SDs."""
        return lambda alpha, beta, sigma, y_mis: (
            compute_density(alpha, beta, sigma, y_mis)
            + observed
            * sum_normal_kernel(data["y_obs"], alpha + data["X_obs"] @ beta, sigma[1 - index_obs])
            + missing * sum_normal_kernel(y_mis, alpha + data["X_mis"] @ beta, sigma[1 - index_mis])
        )

    program = compile_answer(student, "two_sd_model", data, points, NO_GROUP_INDEX)
    expect_positive(program, points[0], ["sigma"])
    expect_log_density(
        program,
        points,
        compute_density,
        hint="The density is three priors, and one normal term for each row, observed or missing, "
        "with the SD of that row's group. The priors use prior_sd.",
        mistakes={
            "Nothing in your model mentions y_mis, so its posterior is improper. Give the missing "
            "values the same regression as the observed values.": partial(
                compute_density, missing=0
            ),
            "Your missing rows all use sigma[1]. Each needs its own group's SD.": (
                partial(compute_density, groups=np.zeros(5, int))
            ),
            "Your missing rows look up their groups in group_obs. Use group_mis.": (
                partial(compute_density, groups=index_obs[:5])
            ),
            "Every row counts twice, once with each SD. Index `sigma` "
            "by the row's group.": add_other_sd(1, 1),
            "Each observed row counts twice, once with each SD. Index "
            "`sigma` by group_obs.": add_other_sd(1, 0),
            "Each missing row counts twice, once with each SD. Index "
            "`sigma` by group_mis.": add_other_sd(0, 1),
            "You gave y_mis a prior as well. Its regression is its only distribution.": (
                lambda **point: compute_density(**point) + compute_log_prior(data, point["y_mis"])
            ),
        }
        | {f"{name} has no prior.": partial(compute_density, flat=name) for name in points[0]},
    )


trace = Question(
    "trace",
    "A missing outcome with an auxiliary variable",
    lecture="Lecture 6, Integrating the missing values out",
)


def draw_waists(rng, missing):
    """Return the data, and some values of the parameters."""
    data = draw_weights(rng, missing)
    data |= {"w_obs": rng.normal(size=data["N_obs"]), "w_mis": rng.normal(size=missing)}
    points = [
        {name: rng.normal() for name in ["alpha", "a"]}
        | {name: rng.normal(size=data["P"]) for name in ["beta", "c"]}
        | {name: rng.uniform(0.5, 2) for name in ["sigma", "tau"]}
        | {"b": sign * rng.uniform(0.3, 2)}
        for sign in [1, -1, 1, -1]
    ]
    return data, points


@trace.check(points=6)
def check_rows_with_both(student, rng):
    data, points = draw_waists(rng, missing=0)
    x, y = data["X_obs"], data["y_obs"]

    def compute_density(alpha, beta, sigma, a, b, c, tau, weight=1, waist=1, fitted=False):
        mean = alpha + x @ beta
        return (
            compute_log_prior(data, alpha, beta, sigma, a, b, c, tau)
            + weight * sum_normal_kernel(y, mean, sigma)
            + waist * sum_normal_kernel(data["w_obs"], a + b * (mean if fitted else y) + x @ c, tau)
        )

    def remove_prior(name):
        return lambda **point: compute_density(**point) - compute_log_prior(data, point[name])

    program = compile_answer(student, "with_waist", data, points)
    expect_positive(program, points[0], ["sigma", "tau"])
    expect_log_density(
        program,
        points,
        compute_density,
        hint="(a) Give all seven parameters their priors. A complete row adds two normal terms: "
        "weight given x, and waist given the observed weight and x.",
        mistakes={
            "(a) The complete rows' waists are left out. Only they can tell us b.": (
                partial(compute_density, waist=0)
            ),
            "(a) The observed weights have no regression.": partial(compute_density, weight=0),
            "(a) Where the weight is observed, the waist depends on y_obs itself, not on its "
            "fitted mean.": partial(compute_density, fitted=True),
        }
        | {f"(a) {name} has no prior.": remove_prior(name) for name in points[0]},
    )


@trace.check(points=10)
def check_rows_with_the_waist_alone(student, rng):
    data, points = draw_waists(rng, missing=5)
    x, w = data["X_mis"], data["w_mis"]
    fewer = data | {"N_mis": 0, "X_mis": x[:0], "w_mis": w[:0]}

    def build_density(sd, direct=1):
        return lambda alpha, beta, sigma, a, b, c, tau: sum_normal_kernel(
            w, a + b * (alpha + x @ beta) + direct * x @ c, sd(b * sigma, sigma, tau)
        )

    def compute_sd(carried, sigma, tau):
        return np.hypot(carried, tau)

    expect_added(
        student,
        "with_waist",
        [fewer, data],
        points,
        build_density(compute_sd),
        hint="(b) Put Y = alpha + x beta + error into the waist's regression. The waist is then "
        "normal, with two independent errors. Find its mean and its SD.",
        mistakes={
            "(b) Your rows with no weight add nothing, as in lecture 6. Here their waists do "
            "count.": lambda **point: 0,
            "(b) Your SD is tau alone, as if each missing weight were exactly its mean. The "
            "weight's own error reaches the waist too.": (
                build_density(lambda carried, sigma, tau: tau)
            ),
            "(b) The weight's error is multiplied by b on its way to the waist.": (
                build_density(lambda carried, sigma, tau: np.hypot(sigma, tau))
            ),
            "(b) You added the SDs. Independent errors add their variances.": (
                build_density(lambda carried, sigma, tau: abs(carried) + tau)
            ),
            "(b) You passed a variance. Stan's normal takes an SD.": (
                build_density(lambda carried, sigma, tau: carried**2 + tau**2)
            ),
            "(b) Your mean leaves out X_mis * c.": build_density(compute_sd, direct=0),
        },
    )


summing = Question(
    "summing", "Summing out", lecture="Lecture 6, Further reading: Other kinds of missing value"
)


def draw_densities(rng):
    """Return pi, f0 and f1."""
    n = rng.integers(4, 9)
    return rng.uniform(0.05, 0.95, n), *rng.uniform(0.02, 1.5, (2, n))


@summing.check(points=3)
def check_log_likelihood(student, rng):
    pi, f0, f1 = draw_densities(rng)
    expect(
        numbers(student.sum_out(pi, np.log(f0), np.log(f1)), (2, len(pi)))[0],
        np.log((1 - pi) * f0 + pi * f1),
        hint="The first result is the log of (1 - pi) f0 + pi f1. You are given log f0 and log f1.",
        mistakes={
            "You averaged the log densities. Average the densities, then take the log.": (
                (1 - pi) * np.log(f0) + pi * np.log(f1)
            ),
            "Your sum leaves out the weights 1 - pi and pi.": np.log(f0 + f1),
            "pi goes with f1, and 1 - pi with f0.": np.log(pi * f0 + (1 - pi) * f1),
            "You added the logs, which multiplies the two terms. Add the terms themselves.": (
                np.log((1 - pi) * f0 * pi * f1)
            ),
        },
    )


@summing.check(points=3)
def check_probability_of_one(student, rng):
    pi, f0, f1 = draw_densities(rng)
    expected_probability = pi * f1 / ((1 - pi) * f0 + pi * f1)
    expect(
        numbers(student.sum_out(pi, np.log(f0), np.log(f1)), (2, len(pi)))[1],
        expected_probability,
        hint="The second result is the S = 1 term divided by the sum.",
        mistakes={
            "Your probability is pi, which ignores the outcome. Use Bayes' rule.": pi,
            "Your probability ignores pi.": f1 / (f0 + f1),
            "That is the probability that S = 0.": 1 - expected_probability,
            "That is the log of the probability.": np.log(expected_probability),
        },
    )


@summing.check(points=2)
def check_tiny_densities(student, rng):
    pi, f0, f1 = draw_densities(rng)
    shift, total = rng.uniform(-2500, -1500, len(pi)), (1 - pi) * f0 + pi * f1
    actual = student.sum_out(pi, np.log(f0) + shift, np.log(f1) + shift)
    require(
        np.isfinite(numbers(actual, (2, len(pi)), holes=True, infinite=True)).all(),
        "With log densities near -2000, exp gives 0. Stay on the log scale with np.logaddexp.",
    )
    expect(
        actual,
        (np.log(total) + shift, pi * f1 / total),
        hint="Both results must also be right when the log densities are near -2000.",
    )


smoking = Question(
    "smoking",
    "A missing binary predictor",
    lecture="Lecture 6, Further reading: Other kinds of missing value",
)

COMPLETE = [(0, 0), (0, 1), (1, 0), (1, 1)]  # (smoker, small)
NO_SMOKER = [(-1, 0), (-1, 1), (-1, 1)]
NO_OUTCOME = [(0, -1), (1, -1), (-1, -1)]


def draw_births(rng, rows):
    """Return data with these rows in a random order, and some values of the parameters."""
    smoker, small = rng.permutation(rows).T
    data = {"N": len(rows), "x": rng.normal(size=len(rows)), "smoker": smoker, "small": small}
    points = [{"gamma": rng.normal(size=2), "beta": rng.normal(size=3)} for _ in range(4)]
    return data | {"prior_sd": rng.uniform(1.2, 3)}, points


def select_rows(data, rows):
    return data | {"N": rows.sum()} | {name: data[name][rows] for name in ["x", "smoker", "small"]}


def compute_log_smoker(data, s, gamma):
    """log P(S = s) in each row."""
    return log_expit((2 * s - 1) * (gamma[0] + gamma[1] * data["x"]))


def compute_log_small(data, s, beta):
    """log P(the observed Y | S = s) in each row. It is 0 where Y is missing."""
    y, eta = data["small"], beta[0] + beta[1] * data["x"] + beta[2] * s
    return np.where(y == -1, 0, log_expit((2 * y - 1) * eta))


@smoking.check(points=4)
def check_complete_rows(student, rng):
    data, points = draw_births(rng, 2 * COMPLETE)

    def compute_density(gamma, beta, smoker=1):
        rows = smoker * compute_log_smoker(data, data["smoker"], gamma)
        return compute_log_prior(data, gamma, beta) + np.sum(
            rows + compute_log_small(data, data["smoker"], beta)
        )

    expect_log_density(
        compile_answer(student, "smoking_model", data, points),
        points,
        compute_density,
        hint="(a) Besides the priors, a complete row adds log P(S) and log P(Y | S). Both "
        "regressions are on the log-odds scale.",
        mistakes={
            "(a) Your complete rows do not inform gamma. An observed S has a probability too.": (
                partial(compute_density, smoker=0)
            ),
            "(a) gamma has no prior.": lambda **p: (
                compute_density(**p) - compute_log_prior(data, p["gamma"])
            ),
            "(a) beta has no prior.": lambda **p: (
                compute_density(**p) - compute_log_prior(data, p["beta"])
            ),
        },
    )


@smoking.check(points=8)
def check_rows_with_no_smoker(student, rng):
    data, points = draw_births(rng, COMPLETE + NO_SMOKER)
    extra = select_rows(data, data["smoker"] == -1)

    def build_added_density(term):
        """term(pi, f) is a row's log likelihood, where f(s) is P(Y | S = s)."""
        return lambda gamma, beta: np.sum(
            term(
                np.exp(compute_log_smoker(extra, 1, gamma)),
                lambda s: np.exp(compute_log_small(extra, s, beta)),
            )
        )

    expect_added(
        student,
        "smoking_model",
        [select_rows(data, data["smoker"] != -1), data],
        points,
        build_added_density(lambda pi, f: np.log((1 - pi) * f(0) + pi * f(1))),
        hint="(b) Find log P(S = s) + log P(Y | S = s) for s = 0 and for s = 1, and add their "
        "log_sum_exp to target.",
        mistakes={
            "(b) Your rows with no S add nothing. That is right for a missing outcome, but not "
            "for a missing predictor.": lambda **point: 0,
            "(b) Your sum leaves out the weights P(S = 0) and P(S = 1).": (
                build_added_density(lambda pi, f: np.log(f(0) + f(1)))
            ),
            "(b) Your weights are the wrong way round. In log_mix, the first density gets the "
            "given weight.": build_added_density(lambda pi, f: np.log(pi * f(0) + (1 - pi) * f(1))),
            "(b) You put P(S = 1) in the place of S. Average the two probabilities of Y, not the "
            "two values of S.": build_added_density(lambda pi, f: np.log(f(pi))),
            "(b) You averaged the log probabilities. Use log_sum_exp.": (
                build_added_density(lambda pi, f: (1 - pi) * np.log(f(0)) + pi * np.log(f(1)))
            ),
            "(b) You added the two logs, which multiplies the terms. Use log_sum_exp.": (
                build_added_density(lambda pi, f: np.log((1 - pi) * f(0) * pi * f(1)))
            ),
        },
    )


@smoking.check(points=4)
def check_rows_with_no_outcome(student, rng):
    data, points = draw_births(rng, COMPLETE + NO_OUTCOME)
    extra = select_rows(data, (data["small"] == -1) & (data["smoker"] != -1))
    expect_added(
        student,
        "smoking_model",
        [select_rows(data, data["small"] != -1), data],
        points,
        lambda gamma, beta: np.sum(compute_log_smoker(extra, extra["smoker"], gamma)),
        hint="(c) A missing Y sums to 1. That leaves P(S) if S is observed, and 1 if it is not.",
        mistakes={
            "(c) You drop the rows with no Y. Where their S is observed, it still informs gamma.": (
                lambda **point: 0
            )
        },
    )


@smoking.check(points=6)
def check_who_smoked(student, rng):
    """Judged at the program's own draws, so an error in the model block is not charged again."""
    data, _ = draw_births(rng, COMPLETE + NO_SMOKER + NO_OUTCOME)
    draws = student.stan("smoking_model", data).sample(chains=1, warmup=20, draws=5)
    for name, size in {"gamma": 2, "beta": 3, "p_smoker": data["N"]}.items():
        require(
            np.shape(draws.get(name)) == (5, size),
            f"(d) Your program should have a vector `{name}`, of the size that was asked for.",
        )
    before = np.array([gamma[0] + gamma[1] * data["x"] for gamma in draws["gamma"]])
    evidence = np.array(
        [compute_log_small(data, 1, b) - compute_log_small(data, 0, b) for b in draws["beta"]]
    )

    def impute_probabilities(log_odds):
        return np.where(data["smoker"] == -1, expit(log_odds), data["smoker"])

    expect(
        draws["p_smoker"],
        impute_probabilities(before + evidence),
        hint="(d) p_smoker is S itself where that is observed, Bayes' rule where only Y is, and "
        "the smoking model's probability where neither is.",
        mistakes={
            "(d) Your p_smoker ignores the outcome. Use Bayes' rule.": impute_probabilities(before),
            "(d) Your p_smoker ignores the smoking model's probability.": (
                impute_probabilities(evidence)
            ),
            "(d) Your p_smoker is the probability that S = 0.": (
                impute_probabilities(-before - evidence)
            ),
            "(d) Where S is observed, p_smoker is that 0 or 1.": expit(before + evidence),
        },
    )


unequal = Question(
    "unequal", "Stacking fits of unequal length", lecture="Lecture 7, Stacking by hand"
)


def draw_fits(rng):
    """Return a list of fits. The longest has the largest mean, so that weighting matters."""
    lengths = np.sort(rng.choice(np.arange(40, 120), rng.integers(3, 7), replace=False))
    lengths[-1] *= 5
    fits = [rng.normal(center, rng.uniform(1, 2), n) for center, n in enumerate(lengths)]
    return [fits[j] for j in rng.permutation(len(fits))]


@unequal.check(points=6)
def check_mean_and_sd(student, rng):
    for fits in [draw_fits(rng), draw_fits(rng)]:
        means, within = np.array([f.mean() for f in fits]), np.mean([f.var() for f in fits])
        mean, sd = numbers(student.stack_moments(fits), (2,))
        shortest = min(map(len, fits))
        expect(
            mean,
            means.mean(),
            hint="(a) Each of a fit's n draws has weight 1/(m n).",
            mistakes={
                "(a) That is the plain stack, in which a long fit counts for more.": (
                    np.concatenate(fits).mean()
                ),
                "(a) You cut the fits to one length. Keep every draw, and weight it.": (
                    np.mean([f[:shortest] for f in fits])
                ),
            },
        )
        expect(
            sd,
            np.sqrt(within + means.var()),
            hint="(a) The variance is the weighted mean of the squared deviations from the "
            "mixture's mean, with no n - 1 or m - 1.",
            mistakes={
                "(a) Your SD leaves out the differences between the fits.": np.sqrt(within),
                "(a) You averaged the SDs, which leaves out the differences between the fits.": (
                    np.mean([f.std() for f in fits])
                ),
                "(a) That is Rubin's T. The mixture's own variance has no 1 + 1/m.": (
                    np.sqrt(within + (1 + 1 / len(fits)) * means.var(ddof=1))
                ),
                "(a) You returned the variance. Take its square root.": within + means.var(),
            },
        )


@unequal.check(points=6)
def check_quantile(student, rng):
    for q in rng.uniform([0.35, 0.02, 0.9], [0.65, 0.1, 0.98]):
        fits = draw_fits(rng)
        stack = np.sort(np.concatenate(fits))
        at_or_below = np.mean([np.mean(f[:, None] <= stack, axis=0) for f in fits], axis=0)
        index = np.argmax(at_or_below >= q)
        expect(
            student.stack_quantile(fits, q),
            stack[index],
            hint="(b) Sort the draws, keeping each with its weight. Return the first at which the "
            "running total of the weights reaches q.",
            mistakes={
                "(b) That is the plain stack, in which a long fit counts for more.": (
                    np.quantile(stack, q)
                ),
                "(b) You averaged the fits' quantiles. That is not the mixture's quantile.": (
                    np.mean([np.quantile(f, q) for f in fits])
                ),
                "(b) You stopped one draw early. The total weight must reach q.": stack[index - 1],
            },
        )
    # These weights are exact in binary, so the running total meets q with no rounding.
    draws = np.sort(rng.normal(size=6))
    expect(
        student.stack_quantile([draws[[1, 0]], draws[:1:-1]], 0.5),
        draws[1],
        hint="(b) A total weight of exactly q is enough.",
    )


attributable = Question(
    "attributable",
    "A quantity that needs the imputed values too",
    lecture="Lecture 7, An average of posteriors",
)


@attributable.check(points=11)
def check_draws_paired_with_datasets(student, rng):
    for m, count in [(3, 5), (4, 4)]:
        n = rng.integers(30, 50)
        betas, x = rng.normal([-1, 0.5, 1], 0.5, (m, count, 3)), rng.normal(size=n)
        smokers = (rng.random((m, n)) < 0.4).astype(float)

        def compute_risk(s, betas=betas, x=x):
            """Each row's risk, with shape (m, draws, n)."""
            return expit(betas[..., :1] + betas[..., 1:2] * x + betas[..., 2:] * s)

        def compute_fraction(s):
            return 1 - compute_risk(0).sum(axis=2) / compute_risk(s).sum(axis=2)

        paired = smokers[:, None]
        expect(
            student.attributable_fraction(betas, smokers, x),
            compute_fraction(paired),
            hint="(a) For each draw of fit j, sum the risks with nobody smoking, and with the "
            "smokers of dataset j.",
            mistakes={
                "(a) You used one dataset's smokers for every fit. Pair fit j with dataset j.": (
                    compute_fraction(smokers[0])
                ),
                "(a) You averaged the datasets, which hides the uncertainty about who smoked. "
                "Pair fit j with dataset j.": compute_fraction(smokers.mean(axis=0)),
                "(a) You averaged each row's ratio. Sum the risks first, then divide.": (
                    1 - np.mean(compute_risk(0) / compute_risk(paired), axis=2)
                ),
                "(a) Your denominator has every mother smoking. Use the dataset's own S.": (
                    compute_fraction(1)
                ),
                "(a) You returned the ratio. A is 1 minus that.": 1 - compute_fraction(paired),
            },
        )


@attributable.check(points=5)
def check_probability_and_its_error(student, rng):
    m, count = rng.integers(5, 12), rng.integers(100, 200)
    values = rng.normal(rng.permutation(np.linspace(0, 2, m))[:, None], 1, (m, count))
    threshold = rng.uniform(1.2, 1.8)
    proportions = np.mean(values > threshold, axis=1)
    p = proportions.mean()
    actual = numbers(student.probability_above(values, threshold), (2,))
    expect(
        actual[0],
        p,
        hint="(b) The probability is the proportion of all the draws above the threshold.",
    )
    expect(
        actual[1],
        proportions.std(ddof=1) / np.sqrt(m),
        hint="(b) Find each imputation's own proportion. The error is their SD over the root of m.",
        mistakes={
            "(b) You took all the draws as independent, but they rest on only m imputations.": (
                np.sqrt(p * (1 - p) / values.size)
            ),
            "(b) That is the error of the quantity's mean. Use each imputation's proportion of "
            "draws above the threshold.": values.mean(axis=1).std(ddof=1) / np.sqrt(m),
            "(b) Take the SD of the proportions with ddof=1.": proportions.std() / np.sqrt(m),
        },
    )


auxiliary = Question(
    "auxiliary", "What did the waist add?", lecture="Lecture 6, What did the incomplete rows add?"
)


@auxiliary.check(points=1)
def check_precision_gain(student, rng):
    expect_choice(
        student["auxiliary", "a"],
        "part",
        ["none", "part", "all"],
        hint="(a) Compare the posterior SD of beta[1] in question 2 with the two standard "
        "errors of the height slope.",
        mistakes={
            "(a) That holds in lecture 6. Here the rows with no weight have a likelihood "
            "that depends on beta.": "none",
        },
    )


@auxiliary.check(points=1)
def check_unrelated_waist(student, rng):
    expect_choice(
        student["auxiliary", "b"],
        "nothing",
        ["nothing", "as much as before", "as much as complete rows"],
        hint="(b) Set b = 0 in the density of a row with no weight. Which parameters remain?",
    )


@auxiliary.check(points=1)
def check_mechanism_with_waist(student, rng):
    expect_choice(
        student["auxiliary", "c"],
        "MAR",
        ["MCAR", "MAR", "MNAR"],
        hint="(c) Refusal depends on the waist. Is the waist observed in this analysis?",
    )


@auxiliary.check(points=1)
def check_mechanism_without_waist(student, rng):
    expect_choice(
        student["auxiliary", "d"],
        "MNAR",
        ["MCAR", "MAR", "MNAR"],
        hint="(d) Among people of one height and sex, are those who refuse as heavy as the rest?",
        mistakes={
            "(d) This analysis does not condition on the waist, and the waist is related to"
            " weight even given height and sex.": "MAR",
        },
    )


suggestions = Question(
    "suggestions", "Advise a colleague", lecture="Lecture 7, How much are 200,000 draws worth?"
)


@suggestions.check(points=2)
def check_intercept_bias(student, rng):
    expect(
        student["suggestions", "a"],
        np.log(0.4 / 0.8),
        hint="(a) Find the factor by which the selection multiplies the odds of a small "
        "baby. The intercept is on the log-odds scale.",
        mistakes={
            "(a) The complete cases have too few small babies. Check the sign.": np.log(2),
            "(a) That is the factor on the odds. Take its natural log.": 0.5,
        },
        tolerance=Tolerance(absolute=0.05, reason="the question asks for one decimal place"),
    )


@suggestions.check(points=1)
def check_omitted_outcome(student, rng):
    expect_choice(
        student["suggestions", "b"],
        "toward 1",
        ["toward 1", "away from 1", "not at all"],
        hint="(b) In the imputed rows, smoking would be unrelated to the outcome given x. "
        "What do such rows do to the association?",
    )


@suggestions.check(points=1)
def check_imputation_count(student, rng):
    expect(
        student["suggestions", "c"],
        (0.25 / 0.005) ** 2,
        hint="(c) The Monte Carlo error is the SD between imputations over the square root "
        "of m. Solve for m.",
        mistakes={
            "(c) That is the square root of m.": 50,
        },
        tolerance=Tolerance(absolute=1.5, reason="the count may be rounded up"),
    )
