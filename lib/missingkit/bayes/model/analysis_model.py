"""The analysis model in standardized units, where the priors are set, and the inverse transform.

Default priors apply after each variable is centered and scaled, and before interactions are
formed. Standardizing only the design columns would make the prior on ``g`` in ``x * g`` a
statement about x = 0, which depends on the origin of x.
"""

import warnings
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.bayes.engines.stan_fit import StanFit
from missingkit.bayes.model.equations import (
    INTERCEPT_SD,
    SIGMA_SD,
    SLOPE_SD,
    Derived,
    Equation,
    fill_with_observed,
    find_complete_rows,
    select_rows,
)
from missingkit.bayes.model.random_intercept import find_clusters
from missingkit.bayes.priors import Priors
from missingkit.models.families import get_family
from missingkit.models.formulas.model import Model, Values
from missingkit.models.mixed.formula import MixedFormula
from missingkit.models.regression import compute_triangular_factor, require_full_rank

type Units = Mapping[Hashable, tuple[float, float]]  # each variable's origin and unit

MAX_CONDITION_RATIO = 3.0


class AnalysisModel:
    """A formula, a family and priors, validated against a dataset that may be incomplete."""

    def __init__(
        self,
        model: Model,
        data: pd.DataFrame,
        family: str,
        priors: Priors | None,
        mixed: MixedFormula | None = None,
    ) -> None:
        self.model, self.family, self.data = model, get_family(family), data.copy(deep=False)
        if not isinstance(priors, Priors | None):
            raise TypeError(f"priors must be mk.Priors(...), not {type(priors).__name__}.")
        self.names = [*model.terms, "sigma"] if self.family.has_scale else list(model.terms)
        if self.names.count("sigma") > 1:
            raise ValueError("A term is named 'sigma', like the residual SD. Rename its column.")
        if "Intercept" in model.predictors:
            raise ValueError("A column is named 'Intercept', like the constant term. Rename it.")
        values = model.encode(data)
        if empty_labels := [label for label, x in values.items() if np.isnan(x).all()]:
            raise ValueError(f"Column {format_items(empty_labels)} has no observed value.")
        for label in model.outcome_columns:
            column = model.columns[label]
            if column.is_categorical and column.dtype.kind != "b" and data[label].nunique() == 1:
                raise ValueError(f"The outcome {label!r} takes only one level, and needs two.")
        self.values, self.priors = self.add_outcome(values), priors or Priors()
        self.formula, self.cluster_count = model.formula, 0
        if mixed:
            clusters = find_clusters(mixed, data)
            self.values[Derived.CLUSTER], self.cluster_count = clusters.codes, len(clusters)
            self.formula += f" + (1 | {mixed.cluster_name})"
            self.names.append(f"sd({mixed.cluster_name})")
        has_sigma = self.family.has_scale or mixed
        for name, is_used in ("intercept", model.has_intercept), ("sigma", has_sigma):
            if not is_used and getattr(self.priors, name) is not None:
                message = f"Priors({name}=...) has no effect: this model has no {name}."
                warnings.warn(message, stacklevel=3)
        self._standardize_model()

    def add_outcome(self, values: Values) -> dict[Hashable, np.ndarray]:
        """Validate ``values``, and return them with the formula's left side added."""
        model, y = self.model, self.model.build_response(values)
        has_y = find_complete_rows(values, model.outcome_columns)
        X = model.build_design(values)[find_complete_rows(values, model.predictors)]
        is_finite = np.append(np.isfinite(y[has_y]).all(), np.isfinite(X).all(axis=0))
        if not is_finite.all():
            names = np.array([model.outcome, *model.terms])[~is_finite]
            raise ValueError(f"The term {format_items(names)} is not a finite number in every row.")
        if not has_y.any():
            raise ValueError(f"The outcome {model.outcome} has no observed value.")
        self.family.check_response(y, model.outcome)
        return {**values, Derived.OUTCOME: y}

    def select_observed_rows(self) -> dict[Hashable, np.ndarray]:
        """Return the values in the rows whose outcome is observed."""
        return select_rows(self.values, ~np.isnan(self.values[Derived.OUTCOME]))

    def extract_parameters(self, fit: StanFit, offset: int = 0, tau_index: int = -1) -> np.ndarray:
        """Return the draws of ``names`` in the data's units, as (draws, parameters).

        The coefficients start at index ``offset`` of ``beta``. The outcome's ``sigma`` is last,
        and so is its ``tau`` unless ``tau_index`` says otherwise.
        """
        beta, y_scale = fit["beta"][:, offset + np.arange(len(self._shift))], self.equation.y_scale
        columns = [(beta * y_scale + self._shift) @ self._inverse_transform.T]
        if self.family.has_scale:
            columns.append(fit["sigma"].reshape(len(beta), -1)[:, -1] * y_scale)
        if self.cluster_count:
            columns.append(fit["tau"].reshape(len(beta), -1)[:, tau_index] * y_scale)
        return np.column_stack(columns)

    def _standardize_model(self) -> None:
        """Set ``units``, ``equation`` and the transform back to the data's units."""
        model, family, priors = self.model, self.family, self.priors
        is_observed = ~np.isnan(self.values[Derived.OUTCOME])
        y, filled = self.values[Derived.OUTCOME][is_observed], fill_with_observed(self.values)
        is_intercept = np.array(model.terms) == "Intercept"
        self.units = _choose_units(model, filled) if priors.slopes is None else {}

        # Standardize the design columns by their observed values. With no intercept, only scale.
        Z = _build_columns(model, self.units, filled)
        if not np.isfinite(Z).all():
            names = format_items(np.array(model.terms)[~np.isfinite(Z).all(axis=0)])
            raise ValueError(f"The term {names} is not finite for some observed values.")
        observed = _build_columns(model, self.units, self.values)
        observed = np.where(np.isnan(observed).all(axis=0), Z, observed)
        center = np.where(model.has_intercept & ~is_intercept, np.nanmean(observed, axis=0), 0)
        scale = np.sqrt(np.nanmean((observed - center) ** 2, axis=0))
        scale[np.ptp(Z, axis=0) == 0] = 1
        if priors.slopes is None:
            _require_estimable(Z[is_observed], model)

        y_center, y_scale = 0.0, 1.0
        if family.is_linear:
            y_center = y.mean() if model.has_intercept else 0.0
            y_scale = np.sqrt(np.mean((y - y_center) ** 2))
            _require_residual_variance((Z[is_observed] - center) / scale, y, model)
        prior_mean = np.zeros(len(center))
        if family.is_count and priors.intercept is None:
            prior_mean[is_intercept] = np.log((y.sum() + 0.5) / len(y))
        intercept_sd = INTERCEPT_SD if priors.intercept is None else priors.intercept / y_scale
        slope_sd = priors.slopes * scale / y_scale if priors.slopes else SLOPE_SD[type(family)]
        self.equation = Equation(
            model.outcome,
            family,
            Derived.OUTCOME,
            model.predictors,
            partial(_build_columns, model, self.units, scale=scale),
            center / scale,
            prior_mean,
            np.where(is_intercept, intercept_sd, slope_sd),
            SIGMA_SD if priors.sigma is None else priors.sigma / y_scale,
            y_center,
            y_scale,
        )

        # Raw design = Z @ A, and Z = standardized design @ B.
        A = _solve_scaled(Z, model.build_design(filled)) if self.units else np.eye(len(center))
        B = np.diag(scale) + np.outer(is_intercept, center)
        self._inverse_transform, self._shift = np.linalg.inv(B @ A), y_center * is_intercept


def _build_columns(
    model: Model, units: Units, values: Values, scale: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the design matrix of the variables in ``units``, divided by ``scale``."""
    converted = {label: (values[label] - origin) / unit for label, (origin, unit) in units.items()}
    return model.build_design({**values, **converted}) / scale


def _choose_units(model: Model, values: Values) -> Units:
    """Return each numeric predictor's mean and SD, where using them preserves the column space.

    That of ``x * g`` is the same at any origin; those of ``log(x)`` and ``x:g`` alone are not.
    """
    X = model.build_design(values)
    units: dict[Hashable, tuple[float, float]] = {}
    for label in model.predictors:
        x = values[label]
        if model.columns[label].kind != "numeric" or np.ptp(x) == 0:
            continue
        if label in model.stateful_predictors:  # its centers and knots are in the raw units
            continue
        # A term centered in the formula, as in I((x - 170)**2), is ill-conditioned in other units.
        condition = _compute_condition(_build_columns(model, units, values))
        for candidate in (x.mean(), x.std()), (0.0, x.std()):
            try:
                Z = _build_columns(model, units | {label: candidate}, values)
            except ValueError:  # C(x) and splines accept only the raw values
                break
            if np.isfinite(Z).all() and np.isfinite(X).all():
                error = np.linalg.norm(X - Z @ _solve_scaled(Z, X), axis=0)
                is_same_model = np.all(error <= 1e-11 * np.linalg.norm(X, axis=0))
                if is_same_model and _compute_condition(Z) <= MAX_CONDITION_RATIO * condition:
                    units[label] = candidate
                    break
    return units


def _compute_condition(Z: np.ndarray) -> float:
    """Return the condition number of the standardized columns of ``Z`` that vary."""
    Z = Z[:, np.ptp(Z, axis=0) > 0]
    if Z.size == 0 or not np.isfinite(Z).all():
        return 1.0
    return min(float(np.linalg.cond((Z - Z.mean(axis=0)) / Z.std(axis=0))), 1e12)


def _solve_scaled(Z: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Solve ``Z @ A = X`` by least squares, with the columns of ``Z`` scaled to unit norm."""
    norm = np.maximum(np.linalg.norm(Z, axis=0), 1e-300)
    return np.linalg.lstsq(Z / norm, X)[0] / norm[:, None]


def _require_estimable(Z: np.ndarray, model: Model) -> None:
    """Raise ValueError if a coefficient would be identified only by the default prior."""
    n, p = Z.shape
    if n <= p:
        raise ValueError(
            f"{p} terms cannot be estimated from {n} observed values of {model.outcome}. "
            "Use fewer terms, or choose priors with mk.Priors(slopes=...)."
        )
    require_full_rank(compute_triangular_factor(Z, np.zeros(n))[:p, :p], model.terms)


def _require_residual_variance(X: np.ndarray, y: np.ndarray, model: Model) -> None:
    """Raise ValueError if the fit is exact, which makes the posterior of sigma improper."""
    residual = y - X @ np.linalg.lstsq(X, y)[0]
    is_exact = len(y) > X.shape[1] and np.linalg.norm(residual) <= 1e-13 * np.linalg.norm(y)
    if is_exact or np.ptp(y) == 0:
        raise ValueError(
            f"The outcome {model.outcome} is constant, or an exact function of the predictors, "
            "so there is no sigma to estimate."
        )
