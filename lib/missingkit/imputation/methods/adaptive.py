"""``"adaptive"``, the default for numeric columns."""

from dataclasses import replace

import numpy as np

from missingkit.imputation.linear import fit_least_squares
from missingkit.imputation.matching import match_donors
from missingkit.imputation.methods.base import ImputationMethod, SeparateFits, Support
from missingkit.imputation.methods.logistic import Logistic
from missingkit.imputation.methods.lrd import TAIL_DONOR_COUNT, LocalResidualDraws
from missingkit.imputation.target import Target
from missingkit.imputation.task import Predictors, Task, multiply, take_per_chain
from missingkit.imputation.variance import VarianceModel, WeightedPredictors


class Adaptive(ImputationMethod):
    """Local residual draws, with the scale, variance model and point masses of ``task.form``.

    A value is ``scale.invert(mean + std * residual)``, where the standardized residual is that of
    an observed row with a similar mean. A point mass replaces it with a modeled probability.
    """

    name, description = "adaptive", "Bayesian regression with local residual draws"
    options = ("donors",)
    support = Support.COUNTS
    is_least_squares = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        form, predictors, self.y = task.form, task.predictors, task.y
        if form.point_masses or form.scale.power != 1 or form.has_variance_model:
            x = predictors.to_array()
            self.mass_fits = []
            for value in form.point_masses:
                is_mass = self.y[0] == value
                self.mass_fits.append(self._fit_point_mass(value, x, is_mass))
                x, self.y = x.mT.compress(~is_mass, axis=2).mT, self.y[:, ~is_mass]
            predictors = Predictors(x)
        response = form.scale.transform(self.y)
        self.regression = fit_least_squares(predictors, response)
        self.fitted, stds = predictors.predict(self.regression.beta), np.ones(1)
        if form.has_variance_model:
            self.index_beta = self.regression.beta / (self.fitted.std(axis=1)[:, None] + 1e-100)
            self.index_beta[:, 0] = 0
            self.variance = VarianceModel(self._build_variance_design(x), response - self.fitted)
            stds = self.variance.stds
            self.regression = fit_least_squares(WeightedPredictors(x, stds**-2), response)
            self.fitted = predictors.predict(self.regression.beta)
        self.residuals = (
            (response - self.fitted) / stds if stds.ndim > 1 else response - self.fitted
        )

    @classmethod
    def fit(cls, task: Task) -> ImputationMethod:
        if task.form.point_masses and len(task.y) > 1:  # each chain has its own rows at a mass
            return SeparateFits(cls, task)
        return super().fit(task)

    def _fit_point_mass(self, value: float, x: np.ndarray, is_mass: np.ndarray) -> Logistic:
        task, y = self.task, is_mass.astype(float)
        target = Target(task.target.column, task.target.is_observed, y)
        key = f"mode at {value}"
        state = {"mode": task.warm_start[key]} if key in task.warm_start else {}
        mass_task = replace(task, target=target, y=y[None], predictors=Predictors(x))
        fit = Logistic(replace(mass_task, warm_start=state))
        task.warm_start[key] = state["mode"]
        return fit

    def _build_variance_design(self, x: np.ndarray) -> np.ndarray:
        form = self.task.form
        variables = [x[..., index] for index in (0, *form.variance_variables)]
        if form.is_variance_by_mean:
            variables.append(multiply(x, self.index_beta))
        return np.stack(np.broadcast_arrays(*variables), axis=1).mT

    def _draw_moments(
        self, x: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the parameters, and return the mean and SD at ``x`` on the model's scale."""
        chain_count = self.task.chain_count
        beta, std = self.regression.draw_parameters(chain_count, rng)
        if self.task.form.has_variance_model:
            std = std * self.variance.draw_stds(self._build_variance_design(x), chain_count, rng)
        return multiply(x, beta), std

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        task, form = self.task, self.task.form
        support = form.support or task.target
        mean, std = self._draw_moments(x, rng)
        donor_count = self.count_donors(task.donor_count, self.y.shape[1], x.shape[2])
        donors = match_donors(
            self.fitted, mean, donor_count, rng, TAIL_DONOR_COUNT, support.has_point_mass
        )
        size = np.sqrt(np.vecdot(self.residuals, self.residuals) / self.y.shape[1])[:, None]
        noise = take_per_chain(self.residuals, donors) / np.where(size > 0, size, 1)
        if form.bandwidth:
            noise += form.bandwidth * rng.standard_normal(noise.shape)
            noise /= np.hypot(1, form.bandwidth)
        values = form.scale.invert(mean + std * noise)
        values = support.project_to_support(values, take_per_chain(self.y, donors), rng)
        for index, value in reversed(list(enumerate(form.point_masses))):
            values[self.mass_fits[index].draw(x, rng) == 1] = value
        return values

    def draw_log_density(
        self, y: np.ndarray, x: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        form = self.task.form
        mean, std = self._draw_moments(x, rng)
        std = std + 1e-100
        log_density = -np.log(std) - ((form.scale.transform(y) - mean) / std) ** 2 / 2
        for index, value in reversed(list(enumerate(form.point_masses))):
            is_mass = y == value
            log_probability = self.mass_fits[index].draw_log_density(1.0 * is_mass, x, rng)
            log_density = log_probability + np.where(is_mass, 0, log_density)
        return log_density

    @classmethod
    def count_donors(cls, donor_count: int, row_count: int, coefficient_count: int) -> int:
        return LocalResidualDraws.count_donors(donor_count, row_count, coefficient_count)
