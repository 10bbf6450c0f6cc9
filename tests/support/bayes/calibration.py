"""Simulation-based calibration (Talts and others, 2018).

Draw parameters from the prior and a dataset from the model, then fit. If the posterior is right,
the true value's rank among its draws is uniform. That needs a prior independent of the data,
so the centering and scaling are removed here: every coefficient is Normal(0, SD) in raw units.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

import missingkit as mk
from missingkit.bayes.engines.sampling import Sampler
from missingkit.bayes.model.analysis_model import AnalysisModel
from missingkit.bayes.model.cases import Cases
from missingkit.bayes.model.factorization import Factorization
from missingkit.models.formulas.model import Model

SD, SIGMA_SD, ROW_COUNT, DRAW_COUNT, THIN = 0.5, 1.5, 40, 49, 5

# The family, the incomplete columns, and whether the outcome is missing not at random.
MODELS = {
    "linear, missing outcome": ("gaussian", "y", False),
    "logistic, missing outcome": ("binomial", "y", False),
    "Poisson, missing outcome": ("poisson", "y", False),
    "linear, continuous predictor": ("gaussian", "x", False),
    "linear, categorical predictor": ("gaussian", "g", False),
    "logistic, all together": ("binomial", "yxg", False),
    "Poisson, all together": ("poisson", "yxg", False),
    "linear, selection": ("gaussian", "y", True),
    "logistic, selection": ("binomial", "y", True),
}


def simulate_from_prior(family, incomplete, is_mnar, rng):
    """Return the full and incomplete data, each regression's true coefficients, and sigma."""
    w, one, truth = rng.normal(size=ROW_COUNT), np.ones(ROW_COUNT), {}

    def draw_predictor(name, *columns):
        truth[name] = rng.normal(0, SD, len(columns))
        return np.column_stack(columns) @ truth[name]

    # A complete predictor has no model, so it must not depend on an incomplete one.
    etas = [0 * w, draw_predictor("g1", one, w), draw_predictor("g2", one, w)]
    g = np.argmax(etas + rng.gumbel(size=(3, ROW_COUNT)), axis=0)
    levels = [g == 1, g == 2]
    sigma_x, sigma = abs(rng.normal(0, SIGMA_SD, 2))
    noise = rng.normal(size=ROW_COUNT)
    x = draw_predictor("x", one, w, *levels) + sigma_x * noise if "x" in incomplete else noise
    eta = draw_predictor("y", one, w, *levels, x, w * x)
    y = {
        "gaussian": lambda: rng.normal(eta, sigma),
        "binomial": lambda: rng.random(ROW_COUNT) < special.expit(eta),
        "poisson": lambda: rng.poisson(np.exp(eta.clip(max=20))),
    }[family]()
    full = pd.DataFrame({"y": 1.0 * y, "w": w, "g": np.array(list("pqr"))[g], "x": x})
    data = full.copy()
    for label in incomplete:
        probability = special.expit(w - 1.5)
        if is_mnar:
            probability = special.expit(draw_predictor("selection", one, w, *levels, x, y))
        data.loc[rng.random(ROW_COUNT) < probability, label] = np.nan
    return full, data, truth, sigma


def run_replication(family, incomplete, is_mnar, rng):
    """Return each quantity's rank, or None for a dataset that cannot be fitted."""
    full, data, truth, sigma = simulate_from_prior(family, incomplete, is_mnar, rng)
    # Selecting datasets by their observed values alone leaves the ranks uniform.
    has_missing = all(data[label].isna().any() for label in incomplete)
    if not has_missing or data["g"].nunique() < 3 or data["y"].max() > 200:
        return None
    if data["y"].nunique() < 2 or data["y"].count() < 10:
        return None
    model = Model("y ~ w + g + x + w:x", data)
    priors = mk.Priors(SD, SD, SIGMA_SD if family == "gaussian" else None)
    analysis = AnalysisModel(model, data, family, priors)
    joint = Factorization(analysis, mk.Selection(0, SD) if is_mnar else None)
    joint.units.update(dict.fromkeys(joint.units, (0.0, 1.0)))
    for j, equation in enumerate(joint.equations):
        zeros = 0 * equation.center
        joint.equations[j] = replace(
            equation,
            build_columns=model.build_design
            if j == joint.outcome_index
            else equation.build_columns,
            center=zeros,
            prior_mean=zeros,
            prior_sd=zeros + SD,
            sigma_prior_sd=SIGMA_SD,
            y_center=0.0,
            y_scale=1.0,
        )
    if joint.latent:
        program, stan_data = "joint", Cases(joint, model.terms).build_stan_data()
    else:
        program, stan_data, _ = joint.equations[0].build_program(analysis.select_observed_rows())
    fit = Sampler(1, DRAW_COUNT * THIN, 150, rng).sample_with_retry(program, stan_data)

    offset = stan_data["coef_offset"][joint.outcome_index] if joint.latent else 0
    pairs = {t: (fit["beta"][:, offset + k], truth["y"][k]) for k, t in enumerate(model.terms)}
    if family == "gaussian":
        pairs["sigma"] = fit["sigma"].reshape(DRAW_COUNT * THIN, -1)[:, -1], sigma
    if is_mnar:
        pairs["selection"] = fit["beta"][:, -1], truth["selection"][-1]
    if "x" in incomplete:
        pairs["a missing x"] = fit["y_mis"][:, 0], full["x"][data["x"].isna()].iloc[0]
    return {name: np.sum(draws[::THIN] < true) for name, (draws, true) in pairs.items()}


def run_calibration(name, replications, seed=1):
    """Return each quantity's coverage, and p-values for errors in location and in scale."""
    rng, ranks = np.random.default_rng(seed), []
    while len(ranks) < replications:
        if replication := run_replication(*MODELS[name], rng):
            ranks.append(replication)
    ranks = pd.DataFrame(ranks)
    z = stats.norm.ppf((ranks + rng.random(ranks.shape)) / (DRAW_COUNT + 1))
    scale_cdf = stats.chi2.cdf((z**2).sum(axis=0), replications)
    p_values = {
        "location": 2 * stats.norm.sf(abs(z.sum(axis=0)) / np.sqrt(replications)),
        "scale": 2 * np.minimum(scale_cdf, 1 - scale_cdf),
        "coverage": np.mean(abs(z) < stats.norm.isf(0.05), axis=0),
    }
    return pd.DataFrame(p_values, ranks.columns)
