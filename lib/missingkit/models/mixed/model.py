"""A mixed-model formula as a function from column values to its two design matrices."""

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.models.formulas.model import Model, Values
from missingkit.models.mixed.formula import MixedFormula

MAX_RANDOM_EFFECTS = 8  # the cost of a fit grows with the fifth power of this count


class RandomDesign:
    """The random-effects terms of one formula, bound to one dataset.

    Attributes
    ----------
    terms : tuple of str
        The names of the q random effects.
    pattern : ndarray of bool
        True for each of the (q, q) covariances that is estimated. The others are zero.
    """

    def __init__(self, parts: MixedFormula, data: pd.DataFrame, per_dataset: bool = False) -> None:
        self.cluster_name = parts.cluster_name
        self.models = [Model(f, data, per_dataset=per_dataset) for f in parts.random_formulas]
        self.terms = tuple(term for model in self.models for term in model.terms)
        self.predictors = tuple(dict.fromkeys(x for m in self.models for x in m.predictors))
        if len(self.terms) > MAX_RANDOM_EFFECTS:
            raise ValueError(
                f"The formula has {len(self.terms)} random effects for each cluster, and the limit "
                f"is {MAX_RANDOM_EFFECTS}."
            )
        if repeated := {term for term in self.terms if self.terms.count(term) > 1}:
            raise ValueError(
                f"The random effect {format_items(sorted(repeated))} is in more than one term. "
                "Write (0 + x | cluster) for a slope without an intercept."
            )
        blocks: list[int] = []
        for model, term in zip(self.models, parts.random_terms, strict=True):
            factors = [x for x in model.predictors if model.columns[x].is_categorical]
            if not term.is_correlated and (factors or any("[" in name for name in model.terms)):
                raise ValueError(
                    f"'||' needs numeric terms, unlike those in {term.effects!r}. Use '|', or "
                    "code the levels as columns of 0 and 1."
                )
            blocks += [len(blocks) + i * (not term.is_correlated) for i in range(len(model.terms))]
        self.pattern = np.equal.outer(blocks, blocks)

    def build_design(self, values: Values) -> np.ndarray:
        """Return Z, with the random effects on the last axis."""
        matrices = [model.build_design(values) for model in self.models]
        shape = np.broadcast_shapes(*(matrix.shape[:-1] for matrix in matrices))
        return np.concatenate([np.broadcast_to(x, (*shape, x.shape[-1])) for x in matrices], -1)

    def label_components(self, covariance: np.ndarray, residual_variance: float) -> pd.Series:
        """Return the variances, then the covariances, then the residual variance."""
        cluster = self.cluster_name
        names = [cluster if term == "Intercept" else f"{cluster}: {term}" for term in self.terms]
        pairs = list(zip(names, covariance.diagonal(), strict=True))
        pairs += [
            (f"{cluster}: cov({self.terms[i]}, {self.terms[j]})", covariance[i, j])
            for i, j in np.argwhere(np.triu(self.pattern, k=1))
        ]
        labels, values = zip(*pairs, ("residual", residual_variance), strict=True)
        return pd.Series(values, labels, dtype=float)
