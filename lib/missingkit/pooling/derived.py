"""Quantities that are derived from each imputation's coefficients, and then pooled."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
lazy from formulaic.errors import FormulaicError
lazy from formulaic.utils.constraints import LinearConstraints

from missingkit._utils.messages import format_items
from missingkit.models.terms import require_same_terms

type InverseLink = Callable[[np.ndarray], np.ndarray]  # elementwise and increasing

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class DerivedEstimates(NamedTuple):
    """Each imputation's estimates, on the scale on which they are pooled."""

    terms: Sequence[Hashable]
    Q: np.ndarray
    U: np.ndarray  # covariance matrices, or variances
    inverse_link: InverseLink | None = None  # maps that scale to the reported one
    is_response_scale: bool = False


class Predictor(Protocol):
    """A model and its datasets, which map estimates ``Q`` and covariances ``U`` to others."""

    def predict(
        self, Q: np.ndarray, U: np.ndarray, new_rows: pd.DataFrame, scale: str
    ) -> DerivedEstimates: ...

    def estimate_marginal_effects(self, Q: np.ndarray, U: np.ndarray) -> DerivedEstimates: ...


def select_covariances(U: np.ndarray, indices: np.ndarray | list[int], purpose: str) -> np.ndarray:
    """Return the covariance matrices of the terms at ``indices``. ``U`` may hold only variances."""
    if U.ndim == 2 and len(indices) > 1:
        raise ValueError(
            f"{purpose} needs the covariances of its terms. Pool whole fits, or predict fewer rows."
        )
    return U[:, indices, None] if U.ndim == 2 else U[:, indices][:, :, indices]


def _parse_contrast(contrast: str, terms: Sequence[Hashable]) -> tuple[np.ndarray, float]:
    """Return the weight of each of ``terms`` in the expression ``contrast``, and its constant."""
    if not isinstance(contrast, str):
        raise TypeError(f"A contrast must be text such as 'age - 2 * income', not {contrast!r}.")
    # Term names contain brackets and operators, so formulaic is given an alias for each.
    aliases = {f"`{term}`": f"term{j}" for j, term in enumerate(terms)}
    aliases |= {
        str(term): f"term{j}" for j, term in enumerate(terms) if not re.fullmatch(NUMBER, str(term))
    }
    names = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    pattern = (
        rf"(?P<term>{names})(?![\w.:\[])|(?P<number>{NUMBER})(?![\w:])|(?P<other>[^-+*/=()\s]+)"
    )

    def replace_token(match: re.Match[str]) -> str:
        if match["other"]:
            raise ValueError(
                f"The contrast {contrast!r} has the unknown term {match[0]!r}. The terms are "
                f"{format_items(terms, 30)}."
            )
        return aliases[match[0]] if match["term"] else np.format_float_positional(float(match[0]))

    expression = re.sub(pattern, replace_token, contrast)
    try:
        parsed = LinearConstraints.from_spec(expression, [f"term{j}" for j in range(len(terms))])
        (weights,), (value,) = parsed.constraint_matrix, parsed.constraint_values
    except FormulaicError, RuntimeError, ValueError, ZeroDivisionError:
        weights, value = np.zeros(1), 0
    if not weights.any():
        raise ValueError(
            f"The contrast {contrast!r} must be a nonzero linear combination of terms, such as "
            "'age - 2 * income'."
        )
    return weights, -float(value)


def apply_contrasts(
    contrasts: Sequence[str], terms: Sequence[Hashable], Q: np.ndarray, U: np.ndarray
) -> tuple[DerivedEstimates, np.ndarray]:
    """Return the linear combinations, and the mask (contrasts, terms) of the terms in each."""
    parsed = [_parse_contrast(contrast, terms) for contrast in contrasts]
    require_same_terms([contrasts])
    weights, constants = map(np.array, zip(*parsed, strict=True))
    used = np.flatnonzero(weights.any(axis=0))
    covariances = weights[:, used] @ select_covariances(U, used, "A contrast") @ weights[:, used].T
    return DerivedEstimates(contrasts, Q @ weights.T + constants, covariances), weights != 0
