"""The Stan fits' ESS per second of CPU time, beside another installation of missingkit.

python -m tests.benchmarks.stan_baseline BASELINE_PYTHON [name filter]

Each fit runs in a new process, after a small fit that loads the modules and translates the program.
"Max z" is the largest difference of posterior means, in Monte Carlo standard errors, and "SD ratio"
is the ratio of posterior SDs that is furthest from 1.
"""

import io
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import missingkit as mk
from tests.support.bayes.datasets import simulate_data

FORMULA = "y ~ x * w + b + g"
ROW_COUNT = 5000
LEVEL_COUNTS = 3, 10, 30
LEVEL_ROW_COUNT = 1000


def prepare_joint(incomplete, row_count, selection=None):
    data = simulate_data(row_count, "gaussian", incomplete, proportion=0.3)
    return partial(mk.fit_joint, FORMULA, data, selection=selection, seed=1)


def prepare_bayes_mi(family, row_count):
    """Impute by a custom method, so that both installations fit the same completed datasets."""

    def draw_by_regression(y, x_observed, x_missing, rng):
        X, X_missing = (np.insert(x, 0, 1, axis=1) for x in (x_observed, x_missing))
        beta = np.linalg.lstsq(X, y)[0]
        return shared_rng.normal(X_missing @ beta, np.std(y - X @ beta))

    shared_rng = np.random.default_rng(1)
    data = simulate_data(row_count, family, "x", proportion=0.3)
    imp = mk.impute(data, m=20 if row_count == ROW_COUNT else 2, method=draw_by_regression)
    return partial(mk.fit_bayes_mi, FORMULA, imp, family, seed=1)


def prepare_levels(level_count, row_count):
    rng = np.random.default_rng(0)
    data = simulate_data(min(row_count, LEVEL_ROW_COUNT))
    codes = rng.integers(level_count if row_count == ROW_COUNT else 2, size=len(data))
    g = pd.Series(codes).map("level {}".format).mask(rng.random(len(data)) < 0.3)
    return partial(mk.fit_joint, FORMULA, data.assign(g=g, y=data["y"] + codes % 2 / 2), seed=1)


COMPARED_JOBS = {
    "Incomplete binary predictor": partial(prepare_joint, "b"),
    "Incomplete three-level predictor": partial(prepare_joint, "g"),
    "Logistic Bayes MI, m = 20": partial(prepare_bayes_mi, "binomial"),
    "Poisson Bayes MI, m = 20": partial(prepare_bayes_mi, "poisson"),
    "Selection with a prior": partial(prepare_joint, "y", selection=mk.Selection(0.5, 0.3)),
}
LEVEL_JOBS = {f"{count} levels": partial(prepare_levels, count) for count in LEVEL_COUNTS}


def print_summary(name):
    """Run the job ``name`` in this process, and print its summary and CPU time as CSV."""
    prepare = (COMPARED_JOBS | LEVEL_JOBS)[name]
    prepare(100)().summary()
    fit = prepare(ROW_COUNT)
    start = time.process_time()
    posterior = fit()
    summary = posterior.summary().assign(seconds=time.process_time() - start)
    # Both installations fit the same imputations, so the error between them does not count.
    summary["mcse"] = summary["sd"] / np.sqrt(summary["ess"] * len(posterior.diagnostics()))
    print(summary.to_csv())


def run_job(python, name):
    """Return the job's summary under the interpreter ``python``, and its ESS per second."""
    command = [python, "-m", "tests.benchmarks.stan_baseline", "--job", name]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr)
    summary = pd.read_csv(io.StringIO(process.stdout), index_col=0)
    return summary, summary["ess"].min() / summary["seconds"].max()


def format_cost(summary):
    warning = " (with a warning)" if "warning" in summary else ""
    return f"{summary['seconds'].max():.1f} | {summary['ess'].min():.0f}{warning}"


def compare_installations(baseline_python, name_filter=""):
    print(
        f"| {ROW_COUNT:,} rows | Baseline, s | ESS | Current, s | ESS | Ratio | Max z | SD ratio |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in (name for name in COMPARED_JOBS if name_filter in name):
        baseline, baseline_rate = run_job(baseline_python, name)
        current, rate = run_job(sys.executable, name)
        z = abs(current["mean"] - baseline["mean"]) / np.hypot(current["mcse"], baseline["mcse"])
        sd_ratio = max(current["sd"] / baseline["sd"], key=lambda ratio: abs(np.log(ratio)))
        cells = f"{rate / baseline_rate:.1f}x | {z.max():.1f} | {sd_ratio:.2f}"
        print(
            f"| {name} | {format_cost(baseline)} | {format_cost(current)} | {cells} |", flush=True
        )

    print(f"\n| {LEVEL_ROW_COUNT:,} rows | Current, s | ESS | Cost of one ESS | If quadratic |")
    print("|---|--:|--:|--:|--:|")
    first_rate = None
    for count, name in zip(LEVEL_COUNTS, LEVEL_JOBS, strict=True):
        if name_filter in "levels":
            summary, rate = run_job(sys.executable, name)
            first_rate = first_rate or rate
            cells = f"{first_rate / rate:.1f} | {(count / LEVEL_COUNTS[0]) ** 2:.0f}"
            print(f"| {name} | {format_cost(summary)} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--job":
        print_summary(sys.argv[2])
    else:
        compare_installations(*sys.argv[1:])
