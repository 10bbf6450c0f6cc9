"""What the default selects for one column, and the range of its draws."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.imputation import default_designs as designs
from tests.support.imputation.designs import delete_values, generate_shaped_data
from tests.support.imputation.study import apply_masks


def impute_design(generate, **options):
    data = apply_masks(*generate(np.random.default_rng(1)))
    return mk.impute(data, m=2, seed=1, **options)


@pytest.mark.parametrize(
    ("generate", "label", "expected"),
    [
        (designs.generate_group_slopes, "y", "the product of x and group"),
        (designs.generate_quadratic_predictor, "y", "the square of x"),
        (designs.generate_lognormal_outcome, "y", "a log scale"),
        (designs.generate_zero_inflated, "y", "a two-part model for the value 0"),
        (designs.generate_heteroscedastic_tail, "y", "a variance that depends on"),
        (designs.generate_nominal_stored_as_ordered, "vote", "proportional odds was rejected"),
    ],
)
def test_selected_model_is_reported(generate, label, expected):
    imp = impute_design(generate, iterations=2)
    assert expected in imp.record.choices[label].describe()
    assert expected in repr(imp)


def test_explicit_method_selects_nothing():
    assert not impute_design(designs.generate_lognormal_outcome, method="lrd").record.choices


def test_formula_selects_point_mass():
    imp = impute_design(designs.generate_zero_inflated, formula="y ~ x")
    assert "two-part" in imp.record.choices["y"].describe()


def test_proportions_stay_in_unit_interval():
    rng = np.random.default_rng(1)
    for _ in range(10):
        data = delete_values(rng, generate_shaped_data(rng, 50, "proportion", "y"), "y", "MCAR")
        draws = mk.impute(data, seed=rng).imputed["y"]
        assert draws.min() >= 0 and draws.max() <= 1


def test_small_sample_has_no_absurd_draws():
    """nhanes2 is from the R package mice, after Schafer (1997). Its BMI spans 20.4 to 35.3."""
    data = pd.read_csv(designs.__file__.replace("default_designs.py", "nhanes2.csv"))
    draws = mk.impute(data, m=200, seed=1).imputed["bmi"]
    assert draws.min() > 12 and draws.max() < 45


def test_draws_do_not_accumulate_at_observed_minimum():
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    y = np.exp(7 + 0.3 * x + 0.8 * rng.normal(size=400)).round()
    data = pd.DataFrame({"x": x, "y": y}).mask(rng.random((400, 2)) < [0, 0.3])
    assert np.mean(mk.impute(data, seed=1).imputed["y"] == data["y"].min()) < 0.01
