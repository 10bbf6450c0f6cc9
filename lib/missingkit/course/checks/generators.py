"""The test that a function takes all of its randomness from the generator that it is passed."""

import math
from typing import Any

from missingkit.course.checks.draws import FALSE_ALARM
from missingkit.course.checks.failure import Failure, require
from missingkit.course.checks.student import Function
from missingkit.course.checks.values import is_equal

MAX_GENERATOR_COUNT = math.ceil(-math.log2(FALSE_ALARM))
NOT_REPRODUCIBLE = (
    "Two calls with equal generators gave different results. Take every random draw from the "
    "`rng` argument, and none from `np.random`, `random` or another generator. In SciPy and "
    "pandas, pass `random_state=rng`."
)
NOT_RANDOM = (
    "Your result is the same whatever generator is passed. Take every random draw from the `rng` "
    "argument, and none from a fixed seed."
)


def expect_uses_rng(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Require a result that repeats for equal generators and differs between generators.

    The two calls with equal generators have different global random states. A correct answer
    fails only if 27 other generators all give the first result. That has a probability below
    1e-8 if no result has a probability above 1/2 on these arguments.

    Parameters
    ----------
    function : Function
        The student's function, such as ``student.draw``.
    *args, **kwargs
        Its arguments, which include the check's ``rng``.

    Returns
    -------
    object
        The result of the first call.

    Examples
    --------
    >>> import numpy as np
    >>> from missingkit.course.checks import expect_uses_rng
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> student = Student(LocalKernel({"draw": lambda n, rng: rng.normal(size=n)}))
    >>> expect_uses_rng(student.draw, 3, np.random.default_rng(1)).shape
    (3,)
    """
    rng_seed, global_seed = function.draw_seed(), function.draw_seed()
    result = function.call_with_seeds(rng_seed, global_seed, args, kwargs)
    repeated = function.call_with_seeds(rng_seed, function.draw_seed(), args, kwargs)
    require(is_equal(repeated, result), NOT_REPRODUCIBLE)
    for _ in range(MAX_GENERATOR_COUNT):
        other = function.call_with_seeds(function.draw_seed(), global_seed, args, kwargs)
        if not is_equal(other, result):
            return result
    raise Failure(NOT_RANDOM)
