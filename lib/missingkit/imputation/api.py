"""``impute``: from an incomplete dataset to several completed ones."""

import warnings
from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from missingkit.data.columns import check_count, check_data_frame
from missingkit.imputation.limits import MAX_IMPUTATIONS, MAX_ITERATIONS
from missingkit.imputation.multilevel.factory import resolve_cluster
from missingkit.imputation.pipeline import run_pipeline
from missingkit.imputation.plan import MethodArgument, PredictorArgument
from missingkit.imputation.result import Imputations
from missingkit.imputation.settings import Settings
from missingkit.imputation.weights import check_weight_column

DEFAULT_FAMILY = "gaussian"


def impute(
    data: pd.DataFrame,
    m: int = 20,
    method: MethodArgument = "auto",
    iterations: int | None = None,
    seed: int | np.random.Generator | None = None,
    *,
    predictors: PredictorArgument | None = None,
    bounds: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
    donors: int | None = None,
    formula: str | None = None,
    family: str = DEFAULT_FAMILY,
    delta: Mapping[Hashable, float] | None = None,
    delta_where: Any = None,
    derived: Mapping[Hashable, str] | None = None,
    skip_rules: Mapping[Hashable, tuple[str, Any]] | None = None,
    by: Hashable | None = None,
    cluster: Hashable | None = None,
    weights: Hashable | None = None,
) -> Imputations:
    """Impute every missing value ``m`` times by chained equations.

    Parameters
    ----------
    data : DataFrame
        The incomplete dataset. It is not modified.
    m : int, default 20
        The number of imputations.
    method : str, callable or dict, default "auto"
        ``"auto"``, ``"adaptive"``, ``"lrd"``, ``"pmm"``, ``"norm"``, ``"norm_boot"``,
        ``"poisson"``,
        ``"logistic"``, ``"ordinal"``, ``"multinomial"``, ``"cart"``, ``"random_forest"``, one of
        the improper methods ``"mean"``, ``"norm_predict"`` and ``"norm_nob"``, or
        ``{column: method}``. One name applies to the columns that it supports, and the rest get
        ``"auto"``, which selects each model from the data. A function
        ``f(y, x_observed, x_missing, rng)`` must return one value for each row of ``x_missing``.
    iterations : int, optional
        Passes over the incomplete columns. By default, the chains run until they converge, for
        at most 100 iterations. Only one runs if no draw depends on another.
    seed : int or Generator, optional
        The source of randomness.
    predictors : dict, optional
        ``{column: [its predictors]}``. By default, all the other columns.
    bounds : dict, optional
        ``{column: (low, high)}``, with None for no bound.
    donors : int, optional
        The size of the donor pool for ``"pmm"``, ``"lrd"`` and ``"adaptive"``. By default 5; the
        square root of the observed row count for ``"adaptive"``; and a quarter of the rows for a
        predictor that is imputed with ``formula``.
    formula : str, optional
        The analysis model. The imputations then preserve its interactions and nonlinear terms.
    family : str, default "gaussian"
        The family of the analysis model, as in ``Imputations.fit``.
    delta : dict, optional
        ``{column: shift}``, relative to the imputations under MAR: in the column's units, or in
        log odds for a binary or ordered column.
    delta_where : array_like of bool, optional
        The rows that ``delta`` applies to. By default, all.
    derived : dict, optional
        ``{column: expression}``, such as ``{"bmi": "weight / height**2"}``. The column equals the
        expression in every completed dataset, and is added if ``data`` lacks it.
    skip_rules : dict, optional
        ``{column: (condition, constant)}``, such as ``{"cigarettes": ("smoker == 'no'", 0)}``. The
        column is the constant wherever the condition holds, and is modeled on the other rows.
    by : hashable, optional
        A complete column, each of whose groups gets its own imputation models.
    cluster : hashable, optional
        The column that identifies clusters, such as schools. Each column then has a two-level
        model. By default, the grouping factor of ``formula``, if it has one.
    weights : hashable, optional
        The column of sampling weights. Each imputation model then includes the weight and its
        interactions with the other predictors.

    Returns
    -------
    Imputations
        The ``m`` completed datasets.

    Examples
    --------
    >>> import pandas as pd
    >>> import missingkit as mk
    >>> data = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6, 7], "y": [2.1, 3.9, None, 8, 9.8, 12, 14]})
    >>> imp = mk.impute(data, m=5, seed=1)
    >>> len(imp), list(imp.imputed), round(imp[0].loc[2, "y"])
    (5, ['y'], 6)
    """
    check_data_frame(data)
    check_count("m", m, 1, MAX_IMPUTATIONS)
    if iterations is not None:
        check_count("iterations", iterations, 1, MAX_ITERATIONS)
        iterations = int(iterations)
    if donors is not None:
        check_count("donors", donors, 1, 10**9)
    m = int(m)
    predictors = _validate_mapping("predictors", predictors, example='["age", "sex"]')
    bounds = _validate_mapping("bounds", bounds, example="(0, None)")
    delta = _validate_mapping("delta", delta, example="-2.5")
    derived = _validate_mapping("derived", derived, example='"bmi * height**2"')
    skip_rules = _validate_mapping("skip_rules", skip_rules, example='("age < 0", 0)')
    if formula is None and family != DEFAULT_FAMILY:
        raise ValueError(f"family={family!r} describes the analysis model, so it needs formula=.")
    settings = Settings(
        m,
        method,
        iterations,
        predictors,
        bounds,
        donors,
        formula,
        family,
        delta,
        delta_where,
        cluster=resolve_cluster(data, cluster, formula),
        weights=weights,
    )
    if weights is not None:
        check_weight_column(data, weights, settings.cluster)
    imp = run_pipeline(data, settings, derived, skip_rules, by, np.random.default_rng(seed))
    imp.seed = int(seed) if isinstance(seed, Integral) else None
    for note in imp.notes:
        warnings.warn(note, stacklevel=2)
    return imp


def _validate_mapping(name: str, argument: Any, example: str) -> dict[Hashable, Any]:
    if not isinstance(argument, Mapping | None):
        raise TypeError(f'{name} must name its columns, as in {name}={{"weight": {example}}}.')
    return dict(argument or {})
