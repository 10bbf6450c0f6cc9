"""The study in reference/study_completed.csv, as imputations, with R's figures for it."""

import numpy as np
from numpy.testing import assert_allclose

import missingkit as mk
from tests.support.reference import load_reference, load_study_datasets

REFERENCE = load_reference("families")


def load_study_imputations():
    datasets = load_study_datasets()
    x = np.array([data["x"] for data in datasets])
    missing_mask = np.ptp(x, axis=0) > 0
    data = datasets[0].assign(
        x=np.where(missing_mask, np.nan, x[0]),
        arm=lambda d: np.array(list("abc"))[d["site"] % 3],
        year=lambda d: np.ceil(d["time"]),  # has tied event times
    )
    return mk.Imputations(data, {"x": x[:, missing_mask]})


def assert_matches_reference(summary, name):
    """Require four digits of agreement. An estimate near 0 is judged by its standard error."""
    expected = {column: np.array(values) for column, values in REFERENCE[name].items()}
    scale = np.maximum(np.abs(expected["estimate"]), expected["std_error"])
    assert_allclose((summary["estimate"] - expected["estimate"]) / scale, 0, atol=5e-5)
    assert_allclose(summary["std_error"], expected["std_error"], rtol=5e-5)
    assert_allclose(summary["df"], expected["df"], rtol=5e-4)
