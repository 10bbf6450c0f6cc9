"""Validation of a trial's columns, and their encoding as arrays."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import check_values, infer_column, is_identifier, require_columns
from missingkit.data.indicators import encode_indicators

MAX_VISITS = 100
MAX_LEVELS = 200
MIN_RESIDUAL_DF = 3  # with fewer, the posterior predictive distribution has no variance


class Trial:
    """The predictors ``X`` (constant, groups, covariates) and the standardized visits ``Y``."""

    def __init__(
        self,
        data: pd.DataFrame,
        visits: list[Hashable],
        group: Hashable | None,
        covariates: list[Hashable],
        reference: Any,
    ) -> None:
        self.visits = visits
        self.predictors = covariates if group is None else [group, *covariates]
        labels = pd.Index([*self.predictors, *visits], tupleize_cols=False)
        require_columns(data, labels)
        if labels.has_duplicates:
            raise ValueError(
                f"Column {format_items(labels[labels.duplicated()].unique())} is named more than "
                "once in visits, group and covariates."
            )
        if not 1 <= len(visits) <= MAX_VISITS:
            raise ValueError(f"visits must name 1 to {MAX_VISITS} columns, not {len(visits)}.")
        for label in labels:
            check_values(data[label])
        if incomplete := [label for label in self.predictors if data[label].hasnans]:
            raise ValueError(
                f"Column {format_items(incomplete)} has missing values, but group and covariates "
                "must be complete. In a randomized trial, fill a baseline covariate with its mean "
                "over all groups, or give its missing values a level of their own."
            )
        blocks = {} if group is None else {group: _encode_group(data[group], reference)}
        self.group_span = slice(1, 1 + sum(map(len, blocks.values())))
        blocks |= {label: _encode_covariate(data[label]) for label in covariates}
        self.X = np.vstack([np.ones(len(data)), *blocks.values()]).T
        self.owners = [None, *(label for label, block in blocks.items() for _ in block)]
        Y = np.column_stack([_encode_visit(data[label]) for label in visits])
        # One scale for all visits, because copy_increments subtracts effects at different visits.
        self.center, self.scale = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0).mean()
        self.Y = (Y - self.center) / self.scale
        for index in range(len(visits)):
            self._require_identified(index)

    def _require_identified(self, index: int) -> None:
        """Raise ValueError unless the observed rows determine the regression of one visit."""
        label, is_observed = self.visits[index], ~np.isnan(self.Y[:, index])
        required_count = self.X.shape[1] + index + MIN_RESIDUAL_DF
        if is_observed.sum() < required_count:
            raise ValueError(
                f"Visit {label!r} has {is_observed.sum()} observed values, and its model needs "
                f"{required_count}. Use fewer covariates or visits."
            )
        rows = np.column_stack([self.X, np.nan_to_num(self.Y[:, : index + 1])])[is_observed]
        eigenvalues, eigenvectors = np.linalg.eigh(rows.T @ rows)
        if eigenvalues[0] < 1e-11 * eigenvalues[-1]:
            owners = zip([*self.owners, *self.visits], eigenvectors[:, 0], strict=False)
            names = dict.fromkeys(x for x, weight in owners if x is not None and abs(weight) > 1e-3)
            raise ValueError(
                f"The model of visit {label!r} cannot be estimated: in the rows where it is "
                f"observed, {format_items(names)} lacks a level, is constant, or is determined by "
                "other columns."
            )


def _encode_visit(series: pd.Series) -> np.ndarray:
    column = infer_column(series)
    if column.kind != "numeric" or series.nunique() < 3:
        raise ValueError(
            f"Visit {series.name!r} must be numeric with at least 3 distinct observed values, "
            "because the model is normal. Use impute for a binary or categorical outcome."
        )
    return column.encode(series)


def _encode_group(series: pd.Series, reference: Any) -> np.ndarray:
    codes, levels = pd.factorize(series, sort=True)
    levels = levels.tolist()
    if reference is not None and reference not in levels:
        raise ValueError(
            f"reference={reference!r} is not a value of {series.name!r}. "
            f"Choose from {format_items(levels, 30)}."
        )
    reference_code = 0 if reference is None else levels.index(reference)
    return _encode_levels(series, codes.astype(float), reference_code)


def _encode_covariate(series: pd.Series) -> np.ndarray:
    column = infer_column(series)
    if column.kind == "other" or is_identifier(series):
        raise ValueError(f"Covariate {series.name!r} has identifiers or dates. Remove it.")
    values = column.encode(series)
    if column.is_categorical:
        return _encode_levels(series, values, values.min())
    return (values[None] - values.mean()) / (values.std() or 1)


def _encode_levels(series: pd.Series, codes: np.ndarray, reference_code: float) -> np.ndarray:
    levels = np.setdiff1d(codes, [reference_code])
    if len(levels) >= MAX_LEVELS:
        raise ValueError(
            f"Column {series.name!r} has {len(levels) + 1:,} levels, and the limit is {MAX_LEVELS}."
        )
    return encode_indicators(codes, levels)
