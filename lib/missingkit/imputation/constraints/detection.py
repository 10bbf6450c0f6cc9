"""Detect a column that is a weighted sum, or a product of powers, of other columns.

A product is a sum on the log scale, so one search serves both. It finds a column that a regression
fits almost exactly and removes the predictors that the fit does not need. The coefficients are
then replaced by simple fractions, and the result is verified on every row.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from missingkit.data.columns import Column
from missingkit.imputation.constraints.arguments import compute_tolerance, estimate_rounding_error
from missingkit.imputation.constraints.expressions import Expression, Values, quote_label
from missingkit.imputation.constraints.rules import Identity

MAX_SAMPLE_ROWS = 2000
MAX_UNEXPLAINED = 0.01  # the proportion of a column's variance that rounding may account for
MIN_RESIDUAL_DF = 8
MAX_SPARSE_CANDIDATES = 8  # the columns tried if too few rows are complete
MAX_DENOMINATOR = 60
RIDGE = 1e-9


def detect_identities(values: Values, columns: Mapping[Hashable, Column]) -> list[Identity]:
    """Return the identities among the numeric columns ``values`` that involve a missing value."""
    identities: list[Identity] = []
    for is_product in (False, True):
        excluded = {identity.label for identity in identities}
        labels = [label for label in values if label not in excluded]
        while len(labels) > 1:
            identity = _find_identity({x: values[x] for x in labels}, columns, is_product)
            if identity is None:
                break
            identities.append(identity)
            labels.remove(identity.label)
    return [
        identity
        for identity in identities
        if any(np.isnan(values[x]).any() for x in (identity.label, *identity.expression.sources))
    ]


def _find_identity(
    values: Values, columns: Mapping[Hashable, Column], is_product: bool
) -> Identity | None:
    labels = list(values)
    stride = 1 + len(values[labels[0]]) // MAX_SAMPLE_ROWS
    x = np.array([column[::stride] for column in values.values()])
    x[~np.isfinite(x)] = np.nan
    if is_product:
        x = np.log(np.abs(np.where(x == 0, np.nan, x)))
    for indices in _iterate_dependent_sets(x):
        sample = x[indices][:, ~np.isnan(x[indices]).any(axis=0)]
        for j in _order_orientations(sample, is_product):
            sources = [labels[i] for i in indices if i != indices[j]]
            label = labels[indices[j]]
            for text in _iterate_expressions(sample, j, sources, is_product):
                if identity := _verify_identity(label, Expression(text, columns), values):
                    return identity
    return None


def _iterate_dependent_sets(x: np.ndarray) -> Iterator[list[int]]:
    """Yield minimal sets of the rows of ``x`` (columns, rows) that are almost collinear."""
    is_observed = ~np.isnan(x)
    is_varying = np.fmax.reduce(x, axis=1) > np.fmin.reduce(x, axis=1)
    usable = np.flatnonzero(is_varying & (is_observed.sum(axis=1) > MIN_RESIDUAL_DF + 2))
    if len(usable) < 2:
        return
    x, is_observed = x[usable], is_observed[usable]
    is_complete = is_observed.all(axis=0)
    is_sparse = is_complete.sum() < 2 * len(x) + MIN_RESIDUAL_DF
    orders = []  # each has a candidate, and then its predictors by priority
    if is_sparse:  # mean imputation hides an identity, but still ranks its columns first
        precision = _compute_precision(np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True)))
        candidates = np.argsort(-precision.diagonal())[:MAX_SPARSE_CANDIDATES]
    else:
        correlation = _compute_correlation(x[:, is_complete])
        precision = np.linalg.inv(correlation)
        candidates = np.flatnonzero(precision.diagonal() > 1 / MAX_UNEXPLAINED)[::-1]
        # Among several identities, a fit on only the earlier columns has the simplest form.
        unexplained = np.linalg.cholesky(correlation).diagonal() ** 2
        orders += [np.arange(j, -1, -1) for j in np.flatnonzero(unexplained < MAX_UNEXPLAINED)]
    for j in candidates:
        order = np.argsort(-np.abs(precision[j]) / np.sqrt(precision.diagonal()))
        orders.append(np.append(j, order[order != j]))
    visited = []
    for order in orders:
        row_masks = np.logical_and.accumulate(is_observed[order])
        count = np.sum(row_masks.sum(axis=1) >= np.arange(1, len(order) + 1) + MIN_RESIDUAL_DF)
        kept = _eliminate_predictors(x[order[:count]][:, row_masks[count - 1]])
        indices = sorted(usable[order[kept]].tolist())
        if len(indices) > 1 and indices not in visited:
            visited.append(indices)
            yield indices


def _compute_correlation(x: np.ndarray) -> np.ndarray:
    """Return the correlation matrix of the rows of ``x``, with a ridge that keeps it invertible."""
    x = x - x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x))[:, None] + 1e-300
    return x @ x.T + np.diag(np.where(x.any(axis=1), RIDGE, 1))


def _compute_precision(x: np.ndarray) -> np.ndarray:
    """Return the inverse correlation matrix, whose diagonal is 1 / (1 - R²)."""
    return np.linalg.inv(_compute_correlation(x))


def _eliminate_predictors(x: np.ndarray) -> list[int]:
    """Return 0 and the predictors that a near-exact fit of ``x[0]`` needs; empty if none fits."""
    kept, precision = list(range(len(x))), _compute_precision(x)
    if precision[0, 0] < 1 / MAX_UNEXPLAINED:
        return []
    while len(kept) > 1:
        reduced = precision[0, 0] - precision[0, 1:] ** 2 / precision.diagonal()[1:]
        k = 1 + int(reduced.argmax())
        if reduced[k - 1] < precision[0, 0] / 4:  # the residual variance would quadruple
            break
        del kept[k]
        precision = precision - np.outer(precision[k], precision[k]) / precision[k, k]
        precision = np.delete(np.delete(precision, k, axis=0), k, axis=1)
    return kept


def _regress_row(sample: np.ndarray, j: int) -> np.ndarray:
    """Return the slopes of ``sample[j]`` on the other rows."""
    centered = sample - sample.mean(axis=1, keepdims=True)
    return np.linalg.lstsq(np.delete(centered, j, axis=0).T, centered[j])[0]


def _order_orientations(sample: np.ndarray, is_product: bool) -> list[int]:
    """Order the candidates for the derived column: a sum of nonnegative parts, then the last."""
    order = list(range(len(sample)))[::-1]
    if is_product:
        return order
    is_negative = sample.min(axis=1) < 0
    if len(sample) == 3 and is_negative.sum() == 1:  # a difference, such as a change score
        return sorted(order, key=lambda j: not is_negative[j])
    return sorted(order, key=lambda j: _regress_row(sample, j).min() < 0)


def _iterate_expressions(
    sample: np.ndarray, j: int, sources: list[Hashable], is_product: bool
) -> Iterator[str]:
    """Yield expressions for ``sample[j]``, from the simplest coefficients to the fitted ones."""
    slopes, x, names = (
        _regress_row(sample, j),
        np.delete(sample, j, axis=0),
        map(quote_label, sources),
    )
    if is_product:
        powers = np.round(2 * slopes) / 2
        if np.abs(powers - slopes).max() < 0.1 and np.all(np.abs(powers) >= 1):
            factor = np.exp(np.median(sample[j] - powers @ x))
            factors = sorted(zip(names, powers.tolist(), strict=True), key=lambda pair: pair[1] < 0)
            product = "".join(
                f" {'*' if power > 0 else '/'} {name}" + f"**{abs(power):g}" * (abs(power) != 1)
                for name, power in factors
            )
            for digits in (1, 3, 12):
                yield f"{float(f'{factor:.{digits}g}'):.12g}{product}".removeprefix("1 * ")
        return
    terms = list(names)
    fractions = [[Fraction(b).limit_denominator(d) for b in slopes] for d in (12, MAX_DENOMINATOR)]
    candidates: list[Sequence[Fraction | float]] = [
        *fractions,
        [float(f"{b:.12g}") for b in slopes],
    ]
    for weights in filter(all, candidates):
        if len(set(weights)) == 1 and len(terms) > 1 and weights[0] != 1:
            total = f"{weights[0]} * ({' + '.join(terms)})"
        else:
            parts = (f"{w} * {x}".removeprefix("1 * ") for w, x in zip(weights, terms, strict=True))
            total = " + ".join(parts).replace("+ -1 * ", "- ").replace("+ -", "- ")
        offset = np.mean(sample[j] - np.array(weights, dtype=float) @ x)
        # Fitted weights could describe a strong regression, not a definition, unless exact.
        is_exact = np.ptp(sample[j] - np.array(weights, dtype=float) @ x) < 1e-5 * sample[j].std()
        if is_exact or (len(terms) > 1 and isinstance(weights[0], Fraction)):
            for constant in dict.fromkeys([round(offset), offset]):
                yield f"{total} + {constant:.12g}".removesuffix(" + 0").replace("+ -", "- ")


def _verify_identity(label: Hashable, expression: Expression, values: Values) -> Identity | None:
    """Return the identity if it holds in every complete row, to within rounding."""
    errors = np.abs(values[label] - expression.evaluate(values))
    observed = values[label][~np.isnan(errors)]
    if len(observed) < MIN_RESIDUAL_DF:
        return None
    limit = min(estimate_rounding_error(observed), 2 * np.sqrt(MAX_UNEXPLAINED) * observed.std())
    if np.nanmax(errors) > limit:
        return None
    return Identity(label, expression, compute_tolerance(errors, observed), is_detected=True)
