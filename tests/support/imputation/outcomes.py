"""Synthetic data from each family, in which half of the predictor x is missing at random."""

import numpy as np
import pandas as pd
from scipy import special

MODELS = {
    "negative_binomial": ("y ~ x * z + offset(np.log(years))", "negative_binomial"),
    "ordinal": ("y ~ x * z", "ordinal"),
    "multinomial": ("y ~ x * z", "multinomial"),
    "cox": ("Surv(y, event) ~ x * z", "cox"),
}
SLOPE, INTERACTION = 1.0, 0.5


def generate_outcome_data(name, row_count, rng):
    """Return the complete and the incomplete dataset."""
    z = rng.normal(size=row_count)
    x = 0.5 * z + rng.normal(size=row_count)
    eta = SLOPE * x - 0.5 * z + INTERACTION * x * z
    data = pd.DataFrame({"x": x, "z": z})
    if name == "negative_binomial":
        data["years"] = rng.uniform(0.2, 3, row_count)
        data["y"] = rng.poisson(np.exp(eta) * data["years"] * rng.gamma(2, 0.5, row_count))
    elif name == "ordinal":
        data["y"] = np.digitize(eta + rng.logistic(size=row_count), [-1, 0, 1.5])
    elif name == "multinomial":
        utilities = np.outer(eta, [0, 1, -0.5]) + rng.gumbel(size=(row_count, 3))
        data["y"] = np.array(list("abc"))[utilities.argmax(axis=1)]
    else:
        time, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, row_count)
        data = data.assign(y=np.minimum(time, censoring), event=1 * (time < censoring))
    rank = data["y"].rank(pct=True)
    is_missing = rng.random(row_count) < special.expit(2 * (rank - 0.5))
    return data, data.assign(x=data["x"].mask(is_missing))
