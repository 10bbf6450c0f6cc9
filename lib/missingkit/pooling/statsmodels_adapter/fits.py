"""Pool models that were fitted with statsmodels."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.models.terms import require_same_terms
from missingkit.pooling.pooled import FitInputs, Pooled, check_imputation_count
from missingkit.pooling.statsmodels_adapter.parameters import (
    compute_df_complete,
    find_family,
    get_class_name,
    get_family_name,
    read_parameters,
    read_variance_components,
)
from missingkit.pooling.statsmodels_adapter.validation import check_fit

# Model attributes that two nested fits must share, with the value that is equivalent to None.
SHARED_ATTRIBUTES = {
    **dict.fromkeys(["weights", "freq_weights", "var_weights", "n_trials"], 1),
    **dict.fromkeys(["offset", "exposure", "entry"], 0),
    **dict.fromkeys(["status", "groups", "strata"]),
}


def pool(fits: Iterable[Any], df_complete: float | None = None) -> Pooled:
    """Pool one statsmodels fit for each completed dataset, by Rubin's rules.

    Parameters
    ----------
    fits : iterable of statsmodels results
        Fits of one model: OLS, WLS, RLM, QuantReg, GLM, Logit, Probit, Poisson, NegativeBinomial,
        MNLogit, OrderedModel, MixedLM, GEE or PHReg. A fit that dropped rows or did not converge
        raises a ValueError.
    df_complete : float, optional
        The degrees of freedom if no value were missing. The default is the residual degrees of
        freedom; for PHReg, events minus terms; for cluster-robust errors, clusters minus one.

    Returns
    -------
    Pooled
        The pooled result.

    Examples
    --------
    >>> import missingkit as mk
    >>> import statsmodels.formula.api as smf
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> mk.pool([smf.rlm("Ozone ~ Wind", data).fit() for data in imp]).terms
    ('Intercept', 'Wind')
    """
    fits = _validate_fits(fits)
    parameters = [read_parameters(fit) for fit in fits]
    require_same_terms([row.terms for row in parameters])
    terms = tuple(parameters[0].terms)
    orders = [np.array([row.terms.index(term) for term in terms]) for row in parameters]
    pairs = list(zip(parameters, orders, strict=True))
    model = fits[0].model
    return Pooled(
        terms,
        np.array([row.estimates[order] for row, order in pairs]),
        np.array([row.covariance[np.ix_(order, order)] for row, order in pairs]),
        min(map(compute_df_complete, fits)) if df_complete is None else float(df_complete),
        formula=getattr(model, "formula", None),
        family=get_family_name(fits[0]),
        outcome=str(model.endog_names),
        rows=len(model.endog),
        iterate_inputs=partial(_iterate_inputs, fits),
        auxiliary_terms=terms[len(terms) - parameters[0].auxiliary_count :],
        is_df_explicit=df_complete is not None,
        **_collect_optional_fields(fits, orders),
    )


def _validate_fits(fits: Iterable[Any]) -> list[Any]:
    if hasattr(fits, "params"):
        check_imputation_count(1)
    fits = [fits] if hasattr(fits, "imputed") or isinstance(fits, pd.DataFrame) else list(fits)
    for fit in fits:
        check_fit(fit)
    check_imputation_count(len(fits))
    properties = {
        "class": map(get_class_name, fits),
        "family": map(get_family_name, fits),
        "outcome": (str(fit.model.endog_names) for fit in fits),
    }
    for name, values in properties.items():
        if len(distinct := dict.fromkeys(values)) > 1:
            raise ValueError(
                f"The fits differ in {name}: {format_items(distinct)}. Fit one model to every "
                "dataset."
            )
    return fits


def _collect_optional_fields(fits: list[Any], orders: list[np.ndarray]) -> dict[str, Any]:
    """Return the fields of ``Pooled`` that only some model classes have."""
    fields: dict[str, Any] = {}
    name = get_class_name(fits[0])
    if name in ("OLS", "WLS"):
        fields["r2"] = np.array([[fit.rsquared, fit.rsquared_adj] for fit in fits])
    if name == "MixedLM":
        components = [read_variance_components(fit) for fit in fits]
        require_same_terms([list(row.index) for row in components])
        fields["variance_components"] = pd.DataFrame(components).mean()
    if all(map(_has_valid_likelihood, fits)):
        fields["scale"] = np.array([fit.ssr / fit.nobs if name == "OLS" else 1.0 for fit in fits])
        fields["log_likelihood"] = partial(_compute_log_likelihoods, fits, orders)
    return fields


def _has_valid_likelihood(fit: Any) -> bool:
    """Robust errors and an estimated dispersion both imply that the likelihood is misspecified."""
    match get_class_name(fit):
        case "OLS" | "Logit" | "Poisson":
            return bool(fit.cov_type == "nonrobust")
        case "GLM" if (family := find_family(fit)) and not family.has_scale:
            is_unweighted = np.all(fit.model.var_weights == 1)
            return bool(fit.cov_type == "nonrobust" and fit.scale == 1 and is_unweighted)
    return False


def _compute_log_likelihoods(
    fits: list[Any], orders: list[np.ndarray], Q: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    has_scale = get_class_name(fits[0]) in ("OLS", "GLM")
    return np.array(
        [
            fit.model.loglike(q[np.argsort(order)], **({"scale": s} if has_scale else {}))
            for fit, order, q, s in zip(fits, orders, Q, scale, strict=True)
        ]
    )


def _iterate_inputs(fits: list[Any]) -> Iterator[FitInputs]:
    for fit in fits:
        model = fit.model
        shared = {"outcome": np.asarray(model.endog, dtype=float)}
        for name, default in SHARED_ATTRIBUTES.items():
            value = getattr(model, name, None)
            # RLM and GLM store the weights of their last iteration under that name.
            if value is None or (name == "weights" and get_class_name(fit) in ("RLM", "GLM")):
                continue
            value = np.asarray(value)
            if default is None:
                shared[name] = pd.factorize(value)[0]
            elif np.any(value != default):
                shared[name] = value.astype(float)
        columns = () if model.exog is None else np.asarray(model.exog, dtype=float).T
        yield FitInputs(dict(zip(model.exog_names, columns, strict=False)), shared)
