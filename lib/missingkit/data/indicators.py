"""Indicator (dummy) coding, shared by formulas, imputation models and Stan models."""

import numpy as np
from numpy.typing import ArrayLike


def encode_indicators(values: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """Map ``values`` (..., rows) to 0/1 floats (..., levels, rows). NaN stays NaN.

    Omit the reference level from ``levels`` for treatment coding.

    >>> import numpy as np
    >>> from missingkit.data.indicators import encode_indicators
    >>> encode_indicators(np.array([0, 1, 2, np.nan]), [1, 2])
    array([[ 0.,  1.,  0., nan],
           [ 0.,  0.,  1., nan]])
    """
    values = values[..., None, :]
    indicators: np.ndarray = (values == np.asarray(levels)[:, None]).astype(float)
    np.copyto(indicators, np.nan, where=np.isnan(values))
    return indicators
