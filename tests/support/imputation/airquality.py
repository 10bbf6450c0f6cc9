"""The five completed copies of airquality on which R computed the reference figures."""

import pandas as pd

import missingkit as mk
from tests.support.reference import REFERENCE_DIRECTORY


def load_airquality_imputations():
    completed = pd.read_csv(REFERENCE_DIRECTORY / "airquality_completed.csv")
    data = mk.load_dataset("airquality")[completed.columns[1:]]
    imputed = {
        label: completed[label].to_numpy(float).reshape(5, -1)[:, data[label].isna()]
        for label in ["Ozone", "Solar.R"]
    }
    return mk.Imputations(data, imputed)
