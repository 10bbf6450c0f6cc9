"""The visible checks, in a student's directory that has no assignments/ and no settings."""

import pytest
from nbgrader.validator import Validator

from missingkit.course.errors import CourseError
from missingkit.course.selfcheck import check_notebook, selfcheck
from missingkit.course.workflows.release import write_release
from tests.support.grading_course import StudentNotebook, make_course


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


@pytest.fixture
def path(course, tmp_path):
    write_release(course.get_source_directory("hw"), tmp_path / "student")
    return tmp_path / "student" / "hw.ipynb"


def list_failures(path):
    return {result.id: str(result) for result in check_notebook(path) if not result.passed}


@pytest.mark.slow
def test_check_notebook_agrees_with_nbgrader_validate(course, path):
    notebook = StudentNotebook(course).set_answer("explain", "YOUR ANSWER HERE")
    notebook.set_answer(
        "spread", "import warnings\ndef between(q): warnings.warn('w'); return q.var(ddof=1)"
    )
    notebook.set_answer("total", "def total(q, u): return u.mean() + between(q)")
    notebook.set_answer(
        "choice", "mechanism = ' mnar'"
    )  # wrong, which a self-check must not give away
    notebook.save(path)

    failures = list_failures(path)
    assert list(failures) == ["total", "explain"]
    assert "Expected 2.3333333, but got 2." in failures["total"]
    nbgrader_failures = Validator().validate(str(path))["failed"]
    assert [cell["source"] for cell in nbgrader_failures] == [
        'selfcheck("total")',
        "YOUR ANSWER HERE",
    ]
    assert nbgrader_failures[0]["raw_error"] == failures["total"]


@pytest.mark.slow
def test_blank_notebook_fails_every_question(path):
    assert [result.hints for result in check_notebook(path)] == [
        ("This question has not been answered.",)
    ] * 5


@pytest.mark.slow
def test_hints_name_bans_errors_and_edits(course, path):
    notebook = StudentNotebook(course).set_answer(
        "spread", "def between(q): return np.var(q, ddof=1)"
    )
    notebook.set_answer("draw", "def draw(:").set_answer("title", "Mine").remove_cell(
        "draw-check"
    ).save(path)
    failures = list_failures(path)
    assert "numpy.var" in failures["spread"]
    assert "SyntaxError" in failures["draw"]
    assert "read-only" in failures["title"]


@pytest.mark.slow
def test_stock_assignment_runs_visible_tests(course, tmp_path):
    notebook = StudentNotebook(course, "plain").set_answer("spread", "def between(q): return 1")
    assert list(list_failures(notebook.save(tmp_path / "plain" / "problem.ipynb"))) == [
        "truth",
        "partial",
    ]


def test_errors_name_missing_and_corrupt_files(path):
    with pytest.raises(CourseError, match="no notebook"):
        check_notebook(path.with_name("other.ipynb"))
    path.with_name("selfchecks.py").unlink()
    with pytest.raises(CourseError, match="no selfchecks.py"):
        check_notebook(path)
    path.write_text("{")
    with pytest.raises(CourseError, match="not valid JSON"):
        check_notebook(path)


FORM_SELFCHECKS = """
from missingkit.course.checks import Question, expect, expect_option
def require_options(values):
    list(map(lambda value: expect_option(value, ["a", "b"]), values))
choice, mixed = Question("choice", "Choice"), Question("mixed", "Mixed")
@choice.check()
@mixed.check()
def check_options(student, rng):
    require_options(student["ANSWERS"])
declared = Question("declared", "Declared", form_only=True)
@declared.check()
@mixed.check()
def check_count(student, rng):
    expect(len(student["ANSWERS"]), 2)
"""
ANSWERS = ["a", "b"]


def test_form_only_self_check_does_not_say_passed(tmp_path, monkeypatch, capsys):
    (tmp_path / "selfchecks.py").write_text(FORM_SELFCHECKS)
    monkeypatch.chdir(tmp_path)

    selfcheck("choice")
    selfcheck("mixed")
    selfcheck("declared")

    choice, mixed, declared = capsys.readouterr().out.splitlines()
    assert choice.startswith("Choice: answered.") and "passed" not in choice
    assert mixed == "Mixed: passed"
    assert declared.startswith("Declared: answered.")
