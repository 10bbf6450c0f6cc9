"""A user's function as an imputation method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from missingkit.imputation.methods import METHODS
from missingkit.imputation.methods.base import ImputationMethod, Method


class CustomMethod(ImputationMethod):
    """Call ``function(y, x_observed, x_missing, rng)`` on one chain at a time."""

    function: Callable[..., Any]
    is_thread_safe = False  # the function may keep state between calls

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        task, column = self.task, self.task.target.column
        subject = f"The method {self.name} for {column.name!r}"
        if column.is_categorical and task.target.delta is not None:
            raise ValueError(f"{subject} cannot take a delta in log odds. Use a built-in method.")
        arrays = (task.y, task.predictors.to_array(), x)
        draws = np.empty(self.get_shape(x))
        for chain in range(task.chain_count):
            values = self.function(*(array[chain % len(array)].copy() for array in arrays), rng)
            if (shape := np.shape(values)) != (x.shape[1],):
                raise ValueError(f"{subject} must return {x.shape[1]} values, not shape {shape}.")
            draws[chain] = values
        if not np.isfinite(draws).all():
            raise ValueError(f"{subject} returned values that are missing or infinite.")
        if column.is_categorical and not np.isin(draws, task.target.levels).all():
            raise ValueError(f"{subject} must return level codes that occur in y.")
        return draws


def create_custom_method(function: Callable[..., Any]) -> Method:
    """Return a method that calls ``function``, under a name that no built-in method has."""
    name = getattr(function, "__name__", type(function).__name__)
    name = f"custom {name}" if name in METHODS else name
    return type(name, (CustomMethod,), {"name": name, "function": staticmethod(function)})
