"""What the default imputation selected from the data for one column."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

type TermLabels = tuple[Hashable, ...]


@dataclass(frozen=True)
class ModelChoice:
    """The departures of one column's regression from a linear model in its own units.

    Attributes
    ----------
    terms : tuple
        The labels of the factors of each added term. A square repeats its label, and a single
        label stands for a logarithm.
    features : tuple of str
        A noun phrase for each other departure, such as ``"a log scale"``.
    """

    terms: tuple[TermLabels, ...] = ()
    features: tuple[str, ...] = ()

    def describe(self) -> str:
        """Return the choice as a comma-separated list."""
        return ", ".join([*map(_describe_term, self.terms), *self.features])


def _describe_term(labels: TermLabels) -> str:
    if len(set(labels)) == 1:
        return f"the {('logarithm', 'square', 'cube')[len(labels) - 1]} of {labels[0]}"
    factors = [
        _describe_term((label,) * power) if power > 1 else str(label)
        for label, power in Counter(labels).items()
    ]
    return f"the product of {' and '.join(factors)}"
