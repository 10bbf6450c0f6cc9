"""delta: the shift that is requested is the shift that is realized."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

import missingkit as mk
from missingkit.imputation.samplers import batches
from tests.support.imputation.datasets import create_numeric_data

TRIAL = mk.load_dataset("beat_the_blues")
IS_TREATED = TRIAL["treatment"] == "BtheB"


def compute_change(shifted, baseline, label, row_mask=True):
    rows = (baseline.data[label].isna() & row_mask).to_numpy()
    return (shifted.values(label) - baseline.values(label))[:, rows]


@pytest.mark.parametrize("batch_cells", [2_000, 400_000])
def test_last_visit_shift_changes_no_other_value(batch_cells, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", batch_cells)
    baseline = mk.impute(TRIAL, 5, seed=1)
    shifted = mk.impute(TRIAL, 5, seed=1, delta={"bdi_8m": 4}, delta_where=IS_TREATED)
    for before, after in zip(baseline, shifted, strict=True):
        before.loc[TRIAL["bdi_8m"].isna() & IS_TREATED, "bdi_8m"] += 4
        pd.testing.assert_frame_equal(after, before)
    assert shifted.record.realized_shifts == {"bdi_8m": pytest.approx(4)}


def test_shift_propagates_only_to_later_visits():
    rng = np.random.default_rng(1)
    visits = rng.normal(size=(3000, 3)) @ np.array([[1, 0.7, 0.49], [0, 1, 0.7], [0, 0, 1]])
    is_missing = rng.random((3000, 1)) < [0.1, 0.3, 0.5]
    data = pd.DataFrame(visits, columns=["first", "second", "third"]).mask(is_missing)
    baseline, shifted = (mk.impute(data, 20, "norm", seed=1, delta={"second": d}) for d in (0, 4))
    assert (compute_change(shifted, baseline, "first") == 0).all()
    np.testing.assert_allclose(compute_change(shifted, baseline, "second"), 4)
    slope = mk.complete_cases("third ~ first + second", data).summary().loc["second", "estimate"]
    change = compute_change(shifted, baseline, "third", data["second"].isna()).mean(axis=1)
    assert abs(change.mean() - 4 * slope) < 4 * change.std(ddof=1) / np.sqrt(20)


@given(
    st.dictionaries(st.sampled_from(["x", "y"]), st.integers(-5, 5).filter(bool), min_size=1),
    st.sampled_from(["auto", "pmm", "norm"]),
    st.sampled_from([None, "y ~ x * z"]),
)
def test_realized_shift_equals_delta_for_any_pattern(delta, method, formula):
    options = {"m": 2, "method": method, "iterations": 2, "formula": formula, "seed": 1}
    baseline, shifted = (
        mk.impute(create_numeric_data(60), delta=d, **options) for d in (None, delta)
    )
    for label, shift in delta.items():
        np.testing.assert_allclose(compute_change(shifted, baseline, label), shift)


def test_shift_reduced_by_bounds_is_reported():
    options = {"m": 5, "seed": 1, "bounds": {"bdi_8m": (0, 63)}}
    baseline, shifted = (mk.impute(TRIAL, delta={"bdi_8m": d}, **options) for d in (0, -10))
    realized = compute_change(shifted, baseline, "bdi_8m").mean()
    for text in repr(shifted), mk.methods_paragraph(shifted):
        assert f"bdi_8m by -10 (a realized mean shift of {realized:.3g})" in text


@pytest.mark.parametrize("formula", [None, "y ~ b"])
@pytest.mark.slow
def test_log_odds_shift_is_applied_once(formula):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"b": 1.0 * (rng.random(3000) < expit(-1)), "y": rng.normal(size=3000)})
    data = data.mask(rng.random(data.shape) < [0.5, 0.1])
    shifted = mk.impute(data, 20, seed=1, delta={"b": 1}, formula=formula)
    change = logit(shifted.imputed["b"].mean(axis=1)) - logit(data["b"].mean())
    assert abs(change.mean() - 1) < 4 * change.std(ddof=1) / np.sqrt(20)
    assert "b by 1 in log odds" in repr(shifted)
