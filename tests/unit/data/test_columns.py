import numpy as np
import pandas as pd
import pytest

from missingkit.data.columns import check_values, infer_column


@pytest.mark.parametrize(
    "values, dtype, kind",
    [
        ([1.5, 2, None], "float32", "numeric"),
        ([1, 2, None], "Int16", "numeric"),
        ([1.5, 2, None], object, "numeric"),
        ([True, False, None], "boolean", "binary"),
        ([True, False, None], object, "binary"),
        (["b", "a", None], "str", "binary"),
        (["b", "a", "c", None], "string", "unordered"),
        (["b", "a", None], pd.CategoricalDtype(list("cba"), ordered=True), "ordered"),
    ],
)
def test_encode_decode_round_trip(values, dtype, kind):
    series = pd.Series(values, dtype=dtype)
    column = infer_column(series)
    encoded = column.encode(series)
    assert column.kind == kind
    assert np.isnan(encoded[-1])
    decoded = column.decode(encoded[:-1])
    assert decoded.dtype == series.dtype
    assert list(decoded) == values[:-1]


def test_check_values_reports_text_among_numbers():
    with pytest.raises(ValueError, match=r"'age'.*'n/a' in row 1, '\.' in row 4"):
        check_values(pd.Series(["31", "n/a", "45", "52", ".", "60"], name="age"))
