"""Bayesian multiple imputation."""

import numpy as np
import pytest

import missingkit as mk
from tests.support.bayes.datasets import (
    SAMPLER_OPTIONS,
    simulate_data,
)


def test_fit_bayes_mi_rejects_invalid_imputations():
    data = simulate_data(30, incomplete="yx")
    partial = mk.fit_joint("y ~ w", data, **SAMPLER_OPTIONS)
    with pytest.raises(ValueError, match="'x' still has"):
        mk.fit_bayes_mi("y ~ x", partial.to_imputations(2))
    with pytest.raises(ValueError, match="two imputations"):
        mk.fit_bayes_mi("y ~ w", partial.to_imputations(1))
    with pytest.raises(TypeError, match="fit_joint"):
        mk.fit_bayes_mi("y ~ w", data)


def test_differing_imputations_pass_diagnostics(disjoint_posterior):
    assert disjoint_posterior.problems == []
    summary, by_imputation = disjoint_posterior.summary(), disjoint_posterior.diagnostics()
    assert len(by_imputation) == 3
    assert summary["r_hat"].max() == by_imputation["r_hat"].max() < 1.02
    assert summary["ess"].min() == by_imputation["ess"].min()
    means = disjoint_posterior.draws.groupby("imputation").mean()
    assert np.isclose(summary.loc["Intercept", "mcse"], means["Intercept"].sem())
    assert disjoint_posterior.to_arviz().posterior["sigma"].shape == (2, 3000)
    assert disjoint_posterior.to_arviz(imputation=1).posterior["sigma"].shape == (2, 1000)


def test_predictive_pairs_draws_with_their_imputation():
    data = simulate_data(40).assign(y=lambda d: d["x"] + 0.01 * d["w"])
    data.loc[0, ["x", "y"]] = np.nan
    imputed = np.array([[-100.0], [100.0]])
    imp = mk.Imputations(data, {"x": imputed, "y": imputed})
    replicated = mk.fit_bayes_mi("y ~ x", imp, seed=1).predictive(4)[0]
    assert replicated.round().tolist() == [-100, -100, 100, 100]


def test_random_effects_are_rejected_by_name():
    imp = mk.impute(mk.load_dataset("height_weight_mar"), m=2, method="norm", seed=1)
    with pytest.raises(ValueError, match="takes no random effects"):
        mk.fit_bayes_mi("weight ~ height + (1 | sex)", imp)
