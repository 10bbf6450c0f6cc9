"""The Bayesian fits beside the height and weight lecture's method, written plainly for CmdStanPy.

python -m tests.benchmarks.stan_speed [lecture] [models]

The baseline needs CmdStan, which is downloaded if it is absent. Its compile time is left out.
"""

import logging
import subprocess
import sys
import time

import numpy as np
from cmdstanpy.utils import get_logger

import missingkit as mk
from missingkit._utils.progress import hide_progress
from missingkit.bayes.cmdstan import compiled
from missingkit.bayes.diagnostics import compute_diagnostics
from tests.support.bayes.datasets import FORMULA, build_stan_data, simulate_data

PRIORS = mk.Priors(10, 10, 10)
STARTUP_SCRIPT = f"""
import time
start = time.perf_counter()
import missingkit as mk
mk.fit_joint({FORMULA!r}, mk.load_dataset("height_weight_mar"), seed=1).summary()
print(time.perf_counter() - start)
"""
MODELS = [
    ("linear, outcome", "gaussian", "y", None),
    ("logistic, outcome", "binomial", "y", None),
    ("Poisson, outcome", "poisson", "y", None),
    ("linear, continuous predictor", "gaussian", "x", None),
    ("logistic, continuous predictor", "binomial", "x", None),
    ("linear, binary predictor", "gaussian", "b", None),
    ("linear, three-level predictor", "gaussian", "g", None),
    ("linear, all four columns", "gaussian", "yxbg", None),
    ("linear, fixed selection", "gaussian", "y", mk.Selection(0.5)),
    ("linear, selection with a prior", "gaussian", "y", mk.Selection(0.5, 0.3)),
    ("logistic, selection with a prior", "binomial", "y", mk.Selection(0.5, 0.3)),
]


def measure_call(function, *args, **options):
    start = time.perf_counter()
    result = function(*args, **options)
    return result, time.perf_counter() - start


def fit_baseline(model, data, chains, seed):
    """Fit by the lecture's method, and return the minimum ESS of the parameters."""
    stan_data, x_bar, _ = build_stan_data(data)
    fit = model.sample(stan_data, chains=chains, seed=seed, show_progress=False)
    alpha, beta, sigma = map(fit.stan_variable, ["alpha", "beta", "sigma"])
    draws = np.column_stack([alpha - beta @ x_bar, beta, sigma])
    return compute_diagnostics(draws.reshape(1, chains, -1, 5)).ess.min()


def run_joint(data, engine):
    posterior = mk.fit_joint(FORMULA, data, priors=PRIORS, seed=1, engine=engine)
    posterior.missing()
    return posterior.summary()["ess"].min()


def run_bayes_mi(imp, engine):
    posterior = mk.fit_bayes_mi(FORMULA, imp, priors=PRIORS, seed=1, engine=engine)
    posterior.summary()
    return posterior.diagnostics()["ess"].to_numpy()


def benchmark_lecture():
    model = compiled(mk.stan_file("missing_outcome").read_text("utf-8"))
    compiled(mk.stan_file("linear").read_text("utf-8"))
    get_logger().setLevel(logging.ERROR)
    data = mk.load_dataset("height_weight_mar")
    imp = mk.impute(data, m=100, method="pmm", seed=1)

    print("| Joint model, 397 missing weights | Seconds | Min ESS | ESS per second, ratio |")
    print("|---|--:|--:|--:|")
    baseline_ess, baseline = measure_call(fit_baseline, model, data, 4, 1)
    print(f"| The lecture's way | {baseline:.2f} | {baseline_ess:.0f} | 1 |")
    for engine in "embedded", "cmdstan":
        ess, seconds = measure_call(run_joint, data, engine)
        ratio = ess / seconds / (baseline_ess / baseline)
        print(f"| fit_joint, {engine} | {seconds:.2f} | {ess:.0f} | {ratio:.0f}x |")

    print("\n| Bayes MI, m = 100 | Seconds | Speed | Min ESS | Imputations with less ESS |")
    print("|---|--:|--:|--:|--:|")
    baseline_ess, baseline = measure_call(
        lambda: [fit_baseline(model, d, 2, i) for i, d in enumerate(imp)]
    )
    print(f"| The lecture's way | {baseline:.1f} | 1 | {min(baseline_ess):.0f} | |")
    for engine in "embedded", "cmdstan":
        ess, seconds = measure_call(run_bayes_mi, imp, engine)
        cells = f"{seconds:.1f} | {baseline / seconds:.1f}x | {min(ess):.0f}"
        print(f"| fit_bayes_mi, {engine} | {cells} | {np.sum(ess < baseline_ess)} |")

    first = float(subprocess.check_output([sys.executable, "-c", STARTUP_SCRIPT]))
    print(f"\nFrom `import missingkit` to the first posterior: {first:.1f} s.\n")


def benchmark_models():
    print("| y ~ x * w + b + g, missing in | 500 rows, s | Min ESS | 5,000 rows, s | Min ESS |")
    print("|---|--:|--:|--:|--:|")

    def print_row(name, fit):
        cells = []
        for n in 500, 5000:
            summary, seconds = measure_call(lambda n=n: fit(n).summary())
            cells += [
                f"{seconds:.1f}",
                f"{summary['ess'].min():.0f}" + "!" * ("warning" in summary),
            ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    formula = "y ~ x * w + b + g"
    for name, family, incomplete, selection in MODELS:

        def fit(n, family=family, incomplete=incomplete, selection=selection):
            data = simulate_data(n, family, incomplete, proportion=0.3 / len(incomplete))
            return mk.fit_joint(formula, data, family, selection=selection, seed=1)

        print_row(name, fit)
    for family in "gaussian", "binomial", "poisson":

        def fit(n, family=family):
            imp = mk.impute(simulate_data(n, family, "xbg", proportion=0.1), m=20, seed=1)
            return mk.fit_bayes_mi(formula, imp, family, seed=1)

        print_row(f"Bayes MI, {family}, m = 20", fit)


if __name__ == "__main__":
    with hide_progress():
        for part in sys.argv[1:] or ["lecture", "models"]:
            {"lecture": benchmark_lecture, "models": benchmark_models}[part]()
