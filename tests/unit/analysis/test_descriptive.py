import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.imputation.airquality import load_airquality_imputations
from tests.support.reference import load_reference


@pytest.fixture(scope="module")
def imp():
    data = pd.DataFrame(
        {
            "arm": ["a", "a", "b", "b", None],
            "smoker": pd.Categorical(["no", None, "yes", "yes", "no"], ["yes", "no"]),
            "date": pd.date_range("2020-01-01", periods=5),
            "age": [20, 30, 40, 50, 70],
        }
    )
    return mk.Imputations(data, {"arm": np.array([[0.0], [1]]), "smoker": np.array([[0.0], [1]])})


def test_statistics_in_an_imputed_group_match_r():
    imp = load_airquality_imputations().assign(sunny=lambda d: d["Solar.R"] > 150)
    expected = load_reference("tables")["ozone_if_sunny"]

    np.testing.assert_allclose(imp.describe(by="sunny")[True]["Ozone"][:5], expected)
    np.testing.assert_allclose(imp.query("sunny").describe().loc["Ozone", "overall"][:5], expected)


@pytest.mark.filterwarnings("error")
def test_proportions_and_counts_are_averaged_over_imputations(imp):
    table = imp.describe(by="arm")

    assert table.columns.tolist() == ["a", "b", "overall"]
    assert table.index.unique("variable").tolist() == ["", "smoker", "age"]
    assert table.loc[("", "rows")].tolist() == [2.5, 2.5, 5]
    assert table.loc[("smoker", "missing")].tolist() == [1, 0, 1]
    np.testing.assert_allclose(table.loc[("smoker", "proportion[yes]")], [1 / 6, 5 / 6, 0.5])
    assert table.loc[("age", "mean")].tolist() == [32.5, pytest.approx(295 / 6), 42]


def test_group_of_one_row_has_no_sd(imp):
    table = imp.describe(by="age", columns="age")

    assert table.loc[("age", "sd")].isna().tolist() == [True] * 5 + [False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "site"}, "no column 'site'"),
        ({"by": "date"}, "by='date' must be categorical or numeric"),
        ({"columns": ["date"]}, "'date' in columns is neither"),
    ],
)
def test_invalid_argument_is_named(imp, arguments, message):
    with pytest.raises(ValueError, match=message):
        imp.describe(**arguments)
