"""Bias and coverage of mixed models after ``impute(cluster=...)``; see docs/clustered.md.

Usage: python -m tests.benchmarks.clustered_accuracy [REPLICATIONS [DESIGN...]]
"""

import sys

from tests.support.clustered import DESIGNS, run_study

if __name__ == "__main__":
    replication_count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for name in sys.argv[2:] or DESIGNS:
        results = run_study(DESIGNS[name], replication_count)
        print(name, *(f"{key}={value:.3f}" for key, value in results.items()), flush=True)
