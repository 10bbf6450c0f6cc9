"""Validation of the term names of several fits."""

from collections.abc import Hashable, Sequence

from missingkit._utils.messages import format_items


def require_same_terms(term_lists: Sequence[Sequence[Hashable]]) -> None:
    """Raise ValueError if a term is repeated within one list, or absent from another."""
    for terms in term_lists:
        if len(set(terms)) < len(terms):
            repeated = dict.fromkeys(term for term in terms if terms.count(term) > 1)
            raise ValueError(f"The term {format_items(repeated)} appears more than once.")
    sets = [set(terms) for terms in term_lists]
    if unshared := set.union(*sets) - set.intersection(*sets):
        raise ValueError(
            f"The term {format_items(sorted(unshared, key=str))} is not in every fit. Fit the same "
            "model to each dataset, with the same levels; for pd.qcut set labels=False."
        )
