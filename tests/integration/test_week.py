"""The weekly workflow, from each platform's download to its sheet and its ZIP of feedback."""

import zipfile

import nbformat
import pytest
from nbconvert.filters import markdown2html_mistune

from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.export import export_scores
from missingkit.course.workflows.feedback_archive import (
    accepts_feedback_archive,
    write_feedback_archive,
)
from missingkit.course.workflows.grade import grade_homework
from tests.support.platform_files import SHEET_PLATFORMS, Person, write_download, write_gradebook
from tests.support.small_course import (
    BOTH,
    CLASS,
    FIRST,
    ONE,
    TWO,
    WORK,
    create_graded_course,
    create_small_course,
)

FEEDBACK_PATHS = {
    "canvas": "sampleone_4101_2010915_feedback.ipynb",
    "moodle": f"One Sample_{ONE.participant('hw3')}_assignsubmission_file/feedback.html",
    "blackboard": "sample1/feedback.html",
    "brightspace": "52001-9044 - One Sample/feedback.html",
}


@pytest.mark.parametrize("platform", SHEET_PLATFORMS)
def test_collect_grade_feedback_export_without_roster(tmp_path, platform):
    course = create_small_course(tmp_path)
    collect_submissions(course, "hw3", write_download(platform, tmp_path / "in.zip", WORK))
    grade_homework(course, "hw3", jobs=1)
    write_feedback(course, "hw3")
    summary = write_feedback_archive(course, "hw3", tmp_path / "feedback.zip")
    sheet = write_gradebook(platform, tmp_path / "in.csv", CLASS, points=10)
    export_scores(course, "hw3", tmp_path / "out.csv", sheet=sheet)

    scores = {ONE: "5.5", TWO: "3"}
    expected = write_gradebook(platform, tmp_path / "expected.csv", CLASS, points=10, scores=scores)
    assert (tmp_path / "out.csv").read_bytes() == expected.read_bytes()
    assert accepts_feedback_archive(course, "hw3") == (platform != "blackboard")
    assert (len(summary.included), len(summary.unfinished)) == (2, 1)
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        assert len(archive.namelist()) == 2
        assert "5.5" in archive.read(FEEDBACK_PATHS[platform]).decode()


def test_moodle_export_matches_by_participant_id(tmp_path):
    course, namesake = create_small_course(tmp_path), Person(9, ONE.first)
    collect_submissions(
        course, "hw3", write_download("moodle", tmp_path / "in.zip", {ONE: BOTH, namesake: FIRST})
    )
    grade_homework(course, "hw3", jobs=1)
    people, output = [namesake, *CLASS], tmp_path / "out.csv"

    with pytest.raises(CourseError, match="use this assignment's worksheet"):
        old = write_gradebook("moodle", tmp_path / "in.csv", people, homework="hw2")
        export_scores(course, "hw3", output, sheet=old)
    export_scores(course, "hw3", output, write_gradebook("moodle", old, people, points=10))
    expected = write_gradebook("moodle", old, people, points=10, scores={ONE: "5.5", namesake: "3"})
    assert output.read_bytes() == expected.read_bytes()


def test_canvas_feedback_notebook_has_sanitized_markdown(tmp_path_factory, tmp_path):
    course = create_graded_course(tmp_path_factory)
    sheet = write_gradebook("canvas", tmp_path / "in.csv", CLASS)
    collect_submissions(
        course, "hw3", write_download("canvas", tmp_path / "in.zip", {ONE: BOTH}), sheet=sheet
    )
    grade_homework(course, "hw3", jobs=1)
    comment = r"**MNAR**, $\lambda_1$, `a_b` <script>x</script> ![a](b)"
    with open_gradebook(course) as gradebook:
        gradebook.find_comment("hw3-essay", "hw3", "hw3", "sample1").manual_comment = comment
        gradebook.db.commit()

    summary = write_feedback_archive(course, "hw3", tmp_path / "feedback.zip")
    assert summary.included == ["sample1"] and "sample2" in summary.unaddressed
    notebook = nbformat.reads(
        zipfile.ZipFile(summary.output).read(FEEDBACK_PATHS["canvas"]).decode(), 4
    )
    nbformat.validate(notebook)
    page = markdown2html_mistune(notebook.cells[-1].source)
    assert r"<strong>MNAR</strong>, $\lambda_1$, <code>a_b</code>" in page
    assert "<script" not in page and "<img" not in page
    assert "&#" not in notebook.cells[-1].source

    with pytest.raises(CourseError, match="did not write it"):
        write_feedback_archive(course, "hw3", tmp_path / "in.zip")
