"""The functional form of one column's regression. The default is linear in the column's units."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from missingkit.imputation.target import Target


class Scale(NamedTuple):
    """The Box-Cox transformation of ``value + offset``, up to a linear function."""

    power: float = 1.0  # 0 is the logarithm
    offset: float = 0.0
    minimum: float = 1e-300  # of value + offset, for a value that another model drew

    def transform(self, values: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return values
        shifted = np.maximum(values + self.offset, self.minimum)
        return shifted**self.power if self.power else np.log(shifted)

    def invert(self, values: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return values
        if self.power == 0:
            return np.exp(values.clip(max=300)) - self.offset
        return np.abs(values) ** (1 / self.power) - self.offset

    def compute_log_jacobian(self, values: np.ndarray) -> float:
        """Return the term that converts a log likelihood on this scale to the column's units."""
        if self.power == 1:
            return 0.0
        return float(np.log((self.power or 1) * (values + self.offset) ** (self.power - 1)).sum())


class Term(NamedTuple):
    """A product of design variables or, if ``origin`` is set, the logarithm of one."""

    variables: tuple[int, ...]
    origin: float | None = None  # the standardized value at which the logarithm diverges
    minimum: float = 0.0  # the smallest argument of the logarithm

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        """Return the term's value in each row of ``x`` (..., rows, variables)."""
        values = x[..., self.variables[0]]
        for variable in self.variables[1:]:
            values = values * x[..., variable]
        if self.origin is None:
            return values
        return np.log(np.maximum(values - self.origin, self.minimum))


@dataclass(frozen=True, eq=False)
class Form:
    """What ``method="auto"`` adds to a regression. Variables are indices in the design matrix."""

    terms: tuple[Term, ...] = ()
    scale: Scale = field(default_factory=Scale)
    variance_variables: tuple[int, ...] = ()  # the predictors of the log residual SD
    is_variance_by_mean: bool = False  # whether the fitted mean is one of those predictors
    point_masses: tuple[float, ...] = ()  # values whose probability has a logistic model
    support: Target | None = None  # the other observed values, and the limits of the draws
    bandwidth: float = 0.0  # of a normal kernel that smooths the standardized residuals
    slope_sds: dict[int, float] | None = None  # prior SDs in the model of a rare level

    @property
    def has_variance_model(self) -> bool:
        return self.is_variance_by_mean or bool(self.variance_variables)

    def restrict(self, variables: np.ndarray) -> Form:
        """Return the form for a matrix of only ``variables``, without what needs any other."""
        if not (self.terms or self.variance_variables or self.slope_sds):
            return self
        index = {variable: i for i, variable in enumerate(variables.tolist())}
        terms = [term for term in self.terms if all(v in index for v in term.variables)]
        sds = self.slope_sds and {index[v]: sd for v, sd in self.slope_sds.items() if v in index}
        return replace(
            self,
            terms=tuple(t._replace(variables=tuple(index[v] for v in t.variables)) for t in terms),
            variance_variables=tuple(index[v] for v in self.variance_variables if v in index),
            slope_sds=sds,
        )

    def append_terms(self, x: np.ndarray) -> np.ndarray:
        """Return ``x`` (..., rows, variables) with a further variable for each term."""
        if not self.terms:
            return x
        count = x.shape[-1]
        z = np.empty((*x.shape[:-2], count + len(self.terms), x.shape[-2]))
        z[..., :count, :] = x.mT
        for index, term in enumerate(self.terms, count):
            z[..., index, :] = term.evaluate(x)
        return z.mT


LINEAR_FORM = Form()
