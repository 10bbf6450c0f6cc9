"""Imputation that is compatible with the analysis model, including its nonlinear terms.

This is substantive-model-compatible FCS (Bartlett, Seaman, White and Carpenter, 2015).
A missing predictor is drawn from

    p(x | the rest)  ∝  p(y | x, other predictors) p(x | other predictors).

The column's own method proposes candidates from the second factor. One of them, or the current
value, is then selected in proportion to the first, which is the analysis model.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.methods import METHODS
from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.base import Support
from missingkit.imputation.methods.constant import Constant
from missingkit.imputation.plan import (
    MethodArgument,
    PredictorArgument,
    Step,
    count_proposal_donors,
    get_choice,
)
from missingkit.imputation.samplers.chained import ChainedSampler
from missingkit.imputation.samplers.chains import Chains
from missingkit.imputation.samplers.collinear_pairs import create_warmup_steps
from missingkit.imputation.samplers.outcome_model import OutcomeDesign, OutcomeModel
from missingkit.imputation.selection.columns import describe_choice, select_model, select_proposal
from missingkit.imputation.selection.pilot import PilotSample
from missingkit.imputation.task import Predictors


class CompatibleSampler(ChainedSampler):
    """Imputes the outcome from the analysis model, and its predictors in agreement with it."""

    algorithm = "smc_fcs"

    def __init__(
        self,
        encoded: EncodedData,
        steps: list[Step],
        formula: str,
        family: str,
        method: MethodArgument,
        predictors: PredictorArgument,
        donors: int | None,
    ) -> None:
        self.encoded, self.outcome = encoded, OutcomeModel(encoded, formula, family, predictors)
        self.covariates, labels = self.outcome.covariates, self.outcome.labels

        # The FCS steps have the outcome as a predictor. Here the analysis model replaces it.
        self.fcs_steps, self.pilot = steps, PilotSample(encoded)
        self.proposal_donor_count = donors or count_proposal_donors(encoded)
        self.steps = [self._adapt_covariate_step(s) for s in steps if s.label not in labels]
        self.is_chained, self.shares_design = bool(self.steps), False
        self.steps += [self._adapt_outcome_step(s, method) for s in steps if s.label in labels]
        if names := format_items({s.method.name for s in self.steps if not s.method.is_random}):
            raise ValueError(f"formula= needs random draws, which {names} does not make.")
        self.choices = {step.label: describe_choice(self.pilot, step) for step in self.steps}

    def _adapt_covariate_step(self, step: Step) -> Step:
        step, _ = select_model(self.pilot, step)
        if step.label not in self.covariates:
            return step
        predictors = [label for label in step.predictors if label not in self.outcome.labels]
        return replace(
            select_proposal(self.pilot, step, predictors), donor_count=self.proposal_donor_count
        )

    def _adapt_outcome_step(self, step: Step, argument: MethodArgument) -> Step:
        self.outcome.require_own_column(step.target)
        # A discrete outcome uses its family's method, unless a valid one was requested.
        choice, support = get_choice(argument, step.label), self.outcome.method.support
        is_valid = callable(choice) or choice == step.method.name and step.method.support <= support
        if support < Support.REAL and not is_valid and step.method is not Constant:
            if isinstance(argument, Mapping) and choice != "auto":
                names = (x.name for x in METHODS.values() if x.support <= support)
                options = format_items((name for name in names if name != Constant.name), 10)
                raise ValueError(
                    f"The method {choice!r} draws values of {step.label!r} that family="
                    f"{self.outcome.family.name!r} cannot take. Choose from {options}."
                )
            step = replace(step, method=self.outcome.method)
            if reason := step.method.find_incompatibility(step.target):
                raise ValueError(f"The outcome {step.label!r} cannot be imputed: {reason}.")
        step = replace(step, predictors=self.covariates)
        if step.method is not Adaptive:
            return step
        # The formula gives the scale and the terms. Only the distribution around them is selected.
        form = select_model(self.pilot, step, can_transform=False)[0].form
        form = replace(form, terms=(), variance_variables=(), slope_sds=None)
        return replace(step, form=form)

    def get_predictors(self) -> dict[Hashable, list[Hashable]]:
        """Return the columns that inform each imputed column, including through the model."""
        return {step.label: step.predictors for step in self.fcs_steps} | {
            s.label: [*self.outcome.labels, *s.predictors]
            if s.label in self.covariates
            else s.predictors
            for s in self.steps
        }

    def _count_rows(self, step: Step) -> int:
        return len(self.encoded.data if step.label in self.covariates else step.target.observed)

    def _create_warmup_steps(self) -> list[Step]:
        return create_warmup_steps(self.encoded, self.fcs_steps) or self.fcs_steps

    def _redraw_column(self, chains: Chains, step: Step, rng: np.random.Generator) -> None:
        if step.label in self.outcome.labels:
            chains.store_draws(step, self._draw_outcome(chains, step, rng), rng)
        elif step.label in self.covariates:
            chains.store_draws(step, self._draw_covariate(chains, step, rng), rng)
        else:
            chains.redraw_column(step, rng)

    def _draw_outcome(self, chains: Chains, step: Step, rng: np.random.Generator) -> np.ndarray:
        x, has_outcome = OutcomeDesign(self.outcome, chains).x, self.outcome.has_outcome
        predictors = Predictors(x.compress(has_outcome, axis=2).mT)
        task = chains.create_task(step, step.target.observed[None], predictors)
        return step.method.fit(task).draw(x.compress(~has_outcome, axis=2).mT, rng)

    def _draw_covariate(self, chains: Chains, step: Step, rng: np.random.Generator) -> np.ndarray:
        compute_log_weights = partial(
            self.outcome.compute_log_weights, chains, step.target, rng=rng
        )
        return chains.draw_weighted(step, compute_log_weights, rng)
