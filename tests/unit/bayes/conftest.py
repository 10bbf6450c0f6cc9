import numpy as np
import pytest

import missingkit as mk
from tests.support.bayes.datasets import FORMULA


@pytest.fixture(scope="session")
def joint(weights):
    return mk.fit_joint(FORMULA, weights, seed=1)


@pytest.fixture(scope="session")
def disjoint_posterior(weights):
    """Three imputations whose posteriors do not overlap."""
    noise = np.random.default_rng(1).normal(0, 8, (3, 397))
    imp = mk.Imputations(weights, {"weight": noise + [[50], [70], [90]]})
    return mk.fit_bayes_mi("weight ~ 1", imp, seed=1)
