"""Designs that were first run after the default imputation's rules had been fixed."""

import numpy as np
import pandas as pd

from tests.support.imputation.further_designs import add_noise_columns
from tests.support.imputation.study import Design, draw_mask


def generate_inverted_u(rng, n=350):
    age, z = rng.uniform(20, 70, n), rng.normal(size=n)
    y = 30 - 0.01 * (age - 48) ** 2 + z + rng.normal(0, 2, n)
    data = pd.DataFrame({"y": y, "age": age, "z": z})
    return add_noise_columns(rng, data, 4), {"age": draw_mask(rng, z - 1)}


def generate_binary_by_binary(rng, n=600):
    a, b = 1.0 * (rng.random((2, n)) < 0.5)
    y = 0.3 * a + 0.3 * b + a * b + rng.normal(size=n)
    return pd.DataFrame({"y": y, "a": a, "b": b}), {"y": draw_mask(rng, a - 1)}


def generate_gamma_cost(rng, n=400):
    x = rng.normal(size=n)
    y = draw_mask(rng, 1 + 0.7 * x) * rng.gamma(2, 300 * np.exp(0.4 * x))
    return add_noise_columns(rng, pd.DataFrame({"y": y, "x": x}), 2), {"y": draw_mask(rng, x - 1)}


def generate_binary_outcome_by_group(rng, n=700):
    x, group = rng.normal(size=n), 1.0 * (rng.random(n) < 0.5)
    y = 1.0 * draw_mask(rng, 1.1 * x * group - 0.3)
    return pd.DataFrame({"y": y, "x": x, "group": group}), {"y": draw_mask(rng, 0.6 * x - 0.7)}


DESIGNS = [
    Design(generate_inverted_u, "y ~ z + age + I(age**2)"),
    Design(generate_binary_by_binary, "y ~ a * b"),
    Design(generate_gamma_cost, "y ~ 1"),
    Design(generate_binary_outcome_by_group, "y ~ x * group", "binomial"),
]
