"""A model formula as a function from column values to a design matrix."""

import re
from collections.abc import Hashable
from copy import copy

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import check_data_frame
from missingkit.models.families import Family
from missingkit.models.formulas.expression_sides import ExpressionSide, PerDatasetSide
from missingkit.models.formulas.parsing import ALIAS, ParsedSide, check_term_count, parse_formula
from missingkit.models.formulas.response import Response
from missingkit.models.formulas.sides import ProductSide, Side
from missingkit.models.formulas.sides import Values as Values
from missingkit.models.formulas.transforms import Dependence


class Model:
    """One formula, bound to one dataset.

    ``design`` and ``response`` take encoded columns (see ``data.columns``) of any shapes that
    broadcast, so one call serves all m imputations. Levels that no row takes get no term.

    By default the model is a fixed function of one row, as imputation and Stan need: ``data`` may
    have missing values, ``center`` and ``bs`` take their constants from its observed values, and a
    term that reads other rows, such as ``x.rank()``, is rejected. With ``per_dataset``, the last
    axis of the values is a whole completed dataset, and every term is computed from it alone.

    With ``family``, the outcome is coded as that family requires, ``offset(...)`` is accepted, and
    the attribute ``family`` is bound to the outcome's levels.

    >>> import pandas as pd
    >>> from missingkit.models.formulas.model import Model
    >>> data = pd.DataFrame({"y": [1.0, 2.0], "x": [3.0, 4.0], "g": ["a", "b"]})
    >>> model = Model("y ~ x * g", data)
    >>> model.terms
    ('Intercept', 'x', 'g[T.b]', 'x:g[T.b]')
    >>> model.build_design(model.encode(data))
    array([[1., 3., 0., 0.],
           [1., 4., 1., 4.]])
    """

    def __init__(
        self,
        formula: str,
        data: pd.DataFrame,
        *,
        per_dataset: bool = False,
        family: Family | None = None,
    ) -> None:
        left, right = _parse_sides(formula, data)
        self.formula = formula
        self._left = _create_side(left, data, per_dataset)
        self._right = _create_side(right, data, per_dataset)
        self._response = Response(self._left, data, family)
        self.family, self.outcome = self._response.family, self._response.name
        self.outcome_columns = tuple(self._left.columns)
        self.predictors = tuple(self._right.columns)
        self.columns = self._left.columns | self._right.columns
        self.variables = tuple(self.columns)
        # Predictors inside center, bs and the like, whose constants are in the column's own units.
        self.stateful_predictors = {self._right.labels[a] for a in right.stateful_aliases}
        self.column_names = self._right.terms  # the terms and the offsets
        offsets = [right.restore_labels(str(term)) for term in right.offsets]
        self._offset_mask = np.array([name in offsets for name in self.column_names], dtype=bool)
        self.terms = tuple(name for name in self.column_names if name not in offsets)
        self.has_intercept = "Intercept" in self.terms
        self.parameter_names = self.family.name_parameters(self.terms)
        # The predictors that have a coefficient, and are not only in an offset.
        aliases = ALIAS.findall(" ".join(str(t) for t in right.terms if t not in right.offsets))
        self.term_predictors = tuple(dict.fromkeys(self._right.labels[a] for a in aliases))
        # The predictors that are made categorical by the formula, as in C(month).
        aliases = re.findall(rf"\bC\(({ALIAS.pattern})[,)]", str(right.terms))
        self.level_predictors = {self._right.labels[alias] for alias in aliases}
        self._check_terms(offsets, accepts_offset=not (family is None or family.has_equations))

    def _check_terms(self, offsets: list[str], accepts_offset: bool) -> None:
        if offsets and not accepts_offset:
            raise ValueError(
                f"The term {format_items(offsets)} is an offset, which this model does not "
                "support. imp.fit, complete_cases and impute accept one, unless the model is "
                "multinomial."
            )
        if self.family.absorbs_intercept and self.terms[:1] != ("Intercept",):
            raise ValueError(
                f"family={self.family.name!r} has no intercept to remove. Delete the - 1 or + 0 "
                f"from {self.formula!r}."
            )
        if not self.parameter_names or not self.terms:
            raise ValueError(f"The formula {self.formula!r} has no term to estimate.")
        if names := format_items(set(self.family.auxiliary_terms) & set(self.terms)):
            raise ValueError(f"The term {names} is named like a parameter. Rename its column.")
        check_term_count(len(self.parameter_names))

    def fix_state(self, values: Values) -> Model:
        """Return the model with the knots and centers of the one completed dataset ``values``."""
        model = copy(self)
        model._right = self._right.fix_state(values)
        return model

    def require_row_wise(self, data: pd.DataFrame) -> None:
        """Raise ValueError if a term's value in one row of ``data`` depends on the other rows."""
        if Dependence.DATASET in self._right.parsed.expressions.values():
            ExpressionSide(self._right.parsed, data).require_row_wise(data)

    def encode(self, data: pd.DataFrame) -> dict[Hashable, np.ndarray]:
        """Return the formula's columns of ``data`` as floats."""
        return {label: column.encode(data[label]) for label, column in self.columns.items()}

    def build_columns(self, values: Values) -> np.ndarray:
        """Return the terms and the offsets, in the order of ``column_names`` on the last axis."""
        return self._right.evaluate(values)

    def split_offset(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Split the result of ``build_columns`` into the design matrix and the total offset."""
        if not self._offset_mask.any():
            return columns, 0.0
        return columns[..., ~self._offset_mask], columns[..., self._offset_mask].sum(axis=-1)

    def build_design(self, values: Values) -> np.ndarray:
        """Return the design matrix, with terms on the last axis. A missing value gives NaN."""
        return self.split_offset(self.build_columns(values))[0]

    def build_response(self, values: Values) -> np.ndarray:
        """Return the response. A two-level outcome is 1 at its second level."""
        return self._response.evaluate(values)


def _parse_sides(formula: str, data: pd.DataFrame) -> tuple[ParsedSide, ParsedSide]:
    """Validate the arguments, and parse both sides of ``formula`` without evaluating them."""
    check_data_frame(data)
    if not isinstance(formula, str):
        raise TypeError(f"The formula must be text such as 'y ~ x', not {formula!r}.")
    return parse_formula(formula, tuple(map(str, data.columns)))


def is_plain_formula(formula: str, data: pd.DataFrame) -> bool:
    """Return whether every factor of ``formula`` is a column, with no expression around it."""
    return all(side.is_plain for side in _parse_sides(formula, data))


def find_variables(formula: str, data: pd.DataFrame) -> list[Hashable]:
    """Return the labels of the columns that ``formula`` reads."""
    references = [r for side in _parse_sides(formula, data) for r in side.references.values()]
    labels = list(data.columns)
    return list(dict.fromkeys(labels[reference.column_index] for reference in references))


def _create_side(parsed: ParsedSide, data: pd.DataFrame, per_dataset: bool) -> Side:
    if parsed.is_plain:
        return ProductSide(parsed, data)
    if per_dataset:
        return PerDatasetSide(parsed, data)
    side = ExpressionSide(parsed, data)
    side.require_row_wise(data)
    return side


def require_complete(values: Values) -> None:
    """Raise ValueError if any column has a missing value."""
    incomplete = [label for label, x in values.items() if np.isnan(x).any()]
    if incomplete:
        raise ValueError(
            f"Column {format_items(incomplete)} still has missing values, and no row is dropped "
            "silently. Impute it, or drop those rows yourself."
        )
