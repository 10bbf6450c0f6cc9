"""A dataset whose text looks like numbers, booleans and formulas."""

import numpy as np
import pandas as pd


def create_coded_data():
    def repeat(values, dtype):
        return pd.array([*values, *values, *values, None, *values[:2]], dtype=dtype)

    diagnoses = ["250.10", "250.1", "401.9"]
    data = pd.DataFrame(
        {
            "site": repeat(["007", "07", "7"], "str"),
            "diagnosis": repeat(diagnoses, pd.CategoricalDtype(diagnoses, ordered=True)),
            "answer": repeat(["true", "false", "TRUE"], "str"),
            "note": repeat([" a", "a", '=é,"\n'], "str"),
            "smoker": repeat([True, False, True], "boolean"),
            "serial": pd.array(2**53 + np.arange(12) % 3, dtype="Int64"),
            "visit": pd.date_range("2020-03-28", periods=12, tz="Europe/London"),
            "weight": np.where(np.arange(12) == 4, np.nan, np.arange(12) / 7),
        }
    )
    return data.set_axis([f"{row:04}" for row in range(1, 13)])
