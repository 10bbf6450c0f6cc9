"""A running kernel and all the processes that it has started."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from missingkit.course.sandbox.channel import Channel


@dataclass
class ProcessGroup:
    """On POSIX, a process group, which a confined process cannot leave. On Windows, a tree."""

    channel: Channel
    leader: psutil.Process
    reap: Callable[[], bool]  # waits for the killed processes; False if the fork server has exited

    def is_alive(self) -> bool:
        try:
            return self.leader.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def list_children(self) -> list[psutil.Process]:
        """Return every process in the group except the kernel."""
        children = []
        if sys.platform == "win32":
            with suppress(psutil.Error):
                children = self.leader.children(recursive=True)
        else:
            for pid in psutil.pids():
                try:
                    if pid != self.leader.pid and os.getpgid(pid) == self.leader.pid:
                        children.append(psutil.Process(pid))
                except OSError, psutil.Error:
                    continue  # the process has just exited
        return children

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in the student's code. Does nothing on Windows."""
        self._send_signal("SIGINT")

    def kill_children(self) -> None:
        """Kill every process in the group except the kernel."""
        self._send_signal("SIGSTOP")  # prevents forks between listing and killing
        _kill_processes(self.list_children())
        self._send_signal("SIGCONT")

    def kill(self) -> None:
        self._send_signal("SIGKILL")
        if sys.platform == "win32":
            _kill_processes([*self.list_children(), self.leader])

    def _send_signal(self, name: str) -> None:
        """Signal the whole group. Does nothing on Windows, which has no such signals."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # macOS gives EPERM for a zombie
                os.killpg(self.leader.pid, signal.Signals[name])


def _kill_processes(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
