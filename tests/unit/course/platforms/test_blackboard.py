"""Text that a student typed into Blackboard is flagged."""

import pytest

from missingkit.course.workflows.collect import collect_submissions
from tests.support.platform_files import make_attempt, write_zip
from tests.support.small_course import BOTH, CLASS, ONE, create_small_course, get_result

NO_TEXT = "There is no student submission text data for this assignment."
NO_COMMENT = "There are no student comments for this assignment."


def make_entries(person, files, text=NO_TEXT, comment=NO_COMMENT, label="Submission Field"):
    entries = make_attempt("blackboard", person, files)
    lines = ["Assignment: Lab 3", "Current Mark: Needs Marking", "", f"{label}:", text, ""]
    lines += ["Comments:", comment, "", "Files:", f"\tFilename: {person.username}.ipynb", ""]
    receipt_name = next(name for name in entries if name.endswith(".txt"))
    entries[receipt_name] += "\r\n".join(lines).encode()
    return entries


def collect_flags(tmp_path, entries):
    course = create_small_course(tmp_path)
    collect_submissions(course, "hw3", write_zip(tmp_path / "in.zip", entries))
    return [get_result(course, person.username).flags for person in CLASS]


def test_typed_text_is_flagged_with_or_without_files(tmp_path):
    files = {"a.ipynb": BOTH}
    entries = make_entries(CLASS[0], files) | make_entries(CLASS[1], files, comment="Q2:\n\ta<b")
    entries |= make_entries(CLASS[2], files, "It is MAR.") | make_entries(CLASS[3], {}, "MNAR")
    empty, comment, text, text_only = collect_flags(tmp_path, entries)
    assert empty == ()
    assert comment[0].endswith(r"'Q2:\n\ta<b'")
    assert text[0].endswith("'It is MAR.'")
    assert text_only[0].endswith("'MNAR'")


@pytest.mark.parametrize(("label", "expected_count"), [("Feld", 1), ("Submission Field", 4)])
def test_common_lines_are_a_template_only_in_translation(tmp_path, label, expected_count):
    entries = {}
    for person in CLASS:
        text = "MNAR" if person == ONE else "Kein Text."
        entries |= make_entries(person, {"a.ipynb": BOTH}, text, label=label)
    flags = collect_flags(tmp_path, entries)
    assert flags[0][0].endswith("'MNAR'")
    assert sum(map(len, flags)) == expected_count
