"""Convert estimates and variances that the caller computed to arrays."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from missingkit.models.terms import require_same_terms


def convert_estimates(
    estimates: Any, variances: Any, terms: Sequence[Hashable] | None
) -> tuple[tuple[Hashable, ...], np.ndarray, np.ndarray]:
    """Validate the arguments of ``pool_estimates``, and return the terms, Q and U."""
    Q, names = _convert_to_matrix(estimates, "estimates")
    U, variance_names = _convert_to_matrix(variances, "variances")
    if Q.shape != U.shape:
        raise ValueError(f"The estimates have shape {Q.shape}, but the variances {U.shape}.")
    if names and variance_names:
        require_same_terms([names, variance_names])
        U = U[:, [variance_names.index(name) for name in names]]
    p = Q.shape[1]
    if terms is None:
        terms = names or variance_names or (["estimate"] if p == 1 else range(p))
    if len(terms) != p:
        raise ValueError(f"There are {p} columns of estimates, but {len(terms)} terms.")
    require_same_terms([list(terms)])
    return tuple(terms), Q, U


def _convert_to_matrix(values: Any, argument_name: str) -> tuple[np.ndarray, list[Hashable]]:
    """Return an (m, terms) array, and the term names if ``values`` has labels."""
    if hasattr(values, "imputed"):
        raise TypeError("These are imputations. Fit a model first: imp.fit('y ~ x').")
    if isinstance(values, list | tuple) and values and isinstance(values[0], pd.Series):
        require_same_terms([list(row.index) for row in values])
        values = pd.DataFrame(values)
    names = list(values.columns) if isinstance(values, pd.DataFrame) else []
    try:
        array = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise ValueError(
            f"The {argument_name} must be m numbers, or m equally long rows of them."
        ) from None
    if array.ndim > 2:
        raise ValueError(
            f"The {argument_name} must be m numbers or m rows, not of shape {array.shape}."
        )
    return (array if array.ndim == 2 else array[:, None]), names
