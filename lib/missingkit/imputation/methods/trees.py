"""``"cart"`` and ``"random_forest"``: donors from the leaves of decision trees.

See Burgette and Reiter (2010), and Doove, van Buuren and Dusseldorp (2014).
"""

import math

import numpy as np
lazy from sklearn import config_context
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from missingkit.imputation.methods.base import ImputationMethod, Support
from missingkit.imputation.task import Task

MIN_LEAF_SIZE = 5
MIN_IMPURITY_DECREASE = 1e-4  # for a numeric column, as a proportion of its variance


class DonorTree:
    """One tree, grown on a resample of the rows. Its leaves are the donor pools."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, rows: np.ndarray, is_categorical: bool, **options: int
    ) -> None:
        tree_type = DecisionTreeClassifier if is_categorical else DecisionTreeRegressor
        self.tree = tree_type(
            min_samples_leaf=MIN_LEAF_SIZE, min_impurity_decrease=MIN_IMPURITY_DECREASE, **options
        )
        response = y if is_categorical else (y - y.mean()) / (y.std() or 1)
        distinct, counts = np.unique(rows, return_counts=True)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            self.tree.fit(x[distinct], response[distinct], sample_weight=counts, check_input=False)
        leaves = self.tree.apply(x[rows], check_input=False)
        order = leaves.argsort(kind="stable")
        self.leaves, self.donor_values = leaves[order], y[rows[order]]

    def draw_values(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the value of a random donor in the leaf of each row of ``x``."""
        leaves = self.tree.apply(x, check_input=False)
        start, stop = self.leaves.searchsorted(leaves), self.leaves.searchsorted(leaves, "right")
        return self.donor_values[rng.integers(start, stop)]


class Cart(ImputationMethod):
    """Copy the value of an observed row in the same leaf of a tree.

    Each chain grows its tree on a bootstrap sample, which supplies the parameter uncertainty.
    """

    name, description = "cart", "classification and regression trees"
    column_kinds = ("numeric", "binary", "ordered", "unordered")
    support = Support.OBSERVED

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.x = task.predictors.to_array().astype(np.float32)  # the dtype of scikit-learn's trees
        self.forests: list[list[DonorTree]] = []  # grown by the first draw, which has a generator

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        tree_rng = np.random.default_rng(rng.integers(2**63))
        if not self.forests:
            self.forests = [self._grow_forest(i, tree_rng) for i in range(self.task.chain_count)]
        draws = np.empty(self.get_shape(x))
        for chain, trees in enumerate(self.forests):
            tree_indices = rng.integers(len(trees), size=x.shape[1])
            for index, tree in enumerate(trees):
                rows = np.flatnonzero(tree_indices == index)
                predictors = x[chain % len(x), rows].astype(np.float32)
                draws[chain, rows] = tree.draw_values(predictors, rng)
        return draws

    def _grow_forest(self, chain: int, rng: np.random.Generator) -> list[DonorTree]:
        x, y = self.x[chain % len(self.x)], self.task.y[chain % len(self.task.y)]
        is_categorical = self.task.target.column.is_categorical
        options = {"max_features": self._count_split_candidates(x.shape[1])}
        return [
            DonorTree(x, y, rows, is_categorical, random_state=int(rng.integers(2**31)), **options)
            for rows in self._sample_tree_rows(rng.integers(len(y), size=len(y)), rng)
        ]

    def _count_split_candidates(self, predictor_count: int) -> int:
        return predictor_count

    def _sample_tree_rows(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the row indices (trees, rows) of each tree, from the chain's bootstrap sample."""
        return rows[None]


class RandomForest(Cart):
    """As ``"cart"``, with each donor from a randomly chosen tree of a forest."""

    name, description = "random_forest", "random forests"
    tree_count = 5  # each donor comes from one tree, so more would not change its distribution

    def _count_split_candidates(self, predictor_count: int) -> int:
        # The usual square root forces splits on noise, which attenuates associations.
        return math.ceil(2 * predictor_count / 3)

    def _sample_tree_rows(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(rows, (self.tree_count, len(rows)))
