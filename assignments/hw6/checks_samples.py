"""Right and wrong answers to homework 6. Most wrong ones are a right one with a single error."""

from missingkit.course.checks import Right, Wrong, mutate_answer


def build_dict_cell(name, answers, **changes):
    return f"{name} = {answers | changes!r}"


SHIFT = """
def shift(completed, missing, treated, delta_treated, delta_control):
    result = completed.copy()
    result[:, missing & treated] += delta_treated
    result[:, missing & ~treated] += delta_control
    return result
"""

SHIFT_BY_LOOP = """
def shift(completed, missing, treated, delta_treated, delta_control):
    deltas = {True: delta_treated, False: delta_control}
    return [
        [y + deltas[bool(t)] if absent else y for y, absent, t in zip(row, missing, treated)]
        for row in completed
    ]
"""

TIPPING = """
def tipping_delta(completed, missing, treated, baseline, margin, ratio):
    low, high = 0, 10
    while high - low > 0.001:
        middle = (low + high) / 2
        moved = shift(completed, missing, treated, middle, ratio * middle)
        if analyze(moved, treated, baseline).conf_high < margin:
            low = middle
        else:
            high = middle
    return high
"""

TIPPING_BY_SECANT = """
def tipping_delta(completed, missing, treated, baseline, margin, ratio):
    step = missing * (treated + ratio * ~treated)
    upper = lambda delta: analyze(completed + delta * step, treated, baseline)["conf_high"]
    return optimize.root_scalar(lambda delta: upper(delta) - margin, x0=1, x1=2, xtol=1e-4).root
"""

TIPPING_BY_RULE_OF_THUMB = """
def tipping_delta(completed, missing, treated, baseline, margin, ratio):
    slope = missing[treated].mean() - ratio * missing[~treated].mean()
    return (margin - analyze(completed, treated, baseline).conf_high) / slope
"""

TIPPING_BY_LIBRARY = """
def tipping_delta(completed, missing, treated, baseline, margin, ratio):
    data = pd.DataFrame({"y": np.where(missing, np.nan, completed[0]), "t": 1 * treated})
    return mk.tipping_point(data, "y ~ t", "t", "y", range(11), where=treated).delta
"""

REFERENCE = """
def impute_from_control(y, treated, baseline, rng):
    filled, mask = y.copy(), np.isnan(y)
    X = np.column_stack([np.ones(len(y)), baseline])
    rows = ~treated & ~mask
    beta, sigma = draw_parameters(X[rows], y[rows], rng)
    filled[mask] = X[mask] @ beta + sigma * rng.standard_normal(mask.sum())
    return filled
"""

REFERENCE_BY_MULTIVARIATE_T = """
def impute_from_control(y, treated, baseline, rng):
    mask = np.isnan(y)
    x, observed = baseline[~mask & ~treated], y[~mask & ~treated]
    slope, intercept = np.polyfit(x, observed, 1)
    df, new = len(x) - 2, baseline[mask] - x.mean()
    variance = np.sum((observed - intercept - slope * x) ** 2) / df
    shape = np.eye(len(new)) + 1 / len(x) + np.outer(new, new) / np.sum((x - x.mean()) ** 2)
    normal = np.linalg.cholesky(variance * shape) @ rng.normal(size=len(new))
    result = np.array(y)
    noise = normal / np.sqrt(rng.gamma(df / 2, 2 / df))
    result[mask] = intercept + slope * baseline[mask] + noise
    return result
"""

# Lecture 5's Bayesian draw, on all the observed rows with the arm as a predictor.
REFERENCE_UNDER_MAR = REFERENCE.replace("baseline])", "baseline, treated])").replace(
    "~treated & ~mask", "~mask"
)

REFERENCE_BY_ARM = """
def impute_from_control(y, treated, baseline, rng):
    filled, missing = y.copy(), np.isnan(y)
    X = np.column_stack([np.ones(len(y)), baseline])
    controls = ~treated & ~missing
    for rows in [missing & treated, missing & ~treated]:
        beta, sigma = draw_parameters(X[controls], y[controls], rng)
        filled[rows] = rng.normal(X[rows] @ beta, sigma)
    return filled
"""

UNCERTAIN = """
def uncertain_shift(completed, missing, treated, means, sds, correlation, rng):
    u, v = rng.normal(size=(2, len(completed), 1))
    first = means[0] + sds[0] * u
    second = means[1] + sds[1] * (correlation * u + np.sqrt(1 - correlation**2) * v)
    return completed + first * (missing & treated) + second * (missing & ~treated)
"""

UNCERTAIN_BY_LOOP = """
def uncertain_shift(completed, missing, treated, means, sds, correlation, rng):
    rows = []
    for row in completed:
        control = rng.normal(means[1], sds[1])
        center = means[0] + correlation * sds[0] / sds[1] * (control - means[1])
        other = rng.normal(center, sds[0] * (1 - correlation**2) ** 0.5)
        rows.append(shift(row[None], missing, treated, other, control)[0])
    return np.array(rows)
"""

SELECTION = '''
selection_model = declarations + """
model {
  beta ~ normal(0, 5); a ~ normal(0, 2.5); sigma ~ normal(0, 1);
  y_obs ~ normal(X_obs * beta, sigma);
  y_mis ~ normal(X_mis * beta, sigma);
  for (i in 1:N_obs) {
    real psi = X_obs[i, 2] == 1 ? psi_treated : psi_control;
    real away = inv_logit(a[1] + a[2] * X_obs[i, 2] + psi * (y_obs[i] - X_obs[i, 3]));
    0 ~ bernoulli(accident + (1 - accident) * away);
  }
  for (i in 1:N_mis) {
    real psi = X_mis[i, 2] == 1 ? psi_treated : psi_control;
    real away = inv_logit(a[1] + a[2] * X_mis[i, 2] + psi * (y_mis[i] - X_mis[i, 3]));
    1 ~ bernoulli(accident + (1 - accident) * away);
  }
}"""
'''

SELECTION_STACKED = '''
selection_model = declarations + """
model {
  matrix[N_obs + N_mis, 3] X = append_row(X_obs, X_mis);
  vector[N_obs + N_mis] y = append_row(y_obs, y_mis);
  vector[N_obs + N_mis] psi = psi_treated * X[:, 2] + psi_control * (1 - X[:, 2]);
  vector[N_obs + N_mis] eta = X[:, 1:2] * a + psi .* (y - X[:, 3]);
  target += normal_lpdf(beta | 0, 5) + normal_lpdf(a | 0, 2.5) + std_normal_lpdf(sigma);
  target += normal_lpdf(y | X * beta, sigma) - sum(log1p_exp(eta[1:N_obs]));
  for (i in 1:N_mis) target += log_mix(accident, 0, log_inv_logit(eta[N_obs + i]));
}"""
'''

# Lecture 9's model block, with no more than its names and priors changed to fit.
SELECTION_FROM_LECTURE = '''
selection_model = declarations + """
model {
  vector[N_obs] psi_obs = psi_control + (psi_treated - psi_control) * X_obs[:, 2];
  vector[N_mis] psi_mis = psi_control + (psi_treated - psi_control) * X_mis[:, 2];
  beta ~ normal(0, 5);  sigma ~ normal(0, 1);  a ~ normal(0, 2.5);
  y_obs ~ normal(X_obs * beta, sigma);
  y_mis ~ normal(X_mis * beta, sigma);
  target += log1m_inv_logit(X_obs[:, 1:2] * a + psi_obs .* y_obs);
  target += log_inv_logit(X_mis[:, 1:2] * a + psi_mis .* y_mis);
}"""
'''

SENSITIVITY = {
    "a": "similar treated women who came",
    "b": 0.37,
    "c": 0.18,
    "d": "between",
    "e": "the normality assumption",
}

ANSWERS = {
    "shift": [
        Right("two masks", SHIFT),
        Right("nested lists", SHIFT_BY_LOOP),
        mutate_answer("everyone moves", SHIFT, "missing & ", "", "observed values"),
        mutate_answer("in place", SHIFT, ".copy()", "", "Work on a copy"),
        mutate_answer(
            "one arm, as delta_where does", SHIFT, "+= delta_control", "+= 0", "did not move"
        ),
        mutate_answer("arms swapped", SHIFT_BY_LOOP, "bool(t)", "not t", "swapped"),
    ],
    "tipping": [
        Right("bisection", TIPPING),
        Right("the secant method", TIPPING_BY_SECANT),
        mutate_answer("the lecture's crossing of zero", TIPPING, "< margin", "< 0", "reaches zero"),
        mutate_answer("the estimate", TIPPING, "conf_high", "estimate", "where the estimate"),
        mutate_answer("the lower limit", TIPPING, "conf_high", "conf_low", "lower limit"),
        mutate_answer("controls left alone", TIPPING, "ratio * middle", "0", "should move too"),
        Wrong("the rule of thumb", TIPPING_BY_RULE_OF_THUMB, hint="width changes"),
        Wrong("the library", TIPPING_BY_LIBRARY, hint="tipping_point"),
        mutate_answer(
            "1.96", TIPPING, ".conf_high", '[["estimate", "std_error"]] @ [1, 1.96]', "1.96"
        ),
        mutate_answer("the notebook's margin", TIPPING, "< margin", "< -0.2", "`margin` argument"),
        mutate_answer("a coarse grid", TIPPING, "return high", "return round(high, 2)", "Close"),
    ],
    "reference": [
        Right("the given draw", REFERENCE),
        Right("a multivariate t", REFERENCE_BY_MULTIVARIATE_T),
        Wrong("lecture 5's draw", REFERENCE_UNDER_MAR, hint="which is MAR"),
        mutate_answer("both arms", REFERENCE, "~treated & ~mask", "~mask", "controls alone"),
        mutate_answer("no baseline", REFERENCE, ", baseline])", "])", "ignore the baseline"),
        mutate_answer("no noise", REFERENCE, "sigma * rng", "0 * rng", "noise of its own"),
        mutate_answer("one noise for all", REFERENCE, "mask.sum()", "", "noise of its own"),
        mutate_answer(
            "the fitted line",
            REFERENCE,
            "X[mask] @ beta",
            "X[mask] @ np.linalg.lstsq(X[rows], y[rows])[0]",
            "uncertainty about the line",
        ),
        Right(
            "SciPy",
            "from scipy import stats"
            + REFERENCE.replace(
                "rng.standard_normal(mask.sum())",
                "stats.norm.rvs(size=mask.sum(), random_state=rng)",
            ),
        ),
        Wrong(
            "parameters for each arm",
            REFERENCE_BY_ARM,
            "Each arm has its own",
            fails_self_check=True,
        ),
        mutate_answer(
            "parameters for each missing value",
            REFERENCE_BY_ARM,
            "[missing & treated, missing & ~treated]",
            "np.flatnonzero(missing)",
            "Each missing value has its own",
            fails_self_check=True,
        ),
        mutate_answer(
            "np.random",
            REFERENCE,
            "rng.standard",
            "np.random.standard",
            "equal generators",
            fails_self_check=True,
        ),
        mutate_answer("noise with SD 1", REFERENCE, "sigma * rng", "rng", "SD sigma"),
    ],
    "uncertain": [
        Right("two standard normals", UNCERTAIN),
        Right("one shift given the other", UNCERTAIN_BY_LOOP),
        mutate_answer(
            "the lecture's fixed shift",
            UNCERTAIN,
            "rng.normal(size=",
            "np.zeros(shape=",
            "same shift",
        ),
        mutate_answer("one draw in all", UNCERTAIN, "len(completed)", "1", "same shift"),
        mutate_answer(
            "a draw for each woman",
            UNCERTAIN,
            "len(completed), 1",
            "*completed.shape",
            "averages out",
        ),
        mutate_answer(
            "independent", UNCERTAIN, "    u, v", "    correlation = 0\n    u, v", "independent"
        ),
        mutate_answer(
            "SDs as variances", UNCERTAIN, "    u, v", "    sds = sds**0.5\n    u, v", "Square them"
        ),
        mutate_answer(
            "np.random",
            UNCERTAIN,
            "rng.normal",
            "np.random.normal",
            "equal generators",
            fails_self_check=True,
        ),
        mutate_answer(
            "uniform shifts",
            UNCERTAIN,
            "rng.normal(",
            "3**0.5 * rng.uniform(-1, 1, ",
            "should be normal",
        ),
        mutate_answer(
            "shifts cycled",
            UNCERTAIN,
            "1))\n",
            "1))[:, np.arange(len(completed)) % 50]\n",
            "not independent",
            fails_self_check=True,
        ),
        mutate_answer("the control mean ignored", UNCERTAIN, "means[1] + ", "", "wrong means"),
    ],
    "selection": [
        Right("loops", SELECTION),
        Right("stacked, with log_mix", SELECTION_STACKED),
        Wrong("the lecture's program", SELECTION_FROM_LECTURE, hint="its change"),
        mutate_answer(
            "no accidents", SELECTION, "accident + (1 - accident) * ", "", "ignores accident"
        ),
        mutate_answer(
            "probabilities added",
            SELECTION_STACKED,
            "log_mix(accident, 0, log_inv_logit(eta[N_obs + i]))",
            "log(accident + inv_logit(eta[N_obs + i]))",
            "spared",
        ),
        mutate_answer("only the absent", SELECTION, "0 ~ bernoulli(", "// (", "who came are data"),
        mutate_answer(
            "the probability of coming",
            SELECTION,
            "= inv_logit",
            "= 1 - inv_logit",
            "staying away. You",
        ),
        mutate_answer("no prior on sigma", SELECTION, "sigma ~", "//", "sigma has no prior"),
        mutate_answer("missing values with no model", SELECTION, "y_mis ~", "//", "y_mis needs"),
        mutate_answer(
            "no priors", SELECTION, "beta ~ normal(0, 5);", "//", "no priors", fails_self_check=True
        ),
        mutate_answer(
            "sigma unbounded",
            SELECTION,
            "declarations",
            'declarations.replace("<lower=0> sigma", " sigma")',
            "<lower=0>",
            fails_self_check=True,
        ),
    ],
    "sensitivity": [
        Right("the options as written", build_dict_cell("sensitivity", SENSITIVITY)),
        Right(
            "other spellings",
            build_dict_cell("sensitivity", SENSITIVITY, b=0.4, c=0.184, d="Between"),
        ),
        Wrong(
            "the controls as reference",
            build_dict_cell("sensitivity", SENSITIVITY, a="similar controls who came"),
            hint="reference of question 3",
        ),
        Wrong(
            "a negative shift",
            build_dict_cell("sensitivity", SENSITIVITY, b=-0.38),
            hint="Lower is better",
        ),
        Wrong(
            "the estimate's change",
            build_dict_cell("sensitivity", SENSITIVITY, b=0.09),
            hint="each imputed value",
        ),
        Wrong(
            "the whole shift",
            build_dict_cell("sensitivity", SENSITIVITY, c=0.8),
            hint="Only the imputed",
        ),
        Wrong(
            "the overall proportion",
            build_dict_cell("sensitivity", SENSITIVITY, c=0.16),
            hint="whole trial",
        ),
        Wrong(
            "a negative change",
            build_dict_cell("sensitivity", SENSITIVITY, c=-0.18),
            hint="raise the coefficient",
        ),
        Wrong(
            "the within variance",
            build_dict_cell("sensitivity", SENSITIVITY, d="within"),
            hint="own pair",
        ),
        Wrong(
            "randomization",
            build_dict_cell("sensitivity", SENSITIVITY, e="randomization"),
            hint="balances the arms",
        ),
        Wrong(
            "a large sample",
            build_dict_cell("sensitivity", SENSITIVITY, e="the sample size"),
            hint="larger sample",
        ),
        Wrong(
            "one part only",
            "sensitivity = {'a': 'similar treated women who came'}",
            hint="has no key",
            fails_self_check=True,
        ),
    ],
}
