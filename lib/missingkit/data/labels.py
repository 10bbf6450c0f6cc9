"""Lists and indexes of labels."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd


def list_labels(labels: Any) -> list[Hashable]:
    """Return ``labels`` as a list. One label needs no list around it, and None is no label."""
    if pd.api.types.is_list_like(labels):
        return list(labels)
    return [] if labels is None else [labels]


def build_multi_index(keys: Sequence[tuple[Hashable, ...]], names: list[str]) -> pd.MultiIndex:
    """Index ``keys`` with levels in order of appearance.

    pandas then regards grouped keys as sorted, and does not warn when they are selected.
    """
    factors = [
        pd.Index(level, tupleize_cols=False).factorize() for level in zip(*keys, strict=True)
    ]
    codes, levels = zip(*factors, strict=True)
    return pd.MultiIndex(levels, codes, names=names)
