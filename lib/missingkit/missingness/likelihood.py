"""Maximum likelihood for incomplete multivariate normal data, and Little's test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit._utils.progress import track_progress
from missingkit.data.columns import check_data_frame, check_values, infer_column
from missingkit.missingness.patterns import group_by_pattern

# Patterns are processed in batches of about this many matrix cells.
MAX_BATCH_CELLS = 500_000


@dataclass(frozen=True, repr=False, eq=False)
class NormalFit(DisplayMixin):
    """Maximum-likelihood estimates of a multivariate normal model, returned by ``em``.

    Attributes
    ----------
    mean : pandas.Series
        The mean of each column.
    covariance : pandas.DataFrame
        The covariance matrix.
    log_likelihood : numpy.ndarray
        The observed-data log likelihood at the initial values and after each iteration.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.em(mk.load_dataset("airquality")).covariance.shape
    (6, 6)
    """

    mean: pd.Series
    covariance: pd.DataFrame
    log_likelihood: np.ndarray

    def _format_heading(self) -> str:
        steps, maximum = len(self.log_likelihood) - 1, self.log_likelihood[-1]
        return f"Mean and covariance by EM: log likelihood {maximum:.3f} after {steps} steps"

    def _build_display_frame(self) -> pd.DataFrame:
        return pd.concat([self.mean.rename("mean"), self.covariance], axis=1)


@dataclass(frozen=True, repr=False)
class LittleTest(DisplayMixin):
    """The result of ``little_test``.

    Attributes
    ----------
    statistic : float
        The chi-squared statistic.
    df : int
        Its degrees of freedom.
    p_value : float
        A small value is evidence against MCAR. A large value does not establish MCAR.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.little_test(mk.load_dataset("airquality")).p_value < 0.01
    True
    """

    statistic: float
    df: int
    p_value: float

    def _format_heading(self) -> str:
        return "Little's test. A small p-value speaks against MCAR; a large one proves nothing."

    def _build_display_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)], index=["MCAR"])


class Batch(NamedTuple):
    """Patterns with the same number of missing values, and their rows with NaN replaced by 0."""

    missing_indices: np.ndarray  # each pattern's missing columns, (patterns, missing values)
    counts: np.ndarray  # each pattern's number of rows
    rows: np.ndarray  # (rows, columns), in order of pattern


def em(data: pd.DataFrame, tolerance: float = 1e-9, max_steps: int = 10_000) -> NormalFit:
    """Estimate the mean and covariance under MAR, by the EM algorithm.

    See Little and Rubin, Statistical Analysis with Missing Data, section 11.2.

    Parameters
    ----------
    data : pandas.DataFrame
        Numeric or two-level columns.
    tolerance : float, default 1e-9
        EM stops when no estimate changes by more than this many standard deviations.
    max_steps : int, default 10000
        The number of iterations after which a ValueError is raised.

    Returns
    -------
    NormalFit
        The maximum-likelihood estimates under a multivariate normal model.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.em(mk.load_dataset("airquality")).mean["Ozone"].round(2).item()
    42.52
    """
    Y = _encode_numeric_columns(data)
    center, scale = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0)
    batches = _build_batches((Y - center) / scale)
    mu, Sigma, trace = _run_em(batches, data.columns, tolerance, max_steps)
    return NormalFit(
        pd.Series(center + scale * mu, data.columns),
        pd.DataFrame(Sigma * np.outer(scale, scale), data.columns, data.columns),
        trace - np.sum(~np.isnan(Y), axis=0) @ np.log(scale),
    )


def little_test(data: pd.DataFrame) -> LittleTest:
    """Test MCAR by comparing the means of the missingness patterns (Little 1988).

    Parameters
    ----------
    data : pandas.DataFrame
        Numeric or two-level columns.

    Returns
    -------
    LittleTest
        The statistic, degrees of freedom and p-value.

    Examples
    --------
    >>> import missingkit as mk
    >>> test = mk.little_test(mk.load_dataset("airquality"))
    >>> round(test.statistic, 2), test.df
    (35.11, 14)
    """
    Y = _encode_numeric_columns(data)
    batches, p = _build_batches((Y - np.nanmean(Y, axis=0)) / np.nanstd(Y, axis=0)), Y.shape[1]
    df = sum(len(b.counts) * (p - b.missing_indices.shape[1]) for b in batches) - p
    if df == 0:
        raise ValueError("Little's test needs a column that is observed in two or more patterns.")
    mu, Sigma, _ = _run_em(batches, data.columns, tolerance=1e-9, max_steps=10_000)
    precision, statistic = np.linalg.inv(Sigma), 0.0
    for missing_indices, counts, rows in batches:
        means = np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None]
        pattern_means = Batch(missing_indices, np.ones_like(counts), means)
        deviations, _ = _compute_conditional_moments(pattern_means, mu, precision)
        statistic += counts @ np.sum(deviations @ precision * deviations, axis=1)
    return LittleTest(float(statistic), df, float(special.chdtrc(df, statistic)))


def _compute_conditional_moments(
    batch: Batch, mu: np.ndarray, K: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's expected deviation from ``mu``, and each pattern's conditional covariance.

    With K the inverse of Sigma, the missing part given the observed part has covariance
    C = inverse(K_mm) and mean mu_m - C K_mo (y_o - mu_o). A row completed in this way has the same
    Mahalanobis distance as its observed part alone.
    """
    C = np.linalg.inv(K[batch.missing_indices[:, :, None], batch.missing_indices[:, None, :]])
    cells = np.arange(len(batch.rows))[:, None], batch.missing_indices.repeat(batch.counts, axis=0)
    deviations = batch.rows - mu
    deviations[cells] = 0
    deviations[cells] = -np.matvec(C.repeat(batch.counts, axis=0), (deviations @ K)[cells])
    return deviations, C


def _run_em_step(
    batches: list[Batch], mu: np.ndarray, Sigma: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the updated mean and covariance, and the log likelihood before the update."""
    K, p, n = np.linalg.inv(Sigma), len(mu), sum(len(batch.rows) for batch in batches)
    sums, products = np.zeros(p), np.zeros((p, p))
    deviance = n * np.linalg.slogdet(2 * np.pi * Sigma).logabsdet
    for batch in batches:  # E: the expected sums and cross-products
        deviations, C = _compute_conditional_moments(batch, mu, K)
        squares = deviations.T @ deviations
        sums += deviations.sum(axis=0)
        products += squares
        cells = batch.missing_indices[:, :, None], batch.missing_indices[:, None, :]
        np.add.at(products, cells, batch.counts[:, None, None] * C)
        deviance += np.sum(K * squares) - batch.counts @ np.linalg.slogdet(2 * np.pi * C).logabsdet
    shift = sums / n  # M: the complete-data estimates from them
    return mu + shift, products / n - np.outer(shift, shift), -deviance / 2


def _run_em(
    batches: list[Batch], names: pd.Index, tolerance: float, max_steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mu, Sigma, trace = np.zeros(len(names)), np.eye(len(names)), []
    for _ in track_progress(iter(range(max_steps)), "EM"):
        new_mu, new_Sigma, log_likelihood = _run_em_step(batches, mu, Sigma)
        trace.append(log_likelihood)
        if max(np.abs(new_mu - mu).max(), np.abs(new_Sigma - Sigma).max()) < tolerance:
            return mu, Sigma, np.array(trace)
        mu, Sigma = new_mu, new_Sigma
        eigenvalues, eigenvectors = np.linalg.eigh(Sigma)
        if eigenvalues[0] < max(1e-7, 100 * tolerance):
            collinear = names[np.abs(eigenvectors[:, 0]) > 0.01]
            raise ValueError(
                f"The likelihood has no maximum: columns {format_items(collinear)} determine one "
                "another in the rows where all are observed. Remove one of them."
            )
    raise ValueError(
        f"EM did not converge in max_steps={max_steps} iterations: a column is almost entirely "
        "missing, or the data has too few rows for its columns."
    )


def _build_batches(Y: np.ndarray) -> list[Batch]:
    """Group the rows by pattern. Entirely missing rows do not affect the likelihood."""
    masks, pattern_indices, counts = group_by_pattern(np.isnan(Y))
    sizes, p = masks.sum(axis=1), Y.shape[1]
    rows_by_pattern = np.split(np.argsort(pattern_indices, kind="stable"), counts.cumsum())
    batches = []
    for size in np.unique(sizes[sizes < p]):
        same_size = np.flatnonzero(sizes == size)
        cells = counts[same_size].cumsum() * (p + size**2)
        for selected in np.split(same_size, np.flatnonzero(np.diff(cells // MAX_BATCH_CELLS)) + 1):
            rows = np.concatenate([rows_by_pattern[k] for k in selected])
            missing_indices = np.nonzero(masks[selected])[1].reshape(len(selected), size)
            batches.append(Batch(missing_indices, counts[selected], np.nan_to_num(Y[rows])))
    return batches


def _encode_numeric_columns(data: pd.DataFrame) -> np.ndarray:
    check_data_frame(data)
    encoded = []
    for label, series in data.items():
        check_values(series)
        column = infer_column(series)
        if column.kind not in ("numeric", "binary"):
            raise ValueError(f"Column {label!r} is neither numeric nor two-level. Remove it.")
        if series.nunique() < 2:
            raise ValueError(f"Column {label!r} has fewer than two different observed values.")
        encoded.append(column.encode(series))
    Y = np.column_stack(encoded)
    observed = (~np.isnan(Y)).astype(np.float32)
    if len(disjoint_pairs := np.argwhere(observed.T @ observed == 0)):
        raise ValueError(
            f"Columns {format_items(data.columns[disjoint_pairs[0]])} are never observed together, "
            "so the data do not identify their covariance. Remove one of them."
        )
    return Y
