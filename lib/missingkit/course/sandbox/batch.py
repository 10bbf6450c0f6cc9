"""The grader's side of the call protocol: encodes arguments, decodes results, runs callbacks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from missingkit.course.sandbox.errors import Banned, Crashed, KernelError, NotSerializable
from missingkit.course.sandbox.serialization import Variable, decode, encode, list_generators
from missingkit.course.sandbox.worker.ban_targets import resolve_ban

type Handlers = Mapping[str, Callable[..., object]]  # by the kind of message


class Call(NamedTuple):
    """The arguments of one call.

    Parameters
    ----------
    args : sequence, optional
        Positional arguments.
    kwargs : mapping, optional
        Keyword arguments.
    seed : int, optional
        Seeds all randomness that the code leaves unseeded. Defaults to the call's index.

    Examples
    --------
    >>> from missingkit.course.sandbox import Call, LocalKernel
    >>> LocalKernel({"f": round}).call_many("f", [Call([1.26], {"ndigits": 1})])[0].value
    1.3
    """

    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] | None = None
    seed: int | None = None


class Reply(NamedTuple):
    """The result of one call.

    Attributes
    ----------
    value : object
        The return value.
    changed : tuple of int or str
        The indices and keywords of the arguments that the call mutated.

    Examples
    --------
    >>> from missingkit.course.sandbox import Call, LocalKernel
    >>> LocalKernel({"pop": list.pop}).call_many("pop", [Call([[1, 2]])])
    [Reply(value=2, changed=(0,))]
    """

    value: Any
    changed: tuple[int | str, ...]


class BaseKernel(ABC):
    """The interface that `Kernel` and `LocalKernel` share."""

    def call(
        self,
        name: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        bans: Iterable[str] = (),
        timeout_seconds: float | None = None,
    ) -> Any:
        """Call a function once.

        Parameters
        ----------
        name : str
            A name in the student's namespace, or ``"module:function"`` for an installed function.
        args : sequence, optional
            Positional arguments. The function receives copies.
        kwargs : mapping, optional
            Keyword arguments.
        seed : int, default 0
            Seeds all randomness that the code leaves unseeded.
        bans : iterable of str, optional
            Dotted names of the functions or modules that the student's code may not call.
        timeout_seconds : float, optional
            Defaults to ``Limits.seconds``.

        Returns
        -------
        object
            A copy of the return value.

        Raises
        ------
        KernelError
            If the call fails.

        Examples
        --------
        >>> from missingkit.course.sandbox import LocalKernel
        >>> LocalKernel({"double": lambda x: 2 * x}).call("double", [4])
        8
        """
        calls = [Call(args, kwargs, seed)]
        return self.call_many(name, calls, bans=bans, timeout_seconds=timeout_seconds)[0].value

    def call_many(
        self,
        name: str,
        calls: Iterable[Call],
        *,
        bans: Iterable[str] = (),
        timeout_seconds: float | None = None,
    ) -> list[Reply]:
        """Call a function many times in one round trip.

        Parameters
        ----------
        name : str
            A name in the student's namespace, or ``"module:function"`` for an installed function.
        calls : iterable of Call
            The arguments of each call. A function among them runs in the grader, as a callback.
        bans : iterable of str, optional
            Dotted names of the functions or modules that the student's code may not call.
        timeout_seconds : float, optional
            For the whole batch. Defaults to ``Limits.seconds``.

        Returns
        -------
        list of Reply
            One for each call.

        Raises
        ------
        KernelError
            If any call fails.

        Examples
        --------
        >>> from missingkit.course.sandbox import Call, LocalKernel
        >>> kernel = LocalKernel({"double": lambda x: 2 * x})
        >>> [reply.value for reply in kernel.call_many("double", [Call([1]), Call([2])])]
        [2, 4]
        """
        batch = Batch(name, calls, list(bans))
        try:
            self._run_batch(batch, timeout_seconds)
            if len(batch.replies) < len(batch.calls):
                raise Crashed("Your code interfered with the grader.")
        except KernelError as error:
            error.index, error.callback_error = len(batch.replies), batch.callback_error
            if isinstance(error, Banned) and error.name in batch.bans and not batch.has_guards:
                resolve_ban(error.name)  # raises ValueError if the ban itself is invalid
            raise
        return batch.replies

    def read(self, name: str) -> Any:
        """Read one of the student's variables.

        Parameters
        ----------
        name : str
            The variable's name.

        Returns
        -------
        object
            A copy of its value.

        Examples
        --------
        >>> from missingkit.course.sandbox import LocalKernel
        >>> LocalKernel({"mechanism": "MAR"}).read("mechanism")
        'MAR'
        """
        return self.call(f"{__package__}.worker.calls:return_argument", [Variable(name)])

    @abstractmethod
    def _run_batch(self, batch: Batch, timeout_seconds: float | None) -> None: ...


class Batch:
    """Encodes calls, and collects their replies. An argument used many times is sent once."""

    def __init__(self, name: str, calls: Iterable[Call], bans: list[str]) -> None:
        self.functions: list[Callable[..., Any]] = []  # the callbacks
        self.arguments: list[Any] = []
        self.replies: list[Reply] = []
        self.bans, self.has_guards = bans, False
        self.callback_error: Exception | None = None
        self._indices: dict[int, tuple[int, Any]] = {}
        self.calls: list[tuple[list[int], dict[str, int], int]] = []  # indices into `arguments`
        for index, (args, kwargs, seed) in enumerate(calls):
            positional = [self._add_argument(value) for value in args]
            keywords = {key: self._add_argument(value) for key, value in (kwargs or {}).items()}
            self.calls.append((positional, keywords, index if seed is None else int(seed)))
        self.request: tuple[Any, ...] = (name, self.arguments, self.calls, bans)
        self.handlers: Handlers = {"guarded": self.confirm_guards, "result": self.add_result}

    def _add_argument(self, value: Any) -> int:
        if id(value) not in self._indices:
            self._indices[id(value)] = len(self.arguments), value  # keeps the id in use
            try:
                self.arguments.append(encode(value, self._encode_reference))
            except NotSerializable as error:
                raise TypeError(f"A {type(value).__name__} cannot be sent to a kernel.") from error
        return self._indices[id(value)][0]

    def _encode_reference(self, value: Any) -> Any:
        if isinstance(value, Variable):
            return ["variable", value.name]
        if callable(value):
            self.functions.append(value)
            return ["function", len(self.functions) - 1]
        return None

    def confirm_guards(self) -> None:
        """Record that the kernel has installed the guards for ``self.bans``."""
        self.has_guards = True

    def add_result(self, value: Any, changed: list[int | str]) -> None:
        """Decode and store the reply to the next call."""
        args, kwargs, _ = self.calls[len(self.replies)]
        keys = tuple(key for key in [*range(len(args)), *kwargs] if key in changed)
        self.replies.append(Reply(decode(value), keys))

    def run_callback(self, index: int, arguments: Any) -> list[Any]:
        """Run callback ``index`` for the kernel. Of an exception, only the type is sent back."""
        try:
            args, kwargs = decode(arguments, {"function": self.functions.__getitem__})
            value = self.functions[index](*args, **kwargs)
            generators = list_generators(args, kwargs)
            return ["return", encode((value, generators), self._encode_reference)]
        except Exception as error:
            self.callback_error = error
            return ["raise", type(error).__name__]
