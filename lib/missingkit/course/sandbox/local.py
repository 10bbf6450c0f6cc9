"""Runs calls in the current process, for self-checks."""

import io
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from missingkit.course.sandbox.batch import BaseKernel, Batch
from missingkit.course.sandbox.errors import deserialize_error
from missingkit.course.sandbox.interrupts import limit_time
from missingkit.course.sandbox.limits import Limits
from missingkit.course.sandbox.worker.calls import CallExecutor
from missingkit.course.sandbox.worker.connection import Connection, serialize_error
from missingkit.course.sandbox.worker.seeding import patch_entropy


class LocalKernel(BaseKernel):
    """Calls functions in this process, with the same copying, bans and seeds as a `Kernel`.

    Nothing is confined, and only time is limited. The global random state is restored afterwards.

    Parameters
    ----------
    namespace : dict
        The student's variables and functions, by name.

    Examples
    --------
    >>> from missingkit.course.sandbox import LocalKernel
    >>> LocalKernel({"double": lambda x: 2 * x}).call("double", [4])
    8
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._connection = _DirectConnection()
        self._executor = CallExecutor(self._connection, namespace, os.getcwd())

    def _run_batch(self, batch: Batch, timeout_seconds: float | None) -> None:
        self._connection.batch = batch
        with limit_time(timeout_seconds or Limits.seconds), patch_entropy():
            try:
                with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                    self._executor.run_batch(*batch.request)
            except (Exception, SystemExit) as error:
                fields = serialize_error(error, self._executor.namespace)
                raise deserialize_error(*fields) from error


class _DirectConnection(Connection):
    batch: Batch

    def send(self, *message: Any) -> None:
        self.batch.handlers[message[0]](*message[1:])

    def request(self, *message: Any) -> list[Any]:
        return self.batch.run_callback(*message[1:])
