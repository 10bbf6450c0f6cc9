"""The methods of ``Imputations`` that apply a DataFrame operation to each completed dataset."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from missingkit.data.columns import Column
from missingkit.imputation.derivation import (
    Derivation,
    compute_column,
    compute_row_mask,
    fill_excluded_cells,
    infer_completed_columns,
    preserve_encoding,
)
from missingkit.imputation.diagnostics import DiagnosedImputations
lazy from missingkit.analysis.descriptive import describe_datasets  # defers formulaic


class FrameImputations(DiagnosedImputations):
    """Adds ``assign``, ``query`` and ``describe``."""

    def assign(self, **definitions: Any) -> Self:
        """Add or replace columns in each completed dataset.

        In the result's ``data``, a new value is missing if it is computed from an imputed value.

        Parameters
        ----------
        **definitions : callable, scalar or Series
            As for ``DataFrame.assign``. A function receives one completed dataset, with the
            columns that are defined before it.

        Returns
        -------
        Imputations
            New imputations. The original is not modified.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.assign(high=lambda d: d["Ozone"] > 60).imputed["high"].shape
        (5, 37)
        """
        imp = self
        for label, definition in definitions.items():
            series, column, values = compute_column(
                imp, imp.data, imp._get_row_mask(), label, definition
            )
            imp = imp._derive(
                imp.data.assign(**{label: series}),
                imp.imputed | {label: values},
                imp.columns | {label: column},
                imp._get_row_mask(),
                f"We computed {label} in each completed dataset.",
                methods=imp.methods | {label: "assign"},
                predictors={x: names for x, names in imp.predictors.items() if x != label},
            )
        return imp

    def query(self, condition: str) -> Self:
        """Select the rows of each completed dataset that satisfy a condition.

        If the condition reads imputed values, the datasets can have different rows. ``fit`` and
        ``describe`` then use each dataset's own rows, and ``data`` has their union.

        Parameters
        ----------
        condition : str
            As for ``DataFrame.query``, such as ``"age >= 50"`` or ``"age >= @minimum_age"``.

        Returns
        -------
        Imputations
            New imputations. The original is not modified.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> len(imp.query("Month == 5")[0])
        31
        """
        if not isinstance(condition, str):
            raise TypeError(f"condition must be text such as 'age >= 50', not {condition!r}.")
        caller = sys._getframe(1)
        scope = {"local_dict": dict(caller.f_locals), "global_dict": caller.f_globals}
        row_mask = compute_row_mask(
            self, self._get_row_mask(), lambda frame: frame.eval(condition, **scope), condition
        )
        is_kept = row_mask.any(axis=0)
        data, imputed = self.data[is_kept], {}
        for label, values in self.imputed.items():
            missing_mask = self.data[label].isna().to_numpy()
            filled = fill_excluded_cells(values, row_mask[:, missing_mask])
            imputed[label] = filled[:, is_kept[missing_mask]]
            data[label] = preserve_encoding(data[label], self.columns[label])
        low, high = row_mask.sum(axis=1).min(), row_mask.sum(axis=1).max()
        count = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        sentence = f"We kept the {count} rows of each completed dataset with {condition}."
        return self._derive(data, imputed, self.columns, row_mask[:, is_kept], sentence)

    def describe(
        self, by: Hashable | None = None, columns: Sequence[Hashable] | None = None
    ) -> pd.DataFrame:
        """Tabulate descriptive statistics, each averaged over the completed datasets.

        Parameters
        ----------
        by : hashable, optional
            A column whose values define groups. It may be imputed.
        columns : sequence, optional
            The columns to describe. By default, all but ``by``, identifiers and dates.

        Returns
        -------
        DataFrame
            A column for each group and ``overall``, indexed by variable and statistic. The first
            row counts the ``rows``. A numeric variable has ``mean``, ``sd``, ``median``, ``q1``
            and ``q3``, and a categorical one ``proportion[LEVEL]``. Each has a ``missing`` count.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("beat_the_blues"), m=5, seed=1)
        >>> imp.describe(by="treatment").loc[("bdi_8m", "missing")].to_dict()
        {'TAU': 23.0, 'BtheB': 25.0, 'overall': 48.0}
        """
        return describe_datasets(self, self._get_row_mask(), by, columns)

    def require_shared_rows(self, operation: str) -> None:
        """Raise ValueError if ``query`` left the completed datasets with different rows.

        Parameters
        ----------
        operation : str
            The name of the operation that needs the same rows, for the message.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.impute(mk.load_dataset("airquality"), m=2, seed=1).require_shared_rows("to_csv")
        """
        if self.row_mask is not None:
            raise ValueError(
                f"{operation} needs the same rows in every completed dataset, but query selected "
                f"rows by imputed values. Use {operation} on the imputations from before query."
            )

    def _get_row_mask(self) -> np.ndarray:
        return np.ones((self.m, len(self.data)), bool) if self.row_mask is None else self.row_mask

    def _derive(
        self,
        data: pd.DataFrame,
        imputed: dict[Hashable, np.ndarray],
        columns: dict[Hashable, Column],
        row_mask: np.ndarray,
        sentence: str,
        **changes: Any,
    ) -> Self:
        previous = self.derivation or Derivation(self)
        derivation = Derivation(
            previous.source, (*previous.sentences, sentence), None if row_mask.all() else row_mask
        )
        imputed = {label: values for label, values in imputed.items() if values.size}
        columns = infer_completed_columns(data, columns)
        data = data.astype({x: column.dtype for x, column in columns.items() if x not in imputed})
        return replace(
            self, data=data, imputed=imputed, columns=columns, derivation=derivation, **changes
        )
