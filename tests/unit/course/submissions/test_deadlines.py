import shutil
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from missingkit.course.cli import main
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.pages.report import write_report
from missingkit.course.submissions.deadlines import Deadlines, apply_late_policy
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.roster import import_roster
from tests.support.platform_files import make_attempt, write_download, write_gradebook, write_zip
from tests.support.small_course import (
    BOTH,
    CLASS,
    ONE,
    TWO,
    create_graded_course,
    create_small_course,
    get_result,
    make_deadline_settings,
    make_notebook,
    make_solution,
    write_settings,
)

DUE = "2027-02-01 23:59"


@pytest.fixture
def course(tmp_path_factory):
    """sample1 submitted at 22:00 on the day, and sample2 a day and 31 minutes after DUE."""
    return create_graded_course(tmp_path_factory)


def read_scores(course):
    return [each.score for each in read_marks(course, "hw3") if each.student < "sample3"][1:]


def test_deadline_uses_course_timezone(course):
    write_settings(course, make_deadline_settings(DUE))
    assert apply_late_policy(course, "hw3") == {"sample2": 2}
    assert read_scores(course) == [5.5, 3 - 2]
    with open_gradebook(course) as gradebook:
        assert gradebook.find_assignment("hw3").duedate == datetime(2027, 2, 2, 4, 59)
        assert gradebook.find_submission("hw3", "sample1").total_seconds_late == 0
        assert gradebook.find_submission("hw3", "sample2").late_submission_penalty == 2


@pytest.mark.parametrize(
    "later_settings",
    [
        make_deadline_settings("2027-02-03"),
        make_deadline_settings(DUE, 'extensions = { sample2 = "2027-02-03 00:30" }'),
        "",
    ],
)
def test_extension_after_grading_removes_penalty(course, later_settings):
    write_settings(course, make_deadline_settings(DUE))
    assert read_scores(course) == [5.5, 1]
    write_settings(course, later_settings)
    assert read_scores(course) == [5.5, 3]


def test_extension_is_stored_and_cleared(course):
    for extra, extension in [('extensions.sample2 = "2027-02-04"', timedelta(days=3)), ("", None)]:
        write_settings(course, make_deadline_settings(DUE, extra))
        apply_late_policy(course, "hw3")
        with open_gradebook(course) as gradebook:
            assert gradebook.find_submission("hw3", "sample2").extension == extension


def test_penalty_never_exceeds_score(course):
    write_settings(course, make_deadline_settings("2027-01-01"))
    assert read_scores(course) == [0, 0]


@pytest.mark.slow
def test_penalty_is_percentage_of_all_notebooks(tmp_path):
    course = create_small_course(tmp_path, make_deadline_settings(DUE))
    (course.get_source_directory("hw3") / "part2.ipynb").write_bytes(make_solution("part2"))
    files = {
        "hw3.ipynb": BOTH,
        "part2.ipynb": make_notebook("part2"),
        "timestamp.txt": "2027-02-02 12:00",
    }
    archive = write_zip(tmp_path / "in.zip", {f"ann/{name}": data for name, data in files.items()})
    collect_submissions(course, "hw3", archive)
    grade_homework(course, "hw3", jobs=1)
    result = get_result(course, "ann")
    assert (result.score, result.max_score) == (5.5 - 2, 20)


def test_edited_timestamp_is_used(course):
    write_settings(course, make_deadline_settings(DUE))
    timestamp = course.get_submitted_directory("sample2", "hw3") / "timestamp.txt"
    timestamp.write_text("2027-02-01 12:00:00 UTC")
    assert apply_late_policy(course, "hw3") == {}
    timestamp.write_text("2027-02-02 05:30:00.000000 EST")
    assert apply_late_policy(course, "hw3") == {"sample2": 1}
    for text in ("soon", "2027-02-02", "02/03/2027 10:00", "2027-02-02 10:00 IST"):
        timestamp.write_text(text)
        result = get_result(course, "sample2")
        assert result.status == "needs_marking" and repr(text) in result.holds[0]


def test_misspelled_extension_is_reported(course, tmp_path):
    write_settings(course, make_deadline_settings(DUE, 'extensions = { smaple2 = "2027-02-04" }'))
    assert "Did you mean 'sample2'" in Deadlines(course, "hw3").notes[0]
    import_roster(course, write_gradebook("canvas", tmp_path / "g.csv", CLASS))
    with pytest.raises(CourseError, match="'smaple2' .* is not in the class"):
        apply_late_policy(course, "hw3")


def test_platform_time_uses_timezone_set_later(tmp_path):
    course = create_small_course(tmp_path)
    time = datetime(2027, 2, 2, 0, 30)
    collect_submissions(
        course, "hw3", write_download("blackboard", tmp_path / "in.zip", {ONE: BOTH}, time=time)
    )
    write_settings(course, make_deadline_settings(DUE))
    assert Deadlines(course, "hw3").compute_timing("sample1").days_late == 1


@pytest.fixture(scope="module")
def untimed_course(tmp_path_factory):
    """4101 is late on Canvas, 4102 is on time there, and ann's directory has no timestamp."""
    directory = tmp_path_factory.mktemp("untimed")
    course = create_small_course(directory, make_deadline_settings(DUE))
    entries = make_attempt("canvas", ONE, {"a.ipynb": BOTH}, late=True)
    entries |= make_attempt("canvas", TWO, {"a.ipynb": BOTH})
    assert collect_submissions(course, "hw3", write_zip(directory / "in.zip", entries)).late == [
        "4101"
    ]
    collect_submissions(course, "hw3", write_zip(directory / "email.zip", {"ann/a.ipynb": BOTH}))
    grade_homework(course, "hw3", jobs=1)
    return course


RULES = "percent_per_day = 10\nmarked_late_days = 1\nunknown_time_days = 0"
EXTENSION = 'extensions = { 4101 = "2027-02-02 09:00" }'


@pytest.mark.parametrize(
    ("settings", "expected_scores"),
    [
        (make_deadline_settings(DUE), [None, 5.5, None]),
        (make_deadline_settings("2027-02-02 00:00"), [None, 5.5, None]),
        (make_deadline_settings(DUE).replace("New_York", "Chicago"), [None, 5.5, None]),
        (make_deadline_settings(DUE, EXTENSION), [None, 5.5, None]),
        ("[late]\npercent_per_day = 10", [None, 5.5, 5.5]),
        (make_deadline_settings(DUE, late=""), [5.5, 5.5, 5.5]),
        (make_deadline_settings(DUE, late=RULES), [4.5, 5.5, 5.5]),
        (make_deadline_settings("2027-02-02 00:00", late=RULES), [4.5, 5.5, 5.5]),
        (make_deadline_settings(DUE, EXTENSION, late=RULES), [None, 5.5, 5.5]),
        (make_deadline_settings(DUE, "days_late = { 4101 = 3, ann = 0 }"), [2.5, 5.5, 5.5]),
    ],
)
@pytest.mark.slow
def test_unknown_time_prevents_final_score(untimed_course, settings, expected_scores):
    write_settings(untimed_course, settings)
    results = read_marks(untimed_course, "hw3")
    assert [r.score if r.status == "graded" else None for r in results] == expected_scores


@pytest.mark.slow
def test_commands_explain_how_to_supply_time(untimed_course, tmp_path):
    course = Course(shutil.copytree(untimed_course.root, tmp_path / "course"))
    write_settings(course, make_deadline_settings(DUE))
    outputs = [
        CliRunner().invoke(main, [*arguments, "--course", str(course.root)]).output
        for arguments in (
            ["export", "hw3", "--output", str(tmp_path / "out.csv")],
            ["feedback", "hw3"],
        )
    ]
    for text in (*outputs, write_report(course, "hw3").read_text("utf-8")):
        assert "submitted/STUDENT/hw3/timestamp.txt" in text and "marked_late_days = 1" in text
        assert "`2027-02-02 03:30 America/New_York`" in text
    assert "4101,hw3,,10,5.5,5.5,needs_marking" in (tmp_path / "out.csv").read_text()

    timestamp = course.get_submitted_directory("4101", "hw3") / "timestamp.txt"
    timestamp.write_text("2027-02-02 03:30 America/New_York")
    result = get_result(course, "4101")
    assert (result.status, result.score, result.flags) == ("graded", 4.5, ())


@pytest.mark.parametrize("layout", ["directory", "exchange"])
def test_collect_parses_nbgrader_timezone_abbreviation(tmp_path, layout):
    course, timestamp = (
        create_small_course(tmp_path, make_deadline_settings(DUE)),
        "2027-02-02 03:30:00.000000 EST",
    )
    files = {"ann/a.ipynb": BOTH, "ann/timestamp.txt": timestamp}
    if layout == "exchange":
        files = {f"ann+hw3+{timestamp}+Zm9v/a.ipynb": BOTH}
    assert collect_submissions(course, "hw3", write_zip(tmp_path / "in.zip", files)).late == ["ann"]
    timing = Deadlines(course, "hw3").compute_timing("ann")
    assert timing.submitted_at - timing.due == timedelta(hours=3, minutes=31)
