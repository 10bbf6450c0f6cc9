"""Validate the user's choices, and decide how each incomplete column is imputed."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from numbers import Real
from typing import Any

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.imputation.design import Coding, get_variable_indices
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.form import LINEAR_FORM, Form
from missingkit.imputation.methods import METHODS, get_default_method
from missingkit.imputation.methods.adaptive import Adaptive
from missingkit.imputation.methods.base import Method
from missingkit.imputation.methods.constant import Constant
from missingkit.imputation.methods.custom import create_custom_method
from missingkit.imputation.methods.lrd import LocalResidualDraws
from missingkit.imputation.target import Target, round_stochastically

MAX_IMPUTED_LEVELS = 100
DEFAULT_DONOR_COUNT = 5

type Choice = str | Callable[..., Any]
type MethodArgument = Choice | Mapping[Hashable, Choice]
type PredictorArgument = Mapping[Hashable, Iterable[Hashable]]


@dataclass(eq=False)
class Step:
    """How one column is imputed."""

    target: Target
    method: Method
    predictors: list[Hashable]
    codings: dict[Hashable, Coding]
    donor_count: int
    delta: np.ndarray | None = None  # the target's delta, in a step that applies it
    is_automatic: bool = False  # whether its model may be selected from the data
    form: Form = LINEAR_FORM

    @cached_property
    def variables(self) -> np.ndarray:
        """The indices of the constant and the predictors in the design matrix."""
        return get_variable_indices(self.codings, self.predictors)

    @property
    def label(self) -> Hashable:
        return self.target.column.name

    @property
    def log_odds_shift(self) -> np.ndarray | float:
        return self.delta if self.delta is not None and self.method.is_log_odds else 0.0

    @property
    def shift(self) -> np.ndarray | None:
        """The amount added to each draw, in the column's units."""
        return None if self.method.is_log_odds else self.delta

    def remove_predictor(self, label: Hashable) -> None:
        self.predictors = [other for other in self.predictors if other != label]
        self.variables = get_variable_indices(self.codings, self.predictors)

    def exclude_predictors(self, labels: list[Hashable]) -> Step:
        """Return a copy without these predictors."""
        return replace(self, predictors=[x for x in self.predictors if x not in labels])

    def postprocess_draws(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Add ``shift``, and restrict the result to the column's bounds and dtype."""
        column, (low, high) = self.target.column, self.target.bounds
        if self.shift is not None:
            values = values + self.shift
        if column.is_integer:
            dtype_range = np.iinfo(getattr(column.dtype, "numpy_dtype", column.dtype))
            low, high = max(np.ceil(low), dtype_range.min), min(np.floor(high), dtype_range.max)
            values = np.rint(values) if self.shift is None else round_stochastically(values, rng)
        return values.clip(low, high) if low > -np.inf or high < np.inf else values


def create_steps(
    encoded: EncodedData, method: MethodArgument, predictors: PredictorArgument, donors: int | None
) -> list[Step]:
    """Return a step for each incomplete column, from the arguments of ``impute``."""
    encoded.require_modeled(predictors, "predictors")
    encoded.require_modeled(method if isinstance(method, Mapping) else {}, "method")
    names = ["auto", *(name for name in METHODS if name != Constant.name)]
    for choice in method.values() if isinstance(method, Mapping) else [method]:
        if not callable(choice) and choice not in names:
            options = format_items(names, 20)
            raise ValueError(f"There is no method {choice!r}. Choose from {options}.")
    steps = []
    for label, target in encoded.targets.items():
        chosen = _choose_method(target, method)
        is_automatic = get_choice(method, label) == "auto" or chosen is Adaptive
        # This pool grows with the rows, while the range of its predictions still shrinks.
        pool_size = isqrt(len(target.observed)) if chosen is Adaptive else 0
        donor_count = donors or max(DEFAULT_DONOR_COUNT, pool_size)
        labels = choose_predictors(encoded, label, predictors)
        steps.append(Step(target, chosen, labels, encoded.codings, donor_count, None, is_automatic))
    if steps and isinstance(method, str) and (requested := METHODS.get(method)):
        # A general choice for numeric columns is valid even if they are all complete.
        is_general = requested.is_least_squares and requested.is_proper
        if not is_general and all(step.method is not requested for step in steps):
            raise ValueError(
                f"The method {method!r} supports none of the incomplete columns "
                f"({format_items(encoded.targets)}). Use 'auto', or {{column: method}}."
            )
    return steps


def count_proposal_donors(encoded: EncodedData) -> int:
    """Return the default pool size for proposals, which must cover the column's whole range."""
    return max(DEFAULT_DONOR_COUNT, len(encoded.data) // 4)


def set_bounds(encoded: EncodedData, bounds: Mapping[Hashable, Any]) -> None:
    """Validate ``bounds``, and store each pair in its column's target."""
    encoded.require_modeled(bounds, "bounds")
    for label, pair in bounds.items():
        if encoded.columns[label].is_categorical:
            raise ValueError(f"Column {label!r} is categorical, so it cannot have bounds.")
        is_pair = np.asarray(pair, dtype=object).shape == (2,)
        if not is_pair or not all(isinstance(bound, Real | None) for bound in pair):
            raise ValueError(f"The bounds of {label!r} must be (low, high), such as (0, None).")
        low = -np.inf if pair[0] is None else float(pair[0])
        high = np.inf if pair[1] is None else float(pair[1])
        if not low < high:
            raise ValueError(f"The bounds of {label!r} are {pair}: low must be less than high.")
        values = encoded.values[label]
        if len(outside := values[(values < low) | (values > high)]):
            raise ValueError(
                f"Column {label!r} has observed values outside its bounds {pair}: "
                f"{format_items(outside)}. Correct those values, or widen the bounds."
            )
        if target := encoded.targets.get(label):
            target.bounds, target.has_explicit_bounds = (low, high), True


def choose_predictors(
    encoded: EncodedData, label: Hashable, predictors: PredictorArgument
) -> list[Hashable]:
    """Return the requested predictors of ``label``, or else all other modeled columns."""
    chosen = predictors.get(label, encoded.values)
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        chosen = [chosen]
    chosen = [other for other in dict.fromkeys(chosen) if other != label]
    encoded.require_modeled(chosen, "predictors")
    return chosen


def get_choice(method: MethodArgument, label: Hashable) -> Choice:
    """Return the entry of ``impute``'s ``method`` argument that applies to ``label``."""
    return method.get(label, "auto") if isinstance(method, Mapping) else method


def _choose_method(target: Target, argument: MethodArgument) -> Method:
    """Fall back to the default if a global name is unsupported; raise if a column's own is."""
    label = target.column.name
    if callable(choice := get_choice(argument, label)):
        return create_custom_method(choice)
    method = METHODS.get(choice) or get_default_method(target)
    if choice == "auto" and method is LocalResidualDraws:
        method = Adaptive
    if target.observed.min() == target.observed.max():
        method = Constant
    elif not isinstance(argument, Mapping) and (
        target.column.kind not in method.column_kinds or _find_incompatibility(method, target)
    ):
        method = get_default_method(target)
    if reason := _find_incompatibility(method, target):
        raise ValueError(f"Column {label!r} cannot be imputed by {method.name!r}: {reason}.")
    return method


def _find_incompatibility(method: Method, target: Target) -> str | None:
    """Return the reason why ``method`` cannot impute ``target``, or None if it can."""
    if method is Constant:
        return method.find_incompatibility(target)
    column, default_name = target.column, get_default_method(target).name
    if column.kind not in method.column_kinds + method.optional_kinds:
        return f"it is categorical; use {default_name!r}"
    if reason := method.find_incompatibility(target):
        return reason
    if method.is_log_odds and len(target.levels) > MAX_IMPUTED_LEVELS:
        return f"it has {len(target.levels)} levels, and the limit is {MAX_IMPUTED_LEVELS}"
    has_log_odds_delta = column.is_categorical or target.is_two_valued
    if target.delta is not None and has_log_odds_delta and not method.is_log_odds:
        return f"its delta is in log odds, which needs {default_name!r}"
    return None
