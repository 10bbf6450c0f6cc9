"""The default sampler: chained equations whose models are selected from the data.

Most columns are drawn from their own regression. A column that enters a product or a curve in an
outcome's regression is drawn as in ``compatible.py``, with that regression as the analysis model.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from missingkit.imputation.design import get_variable_indices
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.form import Term
from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.base import ImputationMethod
from missingkit.imputation.plan import Step, count_proposal_donors
from missingkit.imputation.samplers.candidates import Candidates
from missingkit.imputation.samplers.chained import ChainedSampler
from missingkit.imputation.samplers.chains import Chains
from missingkit.imputation.samplers.collinear_pairs import separate_collinear_blocks, simplify_step
from missingkit.imputation.selection.columns import (
    describe_choice,
    find_strong_predictors,
    select_model,
    select_proposal,
)
from missingkit.imputation.selection.coupling import find_coupled_pairs
from missingkit.imputation.selection.outcomes import find_outcomes
from missingkit.imputation.selection.pilot import PilotSample
from missingkit.imputation.task import Predictors

MIN_ROWS_PER_VARIABLE = 5


class AutomaticSampler(ChainedSampler):
    """Selects each column's model and the outcomes, and then runs as ``ChainedSampler`` does."""

    def __init__(
        self, encoded: EncodedData, steps: list[Step], fixed: Iterable[Hashable], donors: int | None
    ) -> None:
        pilot = PilotSample(encoded)
        selected = [select_model(pilot, step) for step in steps]
        outcomes = find_outcomes(pilot, selected)
        # For each column drawn compatibly: its proposal, and then the regressions that weight it.
        self.factors: dict[Hashable, list[Step]] = {}
        steps = [step for step, _ in selected]
        for step in steps:
            if children := [outcome for outcome, parents in outcomes if step.label in parents]:
                self.factors[step.label] = _factorize_density(pilot, step, children, donors)
        for outcome, _ in outcomes:
            steps = _share_terms(pilot, steps, outcome)
        steps = separate_collinear_blocks(pilot, steps, {*fixed, *self.factors})
        super().__init__(encoded, steps)
        self.joint_draws = _plan_joint_draws(pilot, steps)
        if self.factors:
            self.algorithm, self.is_chained, self.shares_design = "smc_fcs", True, False
        reported = [self.factors.get(step.label, [step])[0] for step in steps]
        reported += [outcome for outcome, _ in outcomes]
        self.choices = {step.label: describe_choice(pilot, step) for step in reported}

    def _create_warmup_steps(self) -> list[Step]:
        steps = super()._create_warmup_steps() or (self.steps if self.joint_draws else [])
        # Collinear predictors give wild first predictions, which curved forms would amplify.
        steps = [simplify_step(step) if step.method is Adaptive else step for step in steps]
        return steps or [step for step in self.steps if step.label in self.factors]

    def _start_iteration(self, chains: Chains) -> None:
        for first, second, rows in self.joint_draws:
            for step in first, second:
                chains.redraw_rows(step, rows)

    def _redraw_column(self, chains: Chains, step: Step, rng: np.random.Generator) -> None:
        if step.label not in self.factors:
            chains.redraw_column(step, rng)
            return
        proposal, *outcomes = self.factors[step.label]

        def compute_log_weights(candidates: Candidates, values: np.ndarray) -> np.ndarray:
            rows, coding = step.target.missing_indices[candidates.groups], step.codings[step.label]
            z = chains.design.z.take(rows, axis=2)
            z[:, coding.span] = coding.transform(values)
            log_weights = np.zeros(values.shape)
            for outcome in outcomes:
                fit = _fit_outcome(chains, outcome, step.label not in chains.candidates)
                y = chains.complete_column(outcome.label).take(rows, axis=1)
                x = z.take(outcome.variables, axis=1).mT
                log_weights += fit.draw_log_density(y, x, rng)
            return log_weights

        proposal = proposal if step.delta is None else replace(proposal, delta=step.delta)
        chains.store_draws(step, chains.draw_weighted(proposal, compute_log_weights, rng), rng)


def _fit_outcome(chains: Chains, outcome: Step, is_first_iteration: bool) -> ImputationMethod:
    """Fit the outcome's regression to the rows where it is observed.

    Initial values that ignore its terms would attenuate them for many iterations. So the first
    fit omits the rows where a factor is missing, if enough remain.
    """
    encoded, row_mask = chains.encoded, outcome.target.is_observed
    if is_first_iteration:
        factors = {variable for term in outcome.form.terms for variable in term.variables}
        is_complete = row_mask.copy()
        for label, target in encoded.targets.items():
            if not factors.isdisjoint(get_variable_indices(encoded.codings, [label])):
                is_complete &= target.is_observed
        if is_complete.sum() >= MIN_ROWS_PER_VARIABLE * (len(outcome.variables) + len(factors)):
            row_mask = is_complete
    x = chains.design.z.take(outcome.variables, axis=1).compress(row_mask, axis=2).mT
    y = encoded.values[outcome.label][None, row_mask]
    return outcome.method.fit(chains.create_task(outcome, y, Predictors(x)))


def _factorize_density(
    pilot: PilotSample, step: Step, outcomes: list[Step], donors: int | None
) -> list[Step]:
    """Return the regressions whose product is the column's density given all its predictors."""
    factors, predictors = [], [step.label, *step.predictors]
    for outcome in outcomes:
        predictors = [label for label in predictors if label != outcome.label]
        factors.append(replace(outcome, predictors=predictors))
    proposal = select_proposal(pilot, step, predictors[1:])
    return [replace(proposal, donor_count=donors or count_proposal_donors(pilot.encoded)), *factors]


def _plan_joint_draws(pilot: PilotSample, steps: list[Step]) -> list[tuple[Step, Step, np.ndarray]]:
    """Return the two regressions of each coupled pair, and the rows where both are missing."""
    by_label, draws = {step.label: step for step in steps}, []
    for labels in find_coupled_pairs(pilot, steps):
        first, second = (by_label[label] for label in labels)
        if len(rows := np.flatnonzero(~first.target.is_observed & ~second.target.is_observed)):
            predictors = first.exclude_predictors([second.label]).predictors
            draws.append((select_proposal(pilot, first, predictors), second, rows))
    return draws


def _share_terms(pilot: PilotSample, steps: list[Step], outcome: Step) -> list[Step]:
    """Add the outcome's terms to the regressions of its other predictors.

    If y = a * b + c + noise, then the regression of c on y, a and b has the term a * b as well.
    """
    labels = find_strong_predictors(pilot, outcome)

    def add_terms(step: Step) -> Step:
        terms: tuple[Term, ...] = tuple(dict.fromkeys([*step.form.terms, *outcome.form.terms]))
        terms = tuple(t for t in terms if set(pilot.get_term_labels(t)) <= set(step.predictors))
        return replace(step, form=replace(step.form, terms=terms))

    return [add_terms(s) if s.is_automatic and s.label in labels else s for s in steps]
