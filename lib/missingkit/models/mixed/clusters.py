"""The assignment of rows to clusters."""

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items


class Clusters:
    """Sums and broadcasts between rows and clusters, on the last axis of an array.

    Attributes
    ----------
    codes : ndarray
        The cluster of each row: 0, 1, 2, ... The rows of a cluster need not be adjacent.
    sizes : ndarray
        The row count of each cluster.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        self._starts = self.sizes.cumsum() - self.sizes
        self._order = np.argsort(codes, kind="stable") if (np.diff(codes) < 0).any() else None

    @classmethod
    def from_series(cls, series: pd.Series) -> Clusters:
        """Validate a grouping column, and return its clusters."""
        codes, labels = pd.factorize(series)
        if (codes < 0).any():
            raise ValueError(
                f"The cluster column {series.name!r} is missing in row "
                f"{format_items(series.index[codes < 0])}. Fill in or drop those rows."
            )
        if not 1 < len(labels) < len(series):
            raise ValueError(
                f"The cluster column {series.name!r} has {len(labels)} distinct values in "
                f"{len(series)} rows. It needs at least two clusters, and fewer clusters than rows."
            )
        return cls(codes)

    def __len__(self) -> int:
        return len(self.sizes)

    def sum_rows(self, values: np.ndarray) -> np.ndarray:
        """Reduce (..., rows) to (..., clusters)."""
        grouped = values if self._order is None else values.take(self._order, axis=-1)
        return np.add.reduceat(grouped, self._starts, axis=-1)

    def average_rows(self, values: np.ndarray) -> np.ndarray:
        """Return the mean (..., clusters) of ``values`` (..., rows)."""
        return self.sum_rows(values) / self.sizes

    def repeat_rows(self, values: np.ndarray) -> np.ndarray:
        """Expand (..., clusters) to (..., rows)."""
        return values.take(self.codes, axis=-1)
