"""The analysis model as the two-level regression of the outcome."""

from collections.abc import Hashable

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.multilevel.gibbs import TwoLevelDesign
from missingkit.imputation.multilevel.structure import ClusterStructure
from missingkit.imputation.samplers.chains import Chains
from missingkit.models.formulas.model import Model, find_variables
from missingkit.models.mixed.formula import parse_mixed_formula
from missingkit.models.mixed.model import RandomDesign

type Values = dict[Hashable, np.ndarray]


class OutcomeFormula:
    """The formula's terms, plus linear terms for auxiliary columns and for cluster means.

    The random effects are an intercept and the formula's slopes, with every covariance free.
    """

    def __init__(self, formula: str, encoded: EncodedData, structure: ClusterStructure) -> None:
        self.encoded, self.structure = encoded, structure
        self.bases: list[np.ndarray] = []  # set from the first imputations, and then fixed
        parts = parse_mixed_formula(formula)
        cluster, data = structure.cluster_column.name, encoded.data.copy(deep=False)
        data[cluster] = structure.cluster_column.array
        fixed_formula = parts.fixed if parts else formula
        if cluster in find_variables(fixed_formula, data):
            raise ValueError(
                f"The cluster column {cluster!r} cannot also be a fixed effect in formula=. Write "
                f"(1 | {cluster})."
            )
        self.fixed = Model(fixed_formula, data)
        self.random = RandomDesign(parts, data) if parts else None
        slope_labels = self.random.predictors if self.random else ()
        self.predictors = list(dict.fromkeys([*self.fixed.predictors, *slope_labels]))
        encoded.require_modeled([*self.fixed.outcome_columns, *self.predictors], "The formula")
        self.outcome = self.fixed.outcome_columns[0] if self.fixed.outcome_columns else None
        if len(self.fixed.outcome_columns) != 1 or self.outcome in self.predictors:
            raise ValueError(
                f"The outcome {self.fixed.outcome} must come from one column that is not also a "
                "predictor. Make it a column of its own."
            )

    def evaluate_terms(self, values: Values, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Return the fixed and the random terms, each with shape (chains, terms, rows)."""
        values = values or {None: np.empty(shape)}
        fixed = self.fixed.build_design(values)
        random = self.random.build_design(values) if self.random else fixed[..., :0]
        return [np.broadcast_to(x, (*shape, x.shape[-1])).mT for x in (fixed, random)]


class OutcomeDesign:
    """The ``design`` of the outcome at the current values of a batch of chains."""

    def __init__(self, formula: OutcomeFormula, covariates: list[Hashable], chains: Chains) -> None:
        self.formula, self.structure = formula, formula.structure
        self.within, _ = self.structure.split_variables(covariates)
        auxiliaries = [label for label in covariates if label not in formula.predictors]
        auxiliary_within, auxiliary_between = self.structure.split_variables(auxiliaries)
        self.auxiliary_indices = np.concatenate([auxiliary_within, auxiliary_between])

        clusters, variables = self.structure.clusters, chains.design.z
        self.values = {label: chains.complete_column(label) for label in formula.predictors}
        terms = formula.evaluate_terms(self.values, variables[:, 0].shape)
        if not all(np.isfinite(x).all() for x in terms):
            names = [*formula.fixed.terms, *(formula.random.terms if formula.random else ())]
            is_finite = np.isfinite(np.concatenate(terms, axis=1)).all(axis=(0, 2))
            raise ValueError(
                f"The term {format_items(np.array(names)[~is_finite])} cannot be computed for some "
                "observed or imputed values. If its column must be positive, use bounds=."
            )
        formula.bases = formula.bases or [_compute_whitening_basis(x[0]) for x in terms]
        self.auxiliary = variables[:, self.auxiliary_indices]
        self.means = clusters.average_rows(variables[:, self.within])
        x, z = self._assemble(terms, self.auxiliary, clusters.codes)
        self.design = TwoLevelDesign(x, z, clusters, len(auxiliary_between) + len(self.within))

    def substitute_values(
        self, label: Hashable, values: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return x and z in ``rows`` if ``label`` had ``values``, with cluster means unchanged."""
        replaced = {c: values if c == label else x[:, rows] for c, x in self.values.items()}
        auxiliary, coding = self.auxiliary.take(rows, axis=2), self.structure.codings[label]
        if label not in replaced:
            auxiliary[:, _select_span(self.auxiliary_indices, coding.span)] = coding.transform(
                values
            )
        terms = self.formula.evaluate_terms(replaced, values.shape)
        return self._assemble(terms, auxiliary, self.structure.clusters.codes[rows])

    def get_mean_slopes(self, label: Hashable, beta: np.ndarray) -> np.ndarray:
        """Return the entries of ``beta`` for the cluster means of the row-level ``label``."""
        is_selected = _select_span(self.within, self.structure.codings[label].span)
        return beta[:, -len(self.within) :][:, is_selected]

    def _assemble(
        self, terms: list[np.ndarray], auxiliary: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore"):
            x, z = (b[:, 1:] @ t + b[:, :1] for b, t in zip(self.formula.bases, terms, strict=True))
        return np.concatenate([x, auxiliary, self.means.take(codes, axis=2)], axis=1), z


def _select_span(indices: np.ndarray, span: slice) -> np.ndarray:
    return (indices >= span.start) & (indices < span.stop)


def _compute_whitening_basis(terms: np.ndarray) -> np.ndarray:
    """Return the matrix that maps (1, terms) to 1 and uncorrelated variables of variance 1."""
    mean = terms.mean(axis=1, keepdims=True)
    std = np.where(np.ptp(terms, axis=1) > 0, terms.std(axis=1), np.inf)
    standardized = (terms - mean) / std[:, None]
    eigenvalues, vectors = np.linalg.eigh(standardized @ standardized.T / terms.shape[1])
    is_nonzero = eigenvalues > 1e-13
    basis = (vectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])).T / std
    return np.vstack([np.eye(1, len(terms) + 1), np.hstack([-basis @ mean, basis])])
