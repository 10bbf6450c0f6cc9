import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.reference import load_reference


@pytest.fixture(scope="module")
def air():
    return mk.load_dataset("airquality")


def test_fit_with_an_auxiliary_column_matches_lavaan(air):
    expected = pd.DataFrame(load_reference("tables")["fiml"])

    summary = mk.fit_fiml("Ozone ~ Solar.R + Wind", air, auxiliary=["Temp"]).summary()

    np.testing.assert_allclose(summary[expected.columns], expected, rtol=1e-4)


def test_mean_under_a_monotone_pattern_matches_the_closed_form(air):
    """Little and Rubin, Statistical Analysis with Missing Data, section 7.2."""
    x, complete = air["Temp"], air[["Temp", "Ozone"]].dropna()
    slope, intercept = np.polyfit(complete["Temp"], complete["Ozone"], 1)
    residual_variance = np.var(complete["Ozone"] - slope * complete["Temp"])
    leverage = 1 + (x.mean() - complete["Temp"].mean()) ** 2 / np.var(complete["Temp"])
    variance = residual_variance * leverage / len(complete) + slope**2 * np.var(x) / len(x)

    fit = mk.fit_fiml("Ozone ~ 1", air, auxiliary="Temp")

    assert fit.coefficients.item() == pytest.approx(intercept + slope * x.mean())
    assert fit.covariance.iloc[0, 0] == pytest.approx(variance)


def test_incomplete_outcome_alone_gives_least_squares_with_the_ml_variance(air):
    formula = "np.log(Ozone) ~ Wind * Temp + C(Month)"
    expected = mk.complete_cases(formula, air).summary()

    summary = mk.fit_fiml(formula, air).summary()

    np.testing.assert_allclose(summary["estimate"], expected["estimate"], rtol=1e-5)
    ml_std_errors = expected["std_error"] * np.sqrt(expected["df"] / 116)
    np.testing.assert_allclose(summary["std_error"], ml_std_errors, rtol=1e-5)


def test_result_is_invariant_to_units_and_to_empty_rows(air):
    changed = air.assign(Wind=air["Wind"] * 1e-6 + 1).reindex(range(160))
    columns = ["statistic", "df", "fmi"]

    first, second = (mk.fit_fiml("Ozone ~ Solar.R + Wind", x).summary() for x in (air, changed))

    np.testing.assert_allclose(first[columns][1:], second[columns][1:], rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "auxiliary", "message"),
    [
        ("Ozone ~ Solar.R * Wind", [], "'Solar.R' enters 'Solar.R', 'Solar.R:Wind'"),
        ("Temp ~ Ozone + I(Ozone**2)", [], "'Ozone' enters"),
        ("Temp ~ Ozone:Wind", [], "'Ozone' enters"),
        ("Ozone ~ Wind - 1", [], "needs an intercept"),
        ("np.log(Ozone - 1) ~ Wind", [], "not a finite number"),
        ("Ozone ~ Wind", ["Wind"], "'Wind' is already in the formula"),
        ("Ozone ~ Wind", ["Rain"], "no column 'Rain'"),
        ("Ozone ~ Wind + I(2 * Wind)", [], "determine one another"),
    ],
)
def test_unsupported_model_is_named(air, formula, auxiliary, message):
    with pytest.raises(ValueError, match=message):
        mk.fit_fiml(formula, air, auxiliary)
