"""The dataset and settings that the main sampler gets when there are rules.

A derived column would make the chains collinear, so it is left out and computed afterwards. If the
settings need its own model, one of its sources is left out instead, and solved for afterwards.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from missingkit.data.labels import list_labels
from missingkit.imputation.constraints.expressions import find_columns, replace_columns
from missingkit.imputation.constraints.rules import RuleSet
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.settings import Settings


def find_modeled_labels(settings: Settings, labels: list[Hashable]) -> set[Hashable]:
    """Return the columns whose own regression ``settings`` refers to."""
    outcomes = find_columns((settings.formula or "").partition("~")[0], labels)
    methods = settings.method if isinstance(settings.method, Mapping) else {}
    return {*outcomes, *methods, *settings.delta, *settings.predictors}


def choose_omitted_columns(
    encoded: EncodedData, rules: RuleSet, settings: Settings
) -> dict[Hashable, Hashable]:
    """Return the column to leave out for each identity that has an incomplete source."""
    labels = list(encoded.values)
    modeled = find_modeled_labels(settings, labels)
    required = {*modeled, *find_columns(settings.formula or "", labels)}
    omitted: dict[Hashable, Hashable] = {}
    for label, identity in rules.identities.items():
        sources = [
            x for x in rules.find_ancestors(label) if x in encoded.targets and x not in rules
        ]
        if not any(x in encoded.targets for x in rules.find_ancestors(label)):
            continue
        # A complete derived column is the better predictor, since it is never imputed.
        is_kept = label in modeled or label not in encoded.targets
        candidates = [x for x in sources if x not in required and x not in omitted.values()]
        if is_kept and candidates:
            omitted[label] = max(candidates, key=lambda x: np.sum(~encoded.targets[x].is_observed))
        elif label not in modeled:
            omitted[label] = label
        else:
            raise ValueError(
                f"Column {label!r} equals {identity.expression.text}, so it cannot have a model of "
                "its own while formula, method, predictors or delta names each incomplete source."
            )
    return omitted


def reduce_settings(
    encoded: EncodedData, rules: RuleSet, settings: Settings, omitted: Mapping[Hashable, Hashable]
) -> Settings:
    """Return ``settings`` without the ``omitted`` columns."""
    dropped = set(omitted.values())
    formula = settings.formula
    for label in reversed(rules.identities):
        if formula and label in dropped:
            formula = replace_columns(formula, {label: f"I({rules[label].expression.text})"})

    def replace_dropped(labels: list[Hashable]) -> list[Hashable]:
        owners = [owner for owner, column in omitted.items() if column in labels]
        related = [x for owner in owners for x in (owner, *rules.find_ancestors(owner))]
        return [label for label in dict.fromkeys([*labels, *related]) if label not in dropped]

    predictors = {
        x: replace_dropped(list_labels(chosen)) for x, chosen in settings.predictors.items()
    }
    # A skipped column would hold the columns of its condition at their initial values.
    for label in rules.skip_rules.keys() & encoded.targets.keys():
        for source in encoded.targets.keys() - dropped:
            if source in rules.find_ancestors(label):
                chosen = predictors.get(source, replace_dropped(list(encoded.values)))
                predictors[source] = [other for other in chosen if other != label]
    bounds = {label: pair for label, pair in settings.bounds.items() if label not in dropped}
    return replace(settings, formula=formula, predictors=predictors, bounds=bounds)
