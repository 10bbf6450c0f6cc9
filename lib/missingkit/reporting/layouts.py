"""Arrange a numeric table as a paper prints it: rounded, labelled, with related cells joined."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from missingkit.analysis.descriptive import ROW_COUNT_KEY

LEVEL_TERM = re.compile(r"(.+?)\[(?:T\.)?(.*)\]", re.S)
INTERACTION_SEPARATOR = re.compile(r":(?![^\[]*\]|[^(]*\))")
HEADINGS: dict[Hashable, str] = {
    "variable": "Characteristic",
    "overall": "Overall",
    "term": "Term",
    "estimate": "Estimate",
    "std_error": "SE",
    "p_value": "P value",
    "conf_low": "Lower limit",
    "conf_high": "Upper limit",
}
UNDEFINED = "NA"
MINUS = "\N{MINUS SIGN}"  # a spreadsheet would read a cell that starts with a hyphen as a formula


@dataclass(frozen=True)
class Layout:
    """Converts tables to text, with ``labels`` for names and ``digits`` decimal places."""

    labels: Mapping[Hashable, str]
    digits: int

    def format_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return ``table`` as text, with the row labels in its first columns."""
        names, has_intervals = table.index.names, {"conf_low", "conf_high"} <= set(table.columns)
        if names == ["variable", "statistic"]:
            return self._format_descriptive(table)
        if names == ["term", "fit"] and has_intervals and "estimate" in table:
            return self._format_comparison(table)
        rows = [
            [
                *map(self._format_term, key if len(names) > 1 else [key]),
                *map(self._format_cell, table.columns, cells, strict=True),
            ]
            for key, *cells in table.itertuples(name=None)
        ]
        return self._build_frame(rows, [*names, *table.columns])

    def get_label(self, name: Hashable) -> str:
        """Return the user's label for ``name``, or else ``name`` as text."""
        return str(self.labels.get(name, self.labels.get(str(name), name)))

    def _build_frame(self, rows: list[list[str]], names: list[Hashable]) -> pd.DataFrame:
        layout = Layout({None: "", **HEADINGS, **self.labels}, self.digits)
        return pd.DataFrame(rows, columns=[layout.get_label(name) for name in names])

    def _format_descriptive(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = []
        if ROW_COUNT_KEY in table.index.tolist():
            rows.append(["N", *map(_format_count, table.loc[ROW_COUNT_KEY])])
        for variable, block in table.groupby(level="variable", sort=False):
            if variable == ROW_COUNT_KEY[0]:
                continue
            label, statistics = self.get_label(variable), block.droplevel("variable")
            text = statistics.map(self._format_number).T
            if {"mean", "sd"} <= set(text):
                cells = text.pop("mean") + " (" + text.pop("sd") + ")"
                rows.append([f"{label}, mean (SD)", *cells])
            if {"median", "q1", "q3"} <= set(text):
                cells = text.pop("median") + " (" + text.pop("q1") + ", " + text.pop("q3") + ")"
                rows.append([f"{label}, median (Q1, Q3)", *cells])
            for name, values in statistics.loc[text.columns].iterrows():
                if match := LEVEL_TERM.fullmatch(name):
                    percentages = (UNDEFINED if pd.isna(x) else f"{x:.1%}" for x in values)
                    rows.append([f"{label}: {self.get_label(match[2])}", *percentages])
                elif name != "missing":
                    rows.append([f"{label}, {self.get_label(name)}", *text[name]])
                elif values.any():
                    rows.append([f"{label}, missing", *map(_format_count, values)])
        return self._build_frame(rows, ["variable", *table.columns])

    def _format_comparison(self, table: pd.DataFrame) -> pd.DataFrame:
        text = table[["estimate", "conf_low", "conf_high"]].map(self._format_number)
        cells = dict(text["estimate"] + " (" + text["conf_low"] + ", " + text["conf_high"] + ")")
        terms, fits = table.index.unique("term"), table.index.unique("fit")
        rows = [[self._format_term(t), *(cells.get((t, fit), "") for fit in fits)] for t in terms]
        return self._build_frame(rows, ["term", *fits])

    def _format_term(self, term: Hashable) -> str:
        """Label each factor of a term, so that ``sex[T.Male]`` becomes ``Sex: Male``."""
        if term in self.labels or not isinstance(term, str):
            return self.get_label(term)
        if len(factors := INTERACTION_SEPARATOR.split(term)) > 1:
            return " × ".join(map(self._format_term, factors))
        if match := LEVEL_TERM.fullmatch(term):
            return f"{self.get_label(match[1])}: {self.get_label(match[2])}"
        return term

    def _format_cell(self, column: Hashable, value: Any) -> str:
        if not isinstance(value, float):
            return UNDEFINED if pd.isna(value) else self.get_label(str(value))
        if column == "p_value" and not pd.isna(value):
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return self._format_number(value)

    def _format_number(self, value: float) -> str:
        return UNDEFINED if pd.isna(value) else f"{value:z.{self.digits}f}".replace("-", MINUS)


def _format_count(count: float) -> str:
    """Format a count, which is fractional if it differs between imputations."""
    return f"{count:.1f}".removesuffix(".0")
