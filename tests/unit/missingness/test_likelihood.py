import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import missingkit as mk
from tests.support.reference import load_reference

AIR, R = mk.load_dataset("airquality"), load_reference("likelihood")


@pytest.mark.parametrize("unit", [1, 1e6])
def test_em_and_littles_test_match_r_in_any_units(unit):
    units = np.array([unit, 1, 1 / unit, 1, 1, 1])
    fit, test = mk.em(AIR * units), mk.little_test(AIR * units)
    assert_allclose(fit.mean / units, R["mean"], rtol=1e-7)
    assert_allclose(fit.covariance / np.outer(units, units), R["covariance"], rtol=1e-7)
    assert_allclose([test.statistic, test.df, test.p_value], list(R["little"].values()), rtol=1e-4)


@pytest.mark.slow
@given(st.integers(0, 1000))
def test_log_likelihood_increases_and_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    Y = rng.normal(size=(60, 4)) + rng.normal(size=(60, 1))
    Y[rng.random(Y.shape) < 0.25] = np.nan
    Y[0] = np.nan
    fit = mk.em(pd.DataFrame(Y))
    mu, Sigma = fit.mean.to_numpy(), fit.covariance.to_numpy()
    expected = sum(
        multivariate_normal.logpdf(row[observed], mu[observed], Sigma[np.ix_(observed, observed)])
        for row, observed in zip(Y, ~np.isnan(Y), strict=True)
        if observed.any()
    )
    assert np.diff(fit.log_likelihood).min() > -1e-9
    assert fit.log_likelihood[-1] == pytest.approx(expected)


def test_result_is_independent_of_batch_size(monkeypatch):
    monkeypatch.setattr("missingkit.missingness.likelihood.MAX_BATCH_CELLS", 10)
    assert_allclose(mk.em(AIR).covariance, R["covariance"], rtol=1e-7)


@pytest.mark.parametrize(
    "data, message",
    [
        (AIR.assign(Wind=np.nan), "'Wind' has fewer than two"),
        (AIR.assign(Copy=AIR["Temp"]), "'Temp', 'Copy' determine one another"),
        (AIR.assign(Wind=AIR["Wind"].where(AIR["Ozone"].isna())), "never observed together"),
        (AIR.assign(Wind=AIR["Wind"].replace(7.4, np.inf)), "'Wind' is infinite"),
        (mk.load_dataset("slid"), "'language' is neither"),
        (AIR.dropna(), "two or more patterns"),
        (AIR[:0], "no rows"),
    ],
)
def test_little_test_rejects_invalid_data(data, message):
    with pytest.raises(ValueError, match=message):
        mk.little_test(data)
