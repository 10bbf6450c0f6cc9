"""The bundled datasets. ``datasets/README.md`` gives their sources, licenses and columns."""

import tomllib

import pandas as pd

from missingkit._utils.messages import check_choice
from missingkit._utils.resources import ROOT

DATASET_DIRECTORY = ROOT / "datasets"


def load_dataset(name: str) -> pd.DataFrame:
    """Load a bundled dataset.

    Parameters
    ----------
    name : str
        The dataset's name, such as ``"airquality"``. An unknown name raises a ValueError that
        lists the available ones.

    Returns
    -------
    pandas.DataFrame
        A new copy, with text columns as categoricals.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.load_dataset("height_weight_mar")["weight"].count().item()
    110
    """
    catalogue = tomllib.loads((DATASET_DIRECTORY / "catalogue.toml").read_text(encoding="utf-8"))
    check_choice("dataset", name, catalogue)
    entry = catalogue[name]
    dtypes = {
        column: pd.CategoricalDtype(levels, ordered=kind == "ordered")
        for kind in ("categories", "ordered")
        for column, levels in entry.get(kind, {}).items()
    }
    return pd.read_csv(
        DATASET_DIRECTORY / f"{name}.csv", index_col=entry.get("index"), dtype=dtypes
    )
