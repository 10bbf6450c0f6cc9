"""With weights, the imputations preserve a weighted analysis that an unweighted model biases."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk


def generate_survey(row_count):
    """Return a sample in which the slope increases with the weight."""
    rng = np.random.default_rng(0)
    w, x = rng.choice([1.0, 9.0], row_count), rng.normal(size=row_count)
    return pd.DataFrame({"w": w, "x": x, "y": x * (1 + w / 4) + rng.normal(size=row_count)})


@pytest.mark.parametrize("formula", [None, "y ~ x"])
@pytest.mark.parametrize("label", ["x", "y"])
def test_weighted_slope_is_preserved(label, formula):
    complete = generate_survey(600)
    data = complete.assign(**{label: complete[label].mask(np.arange(600) % 2 == 0)})
    expected = mk.complete_cases("y ~ x", complete, weights="w").summary().loc["x", "estimate"]

    def compute_z_score(**options):
        imp = mk.impute(data, m=10, method="norm", formula=formula, seed=1, **options)
        row = imp.fit("y ~ x", weights="w", cov_type="HC3").summary().loc["x"]
        return abs(row["estimate"] - expected) / row["std_error"]

    assert compute_z_score(weights="w") < 3
    if label == "y":
        assert compute_z_score() > 3


def test_weights_join_chosen_predictors_and_are_reported():
    data = generate_survey(100).assign(g=pd.Categorical(list("abc") * 33 + [None]))
    data.loc[:9, "y"] = np.nan
    imp = mk.impute(data, m=2, weights="w", predictors={"y": "x"}, seed=1)
    assert imp.predictors["y"] == ["x", "w"]
    assert "included the weights w" in mk.methods_paragraph(imp)


@pytest.mark.parametrize("value", [-1, np.nan])
def test_invalid_weights_are_refused(value):
    data = generate_survey(20)
    data.loc[0, "w"] = value
    with pytest.raises(ValueError, match="weights 'w' must be finite and not negative"):
        mk.impute(data, weights="w")
