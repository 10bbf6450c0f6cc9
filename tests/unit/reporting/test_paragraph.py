import pytest

import missingkit as mk

AIR = mk.load_dataset("airquality")


def test_paragraph_reports_settings():
    imp = mk.impute(
        AIR,
        m=7,
        method={"Ozone": "pmm", "Solar.R": "norm"},
        iterations=4,
        seed=3,
        donors=3,
        predictors={"Solar.R": ["Ozone", "Temp"]},
        bounds={"Solar.R": (0, None)},
    )
    text = mk.methods_paragraph(imp, imp.fit("Ozone ~ Wind"))
    for fact in [
        "Of 153 rows, 42 (27.5%) were incomplete",
        "Ozone in 37 (24.2%) and Solar.R in 7 (4.6%)",
        "7 imputations by chained equations with 4 iterations",
        "seed 3",
        "Ozone by predictive mean matching (3 donors)",
        "Solar.R by Bayesian normal",
        "predictors of Solar.R were Ozone and Temp",
        "Solar.R was held to at least 0",
        "assumes that the values are missing at random",
        "linear regression Ozone ~ Wind",
    ]:
        assert fact in text


def test_paragraph_omits_unused_features():
    data = mk.load_dataset("height_weight_mar")
    text = mk.methods_paragraph(mk.impute(data, method="mean", delta={"weight": 2}))
    assert "shifted imputed weight by 2" in text
    assert "understates the uncertainty" in text
    for claim in ["chained", "seed", "Rubin", "assumes", "predictors"]:
        assert claim not in text


def test_paragraph_rejects_fit_with_other_m():
    with pytest.raises(ValueError, match="pools 3 imputations"):
        mk.methods_paragraph(mk.impute(AIR, m=2), mk.impute(AIR, m=3).fit("Ozone ~ 1"))


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (None, "assumes that the values are missing at random"),
        (mk.Selection(0.05), "whether weight is missing, with the slope on weight fixed at 0.05"),
        (mk.Selection(0.05, 0.01), "normal prior with mean 0.05 and SD 0.01"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(R-hat|effective|ESS):RuntimeWarning")
@pytest.mark.slow
def test_paragraph_describes_joint_model(selection, expected):
    data = mk.load_dataset("height_weight_mar")[:100]
    options = {"priors": mk.Priors(slopes=10), "draws": 200, "seed": 3}
    imp = mk.fit_joint("weight ~ height", data, selection=selection, **options).to_imputations(5)
    text = mk.methods_paragraph(imp)
    for fact in expected, "joint Bayesian model", "SD 10 for slopes", "200 draws", "seed 3":
        assert fact in text
    assert "compatible" not in text + repr(imp).lower() and "chained" not in text
    assert ("not at random" in text) == ("not at random" in repr(imp)) == (selection is not None)


@pytest.mark.slow
def test_paragraph_reports_failed_sampling_and_unimputed_columns():
    with pytest.warns(RuntimeWarning):
        posterior = mk.fit_joint("Ozone ~ Wind", AIR, draws=10, seed=1)
    text = mk.methods_paragraph(posterior.to_imputations(5))
    assert "failed its convergence checks" in text and "did not impute Solar.R" in text


@pytest.mark.slow
def test_bayes_mi_preserves_imputation_record():
    imp = mk.impute(AIR, 2, "pmm", seed=1, delta={"Ozone": 3})
    posterior = mk.fit_bayes_mi("Ozone ~ Wind", imp, seed=1)
    assert mk.methods_paragraph(posterior.to_imputations(2)) == mk.methods_paragraph(imp)


def test_paragraph_reports_convergence():
    assert "passed checks of autocorrelation" in mk.methods_paragraph(mk.impute(AIR, seed=1))
    text = mk.methods_paragraph(mk.impute(AIR, iterations=1, seed=1))
    assert "chained equations with 1 iteration " in text and "too few" in text
    collinear = AIR.assign(total=AIR["Ozone"] + 10 * AIR["Wind"] + AIR["Solar.R"])
    assert "had not converged" in mk.methods_paragraph(mk.impute(collinear, method="lrd", seed=1))


def test_paragraph_omits_bounds_of_complete_column():
    imp = mk.impute(AIR, 2, seed=1, bounds={"Wind": (0, None), "Ozone": (0, float("inf"))})
    text = mk.methods_paragraph(imp)
    assert "Ozone was held to at least 0." in text and "Wind was held" not in text


@pytest.mark.parametrize("formula", ["Ozone ~ Wind", "Wind ~ `Solar.R`"])
def test_paragraph_rejects_fit_of_other_imputations(formula):
    with pytest.raises(ValueError, match="other imputations"):
        mk.methods_paragraph(mk.impute(AIR, 2, seed=1), mk.impute(AIR, 2, seed=2).fit(formula))
