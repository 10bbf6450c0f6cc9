"""Read the estimates of a statsmodels fit, on the scale that their names imply."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from missingkit.models import families
from missingkit.models.families import Family

FAMILIES_BY_MODEL: dict[str, Family] = {
    **dict.fromkeys(["OLS", "WLS", "Gaussian Identity"], families.Gaussian()),
    **dict.fromkeys(["Logit", "Binomial Logit"], families.Binomial()),
    **dict.fromkeys(["Poisson", "Poisson Log"], families.Poisson()),
    "NegativeBinomial nb2": families.NegativeBinomial(),
    "ordinal logistic": families.Ordinal(),
    "MNLogit": families.Multinomial(),
    "PHReg": families.Cox(),
}


class Parameters(NamedTuple):
    """The parameters of one fit that Rubin's rules can pool."""

    terms: list[Hashable]
    estimates: np.ndarray
    covariance: np.ndarray
    auxiliary_count: int = 0  # this many of the last terms are not regression coefficients


def get_class_name(fit: Any) -> str:
    return type(fit.model).__name__


def read_parameters(fit: Any) -> Parameters:
    """Return the named estimates of ``fit``, in the order of their covariance matrix."""
    model = fit.model
    estimates = np.asarray(fit.params, dtype=float).ravel(order="F")
    covariance = np.asarray(fit.cov_params(), dtype=float)
    terms: list[Hashable] = list(getattr(fit.params, "index", model.data.param_names))
    match get_class_name(fit):
        case "MNLogit":  # one equation for each level but the first
            terms = [f"{level}: {name}" for level, name in model.data.cov_names]
        case "MixedLM":  # the other parameters are ratios to the residual variance
            count = model.k_fe
            return Parameters(terms[:count], estimates[:count], covariance[:count, :count])
        case "NegativeBinomial":
            return Parameters(terms, estimates, covariance, len(terms) - model.exog.shape[1])
        case "OrderedModel":
            count = model.k_levels - 1
            return Parameters(terms, *_convert_thresholds(estimates, covariance, count), count)
    return Parameters(terms, estimates, covariance)


def _convert_thresholds(
    estimates: np.ndarray, covariance: np.ndarray, threshold_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Convert the first threshold and the log increments to thresholds, by the delta method."""
    first = len(estimates) - threshold_count
    increments = np.exp(estimates[first + 1 :])
    thresholds = np.cumsum([estimates[first], *increments])
    jacobian = np.eye(len(estimates))
    jacobian[first:, first:] = np.tri(threshold_count) * [1, *increments]
    return np.append(estimates[:first], thresholds), jacobian @ covariance @ jacobian.T


def read_variance_components(fit: Any) -> pd.Series:
    """Return a MixedLM fit's variances and covariances, in the outcome's squared units."""
    covariance = np.asarray(fit.cov_re)
    names = fit.model.data.exog_re_names
    components = {
        names[i] if i == j else f"{names[j]} x {names[i]} covariance": covariance[i, j]
        for i, j in zip(*np.tril_indices(len(covariance)), strict=True)
    }
    pairs = [*components.items(), *zip(fit.model.exog_vc.names, fit.vcomp, strict=True)]
    labels, values = zip(*pairs, ("residual", fit.scale), strict=True)
    return pd.Series(values, labels, dtype=float)


def compute_df_complete(fit: Any) -> float:
    """Return the complete-data degrees of freedom, as R's mice counts them."""
    parameter_count = np.size(fit.params)
    if hasattr(fit, "df_resid_inference"):  # cluster-robust errors: clusters less one
        return float(fit.df_resid_inference)
    match get_class_name(fit):
        case "PHReg":
            return float(max(np.sum(fit.model.status) - parameter_count, 1))
        case "MixedLM":  # params omits the residual variance
            return float(len(fit.model.endog) - parameter_count - 1)
    return float(fit.df_resid)


def find_family(fit: Any) -> Family | None:
    """Return the family that has the likelihood and the link of ``fit``, if there is one."""
    return FAMILIES_BY_MODEL.get(_describe_model(fit))


def get_family_name(fit: Any) -> str:
    """Name the likelihood and the link. Odds ratios and nested tests depend on both."""
    family = find_family(fit)
    return _describe_model(fit).lower() if family is None else family.name


def _describe_model(fit: Any) -> str:
    model = fit.model
    match name := get_class_name(fit):
        case "GLM" | "GEE":
            return f"{type(model.family).__name__} {type(model.family.link).__name__}"
        case "OrderedModel":
            return f"ordinal {model.distr.name.replace('norm', 'probit')}"
        case "QuantReg":
            return f"quantile {fit.q:g}"
        case "NegativeBinomial":
            return f"{name} {model.loglike_method}"
    return name
