"""One regression in standardized units, with its priors and a normal approximation."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from missingkit._utils.messages import format_items
from missingkit.models.families import Binomial, Family, Gaussian, Poisson, get_family
from missingkit.models.formulas.model import Values
from missingkit.models.regression import approximate_posterior, compute_triangular_factor

# Default prior SDs, in SDs of a normal outcome or on the link scale, per SD of a design column.
INTERCEPT_SD = 10.0
SLOPE_SD: dict[type[Family], float] = {Gaussian: 10.0, Binomial: 2.5, Poisson: 2.5}
SIGMA_SD = 2.5
STAN_FAMILY_CODES: dict[type[Family], int] = {Gaussian: 1, Binomial: 2, Poisson: 3}


class Derived(Enum):
    """Keys for the variables that are not columns of the dataset."""

    OUTCOME = "the left side of the formula"
    IS_MISSING = "the selection model's missingness indicator"
    CLUSTER = "each row's cluster, counted from 0"


class NormalApproximation(NamedTuple):
    """The posterior is approximately ``beta + rotation @ z``, for standard normal ``z``."""

    beta: np.ndarray
    rotation: np.ndarray
    sigma: float


@dataclass(frozen=True, eq=False)
class Equation:
    """The regression of ``values[target]`` on ``build_columns(values) - center``."""

    name: str
    family: Family
    target: Hashable
    predictors: tuple[Hashable, ...]
    build_columns: Callable[[Values], np.ndarray]
    center: np.ndarray
    prior_mean: np.ndarray
    prior_sd: np.ndarray  # 0 fixes a coefficient at its prior mean
    sigma_prior_sd: float = SIGMA_SD
    y_center: float = 0.0
    y_scale: float = 1.0
    support: np.ndarray | None = None  # a discrete target's values, coded as 0, 1, 2, ...

    @property
    def eta_count(self) -> int:
        """The number of linear predictors: one for each level after the first."""
        return 1 if self.support is None else len(self.support) - 1

    def build_design(self, values: Values) -> np.ndarray:
        return self.build_columns(values) - self.center

    def build_response(self, values: Values) -> np.ndarray:
        y = values[self.target]
        if self.support is not None:
            return np.where(np.isnan(y), np.nan, np.searchsorted(self.support, y))
        return (y - self.y_center) / self.y_scale

    def approximate_posterior(self, X: np.ndarray, y: np.ndarray) -> NormalApproximation:
        """Return the Laplace approximation, which preconditions the sampler."""
        (n, p), sigma = X.shape, 1.0
        if self.family.has_scale:
            residual = y - X @ np.linalg.lstsq(X, y)[0]
            sigma = np.sqrt(residual @ residual / (n - p)) if n > p else self.sigma_prior_sd
            sigma = max(float(sigma), 1e-12)
        moments = approximate_posterior(X, y, self.family, self.prior_mean, self.prior_sd, sigma)
        return NormalApproximation(*moments, sigma)

    def build_stan_data(self, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        """Return the sizes, priors and approximation that each single-regression program takes."""
        beta, rotation, sigma = self.approximate_posterior(X, y)
        data = {"N": len(y), "P": X.shape[1], "beta_hat": beta, "rotation": rotation}
        data |= {"prior_mean": self.prior_mean, "prior_sd": self.prior_sd}
        return data | {"sigma_prior_sd": self.sigma_prior_sd, "sigma_hat": sigma}

    def build_program(self, values: Values) -> tuple[str, dict[str, Any], int]:
        """Return a Stan program's name and data for complete ``values``, and the rows it reads."""
        X, y = self.build_design(values), self.build_response(values)
        data = self.build_stan_data(X, y)
        if not self.family.is_linear:
            return "glm", data | {"X": X, "y": y, "is_poisson": self.family.is_count}, len(y)
        R = compute_triangular_factor(X, y)
        return "linear", data | {"K": len(R), "R_X": R[:, :-1], "R_y": R[:, -1]}, 0


def find_complete_rows(values: Values, labels: Iterable[Hashable]) -> np.ndarray:
    """Return a mask of the rows in which all of ``labels`` are observed."""
    mask = np.full(len(next(iter(values.values()))), True)
    for label in labels:
        mask &= ~np.isnan(values[label])
    return mask


def select_rows(values: Values, rows: np.ndarray) -> dict[Hashable, np.ndarray]:
    """Index the last axis of every variable by ``rows``."""
    return {label: x[..., rows] for label, x in values.items()}


def fill_with_observed(values: Values) -> dict[Hashable, np.ndarray]:
    """Replace each variable's NaNs by cycling through its observed values, for initialization."""
    filled = {label: x.copy() for label, x in values.items()}
    for x in filled.values():
        missing_mask = np.isnan(x)
        x[missing_mask] = np.resize(x[~missing_mask], missing_mask.sum())
    return filled


def require_stan_family(name: str) -> None:
    """Raise ValueError if the Stan programs lack the likelihood of the family ``name``."""
    if type(get_family(name)) not in STAN_FAMILY_CODES:
        names = format_items(family.name for family in STAN_FAMILY_CODES)
        raise ValueError(
            f"The Bayesian models do not support family={name!r}. Choose from {names}, or use "
            f"impute(data, formula=..., family={name!r}) and then fit."
        )
