"""The left side of a formula, coded as its family requires."""

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.models.families import Family, Gaussian
from missingkit.models.formulas.expression_sides import ExpressionSide
from missingkit.models.formulas.sides import Side, Values

MAX_LEVELS = 100
SURVIVAL_DTYPE = np.dtype([("time", float), ("event", float)])


class Response:
    """Evaluates the outcome, and binds ``family`` to its levels in ``data``."""

    def __init__(self, side: Side, data: pd.DataFrame, family: Family | None) -> None:
        self.side, self.family = side, family or Gaussian()
        self.name = side.parsed.restore_labels(str(side.parsed.terms))
        is_survival = str(side.parsed.terms).startswith("Surv(")
        if is_survival != self.family.is_survival:
            raise ValueError(
                f"The outcome {self.name} needs family='cox', in imp.fit, complete_cases or impute."
                if is_survival
                else f"family={self.family.name!r} needs the outcome Surv(time, event), not "
                f"{self.name}."
            )
        self.is_numeric = (
            not side.spec.factor_contrasts
            if isinstance(side, ExpressionSide)
            else side.terms == (self.name,)
        )
        max_column_count = 1 if self.is_numeric else MAX_LEVELS if self.family.has_levels else 2
        if len(side.terms) > max_column_count and not is_survival:
            raise ValueError(
                f"The outcome {self.name} has {len(side.terms)} levels or columns. It must be one "
                f"numeric or two-level column, or have at most {MAX_LEVELS} levels in an ordinal "
                "or multinomial model."
            )
        if self.family.has_levels:
            self._bind_levels(data)

    def evaluate(self, values: Values) -> np.ndarray:
        """Return numbers, the codes of levels, or records of time and event."""
        columns = self.side.evaluate(values)
        if self.family.is_survival:
            return np.ascontiguousarray(columns).view(SURVIVAL_DTYPE)[..., 0]
        if not self.family.has_levels:
            return columns[..., -1]
        if not self.is_numeric:
            return columns @ np.arange(columns.shape[-1])
        y = columns[..., 0]
        if len(unknown := y[~np.isin(y, self.numeric_levels) & ~np.isnan(y)]):
            raise ValueError(
                f"The outcome {self.name} was imputed as {format_items(unknown, 3)}, which is not "
                "among its levels. Convert it to a categorical dtype before imputing."
            )
        return np.where(np.isnan(y), np.nan, np.searchsorted(self.numeric_levels, y))

    def _bind_levels(self, data: pd.DataFrame) -> None:
        columns = self.side.columns
        if self.is_numeric:
            y = self.side.evaluate({c: column.encode(data[c]) for c, column in columns.items()})
            self.numeric_levels = np.unique(y[~np.isnan(y)])
            levels = [f"{level:.12g}" for level in self.numeric_levels]
        else:
            levels = [term.removeprefix(self.name)[1:-1] for term in self.side.terms]
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise ValueError(
                f"family={self.family.name!r} needs 2 to {MAX_LEVELS} levels, and the outcome "
                f"{self.name} has {len(levels):,}."
            )
        is_unordered = any(column.kind == "unordered" for column in columns.values())
        if self.family.is_ordered and is_unordered and not self.is_numeric:
            raise ValueError(
                f"The levels of {self.name} ({format_items(levels)}) have no order. Give them one "
                "with pd.Categorical(values, levels, ordered=True), or use family='multinomial'."
            )
        self.family = self.family.bind_levels(levels)
