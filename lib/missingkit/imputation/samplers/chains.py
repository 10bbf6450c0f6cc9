"""The state of a batch of Markov chains, and the two ways to redraw one of its columns."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from missingkit.imputation.design import Design, ObservedPredictors, SplitDesign
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import Step
from missingkit.imputation.samplers.candidates import MIN_CANDIDATES, Candidates
from missingkit.imputation.task import Predictors, Task, take_per_chain

type Draws = dict[Hashable, np.ndarray]


class Chains:
    """The state of a batch of chains, initialized with random observed values."""

    def __init__(
        self, encoded: EncodedData, z: np.ndarray, count: int, rng: np.random.Generator, index: int
    ) -> None:
        self.encoded, self.count, self.z = encoded, count, z[:count]
        self.rng, self.index = rng, index
        self.imputed: Draws = {
            label: rng.choice(target.observed, (len(self.z), len(target.missing_indices)))
            for label, target in encoded.targets.items()
        }
        self.traces: dict[Hashable, list[Any]] = defaultdict(list)  # (means, SDs) by iteration
        self.warm_starts: dict[Hashable, dict[str, np.ndarray]] = defaultdict(dict)
        self.outcome_cache: dict[str, np.ndarray] = {}
        self.candidates: dict[Hashable, Candidates] = {}
        self.unshifted: Draws = {}  # the draws under MAR, once a delta has been applied

    def load_design(self) -> None:
        """Write the current draws to the design matrix, whose memory other batches reuse."""
        for label, target in self.encoded.targets.items():
            coding, values = self.encoded.codings[label], self.imputed[label][: len(self.z)]
            self.z[:, coding.span, target.missing_indices] = coding.transform(values)
        self.design = Design(self.z, self.encoded.codings)

    def create_task(self, step: Step, y: np.ndarray, predictors: Predictors) -> Task:
        """Return the regression of ``y`` on ``predictors``, with the settings of ``step``."""
        warm_start = self.warm_starts[step.label, step.form, *step.predictors]
        settings = step.donor_count, step.log_odds_shift, step.form.restrict(step.variables)
        return Task(step.target, self.count, y, predictors, warm_start, *settings, self.index)

    def redraw_column(self, step: Step, rng: np.random.Generator) -> None:
        """Impute one column from the current values of its predictors."""
        split = SplitDesign(self.design, step.target)
        predictors = ObservedPredictors(split, step.variables)
        task = self.create_task(step, step.target.observed[None], predictors)
        x_missing = split.z_missing.take(step.variables, axis=1).mT
        self.store_draws(step, step.method.fit(task).draw(x_missing, rng), rng, split)

    def draw_weighted(
        self,
        step: Step,
        compute_log_weights: Callable[[Candidates, np.ndarray], np.ndarray],
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Select each value, by its weight, from the current one and proposals from ``step``."""
        stored = self.candidates.get(step.label)
        candidates = stored or Candidates(np.full(len(step.target.missing_indices), MIN_CANDIDATES))
        values = self._propose_values(step, candidates.groups, rng)
        shift = 0 if step.shift is None else step.shift
        values[:, candidates.starts] = self.imputed[step.label] - shift
        log_weights = compute_log_weights(candidates, values)
        if not stored:  # only once: counts that adapted to the draws would bias them
            self.candidates[step.label] = candidates.reallocate_counts(log_weights)
        return take_per_chain(values, candidates.sample_indices(log_weights, rng))

    def redraw_rows(self, step: Step, rows: np.ndarray) -> None:
        """Impute only ``rows`` of one column, from a regression that may omit some predictors."""
        values = self.imputed[step.label].copy()
        cells = step.target.missing_indices.searchsorted(rows)
        values[:, cells] = self._propose_values(step, cells, self.rng)
        self.store_draws(step, values, self.rng)

    def _propose_values(
        self, step: Step, cells: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw the missing values with the indices ``cells``, which may repeat.

        The regression is fitted to every row, since the observed rows may be selected on a column
        that it omits. It uses the draws under MAR, or else a delta would be added twice.
        """
        x, indices = self.design.z.take(step.variables, axis=1), step.target.missing_indices
        y = self.complete_column(step.label, self.unshifted if step.delta is not None else None)
        task = self.create_task(step, y, Predictors(x.mT))
        task.log_odds_shift = np.broadcast_to(step.log_odds_shift, indices.shape)[cells]
        x_candidates = x.take(indices[cells], axis=2).mT
        return step.method.fit(task).draw(x_candidates, rng).astype(float)

    def store_draws(
        self,
        step: Step,
        draws: np.ndarray,
        rng: np.random.Generator,
        split: SplitDesign | None = None,
    ) -> None:
        """Make ``draws`` the column's current values."""
        values = self.imputed[step.label] = step.postprocess_draws(draws, rng)
        if len(self.design.z) == self.count:  # otherwise no other column depends on this one
            (split or SplitDesign(self.design, step.target)).set_imputed_values(values)

    def record_trace(self, label: Hashable) -> None:
        """Append the mean and SD of each chain's current draws to the column's trace."""
        values = self.imputed[label]
        self.traces[label].append((values.mean(axis=1), values.std(axis=1)))

    def complete_column(self, label: Hashable, imputed: Draws | None = None) -> np.ndarray:
        """Return a column filled from ``imputed``, by default the current draws.

        The shape is (chains, rows), or (1, rows) if the column has no missing values.
        """
        values, imputed = self.encoded.values[label][None], imputed or self.imputed
        if label in imputed:
            values = values.repeat(self.count, axis=0)
            values[:, self.encoded.targets[label].missing_indices] = imputed[label]
        return values
