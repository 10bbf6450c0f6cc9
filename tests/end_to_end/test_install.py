"""The package as users get it, outside the checkout.

The tests share one environment, which holds the declared dependencies and nothing else.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from urllib.request import ProxyHandler, build_opener

import pytest

from missingkit._utils.resources import ROOT
from tests.support.browser import start_lab, start_server
from tests.support.courses import create_course, read_tree, run_command, solve_notebook
from tests.support.leaks import find_leaks

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install") / "environment"
    run_program("uv", "venv", "--python", sys.executable, directory)
    return directory


def run_program(*arguments, status=0, **options):
    process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert process.returncode == status, process.stdout + process.stderr
    return process.stdout + process.stderr


def get_program_path(environment, name):
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def list_contents(server, directory):
    address = f"{server.address}/api/contents/{directory}?token={server.token}"
    with build_opener(ProxyHandler({})).open(address, timeout=240) as reply:
        return {entry["name"] for entry in json.load(reply)["content"]}


def build_wheel(directory, project=ROOT):
    run_program("uv", "build", "--wheel", "--out-dir", directory, project)
    return next(directory.glob("*.whl"))


def get_git_requirement(directory):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return f"missingkit @ git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [build_wheel, get_git_requirement])
def test_init_lab_and_demo_work_once_installed(source, environment, tmp_path):
    requirement = source(tmp_path / "dist")
    run_program(
        "uv", "pip", "install", "-p", environment, "--reinstall-package", "missingkit", requirement
    )
    missingkit = get_program_path(environment, "missingkit")
    (tmp_path / "study").mkdir()

    run_program(missingkit, "init", "mon cours é", cwd=tmp_path)
    output = run_program(missingkit, "demo", "trial", cwd=tmp_path)
    with start_lab(tmp_path / "study", [missingkit]) as server:
        assert {"welcome.md", "lectures", "homework"} <= list_contents(server, "")
        assert list_contents(server, "homework/hw3") == {"hw3.ipynb", "selfchecks.py"}

    created = {path.name for path in (tmp_path / "mon cours é").iterdir()}
    assert {"assignments", "lectures", "course.toml", "nbgrader_config.py"} <= created
    assert (tmp_path / "mon cours é" / "assignments" / "hw3" / "checks.py").is_file()
    assert "100/100  graded" in output

    # An installed package holds the solutions inside itself. The handout's copy of it must not.
    run_program(missingkit, "handout", "students", "--course", "trial", cwd=tmp_path)
    assert find_leaks(read_tree(tmp_path / "students")) == []


def test_the_handout_installs_and_opens_from_its_launcher(environment, tmp_path):
    course, directory = create_course(tmp_path / "course"), tmp_path / "my course"
    run_command("handout", tmp_path / "students.zip", "--course", course.root)
    shutil.unpack_archive(tmp_path / "students.zip", directory)
    shared = {"UV_PROJECT_ENVIRONMENT": str(environment), "VIRTUAL_ENV": str(environment)}
    shared |= {"DISPLAY": "", "WAYLAND_DISPLAY": ""}  # so that the launcher opens no window

    with start_server(tmp_path, ["sh", directory / "Start-Linux.sh"], shared) as server:
        assert list_contents(server, "homework") == {"hw3"}

    missingkit = get_program_path(environment, "missingkit")
    notebook = solve_notebook(directory / "homework" / "hw3" / "hw3.ipynb", course)
    assert "Every self-check passes" in run_program(missingkit, "check", notebook)
    assert "no hidden checks" in run_program(
        missingkit, "check", "--full", notebook, cwd=directory, status=1
    )
    assert "no solutions" in run_program(missingkit, "init", tmp_path / "whole", status=1)

    # As on a JupyterHub, the handout can also be installed permanently.
    with zipfile.ZipFile(build_wheel(tmp_path / "dist", directory)) as built:
        assert "missingkit/bundled/release/hw3/hw3.ipynb" in built.namelist()
        assert "missingkit/bundled/datasets/investment.csv" in built.namelist()
        assert "missingkit/bundled/settings/schedule.json" in built.namelist()
        assert {*name.split("/")[-2:] for name in built.namelist() if ".data/" in name} == {
            *("jupyter_server_config.d", "missingkit.json"),
            *("missingkit", "package.json", "remoteEntry.js"),
        }


@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-apple-darwin",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-msvc",
        "aarch64-manylinux_2_28",
    ],
)
def test_dependencies_install_without_a_compiler(platform):
    options = ["--python-platform", platform, "--only-binary", ":all:"]
    assert "stanli==" in run_program("uv", "pip", "compile", ROOT / "pyproject.toml", *options)


def test_wheel_carries_the_licenses_of_its_datasets(tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as archive:
        license_files = [name for name in archive.namelist() if ".dist-info/licenses/" in name]
    assert {name.rpartition("/")[2] for name in license_files} == {
        "LICENSE",
        "GPL-2.0.txt",
        "GPL-3.0.txt",
        "LGPL-2.0.txt",
        "MIT-medicaldata.txt",
    }
