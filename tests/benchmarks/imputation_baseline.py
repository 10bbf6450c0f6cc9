"""The wall time of ``impute`` on all cores, beside another installation of missingkit.

python -m tests.benchmarks.imputation_baseline BASELINE_PYTHON

The installations take turns, each in a new process, and the least of three times is shown.
"""

import subprocess
import sys
import timeit
import warnings
from functools import partial

import numpy as np

import missingkit as mk
from tests.benchmarks.datasets import generate_numeric_data, generate_small_datasets


def prepare_pmm(name, m, formula):
    data = mk.load_dataset(name)
    return lambda: mk.impute(data, m, "pmm", 5, seed=1).fit(formula).summary()


def prepare_studies():
    datasets = list(generate_small_datasets())
    return lambda: [mk.impute(x, 5, "pmm", seed=1).fit("y ~ x").summary() for x in datasets]


def prepare_default():
    return partial(mk.impute, generate_numeric_data(100_000, 20), m=5, seed=1)


def prepare_compatible(formula):
    data = generate_numeric_data(2000, 4)
    data["x1"] = np.exp(data["x1"] / 2)
    return partial(mk.impute, data, iterations=10, formula=formula, seed=1)


JOBS = {
    "Default, 100,000 x 20, m = 5": prepare_default,
    "`formula`, 2,000 x 4, m = 20": partial(prepare_compatible, "x0 ~ x1 * x2 + x3"),
    "The same with `np.log(x1)`": partial(prepare_compatible, "x0 ~ np.log(x1) * x2 + x3"),
    "`pmm`, lecture": partial(prepare_pmm, "height_weight_mar", 100, "weight ~ height * sex"),
    "`pmm`, survey": partial(prepare_pmm, "slid", 20, "wages ~ education + age + sex + language"),
    "`pmm`, simulation": prepare_studies,
}


def time_job(name):
    """Return the least time of the job in this process, over about three seconds of runs."""
    run_job = JOBS[name]()
    with warnings.catch_warnings(action="ignore"):
        first = timeit.timeit(run_job, number=1)
        return min(timeit.repeat(run_job, number=1, repeat=1 + int(3 / first)))


def time_process(python, name):
    command = [python, "-m", "tests.benchmarks.imputation_baseline", "--job", name]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    if sys.argv[1] == "--job":
        print(time_job(sys.argv[2]))
    else:
        print("| Job | Baseline | Current | Ratio |\n|---|--:|--:|--:|")
        for name in JOBS:
            pythons = sys.argv[1], sys.executable
            times = [[time_process(python, name) for python in pythons] for _ in range(3)]
            baseline, current = np.min(times, axis=0)
            cells = f"{baseline:.3g} s | {current:.3g} s | {baseline / current:.1f}x"
            print(f"| {name} | {cells} |", flush=True)
