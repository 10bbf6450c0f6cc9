import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from missingkit.course.gradebook import signatures
from missingkit.course.gradebook.signatures import synchronize_gradebook
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.database import open_gradebook
from tests.support.courses import run_command
from tests.support.small_course import (
    create_graded_course,
    create_small_course,
    get_result,
    make_deadline_settings,
    write_settings,
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """sample1 has 5.5 automatic points of 10, and is one day late, which costs 1."""
    course = create_graded_course(tmp_path_factory)
    write_settings(course, make_deadline_settings("2027-02-01 12:00"))
    return course


@settings(derandomize=True, deadline=None, max_examples=12)
@given(manual_score=st.integers(-2, 9), extra_credit=st.integers(0, 9))
@example(manual_score=45, extra_credit=0)
@example(manual_score=4.5, extra_credit=3)
def test_final_score_never_exceeds_maximum(course, manual_score, extra_credit):
    with open_gradebook(course) as gradebook:
        grade = gradebook.find_grade("hw3-essay", "hw3", "hw3", "sample1")
        grade.manual_score, grade.extra_credit = manual_score, extra_credit
        gradebook.db.commit()
    result = get_result(course, "sample1")
    if 0 <= manual_score <= 4.5:
        total = 5.5 + manual_score + extra_credit
        assert (result.status, result.score) == ("graded", min(total, 10) - 1)
        assert any("capped" in flag for flag in result.flags) == (total > 10)
    else:
        assert result.status == "needs_marking" and "outside 0 to 4.5" in result.flags[0]


@pytest.fixture
def graded_course(tmp_path_factory):
    """sample2 has 3 automatic points, and is 2 days late, which costs 2."""
    course = create_graded_course(tmp_path_factory)
    write_settings(course, make_deadline_settings("2027-02-01 23:59"))
    return course


@pytest.fixture
def hashed_students(monkeypatch):
    """The students whose submissions are read to compare fingerprints."""
    students, read_submission = [], signatures.read_submission

    def record_call(directory, student):
        students.append(student)
        return read_submission(directory, student)

    monkeypatch.setattr(signatures, "read_submission", record_call)
    return students


def drop_tables(course, *names):
    with closing(sqlite3.connect(course.gradebook)) as connection:
        for name in names:
            connection.execute(f"DROP TABLE missingkit_{name}")


def test_reading_computes_penalties_without_writing(graded_course, tmp_path):
    drop_tables(graded_course, "signature", "failure", "zeroed_score")  # as in version 0.1.0
    before = graded_course.gradebook.read_bytes(), graded_course.gradebook.stat().st_mtime_ns
    result = get_result(graded_course, "sample2")
    assert (result.status, result.score, result.late_penalty) == ("graded", 1, 2)
    assert result.submitted_at == datetime(2027, 2, 3, 5, 30, tzinfo=UTC)
    for arguments in (["export", "--output", tmp_path / "a.csv"], ["feedback"], ["report"]):
        run_command(*arguments, "hw3", "--course", graded_course.root)
    after = graded_course.gradebook.read_bytes(), graded_course.gradebook.stat().st_mtime_ns
    assert after == before


def test_reading_does_not_create_gradebook(tmp_path):
    course = create_small_course(tmp_path)
    course.get_submitted_directory("ann", "hw3").mkdir(parents=True)
    assert get_result(course, "ann").status == "ungraded"
    assert not course.gradebook.exists()


def test_reading_hashes_only_changed_submissions(graded_course, hashed_students):
    synchronize_gradebook(graded_course, "hw3")  # copying the course changed every signature
    hashed_students.clear()
    assert get_result(graded_course, "sample1").status == "graded"
    assert hashed_students == []

    path = graded_course.get_submitted_directory("sample1", "hw3") / "hw3.ipynb"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"a = 1", b"a = 7"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # same size, inode and mtime
    assert get_result(graded_course, "sample1").status == "ungraded"
    assert hashed_students == ["sample1"]
    synchronize_gradebook(graded_course, "hw3")
    assert get_result(graded_course, "sample1").status == "ungraded"


def test_rows_without_signatures_compare_fingerprints(graded_course):
    expected = read_marks(graded_course, "hw3")
    drop_tables(graded_course, "signature")
    assert read_marks(graded_course, "hw3") == expected
    (graded_course.get_submitted_directory("sample1", "hw3") / "helper.py").write_text("a = 1")
    assert get_result(graded_course, "sample1").status == "ungraded"


@pytest.mark.parametrize(("has_signatures", "expected_penalty"), [(True, 0), (False, 2)])
def test_archived_submission_keeps_penalty_unless_extended(
    graded_course, has_signatures, expected_penalty
):
    synchronize_gradebook(graded_course, "hw3")
    if not has_signatures:
        drop_tables(graded_course, "signature")
    shutil.rmtree(graded_course.root / "submitted")
    write_settings(graded_course, make_deadline_settings("2027-01-01"))
    assert get_result(graded_course, "sample2").late_penalty == 2
    write_settings(graded_course, make_deadline_settings("2027-02-04"))
    assert get_result(graded_course, "sample2").late_penalty == expected_penalty
