import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

import missingkit as mk


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)))
def test_pattern_counts_match_pandas(missing_mask):
    data = pd.DataFrame(np.where(missing_mask, np.nan, 1.0))
    frame = mk.patterns(data)
    counts = {tuple(row[:-2]): row[-2] for row in frame.to_numpy()}
    assert counts == data.isna().value_counts().to_dict()
    assert frame["rows"].is_monotonic_decreasing
    assert frame["rows"] @ frame["holes"] == missing_mask.sum()


def test_column_named_rows_is_preserved():
    frame = mk.patterns(pd.DataFrame({"rows": [1, None, None]}))
    assert frame.to_dict("list") == {"rows": [True, False], "rows_": [2, 1], "holes": [1, 0]}
