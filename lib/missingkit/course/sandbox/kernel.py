"""The grader's handle on one student's kernel."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from missingkit.course.errors import CourseError
from missingkit.course.io.text import remove_surrogates
from missingkit.course.sandbox import errors
from missingkit.course.sandbox.batch import BaseKernel, Batch, Handlers
from missingkit.course.sandbox.channel import MAX_BATCH_BYTES, TOO_LARGE, encode_message
from missingkit.course.sandbox.errors import KernelError, Notice, deserialize_error
from missingkit.course.sandbox.interrupts import TimeoutInterrupt
from missingkit.course.sandbox.limits import Limits
from missingkit.course.sandbox.outputs import OutputCollector
from missingkit.course.sandbox.processes import ProcessGroup
from missingkit.course.sandbox.scratch import clear_directory
from missingkit.course.sandbox.watchdog import Watchdog

NOTEBOOK_OUTPUT_FACTOR = 20  # a notebook's output limit, as a multiple of one cell's
MAX_NOTICES_PER_KIND = 5
IGNORE_OUTPUT = dict.fromkeys(("statement", "stream", "display", "clear"), lambda *_: None)


class CellResult(NamedTuple):
    """The result of running a cell.

    Attributes
    ----------
    outputs : list of dict
        The outputs, in nbformat.
    error : KernelError or None
        Why the cell failed, if it did.

    Examples
    --------
    >>> from missingkit.course.sandbox import CellResult
    >>> CellResult(outputs=[], error=None).error is None
    True
    """

    outputs: list[dict[str, Any]]
    error: KernelError | None


class Kernel(BaseKernel, AbstractContextManager["Kernel"]):
    """Runs cells and calls functions in a separate process. `Launcher.start` creates one.

    It stays usable after any failure. If its process is lost, a new process replays the earlier
    cells, each up to the statement that hung or crashed.

    Attributes
    ----------
    notices : list of Notice
        The distinct events so far that depend on the sandbox or the machine.
    has_crashed : bool
        Whether a process exited without exceeding a limit.

    Examples
    --------
    >>> from pathlib import Path
    >>> from missingkit.course.sandbox import Launcher
    >>> with Launcher(False, preload=[]) as launcher, launcher.start(Path.cwd()) as kernel:
    ...     cells = [kernel.run(source) for source in ("x = 1", "import os; os._exit(1)")]
    ...     print(kernel.has_crashed, kernel.read("x"))
    True 1
    """

    def __init__(
        self, start: Callable[[], ProcessGroup], directory: Path, limits: Limits, confined: bool
    ) -> None:
        self.work_directory, self.limits = directory, limits
        self.notices: list[Notice] = []
        self.has_crashed = False
        self._start_process = start
        # An unconfined kernel may run in a user's directory, so nothing is removed from it.
        self._initial_paths = set(directory.rglob("*")) if confined else None
        self._request_id = 0
        self._history: list[tuple[list[Any], float]] = []  # requests to replay, with their timeouts
        self._remaining_seconds = limits.total_seconds
        self._remaining_output = NOTEBOOK_OUTPUT_FACTOR * limits.output_kb * 1000
        self._watchdog: Watchdog | None = None
        self._ensure_process()

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def used_seconds(self) -> float:
        """The time charged so far, which excludes waiting for a processor."""
        return self.limits.total_seconds - self._remaining_seconds

    def close(self) -> None:
        """Kill the kernel and every process that it started.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.sandbox import Launcher
        >>> with Launcher(False, preload=[]) as launcher:
        ...     kernel = launcher.start(Path.cwd())
        ...     kernel.close()
        """
        if self._watchdog:
            self._stop_process(clear_files=self._watchdog.exceeds_disk_limit())

    def run(
        self, source: str, timeout_seconds: float | None = None, plots: bool = True
    ) -> CellResult:
        """Run a cell as a notebook would.

        Parameters
        ----------
        source : str
            The cell's code, which may use IPython syntax.
        timeout_seconds : float, optional
            Defaults to ``Limits.seconds``.
        plots : bool, default True
            Whether to render figures.

        Returns
        -------
        CellResult
            The outputs. An error in the student's code is returned here, and is not raised.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.sandbox import Launcher
        >>> with Launcher(False, preload=[]) as launcher, launcher.start(Path.cwd()) as kernel:
        ...     print(kernel.run("6 * 7").outputs[0]["data"])
        {'text/plain': '42'}
        """
        timeout_seconds = timeout_seconds or self.limits.seconds
        max_output = min(self.limits.output_kb * 1000, self._remaining_output)
        outputs, statement_counter = OutputCollector(max_output), count()
        handlers: Handlers = {
            "statement": lambda: next(statement_counter),
            "stream": outputs.add_stream,
            "display": outputs.add_display,
            "clear": outputs.items.clear,
        }
        request, error = ["run", source, max_output, plots, None], None
        try:
            self._send_request(self._ensure_process(), request, handlers, timeout_seconds)
        except KernelError as kernel_error:
            error = kernel_error
        started_count = next(statement_counter)
        is_finished = error is None or isinstance(error, errors.Raised)
        if is_finished or started_count > 1:
            statement_count = None if is_finished else started_count - 1
            self._history.append((["run", source, 0, False, statement_count], timeout_seconds))
        self._remaining_output -= max_output - max(outputs.remaining_size, 0)
        return CellResult(outputs.finish(error), error)

    def _run_batch(self, batch: Batch, timeout_seconds: float | None) -> None:
        watchdog, total_bytes = self._ensure_process(), 0
        channel = watchdog.group.channel

        def add_result(*message: Any) -> None:
            nonlocal total_bytes
            if (total_bytes := total_bytes + channel.last_message_bytes) > MAX_BATCH_BYTES:
                raise errors.NotSerializable(TOO_LARGE)
            with watchdog.time_callback():
                batch.add_result(*message)

        def run_callback(*message: Any) -> None:
            with watchdog.time_callback():
                response = batch.run_callback(*message)
            channel.send(*response)

        handlers = {**batch.handlers, "result": add_result, "callback": run_callback}
        self._send_request(watchdog, ["call", *batch.request], handlers, timeout_seconds)

    def _ensure_process(self) -> Watchdog:
        """Return the watchdog of a live process, after a restart and replay if needed."""
        if self._watchdog and (self._watchdog.is_killed or not self._watchdog.group.is_alive()):
            self._stop_process()
        while self._watchdog is None:
            self._require_time()
            group = self._start_process()
            self._watchdog = watchdog = Watchdog(group, self.work_directory, self.limits)
            for request, timeout_seconds in self._history:
                with suppress(KernelError):
                    self._send_request(watchdog, request, {}, timeout_seconds)
                if self._watchdog is None:
                    self._history.remove((request, timeout_seconds))
                    break
        return self._watchdog

    def _require_time(self) -> None:
        if self._remaining_seconds <= 0:
            total = self.limits.total_seconds
            raise errors.TimedOut(f"Your notebook had already used all of its {total:g} s.")

    def _send_request(
        self, watchdog: Watchdog, request: list[Any], handlers: Handlers, timeout: float | None
    ) -> None:
        """Send a request and handle the kernel's messages until it is done, or raise."""
        self._require_time()
        self._request_id += 1
        channel, line = watchdog.group.channel, encode_message(self._request_id, *request)
        handlers = {**IGNORE_OUTPUT, "notice": self._add_notice, **handlers}
        error, is_in_sync = None, False
        try:
            with watchdog.time_request(timeout or self.limits.seconds):
                channel.write(line)
                while (message := channel.receive())[0] != "done":
                    handlers[message[0]](*message[1:])
                _, request_id, *error_fields = message
                if request_id != self._request_id:
                    raise EOFError
                error, is_in_sync = deserialize_error(*error_fields) if error_fields else None, True
        except errors.NotSerializable as kernel_error:
            error = kernel_error
        except Exception, TimeoutInterrupt:  # a malformed message can raise anything
            error = errors.Crashed("Your code stopped the kernel.")
        finally:
            self._remaining_seconds -= watchdog.used_seconds
            is_out_of_memory = isinstance(error, errors.OutOfMemory)
            needs_restart = not is_in_sync or watchdog.is_killed or is_out_of_memory
            is_orphaned = needs_restart and not self._stop_process()
        if is_orphaned:  # not caused by the student's code
            raise CourseError("The process that starts kernels was ended. Run the command again.")
        if is_out_of_memory:
            error = errors.create_memory_error(self.limits.memory_mb)
        has_crashed = isinstance(error, errors.Crashed) and not watchdog.violation
        self.has_crashed |= has_crashed
        if error := watchdog.violation or error:
            if cause := watchdog.find_machine_failure(has_crashed):
                self._add_notice("machine", cause)
            raise error

    def _add_notice(self, kind: Any, message: str) -> None:
        text = remove_surrogates(message[:200]).replace(str(self.work_directory), ".")
        notice = Notice(kind, text)
        notice_count = sum(other.kind == kind for other in self.notices)
        is_valid = kind in ("denied", "missing", "machine")
        if is_valid and notice not in self.notices and notice_count < MAX_NOTICES_PER_KIND:
            self.notices.append(notice)

    def _stop_process(self, clear_files: bool = True) -> bool:
        """Kill the process and remove its files. Return False if the fork server has exited."""
        watchdog, self._watchdog = self._watchdog, None
        assert watchdog
        watchdog.stop()
        watchdog.group.kill()
        watchdog.group.channel.close()
        is_reaped = watchdog.group.reap()
        if is_reaped and clear_files and self._initial_paths is not None:
            clear_directory(self.work_directory, self._initial_paths)
        return is_reaped
