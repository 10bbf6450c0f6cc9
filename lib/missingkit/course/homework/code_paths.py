"""Finds the paths that Python code refers to, without running it.

Each path is a glob pattern, in which `UNKNOWN` stands for a value that only run time supplies.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, product

lazy from IPython.core.inputtransformer2 import TransformerManager

UNKNOWN = "\0"
MAX_VALUES = 200  # of one expression; more count as UNKNOWN
MAX_PATH_LENGTH = 300

JOIN_FUNCTIONS = {"Path", "PurePath", "join", "joinpath"}
IDENTITY_FUNCTIONS = {"str", "fspath", "abspath", "realpath", "resolve", "absolute", "as_posix"}
CWD_FUNCTIONS = {"cwd", "getcwd"}
LISTING_FUNCTIONS = {"iterdir": "*", "listdir": "*", "scandir": "*", "walk": "**/*"}
WRITER = re.compile(r"to_(csv|json|parquet|pickle|excel|html|netcdf)|save(fig|txt|z)?")
PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-\d.]*[sdif]")


@dataclass
class CodePaths:
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    working_directories: set[str] = field(default_factory=set)


def find_code_paths(sources: Iterable[str]) -> CodePaths:
    """Return the paths in ``sources``, which are cells or modules that share one namespace."""
    nodes = [node for source in sources for node in _parse_statements(source)]
    module = ast.Module(nodes, [])
    finder = _PathFinder(module)
    finder.visit(module)
    return finder.paths


def _parse_statements(source: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(TransformerManager().transform_cell(source)).body
    except SyntaxError, ValueError:
        # An incomplete stub: its string literals still name files.
        literals = re.findall(r"""["']([^"'\n]+)["']""", source)
        return [ast.Expr(ast.Constant(literal)) for literal in literals]


def _get_call_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", getattr(call.func, "id", ""))


def _join_values(operands: list[set[str]], separator: str) -> set[str]:
    combinations = list(islice(product(*operands), MAX_VALUES + 1))
    if len(combinations) > MAX_VALUES:
        combinations = [tuple(min(o) if len(o) == 1 else UNKNOWN for o in operands)]
    return {separator.join(values)[:MAX_PATH_LENGTH] for values in combinations}


class _PathFinder(ast.NodeVisitor):
    """Evaluates each outermost path expression. A name has every value ever assigned to it."""

    def __init__(self, module: ast.Module) -> None:
        self.paths = CodePaths()
        self.bindings: dict[str, list[ast.expr | None]] = defaultdict(list)
        self.values: dict[str, set[str]] = {}
        for node in ast.walk(module):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(name)], value=value)
                    | ast.AnnAssign(target=ast.Name(name), value=value)
                ):
                    self.bindings[name].append(value)
                case (
                    ast.For(target=ast.Name(name), iter=values)
                    | ast.comprehension(target=ast.Name(name), iter=values)
                ):
                    self.bindings[name] += getattr(values, "elts", [None])
                case ast.arg(arg=name):
                    self.bindings[name].append(None)

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=aliases):
                self._add_modules(alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases):
                self._add_modules(f"{module or ''}.{alias.name}" for alias in aliases)
            case ast.Call() if (target := self._get_written_path(node)) is not None:
                self.paths.written |= self._evaluate(target)
                for child in (node.func, *node.args, *node.keywords):
                    if target not in (child, getattr(child, "value", None)):
                        self.visit(child)
            case ast.Call(args=[directory]) if _get_call_name(node) == "chdir":
                self.paths.working_directories |= self._evaluate(directory)
            case ast.Call(args=[ast.Constant("cd"), directory]):  # a transformed %cd
                self.paths.working_directories |= self._evaluate(directory)
            case ast.Call(args=[*_, last]) if _is_module_loader(node):
                self._add_modules(v.split(" ")[0].removesuffix(".py") for v in self._evaluate(last))
                self.generic_visit(node)
            case ast.expr() if (values := self._evaluate(node)) != {UNKNOWN}:
                self.paths.read |= values
                for child in ast.walk(node):  # such as a file that is read inside an f-string
                    if isinstance(child, ast.Call) and self._evaluate(child) == {UNKNOWN}:
                        self.generic_visit(child)
            case _:
                self.generic_visit(node)

    def _add_modules(self, modules: Iterable[str]) -> None:
        for module in modules:
            components = module.strip(".").split(".")
            for length in range(1, len(components) + 1):
                path = "/".join([UNKNOWN, *components[:length]])  # sys.path may have changed
                self.paths.read |= {f"{path}.py", f"{path}/__init__.py"}

    def _get_written_path(self, call: ast.Call) -> ast.expr | None:
        name = _get_call_name(call)
        if name in ("write_text", "write_bytes") and isinstance(call.func, ast.Attribute):
            return call.func.value
        modes = [*call.args[1:2], *(k.value for k in call.keywords if k.arg == "mode")]
        truncates = any(value.startswith("w") for mode in modes for value in self._evaluate(mode))
        is_writer = WRITER.fullmatch(name) or (name == "open" and truncates)
        return call.args[0] if is_writer and call.args else None

    def _evaluate(self, node: ast.expr | None) -> set[str]:
        match node:
            case ast.Constant(value=str(text)):
                return {PLACEHOLDER.sub(UNKNOWN, text[:MAX_PATH_LENGTH])}
            case ast.Name(id=name):
                if name not in self.values:
                    self.values[name] = {UNKNOWN}  # ends a recursive definition
                    values = set().union(*map(self._evaluate, self.bindings[name]))
                    self.values[name] = values or {UNKNOWN}
                return self.values[name]
            case ast.FormattedValue(value=value):
                return self._evaluate(value)
            case ast.JoinedStr(values=operands):
                return self._concatenate(operands, "")
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                return self._concatenate([left, right], "/" * isinstance(operator, ast.Div))
            case ast.Call():
                return self._evaluate_call(node)
        return {UNKNOWN}

    def _concatenate(self, nodes: list[ast.expr], separator: str) -> set[str]:
        operands = [self._evaluate(node) for node in nodes]
        if all(operand == {UNKNOWN} for operand in operands):
            return {UNKNOWN}
        return _join_values(operands, separator)

    def _evaluate_call(self, call: ast.Call) -> set[str]:
        name, receiver = _get_call_name(call), getattr(call.func, "value", None)
        if name in CWD_FUNCTIONS or (name == "Path" and not call.args):
            return {"."}
        if name in JOIN_FUNCTIONS and not isinstance(receiver, ast.Constant):
            receivers = [receiver] if receiver and name == "joinpath" else []
            return self._concatenate([*receivers, *call.args], "/")
        if name in IDENTITY_FUNCTIONS:
            return self._evaluate(call.args[0] if call.args else receiver)
        if name in LISTING_FUNCTIONS:
            is_method = name in ("iterdir", "walk") and not call.args
            argument = receiver if is_method else call.args[0] if call.args else ast.Constant(".")
            return _join_values([self._evaluate(argument), {LISTING_FUNCTIONS[name]}], "/")
        if name in ("glob", "iglob", "rglob") and call.args:
            is_function = receiver is None or getattr(receiver, "id", "") == "glob"
            root = next((k.value for k in call.keywords if k.arg == "root_dir"), ast.Constant("."))
            directories = self._evaluate(root if is_function else receiver)
            depth = {"**" if name == "rglob" else "."}
            return _join_values([directories, depth, self._evaluate(call.args[0])], "/")
        if name == "with_suffix" and call.args:
            stems = {re.sub(r"\.\w+$", "", value) for value in self._evaluate(receiver)}
            return _join_values([stems, self._evaluate(call.args[0])], "")
        return {UNKNOWN}


def _is_module_loader(call: ast.Call) -> bool:
    """Return whether ``call`` is `import_module`, or a transformed ``%run`` or ``%load``."""
    name, first = _get_call_name(call), getattr(call.args[0], "value", None)
    return name == "import_module" or (name == "run_line_magic" and first in ("run", "load"))
