"""Starts kernels: forked from a fork server on Linux, and spawned on other systems."""

import json
import os
import site
import socket
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import platformdirs
import psutil

from missingkit.course.sandbox.channel import Channel
from missingkit.course.sandbox.errors import KernelStartError
from missingkit.course.sandbox.limits import Limits
from missingkit.course.sandbox.linux.accounts import assign_user
from missingkit.course.sandbox.linux.confinement import confinement_status
from missingkit.course.sandbox.processes import ProcessGroup
lazy from missingkit.course.sandbox.kernel import Kernel  # defers NumPy and pandas

PRELOAD = ("scipy.stats", "seaborn", "statsmodels.api", "statsmodels.formula.api", "missingkit")

# A kernel inherits only the environment variables that Python needs in order to start.
INHERITED_VARIABLES = "PATH LD_LIBRARY_PATH PYTHONHOME SYSTEMROOT WINDIR COMSPEC PATHEXT"
FIXED_VARIABLES = {
    "USER": "student",
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PIP_NO_INDEX": "1",
    # One core for each kernel: the class is graded in parallel, and sums keep their order.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",
}


class Launcher(AbstractContextManager["Launcher"]):
    """Starts kernels. Thread-safe, and usable as a context manager.

    The fork server is a new process with a minimal environment, never a fork of the grader, so its
    memory holds no check, solution or secret.

    Parameters
    ----------
    confined : bool, default True
        Whether to apply Landlock and seccomp. See `confinement_status`.
    limits : Limits, optional
        The resource limits of each kernel.
    hide : iterable of Path, optional
        Paths that a confined kernel cannot read, even among the installed packages.
    preload : iterable of str, optional
        Modules that the fork server imports in the background.
    share : iterable of Path, optional
        Additional paths that a confined kernel can read.
    fork : bool, default True on Linux
        If False, spawn each kernel, unconfined, as on Windows and macOS.
    separate_user : bool, default False
        Run each kernel under its own unprivileged user id. Requires root.

    Examples
    --------
    >>> import tempfile
    >>> from missingkit.course.sandbox import Launcher, confinement_status
    >>> with (
    ...     Launcher(confinement_status().available, preload=[]) as launcher,
    ...     tempfile.TemporaryDirectory() as directory,
    ...     launcher.start(directory) as kernel,
    ... ):
    ...     cell = kernel.run("def double(x): return 2 * x")
    ...     print(cell.error, kernel.call("double", [4]))
    None 8
    """

    def __init__(
        self,
        confined: bool = True,
        limits: Limits | None = None,
        hide: Iterable[Path] = (),
        preload: Iterable[str] = PRELOAD,
        share: Iterable[Path] = (),
        fork: bool = sys.platform == "linux",
        separate_user: bool = False,
    ) -> None:
        if confined and not (status := confinement_status()).available:
            raise KernelStartError(status.detail)
        if (confined or separate_user) and not fork:
            raise ValueError("confined=True and separate_user=True require fork=True.")
        self.confined, self.limits = confined, limits or Limits()
        hidden_paths = [*hide, Path(os.path.expanduser("~")), Path(tempfile.gettempdir())]
        self._settings = {
            "confined": confined,
            "separate_user": separate_user,
            "limits": asdict(self.limits),
            "hide": [os.path.abspath(path) for path in hidden_paths],
            "share": [os.path.abspath(path) for path in share],
            "preload": list(preload),
            "grader_pid": os.getpid(),
        }
        self._home = tempfile.TemporaryDirectory(prefix="missingkit-", ignore_cleanup_errors=True)
        self._log_path = Path(self._home.name, "log")
        self._kernels: weakref.WeakSet[Kernel] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._fork_server: Popen[bytes] | None = None
        self._uses_fork = fork
        if fork:
            self._control_socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with child_socket:
                self._fork_server = self._start_worker("fork_server", child_socket, DEVNULL)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the fork server, and any kernel that is still running.

        Examples
        --------
        >>> from missingkit.course.sandbox import Launcher
        >>> launcher = Launcher(False, preload=[])
        >>> launcher.close()
        """
        if self._fork_server:
            self._control_socket.shutdown(socket.SHUT_RDWR)
            if not self._kernels:
                self._fork_server.kill()  # it may still be importing
            self._fork_server.wait()
            self._control_socket.close()
            self._fork_server = None
        self._home.cleanup()

    def start(self, work_directory: Path, seed: int = 0, subdirectory: str = ".") -> Kernel:
        """Start a kernel.

        Parameters
        ----------
        work_directory : Path
            The only directory that a confined kernel can write. The caller removes it.
        seed : int, default 0
            Seeds all randomness that the cells leave unseeded.
        subdirectory : str, default "."
            The kernel's current directory, relative to ``work_directory``.

        Returns
        -------
        Kernel
            A running kernel, which the caller closes.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.sandbox import Launcher
        >>> with Launcher(False, preload=[]) as launcher, launcher.start(Path.cwd()) as kernel:
        ...     print(kernel.call("math:hypot", [3, 4]))
        5.0
        """
        work_directory = Path(work_directory).resolve(strict=True)
        if self._settings["separate_user"]:
            assign_user(work_directory)
        create_process = self._fork_kernel if self._uses_fork else self._spawn_kernel

        def start_process() -> ProcessGroup:
            channel, reap = create_process()
            try:
                channel.send(str(work_directory), int(seed), subdirectory)
                (pid,) = channel.receive()
            except EOFError, OSError:
                channel.close()
                reap()
                raise self._create_start_error() from None
            return ProcessGroup(channel, psutil.Process(pid), reap)

        kernel = Kernel(start_process, work_directory, self.limits, self.confined)
        self._kernels.add(kernel)
        return kernel

    def _fork_kernel(self) -> tuple[Channel, Callable[[], bool]]:
        (child_input, requests), (replies, child_output) = os.pipe(), os.pipe()
        channel = Channel(os.fdopen(replies, "rb"), os.fdopen(requests, "wb"))
        try:
            pid = self._send_control(b"fork", [child_input, child_output])
        finally:
            os.close(child_input)
            os.close(child_output)
        if not pid:
            channel.close()
            raise self._create_start_error()
        return channel, lambda: bool(self._send_control(pid, []))

    def _send_control(self, message: bytes, descriptors: list[int]) -> bytes:
        """Send ``message`` to the fork server. Return its reply, or b"" if it has exited."""
        with self._lock:
            try:
                socket.send_fds(self._control_socket, [message], descriptors)
                return self._control_socket.recv(64)
            except OSError:
                return b""

    def _spawn_kernel(self) -> tuple[Channel, Callable[[], bool]]:
        process = self._start_worker("server", PIPE, PIPE)
        assert process.stdin and process.stdout
        return Channel(process.stdout, process.stdin), lambda: process.wait() is not None

    def _start_worker(self, module: str, stdin: Any, stdout: int) -> Popen[bytes]:
        home = self._home.name
        search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        inherited_names = os.environ.keys() & INHERITED_VARIABLES.split()
        environment = {
            **{name: os.environ[name] for name in inherited_names},
            **FIXED_VARIABLES,
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "IPYTHONDIR"), home),
            "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in search_path if path),
            "PYTHONUSERBASE": site.getuserbase(),
            "MPLCONFIGDIR": str(platformdirs.user_cache_path("missingkit") / "matplotlib"),
        }
        program = f"from {__package__}.worker.{module} import main; main()"
        with self._log_path.open("ab") as log:
            return Popen(
                [sys.executable, "-P", "-c", program, json.dumps(self._settings)],
                cwd=home,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=log,
                start_new_session=True,
            )

    def _create_start_error(self) -> KernelStartError:
        log_text = ""
        with suppress(OSError):  # close() deletes the log
            log_text = self._log_path.read_text("utf-8", "replace")
        reason = log_text.strip().rpartition("\n")[2] or "its process was ended"
        return KernelStartError(f"A kernel could not be started: {reason}")


def create_launcher(confined: bool | None, **options: Any) -> Launcher:
    """Create a `Launcher`, optionally confined only where confinement works.

    Parameters
    ----------
    confined : bool or None
        If None, confine kernels if a confined kernel starts on this machine.
    **options
        Passed to `Launcher`.

    Returns
    -------
    Launcher
        The launcher, which the caller closes.

    Examples
    --------
    >>> from missingkit.course.sandbox import create_launcher
    >>> with create_launcher(False, preload=[]) as launcher:
    ...     launcher.confined
    False
    """
    if confined is not None:
        return Launcher(confined, **options)
    with suppress(KernelStartError), ExitStack() as cleanup:
        launcher = cleanup.enter_context(Launcher(True, **options))
        with tempfile.TemporaryDirectory(prefix="missingkit-") as work_directory:
            launcher.start(Path(work_directory)).close()
        cleanup.pop_all()
        return launcher
    return Launcher(False, **options)
