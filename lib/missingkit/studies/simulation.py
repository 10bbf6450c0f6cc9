"""Simulation studies: estimate the performance of methods over repeated samples.

The measures and their Monte Carlo errors are those of Morris, White and Crowther (2019), Using
simulation studies to evaluate statistical methods, Statistics in Medicine 38.
"""

import copy
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
lazy from joblib import Parallel, delayed

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit._utils.progress import hide_progress, track_progress
from missingkit.pooling.results import extract_intervals

type DataGenerator = Callable[[np.random.Generator], Any]
type Estimator = Callable[[Any, np.random.Generator], Any]


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(DisplayMixin):
    """The result of ``simulate``.

    Attributes
    ----------
    runs : DataFrame
        The estimate and interval of each replication, method and term.
    truth : dict
        The true value of each term.

    Examples
    --------
    >>> import missingkit as mk
    >>> methods = {"mean": lambda x, rng: (x.mean(), x.mean() - 0.196, x.mean() + 0.196)}
    >>> study = mk.simulate(lambda rng: rng.normal(size=100), methods, 0, 200, seed=1)
    >>> len(study.runs)
    200
    """

    runs: pd.DataFrame
    truth: dict[Hashable, float]

    def summary(self) -> pd.DataFrame:
        """Compute the performance measures of each method.

        Returns
        -------
        DataFrame
            Bias, coverage, width and RMSE, each with its Monte Carlo standard error (``_mcse``).

        Examples
        --------
        >>> import missingkit as mk
        >>> methods = {"mean": lambda x, rng: (x.mean(), x.mean() - 0.196, x.mean() + 0.196)}
        >>> study = mk.simulate(lambda rng: rng.normal(size=100), methods, 0, 200, seed=1)
        >>> round(float(study.summary().loc["mean", "width"]), 3)
        0.392
        """
        groups = self.runs.groupby(["method", "term"], sort=False)
        scores = {key: compute_performance(runs, self.truth[key[1]]) for key, runs in groups}
        frame = pd.DataFrame(scores).T.rename_axis(["method", "term"])
        return frame.droplevel("term") if len(self.truth) == 1 else frame

    def _format_heading(self) -> str:
        truth = ", ".join(f"{term} = {value:.4g}" for term, value in self.truth.items())
        return f"{self.runs['replication'].nunique()} replications; truth: {truth}"

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary().drop(columns=["width_mcse", "rmse_mcse"])


def compute_performance(runs: pd.DataFrame, truth: float) -> dict[str, float]:
    """Return one method's measures. Without intervals, coverage and width are NaN."""
    estimate, low, high = runs[["estimate", "conf_low", "conf_high"]].to_numpy().T
    error, width, sqrt_n = estimate - truth, high - low, np.sqrt(len(runs))
    coverage = np.mean(np.where(np.isnan(width), np.nan, (low <= truth) & (truth <= high)))
    rmse = np.sqrt(np.mean(error**2))
    return {
        "estimate": estimate.mean(),
        "bias": error.mean(),
        "bias_mcse": error.std(ddof=1) / sqrt_n,
        "percent_bias": 100 * abs(error.mean() / truth) if truth else np.nan,
        "coverage": coverage,
        "coverage_mcse": np.sqrt(coverage * (1 - coverage)) / sqrt_n,
        "width": width.mean(),
        "width_mcse": width.std(ddof=1) / sqrt_n,
        "rmse": rmse,
        "rmse_mcse": np.std(error**2, ddof=1) / (2 * rmse * sqrt_n) if rmse else 0.0,
    }


def simulate(
    generate: DataGenerator,
    methods: Mapping[str, Estimator],
    truth: float | Mapping[Hashable, float],
    replications: int = 1000,
    seed: int | np.random.Generator | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Simulation:
    """Apply each method to each of many generated datasets.

    The result depends on ``seed`` alone: not on the workers, nor on which other methods run.

    Parameters
    ----------
    generate : callable
        ``generate(rng)`` returns one dataset.
    methods : dict
        ``{name: method}``, where ``method(data, rng)`` returns a fit of any kind. For a single
        estimand it may return ``(estimate, low, high)`` or only the estimate.
    truth : float or dict
        The true value of the single estimand, or ``{term: true value}``.
    replications : int, default 1000
        The number of datasets.
    seed : int or Generator, optional
        The source of randomness.
    jobs : int, default 1
        The number of worker processes, or -1 for one on each core.
    scheduler : str, optional
        The address of a Dask scheduler to use in place of local processes.

    Returns
    -------
    Simulation
        Every estimate, and the performance measures.

    Examples
    --------
    >>> import missingkit as mk
    >>> methods = {"mean": lambda x, rng: (x.mean(), x.mean() - 0.196, x.mean() + 0.196)}
    >>> study = mk.simulate(lambda rng: rng.normal(size=100), methods, 0, 200, seed=1)
    >>> bool(0.9 < study.summary().loc["mean", "coverage"] < 1)
    True
    """
    if not (isinstance(methods, Mapping) and methods and all(map(callable, methods.values()))):
        raise TypeError("methods must map each name to a function of (data, rng).")
    if replications < 2:
        raise ValueError(f"A simulation needs at least 2 replications, not {replications}.")
    truths: dict[Any, Any] = dict(truth.items()) if hasattr(truth, "items") else {"estimate": truth}
    entropy = int(np.random.default_rng(seed).integers(2**63))
    run_batch = partial(_run_replications, generate, dict(methods), list(truths), entropy)
    batches = np.array_split(np.arange(replications), min(replications, 50))
    with threadpool_limits(1):
        pending = _map_batches(run_batch, batches, jobs, scheduler)
        results = list(track_progress(pending, "Simulating", len(batches)))
    rows = pd.MultiIndex.from_product(
        [range(replications), list(methods), list(truths)], names=["replication", "method", "term"]
    )
    runs = pd.DataFrame(np.concatenate(results), rows, ["estimate", "conf_low", "conf_high"])
    return Simulation(runs.reset_index(), truths)


def _map_batches(
    run_batch: Callable[[np.ndarray], np.ndarray],
    batches: list[np.ndarray],
    jobs: int,
    scheduler: str | None,
) -> Iterator[np.ndarray]:
    if scheduler is None:
        yield from Parallel(jobs, return_as="generator")(map(delayed(run_batch), batches))
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("A scheduler needs Dask: install missingkit's 'dask' extra.") from None
    with Client(scheduler, set_as_default=False) as client:
        for future in client.map(run_batch, batches, pure=False):
            yield future.result()


def _run_replications(
    generate: DataGenerator,
    methods: dict[str, Estimator],
    terms: list[Hashable],
    entropy: int,
    replications: np.ndarray,
) -> np.ndarray:
    results = []
    with hide_progress():
        for r in replications:
            data = generate(np.random.default_rng([entropy, r, 0]))
            for name, method in methods.items():
                rng = np.random.default_rng([entropy, r, 1, zlib.crc32(str(name).encode())])
                try:
                    results.append(_extract_estimates(method(copy.deepcopy(data), rng), terms))
                except Exception as error:
                    error.add_note(f"This came from method {name!r}, in replication {r}.")
                    raise
    return np.concatenate(results)


def _extract_estimates(result: Any, terms: list[Hashable]) -> np.ndarray:
    """Return the estimate and the interval limits of each of ``terms``."""
    if isinstance(result, float | int | np.number):
        result = result, np.nan, np.nan
    if isinstance(result, tuple | list | np.ndarray):
        if np.shape(result) != (3,) or len(terms) != 1:
            raise ValueError("Return a fit, or (estimate, low, high) when there is one truth.")
        rows = np.array([result], dtype=float)
    else:
        fitted_terms, values = extract_intervals(result)
        if len(fitted_terms) == 1 and (terms == ["estimate"] or fitted_terms == ["estimate"]):
            fitted_terms = terms[:1]
        if not set(terms) <= set(fitted_terms):
            raise ValueError(
                f"The fit has the terms {format_items(fitted_terms)}, but the truth is for "
                f"{format_items(terms)}. Pass truth={{term: value}}."
            )
        rows = values[[fitted_terms.index(term) for term in terms]][:, [0, 2, 3]]
    if not np.isfinite(rows[:, 0]).all():
        raise ValueError(f"The estimate is {rows[:, 0]}. Every replication needs a finite one.")
    return rows
