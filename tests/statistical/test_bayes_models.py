"""Each kind of missing value, against posteriors computed by enumeration and quadrature.

The densities here are written from the manual's account of the model, and share no code with it.
"""

import numpy as np
import pytest
from scipy import special

import missingkit as mk
from tests.support.bayes.datasets import Z, assert_same_posterior, simulate_data
from tests.support.bayes.quadrature import ReferencePosterior


def compute_normal_kernel(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd)


def compute_bernoulli_kernel(y, eta):
    return y * eta - np.logaddexp(0, eta)


def build_grid(x):
    return x.mean() + x.std() * np.linspace(-6, 6, 37)


class JointDensity:
    """Builds a joint density from regressions, each of which consumes its parameters from theta."""

    def __init__(self, data, theta, v):
        self.data, self.theta, self.v = data, iter(theta), v
        self.rows = self.prior = 0

    def take_parameter(self, sd, mean=0):
        value = next(self.theta)
        self.prior = self.prior + compute_normal_kernel(value, mean, sd)
        return value

    def take_sigma(self, sd):
        log_sigma = next(self.theta)
        self.prior = self.prior + compute_normal_kernel(np.exp(log_sigma), 0, sd) + log_sigma
        return np.exp(log_sigma)

    def standardize_column(self, label):
        return (self.v[label] - self.data[label].mean()) / self.data[label].std(ddof=0)

    def center_indicator(self, label, level):
        return (self.v[label] == level) - np.mean(self.data[label].dropna() == level)

    def build_predictor(self, columns, slope_sd):
        return self.take_parameter(10) + sum(self.take_parameter(slope_sd) * x for x in columns)

    def add_continuous_model(self, label, columns):
        self.rows = self.rows + compute_normal_kernel(
            self.standardize_column(label), self.build_predictor(columns, 10), self.take_sigma(2.5)
        )

    def add_discrete_model(self, label, levels, columns):
        etas = [self.build_predictor(columns, 2.5) for _ in levels]
        numerator = sum(
            (self.v[label] == level) * eta for level, eta in zip(levels, etas, strict=True)
        )
        self.rows = self.rows + numerator - np.log1p(sum(map(np.exp, etas)))

    def add_outcome_model(self, family, design):
        """Take the first parameters, and store them in the order of a summary."""
        centers = [x.mean() for x in design(self.data)]
        alpha, beta = self.take_parameter(2), [self.take_parameter(0.5) for _ in centers]
        intercept = alpha - sum(b * c for b, c in zip(beta, centers, strict=True))
        intercept = intercept + self.data["y"].mean() * (family == "gaussian")
        eta = intercept + sum(b * x for b, x in zip(beta, design(self.v), strict=True))
        y, self.reported = self.v["y"], [intercept, *beta]
        if family == "gaussian":
            self.reported.append(self.take_sigma(2))
            density = compute_normal_kernel(y, eta, self.reported[-1])
        elif family == "binomial":
            density = compute_bernoulli_kernel(y, eta)
        else:
            density = y * eta - np.exp(eta) - special.gammaln(y + 1)
        self.rows = self.rows + density

    def add_selection_model(self, label, columns, selection):
        slope = (
            self.take_parameter(selection.sd, selection.slope) if selection.sd else selection.slope
        )
        eta = self.build_predictor(columns, 2.5) + slope * (self.v[label] - self.data[label].mean())
        self.rows = self.rows + compute_bernoulli_kernel(
            self.data[label].isna().to_numpy()[self.v["row"]], eta
        )
        self.reported += [slope] if selection.sd else []


def encode_level(v, label, value):
    is_level = 1.0 * (v[label] == value)
    return is_level.where(v[label].notna()) if hasattr(is_level, "where") else is_level


def build_outcome_only(m, family, _):
    m.add_outcome_model(family, lambda v: [v["x"], v["w"]])


def build_interaction(m, family, _):
    m.add_outcome_model(family, lambda v: [v["x"], v["w"], v["x"] * v["w"]])
    m.add_continuous_model("x", [m.standardize_column("w")])


def build_square(m, family, _):
    m.add_outcome_model(family, lambda v: [v["w"], v["w"] ** 2])
    m.add_continuous_model("w", [])


def build_two_continuous(m, family, _):
    m.add_outcome_model(family, lambda v: [v["x"], v["w"], v["x"] * v["w"]])
    first, second = sorted("xw", key=lambda label: m.data[label].isna().sum())
    m.add_continuous_model(first, [])
    m.add_continuous_model(second, [m.standardize_column(first)])


def build_binary(m, family, _):
    m.add_outcome_model(family, lambda v: [v["b"], v["w"], v["b"] * v["w"]])
    m.add_discrete_model("b", [1], [m.standardize_column("w")])


def build_all_incomplete(m, family, _):
    m.add_outcome_model(
        family, lambda v: [v["x"], v["b"], encode_level(v, "g", "q"), encode_level(v, "g", "r")]
    )
    g, b = (
        [m.center_indicator("g", "q"), m.center_indicator("g", "r")],
        [m.center_indicator("b", 1)],
    )
    b_is_first = m.data["b"].isna().sum() <= m.data["g"].isna().sum()
    m.add_discrete_model("b", [1], [] if b_is_first else g)
    m.add_discrete_model("g", ["q", "r"], b if b_is_first else [])
    m.add_continuous_model("x", b + g)


def build_selected_outcome(m, family, selection):
    m.add_outcome_model(family, lambda v: [v["w"]])
    m.add_selection_model("y", [m.standardize_column("w")], selection)


def build_selected_with_binary(m, family, selection):
    build_binary(m, family, selection)
    m.add_selection_model("y", [m.standardize_column("w")], selection)


def build_selected_predictor(m, family, selection):
    m.add_outcome_model(family, lambda v: [v["x"]])
    m.add_continuous_model("x", [])
    m.add_selection_model("x", [m.standardize_column("y")], selection)


CASES = {
    "logistic outcome": ("y ~ x + w", "binomial", "y", None, build_outcome_only, 3),
    "count outcome": ("y ~ x + w", "poisson", "y", None, build_outcome_only, 3),
    "interaction": ("y ~ x * w", "gaussian", "x", None, build_interaction, 8),
    "square": ("y ~ w + I(w**2)", "poisson", "w", None, build_square, 5),
    "two continuous": ("y ~ x * w", "binomial", "xw", None, build_two_continuous, 9),
    "binary": ("y ~ b * w", "gaussian", "yb", None, build_binary, 7),
    "together": ("y ~ x + b + g", "binomial", "yxbg", None, build_all_incomplete, 15),
    "fixed selection": ("y ~ w", "gaussian", "y", mk.Selection(0.8), build_selected_outcome, 5),
    "selection prior": (
        "y ~ w",
        "gaussian",
        "y",
        mk.Selection(0.5, 0.3),
        build_selected_outcome,
        6,
    ),
    "binary selection": ("y ~ w", "binomial", "y", mk.Selection(1, 0.5), build_selected_outcome, 5),
    "selection, summed": (
        "y ~ b * w",
        "gaussian",
        "yb",
        mk.Selection(-1),
        build_selected_with_binary,
        9,
    ),
    "selected x": (
        "y ~ x",
        "gaussian",
        "x",
        mk.Selection(0.5, column="x"),
        build_selected_predictor,
        7,
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    formula, family, incomplete, selection, build, size = CASES[request.param]
    data = simulate_data(60, family, incomplete, proportion=0.3 / len(incomplete))
    y_grid = {"gaussian": build_grid(data["y"]), "binomial": [0, 1], "poisson": range(30)}[family]
    grids = {
        "y": y_grid,
        "x": build_grid(data["x"]),
        "w": build_grid(data["w"]),
        "b": [0, 1],
        "g": "pqr",
    }

    def build_model(theta, v):
        m = JointDensity(data, theta, v)
        build(m, family, selection)
        return m

    def compute_log_joint(theta, v):
        m = build_model(theta, v)
        return m.rows, m.prior

    reference = ReferencePosterior(
        compute_log_joint, size, data, {label: grids[label] for label in incomplete}
    )
    one_case = {label: x[:1] for label, x in reference.v.items()}
    summary = reference.summarize_moments(lambda theta: build_model(theta, one_case).reported)
    return formula, data, family, selection, reference, summary


def test_posterior_matches_quadrature(case, engine):
    formula, data, family, selection, reference, expected = case
    assert reference.ess > 2000
    priors = mk.Priors(2, 0.5, 2 if family == "gaussian" else None)  # tight enough to matter
    posterior = mk.fit_joint(
        formula, data, family, priors=priors, selection=selection, seed=1, engine=engine
    )
    assert posterior.problems == []
    summary = posterior.summary().query("sd > 0")
    assert_same_posterior(summary, expected)

    min_ess = min(summary["ess"].min(), 2000)
    for label in posterior.incomplete:
        drawn = posterior.missing(label)
        if label in "bg" or (label == "y" and family == "binomial"):
            for value, p in posterior.probabilities(label).items():
                exact, error = reference.compute_expectation(reference.v[label] == value, label)
                tolerance = Z * np.hypot(error, np.sqrt(exact * (1 - exact) / min_ess))
                assert (abs(p - exact) < tolerance).all()
                assert (abs((drawn == value).mean() - exact) < tolerance).all()
        else:
            for power in 1, 2:
                exact, error = reference.compute_expectation(reference.v[label] ** power, label)
                tolerance = Z * np.hypot(error, (drawn**power).std() / np.sqrt(min_ess))
                assert (abs((drawn**power).mean() - exact) < tolerance).all()


def test_zero_selection_slope_equals_mar():
    data = simulate_data(150, incomplete="yx")
    mar = mk.fit_joint("y ~ x + w", data, seed=1).summary()
    selected = mk.fit_joint("y ~ x + w", data, selection=mk.Selection(0), seed=2).summary()
    assert_same_posterior(mar, selected.drop("selection"))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_bayes_mi_of_joint_imputations_matches_joint_posterior(family):
    joint = mk.fit_joint(
        "y ~ x * b", simulate_data(120, family, "yxb", proportion=0.1), family, seed=1
    )
    stacked = mk.fit_bayes_mi("y ~ x * b", joint.to_imputations(40), family, draws=300, seed=1)
    assert_same_posterior(joint.summary(), stacked.summary())
