"""Interrupts Python code that runs for too long in this process."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from missingkit.course.sandbox.errors import create_timeout_error

POLL_INTERVAL = 0.2  # seconds
WALL_TIMEOUT_FACTOR = 5  # code that sleeps, or waits for a processor, gets this much longer


class TimeoutInterrupt(BaseException):
    """Raised in a thread that exceeds its timeout. ``except Exception`` does not catch it."""


def interrupt_thread(thread_id: int) -> None:
    """Raise `TimeoutInterrupt` in a thread, when it next runs Python code."""
    arguments = ctypes.c_ulong(thread_id), ctypes.py_object(TimeoutInterrupt)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)


@contextmanager
def limit_time(timeout_seconds: float) -> Iterator[None]:
    """Raise `TimedOut` if the block uses over ``timeout_seconds`` of both CPU and wall time."""
    thread_id, finished = threading.get_ident(), threading.Event()
    wall_start, cpu_start = time.monotonic(), time.process_time()

    def poll_clocks() -> None:
        while not finished.wait(POLL_INTERVAL):
            wall, cpu = time.monotonic() - wall_start, time.process_time() - cpu_start
            if max(min(wall, cpu), wall / WALL_TIMEOUT_FACTOR) > timeout_seconds:
                interrupt_thread(thread_id)

    poller = threading.Thread(target=poll_clocks, daemon=True)
    poller.start()
    try:
        try:
            yield
        finally:
            finished.set()
            poller.join()
    except TimeoutInterrupt:
        raise create_timeout_error(timeout_seconds) from None
