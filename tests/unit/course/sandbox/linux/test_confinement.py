"""The sandbox applies to root and to an unprivileged user, in a checkout and from a wheel."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import pytest

from missingkit._utils.resources import PACKAGE, ROOT
from missingkit.course.errors import CourseError
from missingkit.course.sandbox import Launcher, confinement_status
from missingkit.course.sandbox.linux.confinement import list_allowed_paths
from tests.support import escape_attempts as attempts
from tests.support.sandbox import needs_confinement, run_cell

pytestmark = needs_confinement

NOBODY = 65534
IGNORE_UNUSED = shutil.ignore_patterns(
    "*-packages", "test", "tests", "*.a", "*.opt-?.pyc", "jupyter*"
)


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture(scope="module")
def python_copy():
    """A copy of Python and its libraries that any user can read, as root's own may not be."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        stdlib = Path(sysconfig.get_path("stdlib"))
        copy = partial(shutil.copytree, ignore=IGNORE_UNUSED, copy_function=link_or_copy)
        copy(stdlib, root / "python" / stdlib.parent.name / stdlib.name)
        libraries = Path(sysconfig.get_path("purelib")).resolve()
        if all(path.stat().st_mode & stat.S_IXOTH for path in (libraries, *libraries.parents)):
            (root / "libraries").symlink_to(libraries)
        else:
            copy(libraries, root / "libraries")
        for library in stdlib.parent.glob("*.so*") if sys.base_prefix != "/usr" else ():
            shutil.copy(library, root / "python" / stdlib.parent.name)
        (root / "python/bin").mkdir()
        shutil.copy(Path(sys.executable).resolve(), root / "python/bin/python")
        shutil.copy(attempts.__file__, root)
        yield root


def run_attempts(python_copy, layout, is_unprivileged, mode):
    """Install the package in a layout, and return each attempt's error, or None."""
    base_directory = Path(tempfile.mkdtemp(dir=python_copy))
    venv = base_directory / ("course/.venv" if layout == "checkout" else "venv")
    environment = {"PATH": os.defpath, "LD_LIBRARY_PATH": str(python_copy / "python/lib")}
    make_venv = [python_copy / "python/bin/python", "-m", "venv", "--without-pip", venv]
    subprocess.run(make_venv, check=True, env=environment)
    (site,) = venv.glob("lib/python*/site-packages")
    if layout == "checkout":
        library, root = base_directory / "course/lib", base_directory / "course"
    else:
        library, root = site, site / "missingkit/bundled"
    (site / "paths.pth").write_text(f"{library}\n{python_copy / 'libraries'}\n", encoding="utf-8")
    shutil.copytree(PACKAGE, library / "missingkit", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("datasets", "stan"):
        shutil.copytree(ROOT / name, root / name)
    (root / "assignments/hw1").mkdir(parents=True)
    (root / "assignments/hw1/checks.py").write_text("answer = 42", encoding="utf-8")

    user = {}
    if is_unprivileged and os.geteuid() == 0:
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for path in [base_directory, *base_directory.rglob("*")]:
            os.lchown(path, NOBODY, NOBODY)
    command = [venv / "bin/python", python_copy / "escape_attempts.py", base_directory, mode]
    process = subprocess.run(
        command, env=environment, cwd=base_directory, capture_output=True, **user
    )
    assert process.returncode == 0, process.stderr.decode()
    return json.loads(process.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("is_unprivileged", [False, True], ids=["current", "unprivileged"])
@pytest.mark.parametrize("layout", ["checkout", "wheel"])
def test_sandbox_denies_only_forbidden_operations(python_copy, layout, is_unprivileged):
    errors = run_attempts(python_copy, layout, is_unprivileged, "confined")
    assert {name: errors[name] for name in attempts.ALLOWED if errors[name]} == {}
    denial_pattern = re.compile("raised (Permission|OS|Assertion|CalledProcess)Error")
    assert [
        name for name in attempts.FORBIDDEN if not denial_pattern.search(errors[name] or "")
    ] == []


@pytest.mark.slow
def test_all_operations_succeed_unconfined(python_copy):
    errors = run_attempts(python_copy, "wheel", True, "unconfined")
    assert {name: error for name, error in errors.items() if error} == {}


def test_bundled_assignments_are_hidden_by_default(kernel):
    for path in (ROOT / "assignments", Path(__file__).parent):
        assert "PermissionError" in str(kernel.run(f"os.listdir({str(path)!r})").error)


def test_capabilities_are_dropped(kernel):
    run_cell(kernel, "status = open('/proc/self/status').read()")
    permitted = re.search(r"CapPrm:\s*(\w+)", kernel.read("status"))[1]
    assert int(permitted, 16) in (0, 1 << 2)  # at most, reading whatever Landlock allows


def test_hidden_directory_on_sys_path_is_unreadable(tmp_path, monkeypatch):
    course = tmp_path / "projects/course"
    (course / "lib").mkdir(parents=True)
    (tmp_path / "projects/shortcut").symlink_to(course)
    (tmp_path / "projects/other").mkdir()
    monkeypatch.setattr(sys, "path", [str(course), str(course.parent), str(course / "lib")])
    readable, _ = list_allowed_paths([course])
    test_paths = {path for path in readable if path.is_relative_to(tmp_path)}
    assert test_paths == {course / "lib", tmp_path / "projects/other"}


def test_launcher_error_names_supported_platforms(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        status = confinement_status.__wrapped__()
    assert not status.available
    monkeypatch.setattr("missingkit.course.sandbox.launcher.confinement_status", lambda: status)
    with pytest.raises(CourseError, match="WSL.*container"):
        Launcher()


def test_seccomp_denies_truncation_without_landlock(tmp_path):
    (tmp_path / "scores").write_text("kept", encoding="utf-8")
    program = (
        "import contextlib, os\n"
        "from missingkit.course.sandbox.linux.syscalls import SyscallFilter\n"
        "SyscallFilter().apply()\n"
        "with contextlib.suppress(OSError): os.truncate('scores', 0)\n"
        "with contextlib.suppress(OSError): os.open('scores', os.O_RDONLY | os.O_TRUNC)\n"
        "with contextlib.suppress(OSError): os.open('scores', os.O_ACCMODE | os.O_TRUNC)\n"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "scores").read_text(encoding="utf-8") == "kept"
