"""A synthetic class for hw3: independent answers, and disguised copies of some of them."""

import ast
import random
from pathlib import Path

import nbformat

from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.workflows.synthetic import DELIMITER, read_solutions

WRITTEN_IDS = ("explain", "referee")
COMMENT_TEXT = "now compute the next quantity as in my notes and check it against an example"


def read_independent_answers():
    """Return each synthetic student's answers by grade id."""
    paths = sorted((Path(__file__).parent / "independent_answers").glob("*.txt"))
    return {
        path.stem: dict(part.split("\n", 1) for part in path.read_text("utf-8").split("%% ")[1:])
        for path in paths
    }


def read_solution_answers(course):
    return {name: DELIMITER.sub("", text) for name, text in read_solutions(course, "hw3").items()}


def disguise_code(source, rng):
    """Rename the variables, swap independent statements, reformat and replace the comments."""
    tree = ast.parse(source)
    for function in tree.body:
        local_names = _find_names(function, ast.Store)
        local_names |= {node.name for node in function.body if isinstance(node, ast.FunctionDef)}
        local_names -= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        renamed = {name: f"v{rng.randrange(10**6)}" for name in sorted(local_names)}
        for node in ast.walk(function):
            if isinstance(node, ast.Name):
                node.id = renamed.get(node.id, node.id)
            elif isinstance(node, ast.FunctionDef):
                node.name = renamed.get(node.name, node.name)
        body = function.body
        for index in range(len(body) - 1):
            if _are_independent(body[index], body[index + 1]):
                body[index], body[index + 1] = body[index + 1], body[index]
    lines, words = ast.unparse(tree).splitlines(), COMMENT_TEXT.split()
    return "\n".join(
        line + f"  # {' '.join(rng.sample(words, 4))}" * ("=" in line) for line in lines
    )


def disguise_text(source, rng):
    """Reverse the paragraphs, and replace a tenth of the words."""
    lines = [line.split(" ") for line in reversed(source.splitlines())]
    return "\n".join(" ".join("thus" if rng.random() < 0.1 else w for w in line) for line in lines)


def copy_answers(answers, names, seed=0):
    """Return disguised copies of the ``answers`` whose ids are among ``names``."""
    rng = random.Random(seed)
    return {
        name: (disguise_text if name in WRITTEN_IDS else disguise_code)(source, rng)
        for name, source in answers.items()
        if name in names
    }


def submit_answers(course, released, student, answers):
    """Submit the notebook ``released``, with ``answers`` by grade id."""
    notebook = nbformat.from_dict(released)
    for cell in notebook.cells:
        cell.source = answers.get(get_grade_id(cell), cell.source)
    directory = course.get_submitted_directory(student, "hw3")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "hw3.ipynb").write_text(nbformat.v4.writes(notebook), "utf-8")


def _find_names(tree, context):
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, context)}


def _are_independent(first, second):
    if not all(isinstance(node, ast.Assign) for node in (first, second)):
        return False
    if any(isinstance(node.targets[0], ast.Subscript | ast.Attribute) for node in (first, second)):
        return False
    pairs = (first, second), (second, first)
    return not any(_find_names(a, ast.Store) & _find_names(b, ast.expr_context) for a, b in pairs)
