"""The interface through which an analysis reads multiply imputed data."""

from collections.abc import Hashable, Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from missingkit.data.columns import Column


class CompletedData(Protocol):
    """m completions of one incomplete dataset. ``Imputations`` implements this."""

    @property
    def data(self) -> pd.DataFrame:
        """The incomplete dataset."""

    @property
    def imputed(self) -> Mapping[Hashable, np.ndarray]:
        """The encoded imputed values of each column, with shape (m, missing values)."""

    @property
    def columns(self) -> Mapping[Hashable, Column]:
        """The encoding of each column."""

    @property
    def row_mask(self) -> np.ndarray | None:
        """The rows of ``data`` in each dataset, with shape (m, rows), if they differ."""

    def values(self, label: Hashable, /) -> np.ndarray:
        """Return an encoded column: (m, rows) if it was imputed, and otherwise (rows,)."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> pd.DataFrame: ...
