"""The fork server: imports the libraries once, then forks a kernel on request. Linux only."""

import gc
import importlib
import json
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import psutil

from missingkit.course.sandbox.limits import MB, Limits
from missingkit.course.sandbox.linux import accounts, confinement
from missingkit.course.sandbox.worker.server import Server
lazy from missingkit.course.sandbox.linux.syscalls import SyscallFilter  # libseccomp may be absent

# Libraries load much of their code on first use. Doing so here saves that time in each kernel.
WARM_UP_CELL = """
import matplotlib.pyplot, pandas
matplotlib.pyplot.plot([0, 1])
pandas.DataFrame({"x": [0.5, None], "g": ["a", "b"]}).groupby("g").mean()
"""


def main() -> NoReturn:
    settings = json.loads(sys.argv.pop())
    gc.disable()
    server = Server()
    for name in settings["preload"]:
        _preload_module(name)
    server.shell.run_cell(WARM_UP_CELL)
    server.shell.reset()
    policy = None
    if settings["confined"]:
        policy = confinement.SandboxPolicy(settings["hide"], settings["share"])
    restrict = partial(_restrict_process, policy, settings)
    gc.freeze()  # or each kernel's first collection would copy all of this memory
    gc.enable()

    accounts.prctl(accounts.PR_SET_CHILD_SUBREAPER, 1)  # adopt the kernels' orphans, to reap them
    control_socket = socket.socket(fileno=0)
    kernel_pids: set[int] = set()
    try:
        while (request := socket.recv_fds(control_socket, 64, 2))[0]:
            if pipes := request[1]:
                if (pid := os.fork()) == 0:
                    _run_kernel(server, pipes, restrict)
                kernel_pids.add(pid)
                for pipe in pipes:
                    os.close(pipe)
            else:
                kernel_pids.remove(pid := int(request[0]))
                _kill_kernel(pid)
            control_socket.send(b"%d" % pid)
    finally:  # the grader has finished, or has been killed
        for pid in kernel_pids:
            _kill_kernel(pid)
        os._exit(0)


def _preload_module(name: str) -> None:
    """Import a module and its lazy names. A failed import is left for the notebook to repeat."""
    with suppress(Exception):
        module = importlib.import_module(name)
        for attribute in module.__all__ if name == "missingkit" else ():
            with suppress(Exception):
                getattr(module, attribute)


def _restrict_process(
    policy: confinement.SandboxPolicy | None, settings: dict[str, Any], work_directory: Path
) -> None:
    """Apply the resource limits, the user id and the sandbox to this process."""
    limits, separate_user = Limits(**settings["limits"]), settings["separate_user"]
    required_files = confinement.list_required_files()  # while their directories can be listed
    with suppress(OSError):  # if the machine runs out of memory, it kills this process first
        Path("/proc/self/oom_score_adj").write_text("1000", encoding="ascii")
    for kind, maximum in [
        (resource.RLIMIT_DATA, psutil.Process().memory_info().data + limits.memory_mb * MB),
        (resource.RLIMIT_FSIZE, (limits.disk_mb + 1) * MB),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ]:
        with suppress(ValueError):  # the system's own limit is lower still
            resource.setrlimit(kind, (int(maximum), int(maximum)))
    if policy:
        policy.apply_policy(work_directory, separate_user)
    elif separate_user:
        syscall_filter = None
        with suppress(RuntimeError, OSError):  # the host may lack seccomp as well as Landlock
            syscall_filter = SyscallFilter()
        accounts.switch_user(work_directory, keep_capabilities=False)
        with suppress(OSError):
            if syscall_filter:
                syscall_filter.apply()
    if policy or separate_user:
        confinement.verify_access(required_files, work_directory)


def _run_kernel(server: Server, pipes: list[int], restrict: Callable[[Path], None]) -> NoReturn:
    try:
        os.setsid()
        accounts.prctl(accounts.PR_SET_PDEATHSIG, signal.SIGKILL)
        server.serve(pipes[0], pipes[1], restrict)
    except BaseException as error:  # a traceback needs imports, which the sandbox may deny
        print(f"{type(error).__name__}: {error}", file=sys.__stderr__, flush=True)
    finally:
        os._exit(1)


def _kill_kernel(pid: int) -> None:
    """Kill and reap the process group of kernel ``pid``."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
