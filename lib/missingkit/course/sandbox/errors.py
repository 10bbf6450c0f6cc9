"""The errors that a student's code can cause. Each message is addressed to the student."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from missingkit.course.errors import CourseError
from missingkit.course.io.text import remove_surrogates

type NoticeKind = Literal["denied", "missing", "machine"]


class Notice(NamedTuple):
    """An event that depends on the environment in which the code ran.

    Attributes
    ----------
    kind : {"denied", "missing", "machine"}
        An operation that the sandbox refused, an absent module or file, or a failure of the
        machine, such as a full disk.
    message : str
        The text of the error.

    Examples
    --------
    >>> from missingkit.course.sandbox import Notice
    >>> Notice("missing", "ModuleNotFoundError: No module named 'torch'").kind
    'missing'
    """

    kind: NoticeKind
    message: str


class KernelStartError(CourseError):
    """A kernel could not start with the requested confinement."""


class KernelError(Exception):
    """A cell or a call failed because of the student's code. The kernel is still usable.

    Attributes
    ----------
    kind : str
        A short name for the subclass, such as "raised" or "timeout".
    index : int
        The index of the call that failed, within its batch.
    callback_error : Exception or None
        The last exception raised by a function that was passed as an argument.

    Examples
    --------
    >>> from missingkit.course.sandbox import KernelError, LocalKernel
    >>> try:
    ...     LocalKernel({}).read("answer")
    ... except KernelError as error:
    ...     print(error.kind)
    undefined
    """

    kind = "error"
    index = 0  # of the call that failed, within its batch
    callback_error: Exception | None = None  # the last error of a function passed as an argument


class Undefined(KernelError):
    """The notebook does not define the requested name."""

    kind = "undefined"


class Raised(KernelError):
    """The student's code raised an exception. Its text may quote the call's inputs.

    Parameters
    ----------
    ename : str
        The name of the exception's class.
    evalue : str, optional
        The exception's message.
    traceback : sequence of str, optional
        The frames that are in the notebook's cells.

    Examples
    --------
    >>> from missingkit.course.sandbox import LocalKernel, Raised
    >>> try:
    ...     LocalKernel({"invert": lambda x: 1 / x}).call("invert", [0])
    ... except Raised as error:
    ...     print(error.ename)
    ZeroDivisionError
    """

    kind = "raised"

    def __init__(self, ename: str, evalue: str = "", traceback: Sequence[str] = ()) -> None:
        super().__init__(ename, evalue, traceback)
        self.ename, self.evalue, self.traceback = ename, evalue, list(traceback)

    def __str__(self) -> str:
        message = f"Your code raised {self.ename}" + (f": {self.evalue}" if self.evalue else ".")
        if not self.traceback:
            return message
        location = self.traceback[-1].partition(", line ")[2].replace(", in <module>", "", 1)
        return f"{message}\nIn your cell, at line {location}"


class TimedOut(KernelError):
    """A cell or a batch of calls exceeded its timeout.

    Examples
    --------
    >>> from missingkit.course.sandbox import TimedOut
    >>> TimedOut("Your code was stopped after 30 s.").kind
    'timeout'
    """

    kind = "timeout"


class OutOfMemory(KernelError):
    """The kernel exceeded ``Limits.memory_mb``."""

    kind = "memory"


class OverLimit(KernelError):
    """The kernel exceeded ``Limits.disk_mb`` or ``Limits.processes``."""

    kind = "limit"


class Crashed(KernelError):
    """The kernel's process exited, or sent a malformed message."""

    kind = "crashed"


class Banned(KernelError):
    """The student's code called a function that the question bans.

    Parameters
    ----------
    name : str
        The dotted name in the ban.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.sandbox import Banned, LocalKernel
    >>> try:
    ...     LocalKernel({"variance": np.var}).call("variance", [[1, 3]], bans=["numpy.var"])
    ... except Banned as error:
    ...     print(error.name)
    numpy.var
    """

    kind = "banned"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return f"Your code uses {self.name}, which this question asks you to do without."


class NotSerializable(KernelError):
    """A value has an unsupported type, or exceeds the size or nesting limit."""

    kind = "not-serializable"


def create_timeout_error(timeout_seconds: float) -> TimedOut:
    return TimedOut(f"Your code was stopped after {timeout_seconds:g} s. Does a loop never end?")


def create_memory_error(memory_mb: int) -> OutOfMemory:
    return OutOfMemory(f"Your code needed more than {memory_mb} MB of memory.")


def deserialize_error(kind: str, *details: str) -> KernelError:
    """Build the error that a kernel reported with `serialize_error`."""
    first, *rest = (remove_surrogates(text[:2000]) for text in details[:40])
    if kind == Raised.kind:
        return Raised(first[:100], rest[0], rest[1:])
    classes = {cls.kind: cls for cls in (Undefined, Banned, NotSerializable, OutOfMemory)}
    return classes[kind](first)
