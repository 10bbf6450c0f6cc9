"""Right and wrong answers to homework 4. Most wrong ones are a right one with a single error."""

from missingkit.course.checks import Right, Wrong, mutate_answer


def build_dict_cell(name, answers, **changes):
    return f"{name} = {answers | changes!r}"


POSTERIOR = """
def draw_posterior(y, x, m, rng):
    n, p = x.shape
    q, r = np.linalg.qr(x)
    beta = np.linalg.solve(r, q.T @ y)
    rss = np.sum((y - x @ beta) ** 2)
    variances = rss / rng.gamma((n - p) / 2, 2, m)
    noise = np.linalg.solve(r, rng.standard_normal((p, m)))
    return beta + (noise * np.sqrt(variances)).T, variances**0.5
"""

DISTANCE = """
def compute_donor_probabilities(fitted, prediction, power):
    weights = 1 / np.maximum(np.abs(fitted - prediction), 1e-12) ** power
    return weights / weights.sum(axis=-1, keepdims=True)

def impute_by_distance(y, x_observed, x_missing, power, m, rng):
    beta_hat = np.linalg.solve(x_observed.T @ x_observed, x_observed.T @ y)
    betas = draw_posterior(y, x_observed, m, rng)[0]
    probs = compute_donor_probabilities(
        x_observed @ beta_hat, (betas @ x_missing.T)[..., None], power
    )
    return y[np.argmax(probs / rng.exponential(size=probs.shape), axis=-1)]
"""

ITERATION = """
def run_iteration(dataset, mask, predictors, method, rng):
    new = dataset.copy()
    for column in mask[list(predictors)].sum().sort_values().index:
        x = new[predictors[column]].assign(one=1.0).to_numpy()
        y, missing = new[column].to_numpy(copy=True), mask[column].to_numpy()
        observed = ~missing
        y[missing] = method(y[observed], x[observed], x[missing], rng)
        new[column] = y
    return new
"""

PASSIVE = """
def impute_with_bmi(data, method, iterations, rng):
    names, mask = list(data.columns), data.isna().to_numpy()
    values = np.where(mask, data.mean(), data)
    w, h = names.index("weight"), names.index("height")
    order = np.argsort(mask.sum(axis=0))
    for _ in range(iterations):
        for j in order:
            bmi = values[:, w] / (values[:, h] / 100) ** 2
            x = np.column_stack([np.ones(len(values)), np.delete(values, j, axis=1)])
            if j not in (w, h):
                x = np.column_stack([x, bmi])
            rows = mask[:, j]
            if rows.any():
                values[rows, j] = method(values[~rows, j], x[~rows], x[rows], rng)
    result = pd.DataFrame(values, data.index, names)
    result.insert(0, "bmi", 1e4 * values[:, w] / values[:, h] ** 2)
    return result
"""

COMPARISON = {"a": 0, "b": "toward zero", "c": "held-out values", "d": 1}

DIAGNOSIS = {"a": "slow mixing", "b": ["more iterations", "passive imputation"], "c": "neither"}

ANSWERS = {
    "posterior": [
        Right("QR and a gamma", POSTERIOR),
        Right(
            "beta first, from its t distribution",
            """
            from scipy import stats

            def draw_posterior(y, x, m, rng):
                n, p = x.shape
                beta, (rss,), _, _ = np.linalg.lstsq(x, y)
                shape = rss / (n - p) * np.linalg.inv(x.T @ x)
                betas = stats.multivariate_t(beta, shape, n - p).rvs(m, random_state=rng)
                squares = ((y - betas @ x.T) ** 2).sum(axis=1)
                return [betas, np.sqrt(squares / rng.chisquare(n, m))]
            """,
        ),
        mutate_answer("n degrees of freedom", POSTERIOR, "(n - p) / 2", "n / 2", "n - p"),
        mutate_answer("variances", POSTERIOR, "variances**0.5", "variances", "variances"),
        mutate_answer("beta not drawn", POSTERIOR, "noise * ", "0 * noise * ", "beta never varies"),
        mutate_answer(
            "beta drawn with the estimated sigma",
            POSTERIOR,
            "np.sqrt(variances)",
            "np.sqrt(rss / (n - p))",
            "own sigma",
        ),
        mutate_answer(
            "independent coefficients",
            POSTERIOR,
            "np.linalg.solve(r, rng.standard_normal((p, m)))",
            "rng.normal(0, np.diag(np.linalg.inv(x.T @ x)) ** 0.5, (m, p)).T",
            "whole inverse",
        ),
        mutate_answer(
            "np.random", POSTERIOR, "rng.", "np.random.", "equal generators", fails_self_check=True
        ),
        mutate_answer(
            "sigmas cycled",
            POSTERIOR,
            "rng.gamma((n - p) / 2, 2, m)",
            "np.resize(rng.gamma((n - p) / 2, 2, 100), m)",
            "not independent",
            fails_self_check=True,
        ),
        mutate_answer(
            "sigmas sorted",
            POSTERIOR,
            "rng.gamma((n - p) / 2, 2, m)",
            "np.sort(rng.gamma((n - p) / 2, 2, m))",
            "not independent",
        ),
        mutate_answer("always 3 coefficients", POSTERIOR, "(n - p) / 2", "(n - 3) / 2", "n - p"),
    ],
    "distance": [
        Right("a floor, and a race of exponentials", DISTANCE),
        Right(
            "ratios, and cumulative probabilities",
            """
            def compute_donor_probabilities(fitted, prediction, power):
                d = [abs(value - prediction) for value in fitted]
                least = min(d)
                weights = [1.0 if each == least else (least / each) ** power for each in d]
                total = sum(weights)
                return [weight / total for weight in weights]

            def impute_by_distance(y, x_observed, x_missing, power, m, rng):
                fitted = x_observed @ np.linalg.pinv(x_observed) @ y
                predicted = draw_posterior(y, x_observed, m, rng)[0] @ x_missing.T
                sums = np.cumsum(abs(predicted[..., None] - fitted) ** -power, axis=-1)
                uniforms = rng.random((*predicted.shape, 1)) * sums[..., -1:]
                return y[(sums < uniforms).sum(axis=-1)]
            """,
        ),
        mutate_answer(
            "the lecture's five nearest",
            DISTANCE,
            "1 / np.maximum(np.abs(fitted - prediction), 1e-12) ** power",
            "np.abs(fitted - prediction).argsort().argsort() < 5",
            "five nearest",
        ),
        mutate_answer("far rows favored", DISTANCE, "** power", "** -power", "power is negative"),
        mutate_answer("zero distances", DISTANCE, "1e-12", "0", "distance of zero"),
        mutate_answer(
            "no drawn beta",
            DISTANCE,
            "draw_posterior(y, x_observed, m, rng)[0]",
            "np.tile(beta_hat, (m, 1))",
            "new draw of beta",
        ),
        mutate_answer(
            "the drawn beta on both sides",
            DISTANCE,
            "x_observed @ beta_hat,",
            "(betas @ x_observed.T)[:, None],",
            "observed rows with the estimate",
        ),
        mutate_answer(
            "a beta for each missing value",
            DISTANCE,
            "(betas @ x_missing.T)",
            "np.column_stack([draw_posterior(y, x_observed, m, rng)[0] @ x for x in x_missing])",
            "new beta for each missing value",
            fails_self_check=True,
        ),
        mutate_answer(
            "one random number for each imputation",
            DISTANCE,
            "np.argmax(probs / rng.exponential(size=probs.shape), axis=-1)",
            "(probs.cumsum(axis=-1) < rng.random((m, 1, 1))).sum(axis=-1)",
            "One random number",
            fails_self_check=True,
        ),
        mutate_answer("always a power of 2", DISTANCE, "None], power", "None], 2", "`power`"),
    ],
    "sweep": [
        Right("whole columns, with the ones last", ITERATION),
        Right(
            "by labels, in pandas",
            """
            def run_iteration(dataset, mask, predictors, method, rng):
                work = dataset.assign(ones=1.0)
                for _, column in sorted((mask[name].sum(), name) for name in predictors):
                    observed, incomplete = work[~mask[column]], work[mask[column]]
                    names = ["ones", *predictors[column]]
                    y = observed[column].values
                    values = method(y, observed[names].values, incomplete[names].values, rng)
                    work.update(pd.Series(values, incomplete.index, name=column))
                return work.drop(columns="ones")
            """,
        ),
        mutate_answer(
            "the lecture's iteration, from all the columns",
            ITERATION,
            "new[predictors[column]]",
            "new.drop(columns=column)",
            "all the other columns",
        ),
        mutate_answer("the order given", ITERATION, ".sort_values()", "", "order given"),
        mutate_answer("old values", ITERATION, "x = new[", "x = dataset[", "old dataset"),
        mutate_answer(
            "fitted to all rows", ITERATION, "~missing", "slice(None)", "really observed"
        ),
        mutate_answer("no ones", ITERATION, ".assign(one=1.0)", "", "column of ones"),
        mutate_answer("in place", ITERATION, "dataset.copy()", "dataset", "Work on a copy"),
        Right(
            "a spawned generator for each column",
            ITERATION.replace("], rng)", "], rng=rng.spawn(1)[0])"),
        ),
        mutate_answer(
            "one call for each missing value",
            ITERATION,
            "method(y[observed], x[observed], x[missing], rng)",
            "[method(y[observed], x[observed], row[None], rng)[0] for row in x[missing]]",
            "once for each column",
        ),
        mutate_answer(
            "no generator",
            ITERATION,
            "x[missing], rng",
            "x[missing], None",
            "Pass `rng`",
            fails_self_check=True,
        ),
    ],
    "passive": [
        Right("arrays", PASSIVE),
        Right(
            "a plan of predictors",
            """
            def impute_with_bmi(data, method, iterations, rng):
                dataset = data.fillna(data.mean())
                dataset["bmi"] = dataset.weight / dataset.height**2 * 10_000
                mask = data.isna().assign(bmi=False)
                plan = {n: list(dataset.columns.drop(n)) for n in data if mask[n].any()}
                for name in {"weight", "height"} & set(plan):
                    plan[name].remove("bmi")
                for name in sorted(plan, key=lambda name: -data[name].count()) * iterations:
                    dataset = run_iteration(dataset, mask, {name: plan[name]}, method, rng)
                    dataset["bmi"] = dataset.weight / dataset.height**2 * 10_000
                return dataset
            """,
        ),
        mutate_answer(
            "the lecture's loop: all predict all", PASSIVE, "j not in (w, h)", "True", "own last"
        ),
        mutate_answer("bmi only at the end", PASSIVE, "j not in (w, h)", "False", "never use bmi"),
        mutate_answer(
            "bmi once an iteration",
            PASSIVE,
            "bmi = values[:, w]",
            "bmi = bmi if j != order[0] else values[:, w]",
            "out of date",
        ),
        mutate_answer("height in cm", PASSIVE, "1e4 * ", "", "Divide it by 100"),
        Wrong(
            "the library",
            """
            def impute_with_bmi(data, method, iterations, rng):
                dataset = mk.impute(data, m=1, iterations=iterations, seed=rng)[0]
                return dataset.assign(bmi=dataset.weight / (dataset.height / 100) ** 2)
            """,
            hint="impute",
        ),
        mutate_answer(
            "always 3 iterations", PASSIVE, "range(iterations)", "range(3)", "number of iterations"
        ),
        mutate_answer(
            "one seed for every iteration",
            PASSIVE,
            "for _ in range(iterations):",
            "for rng in map(np.random.default_rng, [rng.integers(2**32)] * iterations):",
            "same random numbers",
        ),
    ],
    "comparison": [
        Right("the options as written", build_dict_cell("comparison", COMPARISON)),
        Right(
            "other spellings",
            build_dict_cell("comparison", COMPARISON, a=0.0, b="Toward  zero", d=1.0),
        ),
        Wrong(
            "a positive B",
            build_dict_cell("comparison", COMPARISON, a=0.05),
            hint="never uses `rng`",
        ),
        Wrong(
            "no bias",
            build_dict_cell("comparison", COMPARISON, b="not at all"),
            hint="wrong people",
        ),
        Wrong(
            "a steeper slope",
            build_dict_cell("comparison", COMPARISON, b="away from zero"),
            hint="correlation with hip",
        ),
        Wrong(
            "traces", build_dict_cell("comparison", COMPARISON, c="trace plots"), hint="bad model"
        ),
        Wrong(
            "densities",
            build_dict_cell("comparison", COMPARISON, c="density plots"),
            hint="one column",
        ),
        Wrong(
            "five donors", build_dict_cell("comparison", COMPARISON, d=5), hint="lecture's default"
        ),
        Wrong("one part only", "comparison = {'a': 0}", hint="has no key", fails_self_check=True),
    ],
    "diagnosis": [
        Right("the options as written", build_dict_cell("diagnosis", DIAGNOSIS)),
        Right(
            "other spellings",
            build_dict_cell(
                "diagnosis", DIAGNOSIS, a="Slow mixing", b=["passive imputation", "more iterations"]
            ),
        ),
        Wrong(
            "good mixing",
            build_dict_cell("diagnosis", DIAGNOSIS, a="good mixing"),
            hint="cross each other",
        ),
        Wrong(
            "more chains",
            build_dict_cell(
                "diagnosis",
                DIAGNOSIS,
                b=["more imputations", "more iterations", "passive imputation"],
            ),
            hint="more chains",
        ),
        Wrong(
            "one remedy",
            build_dict_cell("diagnosis", DIAGNOSIS, b=["passive imputation"]),
            hint="every option",
        ),
        Wrong(
            "MAR confirmed",
            build_dict_cell("diagnosis", DIAGNOSIS, c="against"),
            hint="cannot test",
        ),
        Wrong(
            "one part only",
            "diagnosis = {'a': 'slow mixing'}",
            hint="has no key",
            fails_self_check=True,
        ),
    ],
}
