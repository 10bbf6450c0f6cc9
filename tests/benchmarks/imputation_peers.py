"""Time ``ChainedImputer`` beside ``IterativeImputer``, and ``random_forest`` beside miceforest.

Usage: uv run --with miceforest --with "lightgbm<4.7" python -m tests.benchmarks.imputation_peers

A fifth of the cells of a complete dataset are deleted at random. Every imputer makes random draws,
with 10 iterations (5 for the forests). The errors are those of the first completed dataset's cells
(RMSE, in SDs) and of its correlation matrix (RMSE of the entries), averaged over three seeds.
"""

import sys
import time
import warnings

import miceforest
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn import datasets
from sklearn.impute import IterativeImputer

import missingkit as mk
from missingkit._utils.progress import hide_progress


def generate_normal_data():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(20_000, 1)) + rng.normal(size=(20_000, 20)))


DATASETS = {
    "diabetes": lambda: datasets.load_diabetes(as_frame=True, scaled=False).frame,
    "cancer": lambda: datasets.load_breast_cancer(as_frame=True).frame,
    "randhie": lambda: sm.datasets.randhie.load_pandas().data,
    "normal": generate_normal_data,
}


def run_iterative_imputer(data, seed):
    return IterativeImputer(sample_posterior=True, random_state=seed).fit_transform(data)


def run_miceforest(data, seed):
    kernel = miceforest.ImputationKernel(data, random_state=seed)
    kernel.mice(5)
    return kernel.complete_data()


IMPUTERS = {
    "IterativeImputer": run_iterative_imputer,
    "ChainedImputer": lambda data, seed: mk.ChainedImputer(seed=seed).fit_transform(data),
    "ChainedImputer, norm": lambda data, seed: mk.ChainedImputer("norm", 10, seed).fit_transform(
        data
    ),
    "miceforest": run_miceforest,
    "random_forest": lambda data, seed: mk.impute(data, 1, "random_forest", 5, seed)[0],
}


def evaluate_imputer(run_imputer, complete, seed):
    is_missing = np.random.default_rng(seed).random(complete.shape) < 0.2
    start = time.perf_counter()
    completed = np.asarray(run_imputer(complete.mask(is_missing), seed))
    elapsed = time.perf_counter() - start
    cell_errors = ((completed - complete) / complete.std()).to_numpy()[is_missing]
    differences = np.corrcoef(completed.T) - np.corrcoef(complete.T)
    return elapsed, np.sqrt(np.mean(cell_errors**2)), np.sqrt(np.mean(differences**2))


if __name__ == "__main__":
    print("| Dataset | Imputer | Seconds | Cell error | Correlation error |\n|---|---|--:|--:|--:|")
    with hide_progress(), warnings.catch_warnings(action="ignore"):
        for name in sys.argv[1:] or DATASETS:
            complete = DATASETS[name]().astype(float)
            complete.columns = [f"x{index}" for index in range(complete.shape[1])]
            for label, run_imputer in IMPUTERS.items():
                results = [evaluate_imputer(run_imputer, complete, seed) for seed in range(3)]
                elapsed, (cell_error, error) = min(results)[0], np.mean(results, axis=0)[1:]
                cells = f"{label} | {elapsed:.2g} | {cell_error:.2f} | {error:.3f}"
                print(f"| {name}, {len(complete):,} x {complete.shape[1]} | {cells} |", flush=True)
