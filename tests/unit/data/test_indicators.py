import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from missingkit.data.indicators import encode_indicators


def test_indicators_match_pandas_and_propagate_nan():
    values = np.array([[0, 1, 2, np.nan], [2, 2, 0, 1]])
    for row, actual in zip(values, encode_indicators(values, [1, 2]), strict=True):
        expected = pd.get_dummies(row, drop_first=True, dtype=float).to_numpy().T
        assert_array_equal(actual, np.where(np.isnan(row), np.nan, expected))
