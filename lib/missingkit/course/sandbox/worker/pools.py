"""Worker pools that need no named semaphore or signal, both of which the sandbox denies."""

import concurrent.futures
import multiprocessing
import multiprocessing.context
import multiprocessing.pool
import multiprocessing.queues
import threading
from functools import partialmethod
from typing import Any


class ThreadContext(multiprocessing.context.BaseContext):
    """A multiprocessing context whose locks work between threads only."""

    def Lock(self) -> Any:
        return threading.Lock()


class SerialExecutor(concurrent.futures.ThreadPoolExecutor):
    """Takes the arguments of ``ProcessPoolExecutor``."""

    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: Any = None,
        initargs: Any = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        super().__init__(1, initializer=initializer, initargs=initargs)


def create_serial_pool(
    processes: Any = None, initializer: Any = None, initargs: Any = (), maxtasksperchild: Any = None
) -> multiprocessing.pool.ThreadPool:
    """Take the arguments of ``multiprocessing.Pool``, and return a pool of one thread."""
    return multiprocessing.pool.ThreadPool(1, initializer, initargs)


def replace_pools() -> None:
    """Make ``ThreadPool`` work, and run each process pool's tasks in order on one thread."""
    init_thread_pool = partialmethod(multiprocessing.pool.Pool.__init__, context=ThreadContext())

    for owner, name, replacement in [
        (multiprocessing.pool.ThreadPool, "__init__", init_thread_pool),
        (multiprocessing.context.BaseContext, "Pool", staticmethod(create_serial_pool)),
        (multiprocessing, "Pool", create_serial_pool),
        (concurrent.futures, "ProcessPoolExecutor", SerialExecutor),
    ]:
        setattr(owner, name, replacement)
