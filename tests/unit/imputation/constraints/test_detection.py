import numpy as np
import pandas as pd
import pytest

from missingkit.imputation.constraints.rules import RuleSet
from missingkit.imputation.screening import add_detected_identities


def detect_expressions(data):
    rules = add_detected_identities(data.mask(np.eye(*data.shape, dtype=bool)), RuleSet({}))
    return {label: rule.expression.text for label, rule in rules.items()}


@pytest.fixture
def data():
    values = np.random.default_rng(1).normal([170, 70, 50], [9, 10, 8], (200, 3))
    return pd.DataFrame(values.round(1), columns=["a", "b", "c"])


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda d: d.a + d.b + d.c, "a + b + c"),
        (lambda d: (d.a + d.b + d.c).astype("float32"), "a + b + c"),
        (lambda d: ((d.a + d.b + d.c) / 3).round(1), "1/3 * (a + b + c)"),
        (lambda d: d.b - d.c - 20, "b - c - 20"),
        (lambda d: 1.8 * d.c + 32, "9/5 * c + 32"),
        (lambda d: d.b / (d.a / 100) ** 2, "10000 * b / a**2"),
        (lambda d: (d.b / (d.a / 100) ** 2).round(1), "10000 * b / a**2"),
    ],
)
def test_identity_is_detected(data, compute, expected):
    assert detect_expressions(data.assign(z=compute)) == {"z": expected}


def test_strong_regression_is_not_an_identity(data):
    noise = np.random.default_rng(2).normal(0, 0.5, len(data))
    assert detect_expressions(data.assign(z=(data.a + data.b + noise).round())) == {}


def test_total_is_derived_even_if_it_comes_first(data):
    data.insert(0, "total", data.a + data.b)
    assert detect_expressions(data) == {"total": "a + b"}


def test_identity_is_detected_without_complete_rows():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(50, 5, (500, 60))).add_prefix("x").eval("z = x1 + x5 + x9")
    assert detect_expressions(data.mask(rng.random(data.shape) < 0.15)) == {"z": "x1 + x5 + x9"}
