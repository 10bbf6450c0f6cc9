"""Further designs for the default imputation, with other shapes, sizes and column types."""

import numpy as np
import pandas as pd

from tests.support.imputation.study import Design, draw_mask


def add_noise_columns(rng, data, count):
    return data.assign(**{f"noise{i}": rng.normal(size=len(data)) for i in range(count)})


def generate_values_below_zero(rng, n=200):
    x = rng.normal(size=n)
    y = -1.5 + x + rng.normal(0, 0.5, n)
    return pd.DataFrame({"y": y, "x": x}), {"y": draw_mask(rng, 4 * x)}


def generate_rounded_values(rng, n=200):
    x = rng.normal(size=n)
    y = np.rint(8.5 + x + rng.normal(0, 0.5, n))
    return pd.DataFrame({"y": y, "x": x}), {"y": draw_mask(rng, 4 * x)}


def generate_three_group_slopes(rng, n=450):
    codes, x = rng.integers(3, size=n), rng.normal(50, 10, n)
    y = 20 + codes + np.array([0.1, 0.15, 0.2])[codes] * (x - 50) + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "x": x, "site": np.array(list("abc"))[codes]})
    masks = {label: rng.random(n) < 0.2 for label in data}
    return add_noise_columns(rng, data, 3), masks


def generate_missing_moderator(rng, n=400):
    x, group = rng.normal(size=n), 1.0 * (rng.random(n) < 0.35)
    y = 0.5 * x + 0.5 * group - 0.8 * x * group + rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "group": group}), {"group": draw_mask(rng, 0.5 * y - 0.7)}


def generate_skewed_interaction(rng, n=500):
    a, b = np.exp(0.6 * rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n).T)
    y = a + b + 0.6 * a * b + rng.normal(size=n)
    return pd.DataFrame({"y": y, "a": a, "b": b}), {x: rng.random(n) < 0.25 for x in "ab"}


def generate_skewed_predictor(rng, n=400):
    x = rng.gamma(1.5, size=n)
    y = x + rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x}), {"x": draw_mask(rng, 0.7 * y - 1.5)}


def generate_outcome_of_skewed_predictor(rng, n=400):
    x = np.exp(0.8 * rng.normal(size=n))
    y = x + rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x}), {"y": draw_mask(rng, x - 1.7)}


def generate_power_law(rng, n=400):
    x = np.exp(rng.normal(size=n))
    y = x**0.6 * np.exp(0.6 * rng.normal(size=n))
    return pd.DataFrame({"y": y, "x": x}), {label: rng.random(n) < 0.25 for label in "xy"}


def generate_logistic_curvature(rng, n=800):
    x, z = rng.normal(size=(2, n))
    y = draw_mask(rng, 0.5 * x + 0.5 * z - 0.6 * x**2 + 0.5).astype(float)
    masks = {"x": draw_mask(rng, 0.7 * z - 1), "y": rng.random(n) < 0.15}
    return pd.DataFrame({"y": y, "x": x, "z": z}), masks


def generate_variance_by_group(rng, n=500):
    x, group = rng.normal(size=n), 1.0 * (rng.random(n) < 0.5)
    y = x + (0.5 + 1.5 * group) * rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "group": group}), {"y": draw_mask(rng, 2 * group - 1.5)}


def generate_predictor_with_zeros(rng, n=500):
    z = rng.normal(size=n)
    x = draw_mask(rng, z) * rng.gamma(2, 2, n)
    y = 0.3 * x + 0.5 * z + rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "z": z}), {"x": draw_mask(rng, 0.6 * y - 1)}


def generate_rare_exposure(rng, n=600):
    rare = 1.0 * (rng.random(n) < 0.06)
    data = pd.DataFrame({"y": rare + rng.normal(size=n), "rare": rare})
    return add_noise_columns(rng, data, 12), {"rare": rng.random(n) < 0.3}


def generate_mediated_interaction(rng, n=500):
    a, b, c = rng.normal(size=(3, n))
    y = a + b + c + 0.6 * a * b + rng.standard_t(5, n)
    data = pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "proxy": y + rng.normal(size=n)})
    return data, {label: rng.random(n) < 0.2 for label in "yac"}


def generate_small_interaction(rng, n=100):
    a, b = rng.normal(size=(2, n))
    y = a + b + 0.7 * a * b + rng.normal(size=n)
    return pd.DataFrame({"y": y, "a": a, "b": b}), {label: rng.random(n) < 0.2 for label in "ya"}


DESIGNS = [
    Design(generate_values_below_zero, "y ~ x"),
    Design(generate_rounded_values, "y ~ x"),
    Design(generate_three_group_slopes, "y ~ x * site"),
    Design(generate_missing_moderator, "y ~ x * group"),
    Design(generate_skewed_interaction, "y ~ a * b"),
    Design(generate_skewed_predictor, "y ~ x"),
    Design(generate_outcome_of_skewed_predictor, "y ~ x"),
    Design(generate_power_law, "np.log(y) ~ np.log(x)"),
    Design(generate_logistic_curvature, "y ~ z + x + I(x**2)", "binomial"),
    Design(generate_variance_by_group, "I(y > 2) ~ 1"),
    Design(generate_predictor_with_zeros, "y ~ z + x"),
    Design(generate_rare_exposure, "y ~ rare"),
    Design(generate_mediated_interaction, "y ~ c + a * b"),
    Design(generate_small_interaction, "y ~ a * b"),
]
