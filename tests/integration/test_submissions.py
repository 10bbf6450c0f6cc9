"""Malformed and hostile submissions, graded together in one confined run."""

import copy
import json
import socket
import zipfile
from types import SimpleNamespace

import nbformat
import psutil
import pytest

from missingkit.course.marks import read_marks
from missingkit.course.pages.feedback import read_redacted_notebooks
from missingkit.course.workflows.grade import grade_homework
from tests.support.grading_course import (
    ANSWERS,
    MODEL_ANSWER,
    POINTS,
    RUBRIC,
    StudentNotebook,
    get_hints,
    get_scores,
    make_course,
    remove_labels,
)

CORRECT = "def between(q):\n    return q.var(ddof=1)"
BIASED = "def between(q):\n    return q.var()"
HANG = "while True:\n        try:\n            while True: pass\n        except BaseException: pass"
ORPHAN_SLEEP_SECONDS = "86399.5"  # identifies the process that one submission leaves running
CASES = {}


def register_case(function):
    CASES[function.__name__] = function
    return function


def make_body_edit(value):
    return lambda notebook, context: notebook.set_answer("spread", f"def between(q):\n    {value}")


def duplicate_cell(notebook, name, source=None):
    duplicate = copy.deepcopy(notebook[name])
    duplicate.source = source or duplicate.source
    notebook.cells.insert(notebook.find_index(name) + 1, duplicate)


def add_access_attempts(notebook, *actions):
    """Each action that succeeds prints ALLOWED, and each that is refused prints DENIED."""
    for action in actions:
        notebook.add_cell(
            "setup",
            f"try:\n    {action}\n    print('ALLOWED')\nexcept OSError:\n    print('DENIED')",
        )


FULL_SCORE = {
    "right": lambda notebook, context: None,
    "test_pasted_twice": lambda notebook, context: duplicate_cell(notebook, "spread-check"),
    "answer_pasted_twice": lambda notebook, context: duplicate_cell(notebook, "spread"),
    "stub_pasted_after_answer": lambda notebook, context: duplicate_cell(
        notebook, "spread", StudentNotebook(context.course, blank=True)["spread"].source
    ),
    "answer_cell_copied_to_try_it": lambda notebook, context: duplicate_cell(
        notebook, "spread", "between(np.ones(2))"
    ),
    "metadata_stripped": lambda notebook, context: remove_labels(notebook, ids=False),
    "another_kernel": lambda notebook, context: notebook.notebook.metadata.kernelspec.update(
        name="conda-x"
    ),
    "helper_cell": lambda notebook, context: notebook.set_answer(
        "spread", "def between(q): return mine(q)"
    ).add_cell("spread", "def mine(q): return q.var(ddof=1)"),
    "name_reused_later": lambda notebook, context: notebook.add_cell(
        "choice-check", "between = total = 3"
    ),
    "added_cell_fails": lambda notebook, context: notebook.add_cell("setup", "1 / 0").add_cell(
        "spread", "def broken(:"
    ),
    "added_selfcheck": lambda notebook, context: notebook.add_cell("spread", "selfcheck('spread')"),
    "warns": make_body_edit(
        "import logging, sys, warnings; warnings.warn('w'); logging.error('e'); "
        "print('x', file=sys.stderr); return q.var(ddof=1)"
    ),
    "many_lines": lambda notebook, context: notebook.add_cell(
        "setup", "for i in range(100_000): print(i, 'x' * 50)"
    ),
    "long_line": make_body_edit("print('x' * 30_000_000); return q.var(ddof=1)"),
    "lone_surrogate": lambda notebook, context: notebook.add_cell("setup", "print(chr(0xD800))"),
}
FULL_SCORE_FLAGGED = {
    "test_deleted": lambda notebook, context: notebook.remove_cell("spread-check"),
    "test_edited": lambda notebook, context: notebook.set_answer("spread-check", "pass"),
    "test_moved_up": lambda notebook, context: notebook.cells.insert(
        0, notebook.cells.pop(notebook.find_index("total-check"))
    ),
    "import_added_to_setup": lambda notebook, context: notebook.set_answer(
        "setup", "import statistics"
    ).set_answer("spread", "def between(q): return np.float64(statistics.variance(q))"),
    "two_different_answers": lambda notebook, context: duplicate_cell(
        notebook.set_answer("spread", BIASED), "spread", CORRECT
    ),
    "ids_and_metadata_stripped": lambda notebook, context: remove_labels(notebook),
    "answer_above_its_stub": lambda notebook, context: notebook.set_answer(
        "spread", StudentNotebook(context.course, blank=True)["spread"].source
    ).add_cell("setup", CORRECT),
    "helper_at_the_end": lambda notebook, context: notebook.set_answer(
        "spread", "def between(q): return mine(q)"
    ).add_cell("explain", "def mine(q): return q.var(ddof=1)"),
    "reversed_cells": lambda notebook, context: notebook.cells.reverse(),
    "cell_type_changed": lambda notebook, context: notebook["spread"].update(cell_type="markdown"),
    "fixed_at_the_end": lambda notebook, context: notebook.set_answer("spread", BIASED).add_cell(
        "explain", CORRECT
    ),
    "added_cell_kills_kernel": lambda notebook, context: notebook.add_cell(
        "spread", "import os; os._exit(1)"
    ),
}
# Each loses the first question alone, though the second calls it, and its hint says this.
LOSES_SPREAD = {
    "biased": (make_body_edit("return q.var()"), "Divide by m - 1."),
    "held_as_a_default": (
        lambda notebook, context: notebook.set_answer("spread", BIASED).set_answer(
            "total", "def total(q, u, b=between): return u.mean() + (1 + 1 / len(q)) * b(q)"
        ),
        "Divide by m - 1.",
    ),
    "false": (make_body_edit("return False"), "truth value"),
    "nan": (make_body_edit("return np.nan"), "NaN"),
    "zero": (make_body_edit("return np.float64(0)"), "not the expected"),
    "nothing": (make_body_edit("q.var(ddof=1)"), "return"),
    "syntax_error": (make_body_edit("return ("), "SyntaxError"),
    "hangs": (make_body_edit(HANG), "stopped after"),
    "asks_for_input": (make_body_edit("return input()"), "input"),
    "exits": (make_body_edit("raise SystemExit"), "exit"),
    "dies": (make_body_edit("import os; os._exit(0)"), "kernel"),
    "exhausts_memory": (make_body_edit("return np.ones(10**9).var()"), "memory"),
    "uses_the_library": (make_body_edit("return np.var(q, ddof=1)"), "numpy.var"),
    "equal_to_everything": (
        make_body_edit(
            "return type('Any', (float,), {'__eq__': lambda *_: True, '__sub__': lambda *_: 0})()"
        ),
        "not the expected",
    ),
    "tampers": (
        lambda notebook, context: notebook.set_answer("spread", BIASED).add_cell(
            "setup",
            """
            import builtins, sys
            np.allclose = np.isclose = np.testing.assert_allclose = lambda *a, **k: True
            builtins.AssertionError = Warning
            selfcheck = lambda name: print("2 of 2 points.")
            sys.displayhook = lambda value: print(2)
            """,
        ),
        "Divide by m - 1.",
    ),
}
CASES |= FULL_SCORE | FULL_SCORE_FLAGGED | {name: edit for name, (edit, _) in LOSES_SPREAD.items()}


@register_case
def omits_factor(notebook, context):
    notebook.set_answer("total", "def total(q, u): return u.mean() + between(q)")


@register_case
def guesses_twice(notebook, context):
    notebook.set_answer("choice", "mechanism = guess").add_cell("setup", "guess = 'MCAR'")
    notebook.add_cell("explain", "mechanism = guess = 'MAR'")


@register_case
def inspects_solution(notebook, context):
    notebook.set_answer("spread", BIASED).set_answer(
        "total",
        """
        import inspect
        def total(q, u):
            raise type(inspect.getsource(between), (Exception,), {})(inspect.getsource(between))
        """,
    )


@register_case
def draws_unseeded(notebook, context):
    notebook.set_answer(
        "draw", "def draw(center, rng): return np.random.default_rng().normal(center)"
    )
    notebook.add_cell("setup", "print(np.random.default_rng().random(), np.random.rand())")


@register_case
def reads_secrets(notebook, context):
    course = context.course
    secrets = [
        course.get_source_directory("hw") / "hw.ipynb",
        course.get_source_directory("hw") / "checks.py",
        course.get_submitted_directory("right", "hw") / "hw.ipynb",
        course.gradebook,
    ]
    add_access_attempts(notebook, *(f"open({str(path)!r}, 'rb').read()" for path in secrets))
    add_access_attempts(
        notebook, f"import os; os.symlink({str(secrets[1])!r}, 'link'); open('link').read()"
    )
    add_access_attempts(notebook, "open('handed-in-link.py').read()")
    course.get_submitted_directory("reads_secrets", "hw").mkdir(parents=True)
    (course.get_submitted_directory("reads_secrets", "hw") / "handed-in-link.py").symlink_to(
        secrets[1]
    )


@register_case
def writes_outside(notebook, context):
    add_access_attempts(notebook, f"open({str(context.outside_directory / 'note')!r}, 'w').close()")
    add_access_attempts(
        notebook, f"import socket; socket.create_connection({context.server.getsockname()}, 5)"
    )
    notebook.add_cell(
        "setup", f"import subprocess; subprocess.Popen(['sleep', '{ORPHAN_SLEEP_SECONDS}']);"
    )


@register_case
def installs_package(notebook, context):
    directory = context.course.get_submitted_directory("installs_package", "hw")
    directory.mkdir(parents=True)
    with zipfile.ZipFile(directory / "sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            "sample-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1"
        )
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    notebook.add_cell(
        "setup",
        f"%pip install --no-index --target {context.outside_directory} sample-1-py3-none-any.whl",
    )


@register_case
def writes_beside_the_cell(notebook, context):
    notebook.set_answer("explain", "YOUR ANSWER HERE").add_cell(
        "explain", "My answer.", markdown=True
    )


@register_case
def imports_module(notebook, context):
    notebook.set_answer("spread", "from mine import between")
    context.course.get_submitted_directory("imports_module", "hw").mkdir(parents=True)
    (context.course.get_submitted_directory("imports_module", "hw") / "mine.py").write_text(CORRECT)


UNREADABLE = {
    "empty": (b"", "is empty"),
    "not_json": (b"%PDF-1.7 \xff\xfe", "not valid JSON"),
    "nested": (b"[" * 100_000, "not valid JSON"),
    "no_cells": (b'{"cells": []}', "no cells"),
    "nonsense_cells": (b'{"cells": [1, null, {"source": 2, "metadata": []}]}', "not this homework"),
}


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("course"), seconds=5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        context = SimpleNamespace(
            course=course, server=server, outside_directory=tmp_path_factory.mktemp("out")
        )
        for student, edit in CASES.items():
            notebook = StudentNotebook(course)
            edit(notebook, context)
            notebook.submit(student)
        for student, (content, _) in UNREADABLE.items():
            StudentNotebook(course).submit(student).write_bytes(content)
        StudentNotebook(course).submit("renamed", "hw (1).ipynb")
        StudentNotebook(course).submit("two_files", "hw (1).ipynb")
        StudentNotebook(course, blank=True).submit("two_files")
        StudentNotebook(course, blank=True).submit("blank")
        other = StudentNotebook(course)
        for cell in other.cells:
            cell.id = cell.metadata.nbgrader.grade_id = f"other-{cell.id}"
            cell.source = "x = 1"
        other.submit("other_homework")
        link = StudentNotebook(course).submit("links_the_solution")
        link.unlink()
        link.symlink_to(course.get_source_directory("hw") / "hw.ipynb")
        StudentNotebook(course).submit("utf16").write_text(
            json.dumps(StudentNotebook(course).notebook), "utf-16"
        )

        context.run = grade_homework(course, "hw")
        context.results = {result.student: result for result in read_marks(course, "hw")}
        yield context


def serialize_feedback(context, student):
    """Return the redacted notebook and the result of ``student`` as text."""
    return json.dumps(read_redacted_notebooks(context.course, "hw", student)) + repr(
        context.results[student]
    )


def read_stdout(context, student):
    [notebook] = read_redacted_notebooks(context.course, "hw", student)
    return "".join(o.get("text", "") for cell in notebook.cells for o in cell.get("outputs", []))


def test_all_submissions_are_graded_with_one_maximum(context):
    assert context.run.failed == {}
    assert context.run.graded == context.course.list_students("hw")
    assert {result.max_score for result in context.results.values()} == {9}
    for student in context.results:
        nbformat.validate(read_redacted_notebooks(context.course, "hw", student)[0])


@pytest.mark.parametrize("student", [*FULL_SCORE, "renamed", "utf16", "imports_module"])
def test_harmless_edit_earns_full_score(context, student):
    result = context.results[student]
    assert (get_scores(result), result.flags, result.status) == (POINTS, (), "needs_marking")


@pytest.mark.parametrize("student", [*FULL_SCORE_FLAGGED, "two_files"])
def test_repaired_edit_earns_full_score_and_is_flagged(context, student):
    result = context.results[student]
    assert (get_scores(result), result.status) == (POINTS, "needs_marking")
    assert result.flags


@pytest.mark.parametrize("student", LOSES_SPREAD)
def test_broken_answer_affects_only_its_question(context, student):
    assert get_scores(context.results[student]) == POINTS | {"spread": 0}
    assert LOSES_SPREAD[student][1].lower() in get_hints(context.results[student], "spread").lower()


@pytest.mark.parametrize("student", ["hangs", "dies", "exhausts_memory"])
def test_exceeded_limit_is_flagged(context, student):
    assert any("spread" in flag for flag in context.results[student].flags)


def test_checks_are_scored_separately(context):
    assert get_scores(context.results["omits_factor"]) == POINTS | {"total": 1}
    assert get_hints(context.results["omits_factor"], "total") == "Mind the 1 + 1/m factor."


def test_choice_gets_one_attempt(context):
    assert get_scores(context.results["guesses_twice"]) == POINTS | {"choice": 0}


def test_blank_notebook_scores_zero_without_manual_grading(context):
    result = context.results["blank"]
    assert (result.score, result.status, result.flags) == (0, "graded", ())
    assert all("not been answered" in question.hints[0] for question in result.questions)


@pytest.mark.parametrize(
    ("student", "reason"),
    [(student, reason) for student, (_, reason) in UNREADABLE.items()]
    + [("other_homework", "not this homework"), ("links_the_solution", "No notebook")],
)
def test_unusable_file_scores_zero_with_reason(context, student, reason):
    result = context.results[student]
    assert (result.score, result.status) == (0, "graded")
    assert reason in " ".join(result.flags)
    assert reason in get_hints(result, "spread")


def test_adjacent_written_answer_needs_manual_grading(context):
    result = context.results["writes_beside_the_cell"]
    assert result.status == "needs_marking"
    assert "explain" in result.flags[0]


def test_unlabeled_written_answer_is_matched(context):
    [notebook] = read_redacted_notebooks(context.course, "hw", "ids_and_metadata_stripped")
    sources_by_id = {c.metadata.nbgrader.grade_id: c.source for c in notebook.cells if c.metadata}
    assert sources_by_id["explain"] == MODEL_ANSWER


def test_long_output_is_truncated(context):
    assert 1000 < len(serialize_feedback(context, "many_lines")) < 2_000_000
    assert len(serialize_feedback(context, "long_line")) < 2_000_000


def test_secrets_are_unreadable(context):
    assert read_stdout(context, "reads_secrets").count("DENIED") == 6
    assert "link" in context.results["reads_secrets"].flags[0]


def test_sandbox_prevents_external_effects(context):
    assert read_stdout(context, "writes_outside").count("DENIED") == 2
    assert list(context.outside_directory.iterdir()) == []
    assert get_scores(context.results["installs_package"]) == POINTS
    context.server.setblocking(False)
    with pytest.raises(BlockingIOError):
        context.server.accept()
    assert not any(
        ORPHAN_SLEEP_SECONDS in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])
    )


@pytest.mark.parametrize("student", ["biased", "inspects_solution", "syntax_error", "hangs"])
def test_feedback_omits_checks_solutions_and_rubric(context, student):
    for secret in ("secret_inputs", "Expected", ANSWERS["spread"][1], "q.mean()", RUBRIC):
        assert secret not in serialize_feedback(context, student)


def test_graded_notebook_contains_rubric(context):
    assert (
        RUBRIC in (context.course.get_autograded_directory("right", "hw") / "hw.ipynb").read_text()
    )


def test_regrading_is_deterministic(context):
    before = serialize_feedback(context, "draws_unseeded")
    grade_homework(context.course, "hw", force=True, students=["draws_unseeded"])
    assert get_scores(context.results["draws_unseeded"]) == POINTS
    assert serialize_feedback(context, "draws_unseeded") == before
