"""Linear regression by full-information maximum likelihood (FIML)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit.data.columns import check_values, infer_column, is_identifier, require_columns
from missingkit.data.labels import list_labels
from missingkit.missingness.information import compute_information, fold_symmetric
from missingkit.missingness.likelihood import em
from missingkit.models.formulas.model import Model
from missingkit.pooling.frames import build_term_frame
from missingkit.rules import compute_observed_df, compute_t_inference

MAX_VARIABLES = 60  # the information matrix takes memory in proportion to the fourth power


@dataclass(frozen=True, repr=False, eq=False)
class FimlFit(DisplayMixin):
    """A linear regression by full-information maximum likelihood, returned by ``fit_fiml``.

    Attributes
    ----------
    formula : str
        The analysis model.
    coefficients : pandas.Series
        The estimate of each term.
    covariance : pandas.DataFrame
        Their covariance, from the observed information.
    fmi : pandas.Series
        The fraction of missing information of each term.
    residual_variance : float
        The maximum-likelihood estimate of the error variance.
    rows : int
        The number of rows with an observed value in the model.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.fit_fiml("Ozone ~ Solar.R", mk.load_dataset("airquality")).rows
    151
    """

    formula: str
    coefficients: pd.Series
    covariance: pd.DataFrame
    fmi: pd.Series
    residual_variance: float
    rows: int

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Compute t tests and intervals, with Barnard and Rubin's observed-data degrees of freedom.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            One row for each term: ``estimate``, ``std_error``, ``statistic``, ``df``, ``p_value``,
            ``conf_low``, ``conf_high`` and ``fmi``.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.fit_fiml("Ozone ~ Wind", mk.load_dataset("airquality")).summary().index.tolist()
        ['Intercept', 'Wind']
        """
        fmi = self.fmi.to_numpy()
        df = compute_observed_df(fmi, self.rows - len(fmi))
        estimates, variances = self.coefficients.to_numpy(), np.diag(self.covariance)
        tests = compute_t_inference(estimates, variances, df, level)
        return build_term_frame(tuple(self.coefficients.index), tests | {"fmi": fmi})

    def _format_heading(self) -> str:
        return f"{self.formula}, by full-information maximum likelihood on {self.rows} rows"

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary()


def fit_fiml(formula: str, data: pd.DataFrame, auxiliary: Sequence[Hashable] = ()) -> FimlFit:
    """Fit a linear regression to every observed value, under MAR and multivariate normality.

    EM estimates the joint mean and covariance, which determine the regression. Complete predictors
    need not be normal.

    Parameters
    ----------
    formula : str
        The analysis model, such as ``"y ~ x + z"``, with an intercept. An incomplete column may
        appear in only one term, and that term may contain no other column.
    data : pandas.DataFrame
        The incomplete dataset.
    auxiliary : sequence, optional
        Other columns that predict the missing values or their missingness. They enter the joint
        model but not the regression.

    Returns
    -------
    FimlFit
        The estimates and their standard errors.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> fit = mk.fit_fiml("Ozone ~ Solar.R + Wind", data, auxiliary=["Temp"])
    >>> fit.rows, fit.summary().index.tolist()
    (153, ['Intercept', 'Solar.R', 'Wind'])
    """
    model = Model(formula, data)
    if not model.has_intercept:
        raise ValueError(f"fit_fiml needs an intercept, which {formula!r} removes.")
    labels = list(dict.fromkeys(list_labels(auxiliary)))
    variables = [_build_variables(model, data), *_encode_auxiliary(model, data, labels)]
    frame = pd.concat(variables, axis=1)
    if frame.shape[1] > MAX_VARIABLES:
        raise ValueError(
            f"The model has {frame.shape[1]} variables, counting each level, and the limit is "
            f"{MAX_VARIABLES}. Use fewer terms or auxiliary columns, or use impute."
        )
    frame = frame.dropna(how="all")
    normal = em(frame)
    scale = np.sqrt(np.diag(normal.covariance))  # work in SDs, for numerical accuracy
    mu = normal.mean.to_numpy() / scale
    Sigma = normal.covariance.to_numpy() / np.outer(scale, scale)
    term_count = len(model.terms)
    coefficients, jacobian, residual_variance = _derive_regression(mu, Sigma, term_count)
    information = compute_information(frame.to_numpy() / scale, mu, Sigma)
    covariance = jacobian @ np.linalg.solve(information, jacobian.T)

    inverse = np.linalg.inv(Sigma[1:term_count, 1:term_count])
    leverage = np.array([1 + mu[1:term_count] @ inverse @ mu[1:term_count], *np.diag(inverse)])
    fmi = 1 - residual_variance * leverage / len(frame) / np.diag(covariance)
    units = scale[0] / np.array([1, *scale[1:term_count]])
    terms = pd.Index(model.terms, name="term")
    return FimlFit(
        formula,
        pd.Series(units * coefficients, terms),
        pd.DataFrame(covariance * np.outer(units, units), terms, terms),
        pd.Series(fmi.clip(0), terms),
        float(residual_variance * scale[0] ** 2),
        len(frame),
    )


def _derive_regression(
    mu: np.ndarray, Sigma: np.ndarray, term_count: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Regress variable 0 on variables 1 to ``term_count - 1``.

    Return the coefficients, their Jacobian in the parameters of ``compute_information``, and the
    residual variance.
    """
    x = slice(1, term_count)
    inverse = np.zeros((term_count - 1, len(mu)))
    inverse[:, x] = np.linalg.inv(Sigma[x, x])
    slopes = inverse @ Sigma[0]
    residual_weights = np.zeros(len(mu))
    residual_weights[:term_count] = 1, *-slopes
    slope_derivatives = fold_symmetric(inverse[:, :, None] * residual_weights)
    intercept_row = [residual_weights, -mu[x] @ slope_derivatives]
    jacobian = np.block([intercept_row, [np.zeros_like(inverse), slope_derivatives]])
    return np.array([residual_weights @ mu, *slopes]), jacobian, residual_weights @ Sigma[0]


def _build_variables(model: Model, data: pd.DataFrame) -> pd.DataFrame:
    """Return the outcome and the terms other than the intercept, with NaN where missing."""
    values = model.encode(data)
    names = np.array([model.outcome, *model.terms[1:]], dtype=object)

    def evaluate_terms(columns: dict[Hashable, np.ndarray]) -> np.ndarray:
        y = model.build_response(columns)
        X = np.broadcast_to(model.build_design(columns), (len(y), len(names)))
        return np.column_stack([y, X[:, 1:]])

    for label in values:
        check_values(data[label])
        if not data[label].count():
            raise ValueError(f"Column {label!r} has no observed value.")
    variables = evaluate_terms(values)
    is_valid = np.isfinite(variables)
    constants = {label: np.full_like(x, x[~np.isnan(x)][0]) for label, x in values.items()}
    filled = {label: np.where(np.isnan(x), constants[label], x) for label, x in values.items()}
    for label in (label for label, x in values.items() if np.isnan(x).any()):
        # The column's terms are missing if it is. They read no other if they are constant with it.
        term_mask = np.isnan(evaluate_terms(filled | {label: np.full(len(data), np.nan)})).all(0)
        fixed_terms = evaluate_terms(filled | {label: constants[label]})[:, term_mask]
        if term_mask.sum() > 1 or (fixed_terms.max(axis=0) > fixed_terms.min(axis=0)).any():
            raise ValueError(
                f"The incomplete column {label!r} enters {format_items(names[term_mask])}, which "
                "is not one normal variable. Use impute(data, formula=...) for interactions, "
                "polynomials and categories of incomplete columns."
            )
        is_valid |= np.isnan(values[label])[:, None] & term_mask
    if not is_valid.all():
        raise ValueError(
            f"The term {format_items(names[~is_valid.all(axis=0)])} is not a finite number in "
            "every row where its columns are observed."
        )
    return pd.DataFrame(variables, columns=names)


def _encode_auxiliary(model: Model, data: pd.DataFrame, labels: list[Hashable]) -> list[pd.Series]:
    require_columns(data, labels)
    variables = []
    for label in labels:
        check_values(data[label])
        column = infer_column(data[label])
        if label in model.variables:
            raise ValueError(f"The auxiliary column {label!r} is already in the formula.")
        if column.kind == "other" or is_identifier(data[label]):
            raise ValueError(f"The auxiliary column {label!r} has identifiers or dates.")
        values = pd.Series(column.encode(data[label]), name=label)
        if not column.is_categorical or values.nunique() < 2:
            variables.append(values)
            continue
        for code in sorted(values.dropna().unique())[1 : MAX_VARIABLES + 1]:
            indicator = values.eq(code).astype(float).mask(values.isna())
            variables.append(indicator.rename(f"{label}[T.{column.levels[int(code)]}]"))
    return variables
