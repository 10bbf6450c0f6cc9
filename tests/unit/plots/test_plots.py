"""The plots draw the numbers that the results hold."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import missingkit as mk

AIR = mk.load_dataset("airquality")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def imp():
    return mk.impute(
        AIR.assign(hot=(AIR["Temp"] > 80).astype("boolean").drop(range(20))), 3, seed=1
    )


def test_plot_patterns_labels_row_counts():
    _, given = plt.subplots()
    ax = mk.plot_patterns(AIR.rename(columns={"Wind": r"$\bad$"}), max_patterns=3, ax=given)
    ax.figure.canvas.draw()
    assert ax is given
    assert [label.get_text() for label in ax.get_yticklabels()] == ["111", "35", "5"]
    assert "2 rows" in ax.get_title()


def test_plot_chains_ends_at_imputed_means(imp):
    ends = [line.get_ydata()[-1] for line in mk.plot_chains(imp, "Ozone")[0, 0].lines]
    assert_allclose(ends, imp.imputed["Ozone"].mean(axis=1))


@pytest.mark.parametrize("collection", [pd.Index, pd.Series, np.array, tuple, iter, dict.fromkeys])
def test_labels_accept_any_collection(imp, collection):
    assert mk.plot_chains(imp, collection(["Ozone", "hot"])).shape == (2, 2)
    axes = mk.plot_forest({"pooled": imp.fit("Ozone ~ Wind + Temp")}, collection(["Temp", "Wind"]))
    assert [ax.get_title() for ax in axes] == ["Temp", "Wind"]


@pytest.mark.parametrize("labels", [[0, 1, 2], [("a", 1), ("a", 2), ("b", 1)]])
def test_label_accepts_any_hashable(labels):
    imp = mk.impute(AIR[["Ozone", "Solar.R", "Wind"]].set_axis(pd.Index(labels), axis=1), 2, seed=1)
    ends = [line.get_ydata()[-1] for line in mk.plot_chains(imp, labels[0])[0, 0].lines]
    assert_allclose(ends, imp.imputed[labels[0]].mean(axis=1))


def test_plot_imputed_separates_observed_and_imputed(imp):
    observed, imputed = mk.plot_imputed(imp, "Ozone", "Temp", imputation=2).collections
    assert len(observed.get_offsets()) == 116
    assert_allclose(imputed.get_offsets()[:, 1], imp.imputed["Ozone"][2])
    assert len(mk.plot_imputed(imp, "Ozone").lines) == 3 + 1
    bars = mk.plot_imputed(imp, "hot").containers[1]
    assert bars[1].get_height() == pytest.approx(imp.imputed["hot"].mean())
    with pytest.raises(ValueError, match="'Wind' was not imputed"):
        mk.plot_imputed(imp, "Wind")


def test_plot_forest_allows_term_absent_from_one_fit(imp):
    fits = {"small": imp.fit("Ozone ~ Wind"), "large": imp.fit("Ozone ~ Wind + Temp")}
    (ax,) = mk.plot_forest(fits, ["Temp"])
    interval = fits["large"].summary().loc["Temp", ["conf_low", "conf_high"]]
    assert_allclose(ax.collections[0].get_segments()[1], np.c_[interval, [1, 1]])


def test_plot_tipping_point_draws_delta():
    result = mk.tipping_point(AIR, "Ozone ~ Wind", "Wind", "Ozone", [0, 200, 400], m=5, seed=1)
    assert mk.plot_tipping_point(result).lines[-1].get_xdata()[0] == result.delta
