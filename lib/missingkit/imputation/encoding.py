"""The user's DataFrame as arrays, divided into modeled and pass-through columns."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from missingkit.data.columns import (
    Column,
    check_values,
    infer_column,
    is_identifier,
    require_columns,
)
from missingkit.imputation.design import Coding
from missingkit.imputation.target import Target

MAX_LEVELS = 1000


class EncodedData:
    """The encoded ``values`` and ``codings`` of the modeled columns, and the incomplete ones."""

    def __init__(self, data: pd.DataFrame) -> None:
        self.data = data
        self.columns: dict[Hashable, Column] = {}
        self.values: dict[Hashable, np.ndarray] = {}
        self.codings: dict[Hashable, Coding] = {}
        self.targets: dict[Hashable, Target] = {}
        self.variable_count = 1  # in the design matrix, including the constant
        for label, series in data.items():
            self._add_column(label, series)

    def _add_column(self, label: Hashable, series: pd.Series) -> None:
        if pd.isna(series.array).all():
            raise ValueError(f"Column {label!r} has no observed value. Drop it.")
        column = self.columns[label] = infer_column(series)
        if column.kind == "other" or is_identifier(series):
            check_values(series)  # numbers read as text also differ in nearly every row
            return
        values = self.values[label] = column.encode(series)
        is_observed = ~np.isnan(values)
        observed = values if is_observed.all() else values[is_observed]
        if column.is_categorical or np.isinf(observed).any():
            check_values(series if column.is_categorical else series.astype(float))
        coding = self.codings[label] = Coding.from_observed(column, observed, self.variable_count)
        self.variable_count = coding.span.stop
        if len(coding.center) >= MAX_LEVELS:
            raise ValueError(
                f"Column {label!r} has {len(coding.center) + 1} levels, and the limit is "
                f"{MAX_LEVELS}. Merge levels, drop it, or move it to the index."
            )
        if len(observed) < len(values):
            self.targets[label] = Target(column, is_observed, observed)

    def build_design(self, chain_count: int) -> np.ndarray:
        """Return the design matrix (chains, variables, rows). Missing cells are yet to be set."""
        z = np.ones((chain_count, self.variable_count, len(self.data)))
        for label, coding in self.codings.items():
            z[:, coding.span] = coding.transform(self.values[label])
        return z

    def require_modeled(self, labels: Iterable[Hashable], argument: str) -> None:
        """Raise ValueError if ``argument`` has a label that is not a modeled column."""
        for label in labels:
            if label not in self.values:
                require_columns(self.data, [label])
                raise ValueError(
                    f"{argument} names {label!r}, which holds identifiers or dates and is not "
                    "modeled. Convert it to a numeric or categorical dtype."
                )
