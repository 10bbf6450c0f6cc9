"""Donor search: find observed rows whose predictions are near those of the missing rows."""

import numpy as np

from missingkit.imputation.task import take_per_chain


def match_donors(
    fitted: np.ndarray,
    predicted: np.ndarray,
    donor_count: int,
    rng: np.random.Generator,
    tail_count: int = 0,
    weight_ties: bool = True,
) -> np.ndarray:
    """For each of ``predicted``, draw the index of one of the ``donor_count`` nearest ``fitted``.

    Rows with equal fitted values are exchangeable. Two kinds of donor pool do not depend on the
    drawn coefficients, and so would understate the uncertainty: a large tie, as when all
    predictors are categorical, and the ``tail_count`` most extreme rows, which match every
    prediction beyond them. Each chain gives those rows Bayesian bootstrap weights.

    >>> import numpy as np
    >>> from missingkit.imputation.matching import match_donors
    >>> fitted, predicted = np.array([[5.0, 1.0, 3.0]]), np.array([[0.0, 3.4, 4.5]])
    >>> match_donors(fitted, predicted, 1, np.random.default_rng(1))
    array([[1, 2, 0]])
    """
    chain_count, n = len(predicted), fitted.shape[1]
    donor_count, tail_count = min(donor_count, n), min(tail_count, n)
    low, high = fitted.min(axis=1, keepdims=True), fitted.max(axis=1, keepdims=True)
    index_bits = max(20, n.bit_length(), predicted.shape[1].bit_length())
    scores, donor_order = _sort_quantized(fitted, low, high, index_bits)
    queries, query_order = _sort_quantized(predicted.clip(low, high), low, high, index_bits)

    # In sorted order the nearest donors are a contiguous window. It advances by one each time
    # the query passes the midpoint of its first element and the next element after it.
    twice_midpoints = scores[:, :-donor_count] + scores[:, donor_count:]
    first = np.empty_like(queries)
    for chain in range(chain_count):
        boundaries = twice_midpoints[chain % len(scores)]
        first[chain, query_order[chain]] = boundaries.searchsorted(2 * queries[chain])

    uniform = rng.random(queries.shape)
    chosen = first + (uniform * donor_count).astype(int)
    if tail_count:
        # Only the donor pools at the two ends need weights, so omit the rows between them.
        width = min(n, 2 * (tail_count + donor_count))
        weights = np.ones((chain_count, width))
        tail_weights = rng.standard_exponential((2, chain_count, tail_count))
        weights[:, :tail_count], weights[:, -tail_count:] = tail_weights
        in_tail = np.nonzero((first < tail_count) | (first + donor_count > n - tail_count))
        offset = in_tail[0] * width - np.where(first[in_tail] < tail_count, 0, n - width)
        start = first[in_tail] + offset
        indices = _sample_indices(weights, start, start + donor_count, uniform[in_tail])
        chosen[in_tail] = indices - offset
    # A separate random stream, so that the number of ties does not affect later draws.
    seed = int(rng.integers(2**63))
    max_unweighted = max(donor_count, n // 20) if weight_ties else n
    return take_per_chain(donor_order, _break_ties(scores, chosen, max_unweighted, seed))


def _sort_quantized(
    values: np.ndarray, low: np.ndarray, high: np.ndarray, index_bits: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``values`` as sorted integers, and their original indices."""
    scaled = values - low
    scaled *= 2.0 ** (62 - index_bits) / np.where(high > low, high - low, 1)
    keys = scaled.astype(np.int64)
    keys <<= index_bits  # sorting with the index in the low bits is far faster than argsort
    keys |= np.arange(keys.shape[1])
    keys.sort(axis=1)
    indices = keys & (2**index_bits - 1)
    keys >>= index_bits
    return keys, indices


def _break_ties(
    scores: np.ndarray, chosen: np.ndarray, max_unweighted: int, seed: int
) -> np.ndarray:
    """Resample each chosen index among equal scores, with random weights in a large tie."""
    is_new = np.ones(scores.shape, dtype=bool)
    np.not_equal(scores[:, 1:], scores[:, :-1], out=is_new[:, 1:])
    if is_new.all():
        return chosen
    # Concatenate the chains, and find the index range of each chosen row's tie.
    rng, shape = np.random.default_rng(seed), (len(chosen), scores.shape[1])
    offsets = shape[1] * np.arange(shape[0])[:, None]
    is_start = np.broadcast_to(is_new, shape).ravel()
    edges = np.append(np.flatnonzero(is_start), is_start.size)
    group = is_start.cumsum().take(chosen + offsets)
    start, stop, uniform = edges.take(group - 1), edges.take(group), rng.random(chosen.shape)
    chosen = start + (uniform * (stop - start)).astype(int)
    if (large := stop - start > max_unweighted).any():
        weights = rng.standard_exponential(is_start.size)
        chosen[large] = _sample_indices(weights, start[large], stop[large], uniform[large])
    return chosen - offsets


def _sample_indices(
    weights: np.ndarray, start: np.ndarray, stop: np.ndarray, uniform: np.ndarray
) -> np.ndarray:
    """Sample an index in each [start, stop) in proportion to ``weights``, by the inverse CDF."""
    cumulative = np.append(0, weights.cumsum())
    quantile = cumulative[start] + uniform * (cumulative[stop] - cumulative[start])
    return (cumulative.searchsorted(quantile) - 1).clip(start, stop - 1)
