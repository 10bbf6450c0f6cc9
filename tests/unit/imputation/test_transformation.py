"""``by``, ``transform`` and ``ChainedImputer``."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x, arm = rng.normal(size=200), rng.choice(["a", "b"], 200)
    y = np.where(arm == "a", 3, -3) * x + rng.normal(0, 0.1, 200)
    return pd.DataFrame({"x": x, "arm": arm, "y": np.where(rng.random(200) < 0.3, np.nan, y)})


@pytest.mark.parametrize(
    "options", [{}, {"method": "norm", "by": "arm"}, {"method": "norm", "formula": "y ~ x * arm"}]
)
def test_each_group_keeps_its_slope(data, options):
    imp = mk.impute(data, 3, seed=1, **options)
    new_rows = pd.DataFrame({"x": 1.0, "arm": ["b", "a"], "y": None})

    expected = np.where(data["arm"] == "a", 3, -3) * data["x"].to_numpy()
    assert np.abs(imp.values("y") - expected).max() < 0.5  # 5 residual SDs
    assert np.abs(imp.transform(new_rows).values("y") - [-3, 3]).max() < 0.5


def test_new_predictor_agrees_with_the_selected_product(data):
    new_rows = pd.DataFrame({"x": np.nan, "arm": ["a", "b"], "y": 3.0})
    imputed = mk.impute(data, 3, seed=1).transform(new_rows).imputed["x"]

    assert np.abs(imputed - [1, -1]).max() < 0.17  # 5 residual SDs, in the units of x


def test_new_rows_do_not_change_the_models(data):
    imp = mk.impute(data, 3, "norm", seed=1)
    row = pd.DataFrame({"x": [1.0], "arm": "a", "y": np.nan})
    with_outliers = pd.concat([row, data.assign(y=1e6)], ignore_index=True)

    assert np.array_equal(
        imp.transform(row).imputed["y"], imp.transform(with_outliers).imputed["y"]
    )


def test_transform_imputes_a_level_that_no_new_row_has(data):
    imp = mk.impute(data, 20, "norm", seed=1)
    new = imp.transform(pd.DataFrame({"x": 0.0, "arm": ["b", None], "y": 0.0}))

    assert {tuple(frame["arm"]) for frame in new} == {("b", "a"), ("b", "b")}
    assert new[0]["arm"].dtype == data["arm"].dtype


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda d: d.drop(columns="x"), "no column 'x'"),
        (lambda d: d.assign(arm="c"), "'arm' has the value 'c'"),
        (lambda d: d.assign(x="high"), "not a number"),
    ],
)
def test_invalid_new_rows_are_named(data, modify, message):
    with pytest.raises(ValueError, match=message):
        mk.impute(data, 2, "norm", seed=1).transform(modify(data))


def test_group_without_observed_values_is_named(data):
    with pytest.raises(ValueError, match="arm = 'b'.*'y' has no observed value"):
        mk.impute(data.assign(y=data["y"].where(data["arm"] == "a")), by="arm")


@pytest.mark.slow
def test_transformer_passes_the_estimator_checks():
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(mk.ChainedImputer(seed=1), on_fail=None, on_skip=None)

    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.slow
def test_transformer_completes_a_mixed_frame(data):
    mixed = data.assign(arm=data["arm"].mask(data.index % 9 == 0), flag=data["x"] > 0)
    imputer = mk.ChainedImputer().fit(mixed[:150])
    completed = imputer.transform(mixed[150:])

    assert completed.notna().all(axis=None) and completed.dtypes.equals(mixed.dtypes)
    assert completed.equals(imputer.transform(mixed[150:]))
