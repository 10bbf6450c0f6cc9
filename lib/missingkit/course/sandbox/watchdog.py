"""A thread in the grader that enforces one kernel's resource limits."""

import os
import re
import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from missingkit.course.sandbox import errors
from missingkit.course.sandbox.interrupts import interrupt_thread
from missingkit.course.sandbox.limits import MB, Limits
from missingkit.course.sandbox.processes import ProcessGroup
from missingkit.course.sandbox.scratch import is_disk_full, measure_disk_usage

POLL_INTERVAL = 0.05  # seconds
IDLE_INTERVAL = 0.5  # the poll interval between requests, if the kernel has one sleeping thread
GRACE_SECONDS = 0.5  # between the interrupt and SIGKILL
WALL_TIMEOUT_FACTOR = 20  # after this multiple of the limit in wall time, the machine is overloaded
MAX_SLEEP_INTERVAL = 1.0  # a longer interval between samples means that the grader was suspended


class Watchdog:
    """Kills a kernel that exceeds a limit, which unblocks its pipes, and sets ``violation``.

    The time charged is CPU time plus time spent asleep. Waiting for a free processor is not
    charged, so the machine's load does not change a score.
    """

    def __init__(self, group: ProcessGroup, work_directory: Path, limits: Limits) -> None:
        self.group, self.work_directory, self.limits = group, work_directory, limits
        self.violation: errors.KernelError | None = None
        self.is_killed = False
        self.used_seconds = 0.0  # by the current request
        self._timeout: float | None = None
        self._callback_thread: int | None = None  # the id of the thread that runs a callback
        self._callback_start = 0.0
        self._start_time = self._poll_time = time.monotonic()
        self._cpu_seconds = 0.0
        self._is_overloaded = self._was_busy = False
        self._oom_kill_count = _count_oom_kills()
        self._max_rss = limits.memory_mb * MB + group.leader.memory_info().rss
        self._quota = limits.disk_mb * MB + measure_disk_usage(work_directory)
        self._lock = threading.Lock()
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    @contextmanager
    def time_request(self, timeout_seconds: float) -> Iterator[None]:
        """Time one request, then poll once more so that a violation is attributed to it."""
        with self._lock:
            self.violation = self.violation if self.is_killed else None
            self.used_seconds, self._timeout, self._is_overloaded = 0.0, timeout_seconds, False
            self._start_time = self._poll_time = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self._timeout = None
                if self._enforce_limits():
                    self.group.kill_children()

    @contextmanager
    def time_callback(self) -> Iterator[None]:
        """Charge the grader's work to the kernel, and interrupt that work on a timeout."""
        start_time = time.thread_time()
        try:
            with self._lock:
                self._callback_start = time.process_time()
                self._callback_thread = threading.get_ident()
            yield
        finally:
            with self._lock:
                self._callback_thread = None
                self.used_seconds += time.thread_time() - start_time

    def find_machine_failure(self, has_crashed: bool) -> str:
        """Return how the machine may have caused the last request to fail, or an empty string."""
        if self._is_overloaded:
            return f"the code got under 1/{WALL_TIMEOUT_FACTOR} of a processor, and timed out"
        if has_crashed and _count_oom_kills() > self._oom_kill_count:
            return f"the system ran out of memory below memory_mb = {self.limits.memory_mb}"
        if is_disk_full(self.work_directory):
            return f"no space is left in {self.work_directory.parent}"
        return ""

    def exceeds_disk_limit(self, unlinked_bytes: int = 0) -> bool:
        return unlinked_bytes + measure_disk_usage(self.work_directory, self._quota) > self._quota

    def stop(self) -> None:
        self._stop_event.set()
        self._thread.join()

    def _poll(self) -> None:
        try:
            while not self._stop_event.wait(POLL_INTERVAL) and self.group.leader.is_running():
                with self._lock:
                    is_idle = self._timeout is None and not self._was_busy
                    if not is_idle or time.monotonic() - self._poll_time > IDLE_INTERVAL:
                        self._enforce_limits()
        except Exception:  # a kernel must not outlive its watchdog
            self.group.kill()
            raise

    def _enforce_limits(self) -> bool:
        """Stop the kernel if it exceeds ``self.limits``. Return True if it has child processes."""
        children = self.group.list_children()
        processes = [self.group.leader, *children]
        task_count, memory, unlinked_bytes, cpu, is_runnable = 0, 0, 0, 0.0, False
        for process in processes[: self.limits.processes + 1]:
            task_count += 1
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])  # includes the children that have exited
                task_count += max(process.num_threads() - 1, 0)
                memory += process.memory_info().rss
                unlinked_bytes += _measure_unlinked_files(process.pid)
                is_runnable |= psutil.POSIX and _is_runnable(process)

        now = time.monotonic()
        cpu, self._cpu_seconds = max(cpu - self._cpu_seconds, 0.0), cpu
        is_asleep = not (cpu or is_runnable or self._callback_thread or self._has_unread_message())
        self.used_seconds += min(now - self._poll_time, MAX_SLEEP_INTERVAL) if is_asleep else cpu
        self._poll_time, self._was_busy = now, task_count > 1 or is_runnable

        if task_count > self.limits.processes:
            message = f"Your code started more than {self.limits.processes} processes or threads."
            self._kill(errors.OverLimit(message))
        elif memory > self._max_rss and (not children or _measure_pss(processes) > self._max_rss):
            self._kill(errors.create_memory_error(self.limits.memory_mb))
        elif self.exceeds_disk_limit(unlinked_bytes):
            message = f"Your code wrote more than {self.limits.disk_mb} MB of files."
            self._kill(errors.OverLimit(message))
        elif self._timeout is not None:
            self._enforce_timeout(self._timeout, now)
        return bool(children)

    def _enforce_timeout(self, timeout: float, now: float) -> None:
        charged = self.used_seconds
        if self._callback_thread:
            charged += time.process_time() - self._callback_start
        excess_seconds = max(charged, (now - self._start_time) / WALL_TIMEOUT_FACTOR) - timeout
        if excess_seconds > 0:
            self._is_overloaded |= not self.violation and charged < timeout
            self.violation = self.violation or errors.create_timeout_error(timeout)
            self.group.interrupt()
            self._interrupt_callback()
            if excess_seconds > GRACE_SECONDS:
                self._kill(self.violation)

    def _has_unread_message(self) -> bool:
        """Return True if the kernel is waiting for the grader to read what it sent."""
        if not psutil.LINUX:
            return False
        poller = select.poll()
        poller.register(self.group.channel.incoming, select.POLLIN)
        return any(events & select.POLLIN for _, events in poller.poll(0))

    def _kill(self, violation: errors.KernelError) -> None:
        self.violation, self.is_killed = self.violation or violation, True
        self.group.kill()
        self._interrupt_callback()

    def _interrupt_callback(self) -> None:
        if self._callback_thread is not None:
            interrupt_thread(self._callback_thread)
            self._callback_thread = None


def _is_runnable(process: psutil.Process) -> bool:
    """Return True if any thread is running, or waiting for a processor or a disk."""
    threads = [process]
    if psutil.LINUX and process.num_threads() > 1:
        threads = [psutil.Process(thread.id) for thread in process.threads()]
    runnable_states = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return any(thread.status() in runnable_states for thread in threads)


def _count_oom_kills() -> int:
    """Return how many processes Linux has killed for lack of memory, or 0 if unknown."""
    with suppress(OSError):
        if match := re.search(rb"oom_kill (\d+)", Path("/proc/vmstat").read_bytes()):
            return int(match[1])
    return 0


def _measure_pss(processes: list[psutil.Process]) -> int:
    """Return the memory with shared pages counted once, which is slower to read than the RSS."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total


def _measure_unlinked_files(pid: int) -> int:
    """Return the bytes in the deleted files that process ``pid`` holds open (Linux only)."""
    sizes = {}
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            if (status := entry.stat()).st_nlink == 0:
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
