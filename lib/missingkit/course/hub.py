"""Runs a course on a JupyterHub whose users are Unix accounts. See docs/hub.md.

One environment serves everyone. It holds the students' edition, which has every command but no
solution. The solutions are only in the course directory, which only the instructor can enter.
"""

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any
lazy import pwd  # absent on Windows

from missingkit._utils.resources import ROOT
from missingkit.course.editions.workspace import build_student_config
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import write_files
from missingkit.course.nbgrader_adapter.config import CONFIG
from missingkit.course.nbgrader_adapter.exchange import Exchange, find_shared_exchange

HUB_CONFIG = '''\
"""JupyterHub's settings for one course. Start the hub as root: jupyterhub -f THIS_FILE"""

from missingkit.course.hub import configure_hub

c = get_config()  # noqa: F821

configure_hub(
    c,
    course_directory={root!r},
    instructor={instructor!r},
    exchange_root={exchange!r},
    course_id={course_id!r},
)

# Serve this address through a reverse proxy with TLS, since it receives passwords.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
'''
INSTRUCTOR_PANELS = ("formgrader", "create-assignment", "validate-assignment", "course-list")


def build_hub_config(course: Course, instructor: str, exchange_root: Path) -> bytes:
    """Return ``jupyterhub_config.py``. A course with no shared exchange gets ``exchange_root``."""
    if not find_shared_exchange(course.root):
        if exchange_root.is_relative_to(course.root):
            raise CourseError(f"The exchange {exchange_root} must be outside the course directory.")
        with (course.root / CONFIG).open("a", encoding="utf-8") as file:
            file.write(f"\nc.Exchange.root = {str(exchange_root)!r}\n")
    if not (exchange := find_shared_exchange(course.root)):
        raise CourseError(f"{course.root / CONFIG} must set c.CourseDirectory.course_id.")
    paths = {"root": str(course.root), "exchange": str(exchange.root)}
    return HUB_CONFIG.format(instructor=instructor, course_id=exchange.course_id, **paths).encode()


def configure_hub(
    c: Any, course_directory: str, instructor: str, exchange_root: str, course_id: str
) -> None:
    """Create the exchange, close the course to students, and set the hub's options in ``c``.

    This runs as root, so it executes no file of the instructor's.
    """
    if (ROOT / "assignments").is_dir():
        raise CourseError(
            f"Every student could read the solutions in {ROOT / 'assignments'}. Run the hub from "
            "an environment with the students' edition, which `missingkit hub` writes."
        )
    exchange = Exchange(Path(exchange_root), course_id, c)
    settings_directory = Path(sys.prefix, "etc", "missingkit", course_id)  # only root can write it
    _restrict_directory(Path(course_directory), instructor)
    _create_exchange(exchange, instructor)
    _write_student_settings(exchange, settings_directory)

    def prepare_server(spawner: Any) -> None:
        name = spawner.user.name
        _restrict_directory(Path(pwd.getpwnam(name).pw_dir), name)
        environment = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])}
        if name == instructor:  # nbgrader reads its settings from the working directory
            spawner.notebook_dir, spawner.popen_kwargs = course_directory, {"cwd": course_directory}
        else:
            environment["JUPYTER_CONFIG_PATH"] = str(settings_directory)
        spawner.environment = spawner.environment | environment

    c.Authenticator.allow_all = True  # every account that PAM accepts
    c.Spawner.pre_spawn_hook = prepare_server
    c.Spawner.cmd = [str(Path(sysconfig.get_path("scripts"), "jupyterhub-singleuser"))]
    c.Spawner.http_timeout = 120  # a class that logs in together starts slowly
    c.Spawner.args = [
        # A login shell's profile may reset PATH, and the terminal would then lack `missingkit`.
        "--ServerApp.terminado_settings={'shell_command': ['bash']}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]


def _restrict_directory(directory: Path, user: str) -> None:
    """Let only ``user`` enter ``directory``, which they must own."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstat(descriptor).st_uid != pwd.getpwnam(user).pw_uid:
            raise CourseError(f"{directory} must belong to the account {user!r}.")
        os.fchmod(descriptor, 0o700)
    finally:
        os.close(descriptor)


def _create_exchange(exchange: Exchange, instructor: str) -> None:
    """nbgrader needs a root that all can write. The sticky bit protects the course's directory."""
    exchange.root.mkdir(parents=True, exist_ok=True)
    directory = exchange.root / exchange.course_id
    if not directory.exists(follow_symlinks=False):
        directory.mkdir()
        shutil.chown(directory, instructor, pwd.getpwnam(instructor).pw_gid)
        directory.chmod(0o755)
    if directory.lstat().st_uid != pwd.getpwnam(instructor).pw_uid:
        raise CourseError(f"{directory} must belong to the account {instructor!r}.")
    exchange.root.chmod(0o1777)


def _write_student_settings(exchange: Exchange, directory: Path) -> None:
    disabled = {f"@jupyter/nbgrader:{panel}": True for panel in INSTRUCTOR_PANELS}
    disabled["@jupyterlab/apputils-extension:announcements"] = True
    files = {
        CONFIG: build_student_config(exchange, ".").encode(),
        "labconfig/page_config.json": json.dumps({"disabledExtensions": disabled}).encode(),
    }
    write_files(directory, files)
    for path in (directory.parent, directory, *directory.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
