import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import missingkit as mk
from tests.support.imputation.airquality import load_airquality_imputations
from tests.support.reference import load_reference

OPERATIONS = [
    lambda x: x.assign(high=lambda d: d["Ozone"] > 60),
    lambda x: x.assign(count=lambda d: (d["Solar.R"] // 100).astype(int), one=1),
    lambda x: x.assign(Ozone=lambda d: np.sqrt(d["Ozone"]) * 10),
    lambda x: x.assign(centered=lambda d: d["Ozone"] - d["Ozone"].mean()),
    lambda x: x.assign(third=lambda d: pd.cut(d["Ozone"], 3, labels=["low", "middle", "high"])),
    lambda x: x.query("Ozone > 20"),
    lambda x: x.query("`Solar.R` < 280"),
    lambda x: x.query("Temp >= 70"),
]


@pytest.fixture(scope="module")
def imp():
    return load_airquality_imputations()


def assert_matches_r(fit, name):
    expected = load_reference("tables")[name]
    for column in ["estimate", "std_error", "df"]:
        np.testing.assert_allclose(fit.summary()[column], expected[column.replace("_", ".")], 1e-5)


@settings(max_examples=15)
@given(st.lists(st.sampled_from(OPERATIONS), min_size=1, max_size=3))
def test_operations_equal_those_of_pandas_on_each_dataset(imp, operations):
    derived, expected = imp, list(imp)
    for apply_operation in operations:
        derived, expected = apply_operation(derived), [apply_operation(x) for x in expected]

    for actual_frame, expected_frame in zip(derived, expected, strict=True):
        pd.testing.assert_frame_equal(actual_frame, expected_frame)


def test_fit_of_assigned_column_matches_r(imp):
    derived = imp.assign(high=lambda d: d["Ozone"] > 60)

    assert_matches_r(derived.fit("Temp ~ high + Wind"), "assigned")
    assert "high" not in imp.data


def test_fit_of_subset_by_imputed_values_matches_r(imp):
    subset = imp.query("`Solar.R` > 150")

    assert len({len(frame) for frame in subset}) > 1
    assert_matches_r(subset.fit("Ozone ~ Wind + Temp"), "subset")


def test_assigned_value_is_missing_where_its_input_is(imp):
    derived = imp.assign(positive=lambda d: d["Ozone"] > 0, hot=lambda d: d["Temp"] > 80)

    assert derived.data["positive"].isna().equals(imp.data["Ozone"].isna())
    assert "hot" not in derived.imputed


def test_query_reads_local_variables(imp):
    minimum = 90

    assert imp.query("Temp > @minimum")[0]["Temp"].min() == minimum + 1


def test_subset_keeps_the_codes_of_text_levels():
    data = pd.DataFrame({"g": ["a", "b", "c", "b", "c", None], "y": [0.0, 1, 5, 2, 7, 4]})
    subset = mk.Imputations(data, {"g": np.array([[1.0], [2.0]])}).query("y > 0")

    assert [frame["g"].iloc[-1] for frame in subset] == ["b", "c"]
    np.testing.assert_allclose(subset.fit("y ~ g").Q[:, 0], [7 / 3, 1.5])


def test_level_that_every_dataset_excludes_has_no_term():
    data = pd.DataFrame({"g": ["a", "b", "c", "b", "c", None], "y": [0.0, 1, 5, 2, 7, 6]})
    subset = mk.Imputations(data, {"g": np.array([[0.0], [2.0]])}).query("g != 'a'")

    np.testing.assert_allclose(subset.fit("y ~ g").Q, [[1.5, 4.5], [1.5, 4.5]])


@pytest.mark.slow
def test_derived_imputations_are_saved_and_plotted(imp, tmp_path):
    derived = imp.assign(high=lambda d: d["Ozone"] > 60).query("Temp > 70")

    derived.to_csv(tmp_path / "derived.csv")

    for actual, expected in zip(
        mk.read_imputations(tmp_path / "derived.csv"), derived, strict=True
    ):
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False)
    assert mk.plot_imputed(derived, "high").get_xlabel() == "high"


def test_methods_paragraph_describes_the_source_and_the_operations(imp):
    derived = imp.assign(high=lambda d: d["Ozone"] > 60).query("high")

    paragraph = mk.methods_paragraph(derived)

    assert paragraph.startswith(mk.methods_paragraph(imp) + " We computed high")


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda x: x.query("Ozone > 60").to_csv("unwritten.csv"), "to_csv needs the same rows"),
        (lambda x: mk.plot_imputed(x.query("Ozone > 60"), "Ozone"), "plot_imputed needs the same"),
        (lambda x: x.query("Ozone > 999"), "No row of completed dataset 0"),
        (lambda x: x.query("Ozone + 1"), "must be True or False"),
        (lambda x: x.assign(q=lambda d: pd.qcut(d["Ozone"], 3)), "levels of 'q' differ"),
        (lambda x: x.assign(z=lambda d: d["Ozone"].where(d["Ozone"] > 20)), "'z' would be missing"),
        (lambda x: x.assign(t=lambda d: pd.to_datetime(d["Ozone"])), "'t' depends on imputed"),
    ],
)
def test_unsupported_operation_is_named(imp, operation, message):
    with pytest.raises(ValueError, match=message):
        operation(imp)
