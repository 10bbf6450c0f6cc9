"""A score is final only if the student caused it."""

import errno
import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

from missingkit.course.checks.attribution import is_malformed
from missingkit.course.checks.judge import WRONG_FORM
from missingkit.course.errors import CourseError
from missingkit.course.grading import executors
from missingkit.course.grading.session import open_session
from missingkit.course.homework.loading import load_homework
from missingkit.course.marks import read_marks
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.pages.report import write_report
from missingkit.course.sandbox import Launcher, confinement_status, create_launcher
from missingkit.course.workflows import doctor
from missingkit.course.workflows.grade import grade_homework, verify_solution
from tests.support.courses import run_command
from tests.support.grading_course import (
    POINTS,
    StudentNotebook,
    get_hints,
    get_scores,
    make_course,
    replace_text,
)
from tests.support.sandbox import needs_confinement

# Each branch is reached only by one student's answer, or by one student's inputs.
BRANCHING_CHECK = """
@spread.check()
def branching(student, rng):
    actual = student.between(np.array([0.0, 20.0]))
    hints = {"known": "A hint."}
    if rng.integers(2**62) == compute_first_draw("seed_typo"):
        rng.intgers(3)
    if actual is None:
        raise Falure("Return a value.")
    if actual == 1:
        raise Failure(hints["unknown"])
    if actual == 2:
        actual.men()
    if actual == 0:
        np.sqr(actual)
    assert actual != 3
    require(abs(1 / (float(actual) + 4)) < 1, "Too small.")


@spread.check()
def seed_dependent(student, rng):
    is_unlucky = rng.integers(2**62) == compute_first_draw("seed_expectation", "seed_dependent")
    expect(student.between(np.array([0.0, 2.0])), 5 if is_unlucky else 2)


def compute_first_draw(student, check="branching"):
    return np.random.default_rng(derive_seed(student, "spread", check, "inputs")).integers(2**62)
"""
IMPORTS = """
import numpy as np
from missingkit.course.checks import Failure, require
from missingkit.course.checks.judge import derive_seed
"""
CORRECT = "q.var(ddof=1)"
CHECK_ERRORS = {  # student id: the value that their answer returns, and the expected cause
    "name_typo": ("None", "NameError"),
    "key_typo": ("1.0", "KeyError"),
    "method_typo": ("2.0", "AttributeError"),
    "module_typo": ("0.0", "AttributeError"),
    "seed_typo": (CORRECT, "intgers"),
    "seed_expectation": (CORRECT, "solution also fails"),
}
STUDENT_ERRORS = {"asserted": "3.0", "degenerate": "-4.0", "as_dict": "{'b': 1}", "as_array": "q"}


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


def read_results(course):
    return {result.student: result for result in read_marks(course, "hw")}


@pytest.fixture(scope="module")
def branching_class(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("course"))
    with (course.get_source_directory("hw") / "checks.py").open("a") as checks:
        checks.write(IMPORTS + BRANCHING_CHECK)
    values = STUDENT_ERRORS | {student: value for student, (value, _) in CHECK_ERRORS.items()}
    for student, value in (values | {"right": CORRECT}).items():
        StudentNotebook(course).set_answer("spread", f"def between(q): return {value}").submit(
            student
        )
    failed = grade_homework(course, "hw").failed
    return failed, read_results(course), write_report(course, "hw").read_text("utf-8")


@pytest.mark.parametrize("student", CHECK_ERRORS)
def test_check_error_leaves_submission_ungraded(branching_class, student):
    failed, results, report = branching_class
    assert results[student].status == "ungraded"
    for text in (failed[student], report):
        assert CHECK_ERRORS[student][1] in text and "checks.py, line" in text
    assert get_scores(results["right"]) == POINTS


@pytest.mark.parametrize("student", STUDENT_ERRORS)
def test_malformed_result_is_scored_and_flagged(branching_class, student):
    result = branching_class[1][student]
    assert get_scores(result) == POINTS | {"spread": 0}
    assert WRONG_FORM in get_hints(result, "spread")
    assert "checks.py, line" in result.flags[0]


RESULTS = st.recursive(
    st.one_of(
        st.floats(),
        st.text(max_size=3),
        st.lists(st.floats(), max_size=4).map(np.array),
        st.lists(st.floats(), max_size=4).map(lambda values: pd.DataFrame({"x": values})),
    ),
    lambda children: st.tuples(children, children) | st.dictionaries(st.text(max_size=2), children),
    max_leaves=5,
)


@given(RESULTS, st.sampled_from([TypeError(), ValueError(), KeyError(), ZeroDivisionError()]))
def test_result_equal_to_solution_is_not_malformed(result, error):
    assert not is_malformed(result, result, error)
    assert is_malformed(None, result, error)


def test_check_typo_stops_grading_until_fixed(course):
    StudentNotebook(course).submit("sample")
    checks = course.get_source_directory("hw") / "checks.py"
    replace_text(checks, "rng.normal(size=7)", "rgn.normal(size=7)")
    line_number = checks.read_text().partition("rgn")[0].count("\n") + 1

    output = run_command("grade", "hw", "--course", course.root, status=1)

    for text in (output, write_report(course, "hw").read_text("utf-8")):
        assert "NameError" in text and f"checks.py, line {line_number}" in text
    assert read_results(course)["sample"].status == "ungraded"
    replace_text(checks, "rgn", "rng")
    assert grade_homework(course, "hw").graded == ["sample"]
    assert "NameError" not in write_report(course, "hw").read_text("utf-8")


def test_dask_worker_verifies_solution(course):
    StudentNotebook(course, blank=True).submit("sample")
    replace_text(
        course.get_source_directory("hw") / "checks.py", "q.var(ddof=1), mis", "q.var(ddof=2), mis"
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        failed = grade_homework(course, "hw", scheduler=cluster.scheduler_address).failed
    assert "solution of hw does not earn full points" in failed["sample"]


def test_verify_solution_covers_self_checks_and_test_cells(course):
    replace_text(course.get_source_directory("hw") / "selfchecks.py", "7 / 3", "8 / 3")
    with pytest.raises(CourseError, match="seven_thirds"):
        verify_solution(load_homework(course.get_source_directory("hw")))
    replace_text(course.get_source_directory("plain") / "problem.ipynb", "3698", "3699")
    with pytest.raises(CourseError, match="'asserts' earns 0 of 2"):
        verify_solution(load_homework(course.get_source_directory("plain")))


def test_full_disk_leaves_submission_ungraded(course):
    failure = f"raise OSError({errno.ENOSPC}, 'No space left on device')"
    StudentNotebook(course).set_answer("spread", f"def between(q): {failure}").submit("sample")
    for _ in range(2):
        assert "No space left" in grade_homework(course, "hw").failed["sample"]
    assert read_results(course)["sample"].status == "ungraded"


def test_short_write_without_errno_is_machine_failure(tmp_path, monkeypatch):
    no_space = shutil.disk_usage(tmp_path)._replace(free=0)
    with Launcher(False, preload=()) as launcher, launcher.start(tmp_path) as kernel:
        monkeypatch.setattr("shutil.disk_usage", lambda path: no_space)
        kernel.run("raise OSError('800 requested and 12 written')")
    assert [notice.kind for notice in kernel.notices] == ["machine"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL")
def test_externally_killed_kernel_is_retried(course, tmp_path, monkeypatch):
    def kill_kernel(pid_path):
        for _ in range(6000):
            if pid_path.exists():
                return os.kill(int(pid_path.read_text()), signal.SIGKILL)
            time.sleep(0.02)

    pid_path = tmp_path / "pid"
    answer = f"""
        import os, pathlib, time
        def between(q):
            if not os.path.exists({str(pid_path)!r}):
                pathlib.Path("{pid_path}.new").write_text(str(os.getpid()))
                os.rename("{pid_path}.new", {str(pid_path)!r})
                time.sleep(25)
            return q.var(ddof=1)
    """
    StudentNotebook(course).set_answer("spread", answer).submit("sample")
    monkeypatch.setattr(
        executors, "create_launcher", lambda _, **options: Launcher(False, **options)
    )
    with ThreadPoolExecutor(1) as background:
        background.submit(kill_kernel, pid_path)
        grade_homework(course, "hw", unconfined=True)
    assert pid_path.exists() and get_scores(read_results(course)["sample"]) == POINTS


@pytest.mark.skipif(sys.platform != "linux", reason="reads thread states from /proc")
def test_processor_wait_is_not_charged(tmp_path, monkeypatch):
    """The grader's clock runs five times too fast, as it seems to on a busy machine."""
    busy_loop = "t = time.process_time()\nwhile time.process_time() - t < 0.5: pass"
    with (
        Launcher(False, preload=()) as launcher,
        open_session(launcher, tmp_path, "sample") as session,
    ):
        session.kernel.run("import time")
        read_clock = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: 5 * read_clock())
        session.run_cell(busy_loop)
    assert 0.4 < session.cell_seconds < 2  # wall time would give at least 2.5


@needs_confinement
def test_sandbox_denying_packages_is_reported(course, tmp_path, monkeypatch):
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(
        "import landlock\n"
        "allow = landlock.Ruleset.allow\n"
        "def allow_others(self, path, rules):\n"
        "    if 'site-packages' not in str(path) and '.venv' not in str(path):\n"
        "        allow(self, path, rules=rules)\n"
        "landlock.Ruleset.allow = allow_others\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"))
    StudentNotebook(course).submit("sample")

    assert "denied access" in grade_homework(course, "hw").failed["sample"]
    state, detail = doctor._check_confinement(course.root)
    assert state == "FAULT" and "denied access" in detail
    with create_launcher(None, preload=()) as launcher:
        assert not launcher.confined


@pytest.mark.skipif(sys.platform != "linux", reason="needs the landlock package")
@pytest.mark.parametrize("release", ["6.1.85+", "4.4.0", "5.15.167.4-microsoft", "6.8.0_rc1"])
def test_missing_landlock_is_reported_for_any_kernel_release(monkeypatch, release):
    from landlock import plumbing

    monkeypatch.setattr(plumbing.platform, "release", lambda: release)
    monkeypatch.setattr(plumbing.ctypes, "get_errno", lambda: errno.ENOSYS)
    monkeypatch.setattr("landlock.landlock_abi_version", plumbing.landlock_abi_version.__wrapped__)
    assert not confinement_status.__wrapped__().available


def test_only_corrupt_graded_notebooks_are_regraded(course, monkeypatch):
    empty = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    damage = {"a": b"", "b": b'{"cells": [', "c": b"[]", "d": json.dumps(empty).encode()}
    for student in [*damage, "intact"]:
        StudentNotebook(course).submit(student)
    grade_homework(course, "hw")
    for student, content in damage.items():
        (course.get_autograded_directory(student, "hw") / "hw.ipynb").write_bytes(content)

    feedback = write_feedback(course, "hw")
    assert (list(feedback.pages), feedback.ungraded) == (["intact"], list(damage))
    assert grade_homework(course, "hw").graded == list(damage)
    monkeypatch.setattr(executors, "create_launcher", None)  # an unchanged class starts no kernel
    assert len(grade_homework(course, "hw").unchanged) == 5
