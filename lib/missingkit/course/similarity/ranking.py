"""Scores each pair of authors by the features that they share and the rest of the class lacks."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from missingkit.course.similarity.answers import Answer, AnswerKey
from missingkit.course.similarity.features import Features

SOLUTION_INDEX = 0
MIN_SOLUTION_WEIGHT = 0.25  # so that a solution which much of the class has copied still ranks
MIN_SCORE = 1.0  # a pair that scores less is not listed


@dataclass(frozen=True)
class Pair:
    """The indices of two authors, and their score."""

    first: int
    second: int
    score: float


class FeatureMatrix:
    """Which author has which feature, for one kind of feature of one question."""

    def __init__(self, features: Sequence[Features]) -> None:
        self.columns: dict[Hashable, int] = {}
        indices = [self.columns.setdefault(g, len(self.columns)) for each in features for g in each]
        offsets = np.cumsum([0, *map(len, features)])
        shape = len(features), len(self.columns)
        self.matrix = sparse.csr_array((np.ones(len(indices)), indices, offsets), shape)
        # The weight is 1 for a feature of at most two authors, and near 0 if all have it.
        other_counts = np.maximum(self.matrix.sum(axis=0) - 1, 1)
        self.weights = (1 - np.log(other_counts) / np.log(len(features))) ** 2

    def compute_scores(self, author: int) -> NDArray[np.float64]:
        """Return the score of ``author`` with each author.

        It is their shared weight, times its squared proportion of the smaller answer's weight. So
        a whole answer in common counts far more than as many scattered coincidences.
        """
        weights = np.maximum(self.weights, MIN_SOLUTION_WEIGHT * (author == SOLUTION_INDEX))
        row = np.zeros_like(weights)
        columns = self.matrix.indices[slice(*self.matrix.indptr[author : author + 2])]
        row[columns] = weights[columns]
        shared, totals = self.matrix @ row, self.matrix @ weights
        smaller = np.minimum(totals, totals[author])
        return shared * (shared / np.maximum(smaller, 1e-12)) ** 2


class Comparison:
    """The ``answers`` of each author. The first author is the instructor's solution."""

    def __init__(self, answers: Sequence[Mapping[AnswerKey, Answer]]) -> None:
        self.answers = answers
        kinds = {(key, kind) for each in answers for key in each for kind in each[key].features}
        self.matrices = {
            (key, kind): FeatureMatrix(
                [each[key].features.get(kind, {}) if key in each else {} for each in answers]
            )
            for key, kind in sorted(kinds)
        }

    def rank_pairs(self) -> list[Pair]:
        """Return the pairs that score at least `MIN_SCORE`, highest first."""
        pairs = []
        for first in range(len(self.answers)):
            terms = (matrix.compute_scores(first) for matrix in self.matrices.values())
            scores = sum(terms, np.zeros(len(self.answers)))
            seconds = first + 1 + np.flatnonzero(scores[first + 1 :] >= MIN_SCORE)
            pairs += [Pair(first, int(second), float(scores[second])) for second in seconds]
        return sorted(pairs, key=lambda pair: -pair.score)

    def score_answers(self, pair: Pair) -> dict[AnswerKey, dict[str, float]]:
        """Return the terms of the pair's score, by answer and kind of feature."""
        scores: dict[AnswerKey, dict[str, float]] = {}
        for (key, kind), matrix in self.matrices.items():
            if score := float(matrix.compute_scores(pair.first)[pair.second]):
                scores.setdefault(key, {})[kind] = score
        return scores
