"""A small graded course with two written questions."""

import base64
import io
import shutil
from functools import cache

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell
from PIL import Image, PngImagePlugin

from missingkit.course.folder import Course
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.workflows.grade import grade_homework
from tests.support.platform_files import make_class

CLASS = make_class(6)
STUB = "YOUR ANSWER HERE"
SCRIPT = "<script>window.wasRun = 1</script><img src=x onerror='window.wasRun = 1'>"
MARK_SCHEME = """- 2 points: the slope $\\beta$ shrinks. Give 1 for no direction.
- 1 point: the cause is named.
- 1 point: a remedy is proposed."""
ANSWERS = {  # to the first question; the answer to the second is always the same
    "sample1": "It shrinks, since $\\lambda > 0$.\n\n![plot](attachment:plot.png)",
    "sample2": "By ZOE SAMPLE (sample2@example.edu), with help from José. It grows.",
    "sample3": "I do not know.",
    "sample4": "I do not\nknow. ",
    "sample5": STUB,
    "sample6": f"# comment\n\n{SCRIPT}",
}


def encode_image(author):
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Author", author)
    Image.new("RGB", (60, 30), "teal").save(buffer := io.BytesIO(), "png", pnginfo=metadata)
    return base64.b64encode(buffer.getvalue()).decode()


def make_notebook(answer=STUB, code="print('slope', 0.5)", points=4, mark_scheme=None):
    def make_cell(name, source, points=None):
        metadata = {"grade_id": name, "schema_version": 3, "locked": points is None}
        metadata |= {"solution": points is not None, "grade": points is not None}
        metadata |= {} if points is None else {"points": points}
        return new_markdown_cell(source, id=name, metadata={"nbgrader": metadata})

    region = f"\n=== BEGIN MARK SCHEME ===\n{mark_scheme}\n=== END MARK SCHEME ==="
    cells = [
        make_cell("prompt", "## 1. The slope\n\nWhat happens to it?"),
        new_code_cell(code, id="work"),
        make_cell("slope", answer, points),
        new_markdown_cell("Graded on: the sign." + (region if mark_scheme else ""), id="scheme"),
        make_cell("prompt-2", "## 2. The interval\n\nIs it too short?"),
        make_cell("interval", "Yes." if mark_scheme else "It is too short.", 2),
    ]
    if "attachment:" in answer:
        cells[2]["attachments"] = {"plot.png": {"image/png": encode_image("One Sample")}}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return nbformat.writes(notebook).encode()


def write_homework(course, points=4, mark_scheme=MARK_SCHEME):
    content = make_notebook("It shrinks toward 0.", points=points, mark_scheme=mark_scheme)
    write_files(course.get_source_directory("hw3"), {"hw3.ipynb": content})


def write_submission(course, student, answer, **options):
    content = make_notebook(answer, **options)
    write_files(course.get_submitted_directory(student, "hw3"), {"hw3.ipynb": content})


@cache
def _build_course(directory):
    course = Course(directory)
    write_homework(course)
    rows = [f"{each.username},{each.name},yes,{each.email}\n" for each in CLASS]
    roster = "student_id,name,enrolled,email\n" + "".join(rows)
    write_files(directory, {"roster.csv": roster.encode(), "course.toml": b""})
    for student, answer in ANSWERS.items():
        write_submission(course, student, answer)
    code = (
        "import base64, IPython.display as ipd\n"
        "author = 'Zoë Sample'\nprint(author, 'slope', 0.7)\n"
        f"ipd.Image(base64.b64decode({encode_image('anonymous')!r}))"
    )
    write_submission(course, "sample2", ANSWERS["sample2"], code=code)
    grade_homework(course, "hw3", jobs=1)
    return course


def create_review_course(tmp_path_factory):
    original = _build_course(tmp_path_factory.getbasetemp() / "review-course")
    return Course(shutil.copytree(original.root, tmp_path_factory.mktemp("review") / "course"))


def read_slope_scores(course):
    """Return each final score for the first question, by student id."""
    questions = {result.student: result.questions[0] for result in read_marks(course, "hw3")}
    return {student: each.score for student, each in questions.items() if not each.to_mark}


def read_formgrader_values(course, student):
    """Return the first question's score and comment through nbgrader's own API."""
    with open_gradebook(course) as gradebook:
        key = ("slope", "hw3", "hw3", student)
        return gradebook.find_grade(*key).score, gradebook.find_comment(*key).manual_comment


def write_formgrader_values(course, student, score=None, comment=None):
    """Make the assignments that formgrader's request handlers make."""
    with open_gradebook(course) as gradebook:
        key = ("slope", "hw3", "hw3", student)
        if score is not None:
            grade = gradebook.find_grade(*key)
            grade.manual_score, grade.needs_manual_grade = score, False
        if comment is not None:
            gradebook.find_comment(*key).manual_comment = comment
        gradebook.db.commit()
