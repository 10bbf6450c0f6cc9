import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit

import missingkit as mk
from missingkit.missingness.amputation import SHAPES, compute_deletion_probabilities

FULL = mk.load_dataset("height_weight")


@given(
    st.floats(0, 1),
    st.lists(st.tuples(st.floats(-30, 30), st.floats(0.01, 5)), min_size=1, max_size=10),
    st.sampled_from(list(SHAPES)),
    st.sampled_from([12, 507]),
)
def test_mean_probability_equals_requested_proportion(proportion, mix, shape, rows):
    by = [{"height": weight, "weight": 1} for weight, _ in mix]
    frequencies = np.array([frequency for _, frequency in mix])
    probabilities = compute_deletion_probabilities(
        FULL[:rows], [["weight"]] * len(mix), proportion, "MNAR", by, shape, frequencies
    )
    assert probabilities.sum(axis=0).max() <= 1 + 1e-12
    assert_allclose(
        probabilities.mean(axis=1), proportion * frequencies / frequencies.sum(), atol=1e-9
    )


def test_log_odds_equal_weighted_standardized_columns():
    probabilities = compute_deletion_probabilities(
        FULL, [["weight"]], 0.6, "MAR", {"height": -1.5, "sex": 3}
    )
    z = (FULL["height"] - FULL["height"].mean()) / FULL["height"].std()
    assert np.ptp(logit(probabilities[0]) - (-1.5 * z + 3 * (FULL["sex"] == "Male"))) < 1e-9


def test_deletions_follow_the_logistic_model():
    x, y = np.random.default_rng(0).normal(size=(2, 20_000))
    data = mk.ampute(pd.DataFrame({"x": x, "y": y}), "y", 0.3, "MNAR", {"x": -1, "y": 2}, seed=1)
    fit = sm.Logit(data["y"].isna(), np.c_[np.ones(len(x)), x / x.std(), y / y.std()]).fit(disp=0)
    assert (abs(fit.params.iloc[1:] - [-1, 2]) < 4 * fit.bse.iloc[1:]).all()
    assert abs(data["y"].isna().mean() - 0.3) < 4 * np.sqrt(0.3 * 0.7 / len(x))


@pytest.mark.parametrize(
    "shape, expected_index", [("right", 4), ("left", 0), ("middle", 2), ("tail", 0)]
)
def test_shape_selects_most_probable_row(shape, expected_index):
    data = pd.DataFrame({"x": [-2.0, -1, 0, 1, 2]})
    assert (
        compute_deletion_probabilities(data, [["x"]], 0.5, "MNAR", shape=shape).argmax()
        == expected_index
    )


def test_patterns_follow_frequencies():
    data = pd.DataFrame(np.ones((20_000, 3)), columns=list("abc"))
    missing_mask = mk.ampute(data, [["a", "b"], "c"], 0.8, frequencies=[3, 1], seed=0).isna()
    assert missing_mask["a"].equals(missing_mask["b"])
    assert not (missing_mask["a"] & missing_mask["c"]).any()
    assert_allclose(missing_mask.mean(), [0.6, 0.6, 0.2], atol=4 * np.sqrt(0.25 / len(data)))


def test_small_dataset_supports_many_patterns():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 10)))
    missing_mask = mk.ampute(data, [[j] for j in range(10)], 1, "MNAR", seed=0).isna()
    assert (missing_mask.sum(axis=1) == 1).all()


def test_ampute_ignores_id_column_and_preserves_input():
    named = FULL.assign(id=[f"p{i}" for i in FULL.index]).set_axis([7] * len(FULL))
    before, options = named.copy(), {"mechanism": "MAR", "by": {"height": 1}, "seed": 3}
    data = mk.ampute(named, ["weight", "sex"], **options)
    plain = mk.ampute(FULL, ["weight", "sex"], **options)
    pd.testing.assert_frame_equal(data.drop(columns="id"), plain.set_axis(named.index))
    pd.testing.assert_frame_equal(named, before)
    assert data.dtypes.equals(named.dtypes)


def test_only_non_nullable_dtypes_change():
    data = pd.DataFrame({"i": [1, 2], "b": [True, False], "n": pd.array([1, 2]), "t": ["u", "v"]})
    amputed = mk.ampute(data, list(data), 1)
    assert amputed.isna().all(axis=None)
    assert list(map(str, amputed.dtypes)) == ["float64", "boolean", "Int64", "str"]


def test_integers_keep_their_values_and_impute_as_integers():
    data = pd.DataFrame({"small": np.arange(40) ** 2, "large": 2**53 + np.arange(40)})
    amputed = mk.ampute(data, ["small", "large"], seed=1)
    assert amputed["large"].dropna().tolist() == data["large"][amputed["large"].notna()].tolist()
    imp = mk.impute(amputed[["small"]].assign(row=range(40)), m=2, seed=1)
    assert (imp.imputed["small"] % 1 == 0).all()


@pytest.mark.parametrize(
    "wrap", [lambda label: label, lambda label: [label], lambda label: {label}]
)
def test_tuple_label_selects_one_column(wrap):
    labels = pd.MultiIndex.from_product([["body"], FULL.columns])
    amputed = mk.ampute(FULL.set_axis(labels, axis=1), wrap(("body", "weight")), seed=1)
    assert amputed.set_axis(FULL.columns, axis=1).equals(mk.ampute(FULL, "weight", seed=1))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"mechanism": "MAR", "by": {"weight": 1}}, "'weight'.*is MNAR"),
        ({"mechanism": "MAR"}, "MAR needs"),
        ({"mechanism": "MNAR", "by": {"height": 1}}, "this is MAR"),
        ({"by": {"height": 1}}, "MCAR depends on no column"),
        ({"mechanism": "random"}, "no mechanism"),
        ({"mechanism": "MAR", "by": {"age": 1}}, "no column 'age'"),
        ({"mechanism": "MAR", "by": "height"}, "by must map"),
        ({"proportion": 60}, "highest is 1"),
        ({"shape": "up"}, "no shape"),
        ({"frequencies": [1, 1]}, "one for each pattern"),
    ],
)
def test_ampute_rejects_invalid_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        mk.ampute(FULL, "weight", **options)


def test_unreachable_proportion_error_reports_maximum():
    with pytest.raises(ValueError, match="highest is 0.217"):
        mk.ampute(mk.load_dataset("height_weight_mar"), "height", 0.5)
