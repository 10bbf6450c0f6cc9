import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from missingkit.imputation.longitudinal.strategies import STRATEGIES
from tests.support.reference import load_reference
from tests.support.trials import VISITS, generate_trial

BDI_VISITS = ["bdi_2m", "bdi_4m", "bdi_6m", "bdi_8m"]
ARGUMENTS = {"visits": BDI_VISITS, "group": "treatment", "covariates": ["bdi_pre"], "seed": 1}
FORMULA, TERM = "bdi_8m ~ treatment + bdi_pre", "treatment[T.BtheB]"


@pytest.fixture(scope="module")
def trial():
    return mk.load_dataset("beat_the_blues")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_treatment_effect_matches_rbmi(trial, strategy):
    expected = load_reference("reference_based")[strategy]
    imp = mk.impute_longitudinal(trial, **ARGUMENTS, reference="TAU", strategy=strategy, m=4000)

    row = imp.fit(FORMULA).summary().loc[TERM]

    assert abs(row["estimate"] - expected["estimate"]) < 4 * np.sqrt(row["between"] / imp.m)
    assert row["std_error"] == pytest.approx(expected["std_error"], rel=0.15)


def test_gaps_and_dropout_have_the_conditional_normal_distribution():
    data = generate_trial(np.random.default_rng(1), 1500, gap_probability=0.4)
    imp = mk.impute_longitudinal(data, VISITS, "treated", "baseline", m=60, seed=1)
    normal = mk.em(data)
    mu, Sigma = normal.mean.to_numpy(), normal.covariance.to_numpy()
    completed = np.stack([frame.to_numpy() for frame in imp])
    missing_masks, indices = np.unique(data.isna(), axis=0, return_inverse=True)

    for k, missing in list(enumerate(missing_masks))[1:]:
        slopes = np.linalg.solve(Sigma[~missing][:, ~missing], Sigma[~missing][:, missing])
        L = np.linalg.cholesky(Sigma[missing][:, missing] - Sigma[missing][:, ~missing] @ slopes)
        deviations = completed[:, indices == k] - mu
        z = (deviations[..., missing] - deviations[..., ~missing] @ slopes) @ np.linalg.inv(L).T
        for statistics, expected in [(z.mean(axis=(1, 2)), 0), ((z**2).mean(axis=(1, 2)), 1)]:
            # Parameter uncertainty adds about (coefficients / rows) to the variance.
            assert abs(statistics.mean() - expected) < 4 * statistics.std() / np.sqrt(60) + 0.02
    assert imp.convergence()["converged"].all()


@pytest.mark.parametrize("strategy", list(STRATEGIES)[1:])
def test_strategy_changes_only_dropouts_outside_the_reference_group(strategy):
    data = generate_trial(np.random.default_rng(1))
    data.loc[::3, "treated"] = 2
    mar, other = (
        mk.impute_longitudinal(data, VISITS, "treated", reference=1, strategy=x, m=2, seed=1)[0]
        for x in ("mar", strategy)
    )
    is_dropout = data[VISITS].bfill(axis=1).isna().to_numpy()

    is_changed = ~np.isclose(mar[VISITS], other[VISITS])

    assert (is_changed == is_dropout & (data[["treated"]] != 1).to_numpy()).all()


@pytest.mark.parametrize(("delta", "shifted"), [({"bdi_6m": 2}, ["bdi_6m"]), (2, BDI_VISITS)])
def test_delta_shifts_only_the_selected_missing_values(trial, delta, shifted):
    where = trial["treatment"] == "BtheB"
    before = mk.impute_longitudinal(trial, **ARGUMENTS)[3]
    after = mk.impute_longitudinal(trial, **ARGUMENTS, delta=delta, delta_where=where)[3]

    for visit in BDI_VISITS:
        expected = 2 * (trial[visit].isna() & where) * (visit in shifted)
        np.testing.assert_allclose(after[visit] - before[visit], expected, atol=1e-12)


def test_tipping_point_starts_from_the_strategy(trial):
    options = ARGUMENTS | {"reference": "TAU", "strategy": "jump_to_reference"}
    where = trial["treatment"] == "BtheB"

    result = mk.tipping_point(trial, FORMULA, TERM, "bdi_8m", [-10, 0], where=where, **options)

    expected = mk.impute_longitudinal(trial, **options).fit(FORMULA).summary().loc[TERM, "estimate"]
    shifts = trial.assign(bdi_8m=-10.0 * (where & trial["bdi_8m"].isna()))
    change = mk.complete_cases(FORMULA, shifts).summary().loc[TERM, "estimate"]
    np.testing.assert_allclose(result.table["estimate"], [expected + change, expected])


def test_integer_visits_text_groups_and_a_repeated_index_are_preserved(trial):
    data = trial.astype(dict.fromkeys(BDI_VISITS, "Int64") | {"treatment": str}).set_axis([0] * 100)

    imp = mk.impute_longitudinal(data, **ARGUMENTS, m=2)

    assert imp[1].dtypes.equals(data.dtypes)
    np.testing.assert_array_equal(imp[1]["bdi_8m"], imp.values("bdi_8m")[1])


def test_fit_warns_about_a_predictor_that_the_model_lacked(trial):
    with pytest.warns(UserWarning, match="lacked the term 'drug'"):
        mk.impute_longitudinal(trial, **ARGUMENTS).fit(f"{FORMULA} + drug")


def test_methods_paragraph_states_the_strategy(trial):
    imp = mk.impute_longitudinal(trial, **ARGUMENTS, reference="TAU", strategy="copy_reference")

    paragraph = mk.methods_paragraph(imp, imp.fit(FORMULA))

    assert "copy reference, with TAU as the reference group" in paragraph
    assert "missing at random" not in paragraph and "chained" not in paragraph


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strategy": "J2R"}, "no strategy 'J2R'.*jump_to_reference"),
        ({"strategy": "copy_reference"}, "needs group= and reference="),
        ({"reference": "placebo"}, "'placebo' is not a value of 'treatment'.*'TAU'"),
        ({"visits": ["bdi_9m"]}, "no column 'bdi_9m'"),
        ({"visits": []}, "visits must name 1 to"),
        ({"visits": ["bdi_pre", "bdi_2m"]}, "'bdi_pre' is named more than once"),
        ({"visits": ["drug"]}, "'drug' must be numeric"),
        ({"visits": BDI_VISITS[1:], "covariates": "bdi_2m"}, "'bdi_2m' has missing values"),
        ({"delta": {"bdi_pre": 1}}, "'bdi_pre', which is not in visits"),
        ({"delta": "2"}, "must be a finite number"),
        ({"delta": 2, "delta_where": [True]}, "each of the 100 rows"),
        ({"m": 0}, "m must be"),
    ],
)
def test_invalid_argument_is_named(trial, changes, message):
    with pytest.raises(ValueError, match=message):
        mk.impute_longitudinal(trial, **ARGUMENTS | changes)


@pytest.mark.parametrize(
    ("delete", "message"),
    [
        (lambda d: d["treatment"] == "TAU", "'bdi_8m' cannot be estimated.*'treatment'"),
        (lambda d: pd.Series(d.index > 10), r"'bdi_8m' has \d observed values"),
    ],
)
def test_unidentified_visit_is_named(trial, delete, message):
    with pytest.raises(ValueError, match=message):
        mk.impute_longitudinal(
            trial.assign(bdi_8m=trial["bdi_8m"].mask(delete(trial))), **ARGUMENTS
        )
