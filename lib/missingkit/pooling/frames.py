"""The DataFrames in which results are reported."""

from collections.abc import Hashable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from missingkit._utils.display import format_number

LOCATION_COLUMNS = ["estimate", "conf_low", "conf_high"]


def build_term_frame(terms: tuple[Hashable, ...], columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return ``columns`` as a DataFrame indexed by term."""
    index, names = build_index(terms, "term"), build_index(tuple(columns), None)
    return pd.DataFrame(np.array(list(columns.values())).T, index.copy(), names.copy())


def extend_heading(
    heading: str, components: pd.Series | None, correlation: float | None, note: str
) -> str:
    """Append a mixed model's variance ``components`` and ``correlation``, and any ``note``."""
    if components is not None:
        items = ", ".join(f"{name} {format_number(value)}" for name, value in components.items())
        heading += f". Variance components: {items}"
    if correlation is not None:
        heading += f". Intraclass correlation: {format_number(correlation)}"
    return f"{heading}. {note}" if note else heading


@lru_cache(maxsize=64)
def build_index(labels: tuple[Hashable, ...], name: str | None) -> pd.Index:
    """Cached, because a text index takes longer to construct than Rubin's rules to apply."""
    return pd.Index(labels, name=name, tupleize_cols=False)


def exponentiate_summary(
    summary: pd.DataFrame, auxiliary_terms: Iterable[Hashable]
) -> pd.DataFrame:
    """Return the coefficients' rows, with the estimates and their limits exponentiated."""
    summary = summary.drop(index=list(auxiliary_terms))
    return summary.assign(**np.exp(summary[LOCATION_COLUMNS]))
