"""Loads a homework's sample answers, and compares their results with the expected ones."""

from collections.abc import Iterator
from pathlib import Path

from missingkit.course.checks import Right, Wrong
from missingkit.course.checks.judge import CheckResult
from missingkit.course.checks.questions import execute_source
from missingkit.course.errors import CourseError
from missingkit.course.homework.loading import Homework
from missingkit.course.messages import suggest_choice
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.workflows.validation.generators import make_generator_samples
from missingkit.course.workflows.validation.harness import HomeworkHarness, convert_to_python

SAMPLES_FILE = "checks_samples.py"  # a hidden name: it is neither released nor fingerprinted
MIN_HINT_RATE = 0.99  # the proportion of students' inputs on which a wrong answer gets its hint

type Sample = Right | Wrong


def load_samples(homework: Homework, source: Path) -> dict[str, list[Sample]]:
    """Return each question's samples: those listed in ``source``, then the solution's variants."""
    path, filename = source / SAMPLES_FILE, f"assignments/{homework.name}/{SAMPLES_FILE}"
    variables = execute_source(path.read_bytes(), filename) if path.is_file() else {"ANSWERS": {}}
    answers = variables.get("ANSWERS")
    if not isinstance(answers, dict) or not all(
        isinstance(samples, list) and all(isinstance(each, Right | Wrong) for each in samples)
        for samples in answers.values()
    ):
        raise CourseError(
            f"{filename} must define ANSWERS, a dict from question ids to lists of Right and Wrong."
        )
    for name in map(str, answers.keys() - homework.questions.keys()):
        advice = suggest_choice(name, homework.questions)
        raise CourseError(f"{filename} has samples for {name!r}, which is not a question.{advice}")
    skipped = variables.get("DRAWS_WITH_NO_EFFECT", {})
    cells = (cell for versions in homework.notebooks.values() for cell in versions.solved.cells)
    solutions = {get_grade_id(cell): cell.source for cell in cells}
    return {
        name: answers.get(name, [])
        + make_generator_samples(convert_to_python(solutions[name]), skipped.get(name, ()))
        for name in homework.questions
    }


def find_question_problems(
    harness: HomeworkHarness, question: str, samples: list[Sample], student_count: int
) -> Iterator[str]:
    """Yield a sentence for each unexpected result of the solution, a sample or a trivial answer."""
    for sample in [Right("the solution", harness.solutions[question]), *samples]:
        try:
            problem = _find_sample_problem(harness, question, sample, student_count)
        except CourseError as error:
            problem = f"cannot be judged. {error}"
        except Exception as error:
            problem = f"does not run. {type(error).__name__}: {error}"
        if problem:
            yield f"The {type(sample).__name__.lower()} answer {sample.name!r} {problem}"
    for kind, result in harness.check_trivial_answers(question).items():
        if result.score:
            yield f"A function that returns {kind} scores {result.score:g}."
        elif "check" in result.error_kinds:
            yield (
                f"A function that returns {kind} raises an exception in a check. "
                "Pass its result to `numbers` before computing with it."
            )


def _find_sample_problem(
    harness: HomeworkHarness, question: str, sample: Sample, student_count: int
) -> str:
    """Return the predicate of a sentence that describes the first problem, or ""."""

    def run_selfcheck() -> CheckResult:
        return harness.check_answer(question, sample.source, 1, visible=True)[0]

    def describe_failures(failures: list[CheckResult]) -> str:
        hints = " ".join(failures[0].hints)
        return f"for {len(failures)} of {student_count} students. Its hints: {hints}"

    results = harness.check_answer(question, sample.source, student_count)
    if isinstance(sample, Right):
        if failures := [result for result in results if not result.passed]:
            return f"fails {describe_failures(failures)}"
        result = run_selfcheck()
        return "" if result.passed else f"fails the self-check. {' '.join(result.hints)}"

    scores = sorted({result.score for result in results})
    if len(scores) > 1:
        return f"scores from {scores[0]:g} to {scores[-1]:g}, depending on the student's inputs."
    if results[0].passed or scores[0] == harness.homework.questions[question].points > 0:
        return "earns full points."
    failures = [r for r in results if not any(sample.hint in hint for hint in r.hints)]
    if student_count - len(failures) < MIN_HINT_RATE * student_count:
        return f"lacks the hint {sample.hint!r} {describe_failures(failures)}"
    return "passes the self-check." if sample.fails_self_check and run_selfcheck().passed else ""
