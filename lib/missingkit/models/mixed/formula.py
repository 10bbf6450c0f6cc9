"""Split a formula in lme4's syntax into its fixed part and its random-effects terms."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import pandas as pd

from missingkit._utils.messages import format_items, require_labels

QUOTED = re.compile(r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
NESTED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
ALL_OTHER_COLUMNS = re.compile(r"(?<![\w.)])\.(?![\w.])")


class RandomTerm(NamedTuple):
    """The left side of one ``(effects | cluster)``."""

    effects: str  # such as "1 + x"
    is_correlated: bool  # False for ``||``


class MixedFormula(NamedTuple):
    """The parts of ``y ~ x + (1 + x | school)``."""

    fixed: str  # "y ~ x"
    random_terms: tuple[RandomTerm, ...]
    cluster_name: str  # "school"

    @property
    def random_formulas(self) -> list[str]:
        """For each random term, an ordinary formula with the same design matrix."""
        outcome = self.fixed[: _mask_nested_text(self.fixed).index("~")]
        return [f"{outcome}~ {term.effects}" for term in self.random_terms]

    @property
    def is_intercept_only(self) -> bool:
        """Whether the only random term is ``(1 | cluster)``."""
        return [term.effects for term in self.random_terms] == ["1"]

    def find_cluster(self, data: pd.DataFrame) -> Hashable:
        """Return the label of the grouping column in ``data``."""
        labels = {str(label): label for label in data.columns}
        if self.cluster_name not in labels and re.search("[/:*+]", self.cluster_name):
            raise ValueError(
                f"The grouping factor {self.cluster_name!r} must be one column: nested and "
                "crossed random effects are not supported."
            )
        require_labels(labels, [self.cluster_name])
        return labels[self.cluster_name]


def parse_mixed_formula(formula: object) -> MixedFormula | None:
    """Return the parts of ``formula``, or None if it has no random-effects term.

    >>> from missingkit.models.mixed.formula import parse_mixed_formula
    >>> parts = parse_mixed_formula("y ~ x + (1 + x | school)")
    >>> parts.fixed, parts.random_formulas, parts.cluster_name
    ('y ~ x', ['y ~ 1 + x'], 'school')
    >>> parse_mixed_formula("y ~ I(a | b)") is None
    True
    """
    if not isinstance(formula, str) or "|" not in formula:
        return None
    tilde_index = _mask_nested_text(formula).find("~")
    if tilde_index < 0:
        return None
    fixed_terms, random_terms, names = [], [], []
    for sign, term in _split_terms(formula[tilde_index + 1 :]):
        is_parenthesized = term.startswith("(") and not _mask_nested_text(term).strip("_")
        content = term[1:-1] if is_parenthesized else term
        bar = re.search(r"\|\|?", _mask_nested_text(content))
        if bar is None:
            fixed_terms.append(f"{sign} {term}")
            continue
        effects, name = content[: bar.start()].strip(), content[bar.end() :].strip()
        if not (is_parenthesized and sign == "+" and effects and name):
            raise ValueError(
                f"The random-effects term {term!r} must be added in parentheses, as in "
                "'y ~ x + (1 + x | school)'."
            )
        random_terms.append(RandomTerm(effects, is_correlated=bar[0] == "|"))
        names.append(name.strip("`"))
    if not random_terms:
        return None
    if len(set(names)) > 1:
        raise ValueError(
            f"The formula has the grouping factors {format_items(dict.fromkeys(names))}, and only "
            "one is supported."
        )
    predictors = " ".join(fixed_terms).removeprefix("+ ") or "1"
    if ALL_OTHER_COLUMNS.search(_mask_nested_text(predictors)):
        predictors += f" - `{names[0]}`"
    fixed = f"{formula[:tilde_index].strip()} ~ {predictors}"
    return MixedFormula(fixed, tuple(random_terms), names[0])


def strip_random_terms[Formula: (str, str | None)](formula: Formula) -> Formula:
    """Return the fixed part of a mixed-model formula, and any other formula unchanged."""
    parts = parse_mixed_formula(formula)
    return formula if parts is None else parts.fixed


def _split_terms(text: str) -> Iterator[tuple[str, str]]:
    """Yield the sign and the text of each top-level term."""
    for match in re.finditer(r"([+-]?)([^+-]*)", _mask_nested_text(text)):
        if term := text[match.start(2) : match.end(2)].strip():
            yield match[1] or "+", term


def _mask_nested_text(text: str) -> str:
    """Replace quoted and bracketed text by as many underscores, so that indices are unchanged."""
    for pattern in QUOTED, NESTED:
        count = 1
        while count:
            text, count = pattern.subn(lambda match: "_" * len(match[0]), text)
    return text
