"""The completed datasets of several chains as one design matrix, with its cross-products.

Imputing a column changes only its missing rows. So X'X is updated from those rows, never
recomputed, and X'X over a column's observed rows is the total minus the missing rows' part.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from missingkit.data.columns import Column
from missingkit.data.indicators import encode_indicators
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, multiply


@dataclass
class Coding:
    """How one column becomes predictors: a standardized number, or centered indicators."""

    span: slice  # its variables in the design matrix
    center: np.ndarray
    scale: float = 1.0
    levels: np.ndarray | None = None  # the first has no indicator

    @classmethod
    def from_observed(cls, column: Column, observed: np.ndarray, start: int) -> Coding:
        """Return the coding of a column whose first variable has the index ``start``."""
        low, high = observed.min(), observed.max()
        if low == high:
            return cls(slice(start, start), np.empty(0), levels=observed[:1])
        if column.is_categorical:
            counts = np.bincount(observed.astype(int))
            levels = np.flatnonzero(counts)
            proportions = counts[levels[1:]] / len(observed)
            return cls(slice(start, start + len(proportions)), proportions, levels=levels)
        is_indicator = ((observed == low) | (observed == high)).all()
        center = observed.mean(keepdims=True)
        scale = high - low if is_indicator else observed.std(mean=center)
        return cls(slice(start, start + 1), center, scale)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Convert encoded values (..., rows) to predictors (..., variables, rows)."""
        if self.levels is None:
            return (values[..., None, :] - self.center) / self.scale
        return encode_indicators(values, self.levels[1:]) - self.center[:, None]

    @property
    def weights(self) -> np.ndarray:
        """The linear combination of the predictors that equals the column, up to a constant."""
        return np.array([self.scale]) if self.levels is None else self.levels[1:] - self.levels[0]


def get_variable_indices(codings: dict[Hashable, Coding], labels: Iterable[Hashable]) -> np.ndarray:
    """Return the indices of the constant and of these columns' variables in the design matrix."""
    spans = [codings[label].span for label in labels]
    return np.array([0, *(i for span in spans for i in range(span.start, span.stop))])


class Design:
    """The design matrix ``z`` (chains, variables, rows), whose variable 0 is the constant."""

    def __init__(self, z: np.ndarray, codings: dict[Hashable, Coding]) -> None:
        self.z, self.codings, self.ztz = z, codings, z @ z.mT


class SplitDesign:
    """The design matrix, split into the rows where ``target`` is missing and where it is not."""

    def __init__(self, design: Design, target: Target) -> None:
        self.design, self.target = design, target
        self.coding = design.codings[target.column.name]
        self.z_missing = design.z.take(target.missing_indices, axis=2)
        self.ztz_observed = design.ztz - self.z_missing @ self.z_missing.mT

    def set_imputed_values(self, values: np.ndarray) -> None:
        """Write ``values`` (chains, missing rows) to the design matrix, and update Z'Z."""
        span, coded = self.coding.span, self.coding.transform(values)
        self.design.z[:, span, self.target.missing_indices] = self.z_missing[:, span] = coded
        products = self.ztz_observed[:, span] + coded @ self.z_missing.mT
        self.design.ztz[:, span] = products
        self.design.ztz[:, :, span] = products.mT


class ObservedPredictors(Predictors):
    """Some of the design's variables in a column's observed rows, copied only on demand."""

    def __init__(self, split: SplitDesign, variables: np.ndarray) -> None:
        self.split, self.variables = split, variables
        self.z, self.row_mask = split.design.z, split.target.is_observed

    def to_array(self) -> np.ndarray:
        return self.z.take(self.variables, axis=1).compress(self.row_mask, axis=2).mT

    def predict(self, beta: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(beta), self.z.shape[1]))
        padded[:, self.variables] = beta
        return multiply(self.z.mT, padded).compress(self.row_mask, axis=1)

    def compute_cross_products(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # The column is itself in the design matrix, centered on its observed mean.
        ztz, coding = self.split.ztz_observed, self.split.coding
        zty = ztz[:, :, coding.span] @ coding.weights
        xtx = ztz.take(self.variables, axis=1).take(self.variables, axis=2)
        return xtx, zty[:, self.variables], zty[:, coding.span] @ coding.weights
