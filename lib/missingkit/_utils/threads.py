"""Run independent NumPy computations on several cores. NumPy releases the GIL in its loops."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

type Mapper = Callable[..., Iterable[object]]


@cache
def _find_blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # takes milliseconds


def count_cores() -> int:
    """Return the number of cores to use. A limit such as ``OMP_NUM_THREADS`` applies."""
    limits = [pool["num_threads"] for pool in _find_blas().info()]
    return min([os.process_cpu_count() or 1, *limits])


@contextmanager
def open_thread_pool(thread_count: int) -> Iterator[Mapper]:
    """Yield a parallel ``map``. BLAS gets one thread, since its rounding depends on the count."""
    with _find_blas().limit(limits=1), ThreadPoolExecutor(thread_count) as pool:
        try:
            yield pool.map if thread_count > 1 else map
        finally:
            pool.shutdown(cancel_futures=True)  # after an error or an interrupt
