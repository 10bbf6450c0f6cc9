import pytest

from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.roster.store import Roster
from missingkit.course.workflows.roster import import_roster
from tests.support.platform_files import SHEET_PLATFORMS, Person, write_gradebook, write_rows
from tests.support.small_course import CLASS, create_small_course

IDS = ["sample1", "sample2", "sample3", "sample4"]


@pytest.fixture
def course(tmp_path):
    return create_small_course(tmp_path)


@pytest.mark.parametrize("platform", SHEET_PLATFORMS)
def test_roster_is_the_same_from_each_platform(course, tmp_path, platform):
    change = import_roster(course, write_gradebook(platform, tmp_path / "g.csv", CLASS))
    assert change.enrolled == IDS
    assert Roster.load(course).students["sample2"].name == "Zoë Sample"
    with open_gradebook(course) as gradebook:
        assert gradebook.find_student("sample2").first_name == "Zoë"


def test_import_adds_and_drops_students(course, tmp_path):
    import_roster(course, write_gradebook("canvas", tmp_path / "g.csv", CLASS[:3]))
    change = import_roster(course, write_gradebook("canvas", tmp_path / "g.csv", CLASS[1:]))
    assert (change.added, change.dropped) == (["sample4"], ["sample1"])
    assert Roster.load(course).list_expected() == IDS[1:]


def test_formula_name_is_escaped_and_round_trips(course, tmp_path):
    import_roster(course, write_gradebook("moodle", tmp_path / "g.csv", [Person(1, "=1+1")]))
    assert "'=1+1 Sample" in (course.root / "roster.csv").read_text("utf-8-sig")
    assert Roster.load(course).students["sample1"].name == "=1+1 Sample"


def test_reformatted_keys_match_existing_students(course, tmp_path):
    rows = [["Student ID", "Username"], ["007", ""], ["123456789012", "a"], ["123456789013", "b"]]
    import_roster(course, write_rows(tmp_path / "list.csv", rows))
    rows[1:] = [["7.0", ""], ["1.23457E+11", "a"], ["1.23457E+11", "b"], ["Total", ""]]
    assert import_roster(course, write_rows(tmp_path / "list.csv", rows)).enrolled == [
        "007",
        "a",
        "b",
    ]


def test_html_in_name_is_sanitized(course, tmp_path):
    import_roster(course, write_gradebook("moodle", tmp_path / "g.csv", [Person(1, "<script>")]))
    with open_gradebook(course) as gradebook:
        assert gradebook.find_student("sample1").first_name == "‹script›"


def test_student_ids_are_unique(course, tmp_path):
    rows = [["Name", "Email"], ["Ann Lee", "ann@one.example"], ["Ann Lee", "Ann@two.example"]]
    path = write_rows(tmp_path / "list.csv", rows)
    assert import_roster(course, path).enrolled == ["Ann-2", "ann"]
    assert import_roster(course, path).added == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["Kennung", "Bewertung"], ["Teilnehmer 1", ""]], "switch the platform to English"),
        ([["Identifier", "Grade"], ["Participant 1", ""]], "names no students"),
        ([["Username"], ["ann"], ["bob"], ["ANN"]], "Lines 2 and 4"),
    ],
)
def test_invalid_class_list_is_rejected(course, tmp_path, rows, message):
    with pytest.raises(CourseError, match=message):
        import_roster(course, write_rows(tmp_path / "list.csv", rows))
    assert not (course.root / "roster.csv").exists()


def test_path_traversal_in_student_id_is_rejected(course):
    write_rows(course.root / "roster.csv", [["student_id", "name", "enrolled"], ["../x", "", ""]])
    with pytest.raises(CourseError, match="Line 2"):
        Roster.load(course)
