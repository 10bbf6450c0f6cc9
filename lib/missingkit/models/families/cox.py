"""Cox's proportional hazards model, with Efron's approximation for tied event times."""

import numpy as np

from missingkit.models.families.base import (
    Family,
    LogLikelihood,
    Sample,
    Scale,
    Weights,
    apply_weights,
)
from missingkit.models.newton import Objective

MAX_LOG_HAZARD = 300


class Cox(Family):
    """The response is a structured array with the fields ``time`` and ``event``.

    The partial likelihood couples the rows, so all datasets of one call must share the response
    and the weights.
    """

    name = "cox"
    description = "Cox proportional hazards"
    support_description = "nonnegative times, and events coded 0 and 1"
    is_survival = absorbs_intercept = True

    def is_in_support(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y["time"] >= 0) & np.isin(y["event"], [0, 1]))

    def check_response(self, y: np.ndarray, response_name: str) -> None:
        if len(invalid := y[~self.is_in_support(y)]):
            raise ValueError(
                f"A {self.name} outcome takes {self.support_description}, but {response_name} has "
                f"time {invalid[0]['time']:g} with event {invalid[0]['event']:g}. For another "
                "coding, write a comparison, as in Surv(time, status == 2)."
            )
        if not y["event"].any():
            raise ValueError(f"The outcome {response_name} has no event.")

    def compute_row_count(self, sample: Sample) -> int:
        """Count the events, which carry the information."""
        return int(np.count_nonzero(apply_weights(sample.y["event"], sample.weights)))

    def compute_mean(self, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        """Return the hazard relative to that at ``eta = 0``."""
        return np.exp(eta.clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))

    def compute_log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Scale = 1.0) -> np.ndarray:
        """``scale`` is the cumulative baseline hazard at each row's time."""
        return y["event"] * eta - scale * self.compute_mean(eta)

    def build_row_likelihood(self, sample: Sample, theta: np.ndarray) -> LogLikelihood:
        """Fix the baseline hazard at its estimate given ``theta`` (Bartlett and others, 2015)."""
        risk_sets = _RiskSets(sample.y, sample.weights)
        risk = self.compute_mean(self.compute_predictor(sample.X, theta, sample.offset))
        increments = risk_sets.event_weights / risk_sets.sum_at_risk(risk)
        hazard = _accumulate(increments)

        def compute_row_likelihood(y: np.ndarray, eta: np.ndarray) -> np.ndarray:
            indices = np.searchsorted(risk_sets.event_times, y["time"], side="right")
            return self.compute_log_kernel(y, eta, hazard.take(indices, axis=-1))

        return compute_row_likelihood

    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        risk_sets, slopes = _RiskSets(y, weights), X[..., 1:]
        event_weights, events = risk_sets.event_weights, apply_weights(risk_sets.is_event, weights)

        def evaluate_objective(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            eta = self.compute_predictor(X, theta, offset)
            eta = eta - eta.mean(axis=-1, keepdims=True)
            risk = self.compute_mean(eta)
            total, means = risk_sets.compute_means(risk, slopes)
            expected = apply_weights(risk * risk_sets.sum_by_row(event_weights / total), weights)
            information = (slopes.mT * expected[..., None, :]) @ slopes
            information -= (means * event_weights) @ means.mT
            value = np.vecdot(eta.clip(max=MAX_LOG_HAZARD), events) - np.log(total) @ event_weights
            return value, np.vecmat(events - expected, slopes), information

        return evaluate_objective

    def compute_total_log_likelihood(
        self, sample: Sample, theta: np.ndarray, variance: Scale
    ) -> np.ndarray:
        return self.build_objective(*sample)(theta)[0]

    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        X, y, offset, weights = sample
        risk_sets, slopes = _RiskSets(y, weights), X[..., 1:]
        eta = self.compute_predictor(X, theta, offset)
        risk = self.compute_mean(eta - eta.mean(axis=-1, keepdims=True))
        total, means = risk_sets.compute_means(risk, slopes)
        increments = (risk_sets.event_weights / total)[..., None, :]
        expected = slopes.mT * risk_sets.sum_by_row(increments)
        scores = risk[..., None, :] * (risk_sets.sum_by_row(increments * means) - expected)
        rows = risk_sets.event_rows
        scores[..., rows] += slopes.mT[..., rows] - risk_sets.sum_ties(means) / risk_sets.tie_counts
        return np.asarray(scores)


class _RiskSets:
    """Sums over the rows that are at risk at each event. Events are in order of time.

    Efron's approximation removes the proportion j / d of d tied events from the j-th one's set.
    """

    def __init__(self, y: np.ndarray, weights: Weights) -> None:
        time, self.weights = y["time"].ravel(), weights
        row_weights = np.ones(len(time)) if weights is None else weights
        self.is_event = y["event"].ravel() * (row_weights > 0)
        order = np.argsort(time, kind="stable")
        self.descending_rows, self.event_rows = order[::-1], order[self.is_event[order] > 0]
        times = self.event_times = time[self.event_rows]
        self.last_at_risk = len(time) - 1 - np.searchsorted(time[order], times)
        self.past_event_counts = np.searchsorted(times, time, side="right")
        _, self.tie_starts, self.tie_indices, counts = np.unique(times, True, True, True)
        self.tie_counts = counts[self.tie_indices]
        ranks = np.arange(len(times)) - self.tie_starts[self.tie_indices]
        self.removed, self.has_ties = ranks / self.tie_counts, len(counts) < len(times)
        self.event_weights = self.sum_ties(row_weights[self.event_rows]) / self.tie_counts

    def sum_ties(self, values: np.ndarray) -> np.ndarray:
        """Sum ``values`` (..., events) over the events at each event's time."""
        return np.add.reduceat(values, self.tie_starts, axis=-1).take(self.tie_indices, axis=-1)

    def sum_at_risk(self, values: np.ndarray) -> np.ndarray:
        """Map ``values`` (..., rows) to their weighted sum in each risk set (..., events)."""
        values = apply_weights(values, self.weights)
        totals = values.take(self.descending_rows, axis=-1).cumsum(axis=-1)
        totals = totals.take(self.last_at_risk, axis=-1)
        if self.has_ties:
            totals -= self.removed * self.sum_ties(values.take(self.event_rows, axis=-1))
        return totals

    def sum_by_row(self, values: np.ndarray) -> np.ndarray:
        """Map ``values`` (..., events) to their sum over the risk sets of each row (..., rows)."""
        totals = _accumulate(values).take(self.past_event_counts, axis=-1)
        if self.has_ties:
            totals[..., self.event_rows] -= self.sum_ties(self.removed * values)
        return totals

    def compute_means(self, risk: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each set's total ``risk``, and its risk-weighted means (..., terms, events)."""
        total = self.sum_at_risk(risk)
        return total, self.sum_at_risk(X.mT * risk[..., None, :]) / total[..., None, :]


def _accumulate(values: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(values, axis=-1, include_initial=True)
