"""The Polya-Gamma draws behind the two-level logistic models."""

import numpy as np
import pytest

from missingkit.imputation.multilevel.column_models import draw_polya_gamma


@pytest.mark.parametrize("eta", [0.01, -2.0, 5.0])
def test_polya_gamma_moments_match_the_closed_form(eta):
    draws = draw_polya_gamma(np.full(100_000, eta), np.random.default_rng(0))
    mean = np.tanh(eta / 2) / (2 * eta)
    variance = (np.sinh(eta) - eta) / (4 * eta**3 * np.cosh(eta / 2) ** 2)
    assert draws.min() > 0
    assert draws.mean() == pytest.approx(mean, abs=4 * np.sqrt(variance / len(draws)))
    # Four standard errors at a kurtosis of 9, plus the truncation error of 1%.
    assert draws.var() == pytest.approx(variance, rel=4 * np.sqrt(8 / len(draws)) + 0.01)
