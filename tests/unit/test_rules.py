import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import missingkit as mk


@pytest.mark.parametrize(
    "estimates, df_complete, total, df",
    [([1, 2, 3], np.inf, 7 / 3, 6.125), ([2, 2, 2], 10, 1, 110 / 13), ([2, 2], np.inf, 1, np.inf)],
)
def test_rules_match_closed_form(estimates, df_complete, total, df):
    row = mk.pool_estimates(estimates, np.ones(len(estimates)), df_complete).summary().iloc[0]
    assert (row["total"], row["df"]) == pytest.approx((total, df))
    assert np.isfinite(row.drop("df")).all()


@given(
    st.lists(st.tuples(st.floats(-100, 100), st.floats(0.01, 100)), min_size=2, max_size=20),
    st.floats(1, 1000),
    st.sampled_from([1e-6, 1e6]),
)
def test_rules_satisfy_bounds_in_any_units(rows, df_complete, unit):
    Q, U = np.array(rows).T
    row = mk.pool_estimates(Q, U, df_complete).summary().iloc[0]
    scaled = mk.pool_estimates(Q * unit, U * unit**2, df_complete).summary().iloc[0]
    assert row["total"] >= row["within"]
    assert 0 < row["df"] < df_complete
    assert 0 <= row["lambda"] <= row["fmi"] <= 1
    assert scaled["p_value"] == pytest.approx(row["p_value"], abs=1e-6)
