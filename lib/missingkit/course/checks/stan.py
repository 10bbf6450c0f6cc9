"""Checks of a Stan program, based on what it computes and never on its text."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from missingkit.course.checks.failure import Failure, Mistakes, require
from missingkit.course.checks.values import Tolerance, expect

type Point = dict[str, Any]

FINITE_DIFFERENCE_TOLERANCE = Tolerance(
    relative=1e-8, absolute=1e-5, reason="the Jacobian is taken out by finite differences"
)


class StanProgram:
    """A student's Stan program, bound to data. `Student.stan` creates one.

    Attributes
    ----------
    parameters : dict of str to int
        The number of values in each parameter.

    Examples
    --------
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
    >>> program = Student(LocalKernel({"code": code})).stan("code", {})
    >>> program.parameters
    {'rate': 1}
    """

    def __init__(self, call_runner: Callable[..., Any], seed: int) -> None:
        self._call_runner = call_runner
        self._seed = seed
        self.parameters: dict[str, int] = call_runner("count_parameters")

    def accepts(self, point: Point) -> bool:
        """Test whether a point is within the declared bounds and has a finite density.

        Parameters
        ----------
        point : dict
            The value of each parameter, by name.

        Returns
        -------
        bool
            True if Stan can evaluate the point.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
        >>> program = Student(LocalKernel({"code": code})).stan("code", {})
        >>> program.accepts({"rate": 2.0}), program.accepts({"rate": -2.0})
        (True, False)
        """
        return self._call_runner("has_finite_density", point)

    def check_bounds(self, points: Sequence[Point]) -> list[bool]:
        """Test whether points satisfy the declarations, without evaluating the density.

        Parameters
        ----------
        points : sequence of dict
            Each has the value of every parameter, by name.

        Returns
        -------
        list of bool
            One for each point.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
        >>> program = Student(LocalKernel({"code": code})).stan("code", {})
        >>> program.check_bounds([{"rate": 2.0}, {"rate": -2.0}])
        [True, False]
        """
        return self._call_runner("check_bounds", list(points))

    def log_density(self, points: Sequence[Point]) -> np.ndarray:
        """Evaluate the log posterior density, up to a constant and with no Jacobian.

        Parameters
        ----------
        points : sequence of dict
            Each has the value of every parameter, by name.

        Returns
        -------
        numpy.ndarray
            One value for each point.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
        >>> program = Student(LocalKernel({"code": code})).stan("code", {})
        >>> first, second = program.log_density([{"rate": 1.0}, {"rate": 3.0}])
        >>> print(round(first - second, 4))
        2.0
        """
        _require_sizes(self, points[0])
        return self._call_runner("compute_log_density", list(points))

    def sample(self, chains: int = 2, warmup: int = 300, draws: int = 500) -> dict[str, np.ndarray]:
        """Sample from the posterior.

        Parameters
        ----------
        chains : int, default 2
            The number of Markov chains.
        warmup : int, default 300
            Warm-up iterations in each chain.
        draws : int, default 500
            Retained draws in each chain.

        Returns
        -------
        dict of str to numpy.ndarray
            The draws of each variable, with the chains concatenated. They are autocorrelated.

        Examples
        --------
        >>> from missingkit.course.checks.student import Student
        >>> from missingkit.course.sandbox import LocalKernel
        >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
        >>> program = Student(LocalKernel({"code": code})).stan("code", {})
        >>> program.sample(chains=2, warmup=50, draws=20)["rate"].shape
        (40,)
        """
        options = {"chains": chains, "warmup": warmup, "samples": draws, "seed": self._seed}
        return self._call_runner("sample_posterior", **options)


def expect_parameters(
    program: StanProgram,
    point: Point,
    positive: Collection[str] = (),
    hint: str = "Stan could not evaluate your log density. The vectors in one statement must have "
    "the same length, and no argument may be outside its distribution's domain.",
) -> None:
    """Require exactly the parameters of ``point``, no extra bounds, and a finite density.

    Parameters
    ----------
    program : StanProgram
        The result of ``student.stan(name, data)``.
    point : dict
        A valid value of each parameter, by name.
    positive : collection of str, optional
        The parameters that may have a lower bound of 0. Any other bound is a failure.
    hint : str, optional
        The message for the student if the density at ``point`` is not finite.

    Raises
    ------
    Failure
        If a parameter is missing, extra, of another size or wrongly bounded.

    Examples
    --------
    >>> from missingkit.course.checks import expect_parameters
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
    >>> program = Student(LocalKernel({"code": code})).stan("code", {})
    >>> expect_parameters(program, {"rate": 1.0}, positive=["rate"])
    """
    _require_sizes(program, point)
    extremes = [
        {
            name: np.full(np.shape(value), positive_value if name in positive else real_value)
            for name, value in point.items()
        }
        for positive_value, real_value in [(0.01, -1000.0), (1000.0, 1000.0)]
    ]
    is_unbounded = all(program.check_bounds(extremes))
    require(is_unbounded, "Declare no parameter or bound that was not asked for.")
    require(program.accepts(point), hint)


def expect_positive(program: StanProgram, point: Point, names: Sequence[str]) -> None:
    """Require a lower bound of 0 on some parameters.

    Parameters
    ----------
    program : StanProgram
        The result of ``student.stan(name, data)``.
    point : dict
        A value of each parameter that is within the bounds, by name.
    names : sequence of str
        The parameters that must be declared positive.

    Raises
    ------
    Failure
        If one of ``names`` accepts a negative value.

    Examples
    --------
    >>> from missingkit.course.checks import expect_positive
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
    >>> program = Student(LocalKernel({"code": code})).stan("code", {})
    >>> expect_positive(program, {"rate": 1.0}, ["rate"])
    """
    outside = [point | {name: np.full(np.shape(point[name]), -1e-6)} for name in names]
    for name, is_accepted in zip(names, program.check_bounds(outside), strict=True):
        require(not is_accepted, f"`{name}` must be positive. Declare it with <lower=0>.")


def _require_sizes(program: StanProgram, point: Point) -> None:
    for name, value in point.items():
        hint = f"Your program should have a parameter `{name}`, of the size that was asked for."
        require(program.parameters.get(name, 0) == np.size(value), hint)


def expect_log_density(
    program: StanProgram,
    points: Sequence[Point],
    reference: Callable[..., float],
    hint: str = "Your program's log density is not that of the model in the question.",
    mistakes: Mistakes = None,
    tolerance: Tolerance = FINITE_DIFFERENCE_TOLERANCE,
) -> None:
    """Require that a program has a given log density, up to a constant.

    Parameters
    ----------
    program : StanProgram
        The result of ``student.stan(name, data)``.
    points : sequence of dict
        At least two points, each with the value of every parameter.
    reference : callable
        ``reference(**point)`` is the expected log density, with no Jacobian.
    hint : str, optional
        The message for the student if the check fails.
    mistakes : mapping, optional
        Maps the hint for each known mistake to the log density function that it gives.
    tolerance : Tolerance, optional
        For the differences between points. The default allows for a numerical Jacobian.

    Raises
    ------
    Failure
        If the differences between points are not those of ``reference``.

    Examples
    --------
    >>> from missingkit.course.checks import expect_log_density
    >>> from missingkit.course.checks.student import Student
    >>> from missingkit.course.sandbox import LocalKernel
    >>> code = "parameters { real<lower=0> rate; } model { rate ~ exponential(1); }"
    >>> program = Student(LocalKernel({"code": code})).stan("code", {})
    >>> expect_log_density(program, [{"rate": 1.0}, {"rate": 3.0}], lambda rate: -rate)
    """
    if len(points) < 2:
        raise ValueError(f"`points` needs 2 or more, to cancel the constant. Got {len(points)}.")

    def compute_differences(density: Callable[..., float]) -> np.ndarray:
        return np.diff([density(**point) for point in points])

    got = np.diff(program.log_density(points))
    differences = {text: compute_differences(density) for text, density in (mistakes or {}).items()}
    try:
        expect(got, compute_differences(reference), hint, differences, tolerance)
    except Failure as failure:
        raise Failure(failure.hint) from None  # the differences would mean nothing to a student
