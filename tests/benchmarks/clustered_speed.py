"""CPU time and memory from a DataFrame to a pooled mixed model; see docs/clustered.md.

Usage: OMP_NUM_THREADS=1 python -m tests.benchmarks.clustered_speed
The same job in R: Rscript tests/benchmarks/clustered.R datasets/school_scores.csv
"""

import time
import tracemalloc

import numpy as np

import missingkit as mk
from tests.support.clustered import delete_values, generate_clusters


def measure_job(name, data, analysis, repeat_count=1, **options):
    """Print the median CPU time, and the peak memory of one more run."""

    def run_job():
        start = time.process_time()
        mk.impute(data, iterations=10, seed=1, **options).fit(analysis).summary()
        return time.process_time() - start

    seconds = np.median([run_job() for _ in range(repeat_count)])
    tracemalloc.start()
    run_job()
    print(f"{name}: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB", flush=True)
    tracemalloc.stop()


if __name__ == "__main__":
    scores, formula = mk.load_dataset("school_scores"), "written ~ course + male + (1 | school)"
    measure_job("school_scores", scores, formula, 5, m=20, cluster="school")
    rng, formula = np.random.default_rng(0), "y ~ x + w + (1 + x | school)"
    for cluster_count in 500, 5000:
        data = generate_clusters(rng, cluster_count, 20, slope_sd=0.4)
        data = delete_values(data, "x", rng).assign(y=data["y"].mask(rng.random(len(data)) < 0.1))
        measure_job(f"{len(data)} rows, cluster=", data, formula, m=5, cluster="school")
        measure_job(f"{len(data)} rows, formula=", data, formula, m=5, formula=formula)
