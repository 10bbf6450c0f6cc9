"""Small incomplete datasets for the imputation tests."""

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal


def create_numeric_data(n=200, seed=0, missing_proportion=0.2):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    complete = pd.DataFrame({"x": x, "y": x + z + rng.normal(size=n) / 2, "z": z})
    return complete.mask(rng.random(complete.shape) < [missing_proportion, missing_proportion, 0])


def create_mixed_data(n=150, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    score = np.digitize(z + rng.normal(size=n), [-1, 0, 1])
    level_names = np.array(["low", "mid", "high", "top"])
    complete = pd.DataFrame(
        {
            "float": z,
            "float32": (z + rng.normal(size=n)).astype("float32"),
            "nullable float": pd.array(rng.gamma(2, size=n), dtype="Float64"),
            "integer": pd.array(rng.poisson(np.exp(2 + z / 2)), dtype="Int64"),
            "byte": pd.array(rng.integers(256, size=n), dtype="UInt8"),
            "text": pd.array(rng.choice(["a", "b", "c"], n), dtype="str"),
            "object": pd.Series(rng.choice(["u", "v"], n), dtype=object),
            "category": pd.Categorical(rng.choice([3, 1, 2], n), categories=[3, 9, 1, 2]),
            "ordered": pd.Categorical(level_names[score], categories=level_names, ordered=True),
            "boolean": pd.array(z + rng.normal(size=n) > 0, dtype="boolean"),
        }
    )
    return complete.mask(rng.random(complete.shape) < 0.15)


def assert_completed(imp, data):
    for completed in imp:
        assert not completed.isna().any(axis=None)
        assert_frame_equal(completed.mask(data.isna()), data)
    assert all(np.isfinite(draws).all() for draws in imp.imputed.values())
