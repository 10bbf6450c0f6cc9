"""Temporarily replaces a function under every alias in a notebook's namespace."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from types import FunctionType
from typing import Any

MAX_LENGTH = 2000  # longer containers are assumed to hold data, and are not searched
MAX_DEPTH = 4


def patch_attribute(cleanup: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set an attribute until ``cleanup`` closes."""
    cleanup.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def rebind_aliases(
    cleanup: ExitStack, namespace: dict[str, Any], replacements: Mapping[int, Any]
) -> None:
    """Replace each object in ``namespace`` whose id is a key of ``replacements``.

    It searches variables, containers, partials, and the defaults, closures and attributes of the
    notebook's functions, classes and objects. Closing ``cleanup`` restores the originals.
    """
    visited = {id(namespace)}

    def rebind_items(container: Any, keys: Iterable[Any], depth: int) -> None:
        for key in list(keys):
            original = container[key]
            if (value := replace_value(original, depth + 1)) is not original:
                cleanup.callback(container.__setitem__, key, original)
                container[key] = value

    def replace_value(original: Any, depth: int) -> Any:
        kind = type(original)
        if id(original) in replacements:
            return replacements[id(original)]
        if depth > MAX_DEPTH or (kind in (dict, list, tuple) and len(original) > MAX_LENGTH):
            return original
        if kind is tuple:
            items = tuple(replace_value(item, depth + 1) for item in original)
            return original if all(a is b for a, b in zip(items, original, strict=True)) else items
        if kind is partial and id(original.func) in replacements:
            return partial(replacements[id(original.func)], *original.args, **original.keywords)
        if id(original) in visited:
            return original
        visited.add(id(original))
        if kind in (dict, list):
            rebind_items(original, original if kind is dict else range(len(original)), depth)
        elif kind is FunctionType and original.__globals__ is namespace:
            rebind_attributes(original, ["__defaults__", "__kwdefaults__"], depth)
            for cell in original.__closure__ or ():
                rebind_attributes(cell, ["cell_contents"], depth)
        elif (original if kind is type else kind).__module__ == "__main__":
            rebind_attributes(original, list(getattr(original, "__dict__", ())), depth)
        return original

    def rebind_attributes(owner: Any, names: list[str], depth: int) -> None:
        for name in names:
            try:
                original = getattr(owner, name)
                if (value := replace_value(original, depth + 1)) is not original:
                    setattr(owner, name, value)
                    cleanup.callback(setattr, owner, name, original)
            except AttributeError, ValueError:
                continue  # an empty cell, or a frozen object

    if replacements:
        rebind_items(namespace, [name for name in namespace if not name.startswith("__")], 0)
