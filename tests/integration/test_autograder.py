"""The autograder's own scripts, run in Gradescope's directory layout under a temporary root."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.sandbox import Confinement, confinement_status, launcher
from missingkit.course.settings import load_settings
from missingkit.course.workflows import autograder
from missingkit.course.workflows.grade import grade_notebook
from missingkit.course.workflows.synthetic import build_answered_notebook, load_typical_mistakes
from tests.support.courses import create_course, run_command
from tests.support.small_course import write_directory

pytestmark = pytest.mark.skipif(
    not (shutil.which("uv") and confinement_status().available), reason="needs uv and Landlock"
)

METADATA = {"created_at": "2027-02-01T09:15:40-08:00", "users": [{"email": "sample1@example.edu"}]}

# Fails the answer cell, and so loses points, if any of the secrets can be read.
READ_SECRETS = """
for secret in {secrets}:
    try:
        open(secret, "rb").close()
    except OSError:
        continue
    raise RuntimeError(secret)
"""
WITHOUT_LANDLOCK = """
import pathlib, sys, landlock
landlock.landlock_abi_version = lambda: int("85+")
from missingkit.course.workflows.autograder import run_autograder
run_autograder(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return create_course(tmp_path_factory.mktemp("gradescope") / "course")


@pytest.fixture(scope="module")
def root(course):
    """The equivalent of Gradescope's /autograder after setup.sh has run."""
    # Not under pytest's directory, which is private and would hide the checks by itself.
    directory = TemporaryDirectory()
    root = Path(directory.name)
    root.chmod(0o755)
    zip_path = course.root.parent / "autograder.zip"
    run_command("gradescope", "hw3", "--course", course.root, "--output", zip_path)
    with zipfile.ZipFile(zip_path) as archive:
        archive.extractall(root / "source")
        mode = archive.getinfo("run_autograder").external_attr >> 16
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "run_autograder").chmod(mode)
    (root / "submission_metadata.json").write_text(json.dumps(METADATA))
    subprocess.run(["bash", root / "source" / "setup.sh"], cwd=root, check=True)
    with directory:
        yield root


def write_submission(root, files):
    for name in ("submission", "results"):
        shutil.rmtree(root / name, ignore_errors=True)
    write_directory(root / "submission", files)


def run_submission(root, files):
    write_submission(root, files)
    subprocess.run([root / "run_autograder"], cwd=root, check=True)
    return json.loads((root / "results" / "results.json").read_bytes())


def test_results_match_local_grading(course, root):
    notebook = build_answered_notebook(course, "hw3", load_typical_mistakes(course, "hw3")[:1])
    results = run_submission(root, {"my work/hw3 (1).ipynb": notebook})
    path = root / "submission" / "my work" / "hw3 (1).ipynb"
    local_result = grade_notebook(course, "hw3", path, student="sample1@example.edu")

    assert 0 < local_result.auto_score < local_result.auto_max
    assert [(test["name"], test["score"], test["output"]) for test in results["tests"]] == [
        (each.title, each.score, "\n".join(each.hints))
        for each in local_result.questions
        if not each.manual
    ]
    assert {test["visibility"] for test in results["tests"]} == {"after_published"}
    assert results["output_format"] == results["test_output_format"] == "text"


def build_secret_reading_notebook(course, root):
    source = Course(root / "source" / "course").get_source_directory("hw3")
    secrets = [source / "checks.py", source / "hw3.ipynb", root / "submission_metadata.json"]
    notebook = nbformat.reads(build_answered_notebook(course, "hw3").decode(), as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("solution"):
            cell.source = READ_SECRETS.format(secrets=[str(path) for path in secrets]) + cell.source
    return nbformat.writes(notebook).encode()


def test_student_code_cannot_read_checks_or_solutions(course, root):
    assert not list((root / "venv").rglob("assignments"))
    tests = run_submission(root, {"hw3.ipynb": build_secret_reading_notebook(course, root)})[
        "tests"
    ]
    assert tests and all(test["score"] == test["max_score"] for test in tests)
    unconfined = grade_notebook(course, "hw3", root / "submission" / "hw3.ipynb")
    assert unconfined.auto_score < unconfined.auto_max


def test_wrong_file_is_reported_immediately(root):
    results = run_submission(root, {"hw3.pdf": b"%PDF"})
    assert results["score"] == 0 and "No notebook" in results["output"]
    results = run_submission(root, {"hw3.ipynb": b"not JSON"})
    assert "does not look like hw3.ipynb" in results["output"]
    assert {test["score"] for test in results["tests"]} == {0}


def test_helper_files_are_available(course, root):
    notebook = nbformat.reads(build_answered_notebook(course, "hw3").decode(), as_version=4)
    answer = next(cell for cell in notebook.cells if get_grade_id(cell) == "rubin")
    module, answer.source = f"import numpy as np\n{answer.source}", "from mywork import *"
    files = {"Homework 3/hw3.ipynb": nbformat.writes(notebook).encode()}
    tests = run_submission(root, files | {"Homework 3/mywork.py": module.encode()})["tests"]
    assert tests and all(test["score"] == test["max_score"] for test in tests)


def test_limits_fit_default_container(root):
    limits = load_settings(Course(root / "source" / "course")).limits
    assert limits.memory_mb <= 768 / 2
    assert limits.total_seconds <= 10 * 60 * 0.5 / 2


def test_check_error_writes_no_results(course, root):
    write_submission(root, {"hw3.ipynb": build_answered_notebook(course, "hw3")})
    checks = Course(root / "source" / "course").get_source_directory("hw3") / "checks.py"
    original = checks.read_text("utf-8")
    checks.write_text(original.replace("rng.", "rgn."), "utf-8")
    try:
        with pytest.raises(CourseError, match=r"NameError.*checks.py, line \d+"):
            autograder.run_autograder(root)
    finally:
        checks.write_text(original, "utf-8")
    assert not (root / "results").exists()


def test_nothing_runs_without_landlock_or_root(course, root, monkeypatch):
    write_submission(root, {"hw3.ipynb": build_answered_notebook(course, "hw3")})
    monkeypatch.setattr(autograder.os, "geteuid", lambda: 1000)
    monkeypatch.setattr(launcher, "confinement_status", lambda: Confinement(False, "No Landlock."))
    with pytest.raises(CourseError, match="No Landlock"):
        autograder.run_autograder(root)
    assert not (root / "results").exists()


def test_checks_are_unreadable_without_landlock(course, root):
    write_submission(root, {"hw3.ipynb": build_secret_reading_notebook(course, root)})
    process = subprocess.run([root / "venv/bin/python", "-I", "-c", WITHOUT_LANDLOCK, root])
    if os.geteuid() != 0:  # only root can switch user, so nothing may run
        assert process.returncode and not (root / "results").exists()
        return
    tests = json.loads((root / "results" / "results.json").read_bytes())["tests"]
    assert tests and all(test["score"] == test["max_score"] for test in tests)
