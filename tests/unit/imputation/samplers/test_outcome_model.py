"""Compatible imputation recovers each family's coefficients."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.imputation.outcomes import MODELS, generate_outcome_data
from tests.support.reference import load_reference


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_estimates_agree_with_complete_data(name):
    formula, family = MODELS[name]
    complete, incomplete = generate_outcome_data(name, 1500, np.random.default_rng(0))
    imp = mk.impute(incomplete, m=5, formula=formula, family=family, seed=1)
    summary, expected = (
        imp.fit(formula, family).summary(),
        mk.complete_cases(formula, complete, family).summary(),
    )
    # The variance of the difference is the difference of the two variances, so below the total.
    assert (abs(summary["estimate"] - expected["estimate"]) < 3 * summary["std_error"]).all()
    assert formula in mk.methods_paragraph(imp)


@pytest.mark.parametrize("family", ["ordinal", "multinomial", "negative_binomial"])
def test_missing_outcome_stays_in_support(family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=80), "y": rng.choice([1.0, 3, 7], 80)})
    data = data.mask(rng.random(data.shape) < 0.2)
    imp = mk.impute(data, m=2, iterations=2, formula="y ~ x", family=family, seed=1)
    values = imp.imputed["y"]
    assert (
        (values % 1 == 0).all()
        if family == "negative_binomial"
        else np.isin(values, [1, 3, 7]).all()
    )
    assert imp.fit("y ~ x", family).m == 2


def load_liver_data():
    data = mk.load_dataset("liver_survival")
    return data[["time", "death", "age", "albumin"]].assign(
        log_bili=np.log(data["bilirubin"]),
        log_copper=np.log(data["copper"]),
        log_chol=np.log(data["cholesterol"]),
        hepato=data["hepatomegaly"],
    )


@pytest.mark.slow
def test_cox_model_agrees_with_smcfcs():
    expected = load_reference("smcfcs")
    formula = expected["formula"]
    imp = mk.impute(load_liver_data(), m=100, formula=formula, family="cox", seed=1)
    summary = imp.fit(formula, "cox").summary()
    differences = (summary["estimate"] - expected["estimate"]) / expected["std_error"]
    assert differences.abs().max() < 0.3
    np.testing.assert_allclose(summary["std_error"], expected["std_error"], rtol=0.15)


def test_cox_model_needs_imputations_made_for_it():
    data, formula = load_liver_data(), "Surv(time, death) ~ log_chol"
    with pytest.raises(ValueError, match=r"mk.impute\(data, formula='Surv.*family='cox'\)"):
        mk.impute(data, m=2, iterations=1, seed=1).fit(formula, "cox")
    with pytest.warns(UserWarning, match="censored survival time"):
        mk.impute(data, m=2, iterations=1, method="norm", seed=1).fit(formula, "cox")
    data.loc[data.index[0], "time"] = np.nan
    with pytest.raises(ValueError, match="survival times and events are not imputed"):
        mk.impute(data, formula=formula, family="cox")
