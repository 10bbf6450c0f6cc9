"""The sandbox policy: Landlock for files, and a seccomp filter for everything else.

A confined kernel may read only the installed packages, the datasets and some system files.
"""

import ctypes
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from missingkit._utils.resources import PACKAGE, ROOT
from missingkit.course.sandbox.linux.accounts import switch_user

PLATFORM_ADVICE = "Grade on Linux 5.13 or later: in WSL 2 on Windows, or in a container on macOS."
PROC_SELF_FILES = [Path("/proc/self", name) for name in ("maps", "stat", "statm", "status")]
# Not all of /usr: containers keep courses in /usr/src, and nbgrader its exchange in /usr/local.
SYSTEM_PATHS = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib
    /usr/share/fonts /usr/local/share/fonts /usr/share/locale /usr/share/zoneinfo
    /etc/ld.so.cache /etc/localtime /etc/mime.types /dev/random /dev/urandom /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup/cpu.max
    /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
"""
COURSE_PATHS = [PACKAGE, ROOT / "datasets", ROOT / "stan"]
PREFIX_PATHS = ["bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo"]


type Paths = list[Path]


@dataclass(frozen=True)
class Confinement:
    """Whether this machine can confine a kernel.

    Attributes
    ----------
    available : bool
        Whether confinement is supported.
    detail : str
        The mechanisms in use or, if unavailable, the cause and its remedy.

    Examples
    --------
    >>> from missingkit.course.sandbox import Confinement, confinement_status
    >>> isinstance(confinement_status(), Confinement)
    True
    """

    available: bool
    detail: str


@cache
def confinement_status() -> Confinement:
    """Detect whether this machine supports Landlock and seccomp.

    Returns
    -------
    Confinement
        The result, which is cached.

    Examples
    --------
    >>> from missingkit.course.sandbox import confinement_status
    >>> status = confinement_status()
    >>> status.available == status.detail.endswith("and seccomp")
    True
    """
    if sys.platform != "linux":
        return Confinement(False, f"Only Linux can confine a student's code. {PLATFORM_ADVICE}")
    import landlock

    try:
        version = landlock.landlock_abi_version()
    except landlock.LandlockError, ValueError:  # it fails to parse a release such as 6.1.85+
        return Confinement(False, f"This Linux has no Landlock, or disables it. {PLATFORM_ADVICE}")
    try:
        import pyseccomp  # noqa: F401
    except RuntimeError, OSError:
        return Confinement(False, "libseccomp is missing. Install your system's package of it.")
    return Confinement(True, f"Landlock (version {version}) and seccomp")


class SandboxPolicy:
    """The confinement rules: computed once in the fork server, and applied in each kernel."""

    def __init__(self, hide: Iterable[Path], share: Iterable[Path]) -> None:
        from missingkit.course.sandbox.linux.syscalls import SyscallFilter

        readable, self.listable = list_allowed_paths(hide, share)
        self.directories = [path for path in readable if path.is_dir()]
        self.files = [path for path in readable if not path.is_dir()]
        self.syscall_filter = SyscallFilter()

    def apply_policy(self, work_directory: Path, separate_user: bool = False) -> None:
        """Confine this process and its descendants irreversibly. It must have a single thread."""
        from landlock import FSAccess, Ruleset

        read = FSAccess.READ_FILE | FSAccess.EXECUTE
        devices = FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK | FSAccess.MAKE_SOCK
        rules = Ruleset()
        for paths, access in [
            (self.directories, read | FSAccess.READ_DIR),
            (self.files + PROC_SELF_FILES, read),
            (self.listable, FSAccess.READ_DIR),
        ]:
            for path in paths:
                with suppress(FileNotFoundError, PermissionError):
                    rules.allow(path, rules=access)
        rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
        rules.allow(work_directory, rules=FSAccess.all() & ~devices)
        rules.apply()
        if separate_user:
            switch_user(work_directory, keep_capabilities=True)
        _drop_capabilities()
        self.syscall_filter.apply()


def list_required_files() -> list[Path]:
    """Return one file from each location that every kernel must be able to read."""
    modules = (sys.modules.get(name) for name in ("json", "numpy", "pandas", "IPython"))
    paths = [Path(module.__file__) for module in modules if module and module.__file__]
    return [*paths, PACKAGE / "__init__.py", *sorted(ROOT.glob("datasets/*.csv"))[:1]]


def verify_access(required_files: Iterable[Path], work_directory: Path) -> None:
    """Raise OSError unless this restricted process can use its packages and its directory.

    Landlock accepts rules on some file systems where it then denies every access.
    """
    try:
        for path in required_files:
            path.open("rb").close()
        with tempfile.NamedTemporaryFile(dir=work_directory):
            pass
    except PermissionError as error:
        raise OSError(
            f"a kernel is denied access to {error.filename}. Keep Python, its packages "
            "and TMPDIR on a native Linux file system, not on WSL's /mnt/c or a Docker Desktop "
            "bind mount, and readable by the kernel's user."
        ) from None


def _drop_capabilities() -> None:
    """Drop all capabilities but CAP_DAC_READ_SEARCH, which Landlock still restricts."""
    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)  # version 3 of the call; this process
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, in two halves
    libc.capget(header, sets)
    retained = sets[1] & 1 << 2  # CAP_DAC_READ_SEARCH
    if libc.capset(header, (ctypes.c_uint32 * 6)(retained, retained)):
        raise OSError(ctypes.get_errno(), "could not drop capabilities")


def list_allowed_paths(hide: Iterable[Path], share: Iterable[Path] = ()) -> tuple[Paths, Paths]:
    """Return the recursively readable paths, and the directories that may only be listed.

    The most specific rule applies: a course's ``.venv`` is readable though the course is hidden,
    and the assignments bundled in a wheel are hidden though ``site-packages`` is readable.
    """
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    packages = [Path(entry) for entry in sys.path if entry]
    allowed = [*map(Path, SYSTEM_PATHS.split()), *packages, *COURSE_PATHS]
    allowed += [prefix / name for prefix in prefixes for name in PREFIX_PATHS]

    # Another Python on this machine may hold its own copy of the course.
    for prefix in {*prefixes, Path("/usr"), Path("/usr/local")}:
        packages += prefix.glob("lib*/python*/*-packages")
    copies = [path / name for path in packages for name in ("missingkit/bundled", ".git")]
    hidden = _resolve_existing([*hide, ROOT, *copies, Path(tempfile.gettempdir())])

    parts = [*_exclude_hidden(path, hidden) for path in _resolve_existing([*allowed, *share])]
    readable = [path for path, is_readable in parts if is_readable]
    return readable, [path for path, is_readable in parts if not is_readable]


def _resolve_existing(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}


def _exclude_hidden(path: Path, hidden: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield (path, is_readable) for all of ``path`` but ``hidden``: Landlock has no deny rule."""
    if path in hidden or path.is_symlink():
        return
    hidden_below = {other for other in hidden if other.is_relative_to(path)}
    yield path, not hidden_below
    if hidden_below:
        for child in path.iterdir():
            yield from _exclude_hidden(child, hidden_below)
