"""The functions that a formula can call, and which rows each expression depends on."""

import ast
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from formulaic import FactorValues
from formulaic.transforms import TRANSFORMS, stateful_transform

from missingkit.models.formulas.splines import evaluate_natural_spline

STATEFUL_FUNCTIONS = {"bs", "cc", "center", "cr", "cs", "ns", "poly", "scale", "standardize"}
# Row-wise in every argument, like NumPy's ufuncs.
ELEMENTWISE_FUNCTIONS = {"I", "abs", "exp10", "exp2", "np.clip", "np.round", "np.where"}
ELEMENTWISE_FUNCTIONS |= {"Surv", "offset"}
ELEMENTWISE_METHODS = {"abs", "between", "clip", "eq", "ge", "gt", "le", "lt", "ne", "pow", "round"}
# Row-wise in the first argument, provided that the other arguments are constants.
LOOKUP_FUNCTIONS = {"C", "np.digitize", "np.isin"}
LOOKUP_METHODS = {"isin", "replace"}

COLUMN_PREFIX = "_column_"  # starts the identifier that replaces a column label in an expression


class Dependence(IntEnum):
    """What the value of an expression in one row depends on."""

    CONSTANT = 0  # nothing: a scalar
    ROW = 1  # that row alone: np.log(x)
    STATE = 2  # that row, and constants that formulaic estimates and stores: center(x), bs(x)
    DATASET = 3  # possibly any row: x.rank(), and whatever is not known to be row-wise


def classify_expression(node: ast.AST) -> Dependence:
    """Return an upper bound on the dependence of the expression ``node``."""
    match node:
        case ast.Name() if _reads_column(node):
            return Dependence.ROW
        case ast.Constant() | ast.operator() | ast.unaryop() | ast.cmpop():
            return Dependence.CONSTANT
        case ast.Attribute(value=ast.Name(id="np")):  # np.pi
            return Dependence.CONSTANT
        case ast.BinOp(op=ast.MatMult()) | ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return Dependence.DATASET
        case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.keyword():
            return max(map(classify_expression, ast.iter_child_nodes(node)))
        case ast.Call():
            return _classify_call(node)
    return Dependence.DATASET


def _classify_call(call: ast.Call) -> Dependence:
    name, method = ast.unparse(call.func), None
    operands: list[ast.AST] = [*call.args, *call.keywords]
    if isinstance(call.func, ast.Attribute) and _reads_column(call.func.value):
        method, operands = call.func.attr, [call.func.value, *operands]
    function = vars(np).get(name[3:]) if name.startswith("np.") else NAMESPACE.get(name)
    is_ufunc = isinstance(function, np.ufunc) and function.signature is None
    if is_ufunc or name in ELEMENTWISE_FUNCTIONS or method in ELEMENTWISE_METHODS:
        return max(map(classify_expression, operands), default=Dependence.DATASET)
    if not operands or any(map(_reads_column, operands[1:])):
        return Dependence.DATASET
    is_cast = method == "astype" and ast.unparse(operands[-1]) in ("bool", "float", "int")
    if is_cast or name in LOOKUP_FUNCTIONS or method in LOOKUP_METHODS:
        return classify_expression(operands[0])
    if name in STATEFUL_FUNCTIONS:
        return max(classify_expression(operands[0]), Dependence.STATE)
    return Dependence.DATASET


def _reads_column(node: ast.AST) -> bool:
    return any(isinstance(n, ast.Name) and n.id.startswith(COLUMN_PREFIX) for n in ast.walk(node))


@stateful_transform
def _evaluate_basis_spline(x: Any, *args: Any, _state: Any = None, **options: Any) -> Any:
    """``bs``, extended beyond its boundary knots as in R: imputed values can lie outside them."""
    return TRANSFORMS["bs"](x, *args, _state=_state, **{"extrapolation": "extend"} | options)


def _wrap_cubic_spline(name: str) -> Any:
    """Declare that an unconstrained basis sums to 1, so an intercept replaces its first column."""

    @stateful_transform
    def evaluate_spline(x: Any, *args: Any, _state: Any = None, **options: Any) -> Any:
        basis = TRANSFORMS[name](x, *args, _state=_state, **options)
        if options.get("constraints") is not None:
            return basis
        return FactorValues(basis, spans_intercept=True, drop_field=next(iter(basis)))

    return evaluate_spline


def _hash_levels(x: Any, levels: int, contrasts: Any = None) -> Any:
    """``hashed`` as ``C``, which stores its contrasts in the model specification."""
    codes = np.asarray(TRANSFORMS["hashed"](x, levels))
    return TRANSFORMS["C"](codes, contrasts, levels=range(levels))


def _evaluate_offset(x: Any) -> np.ndarray:
    return np.asarray(x, dtype=float)


def _evaluate_survival(time: Any, event: Any) -> dict[str, np.ndarray]:
    if isinstance(getattr(event, "dtype", None), pd.CategoricalDtype):
        raise ValueError(
            "the event must be 0 or 1, or a comparison, as in Surv(time, status == 'dead')"
        )
    time, event = np.broadcast_arrays(np.asarray(time, float), np.asarray(event, float))
    return {"time": time, "event": event}


NAMESPACE: dict[str, Any] = {
    **TRANSFORMS,
    **{name: _wrap_cubic_spline(name) for name in ("cc", "cr", "cs")},
    "bs": _evaluate_basis_spline,
    "hashed": _hash_levels,
    "ns": evaluate_natural_spline,
    "offset": _evaluate_offset,
    "Surv": _evaluate_survival,
    "pd": pd,
}
