"""Convergence diagnostics."""

import arviz
import numpy as np
import pytest
import stanli

import missingkit as mk
from missingkit.bayes.engines.stan_fit import StanFit
from tests.support.bayes.datasets import (
    FORMULA,
    simulate_data,
)


def test_diagnostics_match_arviz_summary(joint):
    summary, expected = joint.summary(), arviz.summary(joint.to_arviz(), round_to="none")
    assert summary.columns.tolist() == ["mean", "sd", "q2.5", "q97.5", "mcse", "ess", "r_hat"]
    assert np.allclose(summary[["mean", "sd"]], expected[["mean", "sd"]])
    assert np.allclose(summary[["mcse", "ess"]], expected[["mcse_mean", "ess_bulk"]])
    assert np.allclose(summary["r_hat"], expected["r_hat"])


def test_diagnostics_match_stan_summary(joint):
    draws = joint.draws.to_numpy().reshape(4, 1000, -1)
    expected = stanli.Fit(list("abcde"), draws, None, 0, 0).summary()
    summary = joint.summary()
    # The two differ in small-sample details, such as where the autocorrelations are truncated.
    assert np.allclose(summary["mcse"], expected.mcse_mean, rtol=0.05)
    assert np.allclose(summary["ess"], expected.ess_bulk, rtol=0.05)
    assert np.allclose(summary["r_hat"], expected.r_hat, atol=1e-3)


@pytest.mark.parametrize("drift", [0, 3])
def test_single_chain_has_r_hat(drift):
    draws = np.random.default_rng(1).normal(np.linspace(0, drift, 1001))
    r_hat = StanFit({"a": draws[None]}, np.zeros((1, 1001), bool)).summary().loc["a", "r_hat"]
    assert r_hat > 1.05 if drift else r_hat < 1.05


def test_constant_passes_diagnostics():
    posterior = mk.fit_joint(
        "y ~ w", simulate_data(60, incomplete="y"), selection=mk.Selection(0.3), seed=1
    )
    row = posterior.summary().loc["selection"]
    assert row["mean"] == pytest.approx(0.3) and row["sd"] == row["mcse"] == 0
    assert posterior.problems == [] and "warning" not in row


def test_failed_chains_are_reported_in_summary(weights):
    with pytest.warns(RuntimeWarning, match="chains disagree|Too few"):
        posterior = mk.fit_joint(FORMULA, weights, draws=6, warmup=2, seed=1)
    assert posterior.summary()["warning"].iloc[0] == " ".join(posterior.problems)
    assert "WARNING" in repr(posterior) and "WARNING" in posterior._repr_html_()


@pytest.mark.parametrize("unit", [1e-15, 1, 1e15])
@pytest.mark.parametrize("is_constant", [False, True])
def test_disjoint_chains_fail_in_any_units(unit, is_constant):
    draws = np.random.default_rng(1).normal(size=(2, 500)) * [[1], [not is_constant]] + [[0], [3]]
    summary = StanFit({"a": draws * unit}, np.zeros((2, 500), bool)).summary()
    assert "chains disagree" in summary.loc["a", "warning"]


def test_divergences_are_reported_in_summary():
    funnel = """parameters { real v; vector[9] x; }
                model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }"""
    fit = mk.run_stan(funnel, {}, adapt_delta=0.3, seed=1)
    assert f"{fit.divergences} of 4000 transitions diverged" in fit.summary("v")["warning"]["v"]
