"""The number of iterations."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from missingkit.imputation.convergence import find_unconverged_labels

SEPARATE_DRAWS = {"a": "norm"}  # only two automatic columns are drawn jointly


def create_slowly_mixing_data(noise_std):
    """Three columns that nearly sum to 0, of which two are often missing together."""
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 80))
    data = pd.DataFrame({"a": a, "b": b, "c": noise_std * rng.normal(size=80) - a - b})
    data.loc[:30, "a"] = data.loc[2:32, "b"] = np.nan
    return data


def count_iterations(imp):
    return imp.history["a"].shape[2]


def test_default_runs_until_convergence():
    imp = mk.impute(create_slowly_mixing_data(0.2), method=SEPARATE_DRAWS, seed=1)
    assert 10 < count_iterations(imp) <= 100 and imp.convergence()["converged"].all()


def test_iteration_limit_is_reported():
    with pytest.warns(UserWarning, match="iteration limit"):
        imp = mk.impute(create_slowly_mixing_data(0.01), m=5, method=SEPARATE_DRAWS, seed=1)
    assert count_iterations(imp) == 100 and imp.record.unconverged_labels


def test_explicit_iterations_and_methods_are_exact():
    data = create_slowly_mixing_data(0.2)
    assert count_iterations(mk.impute(data, iterations=7, seed=1)) == 7
    assert count_iterations(mk.impute(data, method="norm", seed=1)) == 10


def test_few_slow_chains_continue_without_a_warning():
    # Stationary AR(1) chains that retain 0.83**10 = 16% of their initial state.
    rng, strict_count, warning_count = np.random.default_rng(0), 0, 0
    for _ in range(100):
        trace = rng.normal(size=(2, 5, 10))
        for index in range(1, 10):
            trace[..., index] = 0.83 * trace[..., index - 1] + 0.56 * trace[..., index]
        strict_count += bool(find_unconverged_labels({"a": trace}, is_strict=True))
        warning_count += bool(find_unconverged_labels({"a": trace}, is_strict=False))
    assert strict_count > 50 > warning_count
