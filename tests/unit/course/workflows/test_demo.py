import csv

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.workflows.synthetic import load_typical_mistakes, read_solutions
from tests.support.courses import create_demo_course, run_command


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return create_demo_course(tmp_path_factory)


@pytest.mark.slow
def test_solution_scores_full_and_blank_or_damaged_scores_zero(demo):
    course, _ = demo
    with (course.root / "reports" / "hw3.csv").open(encoding="utf-8-sig") as file:
        rows = {row["student_id"]: row for row in csv.DictReader(file)}

    assert len(rows) == 8
    assert rows["sample2"]["score"] == rows["sample2"]["max_score"]
    assert rows["sample2"]["status"] == "graded"
    assert rows["sample5"]["status"] == "needs_marking"
    assert float(rows["sample7"]["auto_score"]) == float(rows["sample8"]["auto_score"]) == 0


@pytest.mark.slow
def test_one_mistake_affects_one_question(demo):
    course, _ = demo
    result = read_marks(course, "hw3")[0]

    failed_questions = [
        question for question in result.questions if question.score < question.max_score
    ]
    assert [question.id for question in failed_questions] == [
        load_typical_mistakes(course, "hw3")[0].cell
    ]
    assert failed_questions[0].hints


@pytest.mark.slow
def test_demo_prints_scores_and_feedback_path(demo):
    course, output = demo
    best = read_marks(course, "hw3")[1]

    assert f"{best.max_score:g}/{best.max_score:g}  graded" in output
    assert "feedback/sample1/hw3/hw3.html" in output.replace("\\", "/")
    assert (course.get_feedback_directory("sample1", "hw3") / "hw3.html").is_file()


@pytest.mark.slow
def test_moved_course_needs_no_regrading(demo):
    course, _ = demo

    assert "Graded 0 submissions; 8 unchanged" in run_command(
        "grade", "hw3", "--course", course.root
    )


@pytest.mark.parametrize("homework", sorted(set(Course(ROOT).list_homeworks()) - {"project"}))
def test_every_homework_has_applicable_mistakes(homework):
    answers = read_solutions(Course(ROOT), homework)
    mistakes = load_typical_mistakes(Course(ROOT), homework)

    assert mistakes
    assert all(m.old in answers[m.cell] and m.old != m.new for m in mistakes)
