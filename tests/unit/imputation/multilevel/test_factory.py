"""``impute(cluster=...)`` on every kind of column, and its validation."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.clustered import generate_clusters

FORMULA = "y ~ x * w + sector + flag + (1 + x | school)"


@pytest.fixture(scope="module")
def data():
    """Shuffled rows, with a singleton cluster and a cluster that has no observed value."""
    rng = np.random.default_rng(0)
    frame = generate_clusters(rng, 25, 6).iloc[5:]
    frame = frame.assign(
        sector=np.array(["a", "b", "c"])[frame["school"] % 3],
        flag=pd.array(frame["x"] + rng.normal(size=len(frame)) > 0, dtype="boolean"),
        grade=pd.cut(
            frame["y"] + rng.normal(size=len(frame)), [-99, -1, 1, 99], labels=list("CBA")
        ),
        color=rng.choice(["red", "green", "blue"], len(frame)),
        visits=pd.array(rng.poisson(3, len(frame)), dtype="Int64"),
        one=1.0,
    )
    is_missing = (rng.random(frame.shape) < 0.15) | (frame[["school"]] == 3).to_numpy()
    is_missing[:, 0] = False
    frame = frame.mask(is_missing).sample(frac=1, random_state=0)
    return frame.assign(school="s" + frame["school"].astype(str))


@pytest.mark.parametrize("options", [{"cluster": "school"}, {"formula": FORMULA}])
def test_preserves_observed_values_dtypes_and_cluster_level_columns(data, options):
    imp = mk.impute(data, m=3, iterations=2, seed=1, **options)
    assert imp.record.cluster == "school"
    for completed in imp:
        assert not completed.isna().any(axis=None)
        pd.testing.assert_frame_equal(completed.mask(data.isna()), data)
        assert (completed.groupby("school")[["w", "sector"]].nunique() == 1).all(axis=None)
        assert completed["visits"].min() >= 0
    assert len({frame.loc[data["school"] == "s3", "w"].iloc[0] for frame in imp}) == 3
    assert "random intercept for school (25 clusters)" in mk.methods_paragraph(imp)


def test_methods_bounds_and_seed(data):
    options = {"method": {"x": "pmm", "y": "norm"}, "bounds": {"y": (-4.5, 4.5)}, "iterations": 1}
    subset = data[["school", "x", "y"]]
    first, second = (mk.impute(subset, 2, cluster="school", seed=1, **options) for _ in range(2))
    assert np.isin(first.imputed["x"], data["x"]).all()
    assert np.abs(first.imputed["y"]).max() < 4.5
    assert first[1].equals(second[1])


def test_delta_shifts_a_row_level_column(data):
    options = {"m": 2, "iterations": 2, "cluster": "school", "seed": 1}
    subset = data[["school", "y", "flag"]]
    baseline, shifted = (mk.impute(subset, delta=d, **options) for d in (None, {"y": 2.0}))
    np.testing.assert_allclose(shifted.imputed["y"], baseline.imputed["y"] + 2)
    assert mk.impute(subset, delta={"flag": 30}, **options).imputed["flag"].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "School"}, "no column 'School'"),
        ({"cluster": "sector"}, "'sector' is missing in row"),
        ({"cluster": "color", "formula": FORMULA}, "not the formula's grouping factor"),
        ({"cluster": "school", "formula": "y ~ x + school"}, "cannot also be a fixed effect"),
        ({"cluster": "school", "predictors": {"y": ["school"]}}, "Remove 'school'"),
        ({"cluster": "school", "method": "mean"}, "no two-level form"),
        ({"cluster": "school", "delta": {"w": 1}}, "constant within each 'school'"),
        ({"formula": "w ~ x + (1 | school)"}, "constant within clusters"),
        ({"formula": "visits ~ x + (1 | school)", "family": "poisson"}, "'gaussian' or 'binomial'"),
        ({"formula": "np.exp(y) ~ x + (1 | school)"}, "computed from 'y'"),
    ],
)
def test_rejects_invalid_arguments(data, options, message):
    with pytest.raises(ValueError, match=message):
        mk.impute(data, **options)
