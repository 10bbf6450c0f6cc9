"""The two-level model of one numeric, binary, ordered or unordered column.

Polya-Gamma weights (Polson, Scott and Windle 2013) turn a logistic regression into a weighted
linear one, so one Gibbs sampler serves every kind of column.
"""

import numpy as np
lazy from scipy import special
lazy from scipy.stats import truncnorm

from missingkit.imputation.glm import INTERCEPT_SD
from missingkit.imputation.matching import match_donors
from missingkit.imputation.multilevel.gibbs import TwoLevelDesign, TwoLevelRegression
from missingkit.imputation.plan import Step
from missingkit.imputation.target import NO_BOUNDS
from missingkit.imputation.task import take_per_chain

BURN_IN_STEPS = 25  # Gibbs steps in a model's first update
STEPS_PER_UPDATE = 4
POLYA_GAMMA_TERMS = 3


class ColumnModel:
    """A regression that is fitted to the rows in ``row_mask``, and resumed in each iteration."""

    def __init__(self, step: Step, design: TwoLevelDesign, row_mask: np.ndarray) -> None:
        self.step, self.target, self.row_mask = step, step.target, row_mask
        self.step_count = BURN_IN_STEPS
        self._initialize(design)

    def update(self, design: TwoLevelDesign, y: np.ndarray, rng: np.random.Generator) -> None:
        """Draw new parameters. ``y`` (chains or 1, rows) is ignored outside ``row_mask``."""
        self._run_steps(design, np.where(self.row_mask, y, self.target.observed[0]), rng)
        self.step_count = STEPS_PER_UPDATE

    def draw(
        self, rows: np.ndarray, log_odds_shift: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw values (chains, len(rows)) for the row indices ``rows``, which may repeat."""
        raise NotImplementedError

    def _initialize(self, design: TwoLevelDesign) -> None:
        raise NotImplementedError

    def _run_steps(self, design: TwoLevelDesign, y: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError


class GaussianWorkingModel(ColumnModel):
    """A model whose likelihood is that of ``response`` in a linear regression with ``weights``."""

    regression: TwoLevelRegression
    response: np.ndarray
    weights: np.ndarray


class NumericModel(GaussianWorkingModel):
    """A linear mixed model, with the residuals of ``"lrd"``, ``"pmm"`` or ``"norm"``."""

    def _initialize(self, design: TwoLevelDesign) -> None:
        self.regression = TwoLevelRegression(design, self.row_mask, has_scale=True)
        self.center, self.scale = self.target.observed.mean(), self.target.observed.std()
        self.weights = self.row_mask[None].astype(float)

    def _run_steps(self, design: TwoLevelDesign, y: np.ndarray, rng: np.random.Generator) -> None:
        self.y, self.response = y, (y - self.center) / self.scale
        products = design.reduce_rows(self.response, self.weights)
        for _ in range(self.step_count):
            self.regression.update(products, rng)
        self.means = self.center + self.scale * self.regression.predict(design)

    def draw(
        self, rows: np.ndarray, log_odds_shift: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        predicted, name = self.means.take(rows, axis=1), self.step.method.name
        sigma = self.scale * np.sqrt(self.regression.variance[:, 0])
        if name == "norm":
            if self.target.bounds == NO_BOUNDS:
                return predicted + sigma * rng.standard_normal(predicted.shape)
            low, high = ((bound - predicted) / sigma for bound in self.target.bounds)
            return predicted + sigma * truncnorm.ppf(rng.random(predicted.shape), low, high)
        fitted, y = (a.compress(self.row_mask, axis=1) for a in (self.means, self.y))
        donors = match_donors(fitted, predicted, self.step.donor_count, rng, weight_ties=False)
        donor_values = take_per_chain(y, donors)
        if name == "pmm":
            return donor_values
        residuals = y - fitted
        residuals -= residuals.mean(axis=1, keepdims=True)
        std = np.maximum(residuals.std(axis=1, keepdims=True), 1e-12 * self.scale)
        values = predicted + sigma / std * take_per_chain(residuals, donors)
        return self.target.project_to_support(values, donor_values, rng)


class OrderedModel(GaussianWorkingModel):
    """A continuation-ratio model: a logistic regression for passing each level once it is reached.

    The levels share the slopes and random effects. With two levels this is logistic regression.
    """

    def _initialize(self, design: TwoLevelDesign) -> None:
        self.regression = TwoLevelRegression(design, self.row_mask, has_scale=False)
        counts = np.unique_counts(self.target.observed).counts
        passed_counts = counts.sum() - counts.cumsum()[:-1]
        self.intercepts = np.log(passed_counts / counts[:-1])[None, :, None]
        self.eta = self.regression.predict(design)
        self.omega = _compute_polya_gamma_mean(self.intercepts + self.eta[:, None])

    def _run_steps(self, design: TwoLevelDesign, y: np.ndarray, rng: np.random.Generator) -> None:
        codes = np.searchsorted(self.target.levels, y)[:, None]
        stages = np.arange(len(self.target.levels) - 1)[:, None]
        is_reached = (codes >= stages) & self.row_mask
        kappa = is_reached * ((codes > stages) - 0.5)
        for _ in range(self.step_count):
            self._set_working_data(kappa, is_reached)
            self.regression.update(design.reduce_rows(self.response, self.weights), rng)
            self.eta = self.regression.predict(design)
            if len(stages) > 1:
                omega = self.omega * is_reached
                precision = omega.sum(axis=2, keepdims=True) + INTERCEPT_SD**-2
                total = np.sum(kappa - omega * self.eta[:, None], axis=2, keepdims=True)
                self.intercepts = rng.normal(total / precision, precision**-0.5)
            self.omega = draw_polya_gamma(self.intercepts + self.eta[:, None], rng)
        self._set_working_data(kappa, is_reached)

    def _set_working_data(self, kappa: np.ndarray, is_reached: np.ndarray) -> None:
        omega = self.omega * is_reached
        self.weights = omega.sum(axis=1)
        total = np.sum(kappa - omega * self.intercepts, axis=1)
        self.response = total / np.where(self.row_mask, self.weights, 1)

    def draw(
        self, rows: np.ndarray, log_odds_shift: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        passing = special.expit(self.intercepts + self.eta.take(rows, axis=1)[:, None])
        log_odds = special.logit(passing.cumprod(axis=1))  # of exceeding each level
        noise = rng.logistic(size=(len(passing), len(rows))) + log_odds_shift
        return self.target.levels[np.sum(log_odds + noise[:, None] > 0, axis=1)]


class UnorderedModel(ColumnModel):
    """Multinomial logistic regression, with independent random effects for every level.

    No level is a reference, so the order of the levels has no effect. Given the others, each
    level's parameters are those of a logistic regression with an offset (Holmes and Held 2006).
    """

    def _initialize(self, design: TwoLevelDesign) -> None:
        counts = np.unique_counts(self.target.observed).counts
        self.regressions = [TwoLevelRegression(design, self.row_mask, False) for _ in counts]
        self.eta = np.log(counts / counts.mean())[:, None, None] + np.zeros(design.x[:, 0].shape)

    def _run_steps(self, design: TwoLevelDesign, y: np.ndarray, rng: np.random.Generator) -> None:
        odds = np.exp(self.eta)
        for _ in range(self.step_count):
            for k, regression in enumerate(self.regressions):
                offset = np.log(odds[:k].sum(axis=0) + odds[k + 1 :].sum(axis=0))
                omega = draw_polya_gamma(self.eta[k] - offset, rng)
                response = offset + ((y == self.target.levels[k]) - 0.5) / omega
                regression.update(design.reduce_rows(response, omega * self.row_mask), rng)
                self.eta[k] = regression.predict(design).clip(-300, 300)
                odds[k] = np.exp(self.eta[k])

    def draw(
        self, rows: np.ndarray, log_odds_shift: np.ndarray | float, rng: np.random.Generator
    ) -> np.ndarray:
        eta = self.eta.take(rows, axis=2)
        return self.target.levels[np.argmax(eta + rng.gumbel(size=eta.shape), axis=0)]


MODELS: dict[str, type[ColumnModel]] = {
    "lrd": NumericModel,
    "pmm": NumericModel,
    "norm": NumericModel,
    "logistic": OrderedModel,
    "ordinal": OrderedModel,
    "multinomial": UnorderedModel,
}


def draw_polya_gamma(eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw from PG(1, ``eta``), an infinite weighted sum of exponential variables.

    The terms after the first few are replaced by their mean. That keeps the mean exact, and over
    99% of the variance for log odds up to 5 in absolute value.
    """
    omega, squares = _compute_polya_gamma_mean(eta), eta**2 / 2
    for k in range(POLYA_GAMMA_TERMS):
        omega += (rng.standard_exponential(eta.shape) - 1) / (
            2 * (np.pi * (k + 0.5)) ** 2 + squares
        )
    return omega


def _compute_polya_gamma_mean(eta: np.ndarray) -> np.ndarray:
    half = np.maximum(np.abs(eta) / 2, 1e-8)
    return np.tanh(half) / (4 * half)
