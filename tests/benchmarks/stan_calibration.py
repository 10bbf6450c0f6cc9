"""Simulation-based calibration of every model, at length.

python -m tests.benchmarks.stan_calibration [REPLICATIONS]
"""

import sys

from tests.support.bayes.calibration import MODELS, run_calibration


def main(replications):
    print(
        f"{replications} replications of each model. A p-value is adjusted for its row's tests.\n"
    )
    print("| Model | Quantities | Coverage of 90% intervals | Minimum p-value | Where |")
    print("|---|--:|--:|--:|---|")
    for name in MODELS:
        results = run_calibration(name, replications, seed=2)
        p = results[["location", "scale"]].stack()
        coverage = f"{results['coverage'].min():.3f} to {results['coverage'].max():.3f}"
        minimum = f"{min(1, p.min() * len(p)):.3f} | {', '.join(p.idxmin())}"
        print(f"| {name} | {len(results)} | {coverage} | {minimum} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
