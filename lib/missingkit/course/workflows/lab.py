"""Runs JupyterLab on a course directory."""

import json
import os
import secrets
import shutil
import sysconfig
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
lazy from jupyter_server.serverapp import list_running_servers
lazy from jupyterlab.labapp import LabApp

from missingkit._utils.resources import PACKAGE
from missingkit.course.editions.other_workspaces import register_workspace
from missingkit.course.editions.workspace import is_course
from missingkit.course.io.file_tree import write_files
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
from missingkit.course.workflows.check import WORKSPACE_VARIABLE

OVERRIDES = {
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
}


def run_lab(
    directory: Path, port: int | None, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Serve ``directory`` on the loopback interface with token authentication. This blocks.

    If ``port`` is None and a server already has ``directory``, open that server and return.
    """
    if port is None and (url := _find_running_server(directory)):
        announce(url)
        if open_browser:
            webbrowser.open(url)
        return
    register_workspace(directory)
    settings = directory / ".missingkit" / "lab"
    disabled = dict.fromkeys(_list_disabled_panels(directory), True)
    page_config = {"disabledExtensions": disabled, "buildCheck": False}
    files = {"overrides.json": OVERRIDES, "page_config.json": page_config}
    write_files(settings, {name: json.dumps(value).encode() for name, value in files.items()})

    os.chdir(directory)  # nbgrader's extensions read nbgrader_config.py from here
    # So that `missingkit` works in Lab's terminal, however this process was started.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ[WORKSPACE_VARIABLE] = str(directory)
    token = f"t{secrets.token_hex(24)}"
    # Arguments take precedence over the user's Jupyter settings.
    arguments = [
        "--ServerApp.ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        "--log-level=WARN",
        "--LabApp.log_level=WARN",
        "--MappingKernelManager.transport_encryption=auto",
        "--ServerApp.allow_root=True",
        f"--ServerApp.root_dir={directory}",
        f"--ServerApp.open_browser={open_browser}",
        "--LabApp.default_url=/lab",
        # An editable install whose source was updated may not have the wheel's shared data.
        "--ServerApp.jpserver_extensions=missingkit.course.web.student=True",
        f"--LabApp.extra_labextensions_path={PACKAGE / 'course/web/student/labextensions'}",
        f"--LabApp.app_settings_dir={settings}",
        f"--LabApp.workspaces_dir={settings / 'workspaces'}",
    ]
    if port:
        arguments.append(f"--ServerApp.port={port}")
    if os.name != "nt":
        # Without a TTY, Jupyter would start a login shell, whose profile may reset PATH.
        shell = os.environ.get("SHELL") or shutil.which("bash") or "sh"
        arguments.append(f"--ServerApp.terminado_settings={ {'shell_command': [shell]}!r}")
    server = LabApp.initialize_server(arguments)
    announce(f"{server.connection_url}lab?token={token}")
    server.start()


def _find_running_server(directory: Path) -> str | None:
    """Return the URL, with its token, of this user's server whose root is ``directory``."""
    for server in list_running_servers():
        with suppress(psutil.Error):  # the file of a killed server may name a reused process id
            process = psutil.Process(server["pid"])
            is_listening = server["port"] in {each.laddr.port for each in process.net_connections()}
            if is_listening and server["root_dir"] == str(directory):
                return f"{server['url']}lab?token={server['token']}"
    return None


def _list_disabled_panels(directory: Path) -> list[str]:
    """Return the nbgrader panels that do not apply to ``directory``."""
    panels = ["course-list"]
    is_instructor, exchange = is_course(directory), find_shared_exchange(directory)
    if not is_instructor:
        panels += ["formgrader", "create-assignment"]
    if not exchange:
        panels += ["assignment-list"] if is_instructor else ["assignment-list", "menu"]
    return [f"@jupyter/nbgrader:{panel}" for panel in panels]
