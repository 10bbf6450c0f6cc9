"""Which directory names the student, in a download with no roster."""

import pytest

from missingkit.course.workflows.collect import collect_submissions
from tests.support.platform_files import write_zip
from tests.support.small_course import BOTH, create_small_course, write_directory


@pytest.mark.parametrize("write_files", [write_zip, write_directory])
@pytest.mark.parametrize(
    ("directories", "expected", "is_ambiguous"),
    [
        (["ann/final version"], ["ann"], True),
        (["submissions/ann/final"], ["ann"], True),
        (["ann/Homework 3"], ["ann"], False),
        (["HW 3 submissions/ann"], ["ann"], False),
        (["submitted/ann/hw3"], ["ann"], False),
        (["spring/ann/work", "spring/bo/work"], ["ann", "bo"], False),
    ],
)
def test_student_directory_is_detected(tmp_path, write_files, directories, expected, is_ambiguous):
    path = write_files(tmp_path / "in", {f"{name}/a.ipynb": BOTH for name in directories})
    result = collect_submissions(create_small_course(tmp_path), "hw3", path)
    assert result.new == expected
    assert ("--assign ann=STUDENT" in str(result)) == is_ambiguous
