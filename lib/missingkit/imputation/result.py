"""``Imputations``, with the methods that delegate to other modules.

``storage.py`` has its fields and the sequence protocol, and ``diagnostics.py`` its printed summary.
"""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.imputation.frame_methods import FrameImputations
from missingkit.imputation.long_format.reader import read_long_csv
from missingkit.imputation.long_format.writer import write_long_csv
lazy from missingkit.analysis.fitting import fit_imputations  # defers formulaic
lazy from missingkit.imputation.congeniality import describe_omitted_terms
lazy from missingkit.imputation.transformation import transform_rows
lazy from missingkit.pooling.pooled import Pooled  # defers SciPy


class Imputations(FrameImputations):
    """A sequence of completed DataFrames, with a record of how they were made.

    Parameters
    ----------
    data : DataFrame
        The incomplete dataset.
    imputed : dict
        For each imputed column, its encoded values with shape (m, missing values), in row order.
    methods : dict, optional
        The name of each imputed column's method.
    m : int, optional
        The number of imputations. Needed only if ``imputed`` is empty.
    columns : dict, optional
        The kind, dtype and levels of each column. By default, inferred from ``data``.
    predictors, donors : dict, optional
        The predictors and the size of the donor pool that each column used.
    bounds : dict, optional
        The argument of ``impute``.
    seed : int, optional
        The argument of ``impute``, if it was an integer.
    formula, family : str, optional
        The model that the imputations are compatible with.
    delta : dict, optional
        The argument of ``impute``.
    delta_where : ndarray of bool, optional
        The argument of ``impute``.
    notes : list of str, optional
        The warnings that ``impute`` issued.
    is_chained : bool, default False
        Whether one iteration's draws depend on the previous iteration's.
    history : dict, optional
        The mean and SD of each column's imputed values, with shape (2, m, iterations).
    record : ImputationRecord, optional
        The algorithm that was run, and remarks on it.
    derivation : Derivation, optional
        The source of a result of ``assign`` or ``query``, and the operations applied to it.
    specification : Specification, optional
        The settings and rules of ``impute``, which ``transform`` needs.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> len(imp), imp[0].shape, imp.imputed["Ozone"].shape
    (5, (153, 6), (5, 37))
    """

    def fit(
        self,
        formula: str,
        family: str = "gaussian",
        *,
        weights: Hashable | None = None,
        cov_type: str = "nonrobust",
        groups: Hashable | None = None,
    ) -> Pooled:
        """Fit a regression to each completed dataset, and pool by Rubin's rules.

        Parameters
        ----------
        formula : str
            The analysis model, such as ``"y ~ x + z"``.
        family : str, default "gaussian"
            ``"gaussian"``, ``"binomial"``, ``"poisson"``, ``"negative_binomial"``, ``"ordinal"``,
            ``"multinomial"``, or ``"cox"`` with the outcome ``Surv(time, event)``.
        weights : hashable, optional
            The column of nonnegative row weights. Sampling weights need a robust ``cov_type``.
        cov_type : {"nonrobust", "HC0", "HC3", "cluster"}, default "nonrobust"
            Model-based, heteroskedasticity-consistent or cluster-robust standard errors.
        groups : hashable, optional
            The column that identifies the clusters, for ``cov_type="cluster"``.

        Returns
        -------
        Pooled
            The pooled estimates and their uncertainty.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.fit("Ozone ~ Wind").summary().index.tolist()
        ['Intercept', 'Wind']
        """
        fit = fit_imputations(
            self, formula, family, weights=weights, cov_type=cov_type, groups=groups
        )
        notes = []
        if omitted_terms := describe_omitted_terms(self, formula):
            warnings.warn(omitted_terms, stacklevel=2)
            notes.append(omitted_terms)
        if labels := format_items(self.record.unconverged_labels):
            notes.append(f"The imputation chains of {labels} had not converged.")
        return replace(fit, note=" ".join([fit.note, *notes]).strip()) if notes else fit

    def transform(
        self, new_rows: pd.DataFrame, seed: int | np.random.Generator | None = None
    ) -> Self:
        """Impute new rows from the models of each imputation, which those rows do not change.

        Parameters
        ----------
        new_rows : DataFrame
            Rows with the modeled columns. Any of those columns may have missing values.
        seed : int or Generator, optional
            The source of randomness. By default, the integer ``seed`` of ``impute``, if any.

        Returns
        -------
        Imputations
            ``m`` completions of ``new_rows``.

        Examples
        --------
        >>> import missingkit as mk
        >>> data = mk.load_dataset("airquality")
        >>> new = mk.impute(data[:100], m=5, seed=1).transform(data[100:])
        >>> len(new), new[0].shape, int(new[0].isna().sum().sum())
        (5, (53, 6), 0)
        """
        entropy = (self.seed, 1) if seed is None and self.seed is not None else seed
        return transform_rows(self, new_rows, np.random.default_rng(entropy))

    def to_csv(self, path: str | Path) -> None:
        """Save a long CSV file, which ``read_imputations`` and mice's ``as.mids`` read.

        Parameters
        ----------
        path : str or Path
            The file to write. It is replaced atomically.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
        >>> imp.to_csv("imputations.csv")
        """
        self.require_shared_rows("to_csv")
        write_long_csv(path, self.data, self, self.columns)


def read_imputations(path: str | Path, dtypes: Mapping[Hashable, Any] | None = None) -> Imputations:
    """Read the long CSV file that ``Imputations.to_csv`` or R's mice wrote.

    If the file is not in a Unicode encoding, a warning names the encoding that was inferred.

    Parameters
    ----------
    path : str or Path
        The file, whose column ``.imp`` is 0 for the incomplete dataset and then 1 to m.
    dtypes : mapping, optional
        Pass ``data.dtypes`` to restore dtypes, the order of levels, and column labels that are not
        text. By default dtypes are inferred, and levels are in alphabetical order.

    Returns
    -------
    Imputations
        The completed datasets, without a record of their methods.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, seed=1)
    >>> imp.to_csv("imputations.csv")
    >>> mk.read_imputations("imputations.csv", imp.data.dtypes)[0].equals(imp[0])
    True
    """
    data, imputed, m = read_long_csv(path, dtypes)
    return Imputations(data, imputed, m=m)
