"""Decide each column's regression from the incomplete training rows, for all chains at once."""

from collections.abc import Collection, Hashable
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from missingkit.imputation.constraints.rules import Identity, RuleSet
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.methods import METHODS, get_outcome_method
from missingkit.imputation.plan import Step, create_steps, get_choice, set_bounds
from missingkit.imputation.selection.columns import select_model, select_proposal
from missingkit.imputation.selection.coupling import find_coupled_pairs
from missingkit.imputation.selection.outcomes import find_outcomes
from missingkit.imputation.selection.pilot import PilotSample
from missingkit.imputation.settings import Settings
from missingkit.imputation.target import Target
from missingkit.models.families import get_family
lazy from missingkit.models.formulas.model import Model  # defers formulaic


class Planner:
    """Creates and caches steps. The variables of a step's form are indices in its predictors.

    ``labels`` are the columns that will be redrawn.
    """

    def __init__(
        self, encoded: EncodedData, settings: Settings, rules: RuleSet, labels: Collection[Hashable]
    ) -> None:
        self.encoded, self.settings, self.rules, self.labels = encoded, settings, rules, labels
        self.model = (
            Model(str(settings.formula), encoded.data) if settings.has_outcome_model else None
        )
        self.outcome = self.model.outcome_columns[0] if self.model else None
        self.targets: dict[Hashable, Target] = {}
        self.steps: dict[tuple[Hashable, ...], Step] = {}

    def get_target(self, label: Hashable) -> Target:
        """Return the column as a target, observed only in the rows that no rule skips."""
        if label not in self.targets:
            values = self.encoded.values[label]
            row_mask = ~np.isnan(values)
            if rule := self.rules.skip_rules.get(label):
                row_mask &= (rule.expression.evaluate(self.encoded.values) == 0) | (
                    values != rule.code
                )
            if not row_mask.any():
                raise ValueError(f"Column {label!r} is observed only where skip_rules sets it.")
            self.targets[label] = Target(self.encoded.columns[label], row_mask, values[row_mask])
            bounds = {x: pair for x, pair in self.settings.bounds.items() if x == label}
            set_bounds(self._select_target(label), bounds)
        return self.targets[label]

    def get_derived_range(self, identity: Identity) -> tuple[float, float]:
        """Return the bounds of a derived column. One of a set of indicators must stay 0 or 1."""
        target = self.get_target(identity.label)
        if identity.is_detected and target.is_two_valued:
            return target.levels[0] - identity.tolerance, target.levels[1] + identity.tolerance
        return target.bounds

    def _select_target(self, label: Hashable) -> EncodedData:
        encoded = copy(self.encoded)
        encoded.targets = {label: self.targets[label]}
        return encoded

    def create_linear_step(self, label: Hashable, excluded: Collection[Hashable]) -> Step:
        """Return the step that the settings specify, before any selection from the data."""
        target, settings = self.get_target(label), self.settings
        choice = get_choice(settings.method, label)
        if method := METHODS.get(settings.method) if isinstance(settings.method, str) else None:
            needs_log_odds = label in settings.delta and (
                target.column.is_categorical or target.is_two_valued
            )
            is_supported = (
                target.column.kind in method.column_kinds
                and not method.find_incompatibility(target)
            )
            if not is_supported or (needs_log_odds and not method.is_log_odds):
                choice = "auto"
        if label == self.outcome and not get_family(settings.family).is_linear:
            choice = get_outcome_method(settings.family).name
        predictors = {x: chosen for x, chosen in settings.predictors.items() if x == label}
        (step,) = create_steps(
            self._select_target(label), {label: choice}, predictors, settings.donors
        )
        # A shift in log odds needs the ordinal model, which selection could replace.
        is_automatic = step.is_automatic and not (
            step.method.is_log_odds and label in settings.delta
        )
        return replace(
            step.exclude_predictors(list(excluded)), is_automatic=is_automatic and not self.model
        )

    @cached_property
    def _pilot(self) -> PilotSample:
        """The sample for selection, without the collinear derived columns."""
        return PilotSample(EncodedData(self.encoded.data.drop(columns=list(self.rules.identities))))

    def _convert_to_pilot(self, step: Step) -> Step:
        predictors = [label for label in step.predictors if label not in self.rules.identities]
        return replace(step, predictors=predictors, codings=self._pilot.encoded.codings)

    def _convert_from_pilot(self, step: Step, requested: Collection[Hashable]) -> Step:
        predictors = [*step.predictors, *(x for x in requested if x in self.rules.identities)]
        form = step.form.restrict(step.variables)
        return replace(step, predictors=predictors, codings=self.encoded.codings, form=form)

    def get_step(self, label: Hashable, excluded: Collection[Hashable], is_proposal: bool) -> Step:
        """Return the regression of ``label`` on all its predictors but ``excluded``."""
        key = (label, frozenset(excluded), is_proposal)
        if key in self.steps:
            return self.steps[key]
        step = self.create_linear_step(label, excluded)
        # Given a column that is derived from it, its form is not that of its own distribution.
        if step.is_automatic and set(self.rules.find_descendants(label)).isdisjoint(
            step.predictors
        ):
            pilot, reduced = copy(self._pilot), self._convert_to_pilot(step)
            if rule := self.rules.skip_rules.get(label):
                values = pilot.values[label]
                is_skipped = (values == rule.code) & (rule.code not in step.target.levels)
                if all(source in pilot.values for source in rule.expression.sources):
                    is_skipped |= rule.expression.evaluate(pilot.values) == 1
                pilot.values = pilot.values | {label: np.where(is_skipped, np.nan, values)}
            if is_proposal:
                form = self.get_step(label, self.rules.find_descendants(label), False).form
                reduced = select_proposal(pilot, replace(reduced, form=form), reduced.predictors)
            else:
                reduced, _ = select_model(pilot, reduced)
            step = self._convert_from_pilot(reduced, step.predictors)
        self.steps[key] = step
        return step

    @cached_property
    def _selected_outcomes(self) -> dict[Hashable, tuple[Step, list[Hashable]]]:
        """Each regression with terms selected from the data, and the columns in those terms."""
        labels = [label for label in self.labels if label not in self.rules]
        steps = [self.create_linear_step(x, self.rules.find_descendants(x)) for x in labels]
        selected = [
            select_model(self._pilot, self._convert_to_pilot(s)) for s in steps if s.is_automatic
        ]
        return {
            step.label: (self._convert_from_pilot(step, self.rules.identities), parents)
            for step, parents in (find_outcomes(self._pilot, selected) if selected else [])
            if step.label not in self.rules and not self.rules.find_descendants(step.label)
        }

    @cached_property
    def coupled_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs of columns that need a joint draw where both are missing."""
        labels = [
            x for x in self.labels if x not in self.rules and not self.rules.find_descendants(x)
        ]
        steps = [step for x in labels if (step := self.create_linear_step(x, ())).is_automatic]
        return find_coupled_pairs(self._pilot, steps) if steps else []

    def list_outcomes(self, label: Hashable) -> list[Hashable]:
        """Return the columns whose regressions weight the proposals for ``label``."""
        if self.model is None:
            return [x for x, (_, parents) in self._selected_outcomes.items() if label in parents]
        is_predictor = {label, *self.rules.find_descendants(label)} & set(self.model.predictors)
        return [self.outcome] if is_predictor and self.outcome not in (label, *self.rules) else []

    def create_outcome_step(self, label: Hashable) -> Step:
        """Return the regression whose likelihood weights the proposals."""
        if self.model is None:
            return self._selected_outcomes[label][0]
        step = self.create_linear_step(label, self.rules.find_descendants(label))
        response = self.model.build_response({label: step.target.observed})
        target = Target(step.target.column, step.target.is_observed, response)
        return replace(step, target=target, method=get_outcome_method(self.settings.family))
