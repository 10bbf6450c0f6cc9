"""``StanFit``: the draws of one run of a Stan program."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.bayes.parameter_draws import ParameterDraws


@dataclass(frozen=True, repr=False)
class StanFit:
    """The draws that ``run_stan`` returns. ``fit[name]`` concatenates a variable's chains.

    Parameters
    ----------
    variables : dict of str to ndarray
        Each variable's draws, of shape (chains, draws, ...).
    diverging : ndarray of bool, of shape (chains, draws)
        Whether each transition diverged.
    warmup : int, default 0
        The number of warm-up iterations that each chain ran.

    Examples
    --------
    >>> import missingkit as mk
    >>> fit = mk.run_stan("parameters { vector[3] z; } model { z ~ std_normal(); }", {}, seed=1)
    >>> fit["z"].shape, fit.divergences
    ((4000, 3), 0)
    """

    variables: dict[str, np.ndarray]
    diverging: np.ndarray
    warmup: int = 0

    def __getitem__(self, name: str) -> np.ndarray:
        return np.concatenate(self.by_chain(name))

    def by_chain(self, name: str) -> np.ndarray:
        """Return one variable's draws, with the chain on axis 0.

        Parameters
        ----------
        name : str
            A parameter, transformed parameter or generated quantity.

        Returns
        -------
        ndarray of shape (chains, draws, ...)
            The draws after warm-up.

        Examples
        --------
        >>> import missingkit as mk
        >>> fit = mk.run_stan("parameters { vector[3] z; } model { z ~ std_normal(); }", {}, seed=1)
        >>> fit.by_chain("z").shape
        (4, 1000, 3)
        """
        if name not in self.variables:
            available = format_items(self.variables, 20)
            raise KeyError(f"The program has no variable {name!r}, only {available}.")
        return self.variables[name]

    @property
    def divergences(self) -> int:
        """The number of divergent transitions after warm-up."""
        return int(self.diverging.sum())

    def summary(self, names: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Summarize each element of the named variables.

        Parameters
        ----------
        names : str or iterable of str, optional
            The variables to include. The default is all of them.

        Returns
        -------
        DataFrame
            One row for each element, indexed from 1 as in Stan, with the columns of
            ``Posterior.summary``.

        Examples
        --------
        >>> import missingkit as mk
        >>> fit = mk.run_stan("parameters { vector[3] z; } model { z ~ std_normal(); }", {}, seed=1)
        >>> fit.summary("z").index.tolist()
        ['z[1]', 'z[2]', 'z[3]']
        """
        columns = {}
        for name in [names] if isinstance(names, str) else names or self.variables:
            draws = self.by_chain(name)
            for index in np.ndindex(draws.shape[2:]):
                suffix = f"[{','.join(str(i + 1) for i in index)}]" if index else ""
                columns[name + suffix] = draws[:, :, *index]
        draws = np.stack(list(columns.values()), axis=-1)
        return ParameterDraws(draws, list(columns), self.diverging[None], {}).summary()

    def __repr__(self) -> str:
        chains, draws = self.diverging.shape
        return f"<StanFit: {chains} chains of {draws} draws of {format_items(self.variables, 20)}>"
