"""Disguised copies rank above independent work. The answers are synthetic and model-written."""

from itertools import combinations

import pytest
from bs4 import BeautifulSoup

from missingkit.course.editions.instructor import init_course
from missingkit.course.homework.loading import load_homework
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.similarity import write_similarity_report
from missingkit.data.spreadsheets import read_sheet
from tests.support.copied_answers import (
    WRITTEN_IDS,
    copy_answers,
    read_independent_answers,
    read_solution_answers,
    submit_answers,
)
from tests.support.courses import run_command
from tests.support.small_course import create_small_course, make_notebook, write_directory

pytestmark = pytest.mark.slow


def submit_class(course, answers_by_student):
    released = load_homework(course.get_source_directory("hw3")).notebooks["hw3"].released
    for student, answers in answers_by_student.items():
        submit_answers(course, released, student, answers)


@pytest.fixture
def course(tmp_path):
    return init_course(tmp_path / "course")


def test_every_planted_pair_ranks_above_every_independent_pair(course):
    students, solution = read_independent_answers(), read_solution_answers(course)
    code_ids = solution.keys() - set(WRITTEN_IDS)
    students["synthetic05"] |= copy_answers(solution, ["recover", "jackknife", "regression"])
    students["synthetic09"] |= copy_answers(students["synthetic06"], WRITTEN_IDS)
    students["copier1"] = copy_answers(students["synthetic01"], code_ids)
    for seed, name in enumerate(["copier2", "copier3"]):
        students[name] = copy_answers(students["synthetic04"], solution, seed)
    students["copier2"]["referee"] += "<script>alert(1)</script>"
    submit_class(course, students)
    planted = [("synthetic05", "solution"), ("synthetic06", "synthetic09")]
    planted += [("copier1", "synthetic01"), *combinations(["copier2", "copier3", "synthetic04"], 2)]

    run_command("similarity", "hw3", "--course", course.root)

    sheet = read_sheet(course.root / "reports" / "hw3-similarity.csv")
    assert sheet.header == ["student_a", "student_b", "score"]
    assert {(a, b) for a, b, _ in sheet.rows[: len(planted)]} == set(planted)
    page = BeautifulSoup(
        (course.root / "reports" / "hw3-similarity.html").read_bytes(), "html.parser"
    )
    assert page.select("pre mark") and not page.select("script")
    assert "<script>alert(1)</script>" in page.text
    assert not course.gradebook.exists()


def test_identical_short_answers_do_not_rank(course):
    solution = read_solution_answers(course)
    short = {name: solution[name] for name in ("estimate", "rubin", "interval")}
    submit_class(course, {"a": short, "b": short, "blank1": {}, "blank2": {}})
    assert write_similarity_report(course, "hw3").rows == []


def test_solution_ranks_when_the_whole_class_copied_it(course):
    submit_class(course, dict.fromkeys("abcdef", read_solution_answers(course)))
    rows = write_similarity_report(course, "hw3").rows
    assert {row[:2] for row in rows[:6]} == {(student, "solution") for student in "abcdef"}


def test_shared_wrong_answer_ranks_and_shared_right_answer_does_not(tmp_path):
    course = create_small_course(tmp_path)
    wrong, right = "a = sum([17, 4, 9]) % 11", "a = sum([17, 4, 9]) % 29"
    answers = {"wrong1": wrong, "wrong2": wrong, "right1": right, "right2": right}
    files = {f"{s}/hw3/hw3.ipynb": make_notebook(first=source) for s, source in answers.items()}
    write_directory(course.root / "submitted", files)
    grade_homework(course, "hw3", jobs=1)
    rows = write_similarity_report(course, "hw3").rows
    assert [row[:2] for row in rows] == [("wrong1", "wrong2")]
