"""Starts `missingkit lab`, and drives it in the Chromium that is on PATH.

Set MISSINGKIT_SCREENSHOTS to a directory to keep a screenshot of each step.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

TIMEOUT_SECONDS = 150  # only a failing test waits this long
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def open_chromium():
    """Yield a page limited to loopback. ``page.outside`` lists the URLs that were blocked."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=FLAGS)
        page = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.outside = []

        def block_request(route):
            page.outside.append(route.request.url)
            route.abort()

        page.context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), block_request)
        yield page
        browser.close()


def save_screenshot(page, name, **options):
    if directory := os.environ.get("MISSINGKIT_SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"{name}.png"), **options)


@dataclass
class Lab:
    process: psutil.Process
    address: str
    token: str

    @property
    def url(self):
        return f"{self.address}/lab?token={self.token}"


def start_lab(directory, command=(sys.executable, "-m", "missingkit"), environment=None):
    """Run `missingkit lab` in a directory, until the block ends."""
    return start_server(directory, [*command, "lab"], environment)


@contextmanager
def start_server(directory, command, environment=None):
    """Run a ``command`` that takes Jupyter's options and prints its URL, until the block ends."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        kinds = ("CONFIG", "DATA", "RUNTIME")
        jupyter_directories = {f"JUPYTER_{kind}_DIR": scratch for kind in kinds}
        server_environment = {**os.environ, **jupyter_directories, **(environment or {})}
        server_environment.pop("MPLBACKEND", None)
        process = psutil.Popen(
            [*command, "--no-browser", "--port", str(port)],
            cwd=directory,
            env=server_environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            server = Lab(process, *_wait_for_address(process, Path(log.name)))
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            yield server
        finally:
            _kill_process_tree(process)
            print(Path(log.name).read_text("utf-8", "replace")[-5000:])  # shown if the test fails


def open_lab(page, server):
    """Load JupyterLab, and wait until its start-up can no longer move the focus or close a menu."""
    page.goto(server.url)
    page.locator(".mk-home h1").wait_for()
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def click_menu_item(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def _wait_for_address(process, log):
    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        text = log.read_text("utf-8", "replace")
        if match := re.search(r"(http://127\.0\.0\.1:\d+\S*)/lab\?token=(\w+)\s", text):
            return match.groups()
        time.sleep(0.1)
    raise AssertionError("lab printed no address")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _kill_process_tree(process):
    with suppress(psutil.NoSuchProcess):
        processes = [process, *process.children(recursive=True)]
        for member in processes:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
