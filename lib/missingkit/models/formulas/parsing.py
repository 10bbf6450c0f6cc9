"""Parse a formula with formulaic, independently of how the columns are labelled.

formulaic confuses a column labelled 1 with the intercept, and one labelled C or log with the
function. So each column reference is replaced by an alias before parsing, and restored in the
names of the terms.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Factor

from missingkit._utils.messages import require_labels
from missingkit.models.formulas.transforms import (
    COLUMN_PREFIX,
    NAMESPACE,
    STATEFUL_FUNCTIONS,
    Dependence,
    classify_expression,
)

# Each of the m fits stores a covariance matrix, which takes 8 MB at this size.
MAX_TERMS = 1000
MAX_POWER_PRODUCTS = 200_000  # formulaic expands (a + b + c)**k through 3**k products
NEW_LEVEL_MESSAGE = (
    "A term inside C(...) takes a level that is not among its observed or declared levels in every "
    "dataset. Make it a category before imputing."
)

ALIAS = re.compile(rf"{COLUMN_PREFIX}\d+_")
STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
REFERENCE = re.compile(
    rf"(?<![\w.])Q\(\s*(?P<literal>{STRING}|\d+)\s*\)|{STRING}|`(?P<quoted>[^`]*)`"
    r"|(?<![\w.])(?P<bare>\.?\w[\w.]*+)(?!\s*=[^=])(?P<call>\()?"
)


class Reference(NamedTuple):
    """One spelling of a column in a formula."""

    column_index: int
    name: str  # as a factor of its own: wind speed
    code: str  # inside a Python expression: `wind speed`


class ParsedSide:
    """The terms on one side of the tilde, with aliases for columns."""

    def __init__(self, terms: Any, references: Mapping[str, Reference]) -> None:
        check_term_count(len(terms))
        self.terms = terms
        factors = {f.expr: f for term in terms for f in term.factors if f.expr != "1"}
        self.references = {a: references[a] for expr in factors for a in ALIAS.findall(expr)}
        self.is_plain = all(expr in references for expr in factors)
        trees = {
            expr: ast.parse(expr, mode="eval").body
            for expr, factor in factors.items()
            if factor.eval_method is Factor.EvalMethod.PYTHON
        }
        for call in trees.values():
            _check_basis_size(call)
        self.offsets = [term for term in terms if re.search(r"(?<![\w.])offset\(", str(term))]
        for term in self.offsets:
            tree = trees.get(str(term))
            if not (isinstance(tree, ast.Call) and ast.unparse(tree.func) == "offset"):
                raise ValueError("offset(...) must be a term of its own, as in y ~ x + offset(z).")
        self.expressions = {expr: classify_expression(tree) for expr, tree in trees.items()}
        self.stateful_aliases = {
            alias
            for expr, dependence in self.expressions.items()
            if dependence >= Dependence.STATE
            for alias in ALIAS.findall(expr)
        }
        self.unknown_names = [
            self.restore_labels(expr)
            for expr, factor in factors.items()
            if factor.eval_method is Factor.EvalMethod.LOOKUP and expr not in references
        ]

    def restore_labels(self, text: str, quote: bool = False) -> str:
        """Replace the aliases in ``text``. With ``quote``, put any irregular name in backticks."""

        def restore_match(match: re.Match[str]) -> str:
            if quote or match[0] in self.expressions:
                return ALIAS.sub(lambda alias: self.references[alias[0]].code, match[0])
            return self.references[match[0]].name

        expressions = map(re.escape, sorted(self.expressions, key=len, reverse=True))
        return re.sub("|".join([*expressions, ALIAS.pattern]), restore_match, text)

    def restore_terms(self, names: Any) -> tuple[str, ...]:
        """Name the design columns. A column labelled x:z is quoted beside the interaction x:z."""
        check_term_count(len(names))
        terms = tuple(self.restore_labels(name) for name in names)
        if len(set(terms)) == len(terms):
            return terms
        return tuple(self.restore_labels(name, quote=True) for name in names)


@lru_cache(maxsize=256)
def parse_formula(formula: str, names: tuple[str, ...]) -> tuple[ParsedSide, ParsedSide]:
    """Parse both sides of ``formula``. ``names`` has ``str(label)`` for each column."""
    references = {
        f"{COLUMN_PREFIX}{index}_": _create_reference(index, name)
        for index, name in enumerate(names)
    }
    plain_aliases = list(references)
    with translate_errors():
        aliased = REFERENCE.sub(partial(_replace_reference, names, references), formula)
        outcomes = {references[a].column_index for a in ALIAS.findall(aliased.partition("~")[0])}
        unused = [alias for index, alias in enumerate(plain_aliases) if index not in outcomes]
    with translate_errors(partial(ALIAS.sub, lambda m: references[m[0]].code)):
        parsed: Any = Formula.from_spec(
            aliased,
            parser=DefaultFormulaParser(operator_resolver=_BoundedOperatorResolver()),
            context={"__formulaic_variables_available__": unused},
        )
    sides = getattr(parsed, "lhs", ()), getattr(parsed, "rhs", ())
    if len(sides[0]) != 1 or any(isinstance(side, tuple) for side in sides):
        raise ValueError(f"The formula {formula!r} must have the form 'outcome ~ predictors'.")
    with translate_errors():
        left, right = ParsedSide(sides[0], references), ParsedSide(sides[1], references)
    require_labels(names, left.unknown_names + right.unknown_names)
    for reference in (left.references | right.references).values():
        if names.count(name := names[reference.column_index]) > 1:
            raise ValueError(f"More than one column label is written {name!r}. Rename them.")
    return left, right


def _create_reference(index: int, name: str) -> Reference:
    if name == "Intercept":
        return Reference(index, "`Intercept`", name)
    return Reference(index, name, name if name.isidentifier() else f"`{name}`")


def _replace_reference(
    names: tuple[str, ...], references: dict[str, Reference], match: re.Match[str]
) -> str:
    """Return the alias for ``match`` if it names a column. Q(...) adds one to ``references``."""
    if match["quoted"] is not None:
        require_labels(names, [match["quoted"]])
        return f"{COLUMN_PREFIX}{names.index(match['quoted'])}_"
    if match["literal"]:
        label = ast.literal_eval(match["literal"])
        require_labels(names, [str(label)])
        index = names.index(str(label))
        alias = f"{COLUMN_PREFIX}{len(names) + index}_"
        references[alias] = Reference(index, f"Q({label!r})", f"Q({label!r})")
        return alias
    if not match["bare"] or re.fullmatch(r"[\d.]+", match["bare"]):  # a string or a number
        return match[0]
    # In Solar.R.abs(), the column is the longest dotted prefix, apart from the called name.
    parts = match["bare"].split(".")
    for length in range(len(parts) - bool(match["call"]), 0, -1):
        name = ".".join(parts[:length])
        is_module = length < len(parts) and name in ("np", "pd", "contr")
        if name in names and not (is_module and hasattr(NAMESPACE[name], parts[1])):
            if length < len(parts) and not hasattr(pd.Series, parts[length]):
                break
            return f"{COLUMN_PREFIX}{names.index(name)}_{match[0][len(name) :]}"
    return match[0]


def check_term_count(term_count: int, cause: str = "") -> None:
    """Raise ValueError if ``term_count`` exceeds MAX_TERMS. ``cause`` names the largest term."""
    if term_count > MAX_TERMS:
        raise ValueError(
            f"The formula expands to more than the limit of {MAX_TERMS:,} terms{cause}. Use fewer "
            "interactions or levels; for an identifier, use a random intercept, (1 | column)."
        )


def _check_basis_size(tree: ast.AST) -> None:
    """Check the df or degree of each spline and polynomial before its basis is allocated."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func) in STATEFUL_FUNCTIONS:
            sizes = [option.value for option in call.keywords if option.arg in ("df", "degree")]
            if ast.unparse(call.func) not in ("scale", "standardize"):
                sizes += call.args[1:2]
            for size in sizes:
                if isinstance(size, ast.Constant) and isinstance(size.value, int):
                    check_term_count(size.value)


class _BoundedOperatorResolver(DefaultOperatorResolver):
    """formulaic's operators, with the size of each product checked before it is expanded."""

    @property
    def operators(self) -> list[Any]:
        operators: list[Any] = super().operators
        for operator in operators:
            if operator.symbol in ("*", ":", "**", "^"):
                operator.to_terms = partial(_expand_product, operator.symbol, operator.to_terms)
        return operators


def _expand_product(symbol: str, expand: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    base_count, power = len(operands[0]), "".join(map(str, operands[1]))
    if symbol in ("*", ":"):
        check_term_count(base_count * len(operands[1]))
    elif power.isdigit() and int(power) > math.log(MAX_POWER_PRODUCTS, max(base_count, 2)):
        raise ValueError(
            f"{base_count} terms to the power {power} exceed the limit of "
            f"{MAX_POWER_PRODUCTS:,} products. Use a lower power; for arithmetic, use I(...)."
        )
    return expand(*operands, **options)


@contextmanager
def translate_errors(restore_labels: Callable[[str], str] = str) -> Iterator[None]:
    """Raise formulaic's errors as ValueError, and its warning that codes a new level as zeros."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        raise ValueError(f"{NEW_LEVEL_MESSAGE} ({error})") from None
    except RecursionError:
        raise ValueError("The formula nests too many operations. Compute a column first.") from None
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"The formula cannot be read: {restore_labels(str(error).splitlines()[0])} Put a name "
            "that has a space in `backticks`, and arithmetic or a comparison inside I(...)."
        ) from None
