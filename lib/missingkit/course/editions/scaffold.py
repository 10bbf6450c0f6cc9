"""Creates a homework with one autograded question and one written answer, to start from."""

import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.folder.source_files import is_hidden
from missingkit.course.io.file_tree import write_files
from missingkit.course.nbgrader_adapter.notebook_versions import serialize_notebook

KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}

INTRODUCTION = """\
Replace each `raise NotImplementedError()` with your code, then run the self-check below it. \
Grading uses other inputs."""

CODE_PROMPT = """\
## 1. The observed mean (3 points)

Return the mean of the observed values of `y`. Do not use `np.nanmean`."""

CODE_ANSWER = '''\
def observed_mean(y):
    """Return the mean of the array y, in which NaN is a missing value."""
    ### BEGIN SOLUTION
    is_observed = ~np.isnan(y)
    return y[is_observed].sum() / is_observed.sum()
    ### END SOLUTION'''

WRITTEN_PROMPT = """\
## 2. When is it biased? (2 points)

People with high incomes report them less often. How does that affect the observed mean, and why?"""

WRITTEN_ANSWER = """\
It is too low, because high incomes are underrepresented among the observed values."""

RUBRIC = """\
Graded on: the direction of the bias, and its cause.

=== BEGIN MARK SCHEME ===

- 1 point: says that the observed mean is too low.
- 1 point: explains that whether an income is missing depends on its value.

=== END MARK SCHEME ==="""

CHECKS = '''\
"""The checks. Students get only the self-checks."""

import numpy as np

from missingkit.course.checks import Question, expect

# The variable's name is the id of the answer cell.
mean = Question(title="The observed mean", bans=["numpy.nanmean"])


@mean.check(points=3)
def check_random_values(student, rng):
    observed = rng.normal(10, 2, size=12)
    y = rng.permutation(np.r_[observed, np.full(4, np.nan)])
    expect(
        student.observed_mean(y),
        observed.mean(),
        hint="Average the values that are not NaN.",
        mistakes={"Divide by the number of observed values.": observed.sum() / len(y)},
    )


@mean.selfcheck()
def check_one_missing_value(student, rng):
    expect(student.observed_mean(np.array([1.0, np.nan, 4.0])), 2.5)
'''

SAMPLES = '''\
"""Sample answers, with which `missingkit validate` tests the checks. Students do not get them."""

from missingkit.course.checks import Right, Wrong

ANSWERS = {
    "mean": [
        Right("with a mask", "def observed_mean(y): return y[np.isfinite(y)].mean()"),
        Wrong(
            "the wrong divisor",
            "def observed_mean(y): return np.nansum(y) / len(y)",
            hint="number of observed values",
        ),
    ],
}
'''


def create_homework(course: Course, homework: str) -> list[Path]:
    """Write a new homework's files to assignments/, and return their paths."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", homework):
        raise CourseError(
            f"{homework!r} cannot name a homework. Use up to 60 letters, digits, - and _, and "
            "start with a letter or a digit."
        )
    if is_hidden(Path(f"{homework}.ipynb")):
        raise CourseError(f"A file named {homework}.ipynb is never released. Choose another name.")
    directory = course.get_source_directory(homework)
    for path in directory.parent.iterdir():  # some file systems ignore case
        if path.name.lower() == homework.lower() and (path.is_file() or any(path.iterdir())):
            raise CourseError(f"{path} already exists. Choose another name.")
    files = {
        f"{homework}.ipynb": serialize_notebook(_build_notebook(homework)),
        "checks.py": CHECKS.encode(),
        "checks_samples.py": SAMPLES.encode(),
    }
    write_files(directory, files)
    return [directory / name for name in files]


def _build_notebook(homework: str) -> nbformat.NotebookNode:
    setup = "import numpy as np\n\nfrom missingkit.course.selfcheck import selfcheck"
    answer = {"solution": True, "locked": False}
    rows: list[tuple[Any, str, str, dict[str, Any]]] = [
        (new_markdown_cell, "title", f"# {homework}\n\n{INTRODUCTION}", {}),
        (new_code_cell, "setup", setup, {}),
        (new_markdown_cell, "prompt-1", CODE_PROMPT, {}),
        (new_code_cell, "mean", CODE_ANSWER, answer),
        (new_markdown_cell, "prompt-2", WRITTEN_PROMPT, {}),
        (new_markdown_cell, "bias", WRITTEN_ANSWER, answer | {"grade": True, "points": 2}),
        (new_markdown_cell, "bias-rubric", RUBRIC, {}),
    ]
    read_only = {"grade": False, "locked": True, "schema_version": 3, "solution": False}
    cells = [
        create_cell(source, metadata={"nbgrader": read_only | {"grade_id": name} | labels})
        for create_cell, name, source, labels in rows
    ]
    return new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC})
