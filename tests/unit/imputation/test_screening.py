"""Row identifiers, frames from Stata, and the warnings on skip patterns and omitted terms."""

import warnings

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from missingkit.imputation.screening import find_row_ids


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(90, 2)), columns=["x", "y"])
    return frame.assign(y=frame["y"].mask(rng.random(90) < 0.2), group=["a", "b", "c"] * 30)


@pytest.mark.parametrize(
    ("label", "step", "is_id"),
    [
        ("id", 7, True),
        ("PatientID", 7, True),
        ("k", 1, True),
        ("year", 1, False),
        ("paid", 7, False),
    ],
)
def test_row_id_is_recognized(data, label, step, is_id):
    assert find_row_ids(dict(data.assign(**{label: step * np.arange(90)})), ()) == [label] * is_id


def test_row_id_does_not_change_the_imputations(data):
    imp = mk.impute(data.assign(id=range(90)), 2, seed=1)

    assert np.array_equal(imp.imputed["y"], mk.impute(data, 2, seed=1).imputed["y"])
    assert "Row identifiers were not used as predictors: 'id'" in repr(imp)


def test_stata_frame_is_completed(data, tmp_path):
    saved = data.assign(
        y=data["y"].astype("float32"),
        group=data["group"].mask(data.index % 10 == 0, ""),
        rating=[1, 2, 3, 4, 5, np.nan] * 15,
    )
    labels = {"rating": {1: "low", 5: "high"}}
    saved.to_stata(tmp_path / "survey.dta", value_labels=labels)
    frame = pd.read_stata(tmp_path / "survey.dta")
    imp = mk.impute(frame, 2, seed=1)
    imp.to_csv(tmp_path / "imputations.csv")

    assert imp[0].notna().all(axis=None) and imp[0].dtypes.equals(frame.dtypes)
    assert set(imp[0]["group"]) == {"a", "b", "c"}
    assert mk.read_imputations(tmp_path / "imputations.csv", frame.dtypes)[1].equals(imp[1])
    assert len(imp.fit("y ~ rating").summary()) == 5


def test_column_unobserved_in_a_level_is_named(data):
    with pytest.warns(UserWarning, match="'y' is never observed where 'group' is 'c'"):
        mk.impute(data.assign(y=data["y"].mask(data["group"] == "c")), 2, seed=1)


@pytest.mark.parametrize(
    ("options", "formula", "term"),
    [
        ({}, "y ~ x * group", "x:group"),
        ({}, "y ~ I(x**2)", "I(x ** 2)"),
        ({"predictors": {"y": ["x"]}}, "y ~ x + group", "group"),
        ({}, "y ~ center(x) + C(group)", None),
        ({"formula": "y ~ group * x"}, "y ~ x * group", None),
        ({"by": "group"}, "y ~ x * group", None),
    ],
)
def test_fit_warns_of_a_term_that_an_explicit_method_lacked(data, options, formula, term):
    imp = mk.impute(data, 2, "norm", seed=1, **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        imp.fit(formula)

    assert [str(w.message).split("'")[1] for w in caught] == [term] * bool(term)


def test_partly_labelled_scale_is_imputed_as_one_number():
    ages = np.arange(150.0)
    data = pd.DataFrame({"age": pd.Categorical([*ages[:-1], "149 or more"]), "y": ages + ages % 3})
    data = pd.concat([data, data.assign(age=data["age"].mask(ages % 10 == 0))], ignore_index=True)
    imp = mk.impute(data, 2, seed=1)

    for frame in imp[0], imp.transform(data[150:])[0]:
        assert frame["age"].dtype == data["age"].dtype
        assert np.abs(frame["age"].cat.codes.to_numpy()[-150:] - ages).max() <= 4
