"""Find the terms of an analysis model that the imputation model lacked.

Such a model is uncongenial (Meng, 1994): the imputed rows pull those coefficients toward zero.
"""

import re
from collections.abc import Hashable, Iterator

from missingkit._utils.messages import format_items
from missingkit.imputation.storage import StoredImputations
from missingkit.models.formulas.model import find_variables
from missingkit.models.formulas.parsing import ALIAS, parse_formula
from missingkit.models.mixed.formula import strip_random_terms

LINEAR_FACTOR = re.compile(rf"{ALIAS.pattern}|(center|scale|standardize)\({ALIAS.pattern}\)")

type Factor = tuple[str, list[Hashable], bool]  # its name, its columns, and whether it is linear


def describe_omitted_terms(imp: StoredImputations, formula: str) -> str | None:
    """Return a warning if ``formula`` has terms that the requested imputation model lacked."""
    if not imp.record.is_method_explicit and not imp.record.row_ids:
        return None
    formula = strip_random_terms(formula)
    outcome, *others = find_variables(formula, imp.data)
    if not imp.record.is_method_explicit and not set(others) & set(imp.record.row_ids):
        return None
    if not any(label in imp.imputed for label in (outcome, *others)):
        return None
    modeled = [
        sorted(f[0] for f in term) for term in _iterate_terms(imp, strip_random_terms(imp.formula))
    ]
    omitted = [
        ":".join(name for name, _, _ in term)
        for term in _iterate_terms(imp, formula)
        if sorted(f[0] for f in term) not in modeled and not _is_main_effect(imp, term, outcome)
    ]
    if not omitted:
        return None
    remedy = "Pass this formula to impute as formula=."
    if imp.record.algorithm == "longitudinal":
        remedy = "Include it in the covariates of impute_longitudinal."
    return (
        f"The imputation model lacked the term {format_items(omitted)}, so the estimates may be "
        f"biased. {remedy}"
    )


def _iterate_terms(imp: StoredImputations, formula: str | None) -> Iterator[list[Factor]]:
    """Yield the factors of each term on the right side of ``formula``, except the intercept."""
    if formula is None:
        return
    _, side = parse_formula(formula, tuple(map(str, imp.data.columns)))
    for term in side.terms:
        factors = []
        for code in (factor.expr for factor in term.factors if factor.expr != "1"):
            indices = [side.references[alias].column_index for alias in ALIAS.findall(code)]
            labels = [imp.data.columns[index] for index in dict.fromkeys(indices)]
            # Any function of one categorical column is linear in its indicators.
            is_linear = bool(LINEAR_FACTOR.fullmatch(code)) or (
                len(labels) == 1
                and (imp.columns[labels[0]].is_categorical or imp.data[labels[0]].nunique() <= 2)
            )
            factors.append((side.restore_labels(code), labels, is_linear))
        if factors and not factors[0][0].startswith("offset("):
            yield factors


def _is_main_effect(imp: StoredImputations, term: list[Factor], outcome: Hashable) -> bool:
    """Return True if ``term`` is linear in one column that was imputed with the outcome."""
    term = [factor for factor in term if factor[1] != [imp.record.by]]
    if len(term) != 1:
        return not term
    _, labels, is_linear = term[0]
    if set(labels) & set(imp.record.row_ids):
        return False
    return is_linear and all(
        second in imp.predictors.get(first, [second])
        for first, second in ((outcome, labels[0]), (labels[0], outcome))
    )
