"""Running Stan programs."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from missingkit._utils.resources import ROOT
from tests.support.bayes.datasets import (
    Z,
)

MEAN_PROGRAM = "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }"


def test_stan_file_lists_bundled_programs():
    names = {path.stem for path in (ROOT / "stan").glob("*.stan")}
    assert names == {"missing_outcome", "linear", "glm", "random_intercept", "joint"}
    with pytest.raises(ValueError, match="no Stan program 'probit'.*'glm'"):
        mk.stan_file("probit")


def test_run_stan_accepts_text_or_path(tmp_path):
    path = tmp_path / "José's course" / "mean.stan"
    path.parent.mkdir()
    path.write_text("// é\n" + MEAN_PROGRAM, "utf-8")
    data = {"N": 2, "y": pd.Series([1.0, 3.0])}
    fits = [mk.run_stan(program, data, seed=1) for program in (MEAN_PROGRAM, path, str(path))]
    assert all(np.array_equal(fit["mu"], fits[0]["mu"]) for fit in fits)
    row = fits[0].summary().loc["mu"]
    assert abs(row["mean"] - 2) < Z * row["mcse"]


@pytest.mark.parametrize(
    ("program", "data", "message"),
    [
        (
            MEAN_PROGRAM,
            {"N": 2, "y": [1, np.nan]},
            r"'y' has missing values in row 1 \(counting from 0",
        ),
        (
            MEAN_PROGRAM,
            {"N": 2, "y": pd.Series([1, None], ["a", "b"], "Int64")},
            "values in row 'b'",
        ),
        (
            MEAN_PROGRAM,
            {"N": 2, "y": np.ma.masked_equal([1, -99], -99)},
            "'y' has missing values in row 1",
        ),
        (MEAN_PROGRAM, {"N": 2, "y": [1, [2, 3]]}, "'y' is not a rectangular array"),
        (MEAN_PROGRAM, {"N": 2.5, "y": [1, 2]}, "non-int values.*name=N"),
        (
            MEAN_PROGRAM.replace("N;", "N"),
            {"N": 2, "y": [1, 2]},
            "^The Stan program does not compile",
        ),
        (MEAN_PROGRAM, {"N": 2}, "cannot load"),
        ("parameters { int k; } model { }", {}, "(?i)integer"),
    ],
)
def test_run_stan_rejects_invalid_programs_and_data(program, data, message):
    with pytest.raises(ValueError, match=message):
        mk.run_stan(program, data)


@pytest.mark.parametrize("declaration", ["matrix[N, 2]", "array[N, 2] int", "array[N] vector[2]"])
def test_run_stan_rejects_undeclared_shapes(declaration):
    program = (
        f"data {{ int N; {declaration} X; }} parameters {{ real mu; }} "
        f"model {{ mu ~ normal(0, 1); }} generated quantities {{ {declaration} copy = X; }}"
    )
    X = np.arange(6.0).reshape(3, 2)
    assert np.array_equal(mk.run_stan(program, {"N": 3.0, "X": X}, draws=4)["copy"][0], X)
    for invalid in X.T, X.ravel(), X[..., None], X[:2]:
        with pytest.raises(ValueError, match=r"'X' has shape .* declares shape \(3, 2\)"):
            mk.run_stan(program, {"N": 3, "X": invalid})


@pytest.mark.parametrize(
    "options", [{"draws": 10**8}, {"warmup": 10**8}, {"chains": 10**4}, {"draws": 4 * 10**6}]
)
def test_too_many_iterations_are_rejected(options, weights):
    for run in (
        partial(mk.run_stan, MEAN_PROGRAM, {"N": 1, "y": [1]}),
        partial(mk.fit_joint, "weight ~ height", weights),
        partial(mk.fit_bayes_mi, "weight ~ height", mk.impute(weights, 2)),
    ):
        with pytest.raises(ValueError, match="and the limit is"):
            run(**options)
