"""Reading a student's variables through the ``student`` argument of a check."""

import pytest

from missingkit.course.checks.failure import Failure
from missingkit.course.checks.student import Student
from missingkit.course.sandbox import LocalKernel

STUDENT = Student(LocalKernel({"parts": {"a": 2}, "number": 2}))


def test_student_reads_dict_entry():
    assert STUDENT["parts", "a"] == 2


@pytest.mark.parametrize(
    ("name", "message"), [("parts", 'has no key "b"'), ("number", "must be a dict")]
)
def test_missing_dict_entry_fails_the_check(name, message):
    with pytest.raises(Failure, match=message):
        STUDENT[name, "b"]
