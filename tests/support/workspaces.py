"""Builds handouts and students' workspaces, and edits their notebooks."""

import shutil

import nbformat

from missingkit.course.editions.workspace import prepare_workspace
from tests.support.courses import release_unverified, run_command

HOMEWORK = "homework/hw3/hw3.ipynb"
CORRECTION = "## 1. The pooled estimate, corrected"


def build_zip(course, path):
    run_command("handout", path, "--course", course.root)
    return path


def unpack_workspace(archive, directory):
    shutil.unpack_archive(archive, directory)
    prepare_workspace(directory)
    return directory


def read_sources(path):
    """Return the source of each cell, by the cell's id."""
    return {cell.id: cell.source for cell in nbformat.read(path, 4).cells}


def replace_text(path, cell_id, old, new):
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if cell.id == cell_id)
    assert old in cell.source
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, path)


def answer_first_question(path, answer="return np.mean(estimates, axis=0)"):
    replace_text(path, "estimate", "raise NotImplementedError()", answer)


def release_correction(course):
    source = course.get_source_directory("hw3") / "hw3.ipynb"
    replace_text(source, "given-3", "## 1. The pooled estimate", CORRECTION)
    release_unverified(course, "hw3")


def set_deadline(course, due="2027-02-01 23:59"):
    (course.root / "course.toml").write_text(
        f'timezone = "UTC"\n[homework.hw3]\ndue = "{due}"\n'
        'extensions = { sample1 = "2027-03-04 23:59" }\n'
    )
