"""Fit a regression to every completed dataset, and pool the fits."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np

from missingkit.analysis.compatibility import reject_incompatible_imputations
from missingkit.analysis.completed_data import CompletedData
from missingkit.analysis.designs import (
    FitOptions,
    bind_formula,
    fit_sample,
    iterate_samples,
    require_observed_levels,
)
from missingkit.analysis.mixed import fit_mixed_imputations
from missingkit.analysis.predictions import RegressionPredictor
from missingkit.models.families import Sample, get_family
from missingkit.models.families.base import apply_weights
from missingkit.models.formulas.model import Model, find_variables
from missingkit.models.mixed.formula import parse_mixed_formula
from missingkit.models.regression import describe_overdispersion
from missingkit.pooling.pooled import FitInputs, Pooled, check_imputation_count


def fit_imputations(
    imp: CompletedData,
    formula: str,
    family: str = "gaussian",
    *,
    weights: Hashable | None = None,
    cov_type: str = "nonrobust",
    groups: Hashable | None = None,
) -> Pooled:
    """Fit ``formula`` to each completed dataset and pool the fits. See ``Imputations.fit``."""
    distribution, options = get_family(family), FitOptions(weights, cov_type, groups)
    check_imputation_count(len(imp))
    if parts := parse_mixed_formula(formula):
        return fit_mixed_imputations(imp, formula, parts, distribution, options)
    options.check_columns(imp.data)
    model = bind_formula(formula, imp, distribution)
    notes = [*options.describe(), options.get_advice(), _check_survival_imputations(model, imp)]
    m, parameter_count = len(imp), len(model.parameter_names)
    Q, U = np.empty((m, parameter_count)), np.empty((m, parameter_count, parameter_count))
    squares, total_squares, df, row_counts, weighted_counts = np.empty((5, m))
    for batch, values, sample in iterate_samples(model, imp, options):
        warm_start = Q[: batch.start].mean(axis=0) if batch.start else None
        fit, df[batch] = fit_sample(model, values, sample, options, warm_start)
        Q[batch], U[batch], squares[batch] = fit
        row_counts[batch] = sample.y.shape[-1]
        weighted_counts[batch] = model.family.compute_row_count(sample)
        if distribution.is_linear:
            total_squares[batch] = _compute_total_squares(sample, model.has_intercept)

    residual_df, r2 = weighted_counts - len(model.terms), None
    if distribution.is_linear:
        adjustment = (weighted_counts - model.has_intercept) / residual_df
        with np.errstate(invalid="ignore", divide="ignore"):
            r2 = 1 - (squares / total_squares * [np.ones(m), adjustment]).T
    if not options.is_robust:
        notes.append(describe_overdispersion(distribution, squares, int(df.min())))
    log_likelihood = partial(_compute_log_likelihoods, model, imp, options)
    return Pooled(
        model.parameter_names,
        Q,
        U,
        df_complete=int(df.min()),
        formula=formula,
        family=family,
        outcome=model.outcome,
        rows=int(row_counts.min()),
        r2=r2,
        scale=squares / weighted_counts,
        log_likelihood=None if options.is_robust else log_likelihood,
        iterate_inputs=partial(_iterate_inputs, model, imp, options),
        auxiliary_terms=model.family.auxiliary_terms,
        predictor=RegressionPredictor(model, imp, weights),
        remarks=tuple(options.describe()),
        note=" ".join(filter(None, notes)),
    )


def build_model(formula: str, imp: CompletedData) -> Model:
    """Return the formula as a row-wise function that is the same in every completed dataset."""
    model = Model(formula, imp.data)
    require_observed_levels(model, imp)
    return model


def _check_survival_imputations(model: Model, imp: Any) -> str:
    """Refuse a Cox model of default imputations that were not made for its outcome."""
    if not model.family.is_survival:
        return ""
    if imp.family is not None and get_family(imp.family).is_survival:
        outcome = imp.formula.partition("~")[0]
        if set(find_variables(f"{outcome} ~ 1", imp.data)) == set(model.outcome_columns):
            return ""
    return reject_incompatible_imputations(
        imp,
        model.variables,
        f"that {model.outcome} is a censored survival time",
        "the hazard ratios are biased toward 1",
        f"formula={model.formula!r}, family={model.family.name!r}",
    )


def _compute_total_squares(sample: Sample, has_intercept: bool) -> np.ndarray:
    y = sample.y - sample.offset
    if has_intercept:
        y = y - np.average(y, axis=-1, weights=sample.weights, keepdims=True)
    return np.asarray(apply_weights(y**2, sample.weights).sum(axis=-1))


def _iterate_inputs(model: Model, imp: CompletedData, options: FitOptions) -> Iterator[FitInputs]:
    for batch, values, (X, y, offset, weights) in iterate_samples(model, imp, options):
        shape = batch.stop - batch.start, y.shape[-1]
        is_survival = model.family.is_survival
        inputs = {"outcome": y["time"], "status": y["event"]} if is_survival else {"outcome": y}
        optional = {"weights": weights, "offset": offset, "groups": options.get_groups(values)}
        inputs |= {name: x for name, x in optional.items() if isinstance(x, np.ndarray)}
        for i, design in enumerate(np.broadcast_to(X, (*shape, X.shape[-1]))):
            shared = {name: np.broadcast_to(x, shape)[i] for name, x in inputs.items()}
            yield FitInputs(dict(zip(model.terms, design.T, strict=True)), shared)


def _compute_log_likelihoods(
    model: Model, imp: CompletedData, options: FitOptions, Q: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    return np.concatenate(
        [
            model.family.compute_total_log_likelihood(sample, Q[batch], scale[batch, None])
            for batch, _, sample in iterate_samples(model, imp, options)
        ]
    )
