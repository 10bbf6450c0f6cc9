"""Checks each of the course's dependencies, and suggests a fix for each failure."""

import os
import platform
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

lazy from jupyter_client.kernelspec import NoSuchKernel
lazy from jupyter_client.manager import run_kernel

import missingkit as mk
from missingkit._utils.resources import PACKAGE
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course

# These import third-party libraries. Deferring them lets a check report a broken installation.
lazy from missingkit.bayes.cmdstan import get_cmdstan_status
lazy from missingkit.course.editions.workspace import is_course, is_workspace
lazy from missingkit.course.homework.loading import load_homework
lazy from missingkit.course.io.lectures import read_lectures
lazy from missingkit.course.nbgrader_adapter.backups import list_backups
lazy from missingkit.course.nbgrader_adapter.config import CONFIG
lazy from missingkit.course.nbgrader_adapter.database import open_snapshot
lazy from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
lazy from missingkit.course.nbgrader_adapter.scores import read_names
lazy from missingkit.course.sandbox import Launcher, confinement_status
lazy from missingkit.course.settings import load_settings

type State = Literal["ok", "note", "FAULT"]  # a note is about an optional feature
REINSTALL = "Install the course again in a fresh environment."
PROBE_TIMEOUT_SECONDS = 120
CONFINED_PROBE = """
import seaborn, stanli, statsmodels.formula.api as smf
import missingkit as mk
smf.ols("weight ~ height", mk.load_dataset("height_weight_mar")).fit()
"""


class Finding(NamedTuple):
    subject: str
    state: State
    detail: str


def run_diagnostics(directory: Path) -> Iterator[Finding]:
    checks: dict[str, Callable[[Path], tuple[State, str]]] = {
        "Python": _check_python,
        "Course directory": _check_course_directory,
        "Exchange": _check_exchange,
        "Jupyter kernel": _check_kernel,
        "Confinement": _check_confinement,
        "Stan, embedded": _check_embedded_stan,
        "Stan, CmdStan": _check_cmdstan,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, *check(directory))
        except CourseError as error:
            yield Finding(subject, "FAULT", str(error))
        except Exception as error:  # any failure is a finding
            yield Finding(subject, "FAULT", f"{type(error).__name__}: {error}. {REINSTALL}")


def _check_python(directory: Path) -> tuple[State, str]:
    return "ok", (
        f"{platform.python_version()} on {platform.system()}, "
        f"with missingkit {version('missingkit')} ({sys.executable})"
    )


def _check_course_directory(directory: Path) -> tuple[State, str]:
    is_instructor = is_course(directory)
    if not is_instructor and not is_workspace(directory):
        return "note", (
            f"{directory} holds no course yet. `missingkit lab` copies one out to study, and "
            "`missingkit init DIR` one to teach from."
        )
    if not os.access(directory, os.W_OK):
        return "FAULT", f"{directory} is read-only. Copy it to a writable directory."
    lectures = f"{len(read_lectures(directory / 'lectures'))} lectures"
    if is_instructor:
        term = _describe_term(Course(directory))
        return "ok", f"the instructor's edition, with {lectures}, {term}"
    names = sorted({path.parent.name for path in directory.glob("homework/*/*.ipynb")})
    return "ok", f"a student's directory, with {lectures} and {', '.join(names) or 'no homework'}"


def _describe_term(course: Course) -> str:
    """Read the settings, the homework and the gradebook, which raises if any is damaged."""
    settings = load_settings(course)
    for homework in course.list_homeworks():
        load_homework(course.get_source_directory(homework))
    student_count = 0
    if course.gradebook.exists() or list_backups(course) or any(course.root.glob("autograded/*")):
        with open_snapshot(course) as database:
            student_count = len(read_names(database))
    with_deadline = [homework for homework in course.list_homeworks() if settings.get_due(homework)]
    return (
        f"{len(course.list_homeworks())} homeworks ({len(with_deadline)} with a deadline) "
        f"and {student_count} students in the gradebook"
    )


def _check_exchange(directory: Path) -> tuple[State, str]:
    exchange = find_shared_exchange(directory)
    if exchange is None:
        return "ok", "none, so homework is submitted by uploading a file"
    if not os.access(exchange.root, os.W_OK | os.X_OK):
        return "FAULT", (
            f"{exchange.root} is missing or read-only. "
            f"Create it, writable by the whole class, or change Exchange.root in {CONFIG}."
        )
    return "ok", f"{exchange.root}, as course {exchange.course_id!r}"


def _check_kernel(directory: Path) -> tuple[State, str]:
    """Start the kernel that the notebooks name, and check which missingkit it imports."""
    remedy = f"Run: {sys.executable} -m ipykernel install --user"
    path = str(PACKAGE)
    probe = f"__import__('importlib.resources').resources.files('missingkit').samefile({path!r})"
    client: Any
    try:
        with run_kernel(kernel_name="python3", stderr=DEVNULL) as client:
            reply = client.execute(
                "", user_expressions={"same": probe}, reply=True, timeout=PROBE_TIMEOUT_SECONDS
            )
    except (NoSuchKernel, OSError, RuntimeError) as error:
        return "FAULT", f"python3 does not start ({error}). {remedy}"
    if reply["content"]["user_expressions"]["same"].get("data") != {"text/plain": "True"}:
        return "FAULT", f"python3 runs another Python, which lacks this missingkit. {remedy}"
    return "ok", "python3 starts, and imports missingkit"


def _check_confinement(directory: Path) -> tuple[State, str]:
    status = confinement_status()
    if not status.available:
        return "note", f"{status.detail} Only grading other people's work needs it."
    if problem := _run_confined_probe(directory):
        state: State = "FAULT" if is_course(directory) else "note"
        return state, f"{status.detail} are present, but cannot be used for grading. {problem}"
    return "ok", f"{status.detail}; a confined kernel fitted a model"


def _run_confined_probe(course_directory: Path) -> str:
    """Use the course's libraries in a confined kernel. Return the error, or an empty string."""
    hidden_paths = [course_directory] if is_course(course_directory) else []
    try:
        with (
            Launcher(hide=hidden_paths, preload=()) as launcher,
            TemporaryDirectory(prefix="missingkit-") as work_directory,
            launcher.start(Path(work_directory)) as kernel,
        ):
            return str(kernel.run(CONFINED_PROBE, PROBE_TIMEOUT_SECONDS).error or "")
    except CourseError as error:
        return str(error)


def _check_embedded_stan(directory: Path) -> tuple[State, str]:
    mk.fit_joint("weight ~ height", mk.load_dataset("height_weight_mar"), seed=1)
    return "ok", f"stanli {version('stanli')} fitted a model"


def _check_cmdstan(directory: Path) -> tuple[State, str]:
    status = get_cmdstan_status()
    return "ok" if status.ready else "note", status.message
