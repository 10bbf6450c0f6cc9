"""The height and weight lecture's posteriors, against exact ones and against its own figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import missingkit as mk
from missingkit.bayes.engines.stan_fit import StanFit
from tests.support.bayes.datasets import FORMULA, Z, build_stan_data

EXACT = json.loads(
    (Path(__file__).parents[1] / "support/reference/posteriors.json").read_text("utf-8")
)
LECTURE_PRIORS = mk.Priors(intercept=10, slopes=10, sigma=10)


def assert_exact(summary, name):
    exact = pd.DataFrame(EXACT[name]).T
    assert summary.index.tolist() == exact.index.tolist()
    assert "warning" not in summary
    # The tails mix about half as fast as the center.
    unit = summary["sd"] / np.sqrt(summary["ess"] / 2)
    quantile_error = unit * np.sqrt(0.025 * 0.975) / stats.norm.pdf(1.96)
    errors = {"mean": summary["mcse"], "sd": unit / np.sqrt(2)}
    for column, error in (errors | {"q2.5": quantile_error, "q97.5": quantile_error}).items():
        assert (abs(summary[column] - exact[column]) < Z * error).all(), column


@pytest.mark.parametrize(
    "name", ["joint_prior_sd_10", "complete_cases_prior_sd_10", "full_data_prior_sd_10"]
)
def test_joint_model_is_exact(name, weights, engine):
    datasets = {"joint": weights, "complete": weights.dropna()}
    data = datasets.get(name.split("_")[0], mk.load_dataset("height_weight"))
    posterior = mk.fit_joint(
        FORMULA, data, priors=LECTURE_PRIORS, draws=4000, seed=1, engine=engine
    )
    assert_exact(posterior.summary(), name)


def test_wide_prior_recovers_sex_effect(weights, engine):
    priors = mk.Priors(1000, 1000, 1000)
    posterior = mk.fit_joint(FORMULA, weights, priors=priors, draws=4000, seed=1, engine=engine)
    assert_exact(posterior.summary(), "joint_prior_sd_1000")


def test_missing_outcome_program_is_exact(weights, engine):
    data, x_bar, y_bar = build_stan_data(weights)
    fit = mk.run_stan(mk.stan_file("missing_outcome"), data, chains=2, seed=1, engine=engine)
    alpha, beta, sigma = map(fit.by_chain, ["alpha", "beta", "sigma"])
    draws = [y_bar + alpha - beta @ x_bar, *np.moveaxis(beta, -1, 0), sigma]
    named = dict(zip(EXACT["joint_prior_sd_10"], draws, strict=True))
    assert_exact(StanFit(named, fit.diverging).summary(), "joint_prior_sd_10")


def test_missing_weights_follow_the_posterior_predictive(weights):
    posterior = mk.fit_joint(FORMULA, weights, priors=mk.Priors(1e5, 1e5, 1e5), seed=1)
    drawn, incomplete_rows = posterior.missing("weight"), weights[weights["weight"].isna()]
    assert drawn.columns.equals(incomplete_rows.index)
    # With flat priors on beta and sigma it is Student's t on n - p - 1 df, around least squares.
    ols = smf.ols(FORMULA, weights).fit()
    prediction, df = ols.get_prediction(incomplete_rows), ols.df_resid - 1
    sd = prediction.se_obs * np.sqrt(ols.df_resid / (df - 2))
    assert (abs(drawn.mean() - prediction.predicted_mean) < 5.5 * sd / np.sqrt(4000)).all()
    assert (abs(drawn.std() / sd - 1) < 5.5 / np.sqrt(8000)).all()


def test_default_priors_agree_with_least_squares(weights):
    ols = smf.ols(FORMULA, weights).fit()
    mean = mk.fit_joint(FORMULA, weights, seed=1).summary()["mean"][ols.params.index]
    assert (abs(mean - ols.params) < ols.bse / 3).all()


@pytest.mark.parametrize(
    ("name", "estimates", "errors", "sigma"),
    [
        ("height_weight", [-43.82, 0.63, -17.13, 0.15], [13.78, 0.08, 19.56, 0.11], 8.795),
        ("height_weight_mar", [-30.56, 0.55, -82.60, 0.52], [23.70, 0.14, 49.54, 0.27], 8.036),
    ],
)
def test_least_squares_matches_slides(name, estimates, errors, sigma):
    fit = mk.complete_cases(FORMULA, mk.load_dataset(name))
    assert fit.summary()["estimate"].round(2).tolist() == estimates
    assert fit.summary()["std_error"].round(2).tolist() == errors
    assert round(smf.ols(FORMULA, mk.load_dataset(name)).fit().scale ** 0.5, 3) == sigma


def test_bayes_mi_of_complete_data_is_exact(engine):
    imp = mk.impute(mk.load_dataset("height_weight"), m=3, seed=1)
    posterior = mk.fit_bayes_mi(FORMULA, imp, priors=LECTURE_PRIORS, seed=1, engine=engine)
    assert_exact(posterior.summary(), "full_data_prior_sd_10")


def test_bayes_mi_agrees_with_runs_of_mice(weights):
    imp = mk.impute(weights, m=100, method="pmm", seed=1)
    posterior = mk.fit_bayes_mi(FORMULA, imp, priors=LECTURE_PRIORS, seed=1)
    summary = posterior.summary()
    # Each figure's mean and SD over 30 runs of mice. A new run is t on 29 df around the mean.
    max_deviation = stats.t.isf(1e-4, 29) * np.sqrt(1 + 1 / 30)
    mean, mean_sd = [-41.74, 0.618, -5.70, 0.0912, 8.338], [2.15, 0.0124, 0.436, 0.0027, 0.0233]
    sd, sd_sd = [25.16, 0.1478, 9.98, 0.058, 0.348], [1.50, 0.0088, 0.171, 0.001, 0.0099]
    assert (abs(summary["mean"] - mean) < max_deviation * np.array(mean_sd)).all()
    assert (abs(summary["sd"] - sd) < max_deviation * np.array(sd_sd)).all()
    # The Monte Carlo error is that spread, which 30 runs and 100 imputations measure to 15%.
    assert (abs(np.log(summary["mcse"] / mean_sd)) < Z * 0.15).all()
    assert posterior.problems == []
    assert len(posterior.draws) == 200_000
