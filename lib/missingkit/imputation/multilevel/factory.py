"""Validate ``impute(cluster=...)``, and build its sampler."""

from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import require_columns
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.methods import METHODS
from missingkit.imputation.methods.constant import Constant
from missingkit.imputation.multilevel.chained import TwoLevelSampler
from missingkit.imputation.multilevel.column_models import MODELS
from missingkit.imputation.multilevel.structure import ClusterStructure
from missingkit.imputation.plan import DEFAULT_DONOR_COUNT, Step, create_steps, get_choice
from missingkit.imputation.samplers.collinear_pairs import separate_collinear_pairs
from missingkit.imputation.settings import Settings
from missingkit.models.mixed.formula import parse_mixed_formula
lazy from missingkit.imputation.multilevel.compatible import CompatibleTwoLevelSampler


def resolve_cluster(data: pd.DataFrame, cluster: Hashable, formula: str | None) -> Hashable:
    """Return the label in ``cluster``, or else the grouping factor of ``formula``, or None."""
    if not isinstance(cluster, Hashable):
        raise TypeError(f"cluster must be one column label, not a {type(cluster).__name__}.")
    if parts := parse_mixed_formula(formula):
        label = parts.find_cluster(data)
        if cluster not in (None, label):
            raise ValueError(f"cluster={cluster!r} is not the formula's grouping factor {label!r}.")
        return label
    if cluster is not None:
        require_columns(data, [cluster])
    return cluster


def create_two_level_sampler(
    encoded: EncodedData, cluster_column: pd.Series, settings: Settings
) -> TwoLevelSampler:
    """Return the sampler for ``encoded``, which has every column except ``cluster_column``."""
    structure = ClusterStructure(encoded, cluster_column)
    if labels := format_items(x for x in settings.delta if x in structure.cluster_values):
        raise ValueError(
            f"delta cannot shift {labels}, which is constant within each {cluster_column.name!r}."
        )
    for label, chosen in settings.predictors.items():
        if isinstance(chosen, list | tuple | set) and cluster_column.name in chosen:
            raise ValueError(
                f"Remove {cluster_column.name!r} from the predictors of {label!r}: cluster= "
                "already gives it a random intercept."
            )
    steps = create_steps(encoded, settings.method, settings.predictors, settings.donors)
    steps = [_choose_two_level_method(step, settings) for step in steps]
    if settings.formula is None:
        steps = separate_collinear_pairs(encoded, steps, settings.predictors)
        return TwoLevelSampler(encoded, steps, structure)
    return CompatibleTwoLevelSampler(encoded, steps, structure, settings)


def _choose_two_level_method(step: Step, settings: Settings) -> Step:
    """Replace a default method that has no two-level form, and reject a requested one."""
    name, choice = step.method.name, get_choice(settings.method, step.label)
    if step.method is Constant or (name in MODELS and not callable(choice)):
        return step
    if callable(choice) or choice == name:
        raise ValueError(
            f"The method {name!r} of {step.label!r} has no two-level form. With cluster=, choose "
            f"from {format_items(['auto', *MODELS], 10)}."
        )
    by_kind = {"binary": "logistic", "ordered": "ordinal", "unordered": "multinomial"}
    method = METHODS[by_kind.get(step.target.column.kind, "lrd")]
    return replace(step, method=method, donor_count=settings.donors or DEFAULT_DONOR_COUNT)
