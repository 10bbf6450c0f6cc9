import pandas as pd
import pytest

import missingkit as mk
from missingkit.data.datasets import DATASET_DIRECTORY


@pytest.mark.parametrize(
    "path", sorted(DATASET_DIRECTORY.glob("*.csv")), ids=lambda path: path.stem
)
def test_dataset_loads_completely_and_is_documented(path):
    data, readme = (
        mk.load_dataset(path.stem),
        (DATASET_DIRECTORY / "README.md").read_text(encoding="utf-8"),
    )
    assert data.isna().sum().sum() == pd.read_csv(path).isna().sum().sum()
    assert all(f"`{name}`" in readme for name in [path.stem, *data.columns])


def test_unknown_name_error_lists_datasets():
    with pytest.raises(ValueError, match="no dataset 'iris'.*height_weight"):
        mk.load_dataset("iris")
