"""Batches of chains give the same draws on any number of threads."""

import threading

import numpy as np
import pytest

import missingkit as mk
from missingkit.imputation.samplers import batches

OPTIONS = [
    {},
    {"method": "lrd", "delta": {"Ozone": -5}},
    {"method": "cart", "iterations": 2},
    {"formula": "Ozone ~ np.log(Wind) * `Solar.R` + C(Month)", "iterations": 2},
    {"cluster": "Month", "iterations": 2},
]


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 2500)


@pytest.mark.parametrize("options", OPTIONS)
def test_draws_do_not_depend_on_thread_count(monkeypatch, options):
    results = []
    for thread_count in (1, 2, 3):
        monkeypatch.setattr(batches, "count_cores", lambda count=thread_count: count)
        results.append(mk.impute(mk.load_dataset("airquality"), m=7, seed=1, **options))
    for imp in results[1:]:
        assert imp.record.remarks == results[0].record.remarks
        for label, expected in results[0].imputed.items():
            np.testing.assert_array_equal(imp.imputed[label], expected)
            np.testing.assert_array_equal(imp.history[label], results[0].history[label])


def test_custom_method_runs_in_the_calling_thread(monkeypatch):
    monkeypatch.setattr(batches, "count_cores", lambda: 3)
    threads = set()

    def draw_observed(y, x_observed, x_missing, rng):
        threads.add(threading.current_thread())
        return rng.choice(y, len(x_missing))

    mk.impute(mk.load_dataset("airquality"), m=7, method=draw_observed, iterations=1)
    assert threads == {threading.current_thread()}
