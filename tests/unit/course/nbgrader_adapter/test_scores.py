"""The queries that bypass nbgrader's models agree with those models."""

from itertools import product

import pytest
from nbformat import from_dict
from nbgrader import utils

from missingkit.course.homework.loading import load_homework
from missingkit.course.nbgrader_adapter import cells, registration
from missingkit.course.nbgrader_adapter.database import open_gradebook, open_snapshot
from missingkit.course.nbgrader_adapter.registration import register_homework
from missingkit.course.nbgrader_adapter.scores import read_scores
from tests.support.grading_course import make_course


@pytest.fixture
def course(tmp_path):
    course = make_course(tmp_path)
    register_homework(course, load_homework(course.get_source_directory("hw")))
    return course


@pytest.mark.filterwarnings("ignore:Object of type")  # from nbgrader's add_submission
def test_scores_equal_those_of_nbgrader(course):
    with open_gradebook(course) as gradebook:
        gradebook.add_student("sample")
        gradebook.add_submission("hw", "sample")
        gradebook.db.commit()
    for values in product([None, 2.0], [None, 0.0, 1.5], [None, 0.25]):
        with open_gradebook(course) as gradebook:
            grade = gradebook.find_grade("explain", "hw", "hw", "sample")
            grade.auto_score, grade.manual_score, grade.extra_credit = values
            gradebook.db.commit()
            expected = grade.score
        with open_snapshot(course) as database:
            assert read_scores(database, "hw")["sample"].grades["hw", "explain"].score == expected


def test_cell_kinds_equal_those_of_nbgrader():
    for values in product([False, True], repeat=3):
        labels = dict(zip(["grade", "solution", "task"], values, strict=True))
        for metadata in ({}, {"nbgrader": {}}, {"nbgrader": labels}):
            cell = from_dict({"metadata": metadata})
            for name in ("is_grade", "is_solution", "is_task"):
                assert getattr(cells, name)(cell) == getattr(utils, name)(cell)


def test_registration_is_repeated_only_if_the_stored_cells_differ(course, monkeypatch):
    homework = load_homework(course.get_source_directory("hw"))
    with monkeypatch.context() as patch:
        patch.delattr(registration, "open_gradebook")
        assert register_homework(course, homework) == []
    with open_gradebook(course) as gradebook:
        gradebook.find_grade_cell("explain", "hw", "hw").max_score = 9
        gradebook.db.commit()
    register_homework(course, homework)
    with open_gradebook(course) as gradebook:
        assert gradebook.find_grade_cell("explain", "hw", "hw").max_score == 2
        for cell in homework.notebooks["hw"].grader.cells:
            stored = gradebook.find_source_cell(cells.get_grade_id(cell), "hw", "hw")
            assert stored.locked == utils.is_locked(cell)
