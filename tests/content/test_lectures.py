"""Every lecture runs offline in a fresh kernel, and is committed with current outputs."""

import re

import nbformat
import pytest

from tests.support.lectures import LECTURE_PATHS, execute_lecture, remove_transient_outputs

each_lecture = pytest.mark.parametrize("path", LECTURE_PATHS, ids=lambda path: path.stem)
NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?")
STAN_CALL = re.compile(r"\b(fit_joint|fit_bayes_mi|run_stan)\(")


def summarize_outputs(cell):
    """Return the words and the numbers that a cell shows. A figure counts as one word."""
    text = ""
    for output in cell.get("outputs", []):
        data = output.get("data", {"text/plain": output.get("text", "")})
        text += " figure " if "image/png" in data else data.get("text/markdown", data["text/plain"])
    words = set(re.findall(r"[^\W\d]+", NUMBER.sub(" ", text)))
    return words, [float(number.replace(",", "")) for number in NUMBER.findall(text)]


@each_lecture
def test_lecture_runs_offline_and_reproduces_its_outputs(path, request):
    committed = nbformat.read(path, as_version=4)
    if "RUN_CMDSTAN" in str(committed):
        request.getfixturevalue("cmdstan")
    executed = execute_lecture(path)

    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    if path.name[0].isdigit():
        assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [o.text for o in outputs if o.get("name") == "stderr" and "Warning" in o.text]
    # nbclient can deadlock on an Output widget, so a lecture that passes once could still hang.
    assert "OutputModel" not in str(executed.metadata.get("widgets"))

    has_run_stan = False
    for old, new in zip(committed.cells, remove_transient_outputs(executed).cells, strict=True):
        (old_words, old_numbers), (words, numbers) = map(summarize_outputs, (old, new))
        message = f"Cell {old.id} is stale. Run: python -m tests.support.lectures {path}"
        assert old_words == words, message
        # Rounding error changes Stan's draws from one processor to another.
        has_run_stan |= old.cell_type == "code" and bool(STAN_CALL.search(old.source))
        if not has_run_stan:
            # Values below 1e-6 are rounding error, as in the difference of two exact methods.
            assert old_numbers == pytest.approx(numbers, abs=1e-6), message


@each_lecture
def test_lecture_is_committed_executed_with_slide_metadata(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert all("slideshow" in cell.metadata for cell in notebook.cells)
