"""Which columns vary within clusters, and the two-level designs that follow from that."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.imputation.design import get_variable_indices
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.multilevel.gibbs import TwoLevelDesign
from missingkit.imputation.target import Target
from missingkit.models.mixed.clusters import Clusters


class ClusterStructure:
    """The level of each column.

    Attributes
    ----------
    cluster_values : dict
        For each column whose observed values are constant within clusters, the value in each
        cluster, or NaN if it has none.
    """

    def __init__(self, encoded: EncodedData, cluster_column: pd.Series) -> None:
        self.cluster_column, self.codings = cluster_column, encoded.codings
        clusters = self.clusters = Clusters.from_series(cluster_column)
        self.cluster_values: dict[Hashable, np.ndarray] = {}
        for label, values in encoded.values.items():
            is_observed = ~np.isnan(values)
            codes, observed = clusters.codes[is_observed], values[is_observed]
            by_cluster = np.full(len(clusters), np.nan)
            by_cluster[codes] = observed
            # The tolerance is for values that were computed separately in each row.
            if np.abs(by_cluster[codes] - observed).max() <= 1e-12 * np.ptp(observed):
                self.cluster_values[label] = by_cluster

    def collapse_target(self, target: Target) -> Target:
        """Return ``target`` with one row for each cluster if it is a cluster-level column."""
        values = self.cluster_values.get(target.column.name)
        if values is None:
            return target
        return replace(target, is_observed=~np.isnan(values), observed=values[~np.isnan(values)])

    def describe(self, cluster: Hashable, imputed: Iterable[Hashable]) -> list[str]:
        """Return sentences on the models of the ``imputed`` columns, for the methods paragraph."""
        imputed = list(imputed)
        between = [label for label in imputed if label in self.cluster_values]
        sentences = []
        if len(between) < len(imputed):
            sentences.append(
                f"The imputation models had a random intercept for {cluster} "
                f"({len(self.clusters):,} clusters), and cluster means as predictors."
            )
        if between:
            sentences.append(
                f"One value was imputed for each {cluster} in the columns that were constant "
                f"within clusters: {format_items(between, 20)}."
            )
        return sentences

    def split_variables(self, labels: Iterable[Hashable]) -> tuple[np.ndarray, np.ndarray]:
        """Return the design-matrix indices of the row-level and the cluster-level ``labels``."""
        labels = list(labels)
        within = (label for label in labels if label not in self.cluster_values)
        between = (label for label in labels if label in self.cluster_values)
        return (
            get_variable_indices(self.codings, within)[1:],
            get_variable_indices(self.codings, between)[1:],
        )

    def build_design(
        self, variables: np.ndarray, label: Hashable, predictors: Iterable[Hashable]
    ) -> TwoLevelDesign:
        """Return the design for ``label``, from the coded ``variables`` (chains, variables, rows).

        A row-level column has a random intercept, and the predictors with their cluster means.
        A cluster-level column has one row for each cluster, and only the means.
        """
        clusters, (within, between) = self.clusters, self.split_variables(predictors)
        means = clusters.average_rows(variables[:, [0, *within, *between]])
        if label in self.cluster_values:
            singletons = Clusters(np.arange(len(clusters)))
            return TwoLevelDesign(means, means[:1, :0], singletons, means.shape[1] - 1)
        x = np.concatenate([variables[:, [0, *within]], clusters.repeat_rows(means[:, 1:])], axis=1)
        return TwoLevelDesign(x, x[:1, :1], clusters, means.shape[1] - 1)
