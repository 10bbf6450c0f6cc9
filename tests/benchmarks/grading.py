"""Times `missingkit grade` against stock nbgrader, and a class of 400 against one of 40.

    python -m tests.benchmarks.grading [--students 40]

Both graders get the same answers. Stock nbgrader gets the checks as hidden assert cells, and the
two gradebooks must agree. Each time is that of a whole command, from the start of its process.
Memory is the peak proportional set size of the command and all its kernels.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook

from tests.benchmarks.measurement import measure_command
from tests.support.grading_course import StudentNotebook, make_cell, make_course, write_notebook

BIN = Path(sys.executable).parent
SETUPS = {
    "NumPy only": "",
    "pandas, statsmodels and a plot": """
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import statsmodels.formula.api as smf

table = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 2)), columns=["x", "y"])
sns.scatterplot(table, x="x", y="y")
plt.show()
smf.ols("y ~ x", table).fit().params
""",
}
ASSERTS = {  # for each question, the points and the text of each of its checks
    "spread": [(2, "q = rng.normal(size=7)\nassert np.isclose(between(q), q.var(ddof=1))")],
    "total": [
        (
            2,
            "q, u = rng.normal(size=5), rng.uniform(1, 2, size=5)\n"
            "assert np.isclose(total(q, u), u.mean() + 1.2 * q.var(ddof=1))",
        ),
        (1, "u = rng.uniform(1, 2, size=3)\nassert np.isclose(total(u * 0, u), u.mean())"),
    ],
    "draw": [
        (
            1,
            "from scipy import stats\ncenter = rng.uniform(5, 9)\n"
            "x = [draw(center, rng) for _ in range(300)]\n"
            "assert stats.kstest(x, stats.norm(center).cdf).pvalue > 1e-8",
        )
    ],
    "choice": [(1, "assert mechanism == 'MAR'")],
}
MISTAKES = [
    ("total", "def total(q, u): return u.mean() + between(q)"),
    ("draw", "def draw(center, rng): return center"),
    ("choice", "mechanism = 'MCAR'"),
]


def build_course(root, setup, students, stock=False):
    course = make_course(root)
    shutil.rmtree(course.get_source_directory("plain"))
    path = course.get_source_directory("hw") / "hw.ipynb"
    cells = []
    for cell in nbformat.read(path, 4).cells:
        if cell.id == "setup":
            cell.source = (
                "import numpy as np\nrng = np.random.default_rng()" if stock else cell.source
            )
            cell.source += setup
        if stock and cell.id.endswith("-check"):
            for number, (points, text) in enumerate(ASSERTS[cell.id.removesuffix("-check")]):
                hidden = f"### BEGIN HIDDEN TESTS\n{text}\n### END HIDDEN TESTS"
                cells.append(make_cell(f"{cell.id}{number}", hidden, points=points))
        elif cell.id != "explain-rubric":
            cells.append(cell)
    write_notebook(path, cells)
    if stock:
        for name in ("checks.py", "selfchecks.py"):
            (course.get_source_directory("hw") / name).unlink()
        config = "get_config().CourseDirectory.source_directory = 'assignments'"
        (course.root / "nbgrader_config.py").write_text(config)
    notebooks = [
        StudentNotebook(course),
        *(StudentNotebook(course).set_answer(*mistake) for mistake in MISTAKES),
    ]
    for number in range(students):
        notebooks[number % len(notebooks)].submit(f"sample{number:03}")
    return course


def time_command(course, program, *arguments):
    """Return a command's wall seconds, and its peak memory in MB."""
    run = measure_command(BIN / program, *arguments, cwd=course.root)
    return run.wall_seconds, run.peak_megabytes


def read_totals(course):
    with Gradebook(course.gradebook_url) as gradebook:
        return {s.student_id: s.score for s in gradebook.assignment_submissions("hw")}


def compare_with_stock(scratch, students):
    print(f"| {students} submissions | Stock nbgrader | missingkit, confined | Ratio |")
    print("|---|--:|--:|--:|")
    for number, (name, setup) in enumerate(SETUPS.items()):
        stock_course = build_course(scratch / f"stock{number}", setup, students, stock=True)
        course = build_course(scratch / f"ours{number}", setup, students)
        time_command(stock_course, "nbgrader", "generate_assignment", "hw")
        time_command(course, "missingkit", "release", "hw")
        stock_seconds, _ = time_command(stock_course, "nbgrader", "autograde", "hw")
        seconds, _ = time_command(course, "missingkit", "grade", "hw")
        assert read_totals(stock_course) == read_totals(course), "The two graders disagree."
        ratio = stock_seconds / seconds
        print(
            f"| {name} | {stock_seconds:.1f} s | {seconds:.1f} s | {ratio:.1f}x |",
            flush=True,
        )


def compare_class_sizes(scratch, students):
    setup = list(SETUPS.values())[-1]
    small, large = (
        build_course(scratch / f"class{n}", setup, n) for n in (students, 10 * students)
    )
    print(f"| Command | {students} students | {10 * students} students | Ratio |")
    print("|---|--:|--:|--:|")
    commands = {
        "grade": ["grade", "hw"],
        "grade, nothing changed": ["grade", "hw"],
        "release": ["release", "hw"],
        "feedback": ["feedback", "hw"],
        "export": ["export", "hw", "--output", "marks.csv"],
    }
    for name, arguments in commands.items():
        (a, a_mb), (b, b_mb) = (
            time_command(course, "missingkit", *arguments) for course in (small, large)
        )
        print(f"| {name} | {a:.1f} s | {b:.1f} s | {b / a:.1f}x |", flush=True)
        if name == "grade":
            print(f"| grade, memory | {a_mb:.0f} MB | {b_mb:.0f} MB | {b_mb / a_mb:.2f}x |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=40)
    parser.add_argument("--only", choices=["stock", "scale"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, print_table in {
            "stock": compare_with_stock,
            "scale": compare_class_sizes,
        }.items():
            if options.only in (None, name):
                print_table(Path(scratch), options.students)
                print()


if __name__ == "__main__":
    main()
