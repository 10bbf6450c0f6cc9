import numpy as np
from numpy.testing import assert_allclose

from missingkit.models.families import Gaussian
from missingkit.models.newton import maximize_objective


def test_normal_prior_gives_ridge_solution():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4, 20, 3)), rng.normal(size=20)
    precision, mean = np.eye(3) + 0.5, np.array([1.0, -2, 0])
    result = maximize_objective(Gaussian().build_objective(X, y), np.zeros((4, 3)), precision, mean)
    assert_allclose(result.precision, X.mT @ X + precision)
    assert_allclose(np.matvec(result.precision, result.mode), X.mT @ y + precision @ mean)


def test_step_halving_converges_where_full_steps_diverge():
    def evaluate_objective(x):  # a full Newton step maps x to -x**3
        root = np.sqrt(1 + x**2)
        return -root[:, 0], -x / root, root[..., None] ** -3

    result = maximize_objective(evaluate_objective, np.array([[0.5], [30.0]]))
    assert result.is_converged
    assert_allclose(result.mode, 0, atol=0.1)


def test_singular_information_is_not_converged():
    objective = Gaussian().build_objective(np.ones((5, 2)), np.ones(5))
    assert not maximize_objective(objective, np.zeros(2)).is_converged
