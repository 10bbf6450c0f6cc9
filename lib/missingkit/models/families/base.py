"""The interface of a response distribution and its link function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.models.newton import Objective

type Scale = np.ndarray | float
type Weights = np.ndarray | None  # one for each row; None is equivalent to ones
type LogLikelihood = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of y and eta, by row


class Sample(NamedTuple):
    """The inputs of one regression. Leading axes index the datasets, and broadcast."""

    X: np.ndarray  # (..., rows, terms); an intercept is the first term
    y: np.ndarray  # (..., rows)
    offset: Scale = 0.0
    weights: Weights = None


class Family(ABC):
    """The distribution of a response ``y`` given a linear predictor ``eta``.

    A parameter vector ``theta`` has the coefficients, then the auxiliary parameters, such as
    thresholds or a dispersion. ``eta`` has shape (..., rows), or (..., equations, rows) with
    ``has_equations``. ``scale`` has the auxiliary parameters on its last axis, or a linear model's
    error variance. Callers test the tags below, never ``name``.
    """

    name: str  # the value of the `family` argument
    description: str  # as in "logistic regression"
    support_description = "numbers"
    has_scale = False  # an error variance is estimated from the residuals
    is_linear = False  # least squares gives the maximum-likelihood coefficients
    is_binary = False  # the response is 0 or 1
    is_count = False  # the response is a nonnegative integer
    is_survival = False  # the response is Surv(time, event)
    is_log_odds = False  # the coefficients are log odds ratios
    has_levels = False  # the response is the code of a level: 0, 1, 2, ...
    is_ordered = False  # the order of those levels matters
    has_equations = False  # each level but the first has its own linear predictor
    absorbs_intercept = False  # thresholds or a baseline hazard replace the intercept

    levels: tuple[str, ...] = ()
    equation_count = 1
    auxiliary_terms: tuple[str, ...] = ()

    def bind_levels(self, levels: Sequence[object]) -> Family:
        """Return the family for a response with these levels. Only ``has_levels`` reads them."""
        return self

    def check_response(self, y: np.ndarray, response_name: str) -> None:
        """Raise ValueError if an observed value of ``y`` is outside the support."""
        invalid = y[~(self.is_in_support(y) | np.isnan(y))]
        if len(invalid):
            raise ValueError(
                f"A {self.name} outcome takes {self.support_description}, but {response_name} "
                f"has {format_items(np.unique(invalid), 3)}."
            )

    def name_parameters(self, terms: Sequence[str]) -> tuple[str, ...]:
        """Return the name of each element of ``theta``, given the design matrix's ``terms``."""
        return (*terms[self.absorbs_intercept :], *self.auxiliary_terms)

    def split_parameters(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients (..., equations, terms) and the auxiliary parameters.

        An absorbed intercept gets the coefficient 0.
        """
        count = theta.shape[-1] - len(self.auxiliary_terms)
        beta = theta[..., :count].reshape(*theta.shape[:-1], self.equation_count, -1)
        if self.absorbs_intercept:
            beta = np.concatenate([np.zeros((*beta.shape[:-1], 1)), beta], axis=-1)
        return beta, theta[..., count:]

    def compute_predictor(
        self, X: np.ndarray, theta: np.ndarray, offset: Scale = 0.0
    ) -> np.ndarray:
        """Return the linear predictor ``eta``."""
        eta = self.split_parameters(theta)[0] @ X.mT
        return eta if self.has_equations else eta[..., 0, :] + offset

    def compute_row_count(self, sample: Sample) -> int:
        """Return the sample size that the degrees of freedom are counted from."""
        if sample.weights is None:
            return int(sample.y.shape[-1])
        return int(np.count_nonzero(sample.weights, axis=-1).min())

    def linearize_model(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return the design and response of a least-squares fit that gives initial coefficients."""
        root = None if sample.weights is None else np.sqrt(sample.weights)[..., None]
        return apply_weights(sample.X, root), np.zeros(sample.y.shape)

    def initialize_parameters(self, beta: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the initial ``theta``, given that fit's coefficients ``beta``."""
        return beta[..., self.absorbs_intercept :]

    def compute_information(
        self, sample: Sample, theta: np.ndarray, observed: np.ndarray
    ) -> np.ndarray:
        """Return the information that standard errors use. ``observed`` is the objective's."""
        return observed

    def compute_total_log_likelihood(
        self, sample: Sample, theta: np.ndarray, variance: Scale
    ) -> np.ndarray:
        """Return each dataset's log likelihood. ``variance`` is a linear model's."""
        X, y, offset, weights = sample
        eta, auxiliary = self.compute_predictor(X, theta, offset), self.split_parameters(theta)[1]
        if self.has_scale and weights is not None:  # weights divide the variance
            rows = self.compute_log_likelihood(y, eta, variance / np.where(weights, weights, 1))
            return np.asarray(np.sum(rows * (weights > 0), axis=-1))
        rows = self.compute_log_likelihood(y, eta, variance if self.has_scale else auxiliary)
        return np.asarray(apply_weights(rows, weights).sum(axis=-1))

    def compute_log_likelihood(
        self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0
    ) -> np.ndarray:
        """Return each row's log likelihood. Override this if the kernel omits any term."""
        return self.compute_log_kernel(y, eta, scale)

    def build_row_likelihood(self, sample: Sample, theta: np.ndarray) -> LogLikelihood:
        """Return the log kernel at ``theta``, as a function of any rows' ``y`` and ``eta``."""
        return partial(self.compute_log_kernel, scale=self.split_parameters(theta)[1])

    @abstractmethod
    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        """Return the log likelihood, gradient and information as a function of ``theta``."""

    @abstractmethod
    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        """Return each row's unweighted gradient, with shape (..., parameters, rows)."""

    @abstractmethod
    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        """Return whether each value is a valid response."""

    @abstractmethod
    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        """Return the expected response; with ``has_levels``, probabilities (..., levels, rows)."""

    @abstractmethod
    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        """Return each row's log likelihood, without the terms that do not depend on ``eta``."""

    def draw_response(
        self, eta: np.ndarray, rng: np.random.Generator, scale: Scale = 1.0
    ) -> np.ndarray:
        """Return one random response, as a float, for each row of ``eta``."""
        raise NotImplementedError(f"A {self.name} outcome cannot be drawn.")


class LevelFamily(Family):
    """A family whose response is the code of one of ``levels``."""

    has_levels = is_log_odds = True

    def __init__(self, levels: Sequence[object] = ()) -> None:
        self.levels = tuple(map(str, levels))

    def bind_levels(self, levels: Sequence[object]) -> Family:
        return type(self)(levels)

    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        return np.isin(y, range(len(self.levels)))

    def check_response(self, y: np.ndarray, response_name: str) -> None:
        for code, level in enumerate(self.levels):
            if not (y == code).any(axis=-1).all():
                raise ValueError(
                    f"Level {level!r} of {response_name} has no row in at least one dataset. "
                    "Merge it with another level."
                )


def apply_weights(values: np.ndarray, weights: Weights) -> np.ndarray:
    """Return ``values * weights``, or ``values`` itself if there are no weights."""
    return values if weights is None else values * weights


def stack_blocks(upper: np.ndarray, cross: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Return the symmetric matrices [[upper, cross'], [cross, lower]]."""
    rows = np.concatenate([upper, cross.mT], axis=-1), np.concatenate([cross, lower], axis=-1)
    return np.concatenate(rows, axis=-2)
