"""The analysis model inside compatible imputation, for any ``Family``.

Auxiliary columns, which are not in the formula, enter the model as linear terms. Omitting them
would assume that they are conditionally independent of the outcome. An offset enters as a term
with an estimated coefficient. So the imputation model contains the analysis model.
"""

from collections.abc import Hashable

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.imputation.design import get_variable_indices
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.glm import INTERCEPT_SD, build_prior_precision
from missingkit.imputation.linear import draw_centered_normal
from missingkit.imputation.methods import get_outcome_method
from missingkit.imputation.plan import PredictorArgument, choose_predictors
from missingkit.imputation.samplers.candidates import Candidates
from missingkit.imputation.samplers.chains import Chains
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, Task
from missingkit.models.families import Sample, get_family
from missingkit.models.families.base import LogLikelihood
from missingkit.models.newton import maximize_objective
lazy from missingkit.models.formulas.model import Model  # defers formulaic

MIN_ROWS_PER_TERM = 3  # for the first iteration to use only the complete cases


class OutcomeModel:
    """The regression of the outcome on the formula's terms and the auxiliary columns."""

    weight_variable: int | None = None  # in the chains' design; it multiplies every term

    def __init__(
        self, encoded: EncodedData, formula: str, family: str, predictors: PredictorArgument
    ) -> None:
        model = self.model = Model(formula, encoded.data, family=get_family(family))
        encoded.require_modeled(model.variables, "The formula")
        self.family, self.method = model.family, get_outcome_method(family)
        self.labels = model.outcome_columns
        self._check_columns(encoded)
        self.label = self.labels[0]
        self.has_outcome = ~np.isnan(encoded.values[self.label])
        observed = model.build_response(
            {c: encoded.values[c][self.has_outcome] for c in self.labels}
        )
        self.family.check_response(observed, model.outcome)
        self.response = Target(encoded.columns[self.label], self.has_outcome, observed)
        self.y = np.zeros(len(self.has_outcome), observed.dtype)
        self.y[self.has_outcome] = observed
        chosen = choose_predictors(encoded, self.label, predictors)
        self.auxiliaries = [label for label in chosen if label not in model.variables]
        self.covariates = [*model.predictors, *self.auxiliaries]
        self.initial_row_mask = self._select_initial_rows(encoded)

    def _check_columns(self, encoded: EncodedData) -> None:
        model, is_survival = self.model, self.family.is_survival
        if (len(self.labels) != 1 and not is_survival) or set(self.labels) & set(model.predictors):
            raise ValueError(
                f"The outcome {model.outcome} must come from one column that is not also a "
                "predictor. Make it a column of its own."
            )
        if is_survival and (names := format_items(c for c in self.labels if c in encoded.targets)):
            raise ValueError(
                f"Column {names} of {model.outcome} has missing values, and survival times and "
                "events are not imputed. Censor each such row at its last known time, or drop it."
            )

    def _select_initial_rows(self, encoded: EncodedData) -> np.ndarray:
        """Return the complete cases if they suffice for a fit, or else the rows with an outcome.

        Imputations that ignore the formula are poor initial values, and the chains mix slowly.
        """
        missing_masks = [np.isnan(encoded.values[label]) for label in self.model.predictors]
        is_complete = ~np.any([~self.has_outcome, *missing_masks], axis=0)
        term_count = len(self.model.parameter_names) + len(self.auxiliaries)
        try:  # the complete cases may lack a level, or any event
            self.family.check_response(self.y[is_complete], self.model.outcome)
        except ValueError:
            return self.has_outcome
        is_sufficient = is_complete.sum() >= MIN_ROWS_PER_TERM * term_count
        return is_complete if is_sufficient else self.has_outcome

    def require_own_column(self, target: Target) -> None:
        """Raise ValueError unless a draw of the response is a value of the column ``target``."""
        observed = target.observed
        if self.family.has_levels:
            observed = np.searchsorted(target.levels, observed)
        if not np.array_equal(self.response.observed, observed):
            raise ValueError(
                f"The outcome {self.model.outcome} is computed from {self.label!r}, which has "
                "missing values. Replace that column with the computed outcome, and impute that."
            )

    def compute_log_weights(
        self,
        chains: Chains,
        target: Target,
        candidates: Candidates,
        values: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw the parameters, and return the outcome's log likelihood at each candidate value."""
        design, is_initial = (
            OutcomeDesign(self, chains),
            target.column.name not in chains.candidates,
        )
        row_mask = self.initial_row_mask if is_initial else self.has_outcome
        x, y = design.x.compress(row_mask, axis=2).mT, self.y[row_mask]
        beta, compute_log_likelihood = self._draw_likelihood(chains, Sample(x, y), rng)
        rows = target.missing_indices[candidates.groups]
        with np.errstate(invalid="ignore"):
            eta = design.predict_candidates(target, candidates, values, beta)
            log_weights = compute_log_likelihood(
                self.y[rows], eta if self.family.has_equations else eta[:, 0]
            )
        # A missing outcome gives equal weights. An undefined term always has weight 0.
        log_weights = np.where(self.has_outcome[rows], log_weights, 0)
        return np.where(np.isfinite(eta).all(axis=1), log_weights, -np.inf)

    def _draw_likelihood(
        self, chains: Chains, sample: Sample, rng: np.random.Generator
    ) -> tuple[np.ndarray, LogLikelihood]:
        """Return coefficients (chains, equations, variables), and the likelihood of that draw."""
        family, cache, (X, y, _, _) = self.family, chains.outcome_cache, sample
        if self.method.family is not None:  # the method has an exact or a more robust draw
            task = Task(self.response, chains.count, y[None], Predictors(X), cache)
            beta, compute_log_likelihood = self.method.fit(task).draw_likelihood(rng)
            return beta[:, None], compute_log_likelihood
        start = cache.get("mode")
        if start is None:
            start = family.initialize_parameters(np.zeros((len(X), X.shape[2])), y)
        result = maximize_objective(
            family.build_objective(X, y), start, self._build_prior(X.shape[2])
        )
        cache["mode"] = result.mode
        theta = result.mode + draw_centered_normal(result.precision, chains.count, rng)
        return family.split_parameters(theta)[0], family.build_row_likelihood(sample, theta)

    def _build_prior(self, variable_count: int) -> np.ndarray:
        """Return a weak prior precision matrix, which is exchangeable in unordered levels."""
        first, count = int(self.family.absorbs_intercept), self.family.equation_count
        precision = build_prior_precision(variable_count)[first:, first:]
        precision = np.kron(2 * (np.eye(count) - 1 / (count + 1)), precision)
        size = len(precision)
        prior = np.eye(size + len(self.family.auxiliary_terms)) / INTERCEPT_SD**2
        prior[:size, :size] = precision
        return prior


class OutcomeDesign:
    """The design matrix ``x`` (chains, variables, rows) of the analysis model."""

    def __init__(self, outcome: OutcomeModel, chains: Chains) -> None:
        self.model, self.codings = outcome.model, chains.encoded.codings
        self.values = {label: chains.complete_column(label) for label in self.model.predictors}
        self.auxiliary_indices = get_variable_indices(self.codings, outcome.auxiliaries)
        terms = self._evaluate_terms(self.values, (chains.count, len(chains.encoded.data)))
        if not np.isfinite(terms).all():
            invalid = np.array(self.model.column_names)[~np.isfinite(terms).all(axis=(0, 1))]
            raise ValueError(
                f"The term {format_items(invalid)} cannot be computed for some observed or imputed "
                "values. If its column must be positive, specify that with bounds=."
            )
        # Terms such as x and x² can be ill-conditioned, so orthonormalize them.
        if "basis" not in chains.outcome_cache:
            chains.outcome_cache["basis"] = _compute_orthonormal_basis(terms[0])
        self.basis = chains.outcome_cache["basis"]
        orthonormal = self.basis[1:].T @ terms.mT + self.basis[0][:, None]
        auxiliary = chains.design.z.take(self.auxiliary_indices, axis=1)
        self.x = self.main_effects = np.concatenate([auxiliary, orthonormal], axis=1)
        self.weights = None
        if outcome.weight_variable is not None:
            self.weights = chains.design.z[0, outcome.weight_variable]
            self.x = np.concatenate([self.x, self.x[:, 1:] * self.weights], axis=1)

    def _evaluate_terms(
        self, values: dict[Hashable, np.ndarray], shape: tuple[int, ...]
    ) -> np.ndarray:
        terms = self.model.build_columns(values or {None: np.empty(shape)})
        return np.broadcast_to(terms, (*shape, len(self.model.column_names)))

    def predict_candidates(
        self, target: Target, candidates: Candidates, values: np.ndarray, beta: np.ndarray
    ) -> np.ndarray:
        """Return the linear predictors (chains, equations, candidates), from the current ones."""
        if self.weights is None:
            return self._combine_main_effects(target, candidates, values, beta)
        main, products = np.split(beta, [self.main_effects.shape[1]], axis=2)
        stacked = np.concatenate([main, np.pad(products, [(0, 0), (0, 0), (1, 0)])], axis=1)
        eta, slope = np.split(self._combine_main_effects(target, candidates, values, stacked), 2, 1)
        return np.asarray(eta + slope * self.weights[target.missing_indices[candidates.groups]])

    def _combine_main_effects(
        self, target: Target, candidates: Candidates, values: np.ndarray, beta: np.ndarray
    ) -> np.ndarray:
        label, indices = target.column.name, self.auxiliary_indices
        if label in self.values:
            rows = target.missing_indices[candidates.groups]
            others = {c: x.take(rows, axis=1) for c, x in self.values.items() if c != label}
            terms = self._evaluate_terms(others | {label: values}, values.shape)
            slopes = beta[..., len(indices) :] @ self.basis[1:].T
        else:
            coding = self.codings[label]
            is_in_span = (indices >= coding.span.start) & (indices < coding.span.stop)
            terms, slopes = coding.transform(values).mT, beta[..., np.flatnonzero(is_in_span)]
        contribution = slopes @ terms.mT
        current = beta @ self.main_effects.take(target.missing_indices, axis=2)
        remainder = current - contribution[..., candidates.starts]
        return np.asarray(remainder.take(candidates.groups, axis=2) + contribution)


def _compute_orthonormal_basis(terms: np.ndarray) -> np.ndarray:
    """Return the matrix that maps (1, terms) to uncorrelated columns of mean 0 and variance 1."""
    mean, std = terms.mean(axis=0), terms.std(axis=0)
    std[np.ptp(terms, axis=0) == 0] = np.inf
    standardized = (terms - mean) / std
    eigenvalues, eigenvectors = np.linalg.eigh(standardized.T @ standardized / len(terms))
    is_nonzero = eigenvalues > 1e-13
    basis = eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]) / std[:, None]
    return np.vstack([-mean @ basis, basis])
