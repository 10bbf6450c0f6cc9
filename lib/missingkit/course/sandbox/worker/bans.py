"""Prevents a student's code from calling banned functions.

A Python function's code object is replaced with a guard, which covers every alias. A compiled
function is immutable, so its aliases are rebound. Libraries may still call both.
"""

import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from itertools import takewhile
from types import CodeType, FrameType, FunctionType
from typing import Any

from missingkit._utils.resources import PACKAGE
from missingkit.course.sandbox.errors import Banned
from missingkit.course.sandbox.worker.aliases import patch_attribute, rebind_aliases
from missingkit.course.sandbox.worker.ban_targets import Target, list_loaded_modules, resolve_ban

RESUMABLE_FLAGS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

type CallSite = tuple[CodeType, int, str]  # code, instruction offset, and the ban that it violated


class Guard:
    """Wraps one function, and raises `Banned` if the student's code calls it."""

    def __init__(self, bans: BanEnforcer, function: Any) -> None:
        self._bans, self._original = bans, function
        self.rules: list[tuple[str, Target]] = []
        self.code: CodeType | None = None
        if isinstance(function, FunctionType):
            code = function.__code__
            self._original = FunctionType(
                code, function.__globals__, None, function.__defaults__, function.__closure__
            )
            self._original.__kwdefaults__ = function.__kwdefaults__
            trampoline = _compile_trampoline(len(code.co_freevars))
            hook = self._call_from_trampoline
            constants = tuple(hook if c == "guard" else c for c in trampoline.co_consts)
            self.code = trampoline.replace(co_consts=constants)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._check_and_call(sys._getframe(1), args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def _call_from_trampoline(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._check_and_call(sys._getframe(1).f_back, args, kwargs)

    def _check_and_call(self, caller: FrameType | None, args: tuple, kwargs: dict) -> Any:
        bans = self._bans
        if caller and bans.is_student_frame(caller):
            for name, target in self.rules:
                site = (caller.f_code, caller.f_lasti, name)
                is_banned = name in bans.active and target.applies_to(args)
                if is_banned and site not in bans.allowed_sites:
                    error = Banned(name)
                    bans.violation = bans.violation or (error, site)
                    raise error
        return self._original(*args, **kwargs)


def _replace_code(function: FunctionType, code: CodeType) -> None:
    if (function.__code__.co_flags ^ code.co_flags) & RESUMABLE_FLAGS:
        # Python warns when a generator function becomes an ordinary one.
        with warnings.catch_warnings(action="ignore"):
            function.__code__ = code
    else:
        function.__code__ = code


@cache
def _compile_trampoline(closure_size: int) -> CodeType:
    """Return code with ``closure_size`` free variables that calls the constant "guard"."""
    free_variables = "".join(f"v{i}, " for i in range(closure_size))
    scope: dict[str, Callable[..., FunctionType]] = {}
    exec(
        f"def outer({free_variables}):\n"
        "    def trampoline(*args, **kwargs):\n"
        "        guard = 'guard'\n"
        "        return guard(args, kwargs)\n"
        f"        ({free_variables})\n"
        "    return trampoline",
        scope,
    )
    return scope["outer"](*range(closure_size)).__code__


class BanEnforcer:
    """A kernel's guards. Each is created once, and installed only while a batch bans it."""

    def __init__(self, namespace: dict[str, Any], work_directory: str) -> None:
        self.namespace, self.work_directory = namespace, work_directory
        self.active: list[str] = []
        self.violation: tuple[Banned, CallSite] | None = None  # recorded, as the code may catch it
        self.allowed_sites: set[CallSite] = set()
        self._guards: dict[Any, Guard] = {}
        self._guards_by_ban: dict[str, dict[Any, Guard]] = {}
        self._module_counts: dict[str, int] = {}

    def is_student_frame(self, frame: FrameType) -> bool:
        """Return True if ``frame`` runs the student's code, or is the grader's direct call."""
        module, file = frame.f_globals.get("__name__"), frame.f_globals.get("__file__")
        return (
            frame.f_globals is self.namespace
            or module in (None, f"{__package__}.calls")
            or self._is_submitted_file(str(file))
        )

    def _is_submitted_file(self, path: str) -> bool:
        """Return True for a module under ``self.work_directory`` outside any installation."""
        installations = (sys.prefix + os.sep, sys.base_prefix + os.sep, str(PACKAGE))
        return path.startswith(self.work_directory + os.sep) and not path.startswith(installations)

    def needs_retry(self) -> bool:
        """Raise if the last call violated a ban. Return True if it needs new guards and a retry."""
        if self.violation:
            error, site = self.violation
            frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
            inner_frames = takewhile(lambda code: code is not site[0], reversed(frames))
            # Cython code shows in a traceback but not on the stack. So rng.choice, which uses
            # np.unique, can be identified as the caller only here.
            if not any(code.co_filename.endswith(".pyx") for code in inner_frames):
                raise Banned(error.name)
            self.allowed_sites.add(site)
            return True
        # The call may have imported more of a banned package, which was not guarded.
        return any(map(self._is_stale, self.active))

    def _is_stale(self, name: str) -> bool:
        return self._module_counts.get(name) != len(list_loaded_modules(name))

    def install_guards(self, names: list[str], cleanup: ExitStack) -> None:
        """Enforce the bans in ``names`` until ``cleanup`` closes."""
        guards: dict[Any, Guard] = {}
        for name in names:
            if self._is_stale(name):
                self._create_guards(name)
            guards |= self._guards_by_ban[name]
        self.active, self.violation = names, None
        cleanup.callback(setattr, self, "active", [])

        compiled = {}
        for function, guard in guards.items():
            if guard.code:
                cleanup.callback(_replace_code, function, function.__code__)
                _replace_code(function, guard.code)
            else:
                compiled[id(function)] = guard
        rebind_aliases(cleanup, self.namespace, compiled)
        for package in {name.partition(".")[0] for name in names} if compiled else ():
            for module in list_loaded_modules(package):
                public = {} if "._" in module.__name__ else vars(module)
                for name, member in list(public.items()):
                    if id(member) in compiled:
                        patch_attribute(cleanup, module, name, compiled[id(member)])

    def _create_guards(self, name: str) -> None:
        try:
            targets = resolve_ban(name)
        except Exception as error:  # the grader resolves the ban again to attribute the error
            raise Banned(name) from error
        if any(getattr(t.function, "__globals__", None) is self.namespace for t in targets):
            raise Banned(name)  # the notebook has replaced the banned function
        guards = self._guards_by_ban.setdefault(name, {})
        for target in targets:
            if target.function not in self._guards:
                self._guards[target.function] = Guard(self, target.function)
            guard = guards[target.function] = self._guards[target.function]
            guard.rules.append((name, target))
        self._module_counts[name] = len(list_loaded_modules(name))
