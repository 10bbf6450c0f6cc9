"""Sampling weights in the imputation model.

A weighted analysis sets the sum of weight x predictor x residual to 0. The imputed values respect
those equations if their model has the weight and its products with the other predictors (Seaman,
White, Copas and Li, 2012).
"""

from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from missingkit.data.columns import convert_to_floats
from missingkit.data.labels import list_labels
from missingkit.imputation.form import Term
from missingkit.imputation.plan import PredictorArgument, Step
from missingkit.imputation.samplers.automatic import AutomaticSampler
from missingkit.imputation.samplers.chained import ChainedSampler
from missingkit.imputation.samplers.compatible import CompatibleSampler
lazy from missingkit.analysis.designs import FitOptions, check_weights  # defers formulaic


def check_weight_column(data: pd.DataFrame, label: Hashable, cluster: Hashable | None) -> None:
    """Raise unless ``label`` is a complete column of nonnegative numbers."""
    FitOptions(weights=label).check_columns(data)
    check_weights(convert_to_floats(data[label]), label)
    if cluster is not None:
        raise ValueError(
            f"weights= cannot be combined with cluster=. Without weights=, {label!r} is still a "
            "predictor."
        )


def include_weight(
    predictors: PredictorArgument, label: Hashable
) -> dict[Hashable, list[Hashable]]:
    """Return ``predictors`` with the weight column ``label`` in each entry."""
    return {column: [*list_labels(chosen), label] for column, chosen in predictors.items()}


def add_weight_terms(sampler: ChainedSampler, label: Hashable) -> str:
    """Add the products to each regression of ``sampler``, and return a sentence that says so."""
    span, steps = sampler.encoded.codings[label].span, list(sampler.steps)
    if span.start == span.stop:
        return f"The weights {label} were constant, so they did not affect the imputations."
    if isinstance(sampler, AutomaticSampler):
        steps += [step for factors in sampler.factors.values() for step in factors]
        steps += [first for first, _, _ in sampler.joint_draws]
    if isinstance(sampler, CompatibleSampler):  # the outcome's design is not the sampler's
        sampler.outcome.weight_variable = span.start
        steps = [step for step in steps if step.label not in sampler.outcome.labels]
    for step in steps:
        _add_products(step, span.start)
    return (
        f"The imputation models included the weights {label}, and their interactions with the "
        "other predictors."
    )


def _add_products(step: Step, weight_variable: int) -> None:
    existing = {frozenset(term.variables) for term in step.form.terms}
    pairs = [(weight_variable, v) for v in step.variables[1:].tolist() if v != weight_variable]
    products = [Term(pair) for pair in pairs if frozenset(pair) not in existing]
    step.form = replace(step.form, terms=(*step.form.terms, *products))
