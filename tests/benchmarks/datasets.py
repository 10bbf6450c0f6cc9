"""The synthetic datasets of the imputation benchmarks."""

from functools import partial

import numpy as np
import pandas as pd


def generate_numeric_data(rows, columns, seed=0):
    """Normal columns with correlation 0.5, each cell missing with probability 0.1."""
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns))) / np.sqrt(2)
    values[rng.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(columns)])


def discretize_columns(table, columns, levels):
    cut = partial(pd.qcut, q=levels, labels=[f"level {k}" for k in range(levels)])
    return table.assign(**{label: cut(table[label]).cat.as_unordered() for label in columns})


def generate_small_datasets():
    rng = np.random.default_rng(0)
    for _ in range(200):
        x = rng.normal(size=100)
        y = x + rng.normal(size=100)
        x[rng.random(100) < 0.5] = np.nan
        yield pd.DataFrame({"x": x, "y": y})
