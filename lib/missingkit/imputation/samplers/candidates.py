"""Select each missing value from several candidates, in proportion to their weights."""

import numpy as np

MIN_CANDIDATES = 12  # for one missing value, including its current value
MAX_CANDIDATES_FACTOR = 4  # the worst fitted of n missing values gets this multiple of n


class Candidates:
    """The layout of a flat array that holds the candidates of all missing values.

    ``groups`` has the missing value that each candidate belongs to. ``starts`` has the index of
    each group's first candidate, which is the current value.
    """

    def __init__(self, counts: np.ndarray) -> None:
        self.groups = np.repeat(np.arange(len(counts)), counts)
        self.starts = counts.cumsum() - counts

    def sample_indices(self, log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the index (chains, missing values) of one candidate in each group."""
        score = log_weights - np.log(rng.standard_exponential(log_weights.shape))  # Gumbel-max
        is_best = score == np.maximum.reduceat(score, self.starts, axis=1)[:, self.groups]
        indices = np.where(is_best, np.arange(len(self.groups)), len(self.groups))
        return np.minimum.reduceat(indices, self.starts, axis=1)

    def reallocate_counts(self, log_weights: np.ndarray) -> Candidates:
        """Return a layout with more candidates for the groups whose proposals fitted worst.

        An extreme outcome needs a value far in the tail, and such rows have the most leverage.
        The worst of n groups needs about the 1/n quantile, the next the 2/n quantile, and so on.
        """
        proposed = log_weights.copy()
        proposed[:, self.starts] = -np.inf
        best = np.maximum.reduceat(proposed, self.starts, axis=1).mean(axis=0)
        rank = 1 + best.argsort(kind="stable").argsort()
        return Candidates(np.maximum(MIN_CANDIDATES, MAX_CANDIDATES_FACTOR * len(best) // rank))
