"""The language of a homework's ``checks.py`` and ``selfchecks.py``.

See docs/writing-questions.md for a worked example. Each ``expect`` function returns None if the
answer passes, and raises `Failure` otherwise.
"""

from missingkit.course.checks.choices import expect_choice, expect_option
from missingkit.course.checks.dependence import (
    expect_independent,
    expect_independent_calls,
    expect_independent_draws,
    expect_joint_distribution,
)
from missingkit.course.checks.draws import (
    expect_distribution,
    expect_mean,
    expect_share,
    expect_variance,
)
from missingkit.course.checks.failure import Failure, require
from missingkit.course.checks.generators import expect_uses_rng
from missingkit.course.checks.questions import Question, load_questions
from missingkit.course.checks.samples import Right, Wrong, mutate_answer
from missingkit.course.checks.stan import expect_log_density, expect_parameters, expect_positive
from missingkit.course.checks.values import ROUNDING, Tolerance, expect, numbers

__all__ = [
    "ROUNDING",
    "Failure",
    "Question",
    "Right",
    "Tolerance",
    "Wrong",
    "expect",
    "expect_choice",
    "expect_distribution",
    "expect_independent",
    "expect_independent_calls",
    "expect_independent_draws",
    "expect_joint_distribution",
    "expect_log_density",
    "expect_mean",
    "expect_option",
    "expect_parameters",
    "expect_positive",
    "expect_share",
    "expect_uses_rng",
    "expect_variance",
    "load_questions",
    "mutate_answer",
    "numbers",
    "require",
]
