"""``Posterior``: the draws of a Bayesian regression and of its missing values."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.display import DisplayMixin
from missingkit._utils.messages import format_items
from missingkit.bayes.model.completion import Completion
from missingkit.bayes.model.dispersion import check_dispersion, require_poisson_variance
from missingkit.bayes.model.equations import Derived
from missingkit.bayes.parameter_draws import ParameterDraws
from missingkit.bayes.priors import Selection
from missingkit.data.columns import check_count
from missingkit.imputation import Imputations
from missingkit.imputation.record import ImputationRecord


class Posterior(ParameterDraws, DisplayMixin):
    """The posterior draws that ``fit_joint`` and ``fit_bayes_mi`` return.

    Parameters
    ----------
    completion : Completion
        Draws of the parameters and of the missing values.
    names : sequence of str
        The parameters' names.
    diverging : ndarray of bool, of shape (imputations, chains, draws)
        Whether each transition diverged. A joint model counts as one imputation.
    nuisance_draws : dict of str to ndarray, optional
        Quantities that are checked for convergence but not summarized.
    warmup, seed, selection : optional
        A joint model's settings, which ``to_imputations`` records.
    source : Imputations, optional
        The input of ``fit_bayes_mi``.

    Attributes
    ----------
    problems : list of str
        A sentence for each failed check of the sampling or of a Poisson model's variance.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("height_weight_mar")
    >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
    >>> posterior.problems, posterior.incomplete
    ([], ['weight'])
    """

    def __init__(
        self,
        completion: Completion,
        names: Sequence[str],
        diverging: np.ndarray,
        nuisance_draws: dict[str, np.ndarray] | None = None,
        warmup: int = 0,
        seed: object = None,
        selection: Selection | None = None,
        source: Imputations | None = None,
    ) -> None:
        self._warmup, self._selection, self._source = warmup, selection, source
        self._seed = int(seed) if isinstance(seed, Integral) else None
        super().__init__(completion.parameters, names, diverging, nuisance_draws or {})
        analysis = completion.analysis
        self.formula, self.family = analysis.formula, analysis.family.name
        self.outcome, self.data = analysis.model.outcome, analysis.data
        self._completion, self._columns = completion, analysis.model.columns
        self.problems += filter(None, [check_dispersion(completion)])
        if self.problems:
            warnings.warn(" ".join(self.problems), RuntimeWarning, stacklevel=3)

    @property
    def incomplete(self) -> list[Hashable]:
        """The names of the formula's outcome and predictors that have missing values."""
        return list(self._keys)

    def missing(self, column: Hashable | None = None) -> pd.DataFrame:
        """Return the draws of one column's missing values.

        Parameters
        ----------
        column : hashable, optional
            A name in ``incomplete``. It may be omitted if there is only one.

        Returns
        -------
        DataFrame
            One row for each draw (after multiple imputation, for each imputation), and one column
            for each missing value, named by its row label.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.missing("weight").shape
        (4000, 397)
        """
        (label, key), completion = self._find_variable(column), self._completion
        values = completion.get_encoded_draws(key)
        index = self._index.levels[0] if self._is_stacked else self._index
        if completion.is_column(key) and self._columns[label].is_categorical:
            values = np.array(self._columns[label].levels, dtype=object)[values.astype(int)]
        return pd.DataFrame(values, index, self.data.index[completion.get_missing_mask(key)])

    def probabilities(self, column: Hashable | None = None) -> pd.DataFrame:
        """Return each level's posterior probability for a discrete column's missing values.

        Parameters
        ----------
        column : hashable, optional
            A discrete predictor or binary outcome in ``incomplete``. It may be omitted if there is
            only one incomplete column.

        Returns
        -------
        DataFrame
            One row for each missing value, indexed by its row label, and one column for each level.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight")[::10]
        >>> data.loc[0, "sex"] = None
        >>> mk.fit_joint("weight ~ sex", data, seed=1).probabilities("sex").columns.tolist()
        ['Female', 'Male']
        """
        (label, key), completion = self._find_variable(column), self._completion
        mask = completion.get_missing_mask(key)
        if key is Derived.OUTCOME and completion.analysis.family.is_binary:
            p, codes = completion.compute_outcome_probabilities(), completion.outcome_codes
        elif key in completion.probabilities:
            p = completion.probabilities[key]
            codes = np.unique(completion.analysis.values[key][~mask])
        else:
            raise ValueError(f"Column {label!r} was not summed out. Use .missing({label!r}).")
        levels = self._columns[label].decode(codes) if completion.is_column(key) else codes
        return pd.DataFrame(p, self.data.index[mask], list(levels))

    def predictive(self, count: int = 50) -> pd.DataFrame:
        """Draw replicated outcomes from the posterior predictive distribution.

        Parameters
        ----------
        count : int, default 50
            Number of replications, which use evenly spaced posterior draws.

        Returns
        -------
        DataFrame
            One row for each replication, and one column for each row of the dataset.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.predictive(3).shape
        (3, 507)
        """
        completion, draws = self._completion, _thin_indices("count", count, self._diverging.size)
        eta = completion.compute_predictor(draws, np.full(len(self.data), True))
        outcomes = completion.draw_outcomes(eta, draws, np.random.default_rng([completion.seed, 1]))
        return pd.DataFrame(outcomes, self._index[draws], self.data.index)

    def outcomes(self, filled: bool = False) -> pd.Series:
        """Return the outcome on the model's scale.

        Parameters
        ----------
        filled : bool, default False
            Whether to replace the missing values with their last posterior draw.

        Returns
        -------
        Series
            The formula's left side, with the dataset's index.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> posterior.outcomes().hasnans, posterior.outcomes(filled=True).hasnans
        (True, False)
        """
        y = self._completion.analysis.values[Derived.OUTCOME].copy()
        if filled:
            y[np.isnan(y)] = self._completion.outcome[-1]
        return pd.Series(y, self.data.index, name=self.outcome)

    def to_imputations(self, m: int = 20) -> Imputations:
        """Complete the dataset with evenly spaced posterior draws.

        Parameters
        ----------
        m : int, default 20
            Number of imputations. After multiple imputation, they are a subset of those fitted.

        Returns
        -------
        Imputations
            The completed datasets. Columns outside the formula keep their missing values.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("height_weight_mar")
        >>> posterior = mk.fit_joint("weight ~ height", data, seed=1)
        >>> len(posterior.to_imputations(m=5))
        5
        """
        if (source := self._source) is not None:
            indices = _thin_indices("m", m, len(source))
            imputed = {label: values[indices] for label, values in source.imputed.items()}
            history = {label: trace[:, indices] for label, trace in source.history.items()}
            return replace(source, imputed=imputed, history=history, m=m)
        completion, indices = self._completion, _thin_indices("m", m, self._diverging.size)
        require_poisson_variance(completion)
        imputed = {}
        for label, key in self._keys.items():
            if not completion.is_column(key):
                raise ValueError(
                    f"Draws of {self.outcome} cannot be stored in a column of the dataset. Make "
                    "the outcome a separate numeric column, or use family='binomial' for levels."
                )
            values = completion.get_encoded_draws(key)[indices]
            imputed[label] = np.rint(values) if self._columns[label].is_integer else values
        _, chains, draws = self._diverging.shape
        record = ImputationRecord(
            "joint",
            sampling=f"It had {completion.analysis.priors.describe_scales()}, and was sampled in "
            f"Stan with {chains} chains of {draws} draws after {self._warmup} warm-up iterations.",
            selection=self._selection.describe_model(self.outcome) if self._selection else None,
            problems=tuple(self.problems),
        )
        predictors = {x: [other for other in self._columns if other != x] for x in imputed}
        options: dict[str, Any] = {"formula": self.formula, "family": self.family, "m": m}
        options |= {"predictors": predictors, "seed": self._seed, "record": record}
        return Imputations(self.data, imputed, dict.fromkeys(imputed, "joint"), **options)

    @cached_property
    def _keys(self) -> dict[Hashable, Hashable]:
        """Each incomplete variable's key in the completion, by name."""
        completion, model = self._completion, self._completion.analysis.model
        keys: dict[Hashable, Hashable] = {label: label for label in model.variables}
        if not self._is_stacked:
            is_column = completion.is_column(Derived.OUTCOME)
            name = model.outcome_columns[0] if is_column else self.outcome
            keys = {name: Derived.OUTCOME} | {label: label for label in model.predictors}
        return {name: key for name, key in keys.items() if completion.get_missing_mask(key).any()}

    def _find_variable(self, column: Hashable | None) -> tuple[Hashable, Hashable]:
        if not self._keys:
            raise ValueError(f"The columns of {self.formula!r} have no missing values.")
        if column is None and len(self._keys) == 1:
            column = self.incomplete[0]
        if column not in self._keys:
            names = format_items(self._keys)
            raise ValueError(f"column must be an incomplete column ({names}), not {column!r}.")
        return column, self._keys[column]

    def _format_heading(self) -> str:
        runs, chains, draws = self._diverging.shape
        suffix = f" on each of {runs} imputations" if self._is_stacked else ""
        masks = {name: self._completion.get_missing_mask(key) for name, key in self._keys.items()}
        counts = ", ".join(f"{mask.sum()} in {name}" for name, mask in masks.items())
        return (
            f"{self.formula}: {chains} chains of {draws} draws{suffix}. "
            f"{len(self.data)} rows; missing values: {counts or 'none'}."
        ) + "".join(f" WARNING: {problem}" for problem in self.problems)

    def _build_display_frame(self) -> pd.DataFrame:
        return self.summary().drop(columns="warning", errors="ignore")


def _thin_indices(name: str, count: int, total: int) -> np.ndarray:
    """Return ``count`` evenly spaced indices below ``total``. ``name`` is the argument's."""
    check_count(name, count, 1, total)
    return np.arange(count) * total // count
