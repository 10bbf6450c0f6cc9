"""Figures computed outside this project; README.md says how."""

import json
from pathlib import Path

import pandas as pd

REFERENCE_DIRECTORY = Path(__file__).parent


def load_reference(name):
    return json.loads((REFERENCE_DIRECTORY / f"{name}.json").read_text(encoding="utf-8"))


def load_study_datasets():
    """Return the five completed datasets that model_classes.R analyzes."""
    stacked = pd.read_csv(REFERENCE_DIRECTORY / "study_completed.csv", index_col="imputation")
    return [data.reset_index(drop=True) for _, data in stacked.groupby("imputation")]
