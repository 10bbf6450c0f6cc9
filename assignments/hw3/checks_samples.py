"""Right and wrong answers to homework 3. Most wrong ones are a right one with a single error."""

from missingkit.course.checks import Right, Wrong, mutate_answer

ESTIMATE = """
def pooled_estimate(estimates):
    return sum(estimates) / len(estimates)
"""

VARIANCES = """
def pooled_variances(estimates, std_errors):
    m = len(estimates)
    W = sum(se**2 for se in std_errors) / m
    B = sum((q - pooled_estimate(estimates)) ** 2 for q in estimates) / (m - 1)
    return W, B, W + B + B / m
"""

RUBIN = """
def rubin_df(within, between, m):
    r = (1 + 1 / m) * between / within
    return (m - 1) * (1 + 1 / r) ** 2
"""

BARNARD = """
def barnard_rubin_df(within, between, m, df_complete):
    kept = within / (within + between + between / m)
    old = (m - 1) / (1 - kept) ** 2
    observed = df_complete * kept * (df_complete + 1) / (df_complete + 3)
    return old * observed / (old + observed)
"""

INTERVAL = """
def interval(estimate, total, df, level=0.95):
    margin = stats.t.isf((1 - level) / 2, df) * total**0.5
    return [estimate - margin, estimate + margin]
"""

REGRESSION = """
def pool_regression(tables, formula):
    fits = [smf.ols(formula, data=table).fit() for table in tables]
    rows = {}
    for term in sorted(fits[0].params.index):
        q = np.array([fit.params[term] for fit in fits])
        w, b, t = pooled_variances(q, np.array([fit.bse[term] for fit in fits]))
        df = barnard_rubin_df(w, b, len(q), fits[0].df_resid)
        rows[term] = [q.mean(), np.sqrt(t), df, *interval(q.mean(), t, df)]
    columns = ["estimate", "std_error", "df", "conf_low", "conf_high"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)
"""

COMBINATION = """
def pool_combination(estimates, covariances, weights, df_complete):
    m = len(estimates)
    W = covariances.mean(axis=0)
    B = np.cov(estimates.T)
    w, b = weights @ W @ weights, weights @ B @ weights
    total = w + (1 + 1 / m) * b
    df = barnard_rubin_df(w, b, m, df_complete)
    return estimates.mean(axis=0) @ weights, np.sqrt(total), df
"""

CORRELATION = """
def pool_correlation(correlations, n, level=0.95):
    m = len(correlations)
    z = np.log((1 + correlations) / (1 - correlations)) / 2
    w = 1 / (n - 3)
    added = (1 + 1 / m) * z.var(ddof=1)
    df = (m - 1) * (1 + w / added) ** 2
    ends = stats.t.interval(level, df, z.mean(), np.sqrt(w + added))
    return np.tanh([z.mean(), *ends])
"""

RECOVER = """
def recover_variances(std_error, df, m, df_complete):
    if df_complete == np.inf:
        lam = ((m - 1) / df) ** 0.5
    else:
        low, high = 0.0, 1.0
        for _ in range(25):
            lam = (low + high) / 2
            if barnard_rubin_df(1 - lam, lam * m / (m + 1), m, df_complete) > df:
                low = lam
            else:
                high = lam
    total = std_error**2
    return total * (1 - lam), total * lam * m / (m + 1)
"""

JACKKNIFE = """
def leave_one_out(estimates, std_errors, df_complete):
    m = len(estimates)
    p = []
    for keep in ~np.eye(m, dtype=bool):
        w, b, t = pooled_variances(estimates[keep], std_errors[keep])
        df = barnard_rubin_df(w, b, m - 1, df_complete)
        p.append(2 * (1 - stats.t.cdf(abs(estimates[keep].mean()) / t**0.5, df)))
    return p

def jackknife_error(values):
    return np.sqrt(len(values) - 1) * np.std(values)
"""

AUDIT = """
missing_proportion = 0.6
error_cv = 0.21
required_m = 73
reported_df = "Barnard-Rubin"
"""

ANSWERS = {
    "estimate": [
        Right("a sum of rows", ESTIMATE),
        Right(
            "a matrix product",
            """
            def pooled_estimate(estimates):
                return np.full(len(estimates), 1 / len(estimates)) @ estimates
            """,
        ),
        Wrong("no axis", "def pooled_estimate(q): return q.mean()", hint="all the terms"),
        Wrong("the other axis", "def pooled_estimate(q): return q.mean(-1)", hint="each row"),
        Wrong("the median", "def pooled_estimate(q): return np.median(q, 0)", hint="median"),
        mutate_answer("not divided", ESTIMATE, " / len(estimates)", "", "the sum"),
        Wrong(
            "the library's result class",
            """
            def pooled_estimate(estimates):
                q = estimates.reshape(len(estimates), -1)
                return mk.Pooled(q, q**2, list(range(q.shape[1]))).summary()["estimate"].squeeze()
            """,
            hint="Pooled",
            fails_self_check=True,
        ),
    ],
    "variances": [
        Right("sums", VARIANCES),
        Right(
            "moments, in one array",
            """
            def pooled_variances(estimates, std_errors):
                m = len(estimates)
                W = np.linalg.norm(std_errors, axis=0) ** 2 / m
                B = ((estimates**2).mean(0) - estimates.mean(0) ** 2) * m / (m - 1)
                return np.array([W, B, W + B * (m + 1) / m])
            """,
        ),
        mutate_answer("no 1 + 1/m", VARIANCES, " + B / m", "", "1 + 1/m"),
        mutate_answer("only B/m", VARIANCES, "W + B + ", "W + ", "only B/m"),
        mutate_answer("divisor m", VARIANCES, "(m - 1)", "m", "m - 1"),
        mutate_answer("errors not squared", VARIANCES, "se**2", "se", "Square them"),
        Wrong(
            "the library",
            """
            def pooled_variances(estimates, std_errors):
                table = mk.pool_estimates(estimates, std_errors**2).summary()
                return table["within"], table["between"], table["total"]
            """,
            hint="pool_estimates",
        ),
    ],
    "rubin": [
        Right("through r", RUBIN),
        Right(
            "through lambda",
            """
            def rubin_df(within, between, m):
                added = between + between / m
                return (m - 1) / (added / (within + added)) ** 2
            """,
        ),
        Wrong(
            "the slides' formula",
            """
            def rubin_df(within, between, m):
                return (m - 1) * (1 + 1 / (m + 1) * within / between) ** 2
            """,
            hint="1/(m + 1) where Rubin's formula has m/(m + 1)",
        ),
        mutate_answer("no 1 + 1/m", RUBIN, "(1 + 1 / m) * ", "", "1 + 1/m"),
        mutate_answer("no square", RUBIN, " ** 2", "", "square"),
        mutate_answer("r for 1/r", RUBIN, "1 / r", "r", "1 + 1/r"),
    ],
    "barnard": [
        Right("product over sum", BARNARD),
        Right(
            "from Rubin's df alone",
            """
            def barnard_rubin_df(within, between, m, df_complete):
                old = rubin_df(within, between, m)
                most = df_complete * (1 - 2 / (df_complete + 3))
                return old / (1 + old / (most * (1 - np.sqrt((m - 1) / old))))
            """,
        ),
        mutate_answer(
            "the slides' formula inside",
            BARNARD,
            "(m - 1) / (1 - kept) ** 2",
            "(m - 1) * (1 + within / between / (m + 1)) ** 2",
            "1/(m + 1)",
        ),
        mutate_answer(
            "no correction", BARNARD, " * (df_complete + 1) / (df_complete + 3)", "", "factor"
        ),
        mutate_answer("no 1 - lambda", BARNARD, "df_complete * kept", "df_complete", "1 - lambda"),
        mutate_answer(
            "the smaller",
            BARNARD,
            "old * observed / (old + observed)",
            "np.minimum(old, observed)",
            "reciprocals",
        ),
    ],
    "interval": [
        Right("the upper tail", INTERVAL),
        Right(
            "SciPy's interval",
            """
            def interval(estimate, total, df, level=0.95):
                return stats.t(df, loc=estimate, scale=np.sqrt(total)).interval(level)
            """,
        ),
        mutate_answer(
            "normal", INTERVAL, "t.isf((1 - level) / 2, df)", "norm.isf((1 - level) / 2)", "normal"
        ),
        mutate_answer("the lecture's 95%", INTERVAL, "(1 - level) / 2", "0.025", "always at 95%"),
        mutate_answer("one tail", INTERVAL, "(1 - level) / 2", "1 - level", "one-sided"),
        mutate_answer("no root", INTERVAL, "total**0.5", "total", "square root"),
        mutate_answer("1.96", INTERVAL, "stats.t.isf((1 - level) / 2, df)", "1.96", "1.96 is"),
    ],
    "regression": [
        Right("term by term, in another order", REGRESSION),
        Right(
            "in pandas, with extra columns",
            """
            def pool_regression(tables, formula):
                fits = [smf.ols(formula, table).fit() for table in tables]
                q = pd.DataFrame([fit.params for fit in fits])
                out = pd.DataFrame({"W": sum(fit.bse**2 for fit in fits) / len(q), "B": q.var()})
                out["std_error"] = (out.W + (1 + 1 / len(q)) * out.B) ** 0.5
                out["df"] = barnard_rubin_df(out.W, out.B, len(q), len(tables[0]) - q.shape[1])
                out["estimate"] = q.mean()
                out["conf_low"], out["conf_high"] = interval(q.mean(), out.std_error**2, out.df)
                return out
            """,
        ),
        mutate_answer(
            "the lecture's 10", REGRESSION, "fits[0].df_resid", "10", "fixed df_complete"
        ),
        mutate_answer(
            "rows for df", REGRESSION, "fits[0].df_resid", "fits[0].nobs", "number of rows"
        ),
        mutate_answer("W alone", REGRESSION, "np.sqrt(t)", "np.sqrt(w)", "W alone"),
        Wrong(
            "the library",
            """
            def pool_regression(tables, formula):
                return mk.pool([smf.ols(formula, table).fit() for table in tables]).summary()
            """,
            hint="pool",
        ),
        mutate_answer(
            "15 rows", REGRESSION, "fits[0].df_resid", "15 - len(fits[0].params)", "rows at 15"
        ),
    ],
    "combination": [
        Right("pooled matrices", COMBINATION),
        Right(
            "einsum",
            """
            def pool_combination(estimates, covariances, weights, df_complete):
                q = (estimates * weights).sum(axis=1)
                u = np.einsum("i,mij,j->m", weights, covariances, weights)
                w, b, t = pooled_variances(q, u**0.5)
                return [q.mean(), t**0.5, barnard_rubin_df(w, b, len(q), df_complete)]
            """,
        ),
        mutate_answer(
            "the lecture's rules, one coefficient at a time",
            COMBINATION,
            "weights @ W @ weights, weights @ B @ weights",
            "weights**2 @ np.diag(W), weights**2 @ np.diag(B)",
            "combine first",
        ),
        mutate_answer(
            "no covariance between imputations",
            COMBINATION,
            "np.cov(estimates.T)",
            "np.diag(estimates.var(axis=0, ddof=1))",
            "move together",
        ),
        mutate_answer("a variance", COMBINATION, "np.sqrt(total)", "total", "square root"),
        mutate_answer(
            "Rubin's df",
            COMBINATION,
            "barnard_rubin_df(w, b, m, df_complete)",
            "rubin_df(w, b, m)",
            "large-sample",
        ),
    ],
    "correlation": [
        Right("logarithms", CORRELATION),
        Right(
            "earlier functions",
            """
            def pool_correlation(correlations, n, level=0.95):
                z = np.arctanh(correlations)
                w, b = 1 / (n - 3), np.var(z, ddof=1)
                df = rubin_df(w, b, len(z))
                low, high = interval(z.mean(), w + b + b / len(z), df, level)
                return tuple(float(np.tanh(v)) for v in (z.mean(), low, high))
            """,
        ),
        Wrong(
            "the library's R-squared, pasted in",
            """
            def pool_correlation(correlations, n, level=0.95):
                z = np.arctanh(np.sqrt(correlations**2))
                total = pooled_variances(z, np.full(len(z), (n - 3) ** -0.5))[2]
                ends = stats.norm.interval(level, z.mean(), np.sqrt(total))
                return np.tanh(np.clip([z.mean(), *ends], 0, None)) ** 2
            """,
            hint="squared correlation",
        ),
        mutate_answer(
            "a plain mean",
            CORRELATION,
            "np.tanh([z.mean(), *ends])",
            "correlations.mean(), *np.tanh(ends)",
            "correlations themselves",
        ),
        mutate_answer("left as z", CORRELATION, "np.tanh(", "np.array(", "z scale"),
        mutate_answer(
            "variance as error", CORRELATION, "1 / (n - 3)", "1 / (n - 3) ** 2", "variance of z"
        ),
        mutate_answer(
            "1.96",
            CORRELATION,
            "stats.t.interval(level, df, z.mean(), np.sqrt(w + added))",
            "z.mean() + np.array([-1.96, 1.96]) * np.sqrt(w + added)",
            "1.96 is",
        ),
    ],
    "recover": [
        Right("bisection", RECOVER),
        Right(
            "the roots of a cubic",
            """
            def recover_variances(std_error, df, m, df_complete):
                c = (1 + 2 / (df_complete + 1)) / df_complete
                lam = np.polynomial.Polynomial([0, 1])
                roots = ((lam**2 / (m - 1) - 1 / df) * (1 - lam) + c).roots()
                lam = min(root.real for root in roots if root.real > 0)
                return std_error**2 * (1 - lam), std_error**2 * lam / (1 + 1 / m)
            """,
        ),
        mutate_answer(
            "Rubin's formula always", RECOVER, "df_complete == np.inf", "True", "is finite"
        ),
        mutate_answer("no 1 + 1/m", RECOVER, "total * lam * m / (m + 1)", "total * lam", "not B"),
        mutate_answer("no root", RECOVER, " ** 0.5", "", "Take its root"),
        mutate_answer("error not squared", RECOVER, "std_error**2", "std_error", "its square"),
    ],
    "jackknife": [
        Right("masks", JACKKNIFE),
        Right(
            "all at once, and pseudo-values",
            """
            def leave_one_out(estimates, std_errors, df_complete):
                m = len(estimates)
                rows = (np.arange(1, m)[:, None] + np.arange(m)) % m
                w, b, t = pooled_variances(estimates[rows], std_errors[rows])
                df = barnard_rubin_df(w, b, m - 1, df_complete)
                return stats.f.sf(pooled_estimate(estimates[rows]) ** 2 / t, 1, df)

            def jackknife_error(values):
                return stats.sem((len(values) - 1) * values)
            """,
        ),
        mutate_answer(
            "the slides' one tail", JACKKNIFE, "2 * (1 - stats", "(1 - stats", "one-sided"
        ),
        mutate_answer("no absolute value", JACKKNIFE, "abs(", "(", "absolute value"),
        mutate_answer("df from m", JACKKNIFE, "b, m - 1,", "b, m,", "still use m"),
        mutate_answer("a plain SD", JACKKNIFE, "np.sqrt(len(values) - 1) * ", "", "scales it up"),
        Wrong(
            "the library's Monte Carlo error",
            JACKKNIFE
            + """
def jackknife_error(values):
    return mk.pool_estimates(values, values**2).monte_carlo_error().iloc[0, 0]
""",
            hint="pool_estimates",
        ),
    ],
    "audit": [
        Right("as asked", AUDIT),
        Right(
            "other spelling",
            AUDIT + 'required_m = 74; reported_df = "barnard-rubin"',
        ),
        mutate_answer("the proportion of values", AUDIT, "0.6", "0.04", "not of the variance"),
        mutate_answer("no root", AUDIT, "0.6", "0.36", "take the root"),
        mutate_answer("the variance's cv", AUDIT, "0.21", "0.42", "(b)"),
        mutate_answer("100 times lambda", AUDIT, "73", "60", "(c)"),
        mutate_answer("large-sample df", AUDIT, '"Barnard-Rubin"', '"Rubin"', "(d)"),
    ],
}
