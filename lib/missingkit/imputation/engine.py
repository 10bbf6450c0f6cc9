"""Plan and run the sampler on one dataset."""

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.multilevel.factory import create_two_level_sampler
from missingkit.imputation.notes import collect_warnings, describe_omissions
from missingkit.imputation.plan import get_choice, set_bounds
from missingkit.imputation.record import ImputationRecord
from missingkit.imputation.result import Imputations
from missingkit.imputation.samplers.factory import create_sampler
from missingkit.imputation.settings import Settings
from missingkit.imputation.shifts import set_delta
from missingkit.imputation.weights import add_weight_terms, include_weight


def run_sampler(data: pd.DataFrame, settings: Settings, rng: np.random.Generator) -> Imputations:
    """Impute every modeled column of ``data``. The caller issues the warnings in ``notes``."""
    m, iterations, method = settings.m, settings.iterations, settings.method
    predictors, donors = settings.predictors, settings.donors
    formula, family = settings.formula, settings.family
    cluster = settings.cluster
    encoded = EncodedData(data if cluster is None else data.drop(columns=[cluster]))
    set_bounds(encoded, settings.bounds)
    set_delta(encoded, settings.delta, settings.delta_where)
    remarks = []
    if settings.weights is not None:
        predictors = include_weight(predictors, settings.weights)
    if cluster is None:
        sampler = create_sampler(
            encoded,
            method=method,
            predictors=predictors,
            donors=donors,
            formula=formula,
            family=family,
        )
        if settings.weights is not None:
            remarks = [add_weight_terms(sampler, settings.weights)]
    else:
        sampler = create_two_level_sampler(encoded, data[cluster], settings)
        remarks = sampler.structure.describe(cluster, encoded.targets)
    imputed, history, realized_shifts = sampler.run(m, iterations, rng)
    notes = collect_warnings(encoded, sampler.steps, donors)
    if labels := format_items(sampler.unconverged_labels):
        notes.append(f"The iteration limit was reached before the chains of {labels} converged.")
    record = ImputationRecord(
        sampler.algorithm,
        realized_shifts,
        (*remarks, *describe_omissions(encoded)),
        cluster=cluster,
        choices=sampler.get_choices(),
        unconverged_labels=tuple(sampler.unconverged_labels),
        is_method_explicit=any(get_choice(method, label) != "auto" for label in encoded.targets),
    )
    return Imputations(
        data,
        {label: imputed[label] for label in encoded.targets},
        methods={step.label: step.method.name for step in sampler.steps},
        m=m,
        columns=encoded.columns if cluster is None else {},
        predictors=sampler.get_predictors(),
        donors=sampler.count_donors(),
        bounds=settings.bounds,
        formula=formula,
        family=family if formula is not None else None,
        delta=settings.delta,
        delta_where=None if settings.delta_where is None else np.array(settings.delta_where),
        notes=notes,
        is_chained=sampler.is_chained,
        history=history,
        record=record,
    )
