"""Time imputation, from DataFrame to pooled result, against R's mice, statsmodels and scikit-learn.

Usage: python -m tests.benchmarks.imputation_speed [--rscript PATH] [--no-python-peers] [JOB ...]

All jobs run on one thread with 5 iterations and mice's default methods. Imports and reading
the data are not timed. A Python job of under 2 s is run three times, and the median is shown.
statsmodels takes no text columns, and scikit-learn has neither categories nor matching, so both
are given level codes; scikit-learn draws from a Bayesian ridge, and missingkit pools for it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

import missingkit as mk
from missingkit._utils.progress import hide_progress
from tests.benchmarks.datasets import (
    discretize_columns,
    generate_numeric_data,
    generate_small_datasets,
)

FIRST_FOUR = "x0 ~ x1 + x2 + x3"


# name: (description, table, m, formula, how many times faster than mice we aim to be)
JOBS = {
    "lecture": (
        "507 x 3, m = 100",
        lambda: mk.load_dataset("height_weight_mar"),
        *(100, "weight ~ height * sex", 20),
    ),
    "survey": (
        "7,425 x 5, mixed, m = 20",
        lambda: mk.load_dataset("slid"),
        *(20, "wages ~ education + age + sex + language", 10),
    ),
    "large": ("100,000 x 20, m = 5", lambda: generate_numeric_data(100_000, 20), 5, FIRST_FOUR, 25),
    "simulation": ("200 studies of 100 x 2, m = 5", None, 5, "y ~ x", 10),
    "wide": ("1,000 x 100, m = 5", lambda: generate_numeric_data(1000, 100), 5, FIRST_FOUR, None),
    "levels": (
        "5,000 x 8, one of 40 levels, m = 5",
        lambda: discretize_columns(generate_numeric_data(5000, 8), ["x7"], 40),
        *(5, FIRST_FOUR, None),
    ),
    "binary": (
        "20,000 x 14, ten binary, m = 5",
        lambda: discretize_columns(
            generate_numeric_data(20_000, 14), [f"x{j}" for j in range(4, 14)], 2
        ),
        *(5, FIRST_FOUR, None),
    ),
}


def run_missingkit(data, m, formula, method, /, iterations=5, **options):
    imp = mk.impute(data, m=m, method=method, iterations=iterations, seed=1, **options)
    return imp.fit(formula, options.get("family", "gaussian")).summary()


def encode_categories(data):
    text = data.select_dtypes(exclude="number").astype("category")
    return data.assign(**{c: text[c].cat.codes.where(text[c].notna()) for c in text}).astype(float)


def run_statsmodels(data, m, formula, method):
    from statsmodels.imputation.mice import MICE, MICEData

    # One long chain, with five iterations between the datasets that it keeps.
    chain = MICE(formula, sm.OLS, MICEData(encode_categories(data), k_pmm=5), n_skip=4)
    return chain.fit(n_burnin=0, n_imputations=m).conf_int()


def run_scikit_learn(data, m, formula, method):
    from sklearn.impute import IterativeImputer

    data, fits = encode_categories(data), []
    for i in range(m):
        imputer = IterativeImputer(
            max_iter=5, sample_posterior=True, skip_complete=True, random_state=i
        )
        table = pd.DataFrame(imputer.fit_transform(data), columns=data.columns)
        fits.append(sm.OLS.from_formula(formula, table).fit())
    return mk.pool(fits).summary()


def measure_seconds(function):
    def measure_once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    first = measure_once()
    return first if first > 2 else statistics.median(measure_once() for _ in range(3))


def time_job(tool, name, data, method=None):
    _, _, m, formula, _ = JOBS[name]
    if data is None:
        return measure_seconds(
            lambda: [tool(d, m, formula, method or "norm") for d in generate_small_datasets()]
        )
    return measure_seconds(lambda: tool(data, m, formula, method or "pmm"))


def time_mice(rscript, name, data):
    with tempfile.TemporaryDirectory() as directory:
        if data is not None:
            data.to_csv(Path(directory, f"{name}.csv"), index=False)
        command = [rscript, Path(__file__).with_name("mice.R"), directory, name]
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.check_output(command, text=True, env=os.environ | threads)
    return float(output.split()[-1])


def compare_implementations(names, rscript, python_peers):
    columns = ["`pmm`", "`auto`", "Until convergence"]
    columns += ["mice", *(f"Ratio, {name}" for name in columns), "statsmodels", "scikit-learn"]
    print(f"| Job | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in names:
        description, table, _, _, goal = JOBS[name]
        data = table() if table else None
        elapsed = time_job(run_missingkit, name, data)
        mice = time_mice(rscript, name, data) if rscript else None
        times = [elapsed, time_job(run_missingkit, name, data, "auto")]
        times += [time_job(partial(run_missingkit, iterations=None), name, data, "auto")]
        cells = [f"{each:.3g} s" for each in times]
        cells += [f"{mice:.3g} s", *(f"{mice / each:.0f}x" for each in times)] if mice else [""] * 4
        for peer in (run_statsmodels, run_scikit_learn):
            cells += [f"{time_job(peer, name, data):.3g} s" if python_peers and goal else ""]
        print(f"| {name}: {description} | {' | '.join(cells)} |", flush=True)


def measure_scaling():
    large, huge = generate_numeric_data(100_000, 20), generate_numeric_data(1_000_000, 20)
    base, elapsed = (time_job(run_missingkit, "large", data) for data in (large, huge))
    size = huge.memory_usage().sum()
    tracemalloc.start()
    run_missingkit(huge, 5, FIRST_FOUR, "pmm")
    peak = tracemalloc.get_traced_memory()[1] + size
    tracemalloc.stop()
    print("\n| 1,000,000 x 20, m = 5 | Measured | Goal |\n|---|--:|--:|")
    print(f"| Time | {elapsed:.1f} s, {elapsed / base:.1f}x the large job's | at most 16x |")
    print(f"| Peak memory, with the table | {peak / size:.1f}x the table | under 6x |", flush=True)


def measure_other_jobs():
    print("\n| Job, m = 5 | missingkit |\n|---|--:|")
    formula = "x0 ~ x1 * x2 + x3"
    for rows in (500, 50_000):
        data = generate_numeric_data(rows, 4)
        for family, table in (
            ("gaussian", data),
            ("binomial", discretize_columns(data, ["x0"], 2)),
        ):
            elapsed = measure_seconds(
                partial(run_missingkit, table, 5, formula, "auto", formula=formula, family=family)
            )
            print(f"| `formula=`, {family}, {rows:,} x 4 | {elapsed:.3g} s |", flush=True)
    for code in ("import pandas", "import missingkit", "from missingkit import impute"):
        elapsed = measure_seconds(partial(subprocess.check_call, [sys.executable, "-c", code]))
        print(f"| `{code}`, with Python's start-up | {elapsed:.2g} s |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "growth", "extras"])
    parser.add_argument("--rscript", help="an Rscript that has mice")
    parser.add_argument("--no-python-peers", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1), hide_progress(), warnings.catch_warnings(action="ignore"):
        compare_implementations(
            [j for j in arguments.jobs if j in JOBS],
            arguments.rscript,
            not arguments.no_python_peers,
        )
        if "growth" in arguments.jobs:
            measure_scaling()
        if "extras" in arguments.jobs:
            measure_other_jobs()
