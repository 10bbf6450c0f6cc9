"""Select the model of one column, given its predictors."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import compress

import numpy as np

from missingkit.imputation.choices import ModelChoice
from missingkit.imputation.form import LINEAR_FORM, Form, Term
from missingkit.imputation.linear import is_underdetermined
from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.logistic import Logistic
from missingkit.imputation.methods.multinomial import Multinomial
from missingkit.imputation.methods.ordinal import Ordinal
from missingkit.imputation.plan import Step
from missingkit.imputation.selection.levels import has_proportional_odds, select_slope_sds
from missingkit.imputation.selection.numeric import select_numeric_form
from missingkit.imputation.selection.pilot import PilotSample, Subsample
from missingkit.imputation.selection.support import find_point_masses, infer_support
from missingkit.imputation.selection.terms import TermSearch, WorkingRegression

MIN_SELECTION_ROWS = 8
MAX_SEARCHED_LEVELS = 6
MIN_Z_SCORE = 2.5
MAX_LEVERAGE_RATIO = 10  # of a term in the missing rows to the observed rows
SURE_Z_SCORE = 4
PROPOSAL_BANDWIDTH = 0.3


def select_model(pilot: PilotSample, step: Step, can_transform: bool = True) -> tuple[Step, float]:
    """Return ``step`` with its selected form, and the log likelihood that the terms gained."""
    values = pilot.values[step.label]
    sample = Subsample(pilot, ~np.isnan(values), step.variables)
    y = values[sample.row_mask]
    if not step.is_automatic or len(y) < MIN_SELECTION_ROWS or y.min() == y.max():
        return step, 0.0
    if step.method is Adaptive:
        form, gain = _select_numeric_model(sample, step, y, can_transform)
        return replace(step, form=form), gain
    is_testable = step.method is Ordinal and step.target.delta is None
    if is_testable and not has_proportional_odds(sample, step.target, y):
        step = replace(step, method=Multinomial)
    levels = np.unique(y)
    if step.method is Multinomial:
        responses = [y == level for level in levels if len(levels) <= MAX_SEARCHED_LEVELS]
    else:
        responses = [y > min(np.median(y), levels[-2])]
    searches = [TermSearch(sample, 1.0 * response, is_binary=True) for response in responses]
    terms = tuple(dict.fromkeys(term for search in searches for term in search.terms))
    form = Form(terms)
    if step.method is not Ordinal:  # whose levels share their slopes
        form = Form(terms, slope_sds=select_slope_sds(sample, y, len(step.target.observed)))
    return replace(step, form=form), searches[0].gain if step.method is Logistic else 0.0


def select_proposal(pilot: PilotSample, step: Step, predictors: list[Hashable]) -> Step:
    """Return the model that proposes candidates from ``predictors``, which omit the outcome.

    Its residuals are smoothed, so that the chain can reach values beyond the observed ones. It
    keeps the limits of ``step``, whose regression on the outcome shows how far those may lie.
    """
    proposal, _ = select_model(pilot, replace(step, predictors=predictors))
    bandwidth = 0 if step.target.is_discrete else PROPOSAL_BANDWIDTH
    form = replace(proposal.form, support=step.form.support, bandwidth=bandwidth)
    return replace(proposal, form=form)


def _select_numeric_model(
    sample: Subsample, step: Step, y: np.ndarray, can_transform: bool
) -> tuple[Form, float]:
    target = step.target
    masses = find_point_masses(target)
    if np.sum(~np.isin(y, masses)) < MIN_SELECTION_ROWS:
        masses = ()
    missing_sample = sample._replace(row_mask=~sample.row_mask)
    mass_terms, gain, slope_sds = list[Term](), 0.0, None
    for mass in masses:
        if (is_mass := y == mass).any():
            search = TermSearch(sample, 1.0 * is_mass, is_binary=True)
            mass_terms, gain = [*mass_terms, *search.terms], gain + search.gain
            slope_sds = select_slope_sds(sample, is_mass, len(target.observed))
            sample, y = sample.select_rows(~is_mass), y[~is_mass]
    is_sufficient = not is_underdetermined(len(y), len(step.variables)) and y.min() < y.max()
    form = LINEAR_FORM
    if is_sufficient:
        can_transform &= not target.is_discrete and target.observed.min() >= 0
        selection = select_numeric_form(sample, y, can_transform)
        # Where a term's factor is missing, the pilot's residuals are distorted: select again.
        factors = [v for term in selection.search.local_terms for v in term.variables]
        is_complete = selection.search.is_observed[:, factors].all(axis=1)
        form, gain = selection.form, gain + selection.search.gain
        if max(0.3 * len(y), 30 + len(step.variables)) < is_complete.sum() < 0.95 * len(y):
            form = select_numeric_form(
                sample.select_rows(is_complete), y[is_complete], can_transform
            ).form
            if form.scale == selection.form.scale:
                form = replace(form, terms=selection.form.terms)
        if form.scale.power != 1 and target.observed.min() + form.scale.offset <= 0:
            form = replace(form, scale=form.scale._replace(offset=float(y.min())))
    terms = tuple(dict.fromkeys([*form.terms, *mass_terms]))
    form = replace(form, terms=terms, point_masses=masses, slope_sds=slope_sds)

    if not is_sufficient:
        sample, missing_sample = (
            s._replace(variables=s.variables[:1]) for s in (sample, missing_sample)
        )
    form, fit, predicted = _drop_risky_terms(form, sample, missing_sample, y)
    support = infer_support(target, form, fit.fitted, predicted, np.sqrt(fit.variance))
    return replace(form, support=support), gain


def _drop_risky_terms(
    form: Form, sample: Subsample, missing_sample: Subsample, y: np.ndarray
) -> tuple[Form, WorkingRegression, np.ndarray]:
    """Drop the terms that would be extrapolated far on weak evidence.

    Return the remaining form, its fit to ``y``, and its predictions for the missing rows.
    """
    local, start = form.restrict(sample.variables), len(sample.variables)
    x, x_missing = (local.append_terms(s.take(s.pilot.x)) for s in (sample, missing_sample))
    fit = WorkingRegression(x, form.scale.transform(y), is_binary=False)
    if local.terms and len(x_missing):
        observed, missing = (np.mean((a @ fit.inverse[:, start:]) ** 2, 0) for a in (x, x_missing))
        is_safe = (missing < MAX_LEVERAGE_RATIO * observed) | (fit.z_scores[start:] > SURE_Z_SCORE)
        if not is_safe.all():
            terms = tuple(compress(form.terms, is_safe))
            return _drop_risky_terms(replace(form, terms=terms), sample, missing_sample, y)
    return form, fit, x_missing @ fit.beta


def find_strong_predictors(pilot: PilotSample, step: Step) -> list[Hashable]:
    """Return the significant predictors in the column's linear regression, strongest first."""
    values = pilot.values[step.label]
    sample = Subsample(pilot, ~np.isnan(values), step.variables)
    z_scores = WorkingRegression(sample.take(pilot.x), values[sample.row_mask], False).z_scores
    order = [i for i in np.argsort(-z_scores) if i and z_scores[i] > MIN_Z_SCORE]
    return list(dict.fromkeys(pilot.labels[variable] for variable in step.variables[order]))


def describe_choice(pilot: PilotSample, step: Step) -> ModelChoice:
    """Return the selected form of ``step`` in terms of the data's columns."""
    form, features = step.form, []
    if form.scale.power != 1:
        features.append("a square-root scale" if form.scale.power else "a log scale")
    if form.has_variance_model:
        labels: list[Hashable] = [pilot.labels[variable] for variable in form.variance_variables]
        labels += ["its mean"] if form.is_variance_by_mean else []
        features.append(
            f"a variance that depends on {' and '.join(map(str, dict.fromkeys(labels)))}"
        )
    features += [f"a two-part model for the value {mass:g}" for mass in form.point_masses]
    if step.is_automatic and step.method is Multinomial and step.target.column.kind == "ordered":
        features.append("unordered levels (proportional odds was rejected)")
    if form.slope_sds:
        features.append("slopes shrunk because a level has few rows")
    terms = dict.fromkeys(pilot.get_term_labels(term) for term in form.terms)
    return ModelChoice(tuple(terms), tuple(features))
