import pytest
from IPython.core.compilerop import CachingCompiler

from missingkit.course.checks import Question, expect
from missingkit.course.checks.judge import judge
from missingkit.course.sandbox import LocalKernel


def judge_source(source, seconds=30):
    namespace, question = {}, Question("double", "Doubling", seconds=seconds)

    @question.check()
    def check_double(student, rng):
        expect(student.double(4), 8)

    exec(compile(source, CachingCompiler().cache(source), "exec"), namespace)
    kernel = LocalKernel(namespace)
    return judge(question, kernel, lambda: kernel, "sample", details=True)


def test_error_names_the_line_in_the_cell_and_not_in_a_library():
    source = "import statistics\n\ndef double(x):\n    y = x\n    return statistics.mean([])\n"

    assert judge_source(source).hints == (
        "Your code raised StatisticsError: mean requires at least one data point\n"
        "In your cell, at line 5, in double\n    return statistics.mean([])",
    )


@pytest.mark.parametrize("body", ["pass", "try: sum(range(99))\n        except Exception: pass"])
def test_endless_loop_is_a_timeout(body):
    result = judge_source(f"def double(x):\n    while True:\n        {body}\n", seconds=0.05)

    assert result.hints == ("Your code was stopped after 0.05 s. Does a loop never end?",)


def test_stan_explanation_keeps_its_final_advice():
    question = Question("model", "A model")

    @question.check()
    def check_model(student, rng):
        student.stan("program", {}).accepts({})

    program = "parameters { vector[2] x; vector[2] b; } model { x * b ~ normal(0, 1); }"
    kernel = LocalKernel({"program": program})
    (hint,) = judge(question, kernel, lambda: kernel, "sample").hints

    assert hint.endswith("incompatible type: vector, vector.")
