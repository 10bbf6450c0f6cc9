"""Chained equations in which each column has a two-level model."""

from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.multilevel.column_models import MODELS, ColumnModel
from missingkit.imputation.multilevel.gibbs import TwoLevelDesign
from missingkit.imputation.multilevel.structure import ClusterStructure
from missingkit.imputation.plan import Step
from missingkit.imputation.samplers.chained import ChainedSampler, Chains


class TwoLevelSampler(ChainedSampler):
    """Draws each column given a random intercept, the other columns and their cluster means."""

    def __init__(
        self, encoded: EncodedData, steps: list[Step], structure: ClusterStructure
    ) -> None:
        super().__init__(encoded, steps)
        self.structure = structure
        self.targets = {step.label: structure.collapse_target(step.target) for step in steps}
        # The Gibbs sampler of a logistic model mixes slowly, so it needs the iterations too.
        self.is_chained |= any(step.method.is_log_odds for step in steps)
        self.shares_design = False
        self._models: WeakKeyDictionary[Chains, dict[Hashable, ColumnModel]] = WeakKeyDictionary()

    def _get_models(self, chains: Chains) -> dict[Hashable, ColumnModel]:
        return self._models.setdefault(chains, {})

    def _redraw_column(self, chains: Chains, step: Step, rng: np.random.Generator) -> None:
        if step.method.name not in MODELS:  # the column is constant
            chains.redraw_column(step, rng)
            return
        target = self.targets[step.label]
        y = self.structure.cluster_values.get(step.label, self.encoded.values[step.label])
        design = self.structure.build_design(chains.design.z, step.label, step.predictors)
        model = self._get_model(chains, step, design, target.is_observed)
        model.update(design, y[None], rng)
        draws = model.draw(target.missing_indices, step.log_odds_shift, rng)
        chains.store_draws(step, self._expand_draws(step, draws), rng)

    def _get_model(
        self, chains: Chains, step: Step, design: TwoLevelDesign, row_mask: np.ndarray
    ) -> ColumnModel:
        """Return the column's model in these chains, and create it on first use."""
        models = self._get_models(chains)
        if step.label not in models:
            collapsed = replace(step, target=self.targets[step.label])
            models[step.label] = MODELS[step.method.name](collapsed, design, row_mask)
        return models[step.label]

    def _expand_draws(self, step: Step, draws: np.ndarray) -> np.ndarray:
        """Give each missing row of a cluster-level column its cluster's observed or drawn value."""
        if step.label not in self.structure.cluster_values:
            return draws
        values = np.tile(self.structure.cluster_values[step.label], (len(draws), 1))
        values[:, self.targets[step.label].missing_indices] = draws
        return values[:, self.structure.clusters.codes[step.target.missing_indices]]
