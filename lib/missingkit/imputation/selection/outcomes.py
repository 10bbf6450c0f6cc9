"""Find the outcomes: columns whose regression has terms that involve incomplete predictors.

If y depends on a * b or on a², the distribution of a given y has no simple form, and can have two
modes. It is better to factorize the joint density as p(a | others) p(y | a, others).
"""

from collections.abc import Hashable

import numpy as np

from missingkit.imputation.design import get_variable_indices
from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.logistic import Logistic
from missingkit.imputation.plan import DEFAULT_DONOR_COUNT, Step
from missingkit.imputation.selection.columns import find_strong_predictors, select_model
from missingkit.imputation.selection.numeric import (
    PARAMETER_PENALTY,
    estimate_negentropy,
    select_numeric_form,
)
from missingkit.imputation.selection.pilot import MAX_SAMPLE_ROWS, PilotSample, Subsample
from missingkit.imputation.selection.terms import TermSearch
from missingkit.imputation.target import Target

MAX_OUTCOMES = 4
MAX_PROXIES = 3
MAX_SEARCHED_VARIABLES = 300  # with more, only incomplete columns can be outcomes
MIN_MISSING_PROPORTION = 0.05
MIN_COMPARED_ROWS = 30

type Outcome = tuple[Step, list[Hashable]]  # its regression, and the columns drawn to agree with it


def find_outcomes(pilot: PilotSample, selected: list[tuple[Step, float]]) -> list[Outcome]:
    """Return the outcomes in order of gain. Each is removed from the predictors of the later ones.

    ``selected`` has the step and the gain of each incomplete column, from ``select_model``.
    """
    steps = {step.label: step for step, _ in selected if _can_be_parent(step)}
    complete = [label for label in pilot.values if label not in pilot.encoded.targets]
    complete = [x for x in complete if any(x in step.predictors for step in steps.values())]
    if pilot.encoded.variable_count > MAX_SEARCHED_VARIABLES:
        complete = []
    candidates = [pair for pair in selected if pair[0].is_automatic] + [
        select_model(pilot, step)
        for label in complete
        if (step := _create_complete_step(pilot, label))
    ]
    gains = {step.label: gain for step, gain in selected}
    regressions = {step.label: step for step, _ in candidates}
    outcomes: list[Outcome] = []
    removed: list[Hashable] = []
    for _ in range(3 * MAX_OUTCOMES):
        candidates = [pair for pair in candidates if pair[1] > 0]
        if not candidates or len(outcomes) == MAX_OUTCOMES:
            break
        candidates.sort(key=lambda pair: pair[1])
        step, gain = candidates.pop()
        if not set(removed).isdisjoint(step.predictors):  # its gain is out of date
            candidates.append(select_model(pilot, step.exclude_predictors(removed)))
            continue
        factors = dict.fromkeys(x for term in step.form.terms for x in pilot.get_term_labels(term))
        parents = [x for x in factors if x in steps and step.label in steps[x].predictors]
        if parents := [
            x for x in parents if _is_better_outcome(pilot, step, steps[x], gains[x] > gain)
        ]:
            outcomes.append((step, parents))
            removed.append(step.label)
            # A proxy of the outcome shows the same terms only once the outcome is removed.
            queued = {*factors, *(other.label for other, _ in candidates)}
            for label in find_strong_predictors(pilot, step)[:MAX_PROXIES]:
                if label in regressions and label not in queued:
                    proxy = regressions[label].exclude_predictors(removed)
                    candidates.append(select_model(pilot, proxy))

    used = {*removed, *(label for _, parents in outcomes for label in parents)}
    remaining = [step for step in steps.values() if step.label not in used]
    return outcomes + _find_linear_outcomes(pilot, remaining, regressions)


def _find_linear_outcomes(
    pilot: PilotSample, steps: list[Step], regressions: dict[Hashable, Step]
) -> list[Outcome]:
    """A skewed predictor of a linear regression is also best drawn through that regression."""
    outcomes: list[Outcome] = []
    used: set[Hashable] = set()
    for step in steps:
        is_curved = step.form.scale.power != 1 or bool(step.form.terms)
        has_interaction = any(len(set(term.variables)) > 1 for term in step.form.terms)
        if step.label in used or step.method is not Adaptive or has_interaction or not is_curved:
            continue
        for label in find_strong_predictors(pilot, step)[:1]:
            other = regressions.get(label)
            is_linear = (
                other
                and other.method is Adaptive
                and not _has_terms(pilot, other, step)
                and other.form.scale.power == 1
            )
            if other and is_linear and _compare_factorizations(pilot, other, step) > 0:
                outcomes.append((other, [step.label]))
                used |= {label, step.label}
    return outcomes


def _can_be_parent(step: Step) -> bool:
    """Exclude a nearly complete column of a large dataset, for which its own terms suffice."""
    is_observed = step.target.is_observed
    is_minor = (
        len(is_observed) > MAX_SAMPLE_ROWS and 1 - is_observed.mean() < MIN_MISSING_PROPORTION
    )
    return step.is_automatic and not is_minor


def _has_terms(pilot: PilotSample, outcome: Step, parent: Step, min_degree: int = 1) -> bool:
    """Return whether ``parent`` is a factor of one of the outcome's terms."""
    terms = map(pilot.get_term_labels, outcome.form.terms)
    return any(parent.label in labels and len(labels) >= min_degree for labels in terms)


def _is_better_outcome(
    pilot: PilotSample, outcome: Step, parent: Step, has_larger_gain: bool
) -> bool:
    """Give a product in the outcome's own units the benefit of a tie.

    Other forms need a clear advantage, since they also arise from inverting a linear regression.
    So does any form if the parent's own regression has the interaction, on complete columns.
    """
    is_plain = outcome.form.scale.power == 1 and _has_terms(pilot, outcome, parent, min_degree=2)
    has_interaction = any(
        len(labels) > 1 and outcome.label in labels and labels.isdisjoint(pilot.encoded.targets)
        for labels in (set(pilot.get_term_labels(term)) for term in parent.form.terms)
    )
    is_direct = has_interaction and (outcome.method is Adaptive or has_larger_gain)
    threshold = -1 if is_plain and not is_direct else 4
    return _compare_factorizations(pilot, outcome, parent) > threshold * PARAMETER_PENALTY


def _create_complete_step(pilot: PilotSample, label: Hashable) -> Step | None:
    """Return the regression of a complete column on the rest, if it is numeric or binary."""
    encoded, values = pilot.encoded, pilot.encoded.values[label]
    target = Target(encoded.columns[label], np.ones(len(values), dtype=bool), values)
    if target.column.kind == "unordered" and not target.is_two_valued:
        return None
    method = Logistic if target.is_two_valued else Adaptive
    predictors = [other for other in encoded.values if other != label]
    return Step(target, method, predictors, encoded.codings, DEFAULT_DONOR_COUNT, is_automatic=True)


def _compare_factorizations(pilot: PilotSample, outcome: Step, parent: Step) -> float:
    """Return the penalized log likelihood of p(parent) p(outcome | parent) minus the reverse's.

    A skewed predictor has a curved regression on its outcome even if the outcome's is linear.
    """
    row_mask = ~np.isnan(pilot.values[outcome.label] + pilot.values[parent.label])
    others = [label for label in outcome.predictors if label != parent.label]
    if row_mask.sum() < MIN_COMPARED_ROWS + len(outcome.variables):
        return -np.inf
    if parent.method not in (Adaptive, Logistic):
        return np.inf

    def score_regression(step: Step, predictors: list[Hashable]) -> float:
        variables = get_variable_indices(step.codings, predictors)
        return _score_regression(Subsample(pilot, row_mask, variables), step)

    forward, reverse = (
        score_regression(first, others) + score_regression(second, [*others, first.label])
        for first, second in ((parent, outcome), (outcome, parent))
    )
    return forward - reverse


def _score_regression(sample: Subsample, step: Step) -> float:
    """Return the penalized log likelihood of the column's best regression on ``sample``."""
    y, score = sample.pilot.values[step.label][sample.row_mask], 0.0
    # A binary column is a point mass and a constant.
    for mass in [y.min()] if step.method is Logistic else step.form.point_masses:
        if 0 < np.sum(y == mass) < len(y):
            search = TermSearch(sample, 1.0 * (y == mass), is_binary=True)
            score += search.fit.log_likelihood - PARAMETER_PENALTY * len(search.terms)
            sample, y = sample.select_rows(y != mass), y[y != mass]
    if y.min() == y.max():
        return score
    selection = select_numeric_form(sample, y, not step.target.is_discrete)
    return score + selection.score + len(y) * estimate_negentropy(selection.residuals)
