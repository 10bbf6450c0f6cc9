"""The kernel's end of the channel, and its handling of interrupts."""

import os
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from missingkit.course.sandbox.channel import Channel, encode_message
from missingkit.course.sandbox.errors import KernelError

CELL_PREFIX = "Cell "  # of a cell's file name in a traceback


class Connection:
    """A thread-safe channel to the grader. An interrupt never splits a message."""

    def __init__(self) -> None:
        self.channel: Channel
        self.is_interruptible = False
        self._owner_thread: int | None = None
        self._lock = threading.RLock()
        self._pid = 0

    def connect(self, incoming: int, outgoing: int) -> None:
        for descriptor in (incoming, outgoing):
            os.set_inheritable(descriptor, False)
        self.channel = Channel(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))
        self._pid = os.getpid()

    @property
    def is_kernel(self) -> bool:
        """False in a process that the student's code has forked."""
        return os.getpid() == self._pid

    def send(self, *message: Any) -> None:
        if self.is_kernel:
            line = encode_message(*message)
            with self._acquire_channel():
                self.channel.write(line)

    def request(self, *message: Any) -> list[Any]:
        if not self.is_kernel:
            raise RuntimeError("this function cannot be called from another process")
        with self._acquire_channel():
            self.send(*message)
            return self.channel.receive()

    def on_interrupt(self, *signal: object) -> None:
        if self.is_interruptible and self._owner_thread != threading.get_ident():
            raise KeyboardInterrupt

    @contextmanager
    def _acquire_channel(self) -> Iterator[None]:
        with self._lock:
            previous_owner, self._owner_thread = self._owner_thread, threading.get_ident()
            try:
                yield
            finally:
                self._owner_thread = previous_owner


def serialize_error(error: BaseException, namespace: dict[str, Any]) -> list[str]:
    """Return the fields that `deserialize_error` reads, with only the frames of ``namespace``."""
    if isinstance(error, KernelError):
        return [error.kind, error.args[0]]
    if isinstance(error, MemoryError):
        return ["memory", "Your code ran out of memory."]
    frames = traceback.walk_tb(error.__traceback__)
    summaries = traceback.StackSummary.extract(f for f in frames if f[0].f_globals is namespace)
    lines = [f"{s.filename}, line {s.lineno}, in {s.name}\n    {s.line}"[:2000] for s in summaries]
    try:
        text = str(error)
    except Exception:
        text = ""
    if len(text) > 2000:  # a compiler's advice comes last
        text = f"{text[:1400]}\n[...]\n{text[-500:]}"
    # Use the nearest public class, such as SyntaxError for _IncompleteInputError.
    kind = next(cls.__name__ for cls in type(error).__mro__ if not cls.__name__.startswith("_"))
    return ["raised", kind, text, *lines[-20:]]
