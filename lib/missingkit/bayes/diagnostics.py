"""Convergence diagnostics.

Draws have shape (runs, chains, draws, quantities). Bayesian multiple imputation has one run for
each imputation, and those have different posteriors, so chains are compared only within a run.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from arviz_stats.base import array_stats

MAX_R_HAT = 1.05  # among a hundred converged runs, some exceed the usual 1.01 by chance
MIN_ESS = 100


class Diagnostics(NamedTuple):
    """Arrays of shape (runs, quantities). For a constant, ``ess`` and ``r_hat`` are NaN."""

    mcse: np.ndarray
    ess: np.ndarray
    r_hat: np.ndarray


def compute_diagnostics(draws: np.ndarray) -> Diagnostics:
    """Return the MCSE of the mean, bulk ESS and rank-normalized split R-hat (Vehtari, 2021)."""
    x = np.moveaxis(draws, -1, 1)  # array_stats reduces the last two axes: chains and draws
    is_varying = np.ptp(x, axis=(2, 3)) > 0
    # ArviZ has no R-hat for a single chain, so its two halves are compared as two chains.
    half = x.shape[-1] // 2
    chains = x if x.shape[2] > 1 else np.concatenate([x[..., :half], x[..., -half:]], axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant chain has no variance
        mcse, ess, r_hat = array_stats.mcse(x), array_stats.ess(x), array_stats.rhat(chains)
    r_hat[(np.ptp(x, axis=3) == 0).any(axis=2)] = np.inf  # a chain that never moved
    ess[~is_varying] = r_hat[~is_varying] = np.nan
    return Diagnostics(np.where(is_varying, mcse, 0), ess, r_hat)


def find_problems(
    diagnostics: Diagnostics, names: Sequence[str], diverging: np.ndarray
) -> list[str]:
    """Return a sentence for each failed check. ``diverging`` is (runs, chains, draws)."""

    def format_location(flat_index: np.intp) -> str:
        run, k = divmod(int(flat_index), len(names))
        return names[k] + (f" in imputation {run}" if len(diverging) > 1 else "")

    problems, (_, ess, r_hat) = [], diagnostics
    if (r_hat > MAX_R_HAT).any():
        problems.append(
            f"The chains disagree: R-hat is {np.nanmax(r_hat):.2f} for "
            f"{format_location(np.nanargmax(r_hat))}. Do not use these draws; raise warmup and "
            "draws, or simplify the model."
        )
    elif (ess < MIN_ESS).any():
        lowest, location = np.nanmin(ess), format_location(np.nanargmin(ess))
        problems.append(f"Too few effective draws: {lowest:.0f} for {location}. Raise draws.")
    if diverging.any():
        problems.append(
            f"{diverging.sum()} of {diverging.size} transitions diverged, so the draws may miss "
            "part of the posterior. Try tighter priors or a simpler model."
        )
    return problems
