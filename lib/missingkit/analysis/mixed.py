"""Fit a linear mixed model to every completed dataset, and pool the fits."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit._utils.progress import track_progress
from missingkit.analysis.compatibility import reject_incompatible_imputations
from missingkit.analysis.completed_data import CompletedData
from missingkit.analysis.designs import (
    MAX_BATCH_CELLS,
    FitOptions,
    bind_formula,
    build_sample,
    encode_column,
    iterate_values,
    require_observed_levels,
)
from missingkit.analysis.predictions import RegressionPredictor
from missingkit.models.families import Family
from missingkit.models.formulas.model import Model, Values, find_variables
from missingkit.models.mixed.clusters import Clusters
from missingkit.models.mixed.formula import MixedFormula, parse_mixed_formula
from missingkit.models.mixed.model import RandomDesign
from missingkit.models.mixed.reml import MixedFit, fit_reml
from missingkit.models.regression import compute_triangular_factor, require_full_rank
from missingkit.pooling.pooled import FitInputs, Pooled


class MixedModel:
    """The ``fixed`` and ``random`` parts of one formula, bound to a completed dataset."""

    def __init__(self, parts: MixedFormula, fixed: Model, data: pd.DataFrame) -> None:
        self.fixed, self.random = fixed, RandomDesign(parts, data, per_dataset=True)
        self.cluster = parts.find_cluster(data)
        self.variables = [*fixed.variables, *self.random.predictors, self.cluster]

    def build_arrays(self, values: Values, count: int) -> tuple[np.ndarray, ...]:
        """Return X, Z and y less any offset, each with ``count`` datasets on its first axis."""
        X, y, offset, _ = build_sample(self.fixed, values)
        Z, n = self.random.build_design(values), y.shape[-1]
        if not np.isfinite(Z).all():
            raise ValueError(
                f"The random effects {format_items(self.random.terms)} are not all finite numbers "
                "in every row, and no row is dropped silently."
            )
        X, Z = (np.broadcast_to(x, (count, n, x.shape[-1])) for x in (X, Z))
        return X, Z, np.broadcast_to(y - offset, (count, n))

    def fit(self, values: Values, count: int = 1) -> MixedFit:
        """Fit ``count`` datasets, which must have the same clusters."""
        X, Z, y = self.build_arrays(values, count)
        clusters = Clusters.from_series(pd.Series(values[self.cluster].ravel(), name=self.cluster))
        n, q = Z.shape[1:]
        largest_block = self.random.pattern.sum(axis=1).max()
        if n <= largest_block * len(clusters):
            raise ValueError(
                f"{n} rows cannot identify {largest_block} random effects in each of "
                f"{len(clusters)} clusters. Remove a random slope."
            )
        names = [f"({term} | {self.cluster})" for term in self.random.terms]
        require_full_rank(compute_triangular_factor(Z, y)[:, :q, :q], names)
        return fit_reml(X, Z, y, clusters, self.random.pattern, self.fixed.terms)

    def summarize_variances(self, fit: MixedFit) -> dict[str, Any]:
        """Return the mean variance components and intraclass correlation, as a result's fields."""
        covariance, variance = fit.random_covariance.mean(axis=0), fit.residual_variance.mean()
        return {
            "variance_components": self.random.label_components(covariance, variance),
            "intraclass_correlation": float(fit.intraclass_correlation.mean()),
        }


def fit_mixed_imputations(
    imp: CompletedData, formula: str, parts: MixedFormula, family: Family, options: FitOptions
) -> Pooled:
    """Fit ``formula``, whose parts are ``parts``, by REML. See ``Imputations.fit``."""
    _check_options(family, options)
    model = MixedModel(parts, bind_formula(parts.fixed, imp, family), imp[0])
    for random_model in model.random.models:
        require_observed_levels(random_model, imp)
    note = _check_imputation_model(imp, model, formula)
    fits = [model.fit(values, count) for values, count in _iterate_batches(model, imp)]
    fit = MixedFit(*(np.concatenate(arrays) for arrays in zip(*fits, strict=True)))
    df = 1 / np.mean(1 / fit.df, axis=0)  # a few boundary fits would dominate the arithmetic mean
    return Pooled(
        model.fixed.terms,
        fit.coefficients,
        fit.covariance,
        df_complete=float(df.min()),
        df_by_term=df,
        formula=formula,
        family=family.name,
        outcome=model.fixed.outcome,
        rows=len(imp[0]),
        iterate_inputs=partial(_iterate_inputs, model, imp),
        predictor=RegressionPredictor(model.fixed, imp),
        note=" ".join(filter(None, [describe_boundary(fit), note])),
        **model.summarize_variances(fit),
    )


def fit_mixed_cases(
    data: pd.DataFrame, parts: MixedFormula, family: Family, options: FitOptions
) -> tuple[MixedModel, MixedFit]:
    """Return the model and its fit to ``data``, which is complete in the model's columns."""
    _check_options(family, options)
    model = MixedModel(parts, Model(parts.fixed, data, per_dataset=True, family=family), data)
    return model, model.fit({label: encode_column(data[label]) for label in model.variables})


def describe_boundary(fit: MixedFit) -> str:
    """Return a sentence if any random-effects covariance matrix is singular, else ""."""
    count, total = fit.is_boundary.sum(), len(fit.is_boundary)
    subject = "The fit is" if total == 1 else f"{count} of {total} fits are"
    return f"{subject} on the boundary: a variance is 0, or a correlation is ±1." if count else ""


def _check_options(family: Family, options: FitOptions) -> None:
    if not family.is_linear:
        raise ValueError(
            f"A formula with random effects needs family='gaussian', not {family.name!r}. Remove "
            "them, and pass cov_type='cluster' and groups= for cluster-robust standard errors."
        )
    if options != FitOptions():
        raise ValueError("A formula with random effects does not accept weights= or cov_type=.")


def _check_imputation_model(imp: Any, model: MixedModel, formula: str) -> str:
    """Reject imputations that ignored the clusters. Return a note if they ignored a slope."""
    cluster, slopes = model.cluster, model.random.predictors
    arguments = f"formula={formula!r}" if slopes else f"cluster={cluster!r}"
    known = parse_mixed_formula(imp.formula)  # fit_joint records its clusters only there
    if imp.record.cluster != cluster and not (known and known.cluster_name == str(cluster)):
        structure = f"the clusters in {cluster!r}"
        consequence = "the variance components and standard errors of a mixed model are biased"
        return reject_incompatible_imputations(
            imp, model.variables, structure, consequence, arguments
        )
    known_formulas = known.random_formulas if known else []
    known_labels = {label for f in known_formulas for label in find_variables(f, imp.data)}
    omitted = format_items(label for label in slopes if label not in known_labels)
    if omitted and any(label in imp.imputed for label in (*model.fixed.outcome_columns, *slopes)):
        return (
            f"The imputation model had no random slope for {omitted}, so its variance and the "
            f"standard error of the fixed slope are too small. Use mk.impute(data, {arguments})."
        )
    return ""


def _iterate_batches(model: MixedModel, imp: CompletedData) -> Iterator[tuple[Values, int]]:
    """Yield the columns and the dataset count of each batch."""
    width = len(model.fixed.terms) + len(model.random.terms)
    size = 1 if model.cluster in imp.imputed else max(1, MAX_BATCH_CELLS // (len(imp.data) * width))
    batches = iterate_values(imp, model.variables, size)
    for batch, values in track_progress(batches, "Fitting") if size < len(imp) else batches:
        yield values, batch.stop - batch.start


def _iterate_inputs(model: MixedModel, imp: CompletedData) -> Iterator[FitInputs]:
    for values, count in _iterate_batches(model, imp):
        for X, Z, y in zip(*model.build_arrays(values, count), strict=True):
            shared = {"outcome": y, "groups": values[model.cluster].ravel(), "random effects": Z}
            yield FitInputs(dict(zip(model.fixed.terms, X.T, strict=True)), shared)
