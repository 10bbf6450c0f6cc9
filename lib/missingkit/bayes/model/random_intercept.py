"""The clusters of a model with a random intercept, and the Stan data that describe them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from missingkit.bayes.model.equations import STAN_FAMILY_CODES, Derived, Equation
from missingkit.models.families import Family
from missingkit.models.families.glm import GeneralizedLinearFamily
from missingkit.models.formulas.model import Values
from missingkit.models.mixed.clusters import Clusters
from missingkit.models.mixed.formula import MixedFormula

NEWTON_STEPS = 8


def find_clusters(formula: MixedFormula, data: pd.DataFrame) -> Clusters:
    """Return the clusters of ``formula``, whose only random effect must be an intercept."""
    if not formula.is_intercept_only:
        raise ValueError(
            f"fit_joint takes only a random intercept, (1 | {formula.cluster_name}). For random "
            "slopes, use impute(cluster=..., formula=...) and fit."
        )
    return Clusters.from_series(data[formula.find_cluster(data)])


def require_row_level(values: Values, labels: Iterable[Hashable]) -> None:
    """Raise ValueError if an incomplete variable is constant within clusters."""
    for label in labels:
        groups = pd.Series(values[label]).groupby(values[Derived.CLUSTER])
        if groups.nunique().max() == 1 and groups.count().max() > 1:
            raise ValueError(
                f"Column {label!r} is incomplete and constant within clusters, but fit_joint "
                "draws a value for each row. Use impute(cluster=...) and fit."
            )


def approximate_effects(
    family: Family, X: np.ndarray, y: np.ndarray, codes: np.ndarray, beta: np.ndarray, count: int
) -> dict[str, np.ndarray]:
    """Return each cluster's ``X_mean``, ``eta_hat`` and ``information``: see the Stan program."""

    def sum_clusters(weights: np.ndarray) -> np.ndarray:
        return np.bincount(codes, weights, minlength=count)

    assert isinstance(family, GeneralizedLinearFamily)
    effects = np.zeros(count)
    for _ in range(NEWTON_STEPS):  # the effects' mode under a standard normal prior
        eta = X @ beta + effects[codes]
        score, weight = np.broadcast_arrays(*family.compute_derivatives(y, eta))
        information = sum_clusters(weight)
        effects += np.clip((sum_clusters(score) - effects) / (information + 1), -1, 1)
    total = np.maximum(information, 1e-12)
    X_mean = np.column_stack([sum_clusters(weight * x) for x in X.T]) / total[:, None]
    eta_hat = sum_clusters(weight * eta + score) / total
    if family.has_scale and (residual_df := len(y) - np.count_nonzero(information)) > 0:
        residual = score - (sum_clusters(score) / total)[codes]
        information = information / max(residual @ residual / residual_df, 1e-12)
    return {"X_mean": X_mean, "eta_hat": eta_hat, "information": information}


def build_stan_data(equation: Equation, values: Values, cluster_count: int) -> dict[str, Any]:
    """Return the data of ``random_intercept.stan``, for complete ``values``."""
    X, y = equation.build_design(values), equation.build_response(values)
    data, family, codes = equation.build_stan_data(X, y), equation.family, values[Derived.CLUSTER]
    data |= {"G": cluster_count, "family": STAN_FAMILY_CODES[type(family)]}
    data |= {"X": X, "y": y, "cluster": codes + 1}
    return data | approximate_effects(family, X, y, codes, data["beta_hat"], cluster_count)
