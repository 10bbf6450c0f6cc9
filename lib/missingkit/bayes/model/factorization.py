"""Factor the joint density of the incomplete variables into a sequence of regressions.

Incomplete discrete predictors come first, each conditional on the complete predictors and the
earlier ones. Continuous predictors follow likewise, then the outcome, then any selection model.
"""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.bayes.model.analysis_model import AnalysisModel
from missingkit.bayes.model.equations import INTERCEPT_SD, SLOPE_SD, Derived, Equation
from missingkit.bayes.model.random_intercept import require_row_level
from missingkit.bayes.priors import Selection
from missingkit.data.indicators import encode_indicators
from missingkit.models.families import Binomial, Gaussian
from missingkit.models.formulas.model import Values


class Factorization:
    """The joint model's ``equations``, and the variables whose missing values are ``latent``."""

    def __init__(self, analysis: AnalysisModel, selection: Selection | None) -> None:
        model, outcome = analysis.model, analysis.equation
        self.values = values = dict(analysis.values)
        missing_counts = {label: int(np.isnan(x).sum()) for label, x in values.items()}
        shared = [label for label in model.outcome_columns if label in model.predictors]
        if any(missing_counts[label] for label in shared):
            raise ValueError(
                f"Column {format_items(shared)} has missing values and is on both sides of the "
                "formula, which fit_joint cannot model. Impute it, and use fit_bayes_mi."
            )

        # A discrete variable has a support, and a continuous one has an origin and a unit.
        self.supports: dict[Hashable, np.ndarray] = {}
        self.units: dict[Hashable, tuple[float, float]] = {}
        self.units[Derived.OUTCOME] = outcome.y_center, outcome.y_scale
        if analysis.family.is_binary:
            self.supports[Derived.OUTCOME] = np.array([0.0, 1.0])
        for label in model.predictors:
            x = values[label][~np.isnan(values[label])]
            support = np.unique(x)
            reference = rf"""(?:Q\(\s*["']|`)?{re.escape(str(label))}(?:["']\s*\)|`)?"""
            is_factor = re.search(rf"\bC\(\s*{reference}\s*[,)]", model.formula)
            if len(support) == 1 and missing_counts[label]:
                raise ValueError(f"Column {label!r} is incomplete, with one distinct value.")
            if model.columns[label].is_categorical or len(support) <= 2 or is_factor:
                self.supports[label] = support
            else:
                self.units[label] = analysis.units.get(label, (0.0, x.std()))

        complete = [label for label in model.predictors if not missing_counts[label]]
        self.latent = [label for label in model.predictors if missing_counts[label]]
        self.latent.sort(key=lambda label: (label not in self.supports, missing_counts[label]))
        self.cluster_count = analysis.cluster_count
        if self.cluster_count:
            require_row_level(values, self.latent)
        self.equations = [
            self._build_equation(label, [*complete, *self.latent[:k]])
            for k, label in enumerate(self.latent)
        ]
        self.outcome_index = len(self.equations)
        self.equations.append(outcome)
        if selection is not None:
            self._add_selection_model(analysis, selection, complete)

    def _build_equation(self, label: Hashable, predictors: list[Hashable]) -> Equation:
        """Return a linear or (multinomial) logistic regression on main effects."""
        build_columns = partial(self._build_main_effects, label, predictors)
        center = np.append(0, np.nanmean(build_columns(self.values)[:, 1:], axis=0))
        support = self.supports.get(label)
        family = Gaussian() if support is None else Binomial()
        sd = np.append(INTERCEPT_SD, np.full(len(center) - 1, SLOPE_SD[type(family)]))
        equation = Equation(
            str(label), family, label, tuple(predictors), build_columns, center, 0 * sd, sd
        )
        if support is not None:
            return replace(equation, support=support)
        mean = float(np.nanmean(self.values[label]))
        return replace(equation, y_center=mean, y_scale=self.units[label][1])

    def _build_main_effects(
        self, target: Hashable, predictors: list[Hashable], values: Values
    ) -> np.ndarray:
        """Return an intercept, standardized continuous predictors and indicator columns."""
        columns = [np.ones(len(values[target]))]
        for label in predictors:
            if label in self.supports:
                columns.extend(encode_indicators(values[label], self.supports[label][1:]))
            else:
                columns.append((values[label] - self.units[label][0]) / self.units[label][1])
        return np.column_stack(columns)

    def _add_selection_model(
        self, analysis: AnalysisModel, selection: Selection, complete: list[Hashable]
    ) -> None:
        if not isinstance(selection, Selection):
            raise TypeError(f"selection must be mk.Selection(...), not {selection!r}.")
        if "selection" in analysis.names:
            raise ValueError("A term is named 'selection', like the model's slope. Rename it.")
        model, label = analysis.model, selection.column
        name = model.outcome if label is None else label
        if label is None or label in model.outcome_columns:
            label = Derived.OUTCOME
        elif label not in model.predictors:
            raise ValueError(
                f"The selection model's column {label!r} is not in the formula, "
                f"which has {format_items(model.variables)}."
            )
        missing_mask = np.isnan(self.values[label])
        if not missing_mask.any():
            raise ValueError(f"{name!r} has no missing values, so there is no selection to model.")
        if label is Derived.OUTCOME and analysis.family.is_count:
            raise ValueError(
                f"A selection model cannot take the count {name!r}, whose support is too large "
                "to sum out. Use impute(delta=...) and fit_bayes_mi."
            )
        if len(self.supports.get(label, ())) > 2:
            raise ValueError(f"A selection model has one slope, but {name!r} has over two levels.")

        y = self.values[Derived.OUTCOME]
        if label is Derived.OUTCOME:
            self.latent.append(label)
        elif not np.isnan(y).any():
            complete = [*complete, Derived.OUTCOME]
            if analysis.family.is_count:
                self.units[Derived.OUTCOME] = (y.mean(), y.std() or 1.0)
        self.values[Derived.IS_MISSING] = missing_mask.astype(float)
        self.supports[Derived.IS_MISSING] = np.array([0.0, 1.0])
        equation = self._build_equation(Derived.IS_MISSING, [*complete, label])
        self.selection_unit = 1.0  # Stan's slope is selection.slope times this
        if label not in self.supports:
            self.selection_unit = self.units[label][1]
        elif label is not Derived.OUTCOME and model.columns[label].kind == "numeric":
            self.selection_unit = float(np.ptp(self.supports[label]))
        equation.prior_mean[-1] = selection.slope * self.selection_unit
        equation.prior_sd[-1] = selection.sd * self.selection_unit
        self.equations.append(replace(equation, name=f"whether {name} is missing"))
