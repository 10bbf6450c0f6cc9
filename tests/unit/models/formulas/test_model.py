import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from missingkit.models.formulas.model import Model

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": rng.normal(size=40),
        "x": rng.normal(size=40),
        "a.b": rng.uniform(1, 2, size=40),
        "count": rng.integers(3, size=40),
        "flag": rng.random(40) < 0.5,
        "text": rng.choice(["p", "q", "r"], 40),
        "grade": pd.Categorical(rng.choice(["lo", "mid", "hi"], 40), ["lo", "mid", "hi"], True),
    }
)
FACTORS = ["x", "a.b", "count", "flag", "text", "grade"]


def assert_matches_formulaic(formula):
    model, expected = Model(formula, DATA), formulaic.model_matrix(formula, DATA).rhs
    assert list(model.terms) == list(expected.columns)
    assert_allclose(model.build_design(model.encode(DATA)), expected.to_numpy(float), atol=1e-12)


@given(
    st.lists(st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from(["", " - 1"]),
)
def test_column_products_match_formulaic(terms, intercept):
    assert_matches_formulaic("y ~ " + " + ".join(map(":".join, terms)) + intercept)


@pytest.mark.parametrize(
    "right",
    [".", "1", "np.log(`a.b`) * text", "C(count) + I(x**2)", "bs(x, df=4) + center(count):flag"],
)
def test_expressions_match_formulaic(right):
    assert_matches_formulaic("y ~ " + right)


@pytest.mark.parametrize("formula", ["y ~ x + text", "y ~ center(x) + C(text)"])
def test_missing_value_propagates_only_to_its_terms(formula):
    data = DATA.assign(x=DATA["x"].drop(3), text=DATA["text"].drop(5))
    model = Model(formula, data)
    missing_indices = np.argwhere(np.isnan(model.build_design(model.encode(data))))
    assert missing_indices.tolist() == [[3, 1], [5, 2], [5, 3]]


@pytest.mark.parametrize("formula", ["y ~ x * text", "y ~ I(x**2) * text"])
def test_imputations_broadcast_against_complete_columns(formula):
    model = Model(formula, DATA)
    values = model.encode(DATA)
    stacked = model.build_design(values | {"x": np.array([values["x"], 2 * values["x"]])})
    assert_allclose(stacked[1], model.build_design(values | {"x": 2 * values["x"]}))


def test_unused_level_is_dropped_and_binary_outcome_codes_second_level():
    data = DATA[DATA["grade"] != "lo"]
    assert Model("y ~ grade", data).terms == ("Intercept", "grade[T.hi]")
    model = Model("grade ~ x", data)
    assert_allclose(model.build_response(model.encode(data)), data["grade"] == "hi")


def test_integer_labels_are_named_in_backticks():
    assert Model("`0` ~ `2`", DATA.set_axis(range(7), axis=1)).variables == (0, 2)


def test_unobserved_level_is_rejected():
    model = Model("y ~ C(count)", DATA)
    with pytest.raises(ValueError, match="Make it a category"):
        model.build_design({"count": np.array([0.4])})


@pytest.mark.parametrize(
    "formula, message",
    [
        ("y ~ z", "no column 'z'. Its columns are 'y', 'x'"),
        ("y ~ log(z)", "'z' is not defined"),
        ("x", "outcome ~ predictors"),
        ("y + x ~ flag", "outcome ~ predictors"),
        ("y ~ x | flag", "outcome ~ predictors"),
        ("y ~ (x", "cannot be read"),
        ("y ~ 0", "no term"),
        ("text ~ x", "3 levels"),
    ],
)
def test_invalid_formula_is_rejected(formula, message):
    with pytest.raises(ValueError, match=message):
        Model(formula, DATA)
