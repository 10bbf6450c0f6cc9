import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import missingkit as mk

TRIAL = mk.load_dataset("periodontal")[["group", "depth_baseline", "depth_visit5"]]
FORMULA, TERM = "depth_visit5 ~ group + depth_baseline", "group[T.Treatment]"
TREATED = TRIAL["group"] == "Treatment"


def run_tipping_point(deltas, term=TERM):
    return mk.tipping_point(TRIAL, FORMULA, term, "depth_visit5", deltas, where=TREATED, seed=1)


def test_estimate_is_linear_in_delta():
    shifted = TRIAL.assign(depth_visit5=(TRIAL["depth_visit5"].isna() & TREATED) * 1.0)
    slope = smf.ols(FORMULA, shifted).fit().params[TERM]
    under_mar = mk.impute(TRIAL, seed=1).fit(FORMULA).summary().loc[TERM, "estimate"]
    assert_allclose(
        run_tipping_point([2, 0, -1]).table["estimate"], under_mar + slope * np.array([-1, 0, 2])
    )


def test_p_value_at_tipping_point_equals_alpha():
    delta = run_tipping_point(np.linspace(0, 2, 21)).delta
    assert run_tipping_point([0, delta]).table.loc[delta, "p_value"] == pytest.approx(
        0.05, abs=1e-3
    )
    assert run_tipping_point([0, delta / 2]).delta is None


def test_unknown_term_error_lists_terms():
    with pytest.raises(ValueError, match=r"no term 'group'.*group\[T.Treatment\]"):
        run_tipping_point([0, 1], "group")


@pytest.mark.parametrize(
    ("deltas", "options", "message"),
    [(range(10**9), {}, "limit of 1,000"), ([0, 1], {"delta_where": TREATED}, "not 'delta_where'")],
)
def test_tipping_point_rejects_invalid_arguments(deltas, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mk.tipping_point(TRIAL, FORMULA, TERM, "depth_visit5", deltas, **options)
