"""The conversions and plots of a Posterior."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from tests.support.bayes.datasets import (
    FORMULA,
    SAMPLER_OPTIONS,
    Z,
    simulate_data,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_to_arviz_escapes_reserved_names():
    columns = ["y", "kg/m", "kg|m", "chain", "draw"]
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 5)), columns=columns)
    posterior = mk.fit_joint(
        "y ~ `kg/m` + `kg|m` + chain + draw + I(1 / draw)", data, **SAMPLER_OPTIONS
    )
    variables = posterior.to_arviz().posterior.data_vars
    assert list(variables)[1:6] == ["kg|m_", "kg|m", "chain_", "draw_", "I(1 | draw)"]
    for name, term in zip(variables, posterior.draws, strict=True):
        np.testing.assert_array_equal(variables[name].values.ravel(), posterior.draws[term])


def test_to_imputations_pools_to_posterior(weights, joint):
    imp = joint.to_imputations(400)
    pd.testing.assert_frame_equal(imp[0][weights["weight"].notna()], weights.dropna())
    pooled, summary = imp.fit(FORMULA).summary(), joint.summary().drop("sigma")
    assert (abs(pooled["estimate"] - summary["mean"]) < Z * summary["sd"] / np.sqrt(400)).all()


def test_transformed_outcome_is_drawn_on_model_scale(weights):
    posterior = mk.fit_joint("np.log(weight) ~ height", weights, seed=1)
    assert 4 < posterior.missing("np.log(weight)").mean(axis=None) < 4.6
    with pytest.raises(ValueError, match=r"np.log\(weight\) cannot be stored"):
        posterior.to_imputations()


def test_trace_plot_has_every_chain(joint, disjoint_posterior):
    axes = mk.plot_traces(joint)
    assert [ax.get_title() for ax in axes] == joint.summary().index.tolist()
    assert np.allclose(axes[-1].lines[3].get_ydata(), joint.draws.loc[3, "sigma"])
    (ax,) = mk.plot_traces(disjoint_posterior, "sigma", imputation=2)
    assert np.allclose(ax.lines[0].get_ydata(), disjoint_posterior.draws.loc[2].loc[0, "sigma"])


def test_ridge_plot_shows_true_values(joint):
    truth, rows = mk.load_dataset("height_weight")["weight"], joint.missing().columns[:10]
    ax = mk.plot_missing_values(joint, truth=truth)
    assert [label.get_text() for label in ax.get_yticklabels()] == [str(row) for row in rows]
    assert np.allclose(ax.collections[-1].get_offsets()[:, 0], truth[rows])
    with pytest.raises(ValueError, match="in row 'nowhere'"):
        mk.plot_missing_values(joint, rows=["nowhere"])


def test_discrete_values_are_plotted_as_proportions():
    data = simulate_data(60, "binomial", "yg")
    posterior = mk.fit_joint("y ~ g", data, "binomial", seed=1)
    widths = [bar.get_width() for bar in mk.plot_missing_values(posterior, "g", rows=1).patches]
    assert np.allclose(widths, posterior.probabilities("g").iloc[0], atol=Z * 0.5 / np.sqrt(4000))
    lines = mk.plot_predictive(posterior, count=5).lines
    assert len(lines) == 6 and lines[-1].get_ydata()[1] == pytest.approx(data["y"].mean())


def test_side_by_side_accepts_posterior(weights, joint):
    fits = {"least squares": mk.complete_cases(FORMULA, weights), "joint": joint}
    comparison = mk.side_by_side(fits)
    assert comparison.loc[("sigma", "joint"), "estimate"] == joint.summary().loc["sigma", "mean"]
    assert len(mk.plot_predictive(joint, count=3).lines) == 4
