"""The methods of ``Imputations`` that describe its models and chains."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit.imputation.convergence import diagnose_convergence, tabulate_traces
from missingkit.imputation.storage import StoredImputations


class DiagnosedImputations(DisplayMixin, StoredImputations):
    """Adds convergence diagnostics and the printed summary."""

    @cached_property
    def traces(self) -> pd.DataFrame:
        """The mean and SD of each column's imputed values, by chain and iteration."""
        return tabulate_traces(self.history)

    def convergence(self) -> pd.DataFrame:
        """Diagnose the second half of the chains of each imputed column.

        Each statistic is the worse of its values for the mean and the SD of the imputed values.

        Returns
        -------
        DataFrame
            ``autocorrelation`` is at lag 1. ``drift`` is the mean change over that half, in
            between-chain standard deviations. ``r_hat`` is Gelman and Rubin's; it exceeds 1 in
            short chains even at convergence, so ``converged`` uses only the other two.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.convergence()["converged"].tolist()
        [True, True]
        """
        if self.imputed and not self.history:
            raise ValueError("These imputations were not made by impute(), so they have no chains.")
        return diagnose_convergence(self.history, self.is_chained)

    def find_unconverged_columns(self) -> list[Hashable] | None:
        """Return the columns that fail ``convergence``.

        Returns
        -------
        list or None
            The labels, or None with fewer than 2 imputations or 4 iterations.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.find_unconverged_columns()
        []
        """
        if self.m < 2 or self.iterations < 4:
            return None
        return [label for label, passed in self.convergence()["converged"].items() if not passed]

    def describe_shifts(self) -> list[str]:
        """Describe each nonzero ``delta``.

        Returns
        -------
        list of str
            One phrase for each column, with the realized shift if it differs from ``delta``.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=2, seed=1, delta={"Ozone": 5})
        >>> imp.describe_shifts()
        ['Ozone by 5']
        """
        phrases = []
        for label, shift in self.delta.items():
            realized = self.record.realized_shifts.get(label)
            if realized is None:
                suffix = " in log odds"
            elif abs(realized - shift) > 0.01 * abs(shift):
                suffix = f" (a realized mean shift of {realized:.3g})"
            else:
                suffix = ""
            if shift:
                phrases.append(f"{label} by {shift:g}{suffix}")
        return phrases

    def summary(self) -> pd.DataFrame:
        """Summarize the imputation model.

        Returns
        -------
        DataFrame
            For each imputed column: the ``missing`` count, the ``method`` and the ``predictors``.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.summary().loc["Ozone", "predictors"]
        'all 5 others'
        """
        rows: dict[Hashable, Any] = {
            label: (draws.shape[1], self.methods.get(label, ""), self._format_predictors(label))
            for label, draws in self.imputed.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["missing", "method", "predictors"])

    def _format_predictors(self, label: Hashable) -> str:
        names = self.predictors.get(label, [])
        if len(names) > 4 and len(names) == len(self.columns) - 1:
            return f"all {len(names)} others"
        return ", ".join(map(str, names))

    def _format_heading(self) -> str:
        row_count, column_count = self.data.shape
        suffix = f", after {self.iterations} iterations" if self.iterations > 1 else ""
        lines = [f"{self.m} imputations of {row_count} rows and {column_count} columns{suffix}."]
        record = self.record
        if record.algorithm == "joint":
            lines.append(f"Posterior draws from the joint model {self.formula}.")
        elif self.formula:
            lines.append(f"Compatible with {self.formula}.")
        lines += record.describe_choices()
        lines += filter(None, [record.assumption])
        lines += self.derivation.sentences if self.derivation else ()
        if record.selection:
            lines.append(f"Missing not at random, by {record.selection}.")
        where = "" if self.delta_where is None else " in the chosen rows"
        lines += [f"Shifted {phrase}{where}." for phrase in self.describe_shifts()]
        if unconverged := self.find_unconverged_columns():
            lines.append(f"The chains of {format_items(unconverged)} have not converged.")
            lines.append("Raise iterations, or drop a column that the others nearly determine.")
        return " ".join([*lines, *record.problems, *self.notes, *record.remarks])

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary()
