"""Draws of the missing values, and of replicated outcomes for the same rows."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from missingkit.bayes.model.analysis_model import AnalysisModel
from missingkit.bayes.model.equations import Derived

MAX_BATCH_CELLS = 1_000_000


@dataclass(eq=False)
class Completion:
    """The missing values of a dataset in each draw, encoded as by ``Column.encode``."""

    analysis: AnalysisModel
    parameters: np.ndarray  # (draws, terms and then SDs), in the data's units
    seed: int
    sampled: dict[Hashable, np.ndarray] = field(default_factory=dict)  # (draws, missing values)
    draws_per_imputation: int = 1  # in multiple imputation, many draws share a row of `sampled`
    probabilities: dict[Hashable, np.ndarray] = field(default_factory=dict)  # (missing, levels)
    residuals: np.ndarray | None = None  # of missing normal outcomes, in a selection model
    effects: np.ndarray | None = None  # (draws, clusters): random intercepts, in the data's units

    @cached_property
    def outcome(self) -> np.ndarray:
        """Draws of the missing outcomes. If Stan integrated them out, they are drawn here."""
        if Derived.OUTCOME in self.sampled:
            return self.sampled[Derived.OUTCOME]
        draws = np.arange(len(self.parameters))
        eta = self.compute_predictor(draws, self.get_missing_mask(Derived.OUTCOME))
        if self.residuals is not None:
            return eta + self._get_sigma(draws) * self.residuals
        return self.draw_outcomes(eta, draws, np.random.default_rng([self.seed, 0]))

    @cached_property
    def outcome_codes(self) -> np.ndarray:
        """The column's codes for a binary outcome's 0 and 1, skipping any unused levels."""
        x = self.analysis.values[self.analysis.model.outcome_columns[0]]
        codes = np.unique(x[~np.isnan(x)])
        return codes if self.is_column(Derived.OUTCOME) and len(codes) == 2 else np.arange(2.0)

    def is_column(self, key: Hashable) -> bool:
        """Return whether the draws of ``key`` are a column's values; those of log(y) are not."""
        if key is not Derived.OUTCOME:
            return True
        model = self.analysis.model
        label = model.outcome_columns[0]
        is_compatible = self.analysis.family.is_binary or not model.columns[label].is_categorical
        return is_compatible and model.outcome.strip("`") == str(label)

    def get_missing_mask(self, key: Hashable) -> np.ndarray:
        return np.isnan(self.analysis.values[key])

    def get_encoded_draws(self, key: Hashable) -> np.ndarray:
        if key is not Derived.OUTCOME:
            return self.sampled[key]
        y = self.outcome
        return self.outcome_codes[y.astype(int)] if self.analysis.family.is_binary else y

    def compute_outcome_probabilities(self) -> np.ndarray:
        """Return P(0) and P(1) for each missing value of a binary outcome."""
        if Derived.OUTCOME in self.probabilities:
            return self.probabilities[Derived.OUTCOME]
        draws, mask = np.arange(len(self.parameters)), self.get_missing_mask(Derived.OUTCOME)
        p = self.analysis.family.compute_mean(self.compute_predictor(draws, mask)).mean(axis=0)
        return np.column_stack([1 - p, p])

    def compute_predictor(self, draws: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
        """Return the linear predictor as (draws, rows), with each draw's imputed predictors."""
        model = self.analysis.model
        beta = self.parameters[draws, : len(model.terms), None]
        values = {label: self.analysis.values[label][row_mask] for label in model.variables}
        incomplete = [x for x in model.predictors if np.isnan(values[x]).any()]
        effects: np.ndarray | float = 0.0
        if self.effects is not None:
            effects = self.effects[np.ix_(draws, self.analysis.values[Derived.CLUSTER][row_mask])]
        if not incomplete:
            return beta[..., 0] @ model.build_design(values).T + effects
        eta, batch_size = [], max(1, MAX_BATCH_CELLS // (row_mask.sum() * len(model.terms)))
        for start in range(0, len(draws), batch_size):
            indices = draws[start : start + batch_size] // self.draws_per_imputation
            completed = dict(values)
            for label in incomplete:
                mask = self.get_missing_mask(label)
                completed[label] = x = np.tile(values[label], (len(indices), 1))
                x[:, mask[row_mask]] = self.sampled[label][indices][:, row_mask[mask]]
            eta.append((model.build_design(completed) @ beta[start : start + batch_size])[..., 0])
        return np.concatenate(eta) + effects

    def draw_outcomes(
        self, eta: np.ndarray, draws: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw an outcome for each linear predictor in ``eta``, which is (draws, rows)."""
        family = self.analysis.family
        variance = self._get_sigma(draws) ** 2 if family.has_scale else 1.0
        return family.draw_response(eta, rng, variance)

    def _get_sigma(self, draws: np.ndarray) -> np.ndarray:
        return self.parameters[draws, len(self.analysis.model.terms), None]
