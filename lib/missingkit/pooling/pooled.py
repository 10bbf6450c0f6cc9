"""The pooled result of one analysis of m completed datasets."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit.models.families import FAMILIES, Binomial
from missingkit.pooling.base import PooledEstimates
from missingkit.pooling.base import check_imputation_count as check_imputation_count
from missingkit.pooling.derived import DerivedEstimates, Predictor, apply_contrasts
from missingkit.pooling.estimates import convert_estimates
from missingkit.pooling.frames import LOCATION_COLUMNS, extend_heading
from missingkit.rules import apply_rubins_rules, compute_t_inference

DISPLAY_COLUMNS = ["estimate", "std_error", "df", "p_value", "conf_low", "conf_high", "fmi"]


class FitInputs(NamedTuple):
    """The data behind one fit, which ``compare`` checks against the other model's."""

    design: dict[Hashable, np.ndarray]  # by column name
    shared: dict[str, np.ndarray]  # the outcome, and any weights, offsets and groups


@dataclass(frozen=True, repr=False, eq=False)
class Pooled(PooledEstimates, DisplayMixin):
    """m fits of one model, returned by ``Imputations.fit``, ``pool`` and ``pool_estimates``.

    Attributes
    ----------
    terms : tuple
        The names of the estimated parameters.
    Q : numpy.ndarray
        The estimates, with shape (m, terms).
    U : numpy.ndarray
        Their covariance matrices, with shape (m, terms, terms). ``pool_estimates`` and over 200
        predictions have only variances, with shape (m, terms).
    df_complete : float
        The degrees of freedom if no value were missing.
    formula, family, outcome : str or None
        The analysis model, if known.
    rows : int or None
        The number of rows in each dataset, if known.
    variance_components : pandas.Series or None
        A mixed model's variances and covariances, averaged over imputations.
    intraclass_correlation : float or None
        The proportion of a mixed model's variance that is between clusters.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> fit = imp.fit("Ozone ~ Wind")
    >>> fit.m, fit.terms
    (5, ('Intercept', 'Wind'))
    """

    # These fields are available only when whole fits were pooled.
    formula: str | None = None
    family: str | None = None
    outcome: str | None = None
    rows: int | None = None
    r2: np.ndarray | None = None  # each fit's R-squared and adjusted R-squared, (m, 2)
    scale: np.ndarray | None = None  # each fit's maximum-likelihood error variance
    log_likelihood: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None  # of (Q, scale)
    iterate_inputs: Callable[[], Iterator[FitInputs]] | None = None  # one for each imputation
    predictor: Predictor | None = None
    variance_components: pd.Series | None = None
    intraclass_correlation: float | None = None
    is_df_explicit: bool = False  # whether the caller passed df_complete
    title: str = ""  # what was derived from the coefficients, as in "Predictions"
    remarks: tuple[str, ...] = ()  # sentences on weights and robust errors, for a paper
    note: str = ""  # printed after the heading

    def estimate_contrast(self, contrast: str | Sequence[str]) -> Pooled:
        """Pool linear combinations of the terms.

        Parameters
        ----------
        contrast : str or sequence of str
            Expressions in the names of the terms, such as ``"age - 2 * income"``.

        Returns
        -------
        Pooled
            One term for each expression.

        Examples
        --------
        >>> import missingkit as mk
        >>> fit = mk.impute(mk.load_dataset("airquality"), m=5, seed=1).fit("Ozone ~ Wind + Temp")
        >>> fit.estimate_contrast("Wind + 2 * Temp").terms
        ('Wind + 2 * Temp',)
        """
        if self.inverse_link is not None:
            raise ValueError("A contrast of predictions needs predict(new_rows, scale='link').")
        contrasts: Any = contrast if isinstance(contrast, list | tuple) and contrast else [contrast]
        derived, term_mask = apply_contrasts(contrasts, self.terms, self.Q, self.U)
        return self._pool_derived(derived, "Contrasts", term_mask)

    def predict(self, new_rows: pd.DataFrame, scale: str = "response") -> Pooled:
        """Pool the model's mean at new values of the predictors.

        Parameters
        ----------
        new_rows : pandas.DataFrame
            The predictors, with no missing value.
        scale : {"response", "link"}, default "response"
            Whether ``summary`` gives means and probabilities, or linear predictors. The former are
            pooled on the link scale, and then transformed back.

        Returns
        -------
        Pooled
            One term for each row, or for each level of the outcome and each row.

        Examples
        --------
        >>> import pandas as pd
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> fit = imp.fit("I(Ozone > 60) ~ Temp", family="binomial")
        >>> fit.predict(pd.DataFrame({"Temp": [60, 97]})).summary()["estimate"].round().tolist()
        [0.0, 1.0]
        """
        derived = self._get_predictor("predict").predict(self.Q, self.U, new_rows, scale)
        return self._pool_derived(derived, "Predictions")

    def estimate_marginal_effects(self) -> Pooled:
        """Pool each variable's effect on the outcome's mean, averaged over each dataset's rows.

        The effect is a derivative for a continuous variable. For a categorical or 0/1 variable,
        it is the difference between each level and the first.

        Returns
        -------
        Pooled
            One term for each effect, or for each level of the outcome and each effect.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.fit("I(Ozone > 60) ~ Wind * Temp", "binomial").estimate_marginal_effects().terms
        ('Wind', 'Temp')
        """
        predictor = self._get_predictor("estimate_marginal_effects")
        derived = predictor.estimate_marginal_effects(self.Q, self.U)
        return self._pool_derived(derived, "Average marginal effects")

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Exponentiate the pooled log odds ratios of a logistic model.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            ``odds_ratio``, ``conf_low``, ``conf_high`` and ``p_value`` for each coefficient.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> ratios = imp.fit("I(Ozone > 60) ~ Wind", family="binomial").odds_ratios()
        >>> bool(ratios.loc["Wind", "conf_high"] < 1)
        True
        """
        family = FAMILIES.get(self.family or Binomial.name)  # bare estimates count as log odds
        if not (family and family.is_log_odds):
            raise ValueError(
                f"Odds ratios need the coefficients of a logistic model, and this one is "
                f"{self.family}. For other ratios, use summary(exponentiate=True)."
            )
        ratios = self.summary(level, exponentiate=True)[[*LOCATION_COLUMNS, "p_value"]]
        return ratios.rename(columns={"estimate": "odds_ratio"})

    def r_squared(self, adjusted: bool = False, level: float = 0.95) -> pd.Series:
        """Pool the R-squared of a linear model on Fisher's z scale (Harel 2009).

        Parameters
        ----------
        adjusted : bool, default False
            Whether to pool the adjusted R-squared.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        pandas.Series
            ``estimate``, ``conf_low`` and ``conf_high``.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> fit = imp.fit("Ozone ~ Wind")
        >>> fit.r_squared()["estimate"].round(1).item()
        0.3
        """
        if self.r2 is None or self.rows is None or self.rows <= 3:
            raise ValueError("R-squared needs least-squares fits to more than three rows.")
        z = np.arctanh(np.sqrt(self.r2[:, int(adjusted)].clip(0)))
        rules = apply_rubins_rules(z, np.full(self.m, 1 / (self.rows - 3)), np.inf)
        normal = compute_t_inference(rules["estimate"], rules["total"], np.array(np.inf), level)
        limits = pd.Series({name: normal[name] for name in ("estimate", "conf_low", "conf_high")})
        return np.tanh(limits.clip(lower=0)) ** 2

    def _get_predictor(self, method_name: str) -> Predictor:
        if self.predictor is None:
            raise ValueError(f"{method_name} needs the result of imp.fit, which keeps the formula.")
        return self.predictor

    def _pool_derived(
        self, derived: DerivedEstimates, title: str, term_mask: np.ndarray | None = None
    ) -> Pooled:
        """``term_mask`` (derived terms, terms) marks the terms that each one depends on."""
        df_by_term = None
        if self.df_by_term is not None and term_mask is not None:
            df_by_term = np.where(term_mask, self.df_by_term, np.inf).min(axis=1)
        return Pooled(
            tuple(derived.terms),
            derived.Q,
            derived.U,
            self.df_complete,
            df_by_term=df_by_term,
            inverse_link=derived.inverse_link,
            is_response_scale=derived.is_response_scale or self.is_response_scale,
            formula=self.formula,
            family=self.family,
            rows=self.rows,
            is_df_explicit=self.is_df_explicit,
            title=title,
        )

    def _format_heading(self) -> str:
        heading = f"{self.formula or 'Estimates'}, pooled over {self.m} imputations"
        if self.title:
            heading = f"{self.title} of {heading}" if self.formula else heading
        if self.is_df_explicit:
            heading += f", with df_complete = {self.df_complete:g}"
        variances = self.variance_components, self.intraclass_correlation
        return extend_heading(heading, *variances, self.note)

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary()[DISPLAY_COLUMNS]


def pool_estimates(
    estimates: Any,
    variances: Any,
    df_complete: float = np.inf,
    terms: Sequence[Hashable] | None = None,
) -> Pooled:
    """Pool m estimates and their variances by Rubin's rules.

    Parameters
    ----------
    estimates : array_like
        m values, or m rows with one column for each term. A DataFrame or a list of Series
        supplies the term names.
    variances : array_like
        The squared standard errors, with the same shape.
    df_complete : float, default inf
        The degrees of freedom if no value were missing.
    terms : sequence, optional
        A name for each column.

    Returns
    -------
    Pooled
        The pooled result.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.pool_estimates([1, 2, 3], [1, 1, 1]).summary()[["estimate", "total", "df"]]
              estimate     total     df
    term
    estimate       2.0  2.333333  6.125
    """
    arrays = convert_estimates(estimates, variances, terms)
    return Pooled(*arrays, float(df_complete), is_df_explicit=bool(np.isfinite(df_complete)))
