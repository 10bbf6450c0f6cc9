"""Simulation designs, shared by the tests and by the longer studies in tests/benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import expit

TRUE_SLOPE = -0.29


def generate_chapter_3_data(rng, n=50, missing="y"):
    """Tables 3.1 to 3.3 of van Buuren, Flexible Imputation of Missing Data: half is missing."""
    x = rng.normal(5, 3, n).round(1)
    columns = {"x": x, "y": (5.49 + TRUE_SLOPE * x + rng.normal(0, 0.86, n)).round(1)}
    columns[missing][rng.random(n) < 0.5] = np.nan
    return pd.DataFrame(columns)


def generate_section_2_5_data(rng):
    x = rng.normal(size=50)
    y = x + rng.normal(size=50)
    return pd.DataFrame({"x": np.where(rng.random(50) < 0.5, np.nan, x), "y": y})


def generate_interaction_data(rng, n=500, shape="normal", family="gaussian", mechanism="MCAR"):
    """y ~ a * b with every coefficient 1, and a quarter of each predictor missing."""
    x = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], n)
    if shape == "skewed":
        x = np.exp(0.6 * x)
    if shape == "binary":
        x[:, 1] = x[:, 1] > 0
    eta = x[:, 0] + x[:, 1] + x[:, 0] * x[:, 1]
    y = 1 + eta + rng.normal(size=n) if family == "gaussian" else 1.0 * (rng.random(n) < expit(eta))
    probability = 0.25 if mechanism == "MCAR" else expit(-1.3 + (y - y.mean()) / y.std())[:, None]
    x[rng.random(x.shape) < probability] = np.nan
    return pd.DataFrame({"y": y, "a": x[:, 0], "b": x[:, 1]})


# Each draws a column from a standard normal z, and has a predicate for its support.
SHAPES = {
    "normal": (lambda z, rng: z + rng.normal(size=len(z)), np.isfinite),
    "heavy tails": (lambda z, rng: z + 0.7 * rng.standard_t(4, len(z)), np.isfinite),
    "skewed": (lambda z, rng: np.exp(0.5 * z + rng.normal(0, 0.5, len(z))), lambda v: v > 0),
    "count": (
        lambda z, rng: 1.0 * rng.poisson(np.exp(0.7 + 0.5 * z)),
        lambda v: (v >= 0) & (v % 1 == 0),
    ),
    "spike at 0": (
        lambda z, rng: (rng.random(len(z)) < expit(0.5 + z)) * rng.gamma(3, np.exp(0.3 * z)),
        lambda v: v >= 0,
    ),
    "proportion": (
        lambda z, rng: rng.beta(6 * expit(0.8 + z), 6 * expit(-0.8 - z)),
        lambda v: (v >= 0) & (v <= 1),
    ),
    "ceiling": (
        lambda z, rng: np.rint(25 + 3 * z + rng.normal(0, 3, len(z))).clip(0, 30),
        lambda v: np.isin(v, range(31)),
    ),
    "rating": (
        lambda z, rng: np.rint(3.4 + 0.8 * z + rng.normal(0, 0.8, len(z))).clip(1, 5),
        lambda v: np.isin(v, range(1, 6)),
    ),
}


def generate_shaped_data(rng, n, shape, role):
    """Return a complete dataset in which ``role``, x or y, has the given shape."""
    z = rng.normal(size=n)
    column = SHAPES[shape][0](z, rng)
    return pd.DataFrame({"x": z, "y": column} if role == "y" else {"x": column, "y": z})


def delete_values(rng, complete, role, mechanism):
    """Delete half at random, or 40% with odds that rise with the other column."""
    other = complete["x" if role == "y" else "y"].to_numpy()
    probability = 0.5 if mechanism == "MCAR" else expit(-0.5 + other)
    return complete.assign(
        **{role: np.where(rng.random(len(complete)) < probability, np.nan, complete[role])}
    )
