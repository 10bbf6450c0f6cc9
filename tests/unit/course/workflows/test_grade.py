import shutil
import subprocess
import sys

import pytest

from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.pages.report import write_report
from missingkit.course.workflows.grade import grade_homework, grade_notebook
from missingkit.course.workflows.release import release_homework
from missingkit.course.workflows.synthetic import assign_manual_scores
from tests.support.grading_course import (
    POINTS,
    RUBRIC,
    StudentNotebook,
    get_hints,
    get_scores,
    make_course,
    replace_text,
    submit_class,
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A graded class in which sample0 is correct and sample1 has a biased variance."""
    course = make_course(tmp_path_factory.mktemp("course"))
    submit_class(course, 2)
    assert grade_homework(course, "hw", unconfined=True).graded == ["sample0", "sample1"]
    return course


def test_wrong_answer_loses_only_its_points(course):
    correct, biased = read_marks(course, "hw")
    assert (get_scores(correct), get_scores(biased)) == (POINTS, POINTS | {"spread": 0})
    assert get_hints(biased, "spread") == "Divide by m - 1."


def test_unchanged_submissions_are_not_regraded(course):
    run = grade_homework(course, "hw", unconfined=True)
    assert (run.graded, run.unchanged) == ([], ["sample0", "sample1"])


def test_only_resubmitted_work_is_regraded(course, tmp_path):
    course = Course(shutil.copytree(course.root, tmp_path / "copy"))
    assign_manual_scores(course, "hw", ["sample0", "sample1"], score=1.5)
    StudentNotebook(course).submit("sample1")
    assert [result.status for result in read_marks(course, "hw")] == ["graded", "ungraded"]

    run = grade_homework(course, "hw", unconfined=True)
    assert (run.graded, run.unchanged) == (["sample1"], ["sample0"])
    unchanged, regraded = read_marks(course, "hw")
    assert (get_scores(regraded), get_hints(regraded, "spread")) == (POINTS, "")
    # The manual score is kept, but a grader must confirm it for the new submission.
    assert (unchanged.status, regraded.status) == ("graded", "needs_marking")
    assert regraded.score == sum(POINTS.values()) + 1.5


def test_notebook_damaged_after_validation_gets_no_page(course, tmp_path):
    course = Course(shutil.copytree(course.root, tmp_path / "copy"))
    assert list(write_feedback(course, "hw").pages) == ["sample0", "sample1"]
    path = course.get_autograded_directory("sample0", "hw") / "hw.ipynb"
    replace_text(path, '"cell_type"', '"CELL_TYPE"')
    assert write_feedback(course, "hw").ungraded == ["sample0"]


def test_run_without_changes_leaves_gradebook_identical(course):
    before = course.gradebook.read_bytes()
    grade_homework(course, "hw", unconfined=True)
    assert course.gradebook.read_bytes() == before


def test_parallel_highlighting_gives_the_same_pages(course, monkeypatch):
    expected = [path.read_bytes() for path in write_feedback(course, "hw").pages.values()]
    monkeypatch.setattr("missingkit.course.pages.feedback.MIN_PARALLEL_PAGES", 1)
    assert [path.read_bytes() for path in write_feedback(course, "hw").pages.values()] == expected


@pytest.mark.slow
def test_weekly_commands_import_no_slow_library(course):
    release_homework(course, "hw")
    script = """
import sys
from missingkit.course.cli import main
for command in ("export --output out.csv", "report", "feedback", "release", "grade --unconfined"):
    main([*command.split(), "hw"], standalone_mode=False)
assert not (imported := {"nbgrader", "sqlalchemy", "pandas", "scipy"} & set(sys.modules)), imported
"""
    subprocess.run([sys.executable, "-c", script], cwd=course.root, check=True)


def test_feedback_has_hint_and_omits_rubric(course):
    page = write_feedback(course, "hw").pages["sample1"].read_text("utf-8")
    assert "Divide by m - 1." in page and RUBRIC not in page


def test_report_has_hint_and_mean_score(course):
    page = write_report(course, "hw").read_text("utf-8")
    assert "Divide by m - 1." in page and "mean 6, out of 7" in page


def test_source_notebook_earns_full_score_without_flags(course):
    result = grade_notebook(course, "plain", course.get_source_directory("plain") / "problem.ipynb")
    assert (result.auto_score, result.flags) == (5, ())
