"""Nothing that a student wrote is dropped without a flag."""

import base64
from dataclasses import astuple, dataclass

import pytest

from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.sandbox.serialization import decode, encode
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.submit import submit_notebook
from tests.support.formgrader import PIXEL, render_formgrader_page
from tests.support.grading_course import POINTS, StudentNotebook, get_scores, make_course
from tests.support.sandbox import needs_confinement

CORRECT = "def between(q): return q.var(ddof=1)"
MODULE = CORRECT.encode()
CONFIGURED = "import json\ndef between(q): return q.var(**json.load(open({!r})))"
CONFIG = b'{"ddof": 1}'
POOLED = (
    "{}\ndef between(q):\n    with Pool(2) as pool: return sum(pool.map(float, [q.var(ddof=1)]))"
)
# student id: the answer, the notebook's path, the other files, and a part of the expected flag
FULL_SCORES = {
    "nested": ("from mine import *", "HW 3/hw.ipynb", {"HW 3/mine.py": MODULE}, ""),
    "separated": ("from mine import *", "hw.ipynb", {"HW 3/mine.py": MODULE}, "HW 3/mine.py"),
    "package": ("from lib.a import *", "hw.ipynb", {"HW 3/lib/a.py": MODULE}, "HW 3/lib/a.py"),
    "renamed": ("from mine import *", "hw.ipynb", {"mine-1.py": b"", "mine-2.py": MODULE}, "-2.py"),
    "data": (CONFIGURED.format("cfg.json"), "hw.ipynb", {"cfg.json": CONFIG}, ""),
    "parent": (CONFIGURED.format("../cfg.json"), "a/hw.ipynb", {"cfg.json": CONFIG}, ""),
    "flattened": (CONFIGURED.format("d/cfg.json"), "hw.ipynb", {"cfg (1).json": CONFIG}, "d/cfg"),
    "colab": (f"from google.colab import files\n{CORRECT}", "hw.ipynb", {}, "google"),
    "drive": (
        "from google.colab import drive\ndrive.mount('/content/drive')\n%cd /content/drive\n"
        "import absent, statistics\ndef between(q): return statistics.variance(q)",
        "hw.ipynb",
        {},
        "absent",
    ),
    "threads": (
        POOLED.format("from multiprocessing.pool import ThreadPool as Pool"),
        "hw.ipynb",
        {},
        "",
    ),
    "processes": (POOLED.format("from multiprocessing import Pool"), "hw.ipynb", {}, ""),
    "executor": (
        POOLED.format("from concurrent.futures import ProcessPoolExecutor as Pool"),
        "hw.ipynb",
        {},
        "",
    ),
}
IMAGES = """
![a [0, 1) *b*](attachment:Screen%20Shot.png) ![](<attachment:é (1).png> "Title")
<img src="attachment:tag.png" width=300> ![inline](data:image/png;base64,{pixel})
![file](figures/my%20plot.png) ![absent](absent.png)
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def results(course, tmp_path_factory):
    for student, (answer, path, files, _) in FULL_SCORES.items():
        StudentNotebook(course).set_answer("spread", answer).submit(student, path)
        write_files(course.get_submitted_directory(student, "hw"), files)

    notebook = StudentNotebook(course).set_answer("explain", "YOUR ANSWER HERE")
    notebook["explain-prompt"].source += "\nThe imputations disagree."
    notebook.submit("in_prompt")

    notebook = StudentNotebook(course).set_answer("explain", IMAGES.format(pixel=PIXEL))
    names = ["Screen Shot.png", "e\u0301 (1).png", "tag.png", "unreferenced.png"]
    notebook["explain"].attachments = {name: {"image/png": PIXEL} for name in names}
    directory = notebook.submit("pictures").parent
    write_files(directory, {"figures/my plot.png": base64.b64decode(PIXEL)})

    caught = f"try: open({str(course.gradebook)!r})\nexcept OSError: pass"
    StudentNotebook(course).add_cell("setup", caught).submit("denied")

    home = tmp_path_factory.mktemp("student")
    notebook = (
        StudentNotebook(course)
        .set_answer("spread", "from mine import *")
        .save(home / "hw" / "hw.ipynb")
    )
    files = {"mine.py": CONFIGURED.format("d/c.json").encode(), "d/c.json": CONFIG, "diary": b""}
    write_files(notebook.parent, files)
    receipt = submit_notebook(notebook, home)
    assert (receipt.included_files, receipt.omitted_files) == (("d/c.json", "mine.py"), ("diary",))
    write_files(
        course.get_submitted_directory("uploaded", "hw"), {"hw.ipynb": receipt.upload.read_bytes()}
    )

    assert grade_homework(course, "hw").failed == {}
    return {result.student: result for result in read_marks(course, "hw")}


@pytest.mark.parametrize("student", FULL_SCORES)
def test_correct_answer_earns_full_score_for_any_file_layout(results, student):
    expected_flag, flags = FULL_SCORES[student][-1], " ".join(results[student].flags)
    assert get_scores(results[student]) == POINTS
    assert expected_flag in flags if expected_flag else not flags


def test_upload_file_contains_helper_files(results):
    assert (get_scores(results["uploaded"]), results["uploaded"].flags) == (POINTS, ())


@needs_confinement
def test_caught_denial_is_flagged(results):
    assert "sandbox denied" in results["denied"].flags[0]


def test_answer_in_prompt_reaches_grader(course, results):
    assert results["in_prompt"].status == "needs_marking"
    assert "explain-prompt" in results["in_prompt"].flags[0]
    page = render_formgrader_page(course.get_autograded_directory("in_prompt", "hw") / "hw.ipynb")
    assert "The imputations disagree." in page


def test_each_image_is_shown_or_flagged(course, results):
    feedback = write_feedback(course, "hw").pages["pictures"].read_text("utf-8")
    for page in (
        feedback,
        render_formgrader_page(course.get_autograded_directory("pictures", "hw") / "hw.ipynb"),
    ):
        assert page.count(f'src="data:image/png;base64,{PIXEL}') == 6
    (flag,) = results["pictures"].flags
    assert "absent.png" in flag


def test_iterable_dataclass_decodes_as_named_tuple():
    @dataclass
    class Draws:
        betas: list
        sigma: float

        def __iter__(self):
            return iter(astuple(self))

    received = decode(encode(Draws([1.0], 2.0)))
    assert isinstance(received, tuple) and received == ([1.0], 2.0)
    assert received.sigma == received["sigma"] == 2.0
