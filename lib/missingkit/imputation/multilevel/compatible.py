"""Two-level imputation that is compatible with a mixed analysis model and its random slopes.

As in ``samplers.compatible``, a predictor's own model proposes candidates, and one of them or the
current value is selected in proportion to the likelihood of the outcome. See Goldstein, Carpenter
and Browne (2014), and Enders, Du and Keller (2020).
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.methods import METHODS
from missingkit.imputation.multilevel.chained import TwoLevelSampler
from missingkit.imputation.multilevel.column_models import MODELS, GaussianWorkingModel
from missingkit.imputation.multilevel.outcome import OutcomeDesign, OutcomeFormula
from missingkit.imputation.multilevel.structure import ClusterStructure
from missingkit.imputation.plan import DEFAULT_DONOR_COUNT, Step, choose_predictors
from missingkit.imputation.samplers.chains import Chains
from missingkit.imputation.settings import Settings
from missingkit.imputation.target import Target
from missingkit.models.families import Family, get_family
from missingkit.models.mixed.algebra import compute_cross_products, eliminate_random_effects
from missingkit.models.mixed.clusters import Clusters

CANDIDATE_COUNT = 16  # for each missing value, including its current value
WARMUP_ITERATIONS = 3  # without the formula, for initial values


class CompatibleTwoLevelSampler(TwoLevelSampler):
    """Imputes the outcome from the mixed model, and its predictors in agreement with it."""

    algorithm = "smc_fcs"

    def __init__(
        self,
        encoded: EncodedData,
        steps: list[Step],
        structure: ClusterStructure,
        settings: Settings,
    ) -> None:
        super().__init__(encoded, steps, structure)
        self.initializer = TwoLevelSampler(encoded, steps, structure)
        self.formula = OutcomeFormula(str(settings.formula), encoded, structure)
        outcome = self.outcome = self.formula.outcome
        chosen = choose_predictors(encoded, outcome, settings.predictors)
        self.covariates = list(dict.fromkeys([*self.formula.predictors, *chosen]))
        self.outcome_step, self.y = self._create_outcome_step(get_family(settings.family))
        self.steps = [self._adapt_step(s, settings.donors) for s in steps if s.label != outcome]
        self.steps += [self.outcome_step] if outcome in encoded.targets else []
        self.is_chained |= any(label in encoded.targets for label in self.covariates)
        self.targets[outcome] = self.outcome_step.target

    def _create_outcome_step(self, family: Family) -> tuple[Step, np.ndarray]:
        """Return the step that models the response, and the response in each row."""
        encoded, model, label = self.encoded, self.formula.fixed, self.outcome
        if not (family.is_linear or family.is_binary):
            raise ValueError(
                f"With cluster=, family must be 'gaussian' or 'binomial', not {family.name!r}. "
                "Omit formula= and family= to impute each column from its own two-level model."
            )
        if label in self.structure.cluster_values:
            raise ValueError(
                f"The outcome {label!r} is constant within clusters, so it has no mixed model. "
                "Omit formula=, or use one row for each cluster."
            )
        y, is_observed = encoded.values[label].copy(), ~np.isnan(encoded.values[label])
        y[is_observed] = model.build_response({label: y[is_observed]})
        family.check_response(y[is_observed], model.outcome)
        target = Target(encoded.columns[label], is_observed, y[is_observed])
        method = METHODS["logistic" if family.is_binary else "lrd"]
        step = next((step for step in self.steps if step.label == label), None)
        if step is None:
            return Step(target, method, self.covariates, encoded.codings, DEFAULT_DONOR_COUNT), y
        if not np.array_equal(target.observed, step.target.observed):
            raise ValueError(
                f"The outcome {model.outcome} is computed from {label!r}, which has missing "
                "values. Replace that column with the computed outcome, and impute that."
            )
        if MODELS.get(step.method.name) is MODELS[method.name]:
            method = step.method
        return replace(step, method=method, predictors=self.covariates), y

    def _adapt_step(self, step: Step, donors: int | None) -> Step:
        """Replace the outcome as a predictor by the analysis model."""
        if step.label not in self.covariates:
            return step
        row_count = len(self.targets[step.label].is_observed)
        return replace(
            step,
            predictors=[label for label in step.predictors if label != self.outcome],
            donor_count=donors or max(DEFAULT_DONOR_COUNT, row_count // 4),
        )

    def get_predictors(self) -> dict[Hashable, list[Hashable]]:
        """Return the columns that inform each imputed column, including through the model."""
        return {
            s.label: [self.outcome, *s.predictors] if s.label in self.covariates else s.predictors
            for s in self.steps
        }

    def _create_warmup_steps(self) -> list[Step]:
        return self.initializer._create_warmup_steps()

    def _redraw_column(self, chains: Chains, step: Step, rng: np.random.Generator) -> None:
        if step.label not in (self.outcome, *self.covariates) or step.method.name not in MODELS:
            super()._redraw_column(chains, step, rng)
            return
        outcome, model = self._update_outcome(chains, rng)
        if step.label == self.outcome:
            draws = model.draw(step.target.missing_indices, step.log_odds_shift, rng)
        else:
            values = self._propose_values(chains, step, rng)
            is_cluster_level = step.label in self.structure.cluster_values
            select = self._select_by_cluster if is_cluster_level else self._select_by_row
            draws = select(step, values, outcome, model, rng) if values.size else values[:, 0]
        chains.store_draws(step, self._expand_draws(step, draws), rng)

    def _update_outcome(
        self, chains: Chains, rng: np.random.Generator
    ) -> tuple[OutcomeDesign, GaussianWorkingModel]:
        """Draw the analysis model's parameters. The first call also initializes the chains."""
        models = self._get_models(chains)
        if self.outcome not in models:
            for step in self.initializer.steps * WARMUP_ITERATIONS:
                self.initializer._redraw_column(chains, step, rng)
            self.initializer._get_models(chains).clear()
        step, outcome = self.outcome_step, OutcomeDesign(self.formula, self.covariates, chains)
        model = self._get_model(chains, step, outcome.design, step.target.is_observed)
        assert isinstance(model, GaussianWorkingModel)
        model.update(outcome.design, self.y[None], rng)
        return outcome, model

    def _propose_values(self, chains: Chains, step: Step, rng: np.random.Generator) -> np.ndarray:
        """Return candidates (chains, candidates, missing values); the first is the current value.

        The model is fitted to every row, since the observed rows may be selected on the outcome.
        """
        label, structure, rows = (
            step.label,
            self.structure,
            self.targets[step.label].missing_indices,
        )
        y = chains.complete_column(label, chains.unshifted if step.delta is not None else None)
        current = chains.imputed[label] - (0 if step.shift is None else step.shift)
        if label in structure.cluster_values:
            y = y[:, np.unique(structure.clusters.codes, return_index=True)[1]]
            current = y[:, rows]
        design = structure.build_design(chains.design.z, label, step.predictors)
        model = self._get_model(chains, step, design, np.ones(y.shape[1], dtype=bool))
        model.update(design, y, rng)
        shift = np.tile(np.broadcast_to(step.log_odds_shift, rows.shape), CANDIDATE_COUNT - 1)
        proposed = model.draw(np.tile(rows, CANDIDATE_COUNT - 1), shift, rng)
        return np.hstack([current, proposed]).reshape(len(y), CANDIDATE_COUNT, len(rows))

    def _select_by_row(
        self,
        step: Step,
        values: np.ndarray,
        outcome: OutcomeDesign,
        model: GaussianWorkingModel,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Select given the random effects, which make the rows of a cluster independent."""
        regression, clusters = model.regression, self.structure.clusters
        missing_indices = step.target.missing_indices
        rows = np.tile(missing_indices, CANDIDATE_COUNT)
        x, z = outcome.substitute_values(step.label, values.reshape(len(values), -1), rows)
        eta = np.vecmat(regression.beta, x)
        eta += np.sum(z * regression.effects.take(clusters.codes[rows], axis=2), axis=1)
        squares = model.weights[:, rows] * (model.response[:, rows] - eta) ** 2
        selected = _select_candidates(values, squares / regression.variance[:, 0], rng)

        # That step held each cluster's intercept fixed, so the random intercept must absorb the
        # change in the cluster mean's term. A Metropolis step accepts or rejects that.
        coding = self.structure.codings[step.label]
        change = np.zeros(outcome.design.x[:, 0].shape)
        change[:, missing_indices] = np.vecmat(
            outcome.get_mean_slopes(step.label, regression.beta),
            coding.transform(selected) - coding.transform(values[:, 0]),
        )
        inverse = np.linalg.inv(regression.factor)
        before = inverse @ regression.effects
        after = before - inverse[:, :, :1] * clusters.average_rows(change)[:, None]
        increase = np.sum(after**2 - before**2, axis=1) / 2
        is_accepted = increase < rng.standard_exponential(increase.shape)
        return np.where(is_accepted[:, clusters.codes[missing_indices]], selected, values[:, 0])

    def _select_by_cluster(
        self,
        step: Step,
        values: np.ndarray,
        outcome: OutcomeDesign,
        model: GaussianWorkingModel,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Select by each cluster's likelihood, with its random effects integrated out."""
        regression, target = model.regression, self.targets[step.label]
        codes = self.structure.clusters.codes
        rows = np.flatnonzero(~target.is_observed[codes])
        indices = np.searchsorted(target.missing_indices, codes[rows])
        # Each candidate of each cluster is treated as a cluster of its own.
        copies = Clusters((indices + values.shape[2] * np.arange(CANDIDATE_COUNT)[:, None]).ravel())
        rows = np.tile(rows, CANDIDATE_COUNT)
        row_values = copies.repeat_rows(values.reshape(len(values), -1))
        x, z = outcome.substitute_values(step.label, row_values, rows)
        sigma, weights = np.sqrt(regression.variance), model.weights[:, rows]
        residuals = (model.response[:, rows] - np.vecmat(regression.beta, x))[:, None] / sigma
        products = compute_cross_products(residuals, z, copies, weights)
        elimination = eliminate_random_effects(products, regression.factor / sigma)
        deviances = copies.sum_rows(weights * residuals[:, 0] ** 2) + elimination.log_determinants
        deviances -= np.sum(elimination.coupling**2, axis=(1, 2))
        return _select_candidates(values, deviances, rng)


def _select_candidates(
    values: np.ndarray, deviances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sample along axis 1 of ``values`` with weights exp(-deviances / 2), by Gumbel-max."""
    scores = deviances.reshape(values.shape) / 2 + np.log(rng.standard_exponential(values.shape))
    indices = np.where(np.isnan(scores), np.inf, scores).argmin(axis=1, keepdims=True)
    return np.take_along_axis(values, indices, axis=1)[:, 0]
