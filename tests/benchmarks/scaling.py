"""CPU time and peak memory of the library's public interface, and their growth with the input.

python -m tests.benchmarks.scaling [REGEX] [--rows N] [--profile SCENARIO]

Each job runs on a small dataset and a real one (both with m = 5), on one of the usual size,
and on one that is ten times as large along each axis that the job lists.
A cell gives seconds of CPU time / MB of peak memory, of which about 10 MB is the measurement's.
"!" flags growth of over twice 10 ** exponent, where the exponent is what the job needs.
Each measurement runs in a forked process, so this needs Linux.
"""

import argparse
import cProfile
import inspect
import io
import multiprocessing
import pstats
import re
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

import missingkit as mk
from missingkit._utils.progress import hide_progress
from missingkit.plots.diagrams import draw_graph
from missingkit.plots.sliders import add_sliders
from tests.benchmarks.workloads import SAMPLER_OPTIONS, Workload

AXES = ["rows", "columns", "levels", "clusters", "m"]
TIMEOUT_SECONDS = 90
MIN_COST = np.array([0.03, 10])  # smaller times and sizes are mostly measurement noise

# The exponent of the cost in each axis. A regression is quadratic in its terms, and chained
# equations fit one for each column.
CONSTANT: dict[str, int] = {}
DATASET = {"rows": 1, "columns": 1}
DATASETS = DATASET | {"levels": 1, "m": 1}
REGRESSION = {"rows": 1, "columns": 2, "levels": 2}
REGRESSIONS = REGRESSION | {"m": 1}
CHAINS = REGRESSIONS | {"columns": 3}
TERMS = {"columns": 1, "m": 1}
CLUSTERS = {"clusters": 1}
NORMAL = {"rows": 1, "columns": 3}

MIXED_FORMULA = "y ~ x0 + g + (1 + x0 | cluster)"
COX_FORMULA = "Surv(time, event) ~ x0 + b + g"
STAN_PROGRAM = "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }"


def impute_with(*extra_columns, **options):
    return lambda select_columns, m: mk.impute(select_columns(*extra_columns), m, seed=1, **options)


def fit_with(template, family="gaussian", **options):
    return lambda imp, terms: imp.fit(template.format(terms), family, **options).summary()


def fit_joint_with(incomplete, template="y ~ {} + b + g", family="gaussian", **options):
    def fit_joint(delete_values, terms):
        data, formula = delete_values(incomplete), template.format(terms)
        return mk.fit_joint(formula, data, family, **options, **SAMPLER_OPTIONS)

    return fit_joint


def export_as(suffix):
    return lambda description, directory: mk.export_table(description, directory / f"t.{suffix}")


def run_simulation(data, formula, m):
    methods = {"listwise": lambda sample, rng: mk.complete_cases(formula, sample)}
    return mk.simulate(lambda rng: data, methods, {"b": 1.0}, 5 * m, seed=1).summary()


# fmt: off
# A job's parameters name the attributes of Workload that it takes. Preparing them is not timed.
JOBS = {
    "load_dataset": (CONSTANT, lambda: mk.load_dataset("slid")),
    "patterns": (DATASET, lambda data: mk.patterns(data)),
    "ampute": (DATASET, lambda full, predictors: mk.ampute(full, predictors, 0.3, "MNAR")),
    "em": (NORMAL, lambda numeric: mk.em(numeric)),
    "little_test": (NORMAL, lambda numeric: mk.little_test(numeric)),
    "fit_fiml": (NORMAL, lambda numeric, terms: mk.fit_fiml(f"y ~ {terms}", numeric).summary()),
    "simulate": (REGRESSIONS, run_simulation),
    **{
        f"impute {method}": (CHAINS, impute_with(method=method))
        for method in ["auto", "pmm", "lrd", "adaptive", "norm", "norm_boot", "mean", "cart"]
    },
    "impute random_forest": (CHAINS, impute_with(method="random_forest", iterations=2)),
    "impute poisson": (CHAINS, lambda select_columns, m: mk.impute(
        mk.ampute(select_columns("count"), "count", 0.001), m, {"count": "poisson"})),
    "impute ordinal": (CHAINS, lambda data, m: mk.impute(
        data.assign(g=data["g"].cat.as_ordered()), m, {"g": "ordinal"}, seed=1)),
    "impute bounds": (CHAINS, impute_with(method="norm", bounds={"y": (0, None)})),
    "impute delta": (CHAINS, impute_with(delta={"y": 1})),
    "impute derived": (CHAINS, impute_with(derived={"ratio": "x0 / x1"})),
    "impute skip_rules": (CHAINS, lambda data, m: mk.impute(
        data.assign(y=data["y"].where(data["b"] != 0, 0)), m, skip_rules={"y": ("b == 0", 0)})),
    "impute by": (CHAINS, impute_with("event", by="event")),
    "impute weights": (CHAINS, impute_with("w", weights="w")),
    "impute cluster": (CHAINS | CLUSTERS, impute_with("cluster", cluster="cluster")),
    "impute formula": (CHAINS, impute_with(formula="y ~ x0 * b + np.log(x1) + g")),
    "impute formula mixed": (CHAINS | CLUSTERS, impute_with("cluster", formula=MIXED_FORMULA)),
    "impute formula cox": (CHAINS, impute_with("time", "event", formula=COX_FORMULA, family="cox")),
    "impute_longitudinal": (NORMAL | {"m": 1}, lambda trial, predictors, m: mk.impute_longitudinal(
        trial, predictors, "b", ["y"], reference=0, strategy="jump_to_reference", m=m)),
    "ChainedImputer.fit": (REGRESSION | NORMAL, lambda data: mk.ChainedImputer(seed=1).fit(data)),
    "ChainedImputer.transform": (REGRESSION, lambda imputer, data: imputer.transform(data)),
    "Imputations.transform": (CHAINS, lambda default_imp, data: default_imp.transform(data)),
    "Imputations.convergence": (TERMS, lambda default_imp: default_imp.convergence()),
    "Imputations.traces": (TERMS, lambda default_imp: default_imp.traces),
    "Imputations.summary": (DATASETS, lambda imp: (imp.summary(), str(imp))),
    "Imputations iteration": (DATASETS, lambda imp: sum(map(len, imp))),
    "Imputations.values": (DATASETS, lambda imp: imp.values("y")),
    "Imputations.assign": (DATASETS, lambda imp: imp.assign(high=lambda d: d["y"] > 10)),
    "Imputations.query": (DATASETS, lambda imp: imp.query("x0 > 9.5").fit("y ~ b")),
    "Imputations.describe": (DATASETS, lambda imp: imp.describe()),
    "Imputations.describe by": (DATASETS, lambda imp: imp.describe(by="g")),
    "Imputations.to_csv": (DATASETS, lambda imp, directory: imp.to_csv(directory / "saved.csv")),
    "read_imputations": (DATASETS, lambda csv_path: mk.read_imputations(csv_path)),
    "Imputations.fit gaussian": (REGRESSIONS, fit_with("y ~ {} + g")),
    "Imputations.fit spline": (REGRESSIONS, fit_with("y ~ {} + bs(w, df=4):b + np.log(x0) * g")),
    "Imputations.fit binomial": (REGRESSIONS, fit_with("b ~ {} + g", "binomial")),
    **{
        f"Imputations.fit {family}": (REGRESSIONS, fit_with(template, family))
        for family, template in {
            "poisson": "count ~ {} + g", "negative_binomial": "count ~ {} + g",
            "multinomial": "g ~ {}", "ordinal": "count ~ {} + g", "cox": COX_FORMULA + " + {}",
        }.items()
    },
    "Imputations.fit HC3": (REGRESSIONS, fit_with("y ~ {} + g", weights="w", cov_type="HC3")),
    "Imputations.fit cluster": (REGRESSIONS | CLUSTERS,
        fit_with("y ~ {} + g", cov_type="cluster", groups="cluster")),
    "Imputations.fit mixed": (REGRESSIONS | CLUSTERS, fit_with(MIXED_FORMULA + " + {}")),
    "complete_cases": (REGRESSION, lambda formula, data: str(mk.complete_cases(formula, data))),
    "complete_cases mixed": (REGRESSION | CLUSTERS,
        lambda extended: mk.complete_cases(MIXED_FORMULA, extended)),
    "pool OLS": (REGRESSIONS, lambda ols_fits: mk.pool(ols_fits)),
    "pool Logit": (REGRESSIONS, lambda logit_fits: mk.pool(logit_fits)),
    "pool_estimates": ({"rows": 1, "m": 1}, lambda rows, m: mk.pool_estimates(
        *np.random.default_rng(1).random((2, m, rows // 20))).summary()),
    **{
        f"compare {method}": (REGRESSIONS, partial(
            lambda method, fit, reduced: mk.compare(fit, reduced, method), method))
        for method in ["D1", "D2", "D3"]
    },
    "Pooled summaries": (TERMS, lambda fit: (
        str(fit), fit.monte_carlo_error(), fit.imputations_needed(), fit.r_squared(),
        fit.estimates, fit.variances)),
    "Pooled.odds_ratios": (TERMS, lambda logistic: logistic.odds_ratios()),
    "Pooled.estimate_contrast": (TERMS, lambda fit, predictors: fit.estimate_contrast(predictors)),
    "Pooled.predict": (REGRESSIONS, lambda logistic, full: logistic.predict(full).summary()),
    "Pooled.predict multinomial": (REGRESSIONS,
        lambda multinomial, full: multinomial.predict(full).summary()),
    "Pooled.estimate_marginal_effects": (REGRESSIONS,
        lambda logistic: logistic.estimate_marginal_effects()),
    "Pooled.estimate_marginal_effects multinomial": (REGRESSIONS,
        lambda multinomial: multinomial.estimate_marginal_effects()),
    "tipping_point": (CHAINS, lambda data, formula, m: mk.tipping_point(
        data, formula, "b", "y", range(5), seed=1, m=m)),
    "side_by_side": (TERMS, lambda fits: mk.side_by_side(fits)),
    "methods_paragraph": (DATASETS, lambda imp, fit: mk.methods_paragraph(imp, fit)),
    **{f"export_table {x}": (REGRESSION, export_as(x)) for x in ["html", "tex", "csv"]},
    "fit_joint outcome": (REGRESSION, fit_joint_with("y")),
    "fit_joint continuous": (REGRESSION, fit_joint_with("x0")),
    "fit_joint categorical": (REGRESSION, fit_joint_with("g")),
    "fit_joint binomial": (REGRESSION, fit_joint_with("b", "b ~ {} + g", "binomial")),
    "fit_joint selection": (REGRESSION, fit_joint_with("y", selection=mk.Selection(0.2, 0.1))),
    "fit_joint mixed": (REGRESSION | CLUSTERS, fit_joint_with("y", "y ~ {} + g + (1 | cluster)")),
    "fit_bayes_mi": (REGRESSIONS, lambda formula, imp: mk.fit_bayes_mi(formula, imp, seed=1)),
    "Posterior summaries": (DATASETS, lambda stacked_posterior: (
        str(stacked_posterior), stacked_posterior.draws, stacked_posterior.diagnostics(),
        stacked_posterior.to_arviz())),
    "Posterior.missing": (DATASET, lambda posterior: posterior.missing()),
    "Posterior.outcomes": (DATASET, lambda posterior: posterior.outcomes(filled=True)),
    "Posterior.probabilities": ({"rows": 1, "levels": 1}, lambda discrete_posterior: (
        discrete_posterior.probabilities(), discrete_posterior.missing())),
    "Posterior.predictive": (DATASETS, lambda stacked_posterior: stacked_posterior.predictive()),
    "Posterior.to_imputations": (DATASET, lambda posterior, m: posterior.to_imputations(m)),
    "run_stan": ({"rows": 1}, lambda full: mk.run_stan(
        STAN_PROGRAM, {"N": len(full), "y": full["y"]}, seed=1)),
    "StanFit.summary": ({"rows": 1}, lambda stan_fit: stan_fit.summary()),
    "stan_file": (CONSTANT, lambda: mk.stan_file("joint")),
    "plot_patterns": (DATASET, lambda data: mk.plot_patterns(data)),
    "plot_chains": (TERMS, lambda default_imp: mk.plot_chains(default_imp)),
    "plot_imputed numeric": (DATASETS, lambda imp: mk.plot_imputed(imp, "y")),
    "plot_imputed levels": (DATASETS, lambda imp: mk.plot_imputed(imp, "g")),
    "plot_imputed against": (DATASETS, lambda imp: mk.plot_imputed(imp, "y", "x0")),
    "plot_forest": (TERMS, lambda fits: mk.plot_forest(fits)),
    "plot_tipping_point": (CONSTANT, lambda tipping: mk.plot_tipping_point(tipping)),
    "plot_traces": (DATASET, lambda posterior: mk.plot_traces(posterior)),
    "plot_missing_values": (DATASET, lambda posterior: mk.plot_missing_values(posterior)),
    "plot_predictive": (DATASET, lambda posterior: mk.plot_predictive(posterior)),
    "draw_graph": ({"columns": 1}, lambda predictors: draw_graph(
        {x: divmod(i, 7) for i, x in enumerate(predictors)}, pairwise(predictors))),
    "add_sliders": (CONSTANT, lambda: add_sliders(x=range(9))(lambda x: plt.plot([0, x]))),
}
# fmt: on
WORKLOADS = {}


def prepare_job(name, scenario):
    """Return the job as a function of no arguments that also renders its figures."""
    function = JOBS[name][1]
    arguments = [getattr(WORKLOADS[scenario], x) for x in inspect.signature(function).parameters]

    def run_job():
        with redirect_stdout(io.StringIO()):
            function(*arguments)
        for number in plt.get_fignums():
            plt.figure(number).savefig(io.BytesIO())
        plt.close("all")

    return run_job


def measure_cost(name, scenario):
    """Return the job's CPU seconds and the increase of this process's peak memory, in MB."""
    resource.setrlimit(resource.RLIMIT_CPU, (TIMEOUT_SECONDS, TIMEOUT_SECONDS))
    run_job = prepare_job(name, scenario)

    def read_usage():
        peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return np.array([time.process_time(), peak_kilobytes / 1024])

    before = read_usage()
    run_job()
    return read_usage() - before


def measure_row(name):
    """Yield the table's cell for each scenario."""
    exponents, usual_cost = JOBS[name][0], np.full(2, np.inf)
    for scenario in WORKLOADS:
        if scenario in AXES and scenario not in exponents:
            yield ""
            continue
        try:
            run_job = prepare_job(name, scenario)  # the forked process inherits the inputs
            if scenario == "small":
                run_job()  # and the lazily imported modules
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as executor:
                cost = executor.submit(measure_cost, name, scenario).result()
        except BrokenProcessPool:
            yield f"over {TIMEOUT_SECONDS} s, or out of memory !"
        except ValueError as error:
            yield f"refused: {str(error)[:120]} !"
        else:
            if scenario == "usual":
                usual_cost = np.maximum(cost, MIN_COST)
            is_flagged = scenario in AXES and any(cost > 2 * usual_cost * 10 ** exponents[scenario])
            yield f"{cost[0]:.2f} / {cost[1]:.0f}" + " !" * is_flagged


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="selects jobs by name")
    parser.add_argument("--rows", type=int, default=Workload.rows, help="the usual row count")
    parser.add_argument("--profile", choices=["small", "real", "usual", *AXES])
    arguments = parser.parse_args()
    usual = Workload(arguments.rows)
    WORKLOADS.update(small=Workload(200, m=5), real=Workload(m=5, is_real=True), usual=usual)
    WORKLOADS.update({axis: replace(usual, **{axis: 10 * getattr(usual, axis)}) for axis in AXES})
    names = [name for name in JOBS if re.search(arguments.pattern, name)]
    if arguments.profile:
        for name in names:
            prepare_job(name, "small")()
            profiler = cProfile.Profile(time.process_time)
            profiler.runcall(prepare_job(name, arguments.profile))
            pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(30)
        return
    print(f"| Job | {' | '.join(f'{x} x 10' if x in AXES else x for x in WORKLOADS)} |")
    print("|---|" + "--:|" * len(WORKLOADS))
    for name in names:
        print(f"| {name} | {' | '.join(measure_row(name))} |", flush=True)
    timed = {re.split(r"[ .]", name)[0] for name in JOBS}
    print("\nNot timed separately:", ", ".join(sorted(set(mk.__all__) - timed)))


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    with hide_progress(), threadpool_limits(1):
        main()
