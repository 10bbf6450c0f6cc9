"""Right and wrong answers to homework 7. Most wrong ones are a right one with a single error."""

from missingkit.course.checks import Right, Wrong, mutate_answer

IDENTITY = """
def solve_bmi(height, weight, bmi):
    h, w, b = height.copy(), weight.copy(), bmi.copy()
    for i in range(len(h)):
        if np.isnan(b[i]):
            b[i] = w[i] / h[i] ** 2
        elif np.isnan(w[i]):
            w[i] = b[i] * h[i] ** 2
        elif np.isnan(h[i]):
            h[i] = (w[i] / b[i]) ** 0.5
    return h, w, b
"""

IDENTITY_PANDAS = """
def solve_bmi(height, weight, bmi):
    h, w, b = map(pd.Series, (height, weight, bmi))
    return [h.fillna((w / b) ** 0.5), w.fillna(b * h * h), b.fillna(w / h / h)]
"""

SKIP = """
def impute_skipped(amount, asked, rng):
    result = amount.copy()
    result[~asked] = 0
    donors = result[asked & ~np.isnan(result)]
    pool = donors[rng.integers(len(donors), size=len(donors))]
    for i in np.flatnonzero(np.isnan(result)):
        result[i] = pool[rng.integers(len(pool))]
    return result
"""

SKIP_WEIGHTS = """
def impute_skipped(amount, asked, rng):
    donors = pd.Series(amount)[asked].dropna().to_numpy()
    counts = rng.multinomial(len(donors), np.ones(len(donors)) / len(donors))
    draws = rng.choice(donors, len(amount), p=counts / counts.sum())
    return np.where(np.isnan(amount), draws, amount) * asked
"""

SCALE = """
def compute_unknown_proportion(covariance, missing):
    m, o = np.flatnonzero(missing), np.flatnonzero(~missing)
    S = covariance
    explained = S[m][:, o] @ np.linalg.inv(S[o][:, o]) @ S[o][:, m]
    return np.sum(S[m][:, m] - explained) / np.sum(S)
"""

SCALE_REGRESSION = """
def compute_unknown_proportion(covariance, missing):
    with_total = covariance.sum(axis=1)[~missing]
    slopes = np.linalg.solve(covariance[~missing][:, ~missing], with_total)
    return 1 - slopes @ with_total / covariance.sum()
"""

PREDICTORS = """
def select_predictors(data, target, required, count):
    missing = data[target].isna()
    scores = {}
    for name in data:
        if name == target or name in required or data[name][missing].isna().mean() > 0.5:
            continue
        correlations = [data[name].corr(data[target]), data[name].corr(missing * 1.0)]
        scores[name] = max(np.abs(correlations))
    return required + sorted(scores, key=scores.get, reverse=True)[:count]
"""

PREDICTORS_MATRIX = """
def select_predictors(data, target, required, count):
    matrix = data.assign(indicator=data[target].isna().astype(int)).corr().abs()
    scores = matrix[[target, "indicator"]].max(axis=1).drop([target, "indicator", *required])
    usable = data[data[target].isna()].notna().mean() >= 0.5
    return scores[usable].sort_values().index[-count:].union(required)
"""

COMPONENTS = """
def estimate_components(y, cluster):
    y, cluster = y[~np.isnan(y)], cluster[~np.isnan(y)]
    _, codes, n = np.unique(cluster, return_inverse=True, return_counts=True)
    N, J = len(y), len(n)
    means = np.bincount(codes, y) / n
    sigma2 = np.sum((y - means[codes]) ** 2) / (N - J)
    msb = np.sum(n * (means - y.mean()) ** 2) / (J - 1)
    n0 = (N - np.sum(n**2) / N) / (J - 1)
    return max((msb - sigma2) / n0, 0), sigma2
"""

COMPONENTS_PANDAS = """
def estimate_components(y, cluster):
    data = pd.DataFrame({"y": y, "cluster": cluster}).dropna()
    summary = data.groupby("cluster")["y"].agg(["size", "mean", "var"])
    n = summary["size"]
    within = ((n - 1) * summary["var"]).sum() / (n - 1).sum()
    excess = (n * (summary["mean"] - data["y"].mean()) ** 2).sum() - (len(n) - 1) * within
    return np.array([excess / (n.sum() - (n**2).sum() / n.sum()), within]).clip(0)
"""

TWO_LEVEL = """
def impute_two_level(y, prediction, cluster, tau2, sigma2, rng):
    result = y.copy()
    missing = np.isnan(y)
    for j in np.unique(cluster):
        rows = np.flatnonzero(cluster == j)
        observed, targets = rows[~missing[rows]], rows[missing[rows]]
        r = len(observed)
        w = r * tau2 / (r * tau2 + sigma2)
        center = w * np.mean(y[observed] - prediction[observed]) if len(observed) else 0
        u = rng.normal(center, np.sqrt((1 - w) * tau2))
        result[targets] = prediction[targets] + u + rng.normal(0, sigma2**0.5, len(targets))
    return result
"""

TWO_LEVEL_PANDAS = """
def impute_two_level(y, prediction, cluster, tau2, sigma2, rng):
    groups = pd.Series(y - prediction).groupby(cluster)
    precision = 1 / tau2 + groups.count() / sigma2
    noise = rng.standard_normal(len(y)) * sigma2**0.5
    u = groups.sum() / sigma2 / precision + rng.standard_normal(len(precision)) / precision**0.5
    return pd.Series(y).fillna(pd.Series(prediction + u.to_numpy()[cluster] + noise))
"""

SKIP_LIBRARY = """
def impute_skipped(amount, asked, rng):
    data = pd.DataFrame({"amount": amount, "asked": asked})
    return mk.impute(data, m=1, skip_rules={"amount": ("~asked", 0)}, seed=rng)[0]["amount"]
"""

COMPONENTS_LIBRARY = """
def estimate_components(y, cluster):
    data = pd.DataFrame({"y": y, "cluster": cluster})
    return tuple(mk.complete_cases("y ~ 1 + (1 | cluster)", data).variance_components)
"""

TWO_LEVEL_LIBRARY = """
def impute_two_level(y, prediction, cluster, tau2, sigma2, rng):
    data = pd.DataFrame({"y": y, "prediction": prediction, "cluster": cluster})
    return mk.impute(data, m=1, cluster="cluster", seed=rng)[0]["y"]
"""

DISTORTION = "icc_single_level = 0.141\nicc_indicators = 0.294"
ARGUMENTS = 'arguments = dict(a="formula", b="skip_rules", c="derived", d="cluster")'


def create_mutations(source, *mutations):
    """Return a wrong answer for each (name, old text, new text, part of the expected hint)."""
    return [mutate_answer(name, source, old, new, hint) for name, old, new, hint in mutations]


ANSWERS = {
    "identity": [
        Right("with a loop", IDENTITY),
        Right("with fillna", IDENTITY_PANDAS),
        *create_mutations(
            IDENTITY,
            ("no square root", " ** 0.5", "", "Take its root"),
            ("BMI only", "elif np.isnan", "elif False and np.isnan", "compute BMI only"),
            ("recomputes BMI", "if np.isnan(b[i])", "if h[i] + w[i] > 0", "rounded BMI"),
            ("in place", ".copy()", "", "modifies its arguments"),
        ),
    ],
    "skip": [
        Right("with a loop", SKIP),
        Right("with multinomial weights", SKIP_WEIGHTS),
        Wrong("calls the library", SKIP_LIBRARY, hint="missingkit"),
        *create_mutations(
            SKIP,
            ("imputes the skipped rows", "result[~asked] = 0", "pass", "not asked to 0"),
            ("structural zeros as donors", "asked & ~np", "~np", "not a donor"),
            ("positive donors only", "asked & ~np.isnan(result)", "result > 0", "answered 0"),
            ("no bootstrap", "[rng.integers(len(donors), size=len(donors))]", "", "Resample"),
            ("large bootstrap", "size=len(donors)", "size=len(amount)", "Resample"),
            ("one value for all", "rng.integers(len(pool))", "0", "the same value"),
            ("the mean", "pool[rng.integers(len(pool))]", "pool.mean()", "a donor's"),
        ),
    ],
    "scale": [
        Right("with an inverse", SCALE),
        Right("as one minus R-squared", SCALE_REGRESSION),
        *create_mutations(
            SCALE,
            ("marginal variance", " - explained", "", "did not condition"),
            ("trace below", "np.sum(S)", "np.trace(S)", "denominator omits"),
            ("trace above", "np.sum(S[m]", "np.trace(S[m]", "numerator omits"),
            ("the complement", "return ", "return 1 - ", "known proportion"),
        ),
    ],
    "predictors": [
        Right("with a loop", PREDICTORS),
        Right("with a correlation matrix", PREDICTORS_MATRIX),
        *create_mutations(
            PREDICTORS,
            ("signed correlations", "np.abs(correlations)", "correlations", "absolute values"),
            ("values only", "max(np.abs(correlations))", "abs(correlations[0])", "indicator"),
            ("keeps unusable columns", "> 0.5", "> 1", "Exclude a candidate"),
            ("overall proportion", "[missing].isna()", ".isna()", "all the rows"),
            ("omits required", "return required + ", "return ", "`required` too"),
        ),
    ],
    "components": [
        Right("with NumPy", COMPONENTS),
        Right("with pandas", COMPONENTS_PANDAS),
        Wrong("calls the library", COMPONENTS_LIBRARY, hint="missingkit"),
        *create_mutations(
            COMPONENTS,
            ("no subtraction", "(msb - sigma2)", "msb", "Subtract sigma2"),
            ("mean size", "/ n0", "/ n.mean()", "not the mean cluster size"),
            ("no truncation", "n0, 0)", "n0, -np.inf)", "returned as 0"),
            ("mean of means", "y.mean()", "means.mean()", "mean of all the values"),
        ),
    ],
    "two_level": [
        Right("with a loop", TWO_LEVEL),
        Right("with precisions", TWO_LEVEL_PANDAS),
        Wrong("calls the library", TWO_LEVEL_LIBRARY, hint="missingkit"),
        *create_mutations(
            TWO_LEVEL,
            ("counts missing rows", "r = len(observed)", "r = len(rows)", "Count the observed"),
            ("no shrinkage", "center = w * ", "center = ", "Shrink it"),
            ("posterior mean", "+ u +", "+ center +", "intercept once"),
            ("an intercept for each row", "* tau2))", "* tau2), len(targets))", "intercept once"),
            ("prior variance", "(1 - w) * tau2", "tau2", "prior's variance"),
            ("variance as SD", "sigma2**0.5", "sigma2", "takes an SD"),
        ),
    ],
    "distortion": [
        Right("rounded", DISTORTION),
        Right("exact pair count", "icc_single_level = 30 / 56 / 4\nicc_indicators = 5 / 17"),
        *create_mutations(
            DISTORTION,
            ("no square", "0.141", "0.1875", "both members"),
            ("old denominator", "0.294", "0.3125", "denominator"),
            ("cluster size for r", "0.294", "0.284", "observed rows"),
        ),
    ],
    "arguments": [
        Right("lower case", ARGUMENTS),
        Right(
            "upper case",
            'arguments = dict(zip("dcba", "CLUSTER DERIVED SKIP_RULES FORMULA".split()))',
        ),
        *create_mutations(
            ARGUMENTS,
            ("random intercept only", '"formula"', '"cluster"', "one slope"),
            ("skip as MNAR", '"skip_rules"', '"delta"', "every empty cell"),
            ("drops a predictor", '"derived"', '"predictors"', "must agree"),
        ),
    ],
}
