"""Forward selection of products, powers and logarithms for one regression.

A term that is included without need costs a little precision, and one that is wrongly omitted
causes bias. So the tests are liberal, most of all among the strongest predictors.
"""

from itertools import product

import numpy as np
from scipy.special import stdtrit

from missingkit.imputation.form import Term
from missingkit.imputation.selection.pilot import Subsample
from missingkit.imputation.selection.proposals import TermProposer
from missingkit.models.families import Binomial
from missingkit.models.newton import maximize_objective

FALSE_SELECTION_RATE = 0.6  # divided among the columns, and then by a predictor's squared rank
FULL_RATE_ROW_COUNT = 200  # a smaller sample gets a proportionally smaller rate
MIN_PARTIAL_R_SQUARED = 0.004
MIN_DF_PER_TERM = 15
MAX_SELECTION_STEPS = 8
MAX_BLOCK_SIZE = 12  # the variables in a product of categorical columns


class WorkingRegression:
    """A linear or logistic regression, as the weighted least squares of its last Newton step."""

    def __init__(self, x: np.ndarray, y: np.ndarray, is_binary: bool) -> None:
        self.x, self.root_weights = x, np.ones(len(y))
        ridge = np.eye(x.shape[1]) * (0.1 if is_binary else 1e-8 * len(y))
        if is_binary:
            family = Binomial()
            result = maximize_objective(family.build_objective(x, y), np.zeros(x.shape[1]), ridge)
            self.fitted = x @ result.mode
            score, weights = family.compute_derivatives(y, self.fitted)
            self.root_weights = np.sqrt(weights + 1e-4)
            self.x, self.residuals = x * self.root_weights[:, None], score / self.root_weights
            self.beta, self.inverse, self.variance = (
                result.mode,
                np.linalg.inv(result.precision),
                1.0,
            )
            self.log_likelihood = float(family.compute_log_kernel(y, self.fitted).sum())
        else:
            self.inverse = np.linalg.inv(x.T @ x + ridge)
            self.beta = self.inverse @ ((y - y.mean()) @ x)
            self.beta[0] += y.mean()
            self.fitted = x @ self.beta
            self.residuals = y - self.fitted
            self.variance = float(np.mean(self.residuals**2)) + 1e-200
            self.log_likelihood = -len(y) * float(np.log(self.variance)) / 2
        self.z_scores = np.abs(self.beta) / np.sqrt(self.inverse.diagonal() * self.variance)

    def residualize(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted ``values`` (variables, rows) minus their regression on ``x``."""
        values = values * self.root_weights
        return values - values @ self.x @ self.inverse @ self.x.T


class TermSearch:
    """Selects ``terms`` for the regression of ``y`` on ``sample``.

    The evidence for a term comes only from the rows where its factors are observed, since the
    pilot imputations follow a linear model. ``gain`` is the increase in log likelihood.
    """

    def __init__(self, sample: Subsample, y: np.ndarray, is_binary: bool = False) -> None:
        self.pilot, self.variables = sample.pilot, sample.variables
        self.x, self.is_observed = sample.take(self.pilot.x), sample.take(self.pilot.is_observed)
        self.fit = WorkingRegression(self.x, y, is_binary)
        self.local_terms: list[Term] = []  # their variables are indices in x
        self.is_binary, null_likelihood = is_binary, self.fit.log_likelihood
        count = min(len(y), 4 * min(y.sum(), len(y) - y.sum())) if is_binary else len(y)
        self.rate = FALSE_SELECTION_RATE * min(1, count / FULL_RATE_ROW_COUNT)
        self.rate /= max(3, len(self.pilot.values))
        self.ranks = np.append(0, 1 + np.argsort(np.argsort(-self.fit.z_scores[1:])))
        self.proposer = TermProposer(sample, self.x * self.is_observed, self.ranks, self.rate)
        design = self.x
        for _ in range(MAX_SELECTION_STEPS):
            df, is_exact = count - self.x.shape[1], self.fit.variance < 1e-8 * y.var()
            if is_exact or df < MIN_DF_PER_TERM * (1 + len(self.local_terms)):
                break
            if not (block := self._select_block()):
                break
            self.local_terms += block
            design = np.vstack([design.T, self._evaluate_terms(block) / self.fit.root_weights]).T
            self.fit = WorkingRegression(design, y, is_binary)
        self.gain = self.fit.log_likelihood - null_likelihood
        self.terms = tuple(
            term._replace(variables=tuple(self.variables[list(term.variables)].tolist()))
            for term in self.local_terms
        )

    def _evaluate_terms(self, terms: list[Term]) -> np.ndarray:
        """Return the residualized terms, with zeros in the rows where a factor is missing."""
        values = self.fit.residualize(np.array([term.evaluate(self.x) for term in terms]))
        # Variable 0, the constant, is always observed. It pads each term to three factors.
        factors = [(*term.variables, 0, 0)[:3] for term in terms]
        return values * self.is_observed.T[factors].all(axis=1)

    def _select_block(self) -> list[Term]:
        """Return the significant term that fits best, with one copy for each level of a factor."""
        scores = self.fit.residuals * self.fit.root_weights
        candidates = self.proposer.propose_terms(scores, self.local_terms)
        if not candidates:
            return []
        values, residuals = self._evaluate_terms(list(candidates)), self.fit.residuals
        row_squares = values**2
        squares = row_squares.sum(axis=1, keepdims=True) + 1e-6 * len(residuals)
        slopes = (values @ residuals)[:, None] / squares
        gains = (slopes**2 * squares)[:, 0] / self.fit.variance
        # Wald tests with HC3 standard errors, so that neither unequal variances nor a single row
        # can select a term.
        errors = (residuals - slopes * values) / (1 - row_squares / squares)
        errors *= values
        variances = np.vecdot(errors, errors) / squares[:, 0] ** 2
        inflation = len(residuals) / (len(residuals) - self.fit.x.shape[1])
        z_squared = slopes[:, 0] ** 2 / (variances * inflation + 1e-300)
        # Satterthwaite's degrees of freedom
        df = 2 * squares[:, 0] ** 2 / (np.vecdot(row_squares, row_squares) + 1e-300)
        thresholds = stdtrit(df + 1, np.array(list(candidates.values())) / 2) ** 2
        min_gain = np.maximum(thresholds / 4, MIN_PARTIAL_R_SQUARED * len(residuals))
        is_significant = (z_squared > thresholds) & (gains > min_gain)
        for index in np.argsort(thresholds - gains):
            if is_significant[index] and (block := self._expand_levels(list(candidates)[index])):
                return block
        return []

    def _expand_levels(self, term: Term) -> list[Term]:
        """Return ``term`` for every level of its factors, and the pairs within a triple product."""
        labels = [self.pilot.labels[v] for v in self.variables]
        spans = [[i for i, x in enumerate(labels) if x == labels[v] and i] for v in term.variables]
        combinations = list(product(*spans))
        if len(combinations) > MAX_BLOCK_SIZE:
            combinations = [term.variables]
        if len(term.variables) == 3:
            combinations += [c[:i] + c[i + 1 :] for c in combinations for i in range(3)]
        block = dict.fromkeys(term._replace(variables=tuple(sorted(c))) for c in combinations)
        return [other for other in block if other not in self.local_terms]
