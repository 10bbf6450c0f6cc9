"""A change of units changes the imputations by that change and no more."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import missingkit as mk
from tests.support.imputation.designs import SHAPES, delete_values, generate_shaped_data


@given(
    st.integers(0, 10**6),
    st.sampled_from([shape for shape in SHAPES if shape != "proportion"]),  # bounded by 1
    st.sampled_from([0.45359237, 2.54, 1 / 3, 7.0, 1e-9, 3e9]),
    st.sampled_from([None, "x ~ y"]),
)
def test_imputations_are_scale_equivariant(seed, shape, factor, formula):
    rng = np.random.default_rng(seed)
    data = delete_values(rng, generate_shaped_data(rng, 60, shape, "y"), "y", "MAR")
    options = {"m": 3, "iterations": 2, "seed": 1, "formula": formula}
    expected = mk.impute(data, **options).imputed["y"]
    scaled = mk.impute(data.assign(y=data["y"] * factor), **options).imputed["y"]
    np.testing.assert_allclose(scaled / factor, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("power_of_ten", [1, 10, 100])
def test_draws_can_exceed_next_power_of_ten(power_of_ten):
    rng = np.random.default_rng(1)
    x = np.linspace(-3, 3, 200)
    y = (8 + x + rng.normal(0, 0.3, 200)) * power_of_ten / 10
    data = pd.DataFrame({"x": x, "y": np.where(rng.random(200) < expit(6 * x), np.nan, y)})
    assert data["y"].max() < power_of_ten
    slope = mk.impute(data, seed=1).fit("y ~ x").summary().loc["x"]
    assert abs(slope["estimate"] - power_of_ten / 10) < 4 * slope["std_error"]


def test_binary_coding_does_not_affect_draws():
    data = pd.DataFrame({"b": [0, 1, 1, 0, 1, 0, np.nan, np.nan], "x": np.arange(8.0)})
    with pytest.warns(UserWarning, match="imputed as a binary column"):
        expected = mk.impute(data, seed=1).imputed["b"]
        recoded = mk.impute(data.assign(b=2 * data["b"] + 1), seed=1).imputed["b"]
    np.testing.assert_array_equal(recoded, 2 * expected + 1)


def test_binding_inferred_limit_is_reported():
    x = np.arange(-20.0, 40)
    y = x + np.random.default_rng(1).normal(size=60)
    data = pd.DataFrame({"x": x, "y": np.where(x < 5, np.nan, y)})
    assert "No value of 'y' was imputed below 0" in repr(mk.impute(data, method="lrd", seed=1))
    assert mk.impute(data, seed=1).imputed["y"].min() < -15
    assert mk.impute(data, seed=1, bounds={"y": (0, None)}).record.remarks == ()
    assert mk.impute(data + 100, seed=1).record.remarks == ()
