"""Execute the lectures. To refresh their outputs: python -m tests.support.lectures [PATH ...]"""

import os
import re
import sys
import tempfile

import nbformat
from nbclient import NotebookClient

from missingkit import use_cmdstan
from missingkit._utils.resources import ROOT
from missingkit.course.pages.site import WIDGET_TYPE

LECTURE_PATHS = sorted((ROOT / "lectures").glob("*.ipynb"))
# Printed only where the executable is not yet in the user's cache.
COMPILE_NOTICE = r"Compiling a Stan program.*\n"
PROGRESS_BAR = r"[^\n]*\r"
TRANSIENT_TEXT = re.compile(f"{COMPILE_NOTICE}|{PROGRESS_BAR}")

# The kernel's own channels use ZeroMQ, which raises no audit event.
BLOCK_NETWORK = """
import sys

def _block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("A lecture must run with no network.")

sys.addaudithook(_block_network)
"""


def has_tag(cell, tag):
    return tag in cell.metadata.get("tags", [])


def build_solved_exercises(notebook):
    """Return a code cell for each exercise: the code of its printed solution, then its check."""
    checks = [cell.source for cell in notebook.cells if has_tag(cell, "exercise-check")]
    texts = [cell.source for cell in notebook.cells if has_tag(cell, "exercise-solution")]
    solutions = ["".join(re.findall(r"(?s)```python\n(.*?)```", text)) for text in texts]
    pairs = zip(solutions, checks, strict=True)
    return [nbformat.v4.new_code_cell(solution + check) for solution, check in pairs]


def execute_lecture(path):
    """Return the lecture as executed by a stock nbclient, in a fresh kernel with no network.

    Each exercise's solution runs afterwards, and must pass its check.
    """
    notebook = nbformat.read(path, as_version=4)
    if "RUN_CMDSTAN" in str(notebook):
        use_cmdstan()  # any download happens here, outside the lecture
    notebook.cells.insert(0, nbformat.v4.new_code_cell(BLOCK_NETWORK))
    notebook.cells += (solved_exercises := build_solved_exercises(notebook))
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    environment["MISSINGKIT_CMDSTAN"] = "1"
    with tempfile.TemporaryDirectory() as directory:
        client = NotebookClient(notebook, timeout=900, record_timing=False, coalesce_streams=True)
        client.execute(cwd=directory, env=environment)
    for cell in solved_exercises:
        assert "Correct." in str(cell.outputs), f"{cell.source}\n{cell.outputs}"
    notebook.cells = notebook.cells[1 : len(notebook.cells) - len(solved_exercises)]
    return notebook


def is_widget(output):
    return WIDGET_TYPE in output.get("data", {})


def remove_transient_outputs(notebook):
    """Remove widgets, progress bars and compiler notices, and number the code cells from 1."""
    notebook.metadata.pop("widgets", None)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for execution_count, cell in enumerate(code_cells, start=1):
        for output in cell.outputs:
            if output.output_type == "stream":
                output.text = "" if output.name == "stderr" else TRANSIENT_TEXT.sub("", output.text)
        cell.outputs = [o for o in cell.outputs if o.get("text") != "" and not is_widget(o)]
        for node in [cell, *cell.outputs]:
            if "execution_count" in node:
                node.execution_count = execution_count
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or LECTURE_PATHS:
        nbformat.write(remove_transient_outputs(execute_lecture(path)), path)
