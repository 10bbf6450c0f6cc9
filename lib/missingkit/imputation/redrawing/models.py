"""Each column's regression, fitted to completed training rows and then used on any rows."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from missingkit.imputation.constraints.expressions import Values
from missingkit.imputation.methods.base import ImputationMethod
from missingkit.imputation.plan import Step, count_proposal_donors
from missingkit.imputation.redrawing.planner import Planner
from missingkit.imputation.task import Predictors, Task, multiply

CANDIDATE_COUNT = 20  # for each missing predictor of an outcome, including its current value


class ColumnModels:
    """Fits each regression on first use. ``training`` has each column as (chains, rows)."""

    def __init__(self, planner: Planner, training: Values) -> None:
        self.planner, self.training, self.model = planner, training, planner.model
        self.fits: dict[Hashable, tuple[Step, ImputationMethod]] = {}
        if self.model:
            terms = self.model.build_design({x: values[0] for x, values in training.items()})
            self.term_center, self.term_scale = terms.mean(axis=0), terms.std(axis=0) + 1e-100

    def _build_design(self, step: Step, values: Values) -> np.ndarray:
        """Return the predictors (chains, rows, variables) of ``step``."""
        blocks = [np.ones_like(values[step.label])[:, None]]
        blocks += [step.codings[label].transform(values[label]) for label in step.predictors]
        is_outcome = step.label == self.planner.outcome
        if self.model and is_outcome and set(self.model.predictors) <= set(step.predictors):
            terms = self.model.build_design(values)
            blocks.append(((terms - self.term_center) / self.term_scale).mT)
        return np.concatenate(blocks, axis=1).mT

    def _fit_step(self, step: Step, is_proposal: bool = False) -> tuple[Step, ImputationMethod]:
        row_mask, y = step.target.is_observed, step.target.observed[None]
        donor_count, encoded = step.donor_count, self.planner.encoded
        if is_proposal:  # the observed rows may be selected on the outcome, which it omits
            row_mask = row_mask | np.isnan(encoded.values[step.label])
            if rule := self.planner.rules.skip_rules.get(step.label):
                row_mask &= (rule.expression.evaluate(self.training) == 0).all(axis=0)
            y, donor_count = self.training[step.label][:, row_mask], count_proposal_donors(encoded)
        x = self._build_design(step, {label: v[:, row_mask] for label, v in self.training.items()})
        task = Task(step.target, len(x), y, Predictors(x), {}, donor_count, form=step.form)
        return step, step.method.fit(task)

    def draw_column(
        self,
        label: Hashable,
        values: Values,
        rng: np.random.Generator,
        excluded: Collection[Hashable],
        delta: np.ndarray | None,
        is_proposal: bool,
    ) -> np.ndarray:
        """Draw ``label`` in the rows of ``values``, without the predictors ``excluded``."""
        key = (label, frozenset(excluded), is_proposal)
        if key not in self.fits:
            self.fits[key] = self._fit_step(self.planner.get_step(*key), is_proposal)
        step, fit = self.fits[key]
        step = replace(step, delta=delta)
        fit.task.log_odds_shift = step.log_odds_shift
        return step.postprocess_draws(fit.draw(self._build_design(step, values), rng), rng)

    def draw_log_density(
        self, label: Hashable, values: Values, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the log density of the outcome ``label`` in each row, for one parameter draw."""
        if (label,) not in self.fits:
            self.fits[label,] = self._fit_step(self.planner.create_outcome_step(label))
        step, fit = self.fits[label,]
        x = self._build_design(step, values)
        if self.model is None:
            return fit.draw_log_density(values[label], x, rng)
        beta, compute_log_likelihood = fit.draw_likelihood(rng)
        return compute_log_likelihood(self.model.build_response(values), multiply(x, beta))
