"""The state of ``Imputations``: the incomplete dataset and the imputed cells, as a sequence."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import overload

import numpy as np
import pandas as pd

from missingkit.data.columns import Column, infer_column, require_columns
from missingkit.imputation.convergence import History
from missingkit.imputation.derivation import Derivation
from missingkit.imputation.record import ImputationRecord
from missingkit.imputation.settings import Specification


@dataclass(eq=False, repr=False)
class StoredImputations(Sequence[pd.DataFrame]):
    """Builds each completed dataset on demand. ``Imputations`` documents the fields."""

    data: pd.DataFrame
    imputed: dict[Hashable, np.ndarray]
    methods: dict[Hashable, str] = field(default_factory=dict)
    _: KW_ONLY
    m: int = 0
    columns: dict[Hashable, Column] = field(default_factory=dict)
    predictors: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    donors: dict[Hashable, int] = field(default_factory=dict)
    bounds: dict[Hashable, tuple[float | None, float | None]] = field(default_factory=dict)
    seed: int | None = None
    formula: str | None = None
    family: str | None = None
    delta: dict[Hashable, float] = field(default_factory=dict)
    delta_where: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    is_chained: bool = False
    history: History = field(default_factory=dict)
    record: ImputationRecord = field(default_factory=ImputationRecord)
    derivation: Derivation | None = None
    specification: Specification | None = None

    def __post_init__(self) -> None:
        self.data = self.data.copy(deep=False)  # copy-on-write isolates it from later edits
        self.columns = self.columns or {c: infer_column(series) for c, series in self.data.items()}
        self.m = next((len(values) for values in self.imputed.values()), self.m)

    @property
    def iterations(self) -> int:
        """The number of iterations run; 0 if the imputations were not made by ``impute``."""
        return next((trace.shape[2] for trace in self.history.values()), 0)

    @property
    def row_mask(self) -> np.ndarray | None:
        """The rows of ``data`` in each dataset, (m, rows), if ``query`` made them differ."""
        return self.derivation.row_mask if self.derivation else None

    def __len__(self) -> int:
        return self.m

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (self[i] for i in range(self.m))

    @overload
    def __getitem__(self, i: int) -> pd.DataFrame: ...
    @overload
    def __getitem__(self, i: slice) -> list[pd.DataFrame]: ...
    def __getitem__(self, i: int | slice) -> pd.DataFrame | list[pd.DataFrame]:
        if isinstance(i, slice):
            return [self[j] for j in range(self.m)[i]]
        if not isinstance(i, int | np.integer):
            raise TypeError(f"Choose an imputation by number first, as in imp[0][{i!r}].")
        if not -self.m <= i < self.m:
            raise IndexError(f"There are {self.m} imputations, numbered 0 to {self.m - 1}.")
        frame = self.data.copy(deep=False)
        for label, draws in self.imputed.items():
            series, column = self.data[label], self.columns[label]
            cells = series.array.copy()
            cells[series.isna().to_numpy()] = column.decode(draws[i])
            frame[label] = pd.Series(cells, index=frame.index, dtype=column.dtype, copy=False)
        return frame if self.row_mask is None else frame[self.row_mask[i]]

    def values(self, label: Hashable) -> np.ndarray:
        """Return one column of all the completed datasets, as floats.

        Parameters
        ----------
        label : hashable
            The column.

        Returns
        -------
        ndarray
            Shape (m, rows) if the column was imputed, and otherwise (rows,). Levels are coded 0, 1,
            2, ... With a ``row_mask``, the shape is (m, rows), with NaN outside the mask.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.values("Ozone").shape
        (5, 153)
        """
        if label not in self.columns:
            require_columns(self.data, [label])
        values = self.columns[label].encode(self.data[label])
        if label in self.imputed:
            missing_indices = np.flatnonzero(np.isnan(values))
            values = np.repeat(values[None], self.m, axis=0)
            values[:, missing_indices] = self.imputed[label]
        return values if self.row_mask is None else np.where(self.row_mask, values, np.nan)
