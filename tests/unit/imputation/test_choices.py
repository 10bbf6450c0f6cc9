"""The description of the terms that the default selected."""

import pytest

from missingkit.imputation.choices import ModelChoice


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("x",), "the logarithm of x"),
        (("x", "x", "x"), "the cube of x"),
        (("x", "z"), "the product of x and z"),
        (("x", "z", "z"), "the product of x and the square of z"),
    ],
)
def test_describe_names_each_factor_once(labels, expected):
    assert ModelChoice(terms=(labels,)).describe() == expected
