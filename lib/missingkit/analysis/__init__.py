"""Fitting a model to completed datasets or to complete cases."""

from missingkit.analysis.fitting import fit_imputations
from missingkit.analysis.listwise import complete_cases

__all__ = ["complete_cases", "fit_imputations"]
