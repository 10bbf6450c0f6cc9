"""Rosters and gradebook files in other formats, encodings and locales."""

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from missingkit.course.errors import CourseError
from missingkit.course.platforms.numbers import parse_number
from missingkit.course.roster.store import Roster
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.export import export_scores
from missingkit.course.workflows.roster import import_roster
from missingkit.data.spreadsheets import read_sheet
from tests.support.platform_files import (
    SHEET_PLATFORMS,
    make_gradebook_rows,
    write_download,
    write_rows,
)
from tests.support.small_course import (
    BOTH,
    CLASS,
    ONE,
    create_graded_course,
    create_small_course,
)


@pytest.fixture
def course(tmp_path_factory):
    """sample1 has 5.5 points of 10."""
    return create_graded_course(tmp_path_factory)


@pytest.mark.parametrize("platform", SHEET_PLATFORMS)
def test_workbook_is_read_and_filled_in(course, tmp_path, platform):
    rows = [["Spring term"], [], *make_gradebook_rows(platform, CLASS, points=20)]
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    worksheet = workbook.create_sheet("Scores")
    for row in rows:
        worksheet.append([float(c) if c[:1].isdigit() and c[-1].isdigit() else c for c in row])
    workbook.save(tmp_path / "in.xlsx")
    assert import_roster(course, tmp_path / "in.xlsx").enrolled == [p.username for p in CLASS]

    for name in ("out.xlsx", "out.xlsx", "out.csv"):
        export_scores(course, "hw3", tmp_path / name, sheet=tmp_path / "in.xlsx")
    before, after = (
        openpyxl.load_workbook(tmp_path / name)["Scores"].values for name in ("in.xlsx", "out.xlsx")
    )
    pairs = [pair for row in zip(before, after, strict=True) for pair in zip(*row, strict=True)]
    assert [new for old, new in pairs if old != new] == [11, 6]
    assert "Zoë" in (text := (tmp_path / "out.csv").read_text("utf-8-sig")) and ",11" in text


@pytest.mark.parametrize("heading", ["NetID", "User ID", "Student No.", "Student #", "Badge"])
def test_key_column_identifies_students_in_each_command(tmp_path, heading):
    course = create_small_course(tmp_path)
    rows = [[heading, "Name"], *([person.username, person.name] for person in CLASS)]
    sheet, options = write_rows(tmp_path / "in.csv", rows), {}
    if heading == "Badge":
        with pytest.raises(CourseError, match="--key-column"):
            import_roster(course, sheet)
        options = {"key_column": "badge"}
    assert import_roster(course, sheet, **options).enrolled == [p.username for p in CLASS]
    archive = write_download("blackboard", tmp_path / "in.zip", {ONE: BOTH})
    assert collect_submissions(course, "hw3", archive, sheet=sheet, **options).new == ["sample1"]


@pytest.mark.parametrize(
    ("encoding", "reported", "names"),
    [
        ("cp1250", "Windows-1250", ["Łukasz Wójcik", "Jiří Dvořák"]),
        ("cp1251", "Windows-1251", ["Иван Петров", "Мария Сидорова"]),
        ("mac_roman", "MacRoman", ["José García", "Zoë Müller", "François Lefèvre"]),
        ("cp1252", "Windows-1252", ["José García", "Zoë Müller", "François Lefèvre"]),
    ],
)
def test_legacy_encoding_is_detected_and_named(tmp_path, encoding, reported, names):
    course = create_small_course(tmp_path)
    rows = [["Name", "Username"], *([name, f"s{i}"] for i, name in enumerate(names))]
    sheet = write_rows(tmp_path / "in.csv", rows, encoding)
    assert "read as cp437" in str(import_roster(course, sheet, encoding="cp437"))
    assert f"read as {reported}: {names[0]!r}" in str(import_roster(course, sheet))
    assert [student.name for student in Roster.load(course).students.values()] == names


@pytest.mark.parametrize(
    ("heading", "next_cell", "expected"),
    [
        ("hw3 [Total Pts: 1,000 Score] |66", "4.5", "550"),
        ("hw3 [Total Pts: 1.000 Score] |66", "4,5", "550"),
        ("hw3 [Total Pts: 1,000.00 Score] |66", "", "550"),
        ("hw3 [Total Pts: 1 000] |66", "", "550"),
        ("hw3 [Gesamtpunktzahl: 20 Punkte] |66", "", "11"),
        ("hw3 Points Grade <Numeric MaxPoints:1,000.0 Weight:5>", "", "550"),
        ("hw3 (out of 20)", "", "11"),
        ("hw3 [20 pts]", "", "11"),
        ("hw3 due 1/2", "", "5.5"),
        ("hw3 [Total Pts: 1,000 Score] |66", "", CourseError),
        ("hw3 [Total Pts: 20 Percentage] |66", "", CourseError),
        ("hw3", "20,00", CourseError),
    ],
)
def test_score_is_scaled_to_the_maximum_or_refused(course, tmp_path, heading, next_cell, expected):
    next_heading = "Quiz |65" if "|" in heading else "Other"
    rows = [["Username", heading, next_heading], ["sample1", "", next_cell]]
    sheet, output = write_rows(tmp_path / "in.csv", rows), tmp_path / "out.csv"
    if expected is CourseError:
        with pytest.raises(CourseError, match="--max-score|not in points"):
            export_scores(course, "hw3", output, sheet=sheet)
        export_scores(course, "hw3", output, sheet=sheet, max_score=40)
        expected = "22"
    else:
        export_scores(course, "hw3", output, sheet=sheet)
    assert read_sheet(output).rows[0][1] == expected


@settings(derandomize=True)
@given(
    thousandths=st.integers(0, 10**10),
    digit_count=st.integers(0, 3),
    marks=st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
)
def test_number_is_exact_or_ambiguous_in_every_locale(thousandths, digit_count, marks):
    value = round(thousandths / 1000, digit_count)
    text = f"{value:,.{digit_count}f}".translate(str.maketrans(",.", marks))
    assert parse_number(text) in (value, None)
    assert parse_number(text, decimal_mark=marks[1]) == value
