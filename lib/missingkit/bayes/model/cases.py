"""Build the data of ``joint.stan``, and extract the missing values from its draws."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from missingkit._utils.messages import format_items
from missingkit.bayes.model.equations import (
    STAN_FAMILY_CODES,
    Derived,
    Equation,
    NormalApproximation,
    fill_with_observed,
    find_complete_rows,
    select_rows,
)
from missingkit.bayes.model.factorization import Factorization
from missingkit.bayes.model.random_intercept import approximate_effects
from missingkit.bayes.model.selection_shift import compute_selection_shift
from missingkit.data.indicators import encode_indicators
from missingkit.models.regression import compute_triangular_factor

MAX_CASES = 100_000  # each case's density is stored for each draw


class Cases:
    """The incomplete rows, each repeated for every combination of its missing discrete values."""

    def __init__(self, joint: Factorization, terms: Sequence[str]) -> None:
        self.joint, self.terms = joint, terms
        self.masks = {label: np.isnan(joint.values[label]) for label in joint.latent}
        self.discrete = [label for label in joint.latent if label in joint.supports]
        continuous = [label for label in joint.latent if label not in joint.supports]
        self.is_incomplete = np.any(list(self.masks.values()), axis=0)
        counts = self.is_incomplete.astype(float)  # each row's number of cases
        for label in self.discrete:
            counts[self.masks[label]] *= len(joint.supports[label])
        if counts.sum() > MAX_CASES:
            names = [e.name for e in joint.equations if e.target in self.masks]
            raise ValueError(
                f"The missing values in {format_items(names)} make {counts.sum():,.0f} cases, "
                f"and fit_joint takes at most {MAX_CASES:,}. Use impute and fit_bayes_mi."
            )

        self.summed_rows = np.flatnonzero(counts > 1)
        self.rows = np.append(self.summed_rows, np.flatnonzero(counts == 1))
        counts = counts[self.rows].astype(int)
        offsets = np.append(0, np.cumsum(counts))
        self.offsets = offsets[: len(self.summed_rows) + 1]
        self.case_rows, self.case_counts = np.repeat(self.rows, counts), np.repeat(counts, counts)
        self.values = select_rows(joint.values, self.case_rows)
        # A case's index within its row is a mixed-radix number, with a digit for each variable.
        index = np.arange(len(self.case_rows)) - np.repeat(offsets[:-1], counts)
        self.case_indices = index.copy()
        for label in self.discrete:
            mask, support = self.masks[label][self.case_rows], joint.supports[label]
            index[mask], digit = np.divmod(index[mask], len(support))
            self.values[label][mask] = support[digit]

        # The continuous missing values are concatenated in Stan's vector y_mis.
        ends = np.cumsum([0, *(self.masks[label].sum() for label in continuous)])
        self.slices = {label: slice(*ends[k : k + 2]) for k, label in enumerate(continuous)}
        self.continuous_count = int(ends[-1])

    def build_stan_data(self) -> dict[str, Any]:
        """Return the variables of the data block of ``joint.stan``, which documents them."""
        equations = self.joint.equations
        normal = [j for j, e in enumerate(equations) if e.family.has_scale]
        designs, responses, row_counts = zip(*map(self._reduce_rows, equations), strict=True)
        S = max(1, *map(len, responses))
        fixed, factor, power = zip(*map(self._decompose_design, equations), strict=True)
        y = np.array([e.build_response(self.values) for e in equations])
        levels = np.where([[e.family.is_binary] for e in equations], np.nan_to_num(y), 0)
        fits = [self._approximate_posteriors(e) for e in equations]
        rotation = block_diag(*(fit.rotation for group in fits for fit in group))
        beta_hat = np.concatenate([fit.beta for group in fits for fit in group])
        residual_shift = np.zeros(self.continuous_count)
        if Derived.OUTCOME in self.slices:
            shift, residuals = compute_selection_shift(self.joint, fits[-2][0], fits[-1][0])
            beta_hat[-len(shift) : -1] += shift[:-1] * beta_hat[-1]
            rotation[-len(shift) :, -1] = shift * rotation[-1, -1]
            residual_shift[self.slices[Derived.OUTCOME]] = residuals
        widths = [len(e.center) for e in equations]
        sizes = [e.eta_count * len(e.center) for e in equations]
        design_rows = map(self._find_design_rows, equations, power, strict=True)
        design_cases, design_index = zip(*design_rows, strict=True)
        design_counts = np.array([index.max() + 1 for index in design_index])
        group_sizes, group_lengths = np.unique(self.case_counts, return_counts=True)
        prior_sd = np.hstack([np.tile(e.prior_sd, e.eta_count) for e in equations])
        return {
            "J": len(equations),
            "P": sum(sizes),
            "family": [STAN_FAMILY_CODES[type(e.family)] for e in equations],
            "N_eta": [e.eta_count for e in equations],
            "D": sum(widths),
            "N_coef": widths,
            "column_offset": np.cumsum([0, *widths[:-1]]),
            "coef_offset": np.cumsum([0, *sizes[:-1]]),
            "eta_offset": np.cumsum([0, *(e.eta_count for e in equations[:-1])]),
            "S": S,
            "N_complete": [len(y) for y in responses],
            "X_complete": np.hstack([np.pad(X, ((0, S - len(X)), (0, 0))) for X in designs]),
            "y_complete": [np.pad(y, (0, S - len(y))) for y in responses],
            "C": len(self.case_rows),
            "fixed": np.hstack([X[k] for X, k in zip(fixed, design_cases, strict=True)]),
            "factor": np.hstack(factor),
            "power": np.hstack(power).T,
            "N_design": design_counts,
            "design_index": np.add(design_index, 1),
            "logit_index": levels * design_counts[:, None] + design_index + 1,
            "y": np.nan_to_num(y),
            "in_likelihood": ~np.isnan(y),
            "N_groups": len(group_sizes),
            "case_count": group_sizes,
            "group_offset": np.cumsum([0, *group_lengths]),
            "case_order": np.lexsort([self.case_indices, self.case_counts]) + 1,
            "N_mis": self.continuous_count,
            "mis_index": [self._index_missing_values(e.target) for e in equations],
            "as_residual": [e.target is Derived.OUTCOME for e in equations],
            "residual_shift": residual_shift,
            "origin": [self._compute_origin(e) for e in equations],
            "prior_mean": np.hstack([np.tile(e.prior_mean, e.eta_count) for e in equations]),
            "prior_sd": np.where(prior_sd > 0, prior_sd, 1),
            "N_sigma": len(normal),
            "sigma_index": [1 + [*normal, j].index(j) for j in range(len(equations))],
            "sigma_prior_sd": [equations[j].sigma_prior_sd for j in normal],
            "sigma_rows": [row_counts[j] + self._count_densities(equations[j]) for j in normal],
            "Q": np.count_nonzero(prior_sd),
            "beta_hat": beta_hat,
            "rotation": rotation[:, prior_sd > 0],
            "sigma_hat": [fits[j][0].sigma for j in normal],
            **self._build_cluster_data(fits, np.array(design_cases), S, sum(sizes)),
        }

    def _build_cluster_data(
        self, fits: list[list[NormalApproximation]], design_cases: np.ndarray, S: int, P: int
    ) -> dict[str, Any]:
        """Return the Stan data for the random intercepts, one for each linear predictor."""
        joint, count = self.joint, self.joint.cluster_count
        codes = joint.values.get(Derived.CLUSTER, np.zeros(len(self.is_incomplete), int))
        filled, effects, prior_sd = fill_with_observed(joint.values), [], []
        for e, group in zip(joint.equations, fits, strict=True) if count else ():
            rows = select_rows(filled, ~np.isnan(joint.values[e.target]))
            X, y = e.build_design(rows), e.build_response(rows)
            for level, fit in enumerate(group, start=1):
                response = y if e.support is None else 1.0 * (y == level)
                arguments = X, response, rows[Derived.CLUSTER], fit.beta, count
                effects.append(approximate_effects(e.family, *arguments))
                prior_sd.append(e.sigma_prior_sd)
        complete = [codes[self._find_complete_rows(e)] for e in joint.equations]
        return {
            "G": count,
            "N_tau": len(effects),
            "complete_cluster": [np.resize(c, S) + 1 for c in complete],
            "design_cluster": codes[self.case_rows[design_cases]] + 1,
            "tau_prior_sd": prior_sd,
            "X_mean": np.hstack([e["X_mean"] for e in effects] or [np.empty((0, P))]),
            "eta_hat": np.reshape([e["eta_hat"] for e in effects], (len(effects), count)),
            "information": np.reshape([e["information"] for e in effects], (len(effects), count)),
        }

    def extract_continuous_draws(self, y_mis: np.ndarray) -> dict[Hashable, np.ndarray]:
        """Split ``y_mis`` by variable, in the data's units. The outcome's stay residuals."""
        draws = {label: y_mis[:, columns] for label, columns in self.slices.items()}
        for e in self.joint.equations:
            if e.target in draws and e.target is not Derived.OUTCOME:
                draws[e.target] = draws[e.target] * e.y_scale + e.y_center
        return draws

    def draw_discrete_values(
        self, case_density: np.ndarray, rng: np.random.Generator
    ) -> tuple[dict[Hashable, np.ndarray], dict[Hashable, np.ndarray]]:
        """Return draws of each discrete variable's missing values, and level probabilities."""
        starts, ends = self.offsets[:-1], self.offsets[1:]
        sampled_cases = np.empty((len(starts), len(case_density)), int)
        probability = np.empty(self.offsets[-1])
        for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
            p = softmax(case_density[:, start:end].T, axis=0)
            probability[start:end] = p.mean(axis=1)
            uniform, sampled_cases[i] = rng.random(len(case_density)), start
            for level_probability in p[:-1]:  # inverse transform sampling
                uniform -= level_probability
                sampled_cases[i] += uniform > 0
        draws, probabilities = {}, {}
        for label in self.discrete:
            mask, x = self.masks[label][self.summed_rows], self.values[label][: len(probability)]
            draws[label] = x[sampled_cases[mask]].T
            by_level = probability * encode_indicators(x, self.joint.supports[label])
            probabilities[label] = np.add.reduceat(by_level.T, starts)[mask]
        return draws, probabilities

    def _find_complete_rows(self, equation: Equation) -> np.ndarray:
        return ~self.is_incomplete & ~np.isnan(self.joint.values[equation.target])

    def _find_design_rows(
        self, equation: Equation, power: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a case for each distinct design row, padded to all cases, and each case's row."""
        cases = np.arange(len(self.case_rows))
        if not equation.family.is_binary or power.any():
            return cases, cases
        keys = [self.values[label] for label in self.discrete if label in equation.predictors]
        _, first, inverse = np.unique([self.case_rows, *keys], True, True, axis=1)
        return np.resize(first, len(cases)), inverse

    def _reduce_rows(self, equation: Equation) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the complete rows' design and response, or their R factor, and their count."""
        mask = self._find_complete_rows(equation)
        if not mask.any():
            return np.zeros((0, len(equation.center))), np.zeros(0), 0
        values = select_rows(self.joint.values, mask)
        X, y = equation.build_design(values), equation.build_response(values)
        if equation.family.is_linear and not self.joint.cluster_count:
            R = compute_triangular_factor(X, y)
            return R[:, :-1], R[:, -1], len(y)
        return X, y, len(y)

    def _count_densities(self, equation: Equation) -> int:
        """Count the incomplete rows with a factor 1 / sigma; a missing outcome has none."""
        if equation.target is Derived.OUTCOME:
            return int(np.sum(~np.isnan(self.joint.values[equation.target][self.rows])))
        return len(self.rows)

    def _index_missing_values(self, label: Hashable) -> np.ndarray:
        indices = np.full(len(self.is_incomplete), self.continuous_count)
        if label in self.slices:
            indices[self.masks[label]] = np.arange(self.continuous_count)[self.slices[label]]
        return indices[self.case_rows] + 1

    def _compute_origin(self, equation: Equation) -> float:
        if equation.target not in self.slices:
            return 0.0
        origin, unit = self.joint.units[equation.target]
        return (equation.y_center - origin) / unit

    def _decompose_design(self, equation: Equation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Split each column into fixed + factor * (powers of the incomplete continuous variables).

        Each power is measured by doubling its variable, and then verified at other values.
        """
        units, targets = self.joint.units, [e.target for e in self.joint.equations]
        labels = [label for label in self.slices if label in equation.predictors]
        ones = np.ones(len(self.case_rows))

        def evaluate_columns(z: dict[Hashable, Any]) -> np.ndarray:
            raw = {k: units[k][0] + units[k][1] * z.get(k, 1) * ones for k in labels}
            try:
                return equation.build_columns(self.values | raw)
            except ValueError:  # a spline rejects values beyond its knots
                return np.full((len(ones), len(equation.center)), np.nan)

        factor = evaluate_columns({})
        power = np.zeros((len(targets), factor.shape[1]), int)
        for label in labels:
            with np.errstate(all="ignore"):
                ratio = abs(evaluate_columns({label: 2})).sum(axis=0) / abs(factor).sum(axis=0)
                exponents = np.rint(np.nan_to_num(np.log2(ratio)).clip(0, 10))
            power[targets.index(label)] = exponents
            z = np.resize([-1.7, 0.3, 2.9, -40.0, 40.0], len(factor))
            for x in z, -z, 1 / z:
                actual, expected = evaluate_columns({label: x}), factor * x[:, None] ** exponents
                is_monomial = np.isclose(actual, expected, 1e-5, 1e-7).all(axis=0)
                if not is_monomial.all():
                    names = [t for t in np.array(self.terms)[~is_monomial] if str(label) in t]
                    raise ValueError(
                        f"Column {label!r} has missing values, so fit_joint accepts it only in "
                        f"products and integer powers, not in {format_items(names or self.terms)}. "
                        "Store the transformed values in a separate column, or use fit_bayes_mi."
                    )
        is_varying = power.any(axis=0)
        return np.where(is_varying, 0, factor) - equation.center, factor * is_varying, power

    def _approximate_posteriors(self, equation: Equation) -> list[NormalApproximation]:
        """Approximate each linear predictor's posterior, from complete cases if they suffice."""
        values = self.joint.values
        mask = find_complete_rows(values, [equation.target, *equation.predictors])
        is_selection = equation.target is Derived.IS_MISSING
        has_enough_rows = mask.sum() >= 3 * len(equation.center) and not is_selection
        values = select_rows(values, mask) if has_enough_rows else fill_with_observed(values)
        X, y = equation.build_design(values), equation.build_response(values)
        if is_selection:  # filled values carry no information on the slope, so use its prior
            constrained = replace(equation, prior_sd=np.append(equation.prior_sd[:-1], 0))
            fit = constrained.approximate_posterior(X, y)
            fit.beta[-1] = equation.prior_mean[-1]
            fit.rotation[-1, -1] = min(equation.prior_sd[-1], 1)
            return [fit]
        if equation.support is None:
            return [equation.approximate_posterior(X, y)]
        pairs = [(y == 0) | (y == level) for level in range(1, len(equation.support))]
        return [equation.approximate_posterior(X[rows], 1.0 * (y[rows] > 0)) for rows in pairs]
