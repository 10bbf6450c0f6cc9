"""Fully conditional specification (FCS): redraw each incomplete column from the rest in turn."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from missingkit.imputation.choices import ModelChoice
from missingkit.imputation.convergence import find_unconverged_labels
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.limits import check_problem_size
from missingkit.imputation.plan import Step
from missingkit.imputation.record import Algorithm
from missingkit.imputation.samplers.batches import Batches
from missingkit.imputation.samplers.chains import Chains, Draws
from missingkit.imputation.samplers.collinear_pairs import create_warmup_steps
from missingkit.imputation.shifts import find_redrawn_columns

DEFAULT_ITERATIONS = 10
CONVERGENCE_CHECKPOINTS = (DEFAULT_ITERATIONS, 20, 40, 70, 100)  # the last is the limit
WARMUP_ITERATIONS = 3  # used only for collinear pairs or a formula


class ChainedSampler:
    """Runs ``steps`` in independent chains, one for each imputation."""

    algorithm: Algorithm = "fcs"
    choices: Mapping[Hashable, ModelChoice] = {}
    unconverged_labels: tuple[Hashable, ...] = ()  # set by a run that reaches the iteration limit

    def __init__(self, encoded: EncodedData, steps: list[Step]) -> None:
        self.encoded, self.steps = encoded, steps
        # If no draw depends on another, one iteration suffices and the chains share one design.
        self.is_chained = any(x in encoded.targets for step in steps for x in step.predictors)
        self.shares_design = not self.is_chained

    def get_predictors(self) -> dict[Hashable, list[Hashable]]:
        """Return the columns that inform each imputed column."""
        return {step.label: step.predictors for step in self.steps}

    def get_choices(self) -> dict[Hashable, ModelChoice]:
        """Return what was selected, for each column whose model is not the linear one."""
        return {label: choice for label, choice in self.choices.items() if choice.describe()}

    def count_donors(self) -> dict[Hashable, int]:
        """Return the size of the donor pool of each column whose method uses donors."""
        return {
            s.label: s.method.count_donors(s.donor_count, self._count_rows(s), len(s.variables))
            for s in self.steps
            if "donors" in s.method.options
        }

    def _count_rows(self, step: Step) -> int:
        """Return the number of rows that the step's method is fitted to."""
        return len(step.target.observed)

    def _create_warmup_steps(self) -> list[Step]:
        return create_warmup_steps(self.encoded, self.steps)

    def _start_iteration(self, chains: Chains) -> None:
        """Make any draws that precede the pass over the columns."""

    def _redraw_column(self, chains: Chains, step: Step, rng: np.random.Generator) -> None:
        chains.redraw_column(step, rng)

    def run(
        self, m: int, iterations: int | None, rng: np.random.Generator
    ) -> tuple[Draws, Draws, dict[Hashable, float]]:
        """Run ``m`` chains. With an automatic step, ``iterations=None`` runs until convergence.

        Return each column's imputations (m, missing values), their mean and SD in each iteration
        (2, m, iterations), and the mean shift that each delta in a column's units produced.
        """
        encoded, steps = self.encoded, self.steps
        checkpoints: tuple[int, ...] = (iterations or DEFAULT_ITERATIONS,)
        check_problem_size(encoded, steps, m, checkpoints[0])
        shifted = [replace(s, delta=s.target.delta) for s in steps if s.target.delta is not None]
        if not self.is_chained:  # without feedback, the first draw can take a shift in log odds
            steps = [replace(s, delta=s.target.delta) if s.method.is_log_odds else s for s in steps]
            shifted, checkpoints = [step for step in shifted if not step.method.is_log_odds], (1,)
        elif iterations is None and m > 1 and any(step.is_automatic for step in steps):
            checkpoints = CONVERGENCE_CHECKPOINTS
        # A separate stream keeps the MAR draws as they are without delta.
        shift_rng = np.random.default_rng(deepcopy(rng).integers(2**63)) if shifted else rng

        batches = Batches(encoded, steps, m, self.shares_design, rng)
        warmup_steps = self._create_warmup_steps() * WARMUP_ITERATIONS if self.is_chained else []

        def run_iteration(chains: Chains) -> None:
            if not chains.traces:
                for step in warmup_steps:
                    chains.redraw_column(step, chains.rng)
                chains.warm_starts.clear()
            self._start_iteration(chains)
            for step in steps:
                self._redraw_column(chains, step, chains.rng)
                chains.record_trace(step.label)

        for start, stop in pairwise((0, *checkpoints)):
            batches.iterate(run_iteration, stop - start)
            history = {step.label: batches.collect_trace(step.label) for step in steps}
            if len(checkpoints) > 1:
                self.unconverged_labels = find_unconverged_labels(history, stop < checkpoints[-1])
            if not self.unconverged_labels:
                break

        realized_shifts = {step.label: 0.0 for step in shifted if not step.method.is_log_odds}
        for chains in batches.chains if shifted else []:
            chains.load_design()
            self._apply_shifts(chains, shifted, stop, shift_rng)
            for label in realized_shifts:
                change = chains.imputed[label] - chains.unshifted[label]
                mean_change = change[:, encoded.targets[label].delta != 0].mean()
                realized_shifts[label] += float(mean_change) * chains.count / m
        imputed = {
            label: np.concatenate(
                [chains.imputed.pop(label) for chains in batches.chains], dtype=float
            )
            for label in history
        }
        return imputed, history, realized_shifts

    def _apply_shifts(
        self, chains: Chains, shifted: list[Step], iterations: int, rng: np.random.Generator
    ) -> None:
        """Add each delta once, then iterate over the columns that depend on the shifted ones."""
        chains.unshifted = dict(chains.imputed)
        for step in shifted:
            if step.shift is not None:
                chains.store_draws(step, chains.imputed[step.label], rng)
        labels = find_redrawn_columns(self.steps, shifted)
        redrawn = [replace(s, delta=s.target.delta) for s in self.steps if s.label in labels]
        for step in redrawn * iterations:
            self._redraw_column(chains, step, rng)
