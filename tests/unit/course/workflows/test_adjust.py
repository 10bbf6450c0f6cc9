"""Adjustments, `drop` and `full_credit` give one total in every output."""

import pytest
from bs4 import BeautifulSoup

from missingkit.course.workflows.collect import collect_submissions
from missingkit.data.spreadsheets import read_sheet
from tests.support.courses import run_command
from tests.support.platform_files import SHEET_PLATFORMS, write_gradebook
from tests.support.small_course import (
    BOTH,
    CLASS,
    ONE,
    THREE,
    TWO,
    create_graded_course,
    get_result,
    make_deadline_settings,
    write_directory,
    write_settings,
)


@pytest.fixture
def course(tmp_path_factory, monkeypatch):
    course = create_graded_course(tmp_path_factory)
    monkeypatch.chdir(course.root)
    return course


def adjust_score(student, score, *options, status=0):
    arguments = ["--student", student, "--score", score, "--reason", "On <b>appeal</b>.", *options]
    return run_command("adjust", "hw3", *arguments, status=status)


def read_page(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@pytest.mark.slow
def test_every_output_has_the_same_totals(course, tmp_path):
    rules = 'drop = ["hw3-essay"]\nfull_credit = ["hw3-b-test"]'
    late = "percent_per_day = 10\nunknown_time_days = 0"
    write_settings(course, make_deadline_settings("2027-02-01 23:59", rules, late))
    adjust_score("sample2", 1, "--question", "hw3-a-test")
    adjust_score("sample3", 4)
    # sample2 is two days late, which costs 20% of the remaining 5.5 points.
    expected = {"=Zoë(1)": "2.5", "sample1": "5.5", "sample2": "2.4", "sample3": "4"}

    run_command("export", "hw3", "--output", "one.csv")
    assert {row[0]: row[2] for row in read_sheet("one.csv").rows} == expected
    run_command("export", "--all", "--output", "all.csv")
    assert {row[0]: row[1] for row in read_sheet("all.csv").rows} == expected
    run_command("feedback", "hw3")
    for student, score in expected.items():
        page = read_page(course.get_feedback_directory(student, "hw3") / "hw3.html")
        assert page.select_one(".total").text == f"{score} / 5.5"
        assert "dropped for the whole class" in page.text
    assert "On <b>appeal</b>." in page.text
    run_command("report", "hw3")
    report = read_page(course.root / "reports" / "hw3.html").text
    assert "median 3.25 and mean 3.6, out of 5.5" in report
    assert "On <b>appeal</b>." in report
    for platform in SHEET_PLATFORMS:
        sheet = write_gradebook(platform, tmp_path / "in.csv", CLASS, points=55)
        output = tmp_path / f"{platform}.csv"
        run_command("export", "hw3", "--sheet", sheet, "--output", output)
        scores = {ONE: "55", TWO: "24", THREE: "40"}
        filled = write_gradebook(platform, tmp_path / "x.csv", CLASS, points=55, scores=scores)
        assert output.read_bytes() == filled.read_bytes()


@pytest.mark.slow
def test_adjustment_survives_regrading_and_is_held_after_resubmission(course, tmp_path):
    adjust_score("sample2", 1, "--question", "hw3-b-test")
    run_command("grade", "hw3", "--force", "--student", "sample2")
    result = get_result(course, "sample2")
    assert (result.score, result.status) == (4, "graded")

    collect_submissions(course, "hw3", write_directory(tmp_path / "in", {"sample2/a.ipynb": BOTH}))
    run_command("grade", "hw3")
    assert get_result(course, "sample2").status == "needs_marking"
    assert "predates" in run_command("export", "hw3", "--output", "scores.csv")

    run_command("adjust", "hw3", "--student", "sample2", "--question", "hw3-b-test", "--clear")
    result = get_result(course, "sample2")
    assert (result.score, result.status) == (5.5, "graded")
    first, second = run_command("adjust", "hw3").splitlines()[1:]
    assert "sample2  hw3-b-test  1/2.5" in first and first.endswith("On <b>appeal</b>.")
    assert "cleared" in second


@pytest.mark.slow
def test_total_needs_no_submission_and_keeps_its_proportion(course, tmp_path):
    run_command("roster", write_gradebook("canvas", tmp_path / "in.csv", CLASS))
    assert "Adjust the total" in adjust_score("sample4", 1, "--question", "hw3-essay", status=1)
    assert "was missing, and is now 8/10" in adjust_score("sample4", 8)
    write_settings(course, '[homework.hw3]\ndrop = ["hw3-essay"]')

    run_command("export", "hw3", "--output", "scores.csv")
    assert read_sheet("scores.csv").rows[-1] == [
        "sample4",
        "hw3",
        "4.4",
        "5.5",
        "",
        "5.5",
        "graded",
    ]
    run_command("feedback", "hw3", "--student", "sample4")
    page = read_page(course.get_feedback_directory("sample4", "hw3") / "hw3.html")
    assert page.select_one(".total").text == "4.4 / 5.5"
    run_command("adjust", "hw3", "--student", "sample4", "--clear")
    run_command("feedback", "hw3", "--student", "sample1")
    assert not (course.get_feedback_directory("sample4", "hw3") / "hw3.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--student sample1 --score 11 --reason x", "from 0 to 10"),
        ("--student sample1 --score nan --reason x", "from 0 to 10"),
        ("--student sample1 --score 1", "--reason"),
        ("--student sampel1 --score 1 --reason x", "Did you mean 'sample1'"),
        ("--student sample1 --score 1 --reason x --question essay", "Did you mean 'hw3-essay'"),
        ("--student sample1 --clear", "no adjustment"),
    ],
)
def test_invalid_adjustment_is_not_recorded(course, arguments, message):
    assert message in run_command("adjust", "hw3", *arguments.split(), status=1)
    assert "no adjustments" in run_command("adjust", "hw3")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('drop = ["hw3-esay"]', "Did you mean 'hw3-essay'"),
        ('drop = "hw3-essay"', "a list of question ids"),
        ('drop = ["hw3-essay"]\nfull_credit = ["hw3-essay"]', "both drop and full_credit"),
        ("weight = -1", "0 or more"),
        ("[total]\ndrop_lowest = 0.5", "a whole number"),
    ],
)
def test_invalid_setting_names_the_cause(course, setting, message):
    write_settings(course, f"[homework.hw3]\n{setting}")
    assert message in run_command("export", "hw3", "--output", "scores.csv", status=1)
