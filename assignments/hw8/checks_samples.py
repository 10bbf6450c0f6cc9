"""Right and wrong answers to homework 8. Most wrong ones are a right one with a single error."""

from missingkit.course.checks import Right, Wrong, mutate_answer

STRATEGIES = 'strategies = ["hypothetical", "composite variable", "treatment policy"]'

MEAN = """
def compute_strategy_mean(own_mean, reference_mean, observed_count, strategy):
    result, j = reference_mean.copy(), observed_count
    if strategy != "copy_reference":
        result[:j] = own_mean[:j]
    if strategy == "copy_increments" and j > 0:
        result[j:] = own_mean[j - 1] + (reference_mean[j:] - reference_mean[j - 1])
    return result
"""

MEAN_BY_LOOP = """
def compute_strategy_mean(own_mean, reference_mean, observed_count, strategy):
    means, effect = [], 0
    for j, (own, reference) in enumerate(zip(own_mean, reference_mean)):
        if j < observed_count and strategy != "copy_reference":
            effect = own - reference
        elif strategy == "jump_to_reference":
            effect = 0
        means.append(reference + effect)
    return means
"""

DRAW = """
def draw_missing_visits(y, mean, covariance, m, rng):
    missing = np.isnan(y)
    observed = ~missing
    slopes = covariance[missing][:, observed] @ np.linalg.inv(covariance[observed][:, observed])
    center = mean[missing] + slopes @ (y[observed] - mean[observed])
    V = covariance[missing][:, missing] - slopes @ covariance[observed][:, missing]
    result = np.array([y] * m)
    result[:, missing] = center + rng.normal(size=(m, len(V))) @ np.linalg.cholesky(V).T
    return result
"""

DRAW_BY_PRECISION = """
from scipy import stats

def draw_missing_visits(y, mean, covariance, m, rng):
    missing = np.isnan(y)
    precision = np.linalg.inv(covariance)[missing]
    V = np.linalg.inv(precision[:, missing])
    center = mean[missing] - V @ precision @ np.nan_to_num(y - mean)
    result = np.repeat(y[None], m, axis=0)
    result[:, missing] = stats.multivariate_normal(center, V).rvs(m, rng).reshape(m, -1)
    return result
"""

DRAW_VISIT_BY_VISIT = """
def draw_missing_visits(y, mean, covariance, m, rng):
    result, given = np.tile(y, (m, 1)), list(np.flatnonzero(~np.isnan(y)))
    for j in np.flatnonzero(np.isnan(y)):
        slopes = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, j])
        sd = np.sqrt(covariance[j, j] - slopes @ covariance[given, j])
        result[:, j] = rng.normal(mean[j] + (result - mean)[:, given] @ slopes, sd)
        given.append(j)
    return pd.DataFrame(result)
"""

DRAW_BY_LIBRARY = """
def draw_missing_visits(y, mean, covariance, m, rng):
    data = pd.DataFrame([y, *rng.multivariate_normal(mean, covariance, 500)])
    return np.array([completed.iloc[0] for completed in mk.impute(data, m=m, seed=rng)])
"""

VARIANCES = """
def compute_jump_variances(n, sigma, pi_treated, pi_control):
    q1, q0, unit = 1 - pi_treated, 1 - pi_control, sigma**2 / n
    between = (q1 - q0) ** 2 / pi_control + (q1 + q0)
    return unit * pi_treated**2 * (1 / pi_treated + 1 / pi_control), unit * (2 + between)
"""

VARIANCES_SIMPLIFIED = """
def compute_jump_variances(n, sigma, pi_treated, pi_control):
    variance = pi_treated * (1 + pi_treated / pi_control)
    return np.array([variance, variance + 4 * (1 - pi_treated)]) * sigma**2 / n
"""

VARIANCES_FROM_LECTURE = """
def compute_jump_variances(n, sigma, pi_treated, pi_control):
    return 2 * sigma**2 / n * pi_treated, 2 * sigma**2 / n * (2 - pi_treated)
"""

HAZARD = """
def estimate_baseline_hazard(time, event, linear_predictor):
    weights, result = np.exp(linear_predictor), np.zeros(len(time))
    for s in np.unique(time):
        result[time >= s] += np.sum(event[time == s]) / weights[time >= s].sum()
    return result
"""

HAZARD_BY_PANDAS = """
def estimate_baseline_hazard(time, event, linear_predictor):
    totals = pd.DataFrame({"d": event, "w": np.exp(linear_predictor)}).groupby(time).sum()
    return (totals.d / totals.w[::-1].cumsum()).cumsum().loc[time]
"""

HAZARD_WITHOUT_TIES = """
def estimate_baseline_hazard(time, event, linear_predictor):
    order, result = np.argsort(time), np.empty(len(time))
    at_risk = np.exp(linear_predictor)[order][::-1].cumsum()[::-1]
    result[order] = np.cumsum(event[order] / at_risk)
    return result
"""

HAZARD_BY_LIBRARY = """
from statsmodels.duration.hazard_regression import PHReg

def estimate_baseline_hazard(time, event, linear_predictor):
    model = PHReg(time, linear_predictor[:, None], event)
    return model.baseline_cumulative_hazard_function(np.ones(1))[0](time)
"""

PROBABILITY = """
def compute_imputation_probability(prior, event, baseline_hazard, beta, offset):
    def compute_likelihood(x):
        ratio = np.exp(beta * x + offset)
        return ratio**event * np.exp(-baseline_hazard * ratio)

    present, absent = prior * compute_likelihood(1), (1 - prior) * compute_likelihood(0)
    return present / (present + absent)
"""

PROBABILITY_BY_LOGIT = """
from scipy.special import expit, logit

def compute_imputation_probability(prior, event, baseline_hazard, beta, offset):
    evidence = beta * event - (np.exp(beta) - 1) * baseline_hazard * np.exp(offset)
    return expit(logit(prior) + evidence)
"""

FEATURES = """
def build_features(training, rows):
    filled, indicators = rows.copy(), []
    for j in range(rows.shape[1]):
        if np.isnan(training[:, j]).any():
            indicators.append(np.isnan(rows[:, j]))
        filled[np.isnan(rows[:, j]), j] = np.nanmedian(training[:, j])
    return np.column_stack([filled, *indicators])
"""

FEATURES_BY_PANDAS = """
def build_features(training, rows):
    training, rows = pd.DataFrame(training), pd.DataFrame(rows)
    indicators = rows.isna().loc[:, training.isna().any()].astype(int).add_prefix("r")
    return pd.concat([rows.fillna(training.median()), indicators], axis=1)
"""

FEATURES_BY_LIBRARY = """
from sklearn.impute import SimpleImputer

def build_features(training, rows):
    return SimpleImputer(strategy="median", add_indicator=True).fit(training).transform(rows)
"""

VALIDATION = """
def predict_out_of_fold(X, y, folds):
    result = np.zeros(len(y))
    for fold in range(folds.max() + 1):
        train, test = folds != fold, folds == fold
        old, new = build_features(X[train], X[train]), build_features(X[train], X[test])
        result[test] = predict_linear(old, y[train], new)
    return result
"""

VALIDATION_BY_ROW = """
def predict_out_of_fold(X, y, folds):
    def predict_row(i):
        others = X[folds != folds[i]]
        new = build_features(others, X[[i]])
        return predict_linear(build_features(others, others), y[folds != folds[i]], new)[0]

    return [predict_row(i) for i in range(len(y))]
"""

ANSWERS = {
    "estimand": [
        Right("a list", STRATEGIES),
        Right("a tuple", 'strategies = "Hypothetical", "Composite Variable", "treatment policy "'),
        mutate_answer("a stratum", STRATEGIES, "hypothetical", "principal stratum", "(a)"),
        mutate_answer(
            "on treatment", STRATEGIES, "composite variable", "while on treatment", "(b)"
        ),
        mutate_answer("hypothetical", STRATEGIES, "treatment policy", "hypothetical", "(c)"),
        Wrong("one option", 'strategies = "hypothetical"', "three options", fails_self_check=True),
    ],
    "mean": [
        Right("slices", MEAN),
        Right("a loop", MEAN_BY_LOOP),
        mutate_answer("in place", MEAN, ".copy()", "", "Work on a copy", True),
        mutate_answer("index -1", MEAN, " and j > 0", "", "index -1", True),
        mutate_answer("one visit late", MEAN_BY_LOOP, "j < obs", "j <= obs", "first missed", True),
        mutate_answer("no increments", MEAN, "+ (ref", "+ 0 * (ref", "change since", True),
        mutate_answer("copy as jump", MEAN, '!= "copy_reference"', "", "attended visits too", True),
    ],
    "draw": [
        Right("a Cholesky factor", DRAW),
        Right("the precision matrix", DRAW_BY_PRECISION),
        Right("visit by visit", DRAW_VISIT_BY_VISIT),
        mutate_answer("no residual", DRAW, "+ slopes @", "+ 0 * slopes @", "carry forward", True),
        mutate_answer("not centered", DRAW, " - mean[observed]", "", "residuals of all", True),
        mutate_answer("unconditional", DRAW, "- slopes @", "- 0 * slopes @", "unconditional", True),
        mutate_answer("no noise", DRAW, "+ rng.", "+ 0 * rng.", "own noise", True),
        mutate_answer("one draw", DRAW, "(m, len(V))", "len(V)", "own noise", True),
        mutate_answer("not transposed", DRAW, "(V).T", "(V)", "L.T", True),
        mutate_answer("independent", DRAW_VISIT_BY_VISIT, "given.append(j)", "", "jointly", True),
        mutate_answer(
            "earlier visits only",
            DRAW,
            "~missing",
            "missing.cumsum() == 0",
            "after a missing",
            True,
        ),
        mutate_answer(
            "the last visit only", DRAW, "~missing", "np.flatnonzero(~missing)[-1:]", "visit alone"
        ),
        Wrong("the library", DRAW_BY_LIBRARY, hint="missingkit"),
    ],
    "variances": [
        Right("in parts", VARIANCES),
        Right("simplified", VARIANCES_SIMPLIFIED),
        Wrong("the lecture's formulas", VARIANCES_FROM_LECTURE, hint="needs equal dropout"),
        mutate_answer("MAR", VARIANCES, " * pi_treated**2", "", "under MAR", True),
        mutate_answer("not squared", VARIANCES, "pi_treated**2", "pi_treated", "squared", True),
        mutate_answer("no drawn mean", VARIANCES, "(q1 - q0)", "0", "does not cancel", True),
        mutate_answer("no noise", VARIANCES, " + (q1 + q0)", "", "adds to B", True),
        mutate_answer(
            "two means", VARIANCES, "(q1 - q0) ** 2", "(q1**2 + q0**2)", "share one", True
        ),
        mutate_answer("B alone", VARIANCES, "2 + between", "between", "Add W", True),
    ],
    "hazard": [
        Right("a loop", HAZARD),
        Right("pandas", HAZARD_BY_PANDAS),
        Wrong("ties ignored", HAZARD_WITHOUT_TIES, hint="tied times", fails_self_check=True),
        mutate_answer("no weights", HAZARD, "exp(linear", "exp(0 * linear", "Nelson-Aalen", True),
        mutate_answer(
            "all are events", HAZARD, "event[time == s]", "time == s", "Only events", True
        ),
        mutate_answer(
            "strictly before", HAZARD, "result[time >=", "result[time >", "own time", True
        ),
        mutate_answer("sorted", HAZARD_BY_PANDAS, "loc[time]", "loc[np.sort(time)]", "order given"),
        mutate_answer("not baseline", HAZARD, "return result", "return result * weights", "factor"),
        Wrong("the library", HAZARD_BY_LIBRARY, hint="statsmodels"),
    ],
    "probability": [
        Right("two likelihoods", PROBABILITY),
        Right("the log odds", PROBABILITY_BY_LOGIT),
        mutate_answer("no offset", PROBABILITY, " + offset", "", "does not cancel", True),
        mutate_answer("no prior", PROBABILITY_BY_LOGIT, "logit(prior) + ", "", "the prior", True),
        mutate_answer("no survival", PROBABILITY, "-baseline_hazard", "0", "Surviving", True),
        mutate_answer("all censored", PROBABILITY, "**event", "**0", "A death multiplies", True),
        mutate_answer("all died", PROBABILITY, "**event", "", "Only a death", True),
    ],
    "features": [
        Right("a loop", FEATURES),
        Right("pandas", FEATURES_BY_PANDAS),
        mutate_answer("means", FEATURES, "nanmedian", "nanmean", "imputed means", True),
        mutate_answer(
            "new medians", FEATURES_BY_PANDAS, "training.median", "rows.median", "Learn them"
        ),
        mutate_answer(
            "all rows", FEATURES, "median(training", "median(np.r_[training, rows]", "leakage", True
        ),
        mutate_answer("new pattern", FEATURES, "if np.isnan(training", "if np.isnan(rows", "alone"),
        mutate_answer("reversed", FEATURES, "append(np", "append(~np", "An indicator is 1", True),
        mutate_answer("in place", FEATURES, ".copy()", "", "Work on a copy", True),
        Wrong("the library", FEATURES_BY_LIBRARY, hint="sklearn"),
    ],
    "validation": [
        Right("fold by fold", VALIDATION),
        Right("row by row", VALIDATION_BY_ROW),
        mutate_answer(
            "imputed first", VALIDATION, "features(X[train],", "features(X,", "leak", True
        ),
        mutate_answer(
            "fitted to all rows",
            VALIDATION,
            "(old, y[train],",
            "(build_features(X[train], X), y,",
            "held-out rows too",
            True,
        ),
        mutate_answer(
            "grouped by fold",
            VALIDATION,
            "result[test]",
            "result[np.sort(folds) == fold]",
            "grouped",
        ),
    ],
    "leakage": [
        Right("a list", 'leaking_procedures = ["B", "D"]'),
        Right("a set", 'leaking_procedures = {"d", "b"}'),
        Wrong("the outcome only", 'leaking_procedures = ["D"]', hint="needs no outcome"),
        Wrong("the split only", 'leaking_procedures = ["B"]', hint="through its inputs"),
        Wrong("any outcome", 'leaking_procedures = ["B", "C", "D"]', hint="known before"),
        Wrong("indicators", 'leaking_procedures = ["B", "D", "E"]', hint="own missingness"),
        Wrong("every option", 'leaking_procedures = list("ABCDE")', hint="one new patient"),
    ],
}
