"""Multiple imputation by chained equations. Read ``methods/`` first, then ``samplers/``."""

from missingkit.imputation.api import impute
from missingkit.imputation.result import Imputations, read_imputations

__all__ = ["Imputations", "impute", "read_imputations"]
