"""One column to impute: its observed values, and the support inferred from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from missingkit.data.columns import Column

NO_BOUNDS = (-np.inf, np.inf)
MIN_BINDING_PROPORTION = 0.1


@dataclass(eq=False)
class Target:
    """An incomplete column, with the user's settings for it."""

    column: Column
    is_observed: np.ndarray
    observed: np.ndarray  # the encoded observed values
    bounds: tuple[float, float] = NO_BOUNDS
    has_explicit_bounds: bool = False
    delta: np.ndarray | None = None  # one shift for each missing value
    predictions: np.ndarray | None = None  # the latest means, before projection to the support

    @cached_property
    def missing_indices(self) -> np.ndarray:
        return np.flatnonzero(~self.is_observed)

    @cached_property
    def levels(self) -> np.ndarray:
        """The distinct observed values, sorted."""
        return np.unique(self.observed)

    @cached_property
    def is_two_valued(self) -> bool:
        """Whether exactly two distinct values were observed, however they are coded."""
        low, high = self.observed.min(), self.observed.max()
        return bool(low < high and np.all((self.observed == low) | (self.observed == high)))

    @cached_property
    def is_integer_valued(self) -> bool:
        return bool(np.all(self.observed == np.rint(self.observed)))

    @cached_property
    def grid_step(self) -> float:
        """The spacing of the values, such as 1 for a count or 0.1 for a weight; 0 if none."""
        differences, value_range = np.diff(self.levels), np.ptp(self.levels)
        remainders = differences
        while len(remainders) and (step := remainders.min()) > value_range / 1e5:  # Euclid's GCD
            remainders = np.abs(differences - step * np.rint(differences / step))
            remainders = remainders[remainders > 1e-3 * step]
            if not len(remainders):
                return float(value_range / np.rint(value_range / step))
        return 0.0

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the column repeats a few values, such as doses or the points of a rating."""
        _, counts = np.unique(self.observed, return_counts=True)
        # Good-Turing: the proportion of singletons estimates the probability of a new value.
        return len(counts) <= 12 and int(np.sum(counts == 1)) <= 0.05 * len(self.observed)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of the support: the user's bounds, or else limits inferred from the data."""
        if self.has_explicit_bounds:
            return self.bounds
        ordered = np.sort(self.observed)
        return 0 - _infer_upper_limit(-ordered[::-1]), _infer_upper_limit(ordered)

    @cached_property
    def has_point_mass(self) -> bool:
        """Whether over 20% of the values equal a limit, as the zeros of a cost do."""
        low, high = self.limits
        return bool(np.mean((self.observed == low) | (self.observed == high)) > 0.2)

    def describe_binding_limit(self) -> str | None:
        """Return a sentence if an inferred limit overrode many of the model's predictions.

        The data cannot confirm such a limit unless many observed values lie on it.
        """
        if self.predictions is None or (self.has_explicit_bounds and not self.is_discrete):
            return None
        low, high = (self.levels[0], self.levels[-1]) if self.is_discrete else self.limits
        for limit, side, is_beyond in (low, "below", np.less), (high, "above", np.greater):
            proportion = is_beyond(self.predictions, limit).mean()
            if proportion > MIN_BINDING_PROPORTION > np.mean(self.observed == limit):
                return (
                    f"No value of {self.column.name!r} was imputed {side} {limit:g}, a limit "
                    f"inferred from its observed values, although {proportion:.0%} of the "
                    "predictions lay there. If such values are possible, use method='norm'."
                )
        return None

    def project_to_support(
        self, values: np.ndarray, donor_values: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Map ``values`` into the column's limits and onto its grid or levels."""
        if self.is_discrete:
            rank = np.interp(values, self.levels, np.arange(len(self.levels)))
            return self.levels[round_stochastically(rank, rng).astype(int)]
        low, high = self.limits
        for limit, beyond in ((low, values < low), (high, values > high)):
            if beyond.any():
                # Clip to a limit that was observed. Otherwise stay strictly inside it, so that
                # a positive column still has a logarithm.
                margin, excess = donor_values[beyond] - limit, limit - values[beyond]
                is_attained = limit in (self.levels[0], self.levels[-1])
                values[beyond] = limit if is_attained else limit + margin**2 / (2 * margin + excess)
        is_on_limit = (donor_values == low) | (donor_values == high)
        values = np.where(is_on_limit, donor_values, values)  # preserves a point mass
        if not self.grid_step:
            return np.rint(values) if self.is_integer_valued else values
        start, step = self.levels[0], self.grid_step
        min_index = np.ceil((low - start) / step + (1e-6 if low == 0 < start else -1e-6))
        max_index = np.floor((high - start) / step + 1e-6)
        indices = round_stochastically((values - start) / step, rng).clip(min_index, max_index)
        decimals = 0 if self.is_integer_valued else 8 - int(np.log10(step))
        return (start + step * indices).round(decimals).clip(low, high)  # 0.3, not 0.3000...04


def round_stochastically(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Round without bias: 2.3 becomes 3 with probability 0.3, and otherwise 2."""
    return np.floor(values + rng.random(values.shape))


def _infer_upper_limit(ordered: np.ndarray) -> float:
    """Infer the upper limit of a column from its sorted values."""
    maximum, value_range = ordered[-1], ordered[-1] - ordered[0]
    # Density decreases in a tail, so a cluster at the maximum indicates a ceiling effect.
    if len(ordered) >= 10 and (maximum == ordered[-3] or maximum - ordered[-5] <= value_range / 51):
        return maximum
    limit = maximum + 2 * value_range
    return min(limit, 0) if maximum <= 0 else limit  # preserves the sign
