"""Test several terms at once, by comparing two nested pooled fits."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import special

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import check_choice, format_items
from missingkit.pooling.derived import select_covariances
from missingkit.pooling.pooled import FitInputs, Pooled
from missingkit.rules import compute_observed_df


@dataclass(frozen=True, repr=False)
class Comparison(DisplayMixin):
    """An F test that the terms absent from the reduced model are zero, returned by ``compare``.

    Attributes
    ----------
    method : str
        ``"D1"``, ``"D2"`` or ``"D3"``.
    terms : tuple of str
        The tested terms.
    statistic : float
        The F statistic.
    df1 : int
        The numerator degrees of freedom.
    df2 : float
        The denominator degrees of freedom.
    p_value : float
        The upper tail probability of ``statistic``.
    riv : float
        The average relative increase in variance due to missing data.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> mk.compare(imp.fit("Ozone ~ Wind + Temp"), imp.fit("Ozone ~ Wind")).terms
    ('Temp',)
    """

    method: str
    terms: tuple[str, ...]
    statistic: float
    df1: int
    df2: float
    p_value: float
    riv: float

    def _format_heading(self) -> str:
        return f"Test that these terms are zero: {', '.join(self.terms)}"

    def _build_display_frame(self) -> pd.DataFrame:
        return pd.DataFrame([asdict(self)]).set_index("method").drop(columns="terms")


def compare(full: Pooled, reduced: Pooled, method: str = "D1") -> Comparison:
    """Test whether the terms that ``reduced`` omits from ``full`` are all zero.

    Parameters
    ----------
    full, reduced : Pooled
        Nested models, fitted to the same imputations.
    method : {"D1", "D2", "D3"}, default "D1"
        D1 pools the Wald test, D2 the m test statistics, and D3 the likelihood ratio. D3 needs
        maximum-likelihood fits with model-based standard errors.

    Returns
    -------
    Comparison
        The F statistic, its degrees of freedom and the p-value.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> mk.compare(imp.fit("Ozone ~ Wind + Temp"), imp.fit("Ozone ~ 1")).p_value < 0.001
    True
    """
    tests = {"D1": _compute_d1, "D2": _compute_d2, "D3": _compute_d3}
    check_choice("method", method, tests)
    _check_nested(full, reduced)
    tested_indices = _find_tested_indices(full, reduced)
    statistic, df2, riv = tests[method](full, reduced)
    statistic, k = max(statistic, 0.0), len(tested_indices)
    p_value = special.chdtrc(k, k * statistic) if df2 > 1e12 else special.fdtrc(k, df2, statistic)
    terms = tuple(str(full.terms[j]) for j in tested_indices)
    return Comparison(method, terms, float(statistic), k, float(df2), float(p_value), float(riv))


def _compute_d1(full: Pooled, reduced: Pooled) -> tuple[float, float, float]:
    """D1 (Li, Raghunathan and Rubin 1991)."""
    Q, U = _extract_tested_terms(full, reduced)
    m, k = Q.shape
    estimate, within, between = Q.mean(axis=0), U.mean(axis=0), np.atleast_2d(np.cov(Q.T))
    riv = (1 + 1 / m) * np.trace(np.linalg.solve(within, between)) / k
    statistic = estimate @ np.linalg.solve(within, estimate) / (k * (1 + riv))
    df_complete = full.df_complete
    if full.df_by_term is not None:
        df_complete = full.df_by_term[_find_tested_indices(full, reduced)].min()
    return statistic, _compute_small_sample_df(riv, k, m, df_complete), riv


def _compute_d2(full: Pooled, reduced: Pooled) -> tuple[float, float, float]:
    """D2 (Li, Meng, Raghunathan and Rubin 1991), from each imputation's Wald statistic."""
    Q, U = _extract_tested_terms(full, reduced)
    m, k = Q.shape
    d = np.sum(Q * np.linalg.solve(U, Q[..., None])[..., 0], axis=1)
    riv = (1 + 1 / m) * np.var(np.sqrt(d), ddof=1)
    statistic = (d.mean() / k - (m + 1) / (m - 1) * riv) / (1 + riv)
    return statistic, k ** (-3 / m) * (m - 1) * (1 + _invert_riv(riv)) ** 2, riv


def _compute_d3(full: Pooled, reduced: Pooled) -> tuple[float, float, float]:
    """D3 (Meng and Rubin 1992). A negative estimate of riv is truncated at 0."""
    m, k = full.m, len(_find_tested_indices(full, reduced))
    at_separate, at_pooled = _compute_mean_deviances(reduced) - _compute_mean_deviances(full)
    riv = max((m + 1) / (k * (m - 1)) * (at_separate - at_pooled), 0.0)
    return at_pooled / (k * (1 + riv)), _compute_large_sample_df(riv, k, m), riv


def _compute_large_sample_df(riv: float, k: int, m: int) -> float:
    t = k * (m - 1)
    if t > 4:
        return 4 + (t - 4) * (1 + (1 - 2 / t) * _invert_riv(riv)) ** 2
    return t * (1 + 1 / k) * (1 + _invert_riv(riv)) ** 2 / 2


def _compute_small_sample_df(riv: float, k: int, m: int, df_complete: float) -> float:
    """Return Reiter's (2007) degrees of freedom.

    The expansion needs k(m - 1) > 4 and enough complete-data df. Outside that range, the
    large-sample and observed-data df are combined as Barnard and Rubin combine them.
    """
    t = k * (m - 1)
    if np.isinf(df_complete):
        return _compute_large_sample_df(riv, k, m)
    v = float(compute_observed_df(np.array(0.0), df_complete))
    a = riv * t / (t - 2) if t > 4 else np.inf
    c1, c2 = v - 2 * (1 + a), v - 4 * (1 + a)
    if c2 <= 0:
        return 1 / (1 / _compute_large_sample_df(riv, k, m) + (1 + riv) / v)
    series = (
        c1 / ((1 + a) ** 2 * c2)
        + 8 * c1 / ((1 + a) * c2**2)
        + 4 / ((1 + a) * c2)
        + 4 / (c1 * c2)
        + 16 * c1 / c2**3
        + 8 / c2**2
    )
    return 4 + 1 / (1 / c2 + a**2 / (t - 4) * series)


def _invert_riv(riv: float) -> float:
    return 1 / riv if riv > 1e-100 else np.inf


def _find_tested_indices(full: Pooled, reduced: Pooled) -> list[int]:
    return [j for j, term in enumerate(full.terms) if term not in reduced.terms]


def _extract_tested_terms(full: Pooled, reduced: Pooled) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimates and covariances of the tested terms, scaled to unit variance."""
    tested_indices = _find_tested_indices(full, reduced)
    Q, U = full.Q[:, tested_indices], select_covariances(full.U, tested_indices, "A joint test")
    sd = np.sqrt(np.diag(U.mean(axis=0)))
    U = U / np.outer(sd, sd)
    if (np.linalg.matrix_rank(U, tol=1e-13) < len(tested_indices)).any():
        raise ValueError(
            f"The covariance matrix of the {len(tested_indices)} tested terms is singular, as when "
            "there are fewer clusters than terms. Test fewer terms."
        )
    return Q / sd, U


def _compute_mean_deviances(fit: Pooled) -> np.ndarray:
    """Return the mean deviance at the separate estimates and at the pooled estimates."""
    if fit.log_likelihood is None or fit.scale is None:
        raise ValueError(
            "D3 needs linear, logistic or Poisson fits by maximum likelihood, or another family of "
            "imp.fit, with model-based standard errors. For robust or clustered errors, a "
            "quasi-likelihood, GEE or any other model, use method='D1'."
        )
    pooled = np.tile(fit.Q.mean(axis=0), (fit.m, 1)), np.full(fit.m, fit.scale.mean())
    return -2 * np.mean([fit.log_likelihood(fit.Q, fit.scale), fit.log_likelihood(*pooled)], axis=1)


def _check_nested(full: Pooled, reduced: Pooled) -> None:
    if not all(isinstance(fit, Pooled) and not fit.title for fit in (full, reduced)):
        raise TypeError("compare takes two pooled fits, from imp.fit or pool.")
    for name in ("m", "rows", "outcome", "family"):
        full_value, reduced_value = getattr(full, name), getattr(reduced, name)
        if full_value != reduced_value:
            raise ValueError(
                f"The fits differ in {name} ({full_value} and {reduced_value}). Fit both models to "
                "the same outcome on the same imputations."
            )
    if unnested_terms := [term for term in reduced.terms if term not in full.terms]:
        raise ValueError(
            f"The second model has the term {format_items(unnested_terms)}, which the first lacks. "
            "Pass the larger model first, and the nested model second."
        )
    if not _find_tested_indices(full, reduced):
        raise ValueError("The two models have the same terms, so there is nothing to test.")
    if full.iterate_inputs and reduced.iterate_inputs:
        for pair in zip(full.iterate_inputs(), reduced.iterate_inputs(), strict=True):
            _require_same_inputs(*pair)


def _require_same_inputs(full: FitInputs, reduced: FitInputs) -> None:
    """Raise ValueError unless ``reduced`` is ``full`` with some design columns removed."""
    pairs: list[tuple[Hashable, np.ndarray | None, np.ndarray | None]]
    pairs = [(name, full.design.get(name), x) for name, x in reduced.design.items()]
    pairs += [(n, full.shared.get(n), reduced.shared.get(n)) for n in full.shared | reduced.shared]
    if different := [name for name, first, second in pairs if not _is_equal(first, second)]:
        raise ValueError(
            f"The fits differ in the values of {format_items(different)}. Fit both models to the "
            "same imputations, in the same order, with the same weights, offsets and groups."
        )


def _is_equal(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None or first.shape != second.shape:
        return False
    return bool(np.abs(first - second).max() <= 1e-9 * np.ptp(first))
