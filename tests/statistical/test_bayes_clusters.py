"""Random intercepts and the Laplace start, against closed forms and textbook Stan programs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import missingkit as mk
from missingkit.bayes.engines import sampling
from tests.support.bayes.datasets import Z, assert_same_posterior, simulate_data

# Centered effects and no preconditioning. x is standardized, and its model has the default priors.
TEXTBOOK_PROGRAM = """
data {
  int N; int G; int N_mis; array[N] int cluster; array[N] int y; vector[N] x_obs;
  array[N_mis] int mis;
}
parameters {
  real alpha; real beta; real<lower=0> tau; vector[G] a;
  real mu; real<lower=0> sigma_x; real<lower=0> tau_x; vector[G] a_x; vector[N_mis] x_mis;
}
model {
  vector[N] x = x_obs;
  x[mis] = x_mis;
  alpha ~ normal(0, 10); beta ~ normal(0, 2.5); tau ~ normal(0, 2.5); a ~ normal(0, tau);
  mu ~ normal(0, 10); sigma_x ~ normal(0, 2.5); tau_x ~ normal(0, 2.5); a_x ~ normal(0, tau_x);
  target += normal_lpdf(x | mu + a_x[cluster], sigma_x);
  y ~ bernoulli_logit(alpha + beta * x + a[cluster]);
}
"""


def simulate_clusters(sizes):
    rng = np.random.default_rng(1)
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(cluster)) + rng.normal(size=len(sizes))[cluster]
    eta = 0.8 * x + 1.5 * rng.normal(size=len(sizes))[cluster]
    return pd.DataFrame({"x": x, "school": cluster}), eta, rng


def test_normal_random_intercept_matches_quadrature():
    data, eta, rng = simulate_clusters(np.resize([1, 3, 8], 15))
    data["y"] = np.where(data["school"] == 2, np.nan, eta + rng.normal(size=len(eta)))
    priors = mk.Priors(intercept=5, slopes=5, sigma=3)
    posterior = mk.fit_joint("y ~ x + (1 | school)", data, priors=priors, seed=1)

    observed = data.dropna()
    x, y = (observed[c].to_numpy() - data[c].mean() for c in "xy")
    is_same_cluster = np.equal.outer(*[observed["school"].to_numpy()] * 2)
    sigma, tau = np.meshgrid(np.linspace(0.3, 2.5, 45), np.linspace(0.02, 5, 70))
    sigma, tau = sigma.reshape(-1, 1, 1), tau.reshape(-1, 1, 1)
    covariance = 25 * (1 + np.outer(x, x)) + tau**2 * is_same_cluster + sigma**2 * np.eye(len(y))
    solved = np.linalg.solve(covariance, y)
    log_prior = -(sigma**2 + tau**2).ravel() / 18
    weights = softmax(log_prior - (np.linalg.slogdet(covariance)[1] + solved @ y) / 2)
    expected = weights @ np.column_stack([25 * solved @ x, sigma.ravel(), tau.ravel()])

    summary = posterior.summary().loc[["x", "sigma", "sd(school)"]]
    assert (abs(summary["mean"] - expected) < Z * summary["mcse"]).all()
    # The unobserved cluster's rows share one new effect.
    draws, parameters = posterior.missing("y"), posterior.draws
    residuals = draws - np.outer(parameters["x"], data["x"][draws.columns])
    residuals = residuals.sub(parameters["Intercept"], axis=0).to_numpy()
    products = residuals[:, 0] * residuals[:, 1] - parameters["sd(school)"] ** 2
    assert abs(products.mean()) < Z * products.std() / np.sqrt(summary["ess"].min() / 2)


@pytest.mark.parametrize("missing_count", [0, 40])
def test_logistic_random_intercept_matches_the_textbook_program(missing_count):
    data, eta, rng = simulate_clusters(np.full(20, 12))
    data["y"] = (rng.random(len(eta)) < expit(eta)).astype(int)
    missing = np.sort(rng.permutation(len(data))[:missing_count])
    data.loc[missing, "x"] = np.nan
    data["x"] = (data["x"] - data["x"].mean()) / data["x"].std(ddof=0)
    stan_data = {"N": len(data), "G": 20, "N_mis": missing_count, "mis": missing + 1}
    stan_data |= {"cluster": data["school"] + 1, "y": data["y"], "x_obs": data["x"].fillna(0)}

    expected = mk.run_stan(TEXTBOOK_PROGRAM, stan_data, seed=1).summary(["alpha", "beta", "tau"])
    posterior = mk.fit_joint("y ~ x + (1 | school)", data, "binomial", seed=1)

    assert_same_posterior(posterior.summary(), expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + (1 + x | school)", "only a random intercept"),
        ("y ~ size + (1 | school)", "'size' is incomplete and constant within clusters"),
    ],
)
def test_unsupported_cluster_model_is_rejected(formula, message):
    data, eta, _ = simulate_clusters(np.full(8, 4))
    data = data.assign(y=eta, size=data["school"].where(data["school"] > 0))
    with pytest.raises(ValueError, match=message):
        mk.fit_joint(formula, data)


@pytest.mark.parametrize(
    ("family", "incomplete"), [("binomial", "y"), ("poisson", "y"), ("gaussian", "g")]
)
def test_laplace_start_leaves_the_posterior_unchanged(monkeypatch, family, incomplete):
    data = simulate_data(1400, family, incomplete, proportion=0.1)
    tuned = mk.fit_joint("y ~ x * w + b + g", data, family, seed=1)
    monkeypatch.setattr(sampling, "MIN_LAPLACE_ROWS", np.inf)
    adapted = mk.fit_joint("y ~ x * w + b + g", data, family, seed=2)

    assert "after 50 warm-up" in tuned.to_imputations().record.sampling
    assert "after 300 warm-up" in adapted.to_imputations().record.sampling
    assert_same_posterior(tuned.summary(), adapted.summary())
