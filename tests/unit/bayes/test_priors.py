"""Validation of Priors and Selection."""

import numpy as np
import pytest

import missingkit as mk


@pytest.mark.parametrize(
    "create_prior",
    [
        lambda: mk.Priors(slopes=0),
        lambda: mk.Priors(sigma="10"),
        lambda: mk.Selection(np.nan),
        lambda: mk.Selection(1, sd=-1),
    ],
)
def test_invalid_priors_are_rejected(create_prior):
    with pytest.raises(ValueError, match="must be"):
        create_prior()
