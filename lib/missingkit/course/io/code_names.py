"""Find the names that a cell defines and uses, by pattern, so that invalid syntax is tolerated."""

import re
from collections.abc import Iterable


def find_function_names(source: str) -> set[str]:
    """Return the functions and classes that ``source`` defines at its top level."""
    return set(re.findall(r"^(?:def|class)[ \t]+(\w+)", source, re.M))


def find_defined_names(source: str) -> set[str]:
    """Return the functions, classes and variables that ``source`` defines at its top level."""
    variables = re.findall(r"^(\w+)[ \t]*(?::[^=\n]*)?=(?!=)", source, re.M)
    return find_function_names(source).union(variables)


def find_answer_names(solution: str, stub: str) -> set[str]:
    """Return the names that an answer cell must define, given its ``solution`` and ``stub``."""
    names = find_defined_names(solution)
    return find_function_names(stub) or names & _find_identifiers(stub) or names


def find_used_names(source: str, other_sources: Iterable[str]) -> set[str]:
    """Return the names that ``source`` uses, directly or through functions in ``other_sources``."""
    names = _find_identifiers(source)
    pending = [(find_function_names(other), other) for other in other_sources]
    while used := [other for defined, other in pending if defined & names]:
        pending = [(defined, other) for defined, other in pending if not defined & names]
        names = names.union(*map(_find_identifiers, used))
    return names


def _find_identifiers(source: str) -> set[str]:
    return set(re.findall(r"\w+", source))
