"""Starts `missingkit review`, and operates its page by keyboard."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from bs4 import BeautifulSoup


@dataclass
class ReviewServer:
    process: subprocess.Popen
    url: str


@contextmanager
def start_review(course, homework, *options):
    """Run the command until the block ends, and then terminate it."""
    command = [sys.executable, "-m", "missingkit", "review", homework, "--no-browser", *options]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stdout if re.match("http://127.0.0.1:", line))
            yield ReviewServer(process, url.strip())
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def read_page_data(path):
    page = BeautifulSoup(path.read_text("utf-8"), "html.parser")
    return json.loads(page.select_one("#data").string)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_until_saved(page):
    page.locator("#status").get_by_text("Saved", exact=True).wait_for()


def download_grades(page, directory):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my grades").click()
    download.value.save_as(path := directory / download.value.suggested_filename)
    return path
