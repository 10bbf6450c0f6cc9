"""Terms that are multiplied as arrays equal the matrix that formulaic builds."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from missingkit.models.formulas.model import Model

RIGHT_SIDES = [
    "np.log(x) * g + I(z**2)",
    "np.log(x):g:o - 1",
    "2.5:np.sqrt(x) + flag:z",
    "center(x) * scale(z) * flag",
    "bs(x, df=4) * g + poly(z, 2):o",
    "bs(x, df=4, include_intercept=True) + z",
    "C(g, contr.sum) * C(count) + C(o, contr.poly):z",
    "C(g, contr.treatment('c')):C(o, contr.helmert)",
    "C(g, levels=['c', 'a', 'b']) + I(x > z) + z.between(0, 1)",
    "pd.cut(z, [-9, 0, 1, 9]) * x + g.isin(['a'])",
    "hashed(g, 5) - 1",
]


def generate_data(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.normal(size=60),
            "x": rng.lognormal(size=60),
            "z": rng.normal(size=60),
            "g": rng.choice(["a", "b", "c"], 60),
            "o": pd.Categorical(rng.choice(["low", "high"], 60), ["low", "high"], ordered=True),
            "flag": rng.random(60) < 0.5,
            "count": rng.integers(1, 4, 60),
        }
    )


@pytest.mark.parametrize("right_side", RIGHT_SIDES)
def test_stacked_datasets_match_formulaic(right_side):
    data = generate_data(0)
    permuted = data.assign(x=data["x"].to_numpy()[::-1], g=data["g"].to_numpy()[::-1])
    model = Model(f"y ~ {right_side}", data)
    values, other_values = model.encode(data), model.encode(permuted)
    for label in {"x", "g"} & values.keys():
        values[label] = np.stack([values[label], other_values[label]])

    expected = model_matrix(right_side, data, context={"pd": pd})
    other_expected = expected.model_spec.get_model_matrix(permuted, context={"pd": pd})
    actual = np.broadcast_to(model.build_design(values), (2, *expected.shape))
    np.testing.assert_allclose(actual, np.array([expected, other_expected], float), atol=1e-12)


def test_missing_value_affects_only_its_terms():
    data = generate_data(1)
    data.loc[0, "x"], data.loc[1, "g"] = np.nan, None
    model = Model("y ~ I(x > 1) + C(g) + z", data)
    is_missing = np.isnan(model.build_design(model.encode(data)))
    assert is_missing[:2].tolist() == [[0, 1, 0, 0, 0], [0, 0, 1, 1, 0]]
    assert not is_missing[2:].any()
