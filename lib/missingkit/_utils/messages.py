"""Shared error messages, and formatting of the values in them."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np


def format_items(items: Iterable[Any], max_items: int = 5) -> str:
    """Join the reprs of the first ``max_items`` items, and count the remainder."""
    reprs = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    suffix = f" and {len(reprs) - max_items} more" if len(reprs) > max_items else ""
    return ", ".join(reprs[:max_items]) + suffix


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Raise ValueError unless the argument ``name`` has one of the values in ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"There is no {name} {value!r}. Choose from {format_items(choices, 30)}.")


def require_labels(available: Collection[Any], requested: Iterable[Any]) -> None:
    """Raise ValueError if a ``requested`` column label is not ``available``."""
    if unknown := [label for label in requested if label not in available]:
        raise ValueError(
            f"The data has no column {format_items(unknown)}. "
            f"Its columns are {format_items(available, 30)}."
        )
