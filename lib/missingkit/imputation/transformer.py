"""``ChainedImputer``: ``impute`` and ``transform`` as a scikit-learn transformer."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from missingkit.imputation.api import impute
from missingkit.imputation.plan import MethodArgument, PredictorArgument


class ChainedImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill missing values with one random imputation, as a step of a scikit-learn pipeline.

    The target ``y`` is never used, so nothing leaks from it. One imputation serves prediction; for
    standard errors, use ``impute``.

    Parameters
    ----------
    method : str, callable or dict, default "auto"
        The imputation method, as in ``impute``.
    iterations : int, optional
        Passes over the training rows. By default, until convergence.
    seed : int or Generator, optional
        The source of randomness. A fitted imputer always gives the same result for the same rows.
    predictors, bounds : dict, optional
        As in ``impute``. The columns of an array are labelled 0, 1, 2, ...
    donors : int, optional
        As in ``impute``.
    derived, skip_rules : dict, optional
        As in ``impute``.
    by : hashable, optional
        As in ``impute``.

    Attributes
    ----------
    imputations_ : Imputations
        The imputation of the training rows.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray
        The column labels, if all are text.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("airquality")
    >>> imputer = mk.ChainedImputer(seed=1).fit(data[:100])
    >>> int(imputer.transform(data[100:]).isna().sum().sum())
    0
    """

    def __init__(
        self,
        method: MethodArgument = "auto",
        iterations: int | None = None,
        seed: int | np.random.Generator | None = None,
        *,
        predictors: PredictorArgument | None = None,
        bounds: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
        donors: int | None = None,
        derived: Mapping[Hashable, str] | None = None,
        skip_rules: Mapping[Hashable, tuple[str, Any]] | None = None,
        by: Hashable | None = None,
    ) -> None:
        self.method = method
        self.iterations = iterations
        self.seed = seed
        self.predictors = predictors
        self.bounds = bounds
        self.donors = donors
        self.derived = derived
        self.skip_rules = skip_rules
        self.by = by

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the imputation models.

        Parameters
        ----------
        X : DataFrame or array_like
            The training rows. A DataFrame may mix numeric and categorical columns.
        y : object, optional
            Ignored.

        Returns
        -------
        ChainedImputer
            The fitted imputer.

        Examples
        --------
        >>> import missingkit as mk
        >>> mk.ChainedImputer(seed=1).fit(mk.load_dataset("airquality")).n_features_in_
        6
        """
        data, rng = self._convert_input(X, reset=True), np.random.default_rng(self.seed)
        self.imputations_ = impute(data, m=1, **self.get_params(deep=False) | {"seed": rng})
        self._training_rows, self._transform_seed = data.copy(deep=False), int(rng.integers(2**63))
        return self

    def transform(self, X: Any) -> Any:
        """Impute the missing values of ``X`` from the fitted models.

        Parameters
        ----------
        X : DataFrame or array_like
            Rows with the training columns, any of which may have missing values.

        Returns
        -------
        DataFrame or ndarray
            The completed rows: a DataFrame if ``X`` is one.

        Examples
        --------
        >>> import numpy as np
        >>> import missingkit as mk
        >>> imputer = mk.ChainedImputer("norm", seed=1).fit([[x, 2.0 * x] for x in range(9)])
        >>> imputer.transform([[3.0, np.nan]]).round(2).tolist()
        [[3.0, 6.0]]
        """
        check_is_fitted(self)
        labels, imp = self._training_rows.columns, self.imputations_
        data = self._convert_input(X, reset=False).set_axis(labels, axis=1)
        if not data.equals(self._training_rows):  # which fit has already imputed
            imp = imp.transform(data, self._transform_seed)
        completed = imp[0][labels]
        return completed if isinstance(X, pd.DataFrame) else completed.to_numpy(copy=True)

    def _convert_input(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        options = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
        return pd.DataFrame(validate_data(self, X, reset=reset, **options))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
