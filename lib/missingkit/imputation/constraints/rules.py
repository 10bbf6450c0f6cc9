"""The two kinds of rule, and the set of rules on one dataset."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.imputation.constraints.expressions import Expression, Values

type Masks = Mapping[Hashable, np.ndarray]  # for each column, True in the selected rows


@dataclass(frozen=True)
class Identity:
    """The column ``label`` equals ``expression``, to within a rounding error of ``tolerance``."""

    label: Hashable
    expression: Expression
    tolerance: float
    is_detected: bool = False

    @property
    def is_linear(self) -> bool:
        """Whether the column is a weighted sum of its sources, judged at three collinear points."""
        if any(column.is_categorical for column in self.expression.columns.values()):
            return False
        points = {
            x: np.array([-1, 1, 3]) * (i + 1.5) + i for i, x in enumerate(self.expression.sources)
        }
        low, middle, high = self.expression.evaluate(points)
        return bool(np.isclose(low + high, 2 * middle) and low != middle != high)

    def compute_values(self, values: Values) -> np.ndarray:
        """Return the values that the rule gives the column."""
        return self.expression.evaluate(values)

    def describe(self) -> str:
        """Return a sentence for the printed result."""
        equation = f"{self.label} = {self.expression.text}"
        if self.is_detected:
            return f"The observed rows satisfy {equation}, so the imputations do too."
        return f"The imputations satisfy {equation}."


@dataclass(frozen=True)
class SkipRule:
    """The column ``label`` is ``constant``, encoded as ``code``, wherever ``expression`` holds."""

    label: Hashable
    expression: Expression
    constant: Any
    code: float

    def compute_values(self, values: Values) -> np.ndarray:
        """Return the column, with the constant where the condition holds."""
        return np.where(self.expression.evaluate(values) == 1, self.code, values[self.label])

    def describe(self) -> str:
        """Return a sentence for the printed result."""
        return (
            f"Where {self.expression.text}, {self.label} was set to {self.constant}; elsewhere it "
            "was imputed from the rows where that is false."
        )


type Rule = Identity | SkipRule


class RuleSet(dict[Hashable, Rule]):
    """Rules by column label, each after the rules of its sources."""

    def __init__(self, rules: Mapping[Hashable, Rule]) -> None:
        graph = {label: rule.expression.sources for label, rule in rules.items()}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            labels = format_items(error.args[1][1:])
            raise ValueError(f"derived and skip_rules define {labels} in a cycle.") from None
        super().__init__(rules)
        # A subscale also precedes a total of the same items.
        order.sort(key=lambda label: len(self.find_ancestors(label)))
        self.clear()
        self.update((label, rules[label]) for label in order if label in rules)

    @property
    def identities(self) -> dict[Hashable, Identity]:
        return {label: rule for label, rule in self.items() if isinstance(rule, Identity)}

    @property
    def skip_rules(self) -> dict[Hashable, SkipRule]:
        return {label: rule for label, rule in self.items() if isinstance(rule, SkipRule)}

    def find_ancestors(self, label: Hashable) -> list[Hashable]:
        """Return the columns that the rule of ``label`` reads, directly or through other rules."""
        sources = self[label].expression.sources if label in self else []
        return list(dict.fromkeys(x for s in sources for x in (*self.find_ancestors(s), s)))

    def find_descendants(self, *labels: Hashable) -> list[Hashable]:
        """Return the columns whose rules read any of ``labels``, directly or not."""
        return [label for label in self if set(labels) & set(self.find_ancestors(label))]

    def update_values(self, values: Values, missing_masks: Masks) -> None:
        """Apply each rule to its column's missing rows, replacing the arrays in ``values``."""
        for label, rule in self.items():
            if label in values and missing_masks[label].any():
                computed = rule.compute_values(values)
                values[label] = np.where(missing_masks[label], computed, values[label])
