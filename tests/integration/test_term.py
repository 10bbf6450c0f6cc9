"""Scores over a term: reruns, resubmissions, corrected questions, crashes and concurrency."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import nbformat
import pytest
from nbgrader.api import Gradebook

from missingkit.course.errors import CourseError
from missingkit.course.grading import executors
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter import scores as adapter_scores
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.sandbox import Confinement
from missingkit.course.workflows import grade
from missingkit.course.workflows.grade import grade_homework, grade_notebook
from missingkit.course.workflows.release import release_homework
from tests.support.grading_course import (
    BIASED,
    POINTS,
    StudentNotebook,
    get_scores,
    make_cell,
    make_course,
    replace_text,
    submit_class,
    wait_for_graded_notebook,
)


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "a course")


def set_manual_score(course, student, score=1.5):
    with open_gradebook(course) as gradebook:
        stored_grade = gradebook.find_grade("explain", "hw", "hw", student)
        stored_grade.manual_score, stored_grade.needs_manual_grade = score, False
        gradebook.find_comment("explain", "hw", "hw", student).manual_comment = "Nearly."
        gradebook.find_comment("total", "hw", "hw", student).manual_comment = "Neat."
        gradebook.db.commit()


def start_grader(course):
    program = (
        "import sys; from missingkit.course.folder import Course; "
        "from missingkit.course.workflows.grade import grade_homework as grade; "
        "sys.exit(bool(grade(Course.at(sys.argv[1]), 'hw', jobs=1).failed))"
    )
    return subprocess.Popen([sys.executable, "-c", program, str(course.root)])


def test_resubmission_resets_automatic_scores_and_flags_manual_scores(course):
    submit_class(course, 2)
    assert [result.status for result in read_marks(course, "hw")] == ["ungraded"] * 2
    assert grade_homework(course, "hw").graded == ["sample0", "sample1"]
    assert not course.get_release_directory("hw").exists()  # only `release` publishes
    set_manual_score(course, "sample0")
    first = read_marks(course, "hw")[0]
    assert (first.score, first.status) == (8.5, "graded")
    assert [question.comment for question in first.questions] == ["", "Neat.", "", "", "Nearly."]
    assert grade_homework(course, "hw").unchanged == ["sample0", "sample1"]

    StudentNotebook(course).submit("sample0").write_text("{")
    assert read_marks(course, "hw")[0].status == "ungraded"
    run = grade_homework(course, "hw")
    assert (run.graded, run.unchanged) == (["sample0"], ["sample1"])
    second = read_marks(course, "hw")[0]
    assert (second.auto_score, second.status) == (0, "needs_marking")
    assert second.questions[-1].score == 1.5
    assert "earlier submission" in second.flags[-1]


def test_corrected_question_keeps_manual_scores_and_comments(course):
    StudentNotebook(course).set_answer("choice", "mechanism = 'MNAR'").submit("sample0")
    grade_homework(course, "hw")
    set_manual_score(course, "sample0")
    assert read_marks(course, "hw")[0].score == 7.5

    source = course.get_source_directory("hw") / "hw.ipynb"
    replace_text(course.get_source_directory("hw") / "checks.py", '"], "MAR", [', '"], "MNAR", [')
    replace_text(source, r"mechanism = \"MAR", r"mechanism = \"MNAR")
    replace_text(source, "import numpy as np", "import numpy as np  # fixed")
    notebook = nbformat.read(source, 4)
    notebook.cells.insert(1, make_cell("note", "A new note.", markdown=True))
    nbformat.write(notebook, source)
    release_homework(course, "hw")
    assert grade_homework(course, "hw").graded == ["sample0"]
    [result] = read_marks(course, "hw")
    assert (result.score, result.status, result.flags) == (8.5, "graded", ())
    assert result.questions[-1].comment == "Nearly."
    with Gradebook(course.gradebook_url) as gradebook:
        assert gradebook.find_submission("hw", "sample0").score == 8.5

    replace_text(source, '"grade_id": "explain"', '"grade_id": "renamed"')
    with pytest.raises(CourseError, match="'explain'.* manual scores"):
        release_homework(course, "hw")
    with Gradebook(course.gradebook_url) as gradebook:
        assert gradebook.find_grade("explain", "hw", "hw", "sample0").manual_score == 1.5


def test_crash_before_commit_stores_no_score(course, monkeypatch):
    submit_class(course, 1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        # The last step before the commit.
        patch.setattr(adapter_scores, "upsert_row", lambda *arguments, **values: 1 / 0)
        grade_homework(course, "hw")
    with closing(sqlite3.connect(course.gradebook)) as db:
        assert db.execute("SELECT count(*) FROM grade").fetchone() == (0,)
    assert read_marks(course, "hw")[0].status == "ungraded"


def test_killed_and_concurrent_graders_match_single_run(course):
    expected = submit_class(course, 8, sleep_seconds=0.3)
    killed = start_grader(course)
    wait_for_graded_notebook(course)
    killed.kill()
    killed.wait()
    assert "ungraded" in {result.status for result in read_marks(course, "hw")}

    assert [grader.wait() for grader in [start_grader(course), start_grader(course)]] == [0, 0]
    assert [get_scores(result) for result in read_marks(course, "hw")] == expected
    with closing(sqlite3.connect(course.gradebook)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert db.execute("SELECT count(*) FROM grade").fetchone() == (8 * 5,)


def test_grader_error_affects_only_one_student(course, monkeypatch):
    def score_or_fail(homework, submission, **options):
        if submission.student == "sample0":
            raise OSError("No space left")
        return score_submission(homework, submission, **options)

    score_submission = executors.score_submission
    monkeypatch.setattr(executors, "score_submission", score_or_fail)
    submit_class(course, 2)
    run = grade_homework(course, "hw")
    assert (run.graded, run.failed) == (["sample1"], {"sample0": "OSError: No space left"})
    assert read_marks(course, "hw")[0].status == "ungraded"


def test_invalid_ban_leaves_submission_ungraded(course):
    submit_class(course, 1)
    replace_text(course.get_source_directory("hw") / "checks.py", "numpy.var", "numpy.varr")
    assert "numpy.varr" in grade_homework(course, "hw").failed["sample0"]
    assert read_marks(course, "hw")[0].status == "ungraded"


def test_unconfined_grading_requires_opt_in(course, monkeypatch):
    for module in (grade, executors):
        monkeypatch.setattr(module, "confinement_status", lambda: Confinement(False, "Use WSL."))
    expected = submit_class(course, 1)
    with pytest.raises(CourseError, match="Use WSL.*--unconfined"):
        grade_homework(course, "hw")
    (course.root / "course.toml").write_text("unconfined = true")
    grade_homework(course, "hw")
    assert [get_scores(result) for result in read_marks(course, "hw")] == expected


def test_grade_notebook_creates_no_gradebook(course, tmp_path):
    path = (
        StudentNotebook(course)
        .set_answer("spread", BIASED)
        .save(tmp_path / "mine" / "attempt.ipynb")
    )
    StudentNotebook(course).save(tmp_path / "mine" / "hw.ipynb")
    assert get_scores(grade_notebook(course, "hw", path)) == POINTS | {"spread": 0}
    assert not course.gradebook.exists()


def test_invalid_arguments_are_reported(course):
    with pytest.raises(CourseError, match="no homework called 'hw9'.*hw, plain"):
        grade_homework(course, "hw9")
    with pytest.raises(CourseError, match="no submissions of hw"):
        grade_homework(course, "hw")
    submit_class(course, 1)
    with pytest.raises(CourseError, match="from nobody"):
        grade_homework(course, "hw", students=["nobody"])
    course.gradebook.write_text("This is no database, and must not be overwritten." * 9)
    with pytest.raises(CourseError, match="gradebook.db cannot be used"):
        grade_homework(course, "hw")
    assert course.gradebook.read_text().startswith("This is no database")
