"""Assumptions about a patient's mean after dropout (Carpenter, Roger and Kenward 2013).

Each function takes the treatment ``effect``, with visits on the last axis, and the index of the
first visit after dropout. It returns the part of that effect that the patient loses at each visit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Strategy(NamedTuple):
    """An assumption, as a phrase for the methods paragraph and as a function."""

    description: str
    compute_lost_effect: Callable[[np.ndarray, int], np.ndarray]


def keep_effect(effect: np.ndarray, dropout_index: int) -> np.ndarray:
    """Under MAR, the patient has the mean of their own group at every visit."""
    return np.zeros_like(effect)


def jump_to_reference(effect: np.ndarray, dropout_index: int) -> np.ndarray:
    """The patient has the mean of the reference group from dropout onward."""
    return effect * (np.arange(effect.shape[-1]) >= dropout_index)


def copy_reference(effect: np.ndarray, dropout_index: int) -> np.ndarray:
    """The patient has the mean of the reference group at every visit, before dropout too."""
    return effect


def copy_increments(effect: np.ndarray, dropout_index: int) -> np.ndarray:
    """The patient keeps the effect at the last observed visit, and gains no more."""
    retained_effect = effect[..., [dropout_index - 1]] if dropout_index else 0
    return jump_to_reference(effect - retained_effect, dropout_index)


STRATEGIES = {
    "mar": Strategy("missing at random", keep_effect),
    "jump_to_reference": Strategy("jump to reference", jump_to_reference),
    "copy_reference": Strategy("copy reference", copy_reference),
    "copy_increments": Strategy("copy increments in reference", copy_increments),
}
