"""Right and wrong sample answers to homework 1."""

from missingkit.course.checks import Right, Wrong, mutate_answer


def build_stories(answers):
    return f"mechanisms = dict(zip('abcdefg', {answers!r}.split()))"


def define_function(signature):
    """A maker of answer cells with this signature, from the lines of their bodies."""
    return lambda *lines: "\n    ".join([f"def {signature}:", *lines])


mcar = define_function("ampute_mcar(y, share, rng)")
intercept = define_function("find_intercept(scores, share)")
mar = define_function("ampute_mar(y, risk, share, rng)")
mnar = define_function("ampute_mnar(y, share, strength, accident, rng)")
dropout = define_function("ampute_dropout(scores, share, strength, rng)")
bounds = define_function("difference_bounds(y, treated, low, high)")

BERNOULLI_DELETION = "return np.where(rng.random(len(y)) < prob, np.nan, y)"
SCORES = "s = strength * (y - y.mean()) / y.std()"
RISK_PROBABILITY = (
    "prob = risk * brentq(lambda c: (c * risk).clip(0, 1).mean() - share, 0, 1 / risk.min())"
)
REFUSAL = SCORES, "prob = expit(find_intercept(s, (share - accident) / (1 - accident)) + s)"


def build_lecture_rule(column):
    """The lecture's logistic rule, pasted in."""
    return (
        f"z = ({column} - {column}.mean()) / {column}.std()",
        "psi_0 = brentq(lambda a: expit(a + strength * z).mean() - share, -30, 30)",
        "prob = expit(psi_0 + strength * z)",
    )


def build_dropout(
    cause, target="1 - (1 - expit(a + s)).prod(axis=1).mean()", gone="leaves.cumsum(1) > 0"
):
    return dropout(
        f"s = strength * {cause}",
        f"a = brentq(lambda a: {target} - share, -50, 50)",
        "leaves = rng.random(s.shape) < expit(a + s)",
        f"return np.c_[scores[:, 0], np.where({gone}, np.nan, scores[:, 1:])]",
    )


def build_bounds(first, second):
    return bounds(
        "def gap(a, b):",
        "    y1, y0 = pd.Series(y[treated]), pd.Series(y[~treated])",
        "    return y1.fillna(a).mean() - y0.fillna(b).mean()",
        f"return [gap({first}), gap({second})]",
    )


EVIDENCE = """
null_hypothesis = "MCAR"
test_conclusion = "neither"
effect_sign = "unknown"
width_factor = "1"
"""

ANSWERS = {
    "classify": [
        Right("capitals", build_stories("MAR MNAR MCAR MNAR MAR MNAR MCAR")),
        Right("lower case", build_stories("mar mnar mcar mnar mar mnar mcar")),
        Wrong(
            "one guess for all",
            build_stories("MNAR " * 7),
            hint="same answer",
            fails_self_check=True,
        ),
        Wrong(
            "a lost cause counts", build_stories("MAR MAR MCAR MNAR MAR MNAR MCAR"), hint="Story b"
        ),
        Wrong(
            "a known rule is MAR", build_stories("MAR MNAR MCAR MAR MAR MNAR MCAR"), hint="Story d"
        ),
        Wrong(
            "any cause is MNAR", build_stories("MAR MNAR MCAR MNAR MAR MNAR MNAR"), hint="Story g"
        ),
    ],
    "mcar": [
        Right(
            "a shuffle",
            mcar("return np.where(rng.permutation(len(y)) < round(share * len(y)), np.nan, y)"),
        ),
        Right(
            "the smallest random keys",
            mcar(
                "lost = set(np.argsort(rng.random(len(y)))[: int(share * len(y) + 0.5)])",
                "return [np.nan if i in lost else value for i, value in enumerate(y)]",
            ),
        ),
        Wrong("the lecture's coins", mcar("prob = share", BERNOULLI_DELETION), hint="toss a coin"),
        Wrong(
            "rounds down",
            mcar("return np.where(rng.permutation(len(y)) < int(share * len(y)), np.nan, y)"),
            hint="round down",
        ),
        Wrong(
            "the first rows",
            mcar("return np.where(np.arange(len(y)) < round(share * len(y)), np.nan, y)"),
            hint="Each row",
        ),
        Wrong(
            "a block at a random place",
            mcar(
                "block = np.arange(len(y)) < round(share * len(y))",
                "return np.where(np.roll(block, rng.integers(len(y))), np.nan, y)",
            ),
            hint="together",
        ),
        Wrong(
            "in place",
            mcar("y[rng.permutation(len(y))[: round(share * len(y))]] = np.nan", "return y"),
            hint="copy",
        ),
        Right(
            "pandas",
            mcar(
                "s = pd.Series(y, copy=True)",
                "s[s.sample(round(share * len(y)), random_state=rng).index] = np.nan",
                "return s",
            ),
        ),
        Wrong(
            "np.random",
            mcar(
                "return np.where(np.random.permutation(len(y)) < round(share * len(y)), np.nan, y)"
            ),
            "equal generators",
            fails_self_check=True,
        ),
    ],
    "intercept": [
        Right(
            "bisection",
            intercept(
                "low, high = -np.abs(scores).max() - 20, np.abs(scores).max() + 20",
                "for _ in range(60):",
                "    a = (low + high) / 2",
                "    low, high = (a, high) if expit(a + scores).mean() < share else (low, a)",
                "return a",
            ),
        ),
        Right(
            "a bracket that doubles",
            intercept(
                "miss, reach = lambda a: np.mean(expit(a + scores)) - share, 1",
                "while miss(-reach) * miss(reach) > 0:",
                "    reach *= 2",
                "return brentq(miss, -reach, reach, xtol=1e-6)",
            ),
        ),
        Wrong(
            "the lecture's search",
            intercept("return brentq(lambda a: expit(a + scores).mean() - share, -30, 30)"),
            hint="outside the range",
        ),
        Wrong("logit", intercept("return np.log(share / (1 - share))"), hint="every score is 0"),
        Wrong(
            "logit minus the mean",
            intercept("return np.log(share / (1 - share)) - scores.mean()"),
            hint="expit of the mean",
        ),
        Wrong(
            "the proportion observed",
            intercept("return brentq(lambda a: 1 - expit(a + scores).mean() - share, -1e4, 1e4)"),
            hint="proportion observed",
        ),
    ],
    "mar": [
        Right(
            "cap and proportion out again",
            mar(
                "capped = np.zeros(len(y), bool)",
                "while True:",
                "    c = (share * len(y) - capped.sum()) / risk[~capped].sum()",
                "    if not (c * risk[~capped] > 1).any():",
                "        break",
                "    capped |= c * risk > 1",
                "return np.where(rng.binomial(1, np.where(capped, 1, c * risk)), np.nan, y)",
            ),
        ),
        Right(
            "on the log scale",
            mar(
                "miss = lambda t: np.clip(np.exp(t) * risk, 0, 1).mean() - share",
                "kept = rng.uniform(size=len(y)) < 1 - np.exp(brentq(miss, -30, 30)) * risk",
                "return pd.Series(y).where(kept)",
            ),
        ),
        Wrong(
            "the lecture's rule",
            mar("strength = 1", *build_lecture_rule("risk"), BERNOULLI_DELETION),
            hint="not a logistic model",
        ),
        Wrong(
            "no cap",
            mar("prob = share * risk / risk.mean()", BERNOULLI_DELETION),
            hint="the cap in place",
        ),
        Wrong(
            "a fixed range",
            mar(
                "prob = risk * brentq(lambda c: (c * risk).clip(0, 1).mean() - share, 0, 100)",
                BERNOULLI_DELETION,
            ),
            hint="outside the range",
        ),
        Wrong("MCAR", mar("prob = share", BERNOULLI_DELETION), hint="no effect"),
        Wrong(
            "odds ratios",
            mar(
                "prob = expit(find_intercept(np.log(risk), share) + np.log(risk))",
                BERNOULLI_DELETION,
            ),
            hint="Your odds",
        ),
        Right(
            "SciPy",
            mar(
                "from scipy import stats",
                RISK_PROBABILITY,
                "return np.where(stats.bernoulli.rvs(prob.clip(0, 1), random_state=rng), "
                "np.nan, y)",
            ),
        ),
        Wrong(
            "one draw for all rows",
            mar(RISK_PROBABILITY, BERNOULLI_DELETION.replace("len(y)", "")),
            "independently",
        ),
        Wrong(
            "stratified draws",
            mar(
                RISK_PROBABILITY,
                "u = (rng.permutation(len(y)) + rng.random(len(y))) / len(y)",
                "return np.where(u < prob, np.nan, y)",
            ),
            "independently",
        ),
        Wrong(
            "in place",
            mar(RISK_PROBABILITY, "y[rng.random(len(y)) < prob] = np.nan", "return y"),
            "copy",
            fails_self_check=True,
        ),
    ],
    "mnar": [
        Right(
            "two coins",
            mnar(
                "s = strength * (y - y.mean()) / y.std(ddof=1)",
                "a = find_intercept(s, 1 - (1 - share) / (1 - accident))",
                "lost = rng.random(len(y)) < accident",
                "return np.where(lost | (rng.logistic(size=len(y)) < a + s), np.nan, y)",
            ),
        ),
        Right(
            "solves for the whole",
            mnar(
                SCORES,
                "total = lambda a: accident + (1 - accident) * expit(a + s)",
                "prob = total(brentq(lambda a: total(a).mean() - share, -40, 40))",
                BERNOULLI_DELETION,
            ),
        ),
        Wrong(
            "the lecture's rule",
            mnar(*build_lecture_rule("y"), BERNOULLI_DELETION),
            hint="lost by accident",
        ),
        Wrong(
            "accidents added afterwards",
            mnar(
                *build_lecture_rule("y"),
                "prob = 1 - (1 - prob) * (1 - accident)",
                BERNOULLI_DELETION,
            ),
            hint="overshoot",
        ),
        Wrong(
            "proportions subtracted",
            mnar(
                SCORES,
                "a = find_intercept(s, share - accident)",
                "prob = accident + (1 - accident) * expit(a + s)",
                BERNOULLI_DELETION,
            ),
            hint="overlap",
        ),
        Wrong(
            "raw values",
            mnar(
                "a = find_intercept(strength * y, (share - accident) / (1 - accident))",
                "prob = accident + (1 - accident) * expit(a + strength * y)",
                BERNOULLI_DELETION,
            ),
            hint="Standardize",
        ),
        Wrong(
            "the library",
            mnar("return mk.ampute(pd.DataFrame({'y': y}), 'y', share, 'MNAR', seed=1)['y']"),
            hint="ampute",
        ),
        Wrong(
            "one draw for both causes",
            mnar(*REFUSAL, "prob = np.maximum(prob, accident)", BERNOULLI_DELETION),
            "both causes",
        ),
        Wrong(
            "accidents from a fixed seed",
            mnar(
                *REFUSAL,
                "prob[np.random.default_rng(0).random(len(y)) < accident] = 1",
                BERNOULLI_DELETION,
            ),
            "fixed seed",
        ),
        Wrong(
            "one accident for all rows",
            mnar(*REFUSAL, "prob += rng.random() < accident", BERNOULLI_DELETION),
            "independently",
        ),
    ],
    "dropout": [
        Right(
            "visit by visit",
            dropout(
                "stay = lambda a: expit(-a - strength * scores[:, :-1])",
                "a = brentq(lambda a: np.prod(stay(a), axis=1).mean() - (1 - share), -40, 40)",
                "out = scores.copy()",
                "for t in range(1, scores.shape[1]):",
                "    out[rng.random(len(out)) > stay(a)[:, t - 1], t:] = np.nan",
                "return out",
            ),
        ),
        Right(
            "one draw against the survival curve",
            dropout(
                "curve = lambda a: np.cumprod(1 - expit(a + strength * scores[:, :-1]), axis=1)",
                "a = brentq(lambda a: 1 - curve(a)[:, -1].mean() - share, -40, 40)",
                "present = rng.random((len(scores), 1)) < np.c_[np.ones(len(scores)), curve(a)]",
                "return pd.DataFrame(scores).where(present)",
            ),
        ),
        Wrong("the current score", build_dropout("scores[:, 1:]"), hint="which is MNAR"),
        Wrong(
            "the first score", build_dropout("(scores[:, :1] + 0 * scores[:, 1:])"), hint="latest"
        ),
        Wrong(
            "a narrow range",
            build_dropout("scores[:, :-1]").replace("50", "10"),
            "outside the range",
        ),
        Wrong("patients return", build_dropout("scores[:, :-1]", gone="leaves"), hint="come back"),
        Wrong(
            "the lecture's intercept, for each visit",
            build_dropout("scores[:, :-1]", target="expit(a + s).mean()"),
            hint="left at any visit",
        ),
        mutate_answer(
            "one draw for all patients",
            build_dropout("scores[:, :-1]"),
            "rng.random(s.shape)",
            "rng.random(s.shape[1])",
            "independently",
        ),
    ],
    "bounds": [
        Right("pandas", build_bounds("low, high", "high, low")),
        Right(
            "by proportions",
            bounds(
                "arms = y[treated], y[~treated]",
                "(m1, r1), (m0, r0) = [(np.nansum(v) / len(v), np.isnan(v).mean()) for v in arms]",
                "return m1 - m0 + np.array([r1 * low - r0 * high, r1 * high - r0 * low])",
            ),
        ),
        Wrong("both arms alike", build_bounds("low, low", "high, high"), hint="opposite ways"),
        Wrong("largest first", build_bounds("high, low", "low, high"), hint="smallest value first"),
        Wrong(
            "the observed range",
            build_bounds("np.nanmin(y), np.nanmax(y)", "np.nanmax(y), np.nanmin(y)"),
            hint="beyond the observed",
        ),
    ],
    "evidence": [
        Right("as asked", EVIDENCE),
        Right("other spelling", EVIDENCE + 'null_hypothesis = "mcar"; width_factor = 1'),
        mutate_answer("a test of MAR", EVIDENCE, '"MCAR"', '"MAR"', "(a)"),
        mutate_answer("accepts the null", EVIDENCE, '"neither"', '"true"', "(b)"),
        mutate_answer("the complete cases' sign", EVIDENCE, '"unknown"', '"lower"', "(c)"),
        mutate_answer("like a standard error", EVIDENCE, '"1"', '"0.1"', "(d)"),
    ],
}
