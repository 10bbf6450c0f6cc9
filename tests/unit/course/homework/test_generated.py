import shutil

import pytest

from missingkit.course.checks import load_questions
from missingkit.course.editions.scaffold import create_homework
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.generated import build_selfchecks
from missingkit.course.homework.loading import load_homework
from tests.support.grading_course import replace_text

CHECKS = """
import statistics
from missingkit.course.checks import Question, expect, require
OPTIONS = ["a", "b"]
values = [31337]
def compute_reference(x): return 31337
total = Question(title="Total")

@total.check(points=1)
def check_hidden(student, rng):
    require(student.f(values) == compute_reference(values), "No.")

@total.selfcheck()
def check_visible(student, rng):
    values = [1]
    expect(student.f(values), {})
"""


def generate_selfchecks(expression, existing=b""):
    checks = CHECKS.format(expression).encode()
    return build_selfchecks(checks, load_questions(checks), existing).decode()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "assignments").mkdir()
    return create_homework(Course(tmp_path), "hw7")[0].parent


def test_only_what_the_self_check_uses_is_published():
    text = generate_selfchecks("len(OPTIONS)")
    assert "OPTIONS = [" in text
    assert [word for word in ("31337", "hidden", "statistics", "require") if word in text] == []
    [check] = load_questions(text)["total"].checks
    assert check.function.__name__ == "check_visible"


@pytest.mark.parametrize(
    ("expression", "existing", "message"),
    [
        ("[compute_reference(x) for x in values]", b"", "uses 'compute_reference'"),
        ("total.checks", b"", "uses 'total'"),
        ("OPTIONS", b"OPTIONS = 1", "define 'OPTIONS' differently"),
    ],
)
def test_unsafe_self_check_is_refused(expression, existing, message):
    with pytest.raises(CourseError, match=message):
        generate_selfchecks(expression, existing)


def test_check_cell_and_import_are_generated(source):
    replace_text(source / "hw7.ipynb", "from missingkit.course.selfcheck import selfcheck", "")
    shutil.copy(source / "hw7.ipynb", source / "hw7-Copy1.ipynb")
    homework = load_homework(source)
    cells = homework.notebooks["hw7"].released.cells
    assert cells[3].source.endswith("import selfcheck")
    assert cells[5].source == 'selfcheck("mean")'
    parts = [(part.cell, part.points) for part in homework.graded_cells]
    assert parts == [("mean-check", 3), ("bias", 2)]


def test_misspelled_id_names_the_closest_cell(source):
    replace_text(source / "hw7.ipynb", '"grade_id": "mean"', '"grade_id": "means"')
    with pytest.raises(CourseError, match="'mean' has no answer cell.*Did you mean 'means'"):
        load_homework(source)
