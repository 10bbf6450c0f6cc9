"""Right and wrong sample answers to homework 2."""

from missingkit.course.checks import Right, Wrong, mutate_answer


def define_function(signature):
    """Return a function that builds an answer cell with ``signature`` from its body's lines."""
    return lambda *lines: "\n    ".join([f"def {signature}:", *lines])


bias = define_function("complete_case_bias(n1, n0, mean1, mean0)")
expected = define_function("expected_bias(y, prob)")
hot_deck = define_function("hot_deck(y, group, rng)")
ratio = define_function("impute_ratio(x, y, rng)")
interval = define_function("locf_interval(before, after, level)")
study = define_function("locf_study(n, change, dropout, level, replications, rng)")
likelihood = define_function("table_log_likelihood(p, both, row_only, column_only)")
em = define_function("em_step(p, both, row_only, column_only)")


def build_hot_deck(pick="rng.choice(pool, mask.sum())", fallback="y[~np.isnan(y)]"):
    return hot_deck(
        "out = y.copy()",
        "for g in sorted(set(group)):",
        "    mask = np.isnan(y) & (group == g)",
        "    pool = y[~np.isnan(y) & (group == g)]",
        f"    pool = pool if len(pool) else {fallback}",
        f"    out[mask] = {pick}",
        "return out",
    )


def build_ratio(slope="b.sum() / a.sum()", df="len(a) - 1", sd="np.sqrt(s2 * x)"):
    return ratio(
        "a, b = x[~np.isnan(y)], y[~np.isnan(y)]",
        f"slope = {slope}",
        f"s2 = np.sum((b - slope * a) ** 2 / a) / ({df})",
        f"return np.where(np.isnan(y), slope * x + {sd} * rng.standard_normal(len(x)), y)",
    )


def build_interval(d="np.nan_to_num(after - before)", q="stats.t.isf(tail, len(d) - 1)", ddof=1):
    return interval(
        f"d, tail = {d}, (1 - level) / 2",
        f"half = {q} * np.sqrt(d.var(ddof={ddof}) / len(d))",
        "return d.mean() + np.array([0, -half, half])",
    )


def build_study(
    mean="change", left="0", level="level", result="m.mean() - change, covered.mean()", draw="rng"
):
    """All replications at once, from the changes alone."""
    return study(
        f"d = {draw}.normal({mean}, 5, (replications, n))",
        f"d[rng.binomial(1, dropout, d.shape) == 1] = {left}",
        "m, k = np.nanmean(d, axis=1), np.isfinite(d).sum(axis=1)",
        f"half = stats.t.ppf(0.5 + {level} / 2, k - 1) * np.nanstd(d, axis=1, ddof=1) / k**0.5",
        "covered = np.abs(m - change) < half",
        f"return {result}",
    )


# The first score cancels from the change, so its generator has no effect on the result.
DRAWS_WITH_NO_EFFECT = {"study": [0]}

COMPLETE = "np.sum(both * np.log(p))"
NORMALIZATION = "return counts / counts.sum()"

PREDICTION = """
carried_bias = 4
coverage_limit = "0"
study_mechanism = "MCAR"
deletion_result = "valid"
"""

ANSWERS = {
    "bias": [
        Right("by definition", bias("return mean1 - np.average([mean1, mean0], weights=[n1, n0])")),
        Right("by formula", bias("return (1 - n1 / (n1 + n0)) * (mean1 - mean0)")),
        Wrong(
            "proportion responding", bias("return n1 / (n1 + n0) * (mean1 - mean0)"), "responding"
        ),
        Wrong("sign", bias("return n0 / (n1 + n0) * (mean0 - mean1)"), hint="sign"),
        Wrong("odds", bias("return n0 / n1 * (mean1 - mean0)"), hint="proportion of everyone"),
    ],
    "expected": [
        Right("covariance", expected("return -np.cov(y, prob, ddof=0)[0, 1] / (1 - prob.mean())")),
        Right(
            "through question 1",
            expected(
                "n1, n0 = sum(1 - prob), sum(prob)",
                "return complete_case_bias(n1, n0, y @ (1 - prob) / n1, y @ prob / n0)",
            ),
        ),
        Wrong(
            "the nonrespondents",
            expected("return np.average(y, weights=prob) - y.mean()"),
            hint="probability of a missing value",
        ),
        Wrong("no total", expected("return np.mean(y * (1 - prob)) - y.mean()"), hint="total"),
        Wrong(
            "the lecture's weights",
            expected("return np.average(y, weights=1 / (1 - prob + 1e-300)) - y.mean()"),
            hint="undo a selection",
        ),
    ],
    "hot_deck": [
        Right("random positions", build_hot_deck("pool[rng.integers(len(pool), size=mask.sum())]")),
        Right(
            "missing value by missing value",
            hot_deck(
                "seen, out = ~np.isnan(y), list(y)",
                "pools = {g: y[seen & (group == g)] for g in set(group[seen])}",
                "for i in np.flatnonzero(~seen):",
                "    pool = pools.get(group[i], y[seen])",
                "    out[i] = pool[int(rng.random() * len(pool))]",
                "return out",
            ),
        ),
        Wrong(
            "the lecture's mean, by group", build_hot_deck("pool.mean()"), hint="an observed value"
        ),
        Wrong("one donor for all", build_hot_deck("rng.choice(pool)"), hint="its own donor"),
        Wrong(
            "no groups", build_hot_deck("rng.choice(y[~np.isnan(y)], mask.sum())"), hint="own group"
        ),
        Wrong(
            "distinct values", build_hot_deck("rng.choice(np.unique(pool), mask.sum())"), "equally"
        ),
        Wrong(
            "imputed donors", build_hot_deck(fallback="out[~np.isnan(out)]"), hint="are not donors"
        ),
        Right(
            "SciPy",
            build_hot_deck(
                "pool[stats.randint.rvs(0, len(pool), size=mask.sum(), random_state=rng)]"
            ),
        ),
        Wrong(
            "donors cycled",
            build_hot_deck("np.resize(pool, mask.sum())"),
            "Do not cycle",
            fails_self_check=True,
        ),
        Wrong(
            "shuffled donors cycled",
            build_hot_deck("np.resize(rng.permutation(pool), mask.sum())"),
            "Do not cycle",
            fails_self_check=True,
        ),
        Wrong(
            "cycled donors shuffled",
            build_hot_deck("rng.permutation(np.resize(pool, mask.sum()))"),
            "Do not cycle",
        ),
        Wrong(
            "no replacement where possible",
            build_hot_deck("rng.choice(pool, mask.sum(), replace=mask.sum() > len(pool))"),
            "without replacement",
        ),
        Wrong(
            "np.random",
            build_hot_deck("np.random.choice(pool, mask.sum())"),
            "equal generators",
            fails_self_check=True,
        ),
        mutate_answer(
            "in place",
            build_hot_deck(),
            "out = y.copy()",
            "out, y = y, y.copy()",
            "copy",
            fails_self_check=True,
        ),
    ],
    "ratio": [
        Right("ratio of totals", build_ratio()),
        Right(
            "least squares on the scaled rows",
            ratio(
                "mask, root, out = np.isnan(y), np.sqrt(x), y.copy()",
                "[slope], [rss], *_ = np.linalg.lstsq(root[~mask, None], (y / root)[~mask])",
                "noise = stats.norm.ppf(rng.random(mask.sum())) * rss**0.5",
                "noise /= np.sqrt(np.sum(~mask) - 1)",
                "out[mask] = (slope * root[mask] + noise) * root[mask]",
                "return out",
            ),
        ),
        Wrong(
            "the lecture's stochastic regression",
            ratio(
                "seen = ~np.isnan(y)",
                "guess = np.polyval(np.polyfit(x[seen], y[seen], 1), x)",
                "return np.where(seen, y, rng.normal(guess, np.std((y - guess)[seen], ddof=2)))",
            ),
            hint="intercept",
        ),
        Wrong("unweighted slope", build_ratio(slope="a @ b / (a @ a)"), hint="constant variance"),
        Wrong("mean of ratios", build_ratio(slope="np.mean(b / a)"), hint="mean of y / x"),
        Wrong("no noise", build_ratio(sd="0"), hint="no noise"),
        Wrong(
            "shared noise", build_ratio().replace("normal(len(x))", "normal()"), hint="same noise"
        ),
        Wrong("constant noise", build_ratio(sd="np.sqrt(s2)"), hint="large and small"),
        Wrong("divides by n", build_ratio(df="len(a)"), hint="n_obs - 1"),
        Right(
            "SciPy",
            build_ratio().replace(
                "rng.standard_normal(len(x))", "stats.norm.rvs(size=len(x), random_state=rng)"
            ),
        ),
        Wrong(
            "np.std of the residuals",
            build_ratio(sd="np.std((b - slope * a) / a**0.5, ddof=1) * x**0.5"),
            "subtract the residuals' mean, which",
        ),
        Wrong(
            "np.std of the unscaled residuals",
            build_ratio(sd="np.std(b - slope * a, ddof=1) * x**0.5"),
            "scaled residuals",
        ),
        Wrong("divides by n - 2", build_ratio(df="len(a) - 2"), "not n_obs - 2"),
        Wrong("sigma drawn", build_ratio(df="rng.chisquare(len(a) - 1)"), "sigma varies"),
        mutate_answer(
            "slope drawn",
            build_ratio(),
            "slope * x +",
            "rng.normal(slope, (s2 / a.sum()) ** 0.5) * x +",
            "slope varies",
        ),
        mutate_answer(
            "negative draws clipped",
            build_ratio(),
            "len(x)), y)",
            "len(x)), y).clip(0)",
            "negative",
        ),
        mutate_answer(
            "noise cycled",
            build_ratio(),
            "rng.standard_normal(len(x))",
            "np.resize(rng.standard_normal(50), len(x))",
            "not independent",
        ),
        mutate_answer(
            "np.random",
            build_ratio(),
            "rng.standard",
            "np.random.standard",
            "equal generators",
            fails_self_check=True,
        ),
    ],
    "interval": [
        Right("zero changes", build_interval()),
        Right(
            "SciPy's test",
            interval(
                "filled = pd.DataFrame({0: before, 1: after}).ffill(axis=1)[1]",
                "low, high = stats.ttest_rel(filled, before).confidence_interval(level)",
                "return (low + high) / 2, low, high",
            ),
        ),
        Wrong("complete cases", build_interval(d="(after - before)[~np.isnan(after)]"), "You drop"),
        Wrong("normal quantile", build_interval(q="stats.norm.isf(tail)"), hint="t quantile"),
        Wrong(
            "the lecture's 95%", build_interval(q="stats.t.ppf(0.975, len(d) - 1)"), hint="level"
        ),
        Wrong("ddof", build_interval(ddof=0), hint="ddof=1"),
        Wrong("1.96", build_interval(q="1.96"), hint="1.96 is a normal quantile"),
    ],
    "study": [
        Right("all at once", build_study()),
        Right(
            "the number who leave first",
            study(
                "error, hits, t = 0, 0, stats.t.isf((1 - level) / 2, n - 1)",
                "for left in rng.binomial(n, dropout, replications):",
                "    d = change + 5 * rng.standard_normal(n - left)",
                "    m = d.sum() / n",
                "    error += m - change",
                "    hits += (m - change) ** 2 < t**2 * (d @ d - n * m**2) / (n * (n - 1))",
                "return [error / replications, hits / replications]",
            ),
        ),
        Wrong("complete cases", build_study(left="np.nan"), hint="carried forward"),
        Wrong("the lecture's trial", build_study(mean="-8"), hint="every argument"),
        Wrong(
            "a fixed number leave",
            build_study().replace(
                "rng.binomial(1, dropout, d.shape) == 1", ":, : round(n * dropout)"
            ),
            hint="leave independently",
        ),
        Wrong("always 95%", build_study(level="0.95"), hint="ignores `level`"),
        Wrong(
            "no truth", build_study(result="m.mean(), covered.mean()"), hint="Subtract the truth"
        ),
        Wrong(
            "percent", build_study(result="m.mean() - change, 100 * covered.mean()"), "a proportion"
        ),
        *(
            mutate_answer(
                f"always {count} runs",
                build_study(),
                "(replications, n)",
                f"({count}, n)",
                "exactly that many",
                fails_self_check=True,
            )
            for count in (200, 1000)
        ),
        mutate_answer(
            "always 80 patients",
            build_study(),
            "(replications, n)",
            "(replications, 80)",
            "Use every argument",
        ),
        mutate_answer(
            "the notebook's dropout", build_study(), "(1, dropout,", "(1, 0.25,", "every argument"
        ),
        mutate_answer(
            "the first score's SD", build_study(), ", 5, ", ", 6, ", "Your coverage is not"
        ),
        mutate_answer(
            "the normal quantile",
            build_study(),
            "t.ppf(0.5 + level / 2, k - 1)",
            "norm.ppf(0.5 + level / 2)",
            "t interval",
        ),
        mutate_answer(
            "the same patients leave",
            build_study(),
            "rng.binomial(1, dropout, d.shape) == 1",
            ":, rng.random(n) < dropout",
            "anew",
        ),
        Wrong(
            "the bias by formula",
            build_study(result="-dropout * change, covered.mean()"),
            "your own runs",
        ),
        Wrong(
            "np.random", build_study(draw="np.random"), "equal generators", fails_self_check=True
        ),
    ],
    "likelihood": [
        Right(
            "loops",
            likelihood(
                "total = sum(n * np.log(p[cell]) for cell, n in np.ndenumerate(both))",
                "total += sum(n * np.log(sum(row)) for n, row in zip(row_only, p))",
                "return total + sum(n * np.log(sum(col)) for n, col in zip(column_only, p.T))",
            ),
        ),
        Right(
            "one long vector",
            likelihood(
                "probs = np.r_[p.ravel(), p.sum(1), p.sum(0)]",
                "return np.log(probs) @ np.r_[both.ravel(), row_only, column_only]",
            ),
        ),
        Wrong("complete cases", likelihood(f"return {COMPLETE}"), hint="one question"),
        Wrong(
            "one incomplete variable, as in the lecture",
            likelihood(f"return {COMPLETE} + row_only @ np.log(p.sum(1))"),
            hint="skipped the first",
        ),
        Wrong(
            "log before sum",
            likelihood("return np.sum((both + row_only[:, None] + column_only) * np.log(p))"),
            hint="then take the log",
        ),
        Wrong(
            "axes swapped",
            likelihood(
                f"return {COMPLETE} + row_only @ np.log(p.sum(0)) + column_only @ np.log(p.sum(1))"
            ),
            hint="axes",
        ),
    ],
    "em": [
        Right(
            "cell by cell",
            em(
                "counts = both.astype(float)",
                "for j, k in np.ndindex(p.shape):",
                "    counts[j, k] += row_only[j] * p[j, k] / p[j].sum()",
                "    counts[j, k] += column_only[k] * p[j, k] / p[:, k].sum()",
                NORMALIZATION,
            ),
        ),
        Right(
            "p times the gradient",
            em(
                "slope = both / p + np.add.outer(row_only / p.sum(1), column_only / p.sum(0))",
                "return p * slope / (both.sum() + row_only.sum() + column_only.sum())",
            ),
        ),
        Wrong(
            "one incomplete variable, as in the lecture",
            em("counts = both + p * (row_only / p.sum(1))[:, None]", NORMALIZATION),
            hint="skipped the first",
        ),
        Wrong(
            "joint probabilities",
            em("counts = both + p * row_only[:, None] + p * column_only", NORMALIZATION),
            hint="conditional",
        ),
        Wrong(
            "the likeliest cell",
            em(
                "counts = both.copy()",
                "counts[np.arange(len(p)), p.argmax(1)] += row_only",
                "counts[p.argmax(0), np.arange(p.shape[1])] += column_only",
                NORMALIZATION,
            ),
            hint="expectation",
        ),
        Wrong(
            "no M step",
            em("return both + p * (row_only / p.sum(1))[:, None] + p * column_only / p.sum(0)"),
            hint="M step",
        ),
    ],
    "prediction": [
        Right("as asked", PREDICTION),
        Right("other spelling", PREDICTION + "carried_bias = -0.4 * -10; coverage_limit = 0"),
        mutate_answer("wrong sign", PREDICTION, "4", "-4", "sign"),
        mutate_answer("the mean", PREDICTION, "4", "-6", "Subtract"),
        mutate_answer("nominal coverage", PREDICTION, '"0"', '"0.95"', "(b)"),
        mutate_answer("all dropout is MAR", PREDICTION, '"MCAR"', '"MAR"', "(c)"),
        mutate_answer("deletion is always biased", PREDICTION, '"valid"', '"biased"', "(d)"),
    ],
    "ignorability": [
        Right("as asked", 'em_conditions = ["MAR", "distinct parameters"]'),
        Right("other spelling", 'em_conditions = {"Distinct parameters", "mar"}'),
        Wrong("MAR alone", 'em_conditions = ["MAR"]', hint="separately"),
        Wrong("MCAR", 'em_conditions = ["MCAR", "distinct parameters"]', hint="more than"),
        Wrong(
            "normality too",
            'em_conditions = ["MAR", "distinct parameters", "normality"]',
            hint="two conditions",
        ),
    ],
}
