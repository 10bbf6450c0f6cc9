import csv

import pytest

from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.export import export_scores
from missingkit.course.workflows.roster import import_roster
from missingkit.data.spreadsheets import read_sheet
from tests.support.platform_files import (
    SHEET_PLATFORMS,
    make_gradebook_rows,
    write_gradebook,
    write_rows,
)
from tests.support.small_course import (
    BOTH,
    CLASS,
    FOUR,
    ONE,
    THREE,
    TWO,
    create_graded_course,
    write_directory,
    write_settings,
)


@pytest.fixture
def course(tmp_path_factory):
    return create_graded_course(tmp_path_factory)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


def test_csv_has_a_row_for_each_student(course, tmp_path, output):
    import_roster(course, write_gradebook("canvas", tmp_path / "g.csv", CLASS))
    export_scores(course, "hw3", output)
    assert output.read_text("utf-8-sig").splitlines() == [
        "student_id,assignment,score,max_score,auto_score,auto_max,status",
        "'=Zoë(1),hw3,0,10,0,5.5,graded",
        "sample1,hw3,5.5,10,5.5,5.5,graded",
        "sample2,hw3,3,10,3,5.5,graded",
        "sample3,hw3,,10,3,5.5,needs_marking",
        "sample4,hw3,,10,,5.5,missing",
    ]
    assert read_sheet(output).rows[0][0] == "=Zoë(1)"


def test_manual_score_is_final_and_resubmission_is_ungraded(course, tmp_path, output):
    with open_gradebook(course) as gradebook:
        grade = gradebook.find_grade("hw3-essay", "hw3", "hw3", "sample3")
        grade.manual_score, grade.needs_manual_grade = 4, False
        gradebook.db.commit()
    collect_submissions(
        course, "hw3", write_directory(tmp_path / "in", {"sample2/again.ipynb": BOTH})
    )
    export_scores(course, "hw3", output)
    assert [(row[2], row[6]) for row in read_sheet(output).rows[2:]] == [
        ("", "ungraded"),
        ("7", "graded"),
    ]


@pytest.mark.parametrize("platform", SHEET_PLATFORMS)
def test_only_final_scores_are_scaled_and_written(course, tmp_path, output, platform):
    before = {ONE: "1.00", THREE: "2.00", FOUR: "7.00"}
    sheet = write_gradebook(platform, tmp_path / "in.csv", CLASS, points=100, scores=before)
    summary = export_scores(course, "hw3", output, sheet=sheet)
    after = before | {ONE: "55", TWO: "30"}
    expected = write_gradebook(platform, tmp_path / "expected.csv", CLASS, points=100, scores=after)
    assert output.read_bytes() == expected.read_bytes()
    assert (summary.final, summary.replaced) == (["sample1", "sample2"], ["sample1"])
    assert (summary.needs_marking, summary.not_in_sheet) == (["sample3"], ["=Zoë(1)"])
    assert "scaled" in str(summary)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("platform", SHEET_PLATFORMS)
def test_excel_locale_is_preserved(course, tmp_path, output, platform, encoding):
    def save_sheet(name, scores):
        header, *rows = make_gradebook_rows(platform, CLASS, points=10, scores=scores)
        rows = [[c.replace(".", ",") if c[:1].isdigit() else c for c in row] for row in rows]
        rows = [[c.lstrip("0") for c in row] for row in rows]
        empty = [""] * len(header)
        table = [["Marks, spring term", *empty[1:]], empty, header, *rows[:3], empty, *rows[3:], []]
        return write_rows(tmp_path / name, table, encoding, delimiter=";")

    export_scores(course, "hw3", output, sheet=save_sheet("in.csv", {}))
    assert output.read_bytes() == save_sheet("expected.csv", {ONE: "5.5", TWO: "3"}).read_bytes()


def test_excused_cell_is_unchanged(course, tmp_path, output):
    sheet = write_gradebook("canvas", tmp_path / "in.csv", CLASS, scores={ONE: "EX", TWO: "N/A"})
    assert export_scores(course, "hw3", output, sheet=sheet).excused == ["sample1", "sample2"]
    assert output.read_bytes() == sheet.read_bytes()


@pytest.mark.parametrize(
    ("titles", "column_index"),
    [
        (["HW 30", "HW3: Rubin's rules", "Quiz 3"], 1),
        (["Problem Set #03", "Homework 3.1"], 0),
        (["Rubin's rules"], 0),
        (["Lab 3"], 0),
        (["Homework 2"], None),
        (["Quiz 3"], None),
        (["Lab 3", "Quiz 3"], None),
        (["Homework 3", "Homework 3 (resit)"], None),
    ],
)
def test_ambiguous_column_is_rejected(course, tmp_path, output, titles, column_index):
    headings = [f"{title} ({5500 + n})" for n, title in enumerate(titles)]
    rows = [["Student", "ID", "SIS Login ID", "Section", *headings], ["One", "1", "sample1", "A"]]
    sheet = write_rows(tmp_path / "in.csv", rows)
    if column_index is None:
        with pytest.raises(CourseError, match="--column"):
            export_scores(course, "hw3", output, sheet=sheet)
        write_settings(course, f'[homework.hw3]\ncolumn = "{titles[0]}"')
    export_scores(course, "hw3", output, sheet=sheet)
    assert list(csv.reader(output.read_text().splitlines()))[1][4:] == [""] * (
        column_index or 0
    ) + ["5.5"]


def test_single_column_with_scores_requires_title(course, tmp_path, output):
    rows = [["Username", "Mechanisms [Total Pts: 10] |66"], ["sample1", "9"]]
    sheet = write_rows(tmp_path / "in.csv", rows)
    with pytest.raises(CourseError, match="--column: Mechanisms"):
        export_scores(course, "hw3", output, sheet=sheet)
    assert export_scores(course, "hw3", output, sheet=sheet, column="mechanisms").replaced == [
        "sample1"
    ]


def test_only_earlier_export_is_overwritten(course, tmp_path, output):
    sheet = write_gradebook("canvas", tmp_path / "in.csv", CLASS)
    for _ in range(2):
        export_scores(course, "hw3", output, sheet=sheet)
    for path in (sheet, course.gradebook, course.root / "roster.csv", tmp_path):
        with pytest.raises(CourseError, match="Name another"):
            export_scores(course, "hw3", path, sheet=sheet)


def test_export_requires_submissions(course, output):
    with pytest.raises(CourseError, match="missingkit collect"):
        export_scores(course, "hw2", output)
