"""``ImputationMethod``: the interface and the tags that every method has."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

import numpy as np

from missingkit.imputation.linear import fit_least_squares
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, Task
from missingkit.models.families import Family

type Method = type[ImputationMethod]
type LogLikelihood = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of y and eta, by row


class Support(IntEnum):
    """The values that a method can draw for a column of counts, from narrowest to widest."""

    OBSERVED = 0
    COUNTS = 1
    REAL = 2


class ImputationMethod:
    """A univariate imputation model. A subclass is a method, and an instance is a fitted one.

    A subclass estimates its parameters in ``__init__``, implements ``draw`` and sets the tags
    that differ from the defaults. All chains are processed at once, on the first array axis.

    Attributes
    ----------
    name, description : str
        The value of ``impute``'s ``method``, and a noun phrase for the methods paragraph.
    column_kinds : tuple of str
        The kinds of column that ``method=name`` applies to.
    optional_kinds : tuple of str
        Further kinds, which need ``method={column: name}``.
    options : tuple of str
        The method-specific arguments of ``impute`` that it reads.
    support : Support
        The values that it can draw.
    family : Family or None
        The analysis family whose outcome model it supplies, through ``draw_likelihood``.
    likelihood_remark : str or None
        A sentence for the methods paragraph, if that model extends the family's.
    is_least_squares, uses_predictors, has_slopes_per_level : bool
        The form of its regression.
    is_log_odds : bool
        Whether it models the log odds of levels, which is then the scale of ``delta``.
    is_random, is_proper : bool
        Whether draws include noise, and whether they also include parameter uncertainty.
    is_thread_safe : bool
        Whether several batches of chains can use it concurrently.
    """

    name: str
    description: str
    column_kinds: tuple[str, ...] = ("numeric",)
    optional_kinds: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    support = Support.REAL
    family: Family | None = None
    likelihood_remark: str | None = None
    is_least_squares = has_slopes_per_level = is_log_odds = False
    uses_predictors = is_random = is_proper = is_thread_safe = True

    def __init__(self, task: Task) -> None:
        self.task = task

    @classmethod
    def fit(cls, task: Task) -> ImputationMethod:
        """Return the method fitted to the observed rows of ``task``."""
        return ExpandedFit(cls, task) if task.form.terms else cls(task)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw values (chains, rows) at the predictors ``x`` (chains or 1, rows, predictors)."""
        raise NotImplementedError

    def draw_likelihood(self, rng: np.random.Generator) -> tuple[np.ndarray, LogLikelihood]:
        """Draw coefficients, and return them with the log likelihood of the same draw."""
        raise NotImplementedError

    def draw_log_density(
        self, y: np.ndarray, x: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw the parameters, and return the log density of ``y`` at ``x``, up to a constant."""
        raise NotImplementedError

    def get_shape(self, x: np.ndarray) -> tuple[int, int]:
        """Return the shape of the draws at ``x``."""
        return self.task.chain_count, x.shape[1]

    @classmethod
    def find_incompatibility(cls, target: Target) -> str | None:
        """Return a reason, other than its kind, why the method cannot impute ``target``."""
        return None

    @classmethod
    def find_warning(cls, target: Target) -> str | None:
        """Return a warning about applying the method to ``target``."""
        return None

    @classmethod
    def count_donors(cls, donor_count: int, row_count: int, coefficient_count: int) -> int:
        """Return the size of the donor pool when ``donor_count`` is requested."""
        return min(donor_count, row_count)


class ExpandedFit(ImputationMethod):
    """A method fitted to the predictors and to the terms that ``task.form`` computes from them."""

    def __init__(self, method: Method, task: Task) -> None:
        super().__init__(task)
        predictors = Predictors(task.form.append_terms(task.predictors.to_array()))
        self.inner = method(replace(task, predictors=predictors))

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.inner.draw(self.task.form.append_terms(x), rng)

    def draw_log_density(
        self, y: np.ndarray, x: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self.inner.draw_log_density(y, self.task.form.append_terms(x), rng)


class SeparateFits(ImputationMethod):
    """A method fitted to one chain at a time."""

    def __init__(self, method: Method, task: Task) -> None:
        super().__init__(task)
        self.fits = [
            method.fit(Task(task.target, 1, y, Predictors(x), {}, task.donor_count, 0, task.form))
            for y, x in zip(task.y[:, None], task.predictors.to_array()[:, None], strict=True)
        ]

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.concatenate([fit.draw(x[[i]], rng) for i, fit in enumerate(self.fits)])


class LeastSquaresMethod(ImputationMethod):
    """A method that starts from one least-squares fit to the observed rows."""

    is_least_squares = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.regression = fit_least_squares(task.predictors, task.y)


class LevelMethod(ImputationMethod):
    """A method that models the log odds of the observed levels."""

    column_kinds: tuple[str, ...] = ("binary", "ordered", "unordered")
    optional_kinds = ("numeric",)
    support = Support.OBSERVED
    is_log_odds = True
