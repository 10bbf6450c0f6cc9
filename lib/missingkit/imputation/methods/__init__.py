"""The registry of imputation methods. A new method is one module and one line in ``METHODS``.

Algorithm numbers refer to van Buuren, *Flexible Imputation of Missing Data*, 2nd edition.
"""

from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.base import ImputationMethod, Method
from missingkit.imputation.methods.constant import Constant
from missingkit.imputation.methods.logistic import Logistic
from missingkit.imputation.methods.lrd import LocalResidualDraws
from missingkit.imputation.methods.mean import Mean
from missingkit.imputation.methods.multinomial import Multinomial
from missingkit.imputation.methods.norm import BayesianNormal
from missingkit.imputation.methods.norm_boot import BootstrapNormal
from missingkit.imputation.methods.norm_nob import StochasticRegression
from missingkit.imputation.methods.norm_predict import RegressionPrediction
from missingkit.imputation.methods.ordinal import Ordinal
from missingkit.imputation.methods.pmm import PredictiveMeanMatching
from missingkit.imputation.methods.poisson import Poisson
from missingkit.imputation.methods.trees import Cart, RandomForest
from missingkit.imputation.target import Target
from missingkit.models.families import get_family

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Adaptive,
        LocalResidualDraws,
        PredictiveMeanMatching,
        BayesianNormal,
        BootstrapNormal,
        StochasticRegression,
        RegressionPrediction,
        Mean,
        Logistic,
        Multinomial,
        Ordinal,
        Poisson,
        Cart,
        RandomForest,
        Constant,
    )
}


def get_default_method(target: Target) -> Method:
    """Return the standard method for a column that is not constant, before any selection."""
    if target.is_two_valued:
        return Logistic
    by_kind: dict[str, Method] = {"ordered": Ordinal, "unordered": Multinomial}
    return by_kind.get(target.column.kind, LocalResidualDraws)


def get_outcome_method(family: str) -> Method:
    """Return the method that imputes an outcome of ``family``, or the default tags if none does."""
    distribution = get_family(family)
    if distribution.has_levels:
        return Ordinal if distribution.is_ordered else Multinomial
    methods = (x for x in METHODS.values() if x.family and isinstance(distribution, type(x.family)))
    return next(methods, ImputationMethod)


def get_method(name: str) -> Method:
    """Return the method ``name``, or the default tags if ``name`` is that of a user's function."""
    return METHODS.get(name, ImputationMethod)
