"""A draft of a paper's methods paragraph, from the record of what was done."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np

from missingkit.imputation import Imputations
from missingkit.imputation.methods import METHODS, get_method, get_outcome_method
from missingkit.models.families import FAMILIES
from missingkit.pooling.pooled import Pooled

MIN_CHAINS_TO_PASS = 5  # with fewer, the convergence checks have little power


def methods_paragraph(imp: Imputations, fit: Pooled | None = None) -> str:
    """Draft the methods paragraph of a paper.

    It states only what the objects record. The author must add why the values are missing, and why
    the assumed mechanism is plausible.

    Parameters
    ----------
    imp : Imputations
        The imputations to describe.
    fit : Pooled, optional
        An analysis of ``imp``, to describe as well.

    Returns
    -------
    str
        Sentences on the missing values, the imputation model and the analysis.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=3, seed=1)
    >>> mk.methods_paragraph(imp).split(". ")[0]
    'Of 153 rows, 42 (27.5%) were incomplete'
    """
    if not isinstance(imp, Imputations) or not isinstance(fit, Pooled | None):
        raise TypeError("methods_paragraph takes Imputations as imp, and Pooled or None as fit.")
    if fit is not None and fit.m != len(imp):
        raise ValueError(f"The fit pools {fit.m} imputations, but imp has {len(imp)}.")
    if fit is not None:
        _require_same_values(imp, fit)
    derivation_sentences = imp.derivation.sentences if imp.derivation else ()
    imp = imp.derivation.source if imp.derivation else imp
    if not imp.imputed:
        return f"No value was imputed in the {len(imp.data):,} rows."
    sentences = [
        *_describe_missingness(imp),
        *_describe_imputation(imp),
        *_describe_assumption(imp),
        *imp.notes,
    ]
    sentences += [*imp.record.remarks, *derivation_sentences]
    return " ".join(sentences + (_describe_analysis(fit) if fit else []))


def _require_same_values(imp: Imputations, fit: Pooled) -> None:
    """Raise ValueError if a numeric column of the fit has values other than those imputed."""
    if fit.iterate_inputs is None or fit.rows != len(imp.data) or imp.row_mask is not None:
        return
    inputs = next(fit.iterate_inputs())
    fitted_columns = inputs.design | {str(fit.outcome).strip("`"): inputs.shared["outcome"]}
    for label in imp.imputed:
        fitted = fitted_columns.get(str(label))
        if fitted is None or imp.columns[label].is_categorical:
            continue
        expected, is_observed = imp.values(label)[0], imp.data[label].notna().to_numpy()
        if np.shape(fitted) == expected.shape:
            is_equal = np.isclose(fitted, expected, rtol=1e-6, atol=0)
            # If observed values differ too, the column was transformed before fitting.
            if is_equal[is_observed].all() and not is_equal.all():
                raise ValueError(f"The fit used other imputations of {label!r} than those in imp.")


def _describe_missingness(imp: Imputations) -> list[str]:
    missing, n = imp.data.isna(), len(imp.data)
    incomplete = missing.any(axis=1).sum()
    counts = (f"{name} in {k:,} ({k / n:.1%})" for name, k in missing.sum().items() if k)
    sentences = [
        f"Of {n:,} rows, {incomplete:,} ({incomplete / n:.1%}) were incomplete.",
        f"Values were missing for {_join_items(counts)}.",
    ]
    if omitted := [label for label, k in missing.sum().items() if k and label not in imp.imputed]:
        sentences.append(f"We did not impute {_join_items(omitted)}.")
    return sentences


def _describe_imputation(imp: Imputations) -> list[str]:
    if imp.record.algorithm == "unknown":
        return [f"We used {len(imp)} completed datasets, whose imputation methods are unknown."]
    seed = "" if imp.seed is None else f", seed {imp.seed}"
    method = f" by chained equations with {_format_count(imp.iterations, 'iteration')}"
    software = f"missingkit {version('missingkit')}{seed}"
    count = _format_count(len(imp), "imputation")
    if imp.record.algorithm == "longitudinal":
        model = str(imp.record.sampling)
        return [f"We made {count} ({software}).", model, *_describe_convergence(imp)]
    introduction = f"We made {count}{method if imp.is_chained else ''} ({software})."
    describe = _describe_joint_model if imp.record.algorithm == "joint" else _describe_chains
    return [introduction, *describe(imp)]


def _describe_joint_model(imp: Imputations) -> list[str]:
    record = imp.record
    sentences = [
        f"We imputed {_join_items(imp.imputed)} by posterior draws from a joint Bayesian model: "
        f"the {FAMILIES[str(imp.family)].description} regression {imp.formula}, with a regression "
        "for any incomplete predictor.",
        str(record.sampling),
    ]
    if record.problems:
        return [*sentences, "The sampling failed its convergence checks.", *record.problems]
    return [*sentences, "The sampling passed checks of R-hat, ESS and divergences."]


def _describe_chains(imp: Imputations) -> list[str]:
    groups: dict[str, list[Any]] = {}
    for label in (x for x, name in imp.methods.items() if name != "derived"):
        groups.setdefault(_describe_method(imp, label), []).append(label)
    sentences = [f"We imputed {_join_items(x)} by {method}." for method, x in groups.items()]
    sentences += imp.record.describe_choices()
    name = " (substantive-model-compatible fully conditional specification)" * imp.is_chained
    if imp.record.algorithm == "smc_fcs" and imp.formula is None:
        sentences.append(f"Imputations were made compatible with the selected terms{name}.")
    elif imp.record.algorithm == "smc_fcs":
        model = f"{FAMILIES[str(imp.family)].description} model {imp.formula}"
        sentences.append(f"Imputations were made compatible with the {model}{name}.")
        if remark := get_outcome_method(str(imp.family)).likelihood_remark:
            sentences.append(remark)
    sentences += _describe_predictors(imp)
    for label, bounds in imp.bounds.items():
        sides = zip(["at least", "at most"], bounds, strict=True)
        limits = [f"{side} {x:g}" for side, x in sides if x is not None and np.isfinite(x)]
        if limits and label in imp.imputed:
            sentences.append(f"Imputed {label} was held to {_join_items(limits)}.")
    if improper := [x for x, name in imp.methods.items() if not get_method(name).is_proper]:
        sentences.append(f"The method for {_join_items(improper)} understates the uncertainty.")
    return sentences + _describe_convergence(imp)


def _describe_convergence(imp: Imputations) -> list[str]:
    if not imp.is_chained:
        return []
    unconverged = imp.find_unconverged_columns()
    if unconverged:
        return [f"The chains of {_join_items(unconverged)} had not converged."]
    if unconverged is None or len(imp) < MIN_CHAINS_TO_PASS:
        return ["There were too few imputations or iterations to assess convergence."]
    return ["The chains passed checks of autocorrelation and drift."]


def _describe_method(imp: Imputations, label: Any) -> str:
    name = imp.methods[label]
    donors = f" ({_format_count(imp.donors[label], 'donor')})" if label in imp.donors else ""
    return (METHODS[name].description if name in METHODS else f"the method {name!r}") + donors


def _describe_predictors(imp: Imputations) -> list[str]:
    used = {
        label: chosen
        for label, chosen in imp.predictors.items()
        if chosen
        and imp.methods.get(label, "derived") != "derived"
        and get_method(imp.methods[label]).uses_predictors
    }
    sets = {frozenset([label, *chosen]) for label, chosen in used.items()}
    if len(used) > 1 and len(sets) == 1:
        shared = (label for label in imp.data.columns if label in next(iter(sets)))
        return [f"Each was predicted from the others among {_join_items(shared)}."]
    return [
        f"The predictors of {label} were {_join_items(chosen)}." for label, chosen in used.items()
    ]


def _describe_assumption(imp: Imputations) -> list[str]:
    if imp.record.selection:
        return [f"We modeled values as missing not at random, by {imp.record.selection}."]
    shifts = imp.describe_shifts()
    if imp.record.assumption and not shifts:
        return [imp.record.assumption]
    if not shifts:
        is_known = imp.record.algorithm != "unknown"
        return ["This assumes that the values are missing at random."] if is_known else []
    rows = "" if imp.delta_where is None else f", within {np.sum(imp.delta_where):,} chosen rows"
    shift = f"shifted imputed {_join_items(shifts)}{rows}"
    if imp.record.assumption:
        return [imp.record.assumption, f"We then {shift}."]
    return [f"To depart from missing at random, we {shift}."]


def _describe_analysis(fit: Pooled) -> list[str]:
    model = "the model"
    if fit.formula:
        # A GEE, or a fit with weights or robust errors, has a family but no such likelihood.
        family = FAMILIES.get(str(fit.family)) if fit.log_likelihood else None
        kind = f"{family.description} regression" if family else "model"
        model = f"the {kind} {fit.formula}"
    df = "Barnard and Rubin's" if np.isfinite(fit.df_complete) else "large-sample"
    fmi = fit.summary()["fmi"]
    return [
        f"We fitted {model} to each completed dataset, and pooled the results by Rubin's rules "
        f"with {df} degrees of freedom.",
        *fit.remarks,
        f"The largest fraction of missing information was {fmi.max():.2f}, for {fmi.idxmax()}.",
    ]


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def _join_items(items: Iterable[Any]) -> str:
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
