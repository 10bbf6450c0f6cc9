"""Every lecture fits a class meeting, asks questions, and uses the field's terms."""

import re

import nbformat
import pytest

from tests.support.lectures import LECTURE_PATHS, has_tag

NUMBERED_PATHS = [path for path in LECTURE_PATHS if path.name[0].isdigit()]
each_lecture = pytest.mark.parametrize("path", NUMBERED_PATHS, ids=lambda path: path.stem)
UNTIMED_HEADING = re.compile(r"## (Further reading: .*|Exercises|Reading)")
TIMING = re.compile(r"\*(\d+) minutes?\.\*")


def read_cells(path):
    return nbformat.read(path, as_version=4).cells


@each_lecture
def test_core_sections_are_timed_and_fit_75_minutes(path):
    minutes, heading = {}, None
    for cell in read_cells(path):
        if cell.cell_type == "markdown" and (match := re.match(r"##? .*", cell.source)):
            heading = match[0]
            minutes[heading] = 0
        if cell.metadata.slideshow.slide_type == "notes" and (match := TIMING.match(cell.source)):
            minutes[heading] += int(match[1])

    assert [h for h, n in minutes.items() if bool(n) == bool(UNTIMED_HEADING.fullmatch(h))] == []
    assert 65 <= sum(minutes.values()) <= 75


@each_lecture
def test_questions_give_feedback_on_every_option(path):
    questions = [cell.source for cell in read_cells(path) if has_tag(cell, "question")]

    assert 2 <= len(questions) <= 3
    for question in questions:
        assert question.count("**Correct.**") == 1
        assert question.count("**No.**") == question.count("<details>") - 1 >= 1


@each_lecture
def test_each_exercise_has_a_work_cell_a_check_and_a_solution(path):
    roles = ["exercise", "exercise-check", "exercise-solution"]
    found = [role for cell in read_cells(path) for role in roles if has_tag(cell, role)]

    assert len(found) >= 6
    assert found == roles * (len(found) // 3)


@each_lecture
def test_lecture_has_the_closing_sections_and_standard_terms(path):
    text = "\n".join(cell.source for cell in read_cells(path))

    assert all(f"\n## {part}" in text for part in ["Summary", "Exercises", "Reading"])
    assert re.findall(r"(?i)(?<![a-z])(?:holes?|decks?)(?![a-z])", text) == []
