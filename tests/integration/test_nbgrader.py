"""nbgrader's own commands, formgrader's buttons and plain assignments."""

import subprocess
import sys

import pytest
from nbgrader.api import Gradebook
from nbgrader.apps.api import NbGraderAPI

from missingkit.course.grading.asserts import score_test_cell
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config
from missingkit.course.pages.feedback import read_redacted_notebooks
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.release import release_homework
from tests.support.grading_course import (
    ANSWERS,
    MODEL_ANSWER,
    POINTS,
    RUBRIC,
    StudentNotebook,
    get_scores,
    make_course,
)

BIASED = "def between(q): return q.var()"


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


def create_formgrader_api(course):
    """Return the API that formgrader's buttons call."""
    return NbGraderAPI(config=load_nbgrader_config(course.root))


def test_nbgrader_autograde_uses_confined_grader(course):
    checks = course.get_source_directory("hw") / "checks.py"
    reads_checks = (
        StudentNotebook(course)
        .set_answer("spread", BIASED)
        .add_cell("setup", f"open({str(checks)!r}).read()")
    )
    reads_checks.submit("sample0", "hw (1).ipynb")
    StudentNotebook(course).submit("sample1").write_text("not JSON")
    command = [sys.executable, "-m", "nbgrader", "autograde", "hw"]
    process = subprocess.run(command, cwd=course.root, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    first, second = read_marks(course, "hw")
    assert (get_scores(first), second.score) == (POINTS | {"spread": 0}, 0)
    assert "PermissionError" in str(read_redacted_notebooks(course, "hw", "sample0"))
    assert [path.name for path in course.get_autograded_directory("sample0", "hw").iterdir()] == [
        "hw.ipynb"
    ]
    assert grade_homework(course, "hw").unchanged == ["sample0", "sample1"]
    with Gradebook(course.gradebook_url) as gradebook:
        assert gradebook.find_submission_notebook("hw", "hw", "sample1").flagged


def test_formgrader_releases_grades_and_redacts_feedback(course):
    api = create_formgrader_api(course)
    assert api.generate_assignment("hw")["success"]
    by_nbgrader = {
        path.name: path.read_text() for path in course.get_release_directory("hw").iterdir()
    }
    assert by_nbgrader.keys() == {"hw.ipynb", "selfchecks.py"}
    assert {
        path.name: path.read_text() for path in release_homework(course, "hw").iterdir()
    } == by_nbgrader

    StudentNotebook(course).set_answer("spread", BIASED).set_answer("explain", "Mine.").submit(
        "sample0"
    )
    StudentNotebook(course).submit("sample1")
    assert api.autograde("hw", "sample0")["success"]
    assert [(r.auto_score, r.status) for r in read_marks(course, "hw")] == [
        (5, "needs_marking"),
        (0, "ungraded"),
    ]
    assert api.get_submission("hw", "sample0")["score"] == 5

    assert api.generate_feedback("hw", "sample0")["success"]
    page = (course.get_feedback_directory("sample0", "hw") / "hw.html").read_text()
    assert "Divide by m - 1." in page
    assert not any(secret in page for secret in (RUBRIC, MODEL_ANSWER, ANSWERS["spread"][1]))
    assert "no homework called 'hw9'" in api.autograde("hw9", "sample0")["log"]


def test_plain_assignment_is_released_and_graded(course):
    released = (release_homework(course, "plain") / "problem.ipynb").read_text()
    assert "assert between" in released
    assert "3698" not in released
    answers = {
        "a-right": "def between(q): return q.var(ddof=1)",
        "b-warns": "import warnings\ndef between(q): warnings.warn('w'); return q.var(ddof=1)",
        "c-knows-the-visible-test": "def between(q): return 1",
        "d-crashes": "import os\ndef between(q): os._exit(1)",
    }
    for student, answer in answers.items():
        StudentNotebook(course, "plain").set_answer("spread", answer).submit(student)
    StudentNotebook(course, "plain", blank=True).set_answer("asserts", "pass").submit(
        "e-edits-the-test"
    )
    grade_homework(course, "plain")
    assert [list(get_scores(result).values()) for result in read_marks(course, "plain")] == [
        [2, 1, 2],
        [2, 1, 2],
        [0, 0, 1],
        [0, 0, 0],
        [0, 0, 0],
    ]

    student = "c-knows-the-visible-test"
    assert (
        "3698" in (course.get_autograded_directory(student, "plain") / "problem.ipynb").read_text()
    )
    assert "3698" not in str(read_redacted_notebooks(course, "plain", student))
    assert create_formgrader_api(course).generate_feedback("plain", student)["success"]
    assert (
        "3698" not in (course.get_feedback_directory(student, "plain") / "problem.html").read_text()
    )


@pytest.mark.parametrize(
    ("last_value", "score"),
    [
        ("False", 0),
        ("np.False_", 0),
        ("nan", 0),
        ("np.float64(nan)", 0),
        ("np.float64(0.0)", 0),
        ("np.float64(1.5)", 1.5),
        ("1", 1),
        ("True", 2),
        ("'done'", 2),
    ],
)
def test_score_test_cell_interprets_last_value(last_value, score):
    assert (
        score_test_cell([{"output_type": "execute_result", "data": {"text/plain": last_value}}], 2)
        == score
    )
