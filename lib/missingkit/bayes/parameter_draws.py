"""The draws of a posterior's parameters, with their summaries and diagnostics."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy import arviz

from missingkit.bayes.diagnostics import Diagnostics, compute_diagnostics, find_problems
from missingkit.data.columns import check_count


class ParameterDraws:
    """The part of ``Posterior`` that needs no model. ``draws`` has shape (all draws, names)."""

    def __init__(
        self,
        draws: np.ndarray,
        names: Sequence[str],
        diverging: np.ndarray,
        nuisance_draws: Mapping[str, np.ndarray],
    ) -> None:
        self._names, self._diverging, self._is_stacked = list(names), diverging, len(diverging) > 1
        self._draws = draws.reshape(*diverging.shape, len(names))
        nuisance = [x.reshape(*diverging.shape, 1) for x in nuisance_draws.values()]
        diagnostics = compute_diagnostics(np.concatenate([self._draws, *nuisance], axis=-1))
        self._diagnostics = Diagnostics(*(x[:, : len(names)] for x in diagnostics))
        self.problems = find_problems(diagnostics, [*names, *nuisance_draws], diverging)

    def summary(self) -> pd.DataFrame:
        """Summarize each parameter, with its 95% credible interval and convergence diagnostics.

        After multiple imputation, ``ess`` and ``r_hat`` are the worst within one imputation, and
        ``mcse`` includes the error between imputations.

        Returns
        -------
        DataFrame
            One row for each term. If a check failed, a last column ``warning`` describes it.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.summary().columns.tolist()
        ['mean', 'sd', 'q2.5', 'q97.5', 'mcse', 'ess', 'r_hat']
        """
        m, stacked = len(self._draws), self._draws.reshape(-1, len(self._names))
        # The variance between the runs' means includes both MCMC error and imputation error.
        within = (self._diagnostics.mcse**2).mean(axis=0)
        between = self._draws.mean(axis=(1, 2)).var(axis=0, ddof=1) if m > 1 else 0
        columns = {
            "mean": stacked.mean(axis=0),
            "sd": (stacked - stacked[0]).std(axis=0, ddof=1),
            "q2.5": np.quantile(stacked, 0.025, axis=0),
            "q97.5": np.quantile(stacked, 0.975, axis=0),
            "mcse": np.sqrt(np.maximum(within, between) / m),
            "ess": np.fmin.reduce(self._diagnostics.ess),
            "r_hat": np.fmax.reduce(self._diagnostics.r_hat),
        }
        summary = pd.DataFrame(columns, pd.Index(self._names, name="term"))
        return summary.assign(warning=" ".join(self.problems)) if self.problems else summary

    @cached_property
    def draws(self) -> pd.DataFrame:
        """The parameters' draws: one row for each draw, and one column for each term."""
        return pd.DataFrame(self._draws.reshape(-1, len(self._names)), self._index, self._names)

    def diagnostics(self) -> pd.DataFrame:
        """Return the minimum ESS, the maximum R-hat and the number of divergences.

        Returns
        -------
        DataFrame
            One row for each imputation, or a single row for a joint model.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.diagnostics().columns.tolist()
        ['ess', 'r_hat', 'divergences']
        """
        columns = {
            "ess": np.fmin.reduce(self._diagnostics.ess, axis=1),
            "r_hat": np.fmax.reduce(self._diagnostics.r_hat, axis=1),
            "divergences": self._diverging.sum(axis=(1, 2)),
        }
        return pd.DataFrame(columns).rename_axis("imputation" if self._is_stacked else None)

    def to_arviz(self, imputation: int | None = None) -> Any:
        """Convert the parameters' draws for ArviZ.

        Parameters
        ----------
        imputation : int, optional
            The index of one imputation, as R-hat and ESS require. By default, chain c is the
            concatenation of every imputation's chain c, which suits summaries and plots.

        Returns
        -------
        xarray.DataTree
            The groups ``posterior`` and ``sample_stats``. ArviZ reserves some names, so ``/``
            becomes ``|``, and a term named ``chain`` or ``draw`` gets a trailing underscore.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.to_arviz().posterior["height"].shape
        (4, 1000)
        """
        if imputation is not None:
            check_count("imputation", imputation, -len(self._draws), len(self._draws) - 1)
        runs = slice(None) if imputation is None else [imputation]
        draws, diverging = (np.concatenate(x[runs], axis=1) for x in (self._draws, self._diverging))
        posterior = dict(zip(_escape_names(self._names), np.moveaxis(draws, -1, 0), strict=True))
        return arviz.from_dict({"posterior": posterior, "sample_stats": {"diverging": diverging}})

    @cached_property
    def _index(self) -> pd.MultiIndex:
        levels = map(range, self._diverging.shape)
        index = pd.MultiIndex.from_product(levels, names=["imputation", "chain", "draw"])
        return index if self._is_stacked else index.droplevel(0)


def _escape_names(names: Sequence[str]) -> list[str]:
    """Return distinct variable names that a DataTree accepts. Valid names do not change."""
    reserved, escaped = {"chain", "draw", *names}, []
    for name in names:
        if "/" in name or name in ("chain", "draw"):
            name = name.replace("/", "|")
            while name in reserved:
                name += "_"
            reserved.add(name)
        escaped.append(name)
    return escaped
