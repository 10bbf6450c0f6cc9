"""What every homework in assignments/ must satisfy."""

import re

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.checks import Wrong
from missingkit.course.folder import Course
from missingkit.course.homework.loading import get_grade_id, load_homework
from missingkit.course.workflows.release import write_release
from missingkit.course.workflows.validation import validate_homework
from missingkit.course.workflows.validation.samples import load_samples

COURSE = Course(ROOT)
HOMEWORKS = [
    name
    for name in COURSE.list_homeworks()
    if (COURSE.get_source_directory(name) / "checks.py").exists()
]
STUDENT_COUNT = 2

parametrize_homework = pytest.mark.parametrize("homework", HOMEWORKS)


@parametrize_homework
def test_homework_is_valid(homework):
    findings = list(validate_homework(COURSE, homework, STUDENT_COUNT))
    assert {finding.subject: finding.problems for finding in findings if finding.problems} == {}
    questions = load_homework(COURSE.get_source_directory(homework)).questions
    assert {finding.subject for finding in findings} >= {"solution", "blank notebook", *questions}


@parametrize_homework
def test_each_question_has_right_and_wrong_samples(homework):
    source = COURSE.get_source_directory(homework)
    loaded = load_homework(source)
    assert any(part.manual for part in loaded.graded_cells)
    for question, samples in load_samples(loaded, source).items():
        hints = [sample.hint for sample in samples if isinstance(sample, Wrong)]
        assert len(samples) - len(hints) >= 2, question
        assert len(hints) >= 3 and all(hints), question


@parametrize_homework
def test_release_contains_no_solution_or_hidden_check(homework, tmp_path):
    write_release(COURSE.get_source_directory(homework), tmp_path)
    names = {path.name for path in tmp_path.rglob("*")}
    assert "selfchecks.py" in names
    assert names.isdisjoint({"checks.py", "checks_samples.py", "demo.toml"})

    loaded = load_homework(COURSE.get_source_directory(homework))
    [versions] = loaded.notebooks.values()
    released_text = "\n".join(cell.source for cell in versions.released.cells)
    released_text += loaded.files["selfchecks.py"].decode()
    assert not re.search("(BEGIN|END) (SOLUTION|MARK SCHEME|HIDDEN)", released_text)
    for solved, released in zip(versions.solved.cells, versions.released.cells, strict=True):
        cleared = [
            line.strip() for line in solved.source.splitlines() if line not in released.source
        ]
        # A short line, or a Stan declaration that the prompt dictates, reveals nothing.
        revealing = [
            line for line in cleared if len(line) >= 40 and re.search(r"= |~|\.$|return", line)
        ]
        assert [line for line in revealing if line in released_text] == [], get_grade_id(solved)
        assert not released.get("outputs")


@parametrize_homework
def test_each_question_cites_a_heading_of_its_lecture(homework):
    questions = load_homework(COURSE.get_source_directory(homework)).questions.values()
    unknown = []
    for question in questions:
        number, section = re.fullmatch(r"Lecture (\d+), (.+)", question.lecture).groups()
        [path] = (ROOT / "lectures").glob(f"{int(number):02}-*.ipynb")
        if not re.search(rf"# (Further reading: )?{re.escape(section)}", path.read_text("utf-8")):
            unknown.append(question.lecture)
    assert unknown == []
