import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
lazy from distributed import LocalCluster

import missingkit as mk


def run_study(**options):
    def generate(rng):
        x, noise = rng.normal(size=(2, 40))
        return mk.ampute(pd.DataFrame({"x": x, "y": x + noise}), "x", 0.3, seed=rng)

    methods = {
        "imputed": lambda data, rng: mk.impute(data, m=3, seed=rng).fit("y ~ x"),
        "listwise": lambda data, rng: mk.complete_cases("y ~ x", data),
    }
    defaults = {"methods": methods, "truth": {"x": 1, "Intercept": 0}, "replications": 8, "seed": 5}
    return mk.simulate(generate, **defaults | options)


def test_measures_and_mcse_match_closed_form():
    def shifted(x, rng):
        return x + 0.5, x - 1.96, x + 1.96

    n = 4000
    row = mk.simulate(lambda rng: rng.normal(2), {"a": shifted}, 2, n, seed=0).summary().loc["a"]
    exact = {
        "bias": (0.5, 1 / np.sqrt(n)),
        "coverage": (0.95, np.sqrt(0.95 * 0.05 / n)),
        "rmse": (np.sqrt(1.25), np.sqrt(3 / n) / (2 * np.sqrt(1.25))),
    }
    for name, (value, error) in exact.items():
        assert abs(row[name] - value) < 4 * error
        # Of the three, coverage's error is the least precise, with a relative SD of 3.3%.
        assert row[f"{name}_mcse"] == pytest.approx(error, rel=4 * 0.033)
    assert (row["width"], row["percent_bias"]) == pytest.approx((3.92, 50 * row["bias"]))


@pytest.mark.slow
def test_result_is_independent_of_workers():
    serial = run_study().runs
    pd.testing.assert_frame_equal(run_study(jobs=2).runs, serial)
    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        pd.testing.assert_frame_equal(run_study(scheduler=cluster.scheduler_address).runs, serial)
    assert not run_study(seed=6).runs.equals(serial)


def test_methods_receive_independent_copies():
    def mutate_data(data, rng):
        data.fillna(rng.normal(), inplace=True)
        return smf.ols("y ~ x", data).fit()

    both = {"mutate_data": mutate_data, "listwise": lambda data, rng: smf.ols("y ~ x", data).fit()}
    pd.testing.assert_frame_equal(
        run_study(methods=both).summary().loc["listwise"], run_study().summary().loc["listwise"]
    )


def test_point_estimate_has_no_coverage():
    row = run_study(methods={"mean": lambda data, rng: data["y"].mean()}, truth=0).summary().iloc[0]
    assert np.isfinite(row["bias"])
    assert np.isnan(row["coverage"])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"truth": {"z": 1}}, "truth is for 'z'"),
        ({"truth": 1}, "truth={term: value}"),
        ({"methods": {"broken": lambda data, rng: np.nan}, "truth": 1}, "'broken', in replic"),
        ({"methods": {"table": lambda data, rng: data}}, "DataFrame is not a fit"),
        ({"replications": 1}, "at least 2"),
    ],
)
def test_simulate_rejects_invalid_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run_study(**options)
