"""Cells behave as they do in a notebook."""

import base64

import nbformat
import pytest

from missingkit.course.sandbox import Raised
from tests.support.sandbox import run_cell, run_failing_cell


def validate_outputs(outputs):
    cell = nbformat.v4.new_code_cell(outputs=nbformat.from_dict(outputs))
    nbformat.validate(nbformat.v4.new_notebook(cells=[cell]))
    return outputs


def test_outputs_are_ordered_and_valid_nbformat(kernel):
    source = """
        print("a"); print("b")
        print("c", file=sys.stderr)
        display(pd.DataFrame({"x": [1]}))
        6 * 7
    """
    stdout, stderr, frame, result = validate_outputs(run_cell(kernel, source))
    assert (stdout["name"], stdout["text"], stderr["name"], stderr["text"]) == (
        "stdout",
        "a\nb\n",
        "stderr",
        "c\n",
    )
    assert "<table" in frame["data"]["text/html"]
    assert (result["output_type"], result["data"]) == ("execute_result", {"text/plain": "42"})
    assert run_cell(kernel, "6 * 7;") == []


@pytest.mark.parametrize("first", ["", "%matplotlib inline", "%matplotlib qt"])
@pytest.mark.parametrize("last", ["", "plt.show()"])
def test_figure_is_displayed_once(kernel, first, last):
    source = f"{first}\nimport matplotlib.pyplot as plt\n_ = plt.plot([1, 2])\n{last}"
    (figure,) = validate_outputs(run_cell(kernel, source))
    assert base64.b64decode(figure["data"]["image/png"]).startswith(b"\x89PNG")
    assert run_cell(kernel, "x = 1") == []


def test_plots_false_skips_rendering(kernel):
    (figure,) = run_cell(kernel, "pd.Series([1, 2]).plot();", plots=False)
    assert list(figure["data"]) == ["text/plain"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "%time x = 2",
        "%%time\nx = 2",
        "%%capture\nprint(1)\nx = 2",
        "%%writefile mine.py\nx = 2",
        "%config InlineBackend.figure_format = 'retina'\nx = 2",
        "%load_ext autoreload\n%autoreload 2\nx = 2",
        "import asyncio\nx = await asyncio.sleep(0, 2)",
        "lines = !echo 2\nx = int(lines[0])",
        "from ipywidgets import interact\ninteract(lambda m=2: globals().update(x=m))",
        "import warnings, logging\nwarnings.warn('w'); logging.error('e'); x = 2",
        "import inspect\ndef f(): 'ab'\nx = inspect.getsource(f).count(\"'\")",
        "import pickle\nclass A: y = 2\nx = pickle.loads(pickle.dumps(A())).y",
        "from concurrent.futures import ThreadPoolExecutor as T\nx = sum(T().map(abs, [1, -1]))",
        "from joblib import *\nx = sum(Parallel(-1)(delayed(abs)(i) for i in (1, -1)))",
        "if __name__ == '__main__': x = 2",
    ],
)
def test_magics_and_common_idioms_run(kernel, source):
    validate_outputs(run_cell(kernel, source))
    if "writefile" in source:
        run_cell(kernel, "from mine import x")
    assert kernel.read("x") == 2


def test_shell_command_output_is_captured(kernel):
    assert run_cell(kernel, "word = 'hello'\n!echo {word}")[0]["text"].strip() == "hello"


@pytest.mark.parametrize(
    "line", ["%pip install x", "%conda install x", "!pip install x", "!python -m pip -q install x"]
)
def test_install_commands_are_skipped(kernel, line):
    assert "not installed" in run_cell(kernel, f"{line}\nx = 2")[0]["text"]
    assert kernel.read("x") == 2


def test_traceback_has_only_notebook_frames(kernel):
    cell = kernel.run("x = 1\ndef f():\n    np.linalg.inv([[0]])\nf()\nx = 2")
    assert isinstance(cell.error, Raised) and cell.error.ename == "LinAlgError"
    traceback = "\n".join(validate_outputs(cell.outputs)[0]["traceback"])
    assert "line 3, in f\n    np.linalg.inv([[0]])" in traceback and ".py" not in traceback
    assert kernel.read("x") == 1


@pytest.mark.parametrize(
    ("source", "ename"),
    [
        ("input()", "StdinNotImplementedError"),
        ("exit()", "SystemExit"),
        ("sys.exit(0)", "SystemExit"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("def f(:", "SyntaxError"),
        ("def f(): f()\nf()", "RecursionError"),
        ("class E(Exception):\n    def __str__(self): 1 / 0\nraise E", "E"),
    ],
)
def test_exception_fails_only_its_cell(kernel, source, ename):
    run_cell(kernel, "x = 1")
    assert run_failing_cell(kernel, source).ename == ename
    assert kernel.read("x") == 1


@pytest.mark.parametrize("source", ["breakpoint()", "%debug", "sys.stdin.read()", "help()"])
def test_reading_stdin_does_not_block(kernel, source):
    error = kernel.run(source).error
    assert error is None or isinstance(error, Raised)
    assert run_cell(kernel, "1 + 1")[-1]["data"] == {"text/plain": "2"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "for i in range(100_000): print(i)",
        "print('x' * 30_000_000)",
        "'x' * 30_000_000",
        "for i in range(1000): display(i)",
        "for i in range(3000): print(i); print(i, file=sys.stderr)",
    ],
)
def test_excess_output_is_truncated_without_error(kernel, source):
    outputs = validate_outputs(run_cell(kernel, source))
    assert len(str(outputs)) < 200_000
    assert "cut short" in outputs[-1]["text"]
    assert run_cell(kernel, "print('next')")[0]["text"] == "next\n"


def test_lone_surrogates_are_replaced(kernel):
    assert run_cell(kernel, r"print('é\ud800')")[0]["text"] == "é?\n"


def test_raw_stdout_is_not_parsed_as_message(kernel):
    assert run_cell(kernel, """os.write(1, b'["done"]\\n'); x = 1""") == []
    assert kernel.read("x") == 1


def test_unseeded_draws_depend_only_on_kernel_seed(launcher, tmp_path):
    source = """
        import random, numpy as np, pandas as pd, scipy.stats
        draws = [
            np.random.default_rng().random(), np.random.default_rng().random(), np.random.rand(),
            np.random.RandomState().rand(), random.random(), random.Random().random(),
            scipy.stats.norm.rvs(), pd.Series(range(10**6)).sample().item(),
        ]
        random.seed(); np.random.seed()
        draws += [random.random(), np.random.rand()]
        seeded = np.random.default_rng(1).random(), random.Random(1).random()
    """

    def read_draws(seed):
        with launcher.start(tmp_path, seed) as kernel:
            run_cell(kernel, source)
            return kernel.read("draws"), kernel.read("seeded")

    (first, seeded), (repeated, _), (other, _) = read_draws(1), read_draws(1), read_draws(2)
    assert first == repeated
    assert len({*first, *other}) == 20
    assert seeded == (0.5118216247002567, 0.13436424411240122)  # as outside any kernel


def test_kernels_share_no_state(launcher, tmp_path):
    with launcher.start(tmp_path) as kernel:
        run_cell(kernel, "import numpy; numpy.pi = 3; x = 1")
    with launcher.start(tmp_path) as kernel:
        run_cell(kernel, "import numpy; assert numpy.pi > 3 and 'x' not in dir() and len(In) == 2")
