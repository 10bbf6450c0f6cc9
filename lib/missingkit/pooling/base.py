"""m estimates with their covariances: Rubin's rules, and the Monte Carlo error of the result."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from scipy import special

from missingkit._utils.messages import format_items
from missingkit.pooling.derived import InverseLink
from missingkit.pooling.frames import (
    LOCATION_COLUMNS,
    build_index,
    build_term_frame,
    exponentiate_summary,
)
from missingkit.rules import apply_rubins_rules, compute_t_inference

LINK_STEP = 1e-5  # of the central difference of an inverse link


@dataclass(frozen=True, repr=False, eq=False)
class PooledEstimates:
    """The part of ``Pooled`` that needs no model. See that class for the attributes."""

    terms: tuple[Hashable, ...]
    Q: np.ndarray
    U: np.ndarray
    df_complete: float
    _: KW_ONLY
    df_by_term: np.ndarray | None = None  # replaces df_complete where it differs between terms
    auxiliary_terms: tuple[Hashable, ...] = ()  # thresholds and dispersions: not coefficients
    inverse_link: InverseLink | None = None  # maps the scale of Q to the reported one
    is_response_scale: bool = False  # the reported values are not on a log scale

    def __post_init__(self) -> None:
        check_imputation_count(self.m)
        if not self.df_complete > 0:
            raise ValueError(f"df_complete must be positive, not {self.df_complete}.")
        U = self._variances
        is_valid = (np.isfinite(self.Q) & np.isfinite(U) & (U >= 0)).all(axis=0) & U.any(axis=0)
        if not is_valid.all():
            names = [term for term, valid in zip(self.terms, is_valid, strict=True) if not valid]
            raise ValueError(
                f"The term {format_items(names)} cannot be pooled: each imputation must give it a "
                "finite estimate and a positive, finite variance."
            )

    @property
    def m(self) -> int:
        """The number of imputations."""
        return len(self.Q)

    @property
    def estimates(self) -> pd.DataFrame:
        """One row of estimates for each imputation."""
        return self._build_imputation_frame(self.Q)

    @property
    def variances(self) -> pd.DataFrame:
        """One row of squared standard errors for each imputation."""
        return self._build_imputation_frame(self._variances)

    def summary(self, level: float = 0.95, *, exponentiate: bool = False) -> pd.DataFrame:
        """Apply Rubin's rules to each term, with Barnard and Rubin's degrees of freedom.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        exponentiate : bool, default False
            Whether to report odds, rate or hazard ratios: the exponentials of ``estimate``,
            ``conf_low`` and ``conf_high``. The other columns stay on the log scale. Thresholds and
            dispersions are omitted.

        Returns
        -------
        pandas.DataFrame
            One row for each term: ``estimate``, ``std_error``, ``statistic``, ``df``, ``p_value``,
            ``conf_low`` and ``conf_high``; the variances ``within``, ``between`` and ``total``;
            ``riv`` (relative increase in variance), ``lambda`` (proportion of variance due to
            missing data) and ``fmi`` (fraction of missing information).

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.pool_estimates([1, 2, 3], [1, 1, 1]).summary()["riv"].round(3).item()
        1.333
        """
        df_complete = self.df_complete if self.df_by_term is None else self.df_by_term
        rules = apply_rubins_rules(self.Q, self._variances, df_complete)
        columns = compute_t_inference(rules["estimate"], rules["total"], rules["df"], level) | rules
        if exponentiate and self.is_response_scale:
            raise ValueError(
                "These estimates are already on the response scale. Exponentiate coefficients, "
                "contrasts, or predictions with scale='link'."
            )
        if self.inverse_link is not None:
            columns["std_error"] = columns["std_error"] * self._compute_link_slopes()
            columns |= {name: self.inverse_link(columns[name]) for name in LOCATION_COLUMNS}
        summary = build_term_frame(self.terms, columns)
        return exponentiate_summary(summary, self.auxiliary_terms) if exponentiate else summary

    def monte_carlo_error(self) -> pd.DataFrame:
        """Estimate the standard deviation of each result over random seeds.

        This is the jackknife over imputations (Royston, Carlin and White 2009), which for the
        estimate is sqrt(B / m). It needs at least three imputations.

        Returns
        -------
        pandas.DataFrame
            The Monte Carlo errors of ``estimate`` and ``std_error``, for each term.

        Examples
        --------
        >>> import missingkit as mk
        >>> errors = mk.pool_estimates([1, 2, 3], [1, 1, 1]).monte_carlo_error()
        >>> errors["estimate"].round(3).item()
        0.577
        """
        m, Q, U = self.m, self.Q, self._variances
        if m < 3:
            raise ValueError("Monte Carlo error needs at least three imputations.")
        squares = (Q - Q.mean(axis=0)) ** 2
        within = (U.sum(axis=0) - U) / (m - 1)  # row i leaves imputation i out
        between = (squares.sum(axis=0) - squares * m / (m - 1)) / (m - 2)
        std_errors = np.sqrt(within + (1 + 1 / (m - 1)) * between)
        errors = {
            "estimate": Q.std(axis=0, ddof=1) / np.sqrt(m),
            "std_error": np.sqrt((m - 1) * std_errors.var(axis=0)),
        }
        slopes = self._compute_link_slopes()
        return build_term_frame(self.terms, {name: x * slopes for name, x in errors.items()})

    def imputations_needed(self, cv: float = 0.05) -> int:
        """Compute the number of imputations that makes the standard errors reproducible.

        This is von Hippel's (2020) rule, m = 1 + (fmi / cv)^2 / 2, at the upper 95% limit of the
        largest fraction of missing information.

        Parameters
        ----------
        cv : float, default 0.05
            The target coefficient of variation of each standard error over random seeds.

        Returns
        -------
        int
            The number of imputations, at least 2.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.pool_estimates([1, 2, 3], [1, 1, 1]).imputations_needed(cv=0.1)
        43
        """
        if not 0 < cv < 1:
            raise ValueError(f"cv must lie between 0 and 1, such as 0.05, not {cv}.")
        fmi = self.summary()["fmi"].max()
        upper = special.expit(special.logit(fmi) + special.ndtri(0.975) * np.sqrt(2 / self.m))
        return max(2, int(np.ceil(1 + (upper / cv) ** 2 / 2)))

    @property
    def _variances(self) -> np.ndarray:
        return self.U if self.U.ndim == 2 else np.diagonal(self.U, axis1=1, axis2=2)

    def _compute_link_slopes(self) -> np.ndarray | float:
        """Return the derivative of ``inverse_link`` at the estimates, for the delta method."""
        if self.inverse_link is None:
            return 1.0
        upper, lower = (self.inverse_link(self.Q.mean(axis=0) + h) for h in (LINK_STEP, -LINK_STEP))
        return (upper - lower) / (2 * LINK_STEP)

    def _build_imputation_frame(self, values: np.ndarray) -> pd.DataFrame:
        rows = pd.RangeIndex(self.m, name="imputation")
        return pd.DataFrame(values, rows, build_index(self.terms, "term").copy())


def check_imputation_count(m: int) -> None:
    if m < 2:
        raise ValueError(
            f"At least two imputations are needed to estimate their variance, not {m}."
        )
