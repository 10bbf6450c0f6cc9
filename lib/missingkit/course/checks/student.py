"""The ``student`` argument of a check: a proxy for the names in a student's kernel."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from missingkit.course.checks.failure import StanError, require
from missingkit.course.checks.questions import Question
from missingkit.course.checks.stan import StanProgram
from missingkit.course.errors import CourseError
from missingkit.course.sandbox import Call, Raised, Reply, Rng

MAX_STAN_CHARACTERS = 100_000


class Student:
    """A proxy: ``student.f(x)`` calls the student's ``f``, and ``student["x"]`` reads ``x``.

    Every check receives one as its first argument.

    Parameters
    ----------
    kernel : Kernel or LocalKernel
        The kernel that has run the student's code.
    clean_kernel : callable, optional
        Returns a kernel that has run no student's code, for Stan programs. Defaults to ``kernel``.
    question : Question, optional
        Supplies the bans and the timeout.
    seed : int, default 0
        Seeds the generators that the student's functions receive.

    Examples
    --------
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> student = Student(LocalKernel({"m": 5, "double": lambda x: 2 * x}))
    >>> student.double(student["m"])
    10
    """

    def __init__(
        self,
        kernel: Any,
        clean_kernel: Callable[[], Any] | None = None,
        question: Question | None = None,
        seed: int = 0,
    ) -> None:
        self._kernel, self._clean_kernel = kernel, clean_kernel or (lambda: kernel)
        self._question = question or Question("", "")
        self._rng = np.random.default_rng(seed)
        self._results: list[Any] = []  # everything that the kernels returned, in order

    def __getitem__(self, name: str | tuple[str, str]) -> Any:
        if isinstance(name, tuple):  # an entry of a dict
            name, key = name
            entries = self[name]
            require(isinstance(entries, dict), f"`{name}` must be a dict.")
            require(key in entries, f'`{name}` has no key "{key}".')
            return entries[key]
        self._results.append(value := self._kernel.read(name))
        return value

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__"):
            raise AttributeError(name)
        return Function(partial(self._call, name), self._draw_seed)

    def stan(self, name: str, data: dict[str, Any]) -> StanProgram:
        """Compile a Stan program that the student stores in a string.

        Parameters
        ----------
        name : str
            The variable that holds the program.
        data : dict
            The values for its ``data`` block.

        Returns
        -------
        StanProgram
            The program, which runs in a kernel that has run no student's Python.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
        >>> program = Student(LocalKernel({"code": code})).stan("code", {})
        >>> program.parameters
        {'rate': 1}
        """
        code = self[name]
        require(isinstance(code, str), f"`{name}` should be a string that holds a Stan program.")
        require(len(code) <= MAX_STAN_CHARACTERS, "Your Stan program is far too long.")

        def call_runner(function: str, *args: Any, **kwargs: Any) -> Any:
            target, timeout = f"{__package__}.stan_runner:{function}", self._question.seconds
            kernel = self._clean_kernel()
            try:
                value = kernel.call(target, (code, data, *args), kwargs, timeout_seconds=timeout)
            except Raised as error:
                raise StanError(error.evalue) from None
            self._results.append(value)
            return value

        return StanProgram(call_runner, self._draw_seed())

    def _call(self, name: str, calls: list[Call]) -> list[Reply]:
        bans, timeout = self._question.bans, self._question.seconds
        try:
            replies = self._kernel.call_many(name, calls, bans=bans, timeout_seconds=timeout)
        except ValueError as error:  # a ban that does not resolve
            message = f"The checks of question {self._question.id!r} are faulty: {error}"
            raise CourseError(message) from None
        self._results += [reply.value for reply in replies]
        return replies

    def _draw_seed(self) -> int:
        return int(self._rng.integers(2**31))


class Function:
    """A proxy for a student's function. Each call receives its own copies of the arguments.

    A generator among the arguments is replaced with a new one, which reveals nothing about the
    check's inputs. ``student.name`` creates one.

    Parameters
    ----------
    run_calls : callable
        Runs a list of `Call` in the kernel, and returns the replies.
    draw_seed : callable
        Returns the next seed.

    Examples
    --------
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> Student(LocalKernel({"double": lambda x: 2 * x})).double(4)
    8
    """

    def __init__(self, run_calls: Callable[..., list[Reply]], draw_seed: Callable[[], int]) -> None:
        self._run_calls, self.draw_seed = run_calls, draw_seed

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(1, args, kwargs)[0].value

    def repeat(self, times: int, /, *args: Any, **kwargs: Any) -> list[Any]:
        """Call the function many times in one round trip, each time with a new generator.

        Parameters
        ----------
        times : int
            The number of calls.
        *args, **kwargs
            The function's arguments.

        Returns
        -------
        list
            The result of each call.

        Examples
        --------
        >>> import numpy as np
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> student = Student(LocalKernel({"draw": lambda rng: rng.normal()}))
        >>> len(set(student.draw.repeat(100, np.random.default_rng(1))))
        100
        """
        return [reply.value for reply in self._call(times, args, kwargs)]

    def changes_input(self, /, *args: Any, **kwargs: Any) -> bool:
        """Call the function, and test whether it mutates its arguments.

        Parameters
        ----------
        *args, **kwargs
            The function's arguments.

        Returns
        -------
        bool
            True if any argument was modified in place.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> student = Student(LocalKernel({"in_place": list.sort, "copying": sorted}))
        >>> student.in_place.changes_input([2, 1]), student.copying.changes_input([2, 1])
        (True, False)
        """
        return bool(self._call(1, args, kwargs)[0].changed)

    def call_with_seeds(self, rng_seed: int, global_seed: int, args: tuple, kwargs: dict) -> Any:
        """Call the function once, with explicit seeds.

        Parameters
        ----------
        rng_seed : int
            Seeds the generators among the arguments.
        global_seed : int
            Seeds all other randomness.
        args : tuple
            Positional arguments.
        kwargs : dict
            Keyword arguments.

        Returns
        -------
        object
            The function's result.

        Examples
        --------
        >>> import numpy as np
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> student = Student(LocalKernel({"draw": lambda rng: round(rng.random(), 3)}))
        >>> student.draw.call_with_seeds(1, 0, (np.random.default_rng(),), {})
        0.512
        """
        arguments = _replace_generators(args, kwargs, count(rng_seed).__next__)
        return self._run_calls([Call(*arguments, global_seed)])[0].value

    def _call(self, times: int, args: tuple, kwargs: dict[str, Any]) -> list[Reply]:
        calls = [
            Call(*_replace_generators(args, kwargs, self.draw_seed), self.draw_seed())
            for _ in range(times)
        ]
        return self._run_calls(calls)


def _replace_generators(args: tuple, kwargs: dict, draw_seed: Callable) -> tuple[tuple, dict]:
    """Replace each generator with a new one, which reveals nothing about the check's inputs."""

    def replace_value(value: Any) -> Any:
        return Rng(draw_seed()) if isinstance(value, np.random.Generator) else value

    return tuple(map(replace_value, args)), {key: replace_value(v) for key, v in kwargs.items()}
