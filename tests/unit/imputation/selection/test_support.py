"""The inferred limits of the draws."""

import numpy as np
import pandas as pd

from missingkit.data.columns import infer_column
from missingkit.imputation.form import Form, Scale
from missingkit.imputation.selection.support import infer_support
from missingkit.imputation.target import Target


def test_small_values_do_not_raise_the_upper_limit_on_a_log_scale():
    def get_upper_limit(values):
        target = Target(infer_column(pd.Series(values)), np.ones(len(values), bool), values)
        return infer_support(target, Form(scale=Scale(0)), np.zeros(1), np.zeros(1), 1).bounds[1]

    values = np.random.default_rng(0).exponential(size=500)
    limit = get_upper_limit(values)
    assert values.max() < limit < 2 * values.max()
    assert get_upper_limit(np.append(values, 1e-9)) == limit
