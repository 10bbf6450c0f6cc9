"""Reports the errors that depend on where a notebook runs: sandbox, machine or missing files."""

import errno
import socket
import sys
from contextlib import suppress
from types import CodeType
from typing import Any

from IPython.core.error import UsageError

from missingkit.course.sandbox.errors import NoticeKind
from missingkit.course.sandbox.scratch import is_disk_full
from missingkit.course.sandbox.worker.connection import CELL_PREFIX, Connection

MONITORING_TOOL_ID = 4  # sys.monitoring reserves 0, 1, 2 and 5 for debuggers and profilers
DENIED_ERRNOS = (errno.EACCES, errno.EPERM, errno.ENOSYS, errno.EROFS)
MACHINE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.ENFILE, errno.EIO)
MISSING_ERRORS = (ImportError, FileNotFoundError, UsageError)
MAX_CHAIN_LENGTH = 10


def report_missing_dependency(connection: Connection, error: BaseException | None) -> None:
    """Send a notice if the uncaught ``error`` is a missing module, file or IPython magic."""
    if isinstance(error, MISSING_ERRORS):
        _send_notice(connection, "missing", error)


def enable_monitoring() -> None:
    """Call before forking: this rewrites code objects, which would copy each kernel's memory."""
    sys.monitoring.use_tool_id(MONITORING_TOOL_ID, "missingkit")
    sys.monitoring.set_events(MONITORING_TOOL_ID, sys.monitoring.events.RAISE)


def monitor_os_errors(connection: Connection, work_directory: str) -> None:
    """Send a notice when a denial or a machine error reaches the student's code, caught or not."""

    def on_raise(code: CodeType, offset: int, error: Any) -> None:
        if not code.co_filename.startswith((CELL_PREFIX, work_directory)):
            return
        for _ in range(MAX_CHAIN_LENGTH):
            if isinstance(error, OSError) and (kind := _classify_error(error, work_directory)):
                _send_notice(connection, kind, error)
            if (error := error.__cause__ or error.__context__) is None:
                break

    sys.monitoring.register_callback(MONITORING_TOOL_ID, sys.monitoring.events.RAISE, on_raise)


def _classify_error(error: OSError, work_directory: str) -> NoticeKind | None:
    if error.errno in DENIED_ERRNOS or isinstance(error, socket.gaierror):
        return "denied"
    # NumPy reports a short write with no errno.
    return "machine" if error.errno in MACHINE_ERRNOS or is_disk_full(work_directory) else None


def _send_notice(connection: Connection, kind: NoticeKind, error: BaseException) -> None:
    with suppress(Exception):  # a student's exception class may define a failing __str__
        connection.send("notice", kind, f"{type(error).__name__}: {error}"[:200])
