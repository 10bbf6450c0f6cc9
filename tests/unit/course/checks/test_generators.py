"""A function must take all of its randomness from the generator that it is passed."""

import random

import numpy as np
import pytest
from scipy import stats

from missingkit.course.checks import Question, expect_uses_rng
from missingkit.course.checks.generators import NOT_RANDOM, NOT_REPRODUCIBLE
from missingkit.course.checks.judge import judge
from missingkit.course.sandbox import LocalKernel

NOTEBOOK_RNG = np.random.default_rng(1)
question = Question("draw", "A draw")


@question.check(points=1)
def check_generator(student, rng):
    expect_uses_rng(student.draw, 3, rng=rng)


@pytest.mark.parametrize(
    ("function", "expected_hints"),
    [
        (lambda n, rng: rng.normal(size=n), ()),
        (lambda n, rng: rng.random() < 0.5, ()),
        (lambda n, rng: {"x": rng.normal(size=n), "y": (np.nan, "text")}, ()),
        (lambda n, rng: [child.normal() for child in rng.spawn(n)], ()),
        (lambda n, rng: stats.norm.rvs(size=n, random_state=rng), ()),
        (lambda n, rng: random.Random(int(rng.integers(1000))).random(), ()),
        (lambda n, rng: np.random.default_rng(42).normal(size=n), (NOT_RANDOM,)),
        (lambda n, rng: np.random.default_rng().normal(size=n), (NOT_REPRODUCIBLE,)),
        (lambda n, rng: rng.normal() + stats.norm.rvs(size=n), (NOT_REPRODUCIBLE,)),
        (lambda n, rng: random.random(), (NOT_REPRODUCIBLE,)),
        (lambda n, rng: NOTEBOOK_RNG.normal(size=n), (NOT_REPRODUCIBLE,)),
    ],
)
def test_expect_uses_rng_agrees_across_students(function, expected_hints):
    kernel = LocalKernel({"draw": function})
    hints = {judge(question, kernel, lambda: kernel, str(index)).hints for index in range(10)}
    assert hints == {expected_hints}
