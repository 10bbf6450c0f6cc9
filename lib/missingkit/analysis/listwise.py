"""Fit a regression to the complete cases (listwise deletion)."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit.analysis.designs import FitOptions, build_sample, encode_column, fit_sample
from missingkit.analysis.mixed import describe_boundary, fit_mixed_cases
from missingkit.models.families import get_family
from missingkit.models.formulas.model import Model, find_variables, is_plain_formula
from missingkit.models.mixed.formula import parse_mixed_formula
from missingkit.models.regression import Regression, describe_overdispersion
from missingkit.pooling.frames import build_term_frame, exponentiate_summary, extend_heading
from missingkit.rules import compute_t_inference


@dataclass(frozen=True, repr=False, eq=False)
class CompleteCases(DisplayMixin):
    """A regression on the rows that are complete in the formula's columns.

    Attributes
    ----------
    family : str
        The name of the model family.
    rows : int
        The number of rows used.
    dropped : int
        The number of incomplete rows.
    variance_components, intraclass_correlation : pandas.Series and float, or None
        A mixed model's variances, and the proportion that is between clusters.

    Examples
    --------
    >>> import missingkit as mk
    >>> fit = mk.complete_cases("weight ~ height", mk.load_dataset("height_weight_mar"))
    >>> fit.rows, fit.dropped
    (110, 397)
    """

    model: Model
    family: str
    fit: Regression
    rows: int
    dropped: int
    df: float | np.ndarray  # infinite for normal tests
    note: str = ""  # printed after the heading
    variance_components: pd.Series | None = None
    intraclass_correlation: float | None = None

    def summary(self, level: float = 0.95, *, exponentiate: bool = False) -> pd.DataFrame:
        """Compute tests and intervals: t for a linear model or clusters, and otherwise normal.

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
            ``conf_low`` and ``conf_high``.

        Examples
        --------
        >>> import missingkit as mk
        >>> fit = mk.complete_cases("weight ~ height", mk.load_dataset("height_weight_mar"))
        >>> fit.summary()["df"].tolist()
        [108.0, 108.0]
        """
        terms = self.model.parameter_names
        df = np.full(len(terms), self.df)
        tests = compute_t_inference(self.fit.coefficients, np.diag(self.fit.covariance), df, level)
        summary, auxiliary_terms = build_term_frame(terms, tests), self.model.family.auxiliary_terms
        return exponentiate_summary(summary, auxiliary_terms) if exponentiate else summary

    def _format_heading(self) -> str:
        heading = f"{self.model.formula}, on {self.rows} complete rows ({self.dropped} dropped)"
        variances = self.variance_components, self.intraclass_correlation
        return extend_heading(heading, *variances, self.note)

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary()


def complete_cases(
    formula: str,
    data: pd.DataFrame,
    family: str = "gaussian",
    *,
    weights: Hashable | None = None,
    cov_type: str = "nonrobust",
    groups: Hashable | None = None,
) -> CompleteCases:
    """Fit a regression after listwise deletion, as a baseline for other methods.

    Parameters
    ----------
    formula : str
        The analysis model, such as ``"y ~ x + z"``. Only its columns, ``weights`` and ``groups``
        determine which rows are used.
    data : pandas.DataFrame
        The incomplete dataset.
    family : str, default "gaussian"
        The distribution of the outcome, as in ``Imputations.fit``.
    weights : hashable, optional
        The column of nonnegative row weights.
    cov_type : {"nonrobust", "HC0", "HC3", "cluster"}, default "nonrobust"
        Model-based, heteroskedasticity-consistent or cluster-robust standard errors.
    groups : hashable, optional
        The column that identifies the clusters, for ``cov_type="cluster"``.

    Returns
    -------
    CompleteCases
        The fit, and the numbers of rows used and dropped.

    Examples
    --------
    >>> import missingkit as mk
    >>> fit = mk.complete_cases("weight ~ height", mk.load_dataset("height_weight_mar"))
    >>> fit.summary().index.tolist()
    ['Intercept', 'height']
    """
    distribution, options = get_family(family), FitOptions(weights, cov_type, groups)
    parts = parse_mixed_formula(formula)
    formulas = [parts.fixed, *parts.random_formulas] if parts else [formula]
    labels = [label for f in formulas for label in find_variables(f, data)]
    options.check_columns(data)
    labels += [parts.find_cluster(data)] if parts else options.labels
    columns = {label: data[label] for label in labels}
    missing_mask = np.zeros(len(data), dtype=bool)
    for series in columns.values():
        missing_mask |= series.array.isna()
    if missing_mask.all():
        raise ValueError(f"No row is complete in the columns {format_items(columns)}.")
    counts = int(np.sum(~missing_mask)), int(missing_mask.sum())
    if parts:
        mixed, reml = fit_mixed_cases(data[~missing_mask], parts, distribution, options)
        mixed.fixed.formula = formula  # for the result's heading
        fit = Regression(reml.coefficients[0], reml.covariance[0], np.array(np.nan))
        arguments = mixed.fixed, family, fit, *counts, reml.df[0], describe_boundary(reml)
        return CompleteCases(*arguments, **mixed.summarize_variances(reml))
    is_numeric = all(x.dtype.kind in "iufb" for x in columns.values())
    if is_numeric and is_plain_formula(formula, data) and not distribution.has_levels:
        model = Model(formula, data, family=distribution)  # no term depends on which rows remain
        values = {c: x.encode(columns[c])[~missing_mask] for c, x in model.columns.items()}
    else:
        complete_data = data[~missing_mask]
        model = Model(formula, complete_data, per_dataset=True, family=distribution)
        values = model.encode(complete_data)
    values = {c: encode_column(columns[c])[~missing_mask] for c in options.labels} | values
    fit, df = fit_sample(model, values, build_sample(model, values, weights), options)
    notes = [*options.describe(), options.get_advice()]
    if not options.is_robust:
        notes.append(describe_overdispersion(distribution, fit.residual_squares, df))
    test_df = df if distribution.has_scale or groups is not None else np.inf
    return CompleteCases(model, family, fit, *counts, test_df, " ".join(filter(None, notes)))
