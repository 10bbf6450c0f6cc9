"""Resolves a ban's dotted name to the functions that it covers."""

import inspect
import pkgutil
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

COURSE_PACKAGE = "missingkit.course"  # the grader's own code is never banned


class Target(NamedTuple):
    """A function to guard. A method is banned only on `owner`, a class or an object."""

    function: Any
    owner: Any = None

    def applies_to(self, args: tuple[Any, ...]) -> bool:
        if self.owner is None or not args or args[0] is self.owner:
            return True
        return isinstance(self.owner, type) and isinstance(args[0], self.owner)


def resolve_ban(name: str) -> list[Target]:
    """Return the functions that ``name`` covers. Raise ValueError if it cannot be banned."""
    try:
        resolved = pkgutil.resolve_name(name)
        parent = pkgutil.resolve_name(name.rpartition(".")[0] or name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot ban {name}: there is no such function or module.") from error
    if isinstance(resolved, ModuleType):
        return list(_iter_package_targets(resolved))
    function = _unwrap_function(resolved)
    if isinstance(resolved, MethodType):
        targets = [Target(function, resolved.__self__)]
    elif isinstance(parent, type):
        is_static = isinstance(inspect.getattr_static(parent, name.split(".")[-1]), staticmethod)
        targets = [Target(function, None if is_static else parent)]
    elif inspect.isroutine(resolved) or function or isinstance(resolved, np.ufunc):
        targets = [Target(function or (resolved if isinstance(parent, ModuleType) else None))]
    else:
        targets = _list_method_targets(resolved)
    if not targets or targets[0].function is None:
        raise ValueError(f"Cannot ban {name}: it is a compiled class or one of its methods.")
    return targets


def _unwrap_function(function: Any) -> FunctionType | None:
    """Return the outermost Python function in a method, a property or a compiled wrapper."""
    if isinstance(function, property):
        function = function.fget
    if isinstance(function, (MethodType, classmethod, staticmethod)):
        function = function.__func__
    if callable(function) and not isinstance(function, (type, FunctionType)):
        function = getattr(function, "__wrapped__", None)
    return function if isinstance(function, FunctionType) else None


def _iter_methods(cls: type) -> Iterator[FunctionType]:
    for name, member in vars(cls).items():
        is_public = name[0] != "_" or name in ("__init__", "__call__")
        if is_public and (function := _unwrap_function(member)):
            yield function


def _list_method_targets(owner: Any) -> list[Target]:
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    return [Target(method, owner) for cls in classes for method in _iter_methods(cls)]


def _is_in_package(module: str | None, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def list_loaded_modules(package: str) -> list[ModuleType]:
    """Return the modules of ``package`` that have been imported."""
    return _find_modules(package, len(sys.modules))


@lru_cache(maxsize=64)
def _find_modules(package: str, module_count: int) -> list[ModuleType]:
    names = [name for name in list(sys.modules) if name.startswith(package)]  # a fast prefilter
    names = [name for name in names if _is_in_package(name, package)]
    return [sys.modules[name] for name in names if not _is_in_package(name, COURSE_PACKAGE)]


def _iter_package_targets(package: ModuleType) -> Iterator[Target]:
    """Yield the public functions and methods that ``package`` exports or its modules define."""
    root_package = package.__name__.partition(".")[0]
    for module in list_loaded_modules(package.__name__):
        for name, member in list(vars(module).items()):
            # A package's test runner inspects its caller's frame, which a guard would displace.
            if name[0] == "_" or name in ("test", "PytestTester") or not callable(member):
                continue
            origin = getattr(member, "__module__", None)
            is_exported = module is package and (
                origin is None or _is_in_package(origin, root_package)
            )
            if not is_exported and not _is_in_package(origin, package.__name__):
                continue
            if function := _unwrap_function(member):
                yield Target(function)
            elif isinstance(member, (BuiltinFunctionType, np.ufunc)):
                yield Target(member)
            elif isinstance(member, type):
                yield from map(Target, _iter_methods(member))
            elif is_exported:  # such as scipy.stats.norm
                yield from _list_method_targets(member)
