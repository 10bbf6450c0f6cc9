"""A small homework, a plain nbgrader assignment, and synthetic submissions of them."""

import shutil
import time
from textwrap import dedent

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from missingkit._utils.resources import ROOT
from missingkit.course.folder import Course
from missingkit.course.homework.loading import load_homework
from missingkit.course.nbgrader_adapter.cells import get_grade_id

CHECKS = """
from scipy import stats

from missingkit.course.checks import Question, expect, expect_choice, expect_distribution

spread = Question("spread", "Between variance", "Lecture 4", bans=["numpy.var"], seconds=SECONDS)
total = Question("total", "Total variance", seconds=SECONDS)
draw = Question("draw", "A normal draw")
choice = Question("choice", "The mechanism")


@spread.check(points=2)
def secret_inputs(student, rng):
    q = rng.normal(size=7)
    mistakes = {"Divide by m - 1.": q.var()}
    expect(student.between(q), q.var(ddof=1), mistakes=mistakes)


@total.check(points=2)
def on_many(student, rng):
    q, u = rng.normal(size=5), rng.uniform(1, 2, size=5)
    w, b = u.mean(), q.var(ddof=1)
    expect(student.total(q, u), w + 1.2 * b, mistakes={"Mind the 1 + 1/m factor.": w + b})


@total.check(points=1)
def when_all_agree(student, rng):
    u = rng.uniform(1, 2, size=3)
    expect(student.total(u * 0, u), u.mean())


@draw.check(points=1)
def by_distribution(student, rng):
    center = rng.uniform(5, 9)
    expect_distribution(student.draw.repeat(300, center, rng), stats.norm(center))


@choice.check(points=1)
def chosen(student, rng):
    expect_choice(student["mechanism"], "MAR", ["MCAR", "MAR", "MNAR"])
"""

SELFCHECKS = """
import numpy as np

from missingkit.course.checks import Question, expect, expect_option, numbers

spread = Question("spread", "Between variance", bans=["numpy.var"])
total = Question("total", "Total variance")
draw = Question("draw", "A normal draw")
choice = Question("choice", "The mechanism")


@spread.check()
def three(student, rng):
    expect(student.between(np.array([1.0, 2, 3])), 1)


@total.check()
def seven_thirds(student, rng):
    expect(student.total(np.array([1.0, 2, 3]), np.ones(3)), 7 / 3)


@draw.check()
def a_number(student, rng):
    numbers(student.draw(0.0, rng))


@choice.check()
def an_option(student, rng):
    expect_option(student["mechanism"], ["MCAR", "MAR", "MNAR"])
"""

ANSWERS = {
    "spread": ("between(q)", "return ((q - q.mean()) ** 2).sum() / (len(q) - 1)"),
    "total": ("total(q, u)", "return u.mean() + (1 + 1 / len(q)) * between(q)"),
    "draw": ("draw(center, rng)", "return center + rng.standard_normal()"),
}
POINTS = {"spread": 2, "total": 3, "draw": 1, "choice": 1}
BIASED = "def between(q): return q.var()"
MODEL_ANSWER = "Imputations disagree, and that is uncertainty too."
RUBRIC = "Give both points for naming the disagreement."


def make_cell(name, source, markdown=False, points=None, solution=False):
    cell = (new_markdown_cell if markdown else new_code_cell)(dedent(source).strip(), id=name)
    cell.metadata.nbgrader = {
        "grade": points is not None,
        "grade_id": name,
        "locked": not solution,
        "schema_version": 3,
        "solution": solution,
        "task": False,
    } | ({} if points is None else {"points": points})
    return cell


def make_function_cell(name):
    signature, body = ANSWERS[name]
    source = f"def {signature}:\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION"
    return make_cell(name, source, solution=True)


def write_notebook(path, cells):
    notebook = new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "P"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def make_course(root, seconds=30):
    """Create a course with "hw", which has checks, and "plain", which has assert cells."""
    course = Course(root.resolve())
    choice = '# Set mechanism.\n### BEGIN SOLUTION\nmechanism = "MAR"\n### END SOLUTION'
    scheme = f"Graded on clarity.\n=== BEGIN MARK SCHEME ===\n{RUBRIC}\n=== END MARK SCHEME ==="
    cells = [
        make_cell("title", "# A small homework", markdown=True),
        make_cell("setup", "import numpy as np\nfrom missingkit.course.selfcheck import selfcheck"),
    ]
    for name, points in POINTS.items():
        cells += [
            make_cell(f"{name}-prompt", f"## Question on {name}", markdown=True),
            make_function_cell(name) if name in ANSWERS else make_cell(name, choice, solution=True),
            make_cell(f"{name}-check", f'selfcheck("{name}")', points=points),
        ]
    cells += [
        make_cell("explain-prompt", "## 5. Explain it (2 points)", markdown=True),
        make_cell("explain", MODEL_ANSWER, markdown=True, points=2, solution=True),
        make_cell("explain-rubric", scheme, markdown=True),
    ]
    source = course.get_source_directory("hw")
    write_notebook(source / "hw.ipynb", cells)
    (source / "checks.py").write_text(CHECKS.replace("SECONDS", str(seconds)))
    (source / "selfchecks.py").write_text(SELFCHECKS)
    (source / "demo.toml").write_text("")

    hidden = (
        "### BEGIN HIDDEN TESTS\nassert between(np.array([0.0, 86])) == 3698\n### END HIDDEN TESTS"
    )
    plain = [
        make_cell("title", "# A plain assignment", markdown=True),
        make_cell("setup", "import numpy as np"),
        make_function_cell("spread"),
        make_cell("asserts", f"assert between(np.array([1.0, 2, 3])) == 1\n{hidden}", points=2),
        make_cell("truth", "between(np.array([1.0, 3])) == 2", points=1),
        make_cell("partial", "np.float64(between(np.array([1.0, 3])))", points=2),
    ]
    write_notebook(course.get_source_directory("plain") / "problem.ipynb", plain)
    shutil.copy(ROOT / "nbgrader_config.py", course.root)
    return course


class StudentNotebook:
    """A student's notebook: the release, with correct answers unless ``blank`` is set."""

    def __init__(self, course, homework="hw", blank=False):
        self.course, self.homework = course, homework
        loaded = load_homework(course.get_source_directory(homework))
        [(self.name, versions)] = loaded.notebooks.items()
        self.notebook = versions.released
        self.cells = self.notebook.cells
        for cell, solved in zip(self.cells, versions.solved.cells, strict=True):
            if cell.metadata.nbgrader.solution and not blank:
                cell.source = solved.source

    def __getitem__(self, name):
        return self.cells[self.find_index(name)]

    def find_index(self, name):
        return [get_grade_id(cell) for cell in self.cells].index(name)

    def set_answer(self, name, source):
        self[name].source = dedent(source).strip()
        return self

    def add_cell(self, after, source, markdown=False):
        cell = (new_markdown_cell if markdown else new_code_cell)(dedent(source).strip())
        self.cells.insert(self.find_index(after) + 1, cell)
        return self

    def remove_cell(self, name):
        del self.cells[self.find_index(name)]
        return self

    def submit(self, student, file=None):
        directory = self.course.get_submitted_directory(student, self.homework)
        return self.save(directory / (file or f"{self.name}.ipynb"))

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(nbformat.v4.writes(self.notebook), encoding="utf-8")
        return path


def get_scores(result):
    return {question.id: question.score for question in result.questions if not question.manual}


def get_hints(result, name):
    return " ".join(next(q.hints for q in result.questions if q.id == name))


def submit_class(course, size, sleep_seconds=0):
    """Submit ``size`` notebooks, every second one biased. Return the expected scores."""
    for number in range(size):
        notebook = StudentNotebook(course).add_cell(
            "setup", f"import time; time.sleep({sleep_seconds})"
        )
        (notebook.set_answer("spread", BIASED) if number % 2 else notebook).submit(
            f"sample{number}"
        )
    return [POINTS | {"spread": 0 if number % 2 else 2} for number in range(size)]


def wait_for_graded_notebook(course):
    for _ in range(6000):
        if any(course.root.glob("autograded/*/hw/hw.ipynb")):
            return
        time.sleep(0.05)
    raise AssertionError("No notebook was graded within 300 seconds.")


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def remove_labels(notebook, ids=True):
    """Remove the nbgrader metadata of each cell and, with ``ids``, replace its id."""
    for number, cell in enumerate(notebook.cells):
        cell.metadata.clear()
        cell.id = f"fresh{number}" if ids else cell.id
