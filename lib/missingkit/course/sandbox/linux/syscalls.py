"""The seccomp allowlist of a confined kernel. Any other system call fails with ENOSYS.

It covers what Landlock does not: sockets of every kind, signals, tracing, shared memory,
changes to a file's mode or times, and truncation before Linux 6.2. Import it on Linux only.
"""

import errno
import fcntl
import os
import socket
import termios
from contextlib import suppress

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek sendfile
    copy_file_range close close_range dup dup2 dup3 pipe pipe2 fsync fdatasync ftruncate flock
    creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 fadvise64
    getdents getdents64 getcwd chdir fchdir readlink readlinkat umask
    mkdir mkdirat rmdir rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier mbind get_mempolicy
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2 sendto recvfrom shutdown getsockname getpeername getsockopt
    fork vfork execve wait4 waitid exit exit_group arch_prctl set_tid_address set_robust_list rseq
    futex sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max
    sched_get_priority_min getcpu getpriority getrlimit getrusage times sysinfo uname getrandom
    getpid getppid gettid getpgrp getpgid getsid getuid geteuid getgid getegid getgroups
    getresuid getresgid rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend
    rt_sigtimedwait sigaltstack restart_syscall pause alarm setitimer getitimer
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
"""
# These report success and do nothing. So shutil.copy works, and no process leaves its group.
IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat
    setsid setpgid
"""
DENIED = "socket connect bind listen ptrace truncate setrlimit mknod mknodat"
UNSUPPORTED = "fallocate listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"

NEW_NAMESPACES = 0x7E020000  # the CLONE_NEW* flags
# Not F_SETOWN or FIOSETOWN, which would send SIGIO to another process.
FCNTL = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW"
IOCTL = "TCGETS TIOCGWINSZ FIONREAD FIONBIO FIOCLEX FIONCLEX"


class SyscallFilter:
    """The seccomp filter. `apply` adds the rules that depend on the process id."""

    def __init__(self) -> None:
        self.rules = pyseccomp.SyscallFilter(ERRNO(errno.ENOSYS))
        for names, action in [
            (ALLOWED, ALLOW),
            (IGNORED, ERRNO(0)),
            (DENIED, ERRNO(errno.EPERM)),
            (UNSUPPORTED, ERRNO(errno.ENOTSUP)),
        ]:
            for name in names.split():
                self._add_rule(action, name)

        for name, flags in [("open", 1), ("openat", 2)]:
            # Truncating needs a file opened for writing, which every Landlock version controls.
            self._add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
            self._add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
            self._add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
        for command in FCNTL.split():
            self._add_rule(ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, command)))
        for command in IOCTL.split():
            self._add_rule(ALLOW, "ioctl", Arg(1, EQ, getattr(termios, command)))
        self._add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, NEW_NAMESPACES, 0))
        self._add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # reads its own limits
        # asyncio needs a pair of streams. A pair of datagram sockets could write to any address.
        stream = Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM)
        self._add_rule(ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), stream)

    def _add_rule(self, action: int, name: str, *conditions: Arg) -> None:
        with suppress(OSError):  # unknown to this processor or libseccomp: it stays denied
            self.rules.add_rule(action, name, *conditions)

    def apply(self) -> None:
        """Filter this process and its descendants, which may then signal only this process."""
        for name in ("kill", "tgkill"):
            self._add_rule(ALLOW, name, Arg(0, EQ, os.getpid()))
            self._add_rule(ERRNO(errno.EPERM), name, Arg(0, pyseccomp.NE, os.getpid()))
        self.rules.load()
