"""The arguments of ``impute`` that configure the sampler."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from missingkit.imputation.constraints.rules import RuleSet
from missingkit.imputation.plan import MethodArgument
from missingkit.models.families import get_family


@dataclass(frozen=True)
class Settings:
    """See ``impute``. A mapping that was not passed is empty."""

    m: int
    method: MethodArgument
    iterations: int | None
    predictors: dict[Hashable, Any]
    bounds: dict[Hashable, Any]
    donors: int | None
    formula: str | None
    family: str
    delta: dict[Hashable, float]
    delta_where: Any
    cluster: Hashable | None = None
    weights: Hashable | None = None

    @property
    def has_outcome_model(self) -> bool:
        """Whether ``ColumnModels`` can fit ``formula``."""
        family = get_family(self.family)
        is_single_index = not (
            family.auxiliary_terms or family.absorbs_intercept or family.has_levels
        )
        return bool(self.formula) and is_single_index and self.cluster is None

    def require_outcome_model(self, feature: str) -> None:
        """Raise ValueError if ``feature`` could not stay compatible with ``formula``."""
        if self.formula and not self.has_outcome_model:
            raise ValueError(f"{feature} cannot be combined with family={self.family!r}.")

    def expand_deltas(self, row_count: int) -> dict[Hashable, np.ndarray]:
        """Return each shifted column's shift in every row."""
        where = np.ones(row_count) if self.delta_where is None else np.asarray(self.delta_where)
        return {label: float(shift) * where for label, shift in self.delta.items()}


@dataclass(frozen=True)
class Specification:
    """What determines the imputation models, besides the completed datasets."""

    settings: Settings
    rules: RuleSet
