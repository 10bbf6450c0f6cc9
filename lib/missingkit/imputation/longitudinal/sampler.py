"""Posterior draws for repeated visits that are multivariate normal given complete predictors.

The model is one linear regression for each visit, on the predictors and the earlier visits. That is
equivalent to separate coefficients at each visit with an unstructured covariance. If values are
missing only after dropout, the regressions have independent posteriors, which are drawn exactly.
Intermittent gaps are filled by data augmentation, with one Markov chain for each imputation.

A row is ``w = [x, y]``. The parameters are a matrix T for each imputation, with shape (visits,
predictors + visits), such that ``T @ w`` is standard normal: row j is the residual of regression j
divided by its SD.
"""

import numpy as np

from missingkit.imputation.longitudinal.strategies import Strategy
from missingkit.missingness.patterns import group_by_pattern


class VisitSampler:
    """m chains over the predictors ``X`` and the standardized, incomplete visits ``Y``."""

    def __init__(self, X: np.ndarray, Y: np.ndarray, m: int, rng: np.random.Generator) -> None:
        self.m, self.rng = m, rng
        self.predictor_count, self.visit_count = X.shape[1], Y.shape[1]
        self.dropout_indices = find_dropout_indices(Y)
        is_followed = np.arange(self.visit_count) < self.dropout_indices[:, None]
        self.gap_mask = np.isnan(Y) & is_followed
        self.rows = np.column_stack([X, np.nan_to_num(Y)])
        has_gap = self.gap_mask.any(axis=1)
        self.gap_indices = np.flatnonzero(has_gap)
        self.gap_rows = np.repeat(self.rows[None, has_gap], m, axis=0)  # the state of the chains
        self.fixed_products = [
            compute_cross_products(self.rows[mask & ~has_gap, : self.predictor_count + j + 1])
            for j, mask in enumerate(is_followed.T)
        ]
        patterns, pattern_indices, _ = group_by_pattern(np.isnan(Y[has_gap]))
        self.gap_groups = [np.flatnonzero(pattern_indices == k) for k in range(len(patterns))]

    def draw_parameters(self) -> np.ndarray:
        """Draw T, under a prior that is flat in each regression's coefficients and log variance."""
        T = np.zeros((self.m, self.visit_count, self.rows.shape[1]))
        for j, fixed_products in enumerate(self.fixed_products):
            p = self.predictor_count + j
            is_followed = self.dropout_indices > j
            gap_rows = self.gap_rows[:, is_followed[self.gap_indices], : p + 1]
            L = np.linalg.cholesky(fixed_products + compute_cross_products(gap_rows))
            sigma = L[:, p, p, None] / np.sqrt(
                self.rng.chisquare(is_followed.sum() - p, (self.m, 1))
            )
            rotated = L[:, p, :p] + sigma * self.rng.standard_normal((self.m, p))
            beta = np.linalg.solve(L[:, :p, :p].mT, rotated[..., None])[..., 0]
            T[:, j, : p + 1] = np.column_stack([-beta, np.ones(self.m)]) / sigma
        return T

    def redraw_gaps(self, T: np.ndarray) -> None:
        """Draw each intermittent gap under MAR, given the visits before and after it."""
        for members in self.gap_groups:
            row_index = self.gap_indices[members[0]]
            gap_columns = self.predictor_count + np.flatnonzero(self.gap_mask[row_index])
            followed = T[:, : self.dropout_indices[row_index]]
            residuals = followed @ self.gap_rows[:, members].mT
            # Least squares on perturbed residuals is a draw from the conditional normal.
            perturbed = residuals + self.rng.standard_normal(residuals.shape)
            A = followed[..., gap_columns]
            step = np.linalg.solve(A.mT @ A, A.mT) @ perturbed
            self.gap_rows[:, members[:, None], gap_columns] -= step.mT

    def get_gap_values(self, visit_index: int) -> np.ndarray:
        """Return the current draws of one visit's gaps, with shape (m, gaps)."""
        is_gap = self.gap_mask[self.gap_indices, visit_index]
        return self.gap_rows[:, is_gap, self.predictor_count + visit_index]

    def complete_visits(self, T: np.ndarray, strategy: Strategy, group_span: slice) -> np.ndarray:
        """Draw the visits after dropout, and return all visits with shape (m, rows, visits).

        The predictors in ``group_span`` are the indicators of the groups other than the reference.
        """
        p = self.predictor_count
        Y = np.repeat(self.rows[None, :, p:], self.m, axis=0)
        Y[:, self.gap_indices] = self.gap_rows[..., p:]
        A = T[..., p:]
        coefficients = -np.linalg.solve(A, T[..., :p]).mT  # of the marginal mean of each visit
        for d in np.unique(self.dropout_indices[self.dropout_indices < self.visit_count]):
            indices = np.flatnonzero(self.dropout_indices == d)
            X = self.rows[indices, :p]
            effect = X[:, group_span] @ coefficients[:, group_span]
            mean = X @ coefficients - strategy.compute_lost_effect(effect, d)
            noise = self.rng.standard_normal((self.m, self.visit_count - d, len(indices)))
            carried = A[:, d:, :d] @ (Y[:, indices, :d] - mean[..., :d]).mT
            Y[:, indices, d:] = mean[..., d:] + np.linalg.solve(A[:, d:, d:], noise - carried).mT
        return Y


def find_dropout_indices(Y: np.ndarray) -> np.ndarray:
    """Return, for each row, the index of the visit after its last observed one."""
    return np.max(~np.isnan(Y) * np.arange(1, Y.shape[1] + 1), axis=1)


def compute_cross_products(rows: np.ndarray) -> np.ndarray:
    """Return the sums of products of the columns of ``rows``, over any leading axes."""
    return rows.mT @ rows
