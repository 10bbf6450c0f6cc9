"""The thread pool."""

import time

import pytest
from threadpoolctl import threadpool_limits

from missingkit._utils.threads import count_cores, open_thread_pool


def test_blas_limit_is_respected():
    with threadpool_limits(1):
        assert count_cores() == 1


def test_interrupt_cancels_pending_tasks():
    started = []

    def run_task(index):
        started.append(index)
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), open_thread_pool(2) as map_tasks:
        results = iter(map_tasks(run_task, range(1000)))
        next(results)
        raise KeyboardInterrupt
    assert len(started) < 1000
