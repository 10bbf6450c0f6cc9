"""A sample of the rows, completed once under a linear model, on which the models are selected."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.form import Term

MAX_SAMPLE_ROWS = 3000
PILOT_ITERATIONS = 4


class PilotSample:
    """The design matrix ``x`` (rows, variables) of the sample, and its ``is_observed`` mask.

    It has a fixed seed, so that the selected models depend only on the data.
    """

    def __init__(self, encoded: EncodedData) -> None:
        rng, row_count = np.random.default_rng(0), len(encoded.data)
        rows = np.sort(rng.choice(row_count, min(row_count, MAX_SAMPLE_ROWS), replace=False))
        self.encoded = encoded
        self.values = {label: values[rows] for label, values in encoded.values.items()}
        self.labels: list[Hashable] = [None]  # the column of each variable
        self.log_terms: list[Term] = []
        z = np.ones((encoded.variable_count, len(rows)))
        is_observed = np.ones(z.shape, dtype=bool)
        for label, coding in encoded.codings.items():
            is_observed[coding.span] = ~np.isnan(self.values[label])
            z[coding.span] = np.where(
                is_observed[coding.span], coding.transform(self.values[label]), 0
            )
            self.labels += [label] * len(coding.center)
        self.is_continuous = np.zeros(len(z), dtype=bool)
        for label, coding in encoded.codings.items():
            if coding.levels is None:
                self._describe_numeric_column(label)
        _complete_normal(z, is_observed, rng)
        self.x, self.is_observed = z.T, is_observed.T

    def _describe_numeric_column(self, label: Hashable) -> None:
        """Record whether the column has a square, and a logarithm if it is skewed to the right."""
        coding, values = self.encoded.codings[label], self.values[label]
        values, index = values[~np.isnan(values)], coding.span.start
        self.is_continuous[index] = len(np.unique(values)) > 2
        if not self.is_continuous[index] or values.min() < 0:
            return
        if np.mean((values - values.mean()) ** 3) > 0.5 * values.std() ** 3:
            offset = get_log_offset(self.encoded.values[label])
            origin, minimum = -offset - coding.center[0], (values.min() + offset) / 2
            self.log_terms.append(Term((index,), origin / coding.scale, minimum / coding.scale))

    def get_term_labels(self, term: Term) -> tuple[Hashable, ...]:
        """Return the column of each factor of ``term``."""
        return tuple(self.labels[variable] for variable in term.variables)


class Subsample(NamedTuple):
    """Some rows and variables of the pilot sample: the predictors of one regression."""

    pilot: PilotSample
    row_mask: np.ndarray
    variables: np.ndarray

    def select_rows(self, row_mask: np.ndarray) -> Subsample:
        """Return the subsample with only those of its rows where ``row_mask`` is True."""
        combined = self.row_mask.copy()
        combined[self.row_mask] = row_mask
        return self._replace(row_mask=combined)

    def take(self, matrix: np.ndarray) -> np.ndarray:
        """Return its part of a matrix (rows, variables) of the whole pilot sample."""
        return matrix.T.take(self.variables, axis=0).compress(self.row_mask, axis=1).T


def get_log_offset(values: np.ndarray) -> float:
    """Return the constant to add to nonnegative ``values`` so that they have a logarithm."""
    return float(values[values > 0].min()) if np.nanmin(values) == 0 else 0.0


def _complete_normal(z: np.ndarray, is_observed: np.ndarray, rng: np.random.Generator) -> None:
    """Overwrite the unobserved cells of ``z`` by Gibbs sampling from a multivariate normal."""
    variable_count, row_count = z.shape
    missing = {i: np.flatnonzero(~mask) for i, mask in enumerate(is_observed) if not mask.all()}
    for _ in range(PILOT_ITERATIONS):
        ridge = 1e-3 + (variable_count / row_count) ** 2
        precision = np.linalg.inv(z @ z.T / row_count + ridge * np.eye(variable_count))
        for i, rows in missing.items():
            noise = rng.standard_normal(len(rows)) * np.sqrt(precision[i, i])
            z[i, rows] += (noise - (precision[i] @ z)[rows]) / precision[i, i]
