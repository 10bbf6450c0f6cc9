"""The input of every method: one column and its predictors, in several chains at once."""

from dataclasses import dataclass

import numpy as np

from missingkit.imputation.form import LINEAR_FORM, Form
from missingkit.imputation.target import Target


@dataclass(eq=False)
class Task:
    """A regression of one column on its predictors.

    The first axis of each array is the chain. It has length 1 where all chains agree.
    Predictors are centered and scaled, and the first of them is the constant 1.
    """

    target: Target
    chain_count: int
    y: np.ndarray  # (chains, observed rows)
    predictors: Predictors
    warm_start: dict[str, np.ndarray]  # estimates that each fit stores for the next iteration
    donor_count: int = 0
    log_odds_shift: np.ndarray | float = 0.0  # for each row to draw
    form: Form = LINEAR_FORM  # its variables are indices in the predictors
    batch_index: int = 0  # batches of chains may run concurrently

    @property
    def codes(self) -> np.ndarray:
        """``y`` as 0, 1, 2, ... in the order of its levels."""
        return np.searchsorted(self.target.levels, self.y)


class Predictors:
    """The predictors in the observed rows. ``design.py`` has a faster subclass for FCS."""

    def __init__(self, x: np.ndarray) -> None:
        self.x = x

    def to_array(self) -> np.ndarray:
        """Return X, with shape (chains, observed rows, predictors)."""
        return self.x

    def predict(self, beta: np.ndarray) -> np.ndarray:
        """Return X beta."""
        return multiply(self.x, beta)

    def compute_cross_products(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return X'X, X'y and y'y, with ``y`` centered."""
        y = y - y.mean(axis=1, keepdims=True)
        return self.x.mT @ self.x, multiply(self.x.mT, y), np.vecdot(y, y)


def multiply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Multiply each chain's matrix by its vector."""
    if len(matrices) == 1:
        return vectors @ matrices[0].T
    return (matrices @ vectors[..., None])[..., 0]


def solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Solve each chain's linear system."""
    if len(matrices) == 1:
        return np.linalg.solve(matrices[0], vectors.T).T
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def take_per_chain(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Index each chain's ``values`` by its ``indices``: a faster ``np.take_along_axis``."""
    offsets = np.arange(len(values))[:, None] * values.shape[1]
    return values.ravel().take(indices + offsets)
