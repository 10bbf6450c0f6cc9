"""A mixed model on imputations that ignored the clusters."""

import numpy as np
import pytest

import missingkit as mk
from tests.support.clustered import delete_values, generate_clusters

FORMULA = "y ~ x + (1 | school)"
DATA = delete_values(
    generate_clusters(np.random.default_rng(0), 8, 6), "x", np.random.default_rng(1)
)


def test_default_imputations_are_an_error_that_shows_the_call():
    imp = mk.impute(DATA, m=2, seed=1)
    with pytest.raises(ValueError, match=r"of 'x' ignored .*mk.impute\(data, cluster='school'\)"):
        imp.fit(FORMULA)
    with pytest.raises(ValueError, match=r"formula='y ~ \(x \| school\)'"):
        imp.fit("y ~ (x | school)")
    assert imp.fit("y ~ w + (1 | school)").m == 2  # this model has no imputed column


def test_another_cluster_column_is_an_error():
    imp = mk.impute(DATA.assign(room=DATA.index % 5), m=2, iterations=1, cluster="room", seed=1)
    with pytest.raises(ValueError, match="ignored the clusters in 'school'"):
        imp.fit(FORMULA)


def test_explicit_method_warns_at_the_call():
    with pytest.warns(UserWarning, match="ignored the clusters") as caught:
        fit = mk.impute(DATA, m=2, method="norm", seed=1).fit(FORMULA)
    assert caught[0].filename == __file__
    assert "ignored the clusters" in repr(fit)


def test_imputations_from_a_file_are_accepted(tmp_path):
    imp = mk.impute(DATA, m=2, iterations=1, cluster="school", seed=1)
    imp.to_csv(tmp_path / "imputations.csv")
    restored = mk.read_imputations(tmp_path / "imputations.csv")
    np.testing.assert_allclose(restored.fit(FORMULA).Q, imp.fit(FORMULA).Q)
