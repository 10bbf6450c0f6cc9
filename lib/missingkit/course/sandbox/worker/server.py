"""A kernel's main loop."""

import json
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from missingkit.course.sandbox.worker import notices
from missingkit.course.sandbox.worker.calls import CallExecutor
from missingkit.course.sandbox.worker.connection import Connection, serialize_error
from missingkit.course.sandbox.worker.pools import replace_pools
from missingkit.course.sandbox.worker.seeding import patch_entropy, seed_global_state
from missingkit.course.sandbox.worker.shell import create_shell


class Server:
    """Handles the grader's requests, one at a time, until the channel closes."""

    def __init__(self) -> None:
        notices.enable_monitoring()
        self.connection = Connection()
        self.shell = create_shell(self.connection)
        replace_pools()

    def serve(
        self, incoming: int, outgoing: int, restrict: Callable[[Path], None] | None = None
    ) -> None:
        connection = self.connection
        connection.connect(incoming, outgoing)
        work_directory, seed, subdirectory = connection.channel.receive()
        os.chdir(Path(work_directory, subdirectory))
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), work_directory))
        tempfile.tempdir = None
        sys.path.insert(0, os.getcwd())
        if restrict:
            restrict(Path(work_directory))
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(null_descriptor, descriptor)
        signal.signal(signal.SIGINT, connection.on_interrupt)
        seed_global_state(seed)
        notices.monitor_os_errors(connection, work_directory)
        connection.send(os.getpid())

        with patch_entropy():
            self._handle_requests(CallExecutor(connection, self.shell.user_ns, work_directory))

    def _handle_requests(self, executor: CallExecutor) -> None:
        connection = self.connection
        while connection.is_kernel:
            request_id, kind, *request = connection.channel.receive()
            try:
                if kind == "run":
                    self.shell.run_source(*request)
                else:
                    with self.shell.suppress_plots():
                        executor.run_batch(*request)
                error_fields = []
            except BaseException as error:
                notices.report_missing_dependency(connection, error)
                error_fields = serialize_error(error, executor.namespace)
            connection.send("done", request_id, *error_fields)


def main() -> None:
    """Run a spawned kernel, which uses its standard input and output as the channel."""
    grader = psutil.Process(json.loads(sys.argv.pop())["grader_pid"])
    pipes = os.dup(0), os.dup(1)
    os.dup2(2, 1)

    def exit_with_grader(sleep: Callable[[float], None] = time.sleep) -> None:
        while grader.is_running():
            sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_grader, daemon=True).start()
    Server().serve(*pipes)
