"""Calls a student's function for the grader, on its own copies of the arguments."""

import builtins
import pkgutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import LazyImportType
from typing import Any

import numpy as np
import pandas as pd

from missingkit.course.sandbox.errors import NotSerializable, Undefined
from missingkit.course.sandbox.serialization import decode, encode, list_generators
from missingkit.course.sandbox.worker.bans import BanEnforcer
from missingkit.course.sandbox.worker.connection import Connection
from missingkit.course.sandbox.worker.seeding import seed_global_state

UNCOMPARED_TAGS = ("rng", "generator", "function", "variable")


def return_argument(value: Any) -> Any:
    return value


class CallbackProxy:
    """Forwards calls to a function in the grader, whose code never enters the kernel."""

    def __init__(self, executor: CallExecutor, index: int) -> None:
        self.executor, self.index = executor, index
        self.__name__ = "function"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = encode((args, kwargs), _encode_proxy)
        kind, payload = self.executor.connection.request("callback", self.index, arguments)
        if kind == "raise":
            error = getattr(builtins, payload, RuntimeError)
            raise error(f"{self.__name__} cannot work with the arguments that it was given")
        value, advanced = self.executor.decode(payload)
        for local_rng, remote_rng in zip(list_generators(args, kwargs), advanced, strict=False):
            if type(local_rng.bit_generator) is np.random.PCG64:
                local_rng.bit_generator.state = remote_rng.bit_generator.state
        return value

    def __deepcopy__(self, memo: object) -> CallbackProxy:
        return self


def _encode_proxy(value: Any) -> Any:
    return ["function", value.index] if isinstance(value, CallbackProxy) else None


class CallExecutor:
    def __init__(
        self, connection: Connection, namespace: dict[str, Any], work_directory: str
    ) -> None:
        self.connection, self.namespace = connection, namespace
        self.bans = BanEnforcer(namespace, work_directory)

    def decode(self, encoded: Any) -> Any:
        builders: dict = {"function": partial(CallbackProxy, self), "variable": self._resolve_name}
        try:
            return decode(encoded, builders)
        except NotSerializable as error:
            raise error.__cause__ or error from None  # the grader's encoding is valid

    def run_batch(self, name: str, arguments: list[Any], calls: list[Any], bans: list[str]) -> None:
        """Make each call and send its result. ``calls`` holds indices into ``arguments``."""
        with ExitStack() as cleanup:
            self.bans.install_guards(bans, cleanup)
            self.connection.send("guarded")
            function = pkgutil.resolve_name(name) if ":" in name else self._resolve_name(name)
            if not callable(function):
                raise Undefined(f"{name} should be a function, but is a {type(function).__name__}.")
            prepared = [Argument(encoded, self.decode) for encoded in arguments]
            for indices, keywords, seed in calls:
                inputs = {key: prepared[i] for key, i in [*enumerate(indices), *keywords.items()]}
                while (result := self._call_once(function, inputs, seed)) is None:
                    cleanup.close()
                    self.bans.install_guards(bans, cleanup)
                self.connection.send("result", *result)

    def _call_once(self, function: Any, inputs: dict[Any, Argument], seed: int) -> list[Any] | None:
        """Return the encoded value and the mutated keys, or None if the call needs a retry."""
        copies = {key: argument.create_copy() for key, argument in inputs.items()}
        args = [value for key, value in copies.items() if isinstance(key, int)]
        kwargs = {key: value for key, value in copies.items() if isinstance(key, str)}
        seed_global_state(seed)
        try:
            self.connection.is_interruptible = True
            value = function(*args, **kwargs)
        except Exception:
            if not self.bans.violation:
                raise
        finally:
            self.connection.is_interruptible = False
        if self.bans.needs_retry():
            return None
        return [encode(value), [key for key in inputs if inputs[key].is_mutated(copies[key])]]

    def _resolve_name(self, name: str) -> Any:
        if name not in self.namespace:
            raise Undefined(f"Your notebook does not define {name}. Does its cell run?")
        value = self.namespace[name]
        return value.resolve() if isinstance(value, LazyImportType) else value


class Argument:
    """Gives each call its own copy of an argument, and detects whether the call mutated it."""

    def __init__(self, encoded: Any, decode: Callable[[Any], Any]) -> None:
        self._encoded, self._decode = encoded, decode
        self._tag = encoded[0] if isinstance(encoded, list) else None
        self._cached: Any = None  # copying a DataFrame is several times faster than decoding it

    def create_copy(self) -> Any:
        if self._cached is not None:
            return self._cached.copy()
        value = self._decode(self._encoded)
        # Copies of an object column would share its mutable elements.
        if self._tag in ("frame", "series") and np.dtype(object) not in _list_dtypes(value):
            self._cached = value.copy()
        return value

    def is_mutated(self, value: Any) -> bool:
        if self._tag is None or self._tag in UNCOMPARED_TAGS:
            return False
        if self._cached is not None:
            return not self._cached.equals(value) or _list_names(self._cached) != _list_names(value)
        try:
            return not _is_equal(self._encoded, encode(value, _encode_function))
        except NotSerializable:
            return True


def _list_dtypes(data: Any) -> list[Any]:
    return list(data.dtypes) if isinstance(data, pd.DataFrame) else [data.dtype]


def _list_names(data: Any) -> list[Any]:
    name = data.name if isinstance(data, pd.Series) else None
    return [name, *(axis.names for axis in data.axes)]


def _encode_function(value: Any) -> Any:
    return ["function"] if callable(value) else None


def _is_equal(before: Any, after: Any) -> bool:
    """Compare encoded values. NaN equals NaN, and a generator's state is ignored."""
    if before == after:
        return True
    if not (isinstance(before, list) and isinstance(after, list)):
        return before != before and after != after
    if before[0] in UNCOMPARED_TAGS:
        return True
    if before[0] == after[0] and before[0] in ("set", "frozenset"):
        return sorted(map(repr, before)) == sorted(map(repr, after))
    return len(before) == len(after) and all(map(_is_equal, before, after, strict=True))
