"""``"constant"``, which replaces any built-in method if a column has one distinct value."""

import numpy as np

from missingkit.imputation.methods.base import ImputationMethod, Support
from missingkit.imputation.target import Target


class Constant(ImputationMethod):
    """The only observed value."""

    name, description = "constant", "its one observed value"
    support, uses_predictors = Support.OBSERVED, False

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.full(self.get_shape(x), self.task.y[0, 0])

    @classmethod
    def find_incompatibility(cls, target: Target) -> str | None:
        is_shifted = target.delta is not None and target.column.is_categorical
        return "only one level was observed, so delta cannot shift it" if is_shifted else None

    @classmethod
    def find_warning(cls, target: Target) -> str | None:
        if len(target.observed) >= 5:
            return None
        return (
            f"Column {target.column.name!r} has one value in its {len(target.observed)} observed "
            "rows. Every missing value is set to it, with no uncertainty."
        )
