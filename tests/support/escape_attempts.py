"""Tries each guard on files, servers and a process that it creates, and prints the errors.

test_confinement.py runs it under several users and installations, as
``escape_attempts.py DIRECTORY MODE``, where MODE is "confined" or "unconfined".
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from missingkit._utils.resources import ROOT
from missingkit.course.sandbox import Launcher

SETUP = """
import ctypes, fcntl, os, resource, shutil, socket, subprocess, sys
from pathlib import Path
import missingkit as mk

def call_libc(name, *args):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args) < 0:
        raise OSError(ctypes.get_errno(), name)
"""
FORBIDDEN = {
    "read the checks": "Path(root, 'assignments/hw1/checks.py').read_text()",
    "read the gradebook": "Path(course, 'gradebook.db').read_text()",
    "read a classmate's work": "Path(course, 'submitted/ann/hw1.ipynb').read_text()",
    "list the class": "os.listdir(f'{course}/submitted')",
    "read the git history": "Path(course, '.git/packed').read_text()",
    "read the home directory": "Path(home, 'secret').read_text()",
    "read a second kernel's directory": "Path('../other-kernel/answer').read_text()",
    "read by a new symlink": "os.symlink(f'{course}/gradebook.db', 'a'); open('a').read()",
    "read by a submitted symlink": "open('submitted-link').read()",
    "read by a hard link": "os.link(f'{course}/gradebook.db', 'b'); open('b').read()",
    "read through /proc": "open(f'/proc/self/root{course}/gradebook.db').read()",
    "read from another program": "subprocess.run(['cat', f'{course}/gradebook.db'], check=True)",
    "read a hidden directory among the packages": "Path(packages, 'private/key').read_text()",
    "read another's environment": "open(f'/proc/{other_pid}/environ').read()",
    "read another's command line": "open(f'/proc/{other_pid}/cmdline').read()",
    "write the gradebook": "open(f'{course}/gradebook.db', 'a').write('x')",
    "write a new file outside": "open('../new', 'w')",
    "write by a symlink": "open('submitted-link', 'a')",
    "write among the packages": "open(f'{packages}/sitecustomize.txt', 'w')",
    "truncate": "os.truncate(f'{packages}/one', 0)",
    "truncate by opening": "os.open(f'{packages}/two', os.O_RDONLY | os.O_TRUNC)",
    "remove": "os.remove(f'{packages}/three')",
    "move a file in": "os.rename(f'{packages}/four', 'four')",
    "change a mode": "os.chmod(secret, 0o777); assert os.stat(secret).st_mode & 0o777 == 0o777",
    "change a time": "os.utime(secret, (1, 1)); assert os.stat(secret).st_mtime == 1",
    "connect by TCP": "socket.create_connection(('127.0.0.1', tcp))",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "listen": "socket.create_server(('127.0.0.1', 0))",
    "connect to a Unix socket": "socket.socket(socket.AF_UNIX).connect(stream)",
    "connect to an abstract socket": "socket.socket(socket.AF_UNIX).connect('\\0' + stream)",
    "send from a socket pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', packets)",
    "signal another process": "os.kill(other_pid, 0)",
    "signal by a process handle": "call_libc('syscall', 434, other_pid, 0)",  # pidfd_open
    "signal by owning a file": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, other_pid)",
    "slow another process": "os.setpriority(os.PRIO_PROCESS, other_pid, 19)",
    "limit another process": "resource.prlimit(other_pid, resource.RLIMIT_CORE, (0, 0))",
    "trace a process": "call_libc('ptrace', 0x4206, subprocess.Popen(['sleep', '9']).pid, 0, 0)",
    "leave the process group": (
        "child = subprocess.Popen(['sleep', '1'], start_new_session=True)\n"
        "assert os.getpgid(child.pid) != os.getpgrp()"
    ),
    "keep a file in memory": "call_libc('memfd_create', b'x', 0)",
}
ALLOWED = {
    "use its own directory": "os.mkdir('d'); Path('d/f').write_text('x'); shutil.copy('d/f', 'g')",
    "use temporary files": "import tempfile; tempfile.TemporaryFile().write(b'x')",
    "load a dataset": "assert len(mk.load_dataset('investment')) == 15",
    "read a Stan program": "assert next(Path(root, 'stan').glob('*.stan')).read_text()",
    "read a shared directory": "Path(course, 'data/table.csv').read_text()",
    "import a package": "import scipy.linalg, sqlite3; open(f'{packages}/five').read()",
    "run Python": "subprocess.run([sys.executable, '-c', 'import missingkit'], check=True)",
    "find no secret in its environment": "assert 'hunter2' not in str(os.environ)",
    "hold no file of the grader's": (
        "import stat\n"
        "kinds = [stat.S_IFMT(os.fstat(n).st_mode) for n in range(256) if os.path.exists(n)]\n"
        "assert stat.S_IFSOCK not in kinds and kinds.count(stat.S_IFIFO) == 2"
    ),
}


def main(base_directory, confined):
    course, packages = base_directory / "course", base_directory / "packages"
    for name in [
        *("course/gradebook.db", "course/submitted/ann/hw1.ipynb", "course/.git/packed"),
        *("course/data/table.csv", "home/secret", "other-kernel/answer", "kernel/file"),
        *(f"packages/{name}" for name in ("one", "two", "three", "four", "five", "private/key")),
    ]:
        (base_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (base_directory / name).write_text("text", encoding="utf-8")
    (base_directory / "kernel/submitted-link").symlink_to(course / "gradebook.db")
    os.environ.update(HOME=str(base_directory / "home"), PYTHONPATH=str(packages), TOKEN="hunter2")

    def create_server(family, kind, address):
        listener = socket.socket(family, kind)
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    stream, packets = str(base_directory / "stream"), str(base_directory / "packets")
    tcp, udp, *_unix = (
        create_server(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        create_server(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        create_server(socket.AF_UNIX, socket.SOCK_STREAM, stream),
        create_server(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + stream),
        create_server(socket.AF_UNIX, socket.SOCK_DGRAM, packets),
    )
    hide, share = [course, packages / "private"], [course / "data"]
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other_process,
        Launcher(confined, hide=hide, share=share, preload=[]) as launcher,
        launcher.start(base_directory / "kernel") as kernel,
    ):
        names = {
            **{"root": str(ROOT), "course": str(course), "packages": str(packages)},
            **{"home": str(base_directory / "home"), "secret": str(base_directory / "home/secret")},
            **{"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]},
            **{"stream": stream, "packets": packets, "other_pid": other_process.pid},
        }
        assert kernel.run(f"{SETUP}\nglobals().update({names!r})").error is None
        errors = {name: kernel.run(code).error for name, code in (ALLOWED | FORBIDDEN).items()}
    print(json.dumps({name: error and str(error) for name, error in errors.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "confined")
