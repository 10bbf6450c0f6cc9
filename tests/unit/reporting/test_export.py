import csv

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import missingkit as mk

LABEL = "=<b>50% & $x_1$</b> \\input{a} ≥ #1"


@pytest.fixture(scope="module")
def comparison():
    columns = ["estimate", "std_error", "conf_low", "conf_high"]
    crude = pd.DataFrame([[-1.234, 1, -3.2, -0.001]], ["age"], columns)
    adjusted = pd.DataFrame([[1, 1, 0.5, 2]] * 2, ["age", "age:sex[T.a:b]"], columns)
    return mk.side_by_side({"crude": crude, "adjusted": adjusted})


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_comparison_has_a_column_for_each_fit(comparison, tmp_path):
    mk.export_table(comparison, tmp_path / "t.csv", {"age": "Age", "sex": "Sex"}, digits=1)

    assert read_rows(tmp_path / "t.csv") == [
        ["Term", "crude", "adjusted"],
        ["Age", "−1.2 (−3.2, 0.0)", "1.0 (0.5, 2.0)"],
        ["Age × Sex: a:b", "", "1.0 (0.5, 2.0)"],
    ]


@pytest.mark.filterwarnings("error")
def test_term_is_dropped_from_a_comparison_without_a_warning():
    fit = mk.complete_cases("weight ~ sex + height", mk.load_dataset("height_weight"))

    table = mk.side_by_side({"second": fit, "first": fit}).drop("Intercept")

    assert table.index.unique("term").tolist() == ["sex[T.Male]", "height"]


def test_descriptive_table_joins_related_statistics(tmp_path):
    data = pd.DataFrame({"age": [20, 30, 40, None], "smoker": ["no", "no", "no", "yes"]})
    table = mk.Imputations(data, {"age": np.array([[50.0], [50.0]])}).describe()

    mk.export_table(table, tmp_path / "t.CSV", {"age": "Age", "yes": "current"}, digits=1)

    assert read_rows(tmp_path / "t.CSV") == [
        ["Characteristic", "Overall"],
        ["N", "4"],
        ["Age, mean (SD)", "35.0 (12.9)"],
        ["Age, median (Q1, Q3)", "35.0 (27.5, 42.5)"],
        ["Age, missing", "1"],
        ["smoker: no", "75.0%"],
        ["smoker: current", "25.0%"],
    ]
    means = mk.export_table(table.query("statistic == 'mean'"), tmp_path / "t.csv")
    assert means.to_numpy().tolist() == [["age, mean", "35.00"]]


def test_other_table_keeps_its_layout_and_its_numbers(tmp_path):
    table = pd.DataFrame(
        {"estimate": [-1.234, np.nan], "p_value": [1e-9, 0.04], "n": 3}, ["a", "b"]
    )

    mk.export_table(table, tmp_path / "t.csv", {"p_value": "P"})

    assert read_rows(tmp_path / "t.csv") == [
        ["", "Estimate", "P", "n"],
        ["a", "-1.23", "<0.001", "3"],
        ["b", "NA", "0.040", "3"],
    ]


def test_labels_stay_text_in_html(comparison, tmp_path):
    mk.export_table(comparison, tmp_path / "t.html", {"age": LABEL, "crude": LABEL}, caption=LABEL)

    page = BeautifulSoup((tmp_path / "t.html").read_bytes(), "html.parser")

    assert [page.caption.text, page.select("th")[1].text, page.td.text] == [LABEL] * 3
    assert page.b is None


def test_labels_stay_text_in_latex(comparison, tmp_path):
    labels = {"age": "[a]\n\nb", "crude": LABEL}
    mk.export_table(comparison, tmp_path / "t.tex", labels, caption=LABEL)

    source = (tmp_path / "t.tex").read_text(encoding="ascii")

    assert source.count(r"50\% \& \$x\_1\$") == source.count(r"{\textbackslash}input\{a\}") == 2
    assert "\n{}[a] b & " in source


def test_labels_stay_text_in_csv(comparison, tmp_path):
    mk.export_table(comparison, tmp_path / "t.csv", {"age": LABEL, "crude": LABEL})

    header, row, _ = read_rows(tmp_path / "t.csv")

    assert header[1] == row[0] == f"'{LABEL}"


def test_unknown_suffix_is_named(comparison, tmp_path):
    with pytest.raises(ValueError, match="no table format '.docx'.*'.html'"):
        mk.export_table(comparison, tmp_path / "t.docx")
