"""The candidate terms of each step of forward selection, and their significance levels."""

from itertools import product

import numpy as np
from scipy.special import ndtri

from missingkit.imputation.form import Form, Term
from missingkit.imputation.selection.pilot import Subsample

MAX_RANKED_VARIABLES = 30
MAX_TESTED_PRODUCTS = 8  # in each step, after screening
MAX_HIGHER_ORDER_RANK = 4


class TermProposer:
    """Screens the products of the variables of ``x``, which is 0 where they are missing.

    A term's significance level is ``rate`` divided by the squared rank of its weakest factor.
    """

    def __init__(self, sample: Subsample, x: np.ndarray, ranks: np.ndarray, rate: float) -> None:
        pilot, order = sample.pilot, np.argsort(ranks)[1 : 1 + MAX_RANKED_VARIABLES]
        self.rate, self.order, self.x = rate, order.tolist(), x.T[order]
        self.squares = self.x**2
        self.firsts, self.seconds = np.nonzero(np.tri(len(order), dtype=bool).T)
        self.pairs = order[[self.firsts, self.seconds]].T
        self.rates = rate / np.maximum(2, ranks[self.pairs[:, 1]]) ** 2
        self.thresholds = -ndtri(self.rates / 2)
        self.discrete_labels = {
            index: pilot.labels[variable]
            for index, variable in enumerate(sample.variables.tolist())
            if not pilot.is_continuous[variable]
        }
        logarithms = Form(tuple(pilot.log_terms)).restrict(sample.variables).terms
        self.logarithms = {x: rate / max(2, ranks[x.variables[0]]) ** 2 for x in logarithms}

    def propose_terms(self, residuals: np.ndarray, selected: list[Term]) -> dict[Term, float]:
        """Return the terms to test beside ``selected``, each with its significance level."""
        weighted = self.x * residuals
        scores = np.abs(weighted @ self.x.T) / np.sqrt(weighted**2 @ self.squares.T + 1e-300)
        margins = scores[self.firsts, self.seconds] - self.thresholds
        pairs = {
            self._create_product(*self.pairs[i].tolist()): self.rates[i]
            for i in np.argsort(-margins)[:MAX_TESTED_PRODUCTS].tolist()
        }
        triples = {
            self._create_product(*term.variables, variable): self.rate / 100
            for term, variable in product(selected[:3], self.order[:MAX_HIGHER_ORDER_RANK])
            if len(term.variables) == 2
        }
        candidates = [*pairs.items(), *self.logarithms.items(), *triples.items()]
        return {term: rate for term, rate in candidates if term and term not in selected}

    def _create_product(self, *variables: int) -> Term | None:
        """Return None if the product repeats a categorical column, which adds nothing."""
        labels = [self.discrete_labels[v] for v in variables if v in self.discrete_labels]
        return Term(tuple(sorted(variables))) if len(set(labels)) == len(labels) else None
