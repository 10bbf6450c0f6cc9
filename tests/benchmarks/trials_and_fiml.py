"""The figures in docs/trials.md, and the coverage of fit_fiml in docs/describing.md.

Usage: python -m tests.benchmarks.trials_and_fiml [REPLICATIONS]
"""

import sys
import time
from functools import partial

import numpy as np

import missingkit as mk
from missingkit._utils.progress import hide_progress
from missingkit.imputation.longitudinal.strategies import STRATEGIES
from tests.support.reference import load_reference
from tests.support.trials import analyze_trial, generate_regression, generate_trial

MEASURES = ["bias", "bias_mcse", "coverage", "coverage_mcse"]


def print_reference_comparison():
    trial, reference = mk.load_dataset("beat_the_blues"), load_reference("reference_based")
    visits = ["bdi_2m", "bdi_4m", "bdi_6m", "bdi_8m"]
    for strategy in STRATEGIES:
        for m in (20_000, 500):
            start = time.process_time()
            imp = mk.impute_longitudinal(
                trial,
                visits,
                "treatment",
                "bdi_pre",
                reference="TAU",
                strategy=strategy,
                m=m,
                seed=1,
            )
            row = imp.fit("bdi_8m ~ treatment + bdi_pre").summary().iloc[1]
            seconds = time.process_time() - start
            print(f"{strategy}, m={m}: {row.estimate:.3f} ({row.std_error:.3f}), {seconds:.3f} s")
        print("  rbmi:", reference[strategy])


def print_scaling():
    for row_count in (10_000, 100_000):
        rng = np.random.default_rng(1)
        data, start = generate_trial(rng, row_count), time.process_time()
        analyze_trial(data, rng, "jump_to_reference")
        print(f"{row_count:,} patients with gaps, m=20: {time.process_time() - start:.2f} s")


def print_trial_calibration(replications):
    study = mk.simulate(
        generate_trial, {"mar": analyze_trial}, {"treated": 1}, replications, seed=1
    )
    print(study.summary()[MEASURES].round(3))
    for strategy in STRATEGIES:
        rng = np.random.default_rng(2)
        fits = [analyze_trial(generate_trial(rng), rng, strategy) for _ in range(replications)]
        rows = np.array([fit.summary().loc["treated", ["estimate", "std_error"]] for fit in fits])
        print(
            f"{strategy}: mean {rows[:, 0].mean():.3f}, Rubin's SE {rows[:, 1].mean():.3f}, "
            f"SD of the estimates {rows[:, 0].std(ddof=1):.3f}"
        )


def print_fiml_calibration(replications):
    methods = {"fiml": lambda data, rng: mk.fit_fiml("y ~ x", data, ["auxiliary"])}
    for row_count in (50, 200):
        generate = partial(generate_regression, row_count=row_count)
        study = mk.simulate(generate, methods, {"Intercept": 1, "x": 1}, replications, seed=1)
        print(f"{row_count} rows", study.summary()[MEASURES].round(3), sep="\n")


if __name__ == "__main__":
    replication_count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with hide_progress():
        print_reference_comparison()
        print_scaling()
        print_trial_calibration(replication_count)
        print_fiml_calibration(replication_count)
