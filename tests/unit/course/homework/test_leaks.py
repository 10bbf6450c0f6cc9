"""Solution text is found in whatever form it is saved, on every route to students."""

import gzip
import io
import shutil
import zipfile

import nbformat
import pytest
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from missingkit._utils.resources import ROOT
from missingkit.course.editions.workspace import prepare_workspace
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import write_files
from missingkit.course.workflows.release import write_release
from tests.support.courses import read_tree, run_command
from tests.support.grading_course import ANSWERS, MODEL_ANSWER, RUBRIC, make_course, write_notebook

SOLUTION = "def {}:\n    {}\n".format(*ANSWERS["spread"])


def build_pdf(text):
    figure, buffer = Figure(), io.BytesIO()
    figure.text(0, 0.5, text)
    figure.savefig(buffer, format="pdf")
    return buffer.getvalue()


def build_zip(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:t>{text[:9]}</w:t><w:t>{text[9:]}</w:t>")
    return buffer.getvalue()


def build_notebook_output(text):
    cell = new_code_cell("show()", outputs=[new_output("stream", text=text)])
    return nbformat.writes(new_notebook(cells=[cell])).encode()


ENCODERS = {
    "text": str.encode,
    "utf-16": lambda text: text.encode("utf-16"),
    "reformatted": lambda text: text.replace(" ", "").replace("\n", "  # a note\r\n").encode(),
    "html": lambda text: highlight(text, PythonLexer(), HtmlFormatter()).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "docx": build_zip,
    "pdf": build_pdf,
    "output": build_notebook_output,
}


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


@pytest.mark.parametrize("encoding", ENCODERS)
def test_solution_in_included_file_is_rejected(course, tmp_path, encoding):
    source = course.get_source_directory("hw")
    (source / "release.toml").write_text('include = ["notes.dat"]')
    for text, origin in [(SOLUTION, "spread"), (MODEL_ANSWER, "explain"), (RUBRIC, "rubric")]:
        (source / "notes.dat").write_bytes(ENCODERS[encoding](text))
        with pytest.raises(CourseError, match=f"notes.dat: cell '.*{origin}'"):
            write_release(source, tmp_path / "student")
    assert not (tmp_path / "student").exists()

    (source / "notes.dat").write_bytes(ENCODERS[encoding]("def between(q):\n    return q.mean()"))
    write_release(source, tmp_path / "student")
    assert (tmp_path / "student" / "notes.dat").exists()


def test_solution_in_selfchecks_is_rejected_unless_allowed(course, tmp_path):
    source = course.get_source_directory("hw")
    with (source / "selfchecks.py").open("a") as file:
        file.write(SOLUTION.replace("between", "reference"))
    assert "selfchecks.py: cell 'spread'" in run_command(
        "release", "hw", "--course", course.root, status=1
    )
    assert any(note.startswith("hw was left out") for note in prepare_workspace(course.root))
    assert not course.get_release_directory("hw").exists()

    (source / "release.toml").write_text('allow_solution_text = ["selfchecks.py"]')
    write_release(source, tmp_path / "student")


def test_hidden_checks_as_selfchecks_are_rejected(course, tmp_path):
    shutil.copy(
        course.get_source_directory("hw") / "checks.py",
        course.get_source_directory("hw") / "selfchecks.py",
    )
    with pytest.raises(CourseError, match="selfchecks.py: checks.py"):
        write_release(course.get_source_directory("hw"), tmp_path / "student")


@pytest.mark.parametrize("cell", [new_code_cell(SOLUTION), new_markdown_cell(MODEL_ANSWER)])
def test_solution_in_unlabeled_cell_is_rejected(course, tmp_path, cell):
    notebook = nbformat.read(course.get_source_directory("hw") / "hw.ipynb", 4)
    notebook.cells.append(cell)
    nbformat.write(notebook, course.get_source_directory("hw") / "hw.ipynb")
    with pytest.raises(CourseError, match="hw/hw.ipynb: cell"):
        write_release(course.get_source_directory("hw"), tmp_path / "student")


@pytest.mark.slow
def test_solution_in_lecture_blocks_handout_and_site(tmp_path):
    course = Course(tmp_path / "course")
    source = shutil.copytree(ROOT / "assignments" / "hw3", course.get_source_directory("hw3"))
    cells = nbformat.read(source / "hw3.ipynb", 4).cells
    answers = [cell.source for cell in cells if "BEGIN SOLUTION" in cell.source]
    key = "\n".join(line for line in max(answers, key=len).split("\n") if "SOLUTION" not in line)
    write_notebook(course.root / "lectures" / "review.ipynb", [new_code_cell(key)])

    for command in ("handout", "site"):
        output = run_command(command, tmp_path / command, "--course", course.root, status=1)
        assert "lectures/review.ipynb: cell" in output
        assert not (tmp_path / command).exists()

    declaration = course.root / "lectures" / "release.toml"
    declaration.write_text('allow_solution_text = ["review.ipynb"]')
    run_command("site", tmp_path / "site", "--course", course.root)
    assert (tmp_path / "site" / "review.html").exists()

    declaration.write_text('exclude = ["review.ipynb"]')
    write_notebook(course.root / "lectures" / "first.ipynb", [new_markdown_cell("# First")])
    run_command("site", tmp_path / "site", "--course", course.root)
    assert list((tmp_path / "site").glob("review*")) == []


def test_handout_contains_only_referenced_lecture_files(course, tmp_path):
    lectures = course.root / "lectures"
    write_notebook(lectures / "first.ipynb", [new_markdown_cell("![A plot](figures/plot.png)")])
    write_files(lectures, {"figures/plot.png": b"1", "exam.pdf": b"2"})

    output = run_command("handout", tmp_path / "students", "--course", course.root)

    published = read_tree(tmp_path / "students" / "originals" / "lectures")
    assert published.keys() == {"first.ipynb", "figures/plot.png"}
    assert "exam.pdf: not used" in output
