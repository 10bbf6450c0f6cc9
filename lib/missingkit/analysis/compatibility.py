"""Refuse an analysis whose structure the imputation model ignored."""

import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from missingkit._utils.messages import format_items

LIBRARY_DIRECTORY = str(Path(__file__).parent.parent)


def reject_incompatible_imputations(
    imp: Any, variables: Iterable[Hashable], structure: str, consequence: str, arguments: str
) -> str:
    """Raise ValueError for default imputations of ``variables``, and warn for an explicit method.

    Call this if ``imp`` was made without ``structure``, such as "the clusters in 'school'".
    ``consequence`` is a clause on the bias, and ``arguments`` are those that ``impute`` needs.
    Return the warning, or "" if no variable was imputed or the imputation model is unknown.
    """
    labels = format_items(label for label in variables if label in imp.imputed)
    if not labels or imp.record.algorithm == "unknown":
        return ""
    message = (
        f"The imputations of {labels} ignored {structure}, so {consequence}. "
        f"Use mk.impute(data, {arguments})."
    )
    if not imp.record.is_method_explicit:
        raise ValueError(f"{message} To study the bias, pass method= to impute.")
    warnings.warn(message, skip_file_prefixes=(LIBRARY_DIRECTORY,), stacklevel=2)
    return message
