"""Predictions and average marginal effects in each completed dataset, by the delta method."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from missingkit._utils.messages import check_choice, format_items, require_labels
from missingkit.analysis.completed_data import CompletedData
from missingkit.analysis.designs import iterate_values
from missingkit.data.columns import check_data_frame, infer_column
from missingkit.models.families import Binomial, Family
from missingkit.models.families.base import Scale
from missingkit.models.formulas.model import Model, Values
from missingkit.pooling.derived import DerivedEstimates

MAX_COVARIANCE_ROWS = 200  # more predictions than this keep only their variances
PARAMETER_STEP = 1e-5  # of the central differences in the linear predictor and the thresholds
VARIABLE_STEP = 1e-4  # of those in a variable, in standard deviations

type RowFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of eta and the thresholds


@dataclass(frozen=True)
class RegressionPredictor:
    """Evaluates the fits of ``model`` to ``imp``. It implements ``Predictor``."""

    model: Model
    imp: CompletedData
    weights: Hashable | None = None

    def predict(
        self, Q: np.ndarray, U: np.ndarray, new_rows: pd.DataFrame, scale: str
    ) -> DerivedEstimates:
        """Return the linear predictors of ``new_rows``, or the log odds of each level."""
        check_choice("scale", scale, ("response", "link"))
        family, values = self.model.family, self._encode_rows(new_rows)
        function: RowFunction = _get_linear_predictor
        levels = family.levels[1:] if family.has_equations else ()
        inverse_link = family.compute_mean if scale == "response" and not family.is_linear else None
        if family.has_levels and scale == "response":
            function, levels = partial(_compute_log_odds, family), family.levels
            inverse_link = Binomial().compute_mean
        rows = new_rows.index if new_rows.index.is_unique else pd.RangeIndex(len(new_rows))
        terms = [f"{level}: {row}" for level in levels for row in rows] or list(rows)
        estimates, covariances = [], []
        for i, model, _ in self._iterate_datasets():
            factors = _differentiate(model, values, Q[i], function)
            stacked = np.dstack([slope[..., None] * X for slope, X in factors])
            estimate, jacobian = stacked[..., 0], stacked[..., 1:].reshape(len(terms), -1)
            product, is_small = jacobian @ U[i], len(terms) <= MAX_COVARIANCE_ROWS
            estimates.append(estimate.flatten())
            covariances.append(product @ jacobian.T if is_small else np.vecdot(product, jacobian))
        arrays = np.array(estimates), np.array(covariances)
        is_response_scale = inverse_link is not None
        return DerivedEstimates(terms, *arrays, inverse_link, is_response_scale)

    def estimate_marginal_effects(self, Q: np.ndarray, U: np.ndarray) -> DerivedEstimates:
        """Return each variable's average effect on the mean, or on each level's probability."""
        family = self.model.family
        if family.is_survival:
            raise ValueError(
                f"family={family.name!r} models no mean, so it has no marginal effects. Use "
                "summary(exponentiate=True) for hazard ratios."
            )
        if not self.model.term_predictors:
            raise ValueError(f"The formula {self.model.formula!r} has no predictor.")
        levels = {label: self._find_levels(label) for label in self.model.term_predictors}
        estimates, covariances = [], []
        for i, model, values in self._iterate_datasets():
            weights = np.ones(len(values[self.model.variables[0]]))
            weights = weights if self.weights is None else values[self.weights]
            effects = {}
            for label in levels:
                for name, low, high, divisor in _list_changes(model, values, label, levels[label]):
                    before, after = (
                        _sum_means(model, values | {label: x}, Q[i], weights / divisor)
                        for x in (low, high)
                    )
                    effects[name] = (after - before) / weights.sum()
            stacked = np.stack(list(effects.values()), axis=1).reshape(-1, 1 + Q.shape[1])
            estimates.append(stacked[:, 0])
            covariances.append(stacked[:, 1:] @ U[i] @ stacked[:, 1:].T)
        terms = [f"{level}: {name}" for level in family.levels for name in effects] or list(effects)
        return DerivedEstimates(
            terms, np.array(estimates), np.array(covariances), is_response_scale=True
        )

    def _iterate_datasets(self) -> Iterator[tuple[int, Model, dict[Hashable, np.ndarray]]]:
        """Yield each imputation's index, its model with its own knots, and its columns."""
        self.model.require_row_wise(self.imp[0])
        labels = [*self.model.variables, *([] if self.weights is None else [self.weights])]
        for batch, values in iterate_values(self.imp, labels, batch_size=1):
            columns = {label: x.ravel() for label, x in values.items()}
            yield batch.start, self.model.fix_state(values), columns

    def _find_levels(self, label: Hashable) -> np.ndarray | None:
        """Return the codes of a categorical or 0/1 variable, and None for a continuous one."""
        _, values = next(iterate_values(self.imp, [label], batch_size=1))
        distinct = np.unique(values[label])
        is_discrete = self.model.columns[label].is_categorical or distinct.tolist() == [0, 1]
        return distinct if is_discrete or label in self.model.level_predictors else None

    def _encode_rows(self, new_rows: pd.DataFrame) -> dict[Hashable, np.ndarray]:
        check_data_frame(new_rows)
        require_labels(new_rows.columns, self.model.predictors)
        values: dict[Hashable, np.ndarray] = {None: np.zeros(len(new_rows))}  # for y ~ 1
        for label in self.model.predictors:
            column, series = self.model.columns[label], new_rows[label]
            if series.hasnans:
                raise ValueError(
                    f"Column {label!r} of new_rows is missing in row "
                    f"{format_items(series.index[series.isna()])}. Fill it in, or drop those rows."
                )
            if column.is_categorical:
                codes = {level: code for code, level in enumerate(column.levels)}
                x = np.array([codes.get(value, -1) for value in series], dtype=float)
            elif series.dtype.kind == "b" or infer_column(series).kind == "numeric":
                x = series.to_numpy(dtype=float)
            else:
                raise ValueError(f"Column {label!r} of new_rows must be numeric, as in the fit.")
            if column.is_categorical or label in self.model.level_predictors:
                is_unseen = ~np.isin(x, np.asarray(self._find_levels(label)))
                if is_unseen.any():
                    raise ValueError(
                        f"Column {label!r} of new_rows has the level "
                        f"{format_items(series[is_unseen].unique())}, which the fitted data lack."
                    )
            values[label] = x
        return values


def _list_changes(
    model: Model, values: Values, label: Hashable, levels: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray | float]]:
    """Yield each effect's name, the two values of ``label`` that it compares, and its divisor."""
    x, column = values[label], model.columns[label]
    if levels is None:
        step: np.ndarray | float = VARIABLE_STEP * x.std()
        if x.min() > 0:  # stay inside the domain of a logarithm
            step = np.minimum(step, VARIABLE_STEP * x)
        yield str(label), x - step, x + step, 2 * step
        return
    for code in levels[1:]:
        name = str(label)
        if label in model.level_predictors or column.is_categorical and column.dtype.kind != "b":
            name += f"[T.{column.levels[int(code)] if column.is_categorical else f'{code:.12g}'}]"
        yield name, np.full_like(x, levels[0]), np.full_like(x, code), 1.0


def _sum_means(model: Model, values: Values, theta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sum of the rows' means and its gradient: (outputs, 1 + parameters)."""
    factors = _differentiate(model, values, theta, model.family.compute_mean)
    return np.hstack([slope * weights @ X for slope, X in factors])


def _differentiate(
    model: Model, values: Values, theta: np.ndarray, function: RowFunction
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield ``function``, and then each block of its Jacobian in ``theta``.

    Each is the row-wise product of two factors, of shapes (outputs, rows) and (rows, parameters).
    """
    family, columns = model.family, model.build_columns(values)
    if not np.isfinite(columns).all():
        names = np.array(model.column_names)[~np.isfinite(columns).all(axis=0)]
        raise ValueError(f"The term {format_items(names)} is not a finite number in every row.")
    X, offset = model.split_offset(columns)
    eta = family.compute_predictor(X, theta, offset)
    auxiliary, ones = family.split_parameters(theta)[1], np.ones((len(X), 1))
    # A linear model's eta has the outcome's units, so its step must be relative.
    step = PARAMETER_STEP * (max(1.0, np.abs(eta).max()) if family.is_linear else 1.0)

    def compute_slope(eta_step: Scale, auxiliary_step: Scale) -> np.ndarray:
        upper = function(eta + eta_step, auxiliary + auxiliary_step)
        lower = function(eta - eta_step, auxiliary - auxiliary_step)
        return np.atleast_2d(upper - lower) / (2 * step)

    yield np.atleast_2d(function(eta, auxiliary)), ones
    for direction in np.eye(family.equation_count)[..., None] if family.has_equations else [1.0]:
        yield compute_slope(step * direction, 0.0), X[:, family.absorbs_intercept :]
    for unit_vector in np.eye(len(auxiliary)):
        yield compute_slope(0.0, step * unit_vector), ones


def _get_linear_predictor(eta: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
    return eta


def _compute_log_odds(family: Family, eta: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
    """Return the log odds of each level against all the others."""
    probabilities = family.compute_mean(eta, auxiliary)
    return np.log(probabilities / ((1 - np.eye(len(probabilities))) @ probabilities))
