"""A course whose homeworks are tiny, so that a test can afford to grade a class."""

import shutil
from functools import cache

import nbformat

from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.grade import grade_homework
from tests.support.platform_files import make_class

ONE, TWO, THREE, FOUR = CLASS = make_class(4)
PROMPT = "YOUR ANSWER HERE"
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def make_notebook(homework="hw3", first=STUB, second=STUB, essay=PROMPT):
    """Two automatic questions, of 3 and 2.5 points, and 4.5 points for an essay."""

    def make_cell(name, source, points=None, factory=nbformat.v4.new_code_cell, solution=False):
        metadata = {"grade_id": f"{homework}-{name}", "schema_version": 3, "solution": solution}
        metadata |= {"grade": points is not None, "locked": not solution}
        metadata |= {"points": points} if points else {}
        return factory(source, id=name, metadata={"nbgrader": metadata})

    cells = [
        make_cell("a", first, solution=True),
        make_cell("a-test", "assert a == 1", 3),
        make_cell("b", second, solution=True),
        make_cell("b-test", "assert b == 2", 2.5),
        make_cell("essay", essay, 4.5, nbformat.v4.new_markdown_cell, solution=True),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return nbformat.writes(notebook).encode()


def make_solution(homework):
    template = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
    return make_notebook(homework, template.format("a = 1"), template.format("b = 2"))


BLANK = make_notebook()
BOTH = make_notebook(first="a = 1", second="b = 2")  # 5.5 points
FIRST = make_notebook(first="a = 1")  # 3 points
ESSAY = make_notebook(first="a = 1", essay="Because.")  # 3 points so far
WORK = {ONE: BOTH, TWO: FIRST, THREE: ESSAY}  # FOUR submits nothing


def create_small_course(directory, settings=""):
    course = Course(directory / "course")
    for homework in ("hw2", "hw3"):
        course.get_source_directory(homework).mkdir(parents=True)
        (course.get_source_directory(homework) / f"{homework}.ipynb").write_bytes(
            make_solution(homework)
        )
    write_settings(course, settings)
    return course


def write_settings(course, settings):
    (course.root / "course.toml").write_text(settings, encoding="utf-8")


def make_deadline_settings(due, extra="", late="percent_per_day = 10"):
    """Return settings for a course five hours behind UTC in winter."""
    return f'timezone = "America/New_York"\n[late]\n{late}\n[homework.hw3]\ndue = "{due}"\n{extra}'


def read_submitted(course, student, name="hw3.ipynb"):
    return (course.get_submitted_directory(student, "hw3") / name).read_bytes()


def get_result(course, student):
    return next(result for result in read_marks(course, "hw3") if result.student == student)


def write_directory(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


@cache
def _build_graded_course(directory):
    course = create_small_course(directory)
    files = {f"{person.username}/work.ipynb": content for person, content in WORK.items()}
    files["sample1/timestamp.txt"] = b"2027-02-02 03:00:00 UTC"  # 22:00 the day before, in New York
    files["sample2/timestamp.txt"] = b"2027-02-03 05:30:00 UTC"
    files["=Zoë(1)/work.ipynb"] = BLANK
    collect_submissions(course, "hw3", write_directory(directory / "in", files))
    grade_homework(course, "hw3", jobs=1)
    return course


def create_graded_course(tmp_path_factory):
    """Copy a graded course with WORK, and a blank notebook from an unenrolled student."""
    original = _build_graded_course(tmp_path_factory.getbasetemp() / "small-graded")
    return Course(shutil.copytree(original.root, tmp_path_factory.mktemp("copy") / "course"))
