"""Datasets and assertions that the Bayesian tests share."""

import numpy as np
import pandas as pd
from scipy.special import expit

FORMULA = "weight ~ height * sex"
SAMPLER_OPTIONS = {"chains": 2, "draws": 500, "seed": 1}
Z = 4.5  # standard errors: a correct result exceeds this once in 150,000


def simulate_data(n, family="gaussian", incomplete="", seed=0, proportion=0.25):
    """Return outcome y, continuous x and w, binary b and three-level g."""
    rng = np.random.default_rng(seed)
    w = rng.normal(size=n)
    b = rng.random(n) < expit(w)
    g = rng.choice(["p", "q", "r"], n)
    x = 0.5 * w + 0.4 * b + rng.normal(size=n)
    eta = 0.5 * x + 0.3 * w + 0.6 * b + 0.5 * (g == "r") + 0.2 * x * w
    y = {
        "gaussian": lambda: eta + rng.normal(size=n),
        "binomial": lambda: rng.random(n) < expit(eta),
        "poisson": lambda: rng.poisson(np.exp(eta / 2)),
    }[family]()
    data = pd.DataFrame({"y": 1.0 * y, "x": 10 + 2 * x, "w": w, "b": 1.0 * b, "g": g})
    for label in incomplete:
        data.loc[rng.random(n) < proportion, label] = np.nan
    return data


def delete_values(data, label):
    return data.assign(**{label: data[label].mask(data.index % 4 == 0)})


def assert_same_posterior(first, second):
    """Assert that two summaries agree within their Monte Carlo errors."""
    error = np.hypot(first["mcse"].to_numpy(), second["mcse"].to_numpy())
    assert (abs(first["mean"].to_numpy() - second["mean"].to_numpy()) <= Z * error).all()
    # Squared deviations mix about half as fast as the draws, so var(log sd) is near 1 / ess.
    error = np.sqrt(1 / first["ess"].to_numpy() + 1 / second["ess"].to_numpy())
    assert (abs(np.log(first["sd"].to_numpy() / second["sd"].to_numpy())) <= Z * error).all()


def build_stan_data(data, prior_sd=10):
    """Return the height and weight data for missing_outcome.stan, and the means subtracted."""
    male = 1.0 * (data["sex"] == "Male")
    X = np.column_stack([data["height"], male, data["height"] * male])
    y, is_observed = data["weight"].to_numpy(), data["weight"].notna().to_numpy()
    x_bar, y_bar = X.mean(axis=0), y[is_observed].mean()
    stan_data = {
        "N_obs": is_observed.sum(),
        "N_mis": (~is_observed).sum(),
        "P": 3,
        "X_obs": X[is_observed] - x_bar,
        "X_mis": X[~is_observed] - x_bar,
        "y_obs": y[is_observed] - y_bar,
        "prior_sd": prior_sd,
    }
    return stan_data, x_bar, y_bar


def generate_counts(kind, row_count):
    """Return x and a count y, whose distribution is "poisson" or "negative binomial"."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=row_count).clip(-3, 3)
    mean = np.exp(1.5 + 0.3 * x)
    y = rng.poisson(mean if kind == "poisson" else rng.gamma(1, mean))
    return pd.DataFrame({"y": y, "x": x})
