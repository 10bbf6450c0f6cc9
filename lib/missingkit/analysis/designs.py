"""Bind a formula to completed datasets, and build their design matrices in batches."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from missingkit._utils.messages import check_choice, format_items
from missingkit._utils.progress import track_progress
from missingkit.analysis.completed_data import CompletedData
from missingkit.data.columns import infer_column, require_columns
from missingkit.models.covariance import COVARIANCE_TYPES, count_clusters
from missingkit.models.families import Family, Sample
from missingkit.models.formulas.model import (
    Model,
    Values,
    find_variables,
    is_plain_formula,
    require_complete,
)
from missingkit.models.regression import Regression, fit_regression

# Design matrices are built in batches of this many cells, so memory does not grow with m.
MAX_BATCH_CELLS = 60_000


@dataclass(frozen=True)
class FitOptions:
    """The ``weights``, ``cov_type`` and ``groups`` arguments of a fit."""

    weights: Hashable | None = None
    cov_type: str = "nonrobust"
    groups: Hashable | None = None

    def __post_init__(self) -> None:
        check_choice("cov_type", self.cov_type, COVARIANCE_TYPES)
        for name, label in ("weights", self.weights), ("groups", self.groups):
            if not isinstance(label, Hashable) or isinstance(label, pd.Series):
                raise TypeError(f"{name} must be a column label, not {type(label).__name__}.")
        if (self.cov_type == "cluster") != (self.groups is not None):
            raise ValueError(
                "cov_type='cluster' and groups= need each other, as in cov_type='cluster', "
                f"groups='school'. Got cov_type={self.cov_type!r} and groups={self.groups!r}."
            )

    @property
    def labels(self) -> list[Hashable]:
        """The columns that these options read."""
        return [label for label in (self.weights, self.groups) if label is not None]

    @property
    def is_robust(self) -> bool:
        return self.cov_type != "nonrobust"

    def check_columns(self, data: pd.DataFrame) -> None:
        """Raise ValueError if a column is absent, or the weights are not numeric."""
        require_columns(data, self.labels)
        if self.weights is not None and infer_column(data[self.weights]).kind != "numeric":
            raise ValueError(f"The weights {self.weights!r} must be numbers.")

    def get_groups(self, values: Values) -> np.ndarray | None:
        return None if self.groups is None else values[self.groups].ravel()

    def describe(self) -> list[str]:
        """Return a sentence for each option that is not the default."""
        sentences = [] if self.weights is None else [f"Rows were weighted by {self.weights}."]
        if self.groups is not None:
            sentences.append(f"Standard errors were clustered by {self.groups}.")
        elif self.is_robust:
            sentences.append(f"Standard errors were robust ({self.cov_type}).")
        return sentences

    def get_advice(self) -> str:
        is_model_based = self.weights is not None and not self.is_robust
        return "For sampling weights, pass a robust cov_type." if is_model_based else ""


def bind_formula(formula: str, imp: CompletedData, family: Family | None = None) -> Model:
    """Return the formula as a function of whole completed datasets."""
    data = imp.data
    if not is_plain_formula(formula, data):  # expressions need a completed dataset for their levels
        next(iterate_values(imp, find_variables(formula, data), batch_size=1))
        data = imp[0]
    model = Model(formula, data, per_dataset=True, family=family)
    require_observed_levels(model, imp)
    return model


def require_observed_levels(model: Model, imp: CompletedData) -> None:
    """Raise ValueError if a level of a column in ``model`` occurs only among imputed values."""
    for label, column in model.columns.items():
        if column.is_categorical and label in imp.imputed:
            observed = pd.unique(column.encode(imp.data[label]))
            imputed = {code for row in imp.imputed[label] for code in pd.unique(row)}
            if unobserved := sorted(k for k in imputed.difference(observed) if k >= 0):
                raise ValueError(
                    f"Level {format_items(column.levels[int(k)] for k in unobserved)} of {label!r} "
                    "was imputed but never observed, so its term cannot be estimated."
                )


def choose_batch_size(model: Model, imp: CompletedData, options: FitOptions) -> int:
    """Return the number of datasets to fit at once. They must share weights and risk sets."""
    shared = [*options.labels, *(model.outcome_columns if model.family.is_survival else ())]
    if any(label in imp.imputed for label in shared):
        return 1
    return max(1, MAX_BATCH_CELLS // (len(imp.data) * len(model.parameter_names)))


def iterate_values(
    imp: CompletedData, labels: Iterable[Hashable], batch_size: int
) -> Iterator[tuple[slice, dict[Hashable, np.ndarray]]]:
    """Yield a slice of imputations and its encoded columns: (batch, rows), or (rows,) if shared.

    If the datasets differ in their rows, each batch is one dataset.
    """
    m, row_mask = len(imp), imp.row_mask
    columns = {label: encode_column(imp.data[label], imp) for label in labels}
    missing_indices = {c: np.flatnonzero(np.isnan(columns[c])) for c in imp.imputed if c in columns}
    starts = range(0, m, batch_size if row_mask is None else 1)
    for start in starts:
        batch = slice(start, min(start + starts.step, m))
        values = dict(columns)
        for label, indices in missing_indices.items():
            values[label] = np.tile(columns[label], (batch.stop - start, 1))
            values[label][:, indices] = imp.imputed[label][batch]
        if row_mask is not None:
            values = {label: np.atleast_2d(x)[:, row_mask[start]] for label, x in values.items()}
        require_complete(values)
        yield batch, values


def iterate_samples(
    model: Model, imp: CompletedData, options: FitOptions
) -> Iterator[tuple[slice, Values, Sample]]:
    """Yield the slice of imputations, the columns and the regression inputs of each batch."""
    batch_size = choose_batch_size(model, imp, options)
    batches = iterate_values(imp, [*model.variables, *options.labels], batch_size)
    if len(imp) > batch_size:
        count = len(imp) if imp.row_mask is not None else -(-len(imp) // batch_size)
        batches = iter(track_progress(batches, "Fitting", count))
    for batch, values in batches:
        yield batch, values, build_sample(model, values, options.weights)


def encode_column(series: pd.Series, imp: CompletedData | None = None) -> np.ndarray:
    """Return ``series`` as floats. Dates, which can identify clusters, get arbitrary codes."""
    column = infer_column(series) if imp is None else imp.columns[series.name]
    if column.kind == "other":
        return np.where(series.isna(), np.nan, pd.factorize(series)[0])
    return column.encode(series)


def build_sample(model: Model, values: Values, weight_label: Hashable | None = None) -> Sample:
    """Evaluate ``model`` on ``values``, and raise ValueError unless all of it is finite."""
    columns, y = model.build_columns(values), model.build_response(values)
    has_finite_response = np.isfinite(y["time"] if model.family.is_survival else y).all()
    if not (has_finite_response and np.isfinite(columns).all()):
        is_finite = np.isfinite(columns).reshape(-1, columns.shape[-1]).all(axis=0)
        names = np.array([model.outcome, *model.column_names])
        raise ValueError(
            f"The term {format_items(names[~np.append(has_finite_response, is_finite)])} is not a "
            "finite number in every row, and no row is dropped silently. If imputed values fall "
            "outside its domain, pass bounds to impute, or transform the column first. Give a "
            "shift or a lag a fill value."
        )
    weights = None if weight_label is None else values[weight_label].ravel()
    if weights is not None:
        check_weights(weights, weight_label)
    X, offset = model.split_offset(columns)
    return Sample(X, y, offset, weights)


def check_weights(weights: np.ndarray, label: Hashable) -> None:
    """Raise ValueError unless ``weights`` are finite, nonnegative and not all 0."""
    if len(invalid := weights[~np.isfinite(weights) | (weights < 0)]):
        raise ValueError(
            f"The weights {label!r} must be finite and not negative, but they include "
            f"{format_items(invalid, 3)}."
        )
    if not weights.any():
        raise ValueError(f"The weights {label!r} are all 0.")


def fit_sample(
    model: Model,
    values: Values,
    sample: Sample,
    options: FitOptions,
    warm_start: np.ndarray | None = None,
) -> tuple[Regression, int]:
    """Return the fit of one batch, and its complete-data degrees of freedom."""
    family, groups = model.family, options.get_groups(values)
    family.check_response(sample.y, model.outcome)
    if groups is None:  # as in R, thresholds count as parameters and a dispersion does not
        dispersion_count = 0 if family.has_levels else len(family.auxiliary_terms)
        df = family.compute_row_count(sample) - len(model.parameter_names) + dispersion_count
    elif not (df := count_clusters(groups, sample) - 1):
        raise ValueError(
            f"groups={options.groups!r} has a single cluster, and cluster-robust standard errors "
            "need at least two."
        )
    X, y, offset, weights = sample
    fit = fit_regression(
        X,
        y,
        family,
        model.terms,
        offset,
        weights,
        cov_type=options.cov_type,
        groups=groups,
        warm_start=warm_start,
    )
    return fit, max(df, 1)
