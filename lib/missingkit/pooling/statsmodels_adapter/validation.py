"""Reject the statsmodels fits whose estimates cannot be pooled."""

import re
from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd

from missingkit.models.regression import require_full_rank
from missingkit.models.terms import require_same_terms
from missingkit.pooling.statsmodels_adapter.parameters import get_class_name

# Each is tested against R.
SUPPORTED_CLASSES = (
    *("OLS", "WLS", "RLM", "QuantReg", "GLM", "Logit", "Probit", "Poisson", "NegativeBinomial"),
    *("MNLogit", "OrderedModel", "MixedLM", "GEE", "PHReg"),
)
# A fit has converged if one more iteration moves it by less than this many standard errors.
MAX_STANDARDIZED_STEP = 0.05
# Under separation, each Newton step moves some row's linear predictor by about 1.
MAX_PREDICTOR_STEP = 0.1
# GEE has no likelihood, so there separation shows in the linear predictor's model-based error.
MAX_PREDICTOR_STD_ERROR = 100


def check_fit(fit: Any) -> None:
    """Raise TypeError for an unsupported result, and ValueError for an unreliable one."""
    _require_supported(fit)
    _require_every_row(fit.model)
    if fit.model.exog is not None:
        _require_estimable(fit)
    if not _has_converged(fit):
        raise ValueError(
            f"The {get_class_name(fit)} fit of {fit.model.endog_names} on "
            f"{', '.join(map(str, fit.model.exog_names))} did not converge to an unpenalized "
            "optimum, so its terms cannot be estimated. Raise maxiter, try another method, "
            "rescale the predictors, or look for a term that predicts the outcome perfectly."
        )


def _require_supported(fit: Any) -> None:
    if hasattr(fit, "imputed") or isinstance(fit, pd.DataFrame):
        raise TypeError(
            "pool takes fitted models, and these are datasets. Fit first: imp.fit('y ~ x'), or "
            "pool([smf.ols('y ~ x', data).fit() for data in imp])."
        )
    if not (hasattr(fit, "model") and hasattr(fit, "params")):
        raise TypeError(
            f"pool takes fitted statsmodels results, not {type(fit).__name__}. Call .fit() on "
            "each model, or pass numbers to pool_estimates."
        )
    if get_class_name(fit) not in SUPPORTED_CLASSES:
        raise TypeError(
            f"pool does not support {get_class_name(fit)}. It supports "
            f"{', '.join(SUPPORTED_CLASSES)}. For another model, pass approximately normal "
            "estimates and their variances to pool_estimates."
        )
    if not hasattr(fit, "cov_params") or re.match("L1|Regularized", type(fit).__name__):
        raise TypeError(
            f"pool does not support {type(fit).__name__}: a penalized {get_class_name(fit)} fit "
            "has no valid standard errors. Call .fit() instead of .fit_regularized()."
        )


def _require_every_row(model: Any) -> None:
    """statsmodels drops rows with missing values, and each class records that differently."""
    frame = getattr(model.data, "frame", None)
    names = re.findall(r"\w+", str(getattr(model, "formula", "")))
    columns = [frame[n] for n in names if n in frame] if isinstance(frame, dict) else [frame]
    input_count = max((len(x) for x in columns if isinstance(x, Sized)), default=0)
    dropped_count = max(
        len(getattr(model.data, "missing_row_idx", ())), input_count - len(model.endog)
    )
    if dropped_count:
        raise ValueError(
            f"statsmodels dropped {dropped_count} rows with missing values from a fit of "
            f"{model.endog_names}. Impute every column that the model uses, or drop those rows "
            "yourself."
        )
    if type(model).__name__ == "MixedLM" and _is_filtered_frame(frame, model):
        raise ValueError(
            "MixedLM may have dropped rows with missing values: with missing='drop' it keeps no "
            "count of them. Omit missing='drop', and pass groups as the name of a column."
        )


def _is_filtered_frame(frame: Any, model: Any) -> bool:
    """With missing='drop', MixedLM stores only the columns that its formulas name, sorted."""
    if not isinstance(frame, pd.DataFrame):
        return False
    names = list(map(str, frame.columns))
    if names != sorted(names):
        return False
    formula_names = set(re.findall(r"\w+", model.formula))
    if any(np.array_equal(x, model.groups) for c, x in frame.items() if c not in formula_names):
        return False
    random_names = re.findall(r"\w+", f"{model.data.exog_re_names} {model.exog_vc.colnames}")
    return set(names) <= formula_names.union(random_names)


def _require_estimable(fit: Any) -> None:
    """statsmodels gives numbers for redundant terms, and truncates an ill-scaled design."""
    X = np.asarray(fit.model.exog, dtype=float)
    names = list(fit.model.exog_names)[: X.shape[1]]
    require_same_terms([names])
    padded = np.pad(X, [(0, X.shape[1]), (0, 0)])  # zero rows, in case terms outnumber rows
    require_full_rank(np.asarray(np.linalg.qr(padded, mode="r")), names)
    if np.linalg.matrix_rank(X) < len(names):
        lengths = np.linalg.norm(X, axis=0)
        raise ValueError(
            f"The terms {names[lengths.argmax()]!r} and {names[lengths.argmin()]!r} differ so much "
            "in scale that statsmodels treats the design as singular. Rescale or center them."
        )


def _has_converged(fit: Any) -> bool:
    """Check the optimizer's flag, then the next step: its stopping rules depend on the units."""
    flags = getattr(fit, "mle_retvals", None) or {}
    if not (flags.get("converged", True) and getattr(fit, "converged", True)):
        return False
    match get_class_name(fit):
        case "GEE" if _is_discrete(fit.model):
            variances = np.sum(fit.model.exog @ fit.cov_naive * fit.model.exog, axis=1) / fit.scale
            return bool(variances.max() < MAX_PREDICTOR_STD_ERROR**2)
        case "OLS" | "WLS" | "MixedLM" | "GEE":
            return True
        case "RLM" | "QuantReg":
            history = (getattr(fit, "fit_history", None) or fit.history)["params"]
            step = np.abs(history[-1] - history[-2]) if len(history) > 1 else np.inf
            return bool(np.all(step <= MAX_STANDARDIZED_STEP * np.asarray(fit.bse)))
    return _is_at_maximum(fit)


def _is_discrete(model: Any) -> bool:
    """Return whether separation is possible, in which case the linear predictor has no units."""
    family = getattr(model, "family", None)
    return family is None or type(family).__name__ in ("Binomial", "NegativeBinomial", "Poisson")


def _is_at_maximum(fit: Any) -> bool:
    """Check that one more Newton step on the log likelihood is negligible."""
    model, estimates = fit.model, np.asarray(fit.params).ravel(order="F")
    options = {"scale": fit.scale} if get_class_name(fit) == "GLM" else {}
    score, hessian = model.score(estimates, **options), model.hessian(estimates, **options)
    try:
        step = np.linalg.solve(-hessian, score)
    except np.linalg.LinAlgError:
        return False
    if not abs(score @ step) < MAX_STANDARDIZED_STEP**2:
        return False
    if model.exog is None or not _is_discrete(model):
        return True
    # The likelihood flattens while a separated term is still growing.
    X = model.exog - model.exog.mean(axis=0) if get_class_name(fit) == "PHReg" else model.exog
    equation_count = np.shape(fit.params)[1] if np.ndim(fit.params) == 2 else 1
    steps = step[: X.shape[1] * equation_count].reshape(equation_count, -1)
    return bool(np.abs(X @ steps.T).max() < MAX_PREDICTOR_STEP)
