"""A week on a real JupyterHub, on loopback. It creates Unix accounts, and deletes them again."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from traitlets.config import Config

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.hub import configure_hub
from tests.support.browser import open_chromium, save_screenshot
from tests.support.courses import read_tree, run_command, solve_notebook
from tests.support.leaks import find_leaks
from tests.support.review import download_grades, press_keys

expect = pytest.importorskip("playwright.sync_api").expect
requires_accounts = pytest.mark.skipif(
    not os.environ.get("MISSINGKIT_HUB"),
    reason="needs root and configurable-http-proxy: set MISSINGKIT_HUB=1",
)

# Prints every file under the arguments that this account can find and read.
LIST_READABLE = 'find "$@" -type f -readable 2>/dev/null; true'


def run_program(*arguments, **options):
    process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


class Account:
    """A temporary account, whose home directory starts readable by all."""

    def __init__(self, role, root, cleanup):
        self.name, self.password = f"sample-{role}-{secrets.token_hex(3)}", secrets.token_hex(16)
        self.home, self.programs = root / role, root / "environment" / "bin"
        run_program("useradd", "--create-home", "--home-dir", self.home, self.name)
        cleanup.callback(run_program, "userdel", "--force", self.name)
        run_program("chpasswd", input=f"{self.name}:{self.password}")
        self.home.chmod(0o755)

    def run_program(self, *arguments, cwd="/"):
        environment = {"HOME": str(self.home), "PATH": f"{self.programs}:{os.defpath}"}
        identity = {"user": self.name, "group": self.name, "extra_groups": []}
        return run_program(*arguments, cwd=cwd, env=environment, **identity)

    def log_in(self, page, address):
        page.context.clear_cookies()
        page.goto(f"{address}/hub/login")
        page.get_by_label("Username").fill(self.name)
        page.get_by_label("Password").fill(self.password)
        page.keyboard.press("Enter")
        expect(page.locator(".mk-home")).to_contain_text("Rubin's rules")


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def start_hub(directory, environment):
    port, hub_port, proxy_port = (find_free_port() for _ in range(3))
    command = [environment / "bin/jupyterhub", "-f", "jupyterhub_config.py"]
    command += [
        f"--JupyterHub.bind_url=http://127.0.0.1:{port}",
        f"--JupyterHub.hub_port={hub_port}",
    ]
    command += [f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{proxy_port}"]
    variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    with (directory / "log").open("w+") as log:
        process = subprocess.Popen(command, cwd=directory, env=variables, stdout=log, stderr=log)
        try:
            while "JupyterHub is now running" not in (directory / "log").read_text():
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()  # the hub stops its servers and its proxy
            process.wait()
            print((directory / "log").read_text()[-6000:])  # shown if the test fails


def submit_homework(page, has_mistakes):
    page.get_by_role("button", name="Homework 3: Rubin's rules", exact=True).click()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
    page.locator(".jp-NotebookPanel-toolbar").get_by_role("button", name="Submit").click()
    dialog = page.locator(".jp-Dialog")
    if has_mistakes:
        dialog.get_by_role("button", name="Submit anyway").click()
    expect(dialog).to_contain_text("was handed in as hw3")
    dialog.get_by_role("button", name="OK").click()


@requires_accounts
def test_week_on_a_hub():
    with ExitStack() as cleanup:
        root = Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        root.chmod(0o755)
        instructor, ann, bo = (Account(role, root, cleanup) for role in ("teacher", "ann", "bo"))
        course, exchange, hub = Course(instructor.home / "course"), root / "exchange", root / "hub"
        run_command("init", course.root)
        options = ["--instructor", instructor.name, "--exchange", exchange, "--course", course.root]
        run_command("hub", hub, *options)
        run_program("chown", "-R", f"{instructor.name}:", course.root)
        environment = root / "environment"
        run_program("uv", "venv", "--python", Path(sys.executable).resolve(), environment)
        run_program("uv", "pip", "install", "-p", environment, hub / "students", "jupyterhub")
        address = cleanup.enter_context(start_hub(hub, environment))
        page = cleanup.enter_context(open_chromium())

        def run_as_instructor(*arguments):
            return instructor.run_program("missingkit", *arguments, cwd=course.root)

        run_as_instructor("release", "hw3")
        instructor.log_in(page, address)
        expect(page.locator(".jp-DirListing-content")).to_contain_text("assignments")
        for student, mistakes in (bo, 2), (ann, 0):
            student.log_in(page, address)
            expect(page.locator(".mk-home tbody tr")).to_contain_text("Not submitted")
            solve_notebook(student.home / "homework/hw3/hw3.ipynb", course, mistakes)
            submit_homework(page, mistakes > 0)
        save_screenshot(page, "real-hub-student")

        assert "for 2 students" in run_as_instructor("collect", "hw3")
        run_as_instructor("grade", "hw3")
        run_as_instructor("review", "hw3", "--export", "graders", "--graders", "me")
        review = page.context.new_page()
        review.goto((course.root / "graders/me.html").as_uri())
        while "Every answer is graded" not in review.locator("#notices").inner_text():
            press_keys(review, "a", "Enter")
        grades_path = download_grades(review, instructor.home)
        grades_path.chmod(0o644)
        run_as_instructor("review", "hw3", "--import", grades_path)
        run_as_instructor("feedback", "hw3")

        page.get_by_role("tab", name="Course home").click()
        page.get_by_role("button", name="Read feedback").click()
        feedback = page.frame_locator(".mk-feedback").locator("body")
        expect(feedback).to_contain_text(ann.name)
        save_screenshot(page, "real-hub-feedback")

        # Ann can read her own files, and the released homework, but nothing of anyone else's.
        private = [instructor.home / "course", bo.home, *exchange.glob("*/inbound")]
        private += exchange.glob("*/feedback")
        assert len(private) == 4 and all(map(read_tree, private))
        assert ann.run_program("sh", "-c", LIST_READABLE, "sh", *private) == ""
        for path in course.root / "assignments/hw3/checks.py", bo.home / "homework/hw3/hw3.ipynb":
            assert path.is_file()
            ann.run_program("test", "!", "-r", path)
        shared = [exchange, *environment.glob("lib/*/site-packages/missingkit")]
        readable = ann.run_program("sh", "-c", LIST_READABLE, "sh", *shared).splitlines()
        assert any(name.endswith("outbound/hw3/hw3.ipynb") for name in readable)
        assert find_leaks({name: Path(name).read_bytes() for name in readable}) == []
        assert page.request.get(f"{address}/user/{bo.name}/api/contents").status == 403


def test_hub_refuses_an_installation_with_solutions(tmp_path):
    with pytest.raises(CourseError, match="Every student could read the solutions"):
        configure_hub(Config(), str(tmp_path), "sample", str(tmp_path / "exchange"), "course")
