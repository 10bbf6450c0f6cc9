import pytest

from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.workflows.synthetic import build_answered_notebook
from tests.support.courses import read_tree, run_command
from tests.support.grading_course import make_course, replace_text
from tests.support.small_course import write_directory

pytestmark = pytest.mark.slow


@pytest.fixture
def source(tmp_path, monkeypatch):
    (tmp_path / "assignments").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_command("new", "hw7")
    return tmp_path / "assignments" / "hw7"


def test_new_homework_validates_releases_and_grades(source, tmp_path):
    before = read_tree(tmp_path)
    assert run_command("validate", "hw7").count("ok  ") == 4
    assert read_tree(tmp_path) == before

    course = Course(tmp_path)
    run_command("release", "hw7")
    write_directory(tmp_path / "in", {"sample1/a.ipynb": build_answered_notebook(course, "hw7")})
    run_command("collect", "hw7", "in")
    run_command("grade", "hw7")
    [result] = read_marks(course, "hw7")
    assert (result.auto_score, result.max_score, result.flags) == (3, 5, ())


@pytest.mark.parametrize("name", ["HW7", "../hw8", "_draft", "solutions", "hw 8"])
def test_unusable_name_writes_nothing(source, tmp_path, name):
    before = read_tree(tmp_path)
    run_command("new", name, status=1)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("checks_samples.py", "].mean()", "].max()", "'with a mask' fails for 3 of 3"),
        ("checks_samples.py", "].mean()", "].mean(", "does not run. SyntaxError"),
        ("checks_samples.py", "/ len(y)", "/ 12", "'the wrong divisor' earns full points"),
        ("checks_samples.py", "/ len(y)", "/ 5", "lacks the hint"),
        ("checks_samples.py", '"mean"', '"maen"', "Did you mean 'mean'"),
        ("checks.py", "rng.normal(10, 2, size=12)", "np.ones(12)", "returns 1 scores 3"),
        ("checks.py", "2.5", "2.6", "fails the self-check"),
    ],
)
def test_faulty_check_or_sample_is_reported(source, name, old, new, message):
    replace_text(source / name, old, new)
    assert message in run_command("validate", "hw7", "--question", "mean", status=1)


def test_plain_nbgrader_assignment_validates(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    output = run_command("validate", "plain", "--course", make_course(tmp_path).root)
    assert output.count("ok  ") == 3


def test_wrong_solution_and_points_for_blank_are_reported(source):
    replace_text(source / "hw7.ipynb", "/ is_observed.sum()", "/ len(y)")
    assert "FAIL  solution" in run_command("validate", "hw7", status=1)

    replace_text(source / "hw7.ipynb", "/ len(y)", "/ is_observed.sum()")
    with (source / "checks.py").open("a") as checks:
        checks.write("@mean.check(points=1)\ndef check_nothing(student, rng): pass\n")
    assert "It scores 1 on mean" in run_command("validate", "hw7", status=1)
