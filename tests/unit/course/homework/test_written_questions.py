from pathlib import Path

import nbformat
import pytest

from missingkit.course.folder import Course
from missingkit.course.homework.loading import load_homework
from missingkit.course.homework.rubrics import parse_mark_scheme
from missingkit.course.homework.written_questions import list_written_questions
from missingkit.course.io.file_tree import write_files
from tests.support.review_course import make_notebook

COURSE = Course(Path(__file__).parents[4])


def load_questions(course, homework):
    return list_written_questions(course, load_homework(course.get_source_directory(homework)))


@pytest.mark.slow
@pytest.mark.parametrize("homework", COURSE.list_homeworks())
def test_stock_mark_schemes_allocate_every_point(homework):
    for question in load_questions(COURSE, homework):
        items, _ = parse_mark_scheme(question.mark_scheme, 0, question.key)
        assert sum(item.points for item in items.values()) == question.part.points
        assert question.prompt[0].source.startswith("## ")


def test_mark_scheme_may_precede_its_answer(tmp_path):
    notebook = nbformat.reads(make_notebook("Model.", mark_scheme="4 points: first").decode(), 4)
    notebook.cells[4].source += "\n=== BEGIN MARK SCHEME ===\nsecond\n=== END MARK SCHEME ==="
    write_files(tmp_path, {"assignments/hw3/hw3.ipynb": nbformat.writes(notebook).encode()})

    first, second = load_questions(Course(tmp_path), "hw3")

    assert (first.mark_scheme, second.mark_scheme) == ("4 points: first", "second")
    assert first.model_answer.source == "Model."
    assert "Is it too short?" in second.prompt[0].source
