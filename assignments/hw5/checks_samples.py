"""Right and wrong answers to homework 5. Most wrong ones are a right one with a single error."""

import missingkit as mk
from missingkit.course.checks import Right, Wrong, mutate_answer


def build_dict_cell(name, answers, **changes):
    return f"{name} = {answers | changes!r}"


def build_cell(name, *blocks):
    return f'{name} = """{"".join(blocks)}"""'


LECTURE_6 = mk.stan_file("missing_outcome").read_text(encoding="utf-8")

TWO_SDS_HEAD = """
data {
  int N_obs; int N_mis; int P;
  matrix[N_obs, P] X_obs; matrix[N_mis, P] X_mis; vector[N_obs] y_obs;
  array[N_obs] int group_obs; array[N_mis] int group_mis;
  real prior_sd;
}
parameters { vector[N_mis] y_mis; array[2] real<lower=0> sigma; real alpha; vector[P] beta; }
"""
TWO_SDS = build_cell(
    "two_sd_model",
    TWO_SDS_HEAD,
    """model {
      target += normal_lpdf(alpha | 0, prior_sd) + normal_lpdf(beta | 0, prior_sd);
      for (g in 1:2) sigma[g] ~ normal(0, prior_sd) T[0, ];
      for (i in 1:N_obs) y_obs[i] ~ normal(alpha + X_obs[i] * beta, sigma[group_obs[i]]);
      for (i in 1:N_mis) y_mis[i] ~ normal(alpha + X_mis[i] * beta, sigma[group_mis[i]]);
    }""",
)
TWO_SDS_IN_ONE_COLUMN = build_cell(
    "two_sd_model",
    TWO_SDS_HEAD,
    """transformed parameters { vector[N_obs + N_mis] y = append_row(y_obs, y_mis); }
    model {
      vector[N_obs + N_mis] s = to_vector(sigma[append_array(group_obs, group_mis)]);
      target += -(square(alpha) + dot_self(beta) + dot_self(to_vector(sigma))) / (2 * prior_sd^2);
      target += -dot_self((y - alpha - append_row(X_obs, X_mis) * beta) ./ s) / 2 - sum(log(s));
    }""",
)

TRACE_HEAD = """
data {
  int N_obs; int N_mis; int P;
  matrix[N_obs, P] X_obs; matrix[N_mis, P] X_mis;
  vector[N_obs] y_obs; vector[N_obs] w_obs; vector[N_mis] w_mis;
  real prior_sd;
}
parameters {
  real alpha, a, b;
  vector[P] beta, c;
  real<lower=0> sigma, tau;
}
"""
TRACE = build_cell(
    "with_waist",
    TRACE_HEAD,
    """model {
      [alpha, a, b, sigma, tau] ~ normal(0, prior_sd);
      beta ~ normal(0, prior_sd);
      c ~ normal(0, prior_sd);
      for (i in 1:N_obs) {
        y_obs[i] ~ normal(alpha + X_obs[i] * beta, sigma);
        w_obs[i] ~ normal(a + b * y_obs[i] + X_obs[i] * c, tau);
      }
      for (i in 1:N_mis) {
        w_mis[i] ~ normal(a + b * alpha + X_mis[i] * (b * beta + c), hypot(b * sigma, tau));
      }
    }""",
)
TRACE_AS_A_PAIR = build_cell(
    "with_waist",
    TRACE_HEAD,
    """model {
      matrix[2, 2] V = [[sigma^2, b * sigma^2], [b * sigma^2, b^2 * sigma^2 + tau^2]];
      append_row([alpha, a, b, sigma, tau]', append_row(beta, c)) ~ normal(0, prior_sd);
      for (i in 1:N_obs) {
        real mu = alpha + dot_product(X_obs[i], beta);
        target += multi_normal_lpdf([y_obs[i], w_obs[i]]' | [mu, a + b * mu + X_obs[i] * c]', V);
      }
      target += normal_id_glm_lpdf(w_mis | X_mis, a + b * alpha, b * beta + c, sqrt(V[2, 2]));
    }""",
)

SUMMING = """
def sum_out(pi, log_f0, log_f1):
    top = np.maximum(log_f0, log_f1)
    f0, f1 = np.exp(log_f0 - top), np.exp(log_f1 - top)
    total = (1 - pi) * f0 + pi * f1
    return top + np.log(total), pi * f1 / total
"""
SUMMING_BY_ODDS = """
def sum_out(pi, log_f0, log_f1):
    from scipy.special import logit, logsumexp
    total = logsumexp([log_f0, log_f1], b=np.array([1 - pi, pi]), axis=0)
    return [total, expit(logit(pi) + log_f1 - log_f0)]
"""

SMOKING_HEAD = """
data { int N; vector[N] x; array[N] int smoker; array[N] int small; real prior_sd; }
parameters { vector[2] gamma; vector[3] beta; }
"""
FOUR_BRANCHES = """
model {
  gamma ~ normal(0, prior_sd);
  beta ~ normal(0, prior_sd);
  for (i in 1:N) {
    real p = inv_logit(gamma[1] + gamma[2] * x[i]);
    real eta = beta[1] + beta[2] * x[i];
    if (smoker[i] >= 0 && small[i] >= 0) {
      smoker[i] ~ bernoulli(p); small[i] ~ bernoulli_logit(eta + beta[3] * smoker[i]);
    } else if (small[i] >= 0) {
      real f0 = bernoulli_logit_lpmf(small[i] | eta);
      real f1 = bernoulli_logit_lpmf(small[i] | eta + beta[3]);
      target += log_mix(p, f1, f0);
    } else if (smoker[i] >= 0) {
      target += bernoulli_lpmf(smoker[i] | p);
    }
  }
}
"""
BAYES_RULE = """
generated quantities {
  vector[N] p_smoker;
  for (i in 1:N) {
    real p = inv_logit(gamma[1] + gamma[2] * x[i]);
    if (smoker[i] >= 0) {
      p_smoker[i] = smoker[i];
    } else if (small[i] < 0) {
      p_smoker[i] = p;
    } else {
      real f0 = exp(bernoulli_logit_lpmf(small[i] | beta[1] + beta[2] * x[i]));
      real f1 = exp(bernoulli_logit_lpmf(small[i] | beta[1] + beta[2] * x[i] + beta[3]));
      p_smoker[i] = p * f1 / (p * f1 + (1 - p) * f0);
    }
  }
}
"""
SMOKING = build_cell("smoking_model", SMOKING_HEAD, FOUR_BRANCHES, BAYES_RULE)
SMOKING_BY_CELLS = build_cell(
    "smoking_model",
    SMOKING_HEAD,
    """transformed parameters {
      matrix[N, 2] allowed = rep_matrix(0, N, 2);
      for (i in 1:N) for (s in 0:1) for (y in 0:1) {
        if (smoker[i] == 1 - s || small[i] == 1 - y) continue;
        real p = inv_logit(gamma[1] + gamma[2] * x[i]);
        real q = inv_logit([1, x[i], s] * beta);
        allowed[i, s + 1] += (s ? p : 1 - p) * (y ? q : 1 - q);
      }
    }
    model {
      append_row(gamma, beta) ~ normal(0, prior_sd);
      target += log(allowed[:, 1] + allowed[:, 2]);
    }
    generated quantities {
      vector[N] p_smoker = allowed[:, 2] ./ (allowed[:, 1] + allowed[:, 2]);
    }""",
)
# Lecture 8's model block, with its names changed to the question's. It expects every outcome.
LECTURE_8 = """
model {
  append_row(gamma, beta) ~ normal(0, prior_sd);
  for (i in 1:N) {
    vector[2] term;
    for (s in 0:1) {
      term[s + 1] = bernoulli_logit_lpmf(s | gamma[1] + gamma[2] * x[i])
                    + normal_lpdf(small[i] | beta[1] + beta[2] * x[i] + beta[3] * s, 1);
    }
    target += smoker[i] == -1 ? log_sum_exp(term) : term[smoker[i] + 1];
  }
}
"""
MIX = "log_mix(p, f1, f0)"

UNEQUAL = """
def weighted(fits):
    weights = np.repeat([1 / len(f) for f in fits], [len(f) for f in fits])
    return np.hstack(fits), weights

def stack_moments(fits):
    draws, weights = weighted(fits)
    mean = np.average(draws, weights=weights)
    return mean, np.average((draws - mean) ** 2, weights=weights) ** 0.5

def stack_quantile(fits, q):
    draws, weights = weighted(fits)
    return np.quantile(draws, q, weights=weights, method="inverted_cdf")
"""
UNEQUAL_BY_PARTS = """
def stack_moments(fits):
    means = np.array([f.mean() for f in fits])
    return means.mean(), np.sqrt(np.mean([f.var() for f in fits]) + means.var())

def stack_quantile(fits, q):
    total = 0
    for value, length in sorted((value, len(f)) for f in fits for value in f):
        total += 1 / length
        if total >= q * len(fits):
            return value
"""
LECTURE_7 = """
def stack_moments(fits):
    stack = np.concatenate(fits)
    return stack.mean(), stack.std()

def stack_quantile(fits, q):
    return np.quantile(np.concatenate(fits), q)
"""

ATTRIBUTABLE = """
def attributable_fraction(betas, smokers, x):
    result = np.zeros(betas.shape[:2])
    for j, k in np.ndindex(result.shape):
        b1, b2, b3 = betas[j, k]
        without, actual = expit(b1 + b2 * x), expit(b1 + b2 * x + b3 * smokers[j])
        result[j, k] = 1 - without.mean() / actual.mean()
    return result

def probability_above(values, threshold):
    proportions = pd.DataFrame(values > threshold).mean(axis=1)
    return proportions.mean(), proportions.sem()
"""
ATTRIBUTABLE_BY_MATRICES = """
def attributable_fraction(betas, smokers, x):
    def cases(s):
        design = np.stack(np.broadcast_arrays(1, x, s), axis=1)
        return (1 / (1 + np.exp(-betas @ design))).sum(axis=2)
    return (cases(smokers) - cases(0 * smokers)) / cases(smokers)

def probability_above(values, threshold):
    m, p = len(values), np.mean(values > threshold)
    squares = sum((np.mean(row > threshold) - p) ** 2 for row in values)
    return p, (squares / m / (m - 1)) ** 0.5
"""

AUXILIARY = {"a": "part", "b": "nothing", "c": "MAR", "d": "MNAR"}

SUGGESTIONS = {"a": -0.7, "b": "toward 1", "c": 2500}

ANSWERS = {
    "spreads": [
        Right("row by row, with a truncated prior", TWO_SDS),
        Right("one column, with the density written out", TWO_SDS_IN_ONE_COLUMN),
        Wrong(
            "lecture 6's program",
            build_cell("two_sd_model", LECTURE_6),
            hint="`sigma`, of the size",
        ),
        Wrong("no model block", build_cell("two_sd_model", TWO_SDS_HEAD), hint="three priors"),
        mutate_answer("no line for y_mis", TWO_SDS, "for (i in 1:N_mis)", "//", "improper"),
        mutate_answer(
            "one SD for the missing values",
            TWO_SDS,
            "sigma[group_mis[i]]",
            "sigma[1]",
            "all use sigma",
        ),
        mutate_answer(
            "the wrong groups", TWO_SDS, "[group_mis[i]]", "[group_obs[i]]", "Use group_mis"
        ),
        mutate_answer("no prior on sigma", TWO_SDS, "for (g in 1:2)", "//", "sigma has no prior"),
        mutate_answer(
            "a lost semicolon", TWO_SDS, "real alpha;", "real alpha", "Stan could not run"
        ),
        mutate_answer(
            "sigma unbounded", TWO_SDS, "real<lower=0>", "real", "<lower=0>", fails_self_check=True
        ),
        mutate_answer(
            "beta bounded",
            TWO_SDS,
            "vector[P] beta",
            "vector<lower=-50>[P] beta",
            "bound that was not",
            fails_self_check=True,
        ),
        mutate_answer(
            "no group index, in a loop",
            TWO_SDS,
            "sigma[group_obs[i]]",
            "sigma",
            "Index `sigma`",
            fails_self_check=True,
        ),
        mutate_answer(
            "no group index, vectorized",
            TWO_SDS,
            "for (i in 1:N_mis) y_mis[i] ~ normal(alpha + X_mis[i] * beta, sigma[group_mis[i]])",
            "y_mis ~ normal(alpha + X_mis * beta, sigma)",
            "index it",
            fails_self_check=True,
        ),
    ],
    "trace": [
        Right("row by row", TRACE),
        Right("a bivariate normal", TRACE_AS_A_PAIR),
        Wrong("lecture 6's program", build_cell("with_waist", LECTURE_6), hint="parameter `a`"),
        mutate_answer("drops the incomplete rows", TRACE, "w_mis[i] ~", "//", "add nothing"),
        mutate_answer("plugs in the mean", TRACE, "hypot(b * sigma, tau)", "tau", "tau alone"),
        mutate_answer("forgets b", TRACE, "hypot(b * sigma,", "hypot(sigma,", "multiplied by b"),
        mutate_answer(
            "adds SDs", TRACE, "hypot(b * sigma, tau)", "abs(b) * sigma + tau", "added the SDs"
        ),
        mutate_answer("no observed waists", TRACE, "w_obs[i] ~", "//", "waists are left out"),
        mutate_answer(
            "keeps y_mis", TRACE, "a, b;", "a, b; vector[3] y_mis;", "Declare no parameter"
        ),
        mutate_answer(
            "SDs unbounded", TRACE, "real<lower=0>", "real", "<lower=0>", fails_self_check=True
        ),
        mutate_answer(
            "tau unbounded",
            TRACE,
            "sigma, tau;",
            "sigma; real tau;",
            "`tau` must",
            fails_self_check=True,
        ),
        mutate_answer(
            "b positive",
            TRACE,
            "a, b;",
            "a; real<lower=0> b;",
            "bound that was not",
            fails_self_check=True,
        ),
        mutate_answer(
            "a fixed prior SD", TRACE, "(0, prior_sd)", "(0, 10)", "priors", fails_self_check=True
        ),
    ],
    "summing": [
        Right("scaled by the larger", SUMMING),
        Right("by log odds", SUMMING_BY_ODDS),
        mutate_answer("underflows", SUMMING, "np.maximum(log_f0, log_f1)", "0", "log scale"),
        mutate_answer(
            "no weights", SUMMING, "(1 - pi) * f0 + pi * f1", "f0 + f1", "leaves out the weights"
        ),
        mutate_answer(
            "ignores the outcome", SUMMING, "pi * f1 / total", "pi", "ignores the outcome"
        ),
        mutate_answer(
            "averages the logs",
            SUMMING,
            "top + np.log(total)",
            "(1 - pi) * log_f0 + pi * log_f1",
            "averaged the log",
        ),
    ],
    "smoking": [
        Right("four branches and log_mix", SMOKING),
        Right("sums the cells that a row allows", SMOKING_BY_CELLS),
        Wrong(
            "lecture 8's model",
            build_cell("smoking_model", SMOKING_HEAD, LECTURE_8),
            hint="log-odds",
        ),
        mutate_answer(
            "drops rows with no smoker", SMOKING, MIX, "0", "not for a missing predictor"
        ),
        mutate_answer("no weights", SMOKING, MIX, "log_sum_exp(f0, f1)", "leaves out the weights"),
        mutate_answer("weights swapped", SMOKING, MIX, "log_mix(p, f0, f1)", "wrong way round"),
        mutate_answer(
            "plugs in the probability",
            SMOKING,
            MIX,
            "bernoulli_logit_lpmf(small[i] | eta + beta[3] * p)",
            "in the place of S",
        ),
        mutate_answer(
            "no model for a known S", SMOKING, "smoker[i] ~ bernoulli(p);", "", "inform gamma"
        ),
        mutate_answer(
            "drops rows with no Y", SMOKING, "bernoulli_lpmf(smoker[i] | p)", "0", "still informs"
        ),
        mutate_answer(
            "p_smoker ignores Y", SMOKING, "p * f1 / (p * f1 + (1 - p) * f0)", "p", "ignores the o"
        ),
        mutate_answer("no generated quantities", SMOKING, BAYES_RULE, "", "`p_smoker`"),
    ],
    "unequal": [
        Right("NumPy's weights", UNEQUAL),
        Right("total variance, and a walk", UNEQUAL_BY_PARTS),
        Wrong("lecture 7's stack", LECTURE_7, hint="plain stack"),
        mutate_answer("within only", UNEQUAL_BY_PARTS, " + means.var()", "", "differences between"),
        mutate_answer(
            "Rubin's T",
            UNEQUAL_BY_PARTS,
            "means.var()",
            "(1 + 1 / len(fits)) * means.var(ddof=1)",
            "Rubin's T",
        ),
        mutate_answer(
            "averages the quantiles",
            UNEQUAL,
            'np.quantile(draws, q, weights=weights, method="inverted_cdf")',
            "np.mean([np.quantile(f, q) for f in fits])",
            "averaged the fits' quantiles",
        ),
    ],
    "attributable": [
        Right("draw by draw", ATTRIBUTABLE),
        Right("by matrices", ATTRIBUTABLE_BY_MATRICES),
        mutate_answer(
            "the first dataset", ATTRIBUTABLE, "smokers[j]", "smokers[0]", "one dataset's"
        ),
        mutate_answer(
            "the mean dataset",
            ATTRIBUTABLE,
            "smokers[j]",
            "smokers.mean(0)",
            "averaged the datasets",
        ),
        mutate_answer(
            "a mean of ratios",
            ATTRIBUTABLE,
            "without.mean() / actual.mean()",
            "(without / actual).mean()",
            "Sum the risks first",
        ),
        mutate_answer(
            "independent draws",
            ATTRIBUTABLE_BY_MATRICES,
            "squares / m / (m - 1)",
            "p * (1 - p) / values.size",
            "only m imputations",
        ),
        mutate_answer(
            "lecture 7's error",
            ATTRIBUTABLE,
            "proportions.sem()",
            "pd.DataFrame(values).mean(axis=1).sem()",
            "the quantity's mean",
        ),
    ],
    "auxiliary": [
        Right("the options as written", build_dict_cell("auxiliary", AUXILIARY)),
        Right(
            "other spellings",
            build_dict_cell("auxiliary", AUXILIARY, a="Part", c="mar", d=" mnar "),
        ),
        Wrong(
            "no gain", build_dict_cell("auxiliary", AUXILIARY, a="none"), hint="holds in lecture 6"
        ),
        Wrong(
            "full recovery",
            build_dict_cell("auxiliary", AUXILIARY, a="all"),
            hint="two standard errors",
        ),
        Wrong(
            "b ignored",
            build_dict_cell("auxiliary", AUXILIARY, b="as much as before"),
            hint="Set b = 0",
        ),
        Wrong(
            "MNAR with the waist",
            build_dict_cell("auxiliary", AUXILIARY, c="MNAR"),
            hint="Is the waist observed",
        ),
        Wrong(
            "MAR without it",
            build_dict_cell("auxiliary", AUXILIARY, d="MAR"),
            hint="does not condition",
        ),
        Wrong(
            "one part only", "auxiliary = {'a': 'part'}", hint="has no key", fails_self_check=True
        ),
    ],
    "suggestions": [
        Right("the options as written", build_dict_cell("suggestions", SUGGESTIONS)),
        Right(
            "other spellings",
            build_dict_cell("suggestions", SUGGESTIONS, a=-0.693, b="Toward 1", c=2501),
        ),
        Wrong(
            "the wrong sign",
            build_dict_cell("suggestions", SUGGESTIONS, a=0.7),
            hint="Check the sign",
        ),
        Wrong(
            "the odds factor",
            build_dict_cell("suggestions", SUGGESTIONS, a=0.5),
            hint="natural log",
        ),
        Wrong(
            "a difference of proportions",
            build_dict_cell("suggestions", SUGGESTIONS, a=-0.4),
            hint="log-odds scale",
        ),
        Wrong(
            "an exaggerated effect",
            build_dict_cell("suggestions", SUGGESTIONS, b="away from 1"),
            hint="unrelated to the outcome",
        ),
        Wrong(
            "not squared",
            build_dict_cell("suggestions", SUGGESTIONS, c=50),
            hint="That is the square root",
        ),
        Wrong(
            "one part only", "suggestions = {'a': -0.7}", hint="has no key", fails_self_check=True
        ),
    ],
}
