"""Running each kernel under its own unprivileged user id. The grader must be root, on Linux."""

import ctypes
import itertools
import os
import signal
from pathlib import Path

# These ids need no entry in /etc/passwd, and fit a container that maps only 65,536 of them.
USER_IDS = range(50_000, 60_000)
PR_SET_PDEATHSIG, PR_SET_KEEPCAPS, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 8, 36, 38

_user_ids = itertools.cycle(USER_IDS)


def prctl(option: int, value: int) -> None:
    """Set an attribute of this process: see prctl(2)."""
    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def assign_user(work_directory: Path) -> None:
    """Make an unused user id the owner of ``work_directory`` and its contents."""
    user_id = next(_user_ids)
    for path in [*work_directory.rglob("*"), work_directory]:
        os.chown(path, user_id, user_id, follow_symlinks=False)


def switch_user(work_directory: Path, keep_capabilities: bool) -> None:
    """Become the owner of ``work_directory`` irreversibly."""
    user_id = work_directory.stat().st_uid
    if user_id not in USER_IDS:
        raise PermissionError(f"{work_directory} belongs to user id {user_id}, not to a kernel.")
    prctl(PR_SET_KEEPCAPS, int(keep_capabilities))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    os.setgroups([])
    os.setgid(user_id)
    os.setuid(user_id)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # setuid has cleared it
