"""The parser of lme4's syntax."""

import pandas as pd
import pytest

from missingkit.models.mixed.formula import parse_mixed_formula


@pytest.mark.parametrize(
    ("formula", "fixed", "effects", "cluster_name"),
    [
        ("y ~ x + (1 | school)", "y ~ x", ["1"], "school"),
        ("y~(1|school)+x-1", "y ~ x - 1", ["1"], "school"),
        ("y ~ (x || school)", "y ~ 1", ["x"], "school"),
        ("y ~ (a + b):c + (1 | g) + (0 + x | g)", "y ~ (a + b):c", ["1", "0 + x"], "g"),
        ("y ~ I(a | b) + (I(a | b) | g)", "y ~ I(a | b)", ["I(a | b)"], "g"),
        ("`a~b` ~ `x|(z` + (1 | `school id`)", "`a~b` ~ `x|(z`", ["1"], "school id"),
        ("y ~ . + (1 | g)", "y ~ . - `g`", ["1"], "g"),
        ("y ~ Solar.R +\n (1 | g)", "y ~ Solar.R", ["1"], "g"),
    ],
)
def test_splits_fixed_and_random_parts(formula, fixed, effects, cluster_name):
    parts = parse_mixed_formula(formula)
    assert (parts.fixed, parts.cluster_name) == (fixed, cluster_name)
    assert [term.effects for term in parts.random_terms] == effects


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ I(a | b)", "y ~ `a|b`", "I(a | b) ~ x", None])
def test_ordinary_formula_has_no_parts(formula):
    assert parse_mixed_formula(formula) is None


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + 1 | g", "in parentheses"),
        ("y ~ x - (1 | g)", "in parentheses"),
        ("y ~ x + ( | g)", "in parentheses"),
        ("y ~ (1 | g) + (1 | h)", "only one is supported"),
        ("y ~ (1 | g/h)", "nested and crossed"),
        ("y ~ (1 | school)", "no column 'school'"),
    ],
)
def test_rejects_unsupported_terms(formula, message):
    with pytest.raises(ValueError, match=message):
        parse_mixed_formula(formula).find_cluster(pd.DataFrame(columns=["y", "x", "g", "h"]))
