"""Derived columns, detected identities and skip rules."""

import numpy as np
import pandas as pd
import pytest

import missingkit as mk

DERIVED = {"bmi": "weight / (height / 100)**2"}
SKIP_RULES = {"cigarettes": ("smoker == 'no'", 0)}


def mask_randomly(data, labels, proportion=0.2):
    rng = np.random.default_rng(2)
    return data.assign(**{x: data[x].mask(rng.random(len(data)) < proportion) for x in labels})


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(1), 150
    data = pd.DataFrame({"height": rng.normal(170, 9, n), "weight": rng.normal(72, 10, n)})
    data["bmi"] = data.eval(DERIVED["bmi"])
    data["smoker"], data["arm"] = rng.choice(["no", "yes"], n), rng.choice(["a", "b"], n)
    data["cigarettes"] = (data["smoker"] == "yes") * (1.0 + rng.poisson(10, n))
    data["y"] = 0.3 * data["bmi"] + rng.normal(size=n)
    return mask_randomly(data, data.columns.drop("arm"))


def assert_rules_hold(imp):
    for frame in imp:
        assert frame.notna().all(axis=None)
        assert frame.where(imp.data.notna()).equals(imp.data)
        np.testing.assert_allclose(frame["bmi"], frame.eval(DERIVED["bmi"]))
        assert frame["cigarettes"].eq(0).equals(frame["smoker"].eq("no"))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "pmm"},
        {},
        pytest.param(
            {"by": "arm", "formula": "y ~ bmi * arm", "delta": {"y": 1}}, marks=pytest.mark.slow
        ),
        pytest.param({"method": "cart"}, marks=pytest.mark.slow),
        pytest.param({"formula": "bmi ~ y"}, marks=pytest.mark.slow),
    ],
)
def test_rules_hold_in_imputed_new_and_restored_rows(people, options, tmp_path):
    imp = mk.impute(
        people, 2, iterations=2, seed=1, derived=DERIVED, skip_rules=SKIP_RULES, **options
    )
    imp.to_csv(tmp_path / "imputations.csv")

    assert_rules_hold(imp)
    assert_rules_hold(imp.transform(people[:12]))
    assert_rules_hold(mk.read_imputations(tmp_path / "imputations.csv", people.dtypes))
    assert "bmi = weight / (height / 100)**2" in mk.methods_paragraph(imp)


def test_detected_mean_holds_with_items_on_their_scale():
    rng = np.random.default_rng(1)
    items = np.round(3 + rng.normal(size=(120, 1)) + rng.normal(size=(120, 3))).clip(1, 5)
    data = pd.DataFrame(items, columns=["a", "b", "c"]).assign(score=items.mean(axis=1))
    imp = mk.impute(mask_randomly(data, data.columns, 0.3), 2, seed=1)

    for frame in imp:
        np.testing.assert_allclose(frame["score"], frame[["a", "b", "c"]].mean(axis=1))
        assert frame[["a", "b", "c"]].isin([1, 2, 3, 4, 5]).all(axis=None)
    assert "score = 1/3 * (a + b + c)" in repr(imp)


@pytest.mark.slow
@pytest.mark.parametrize(
    "equations", [["total = a + b + c + d", "part = a + b"], ["square = a**2", "product = a * b"]]
)
def test_overlapping_identities_hold(equations):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 4)), columns=list("abcd"))
    data = data.eval("\n".join(equations))

    for frame in mk.impute(mask_randomly(data, data.columns), 2, seed=1):
        np.testing.assert_allclose(frame, frame.eval("\n".join(equations)), atol=1e-8)


def test_observed_threshold_restricts_its_source():
    x = np.random.default_rng(1).normal(size=80)
    data = mask_randomly(pd.DataFrame({"x": x, "high": x > 0.5}), ["x"])

    for frame in mk.impute(data, 2, seed=1, derived={"high": "x > 0.5", "cube": "x**3"}):
        assert frame["high"].equals(frame["x"].gt(0.5))
        np.testing.assert_allclose(frame["cube"], frame["x"] ** 3)


def test_skip_rule_adds_its_level():
    data = pd.DataFrame({"employed": [True, True, False] * 10})
    data["sector"] = pd.Categorical(["public", "private", None] * 9 + [None] * 3)
    frame = mk.impute(data, 2, seed=1, skip_rules={"sector": ("not employed", "none")})[0]

    assert frame["sector"].ne("none").tolist() == frame["employed"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"bmi": "weight / height"}}, "'bmi' differs from weight / height in row"),
        ({"derived": {"z": "wieght + 1"}}, "cannot be evaluated.*wieght"),
        ({"derived": {"z": "weight - weight.mean()"}}, "depends on other rows"),
        ({"derived": {"y": "y"}}, "cycle"),
        ({"derived": DERIVED, "delta": {"bmi": 1}}, "delta names 'bmi'"),
        ({"skip_rules": {"cigarettes": ("smoker == 'No'", 0)}}, "no observed row.*'no', 'yes'"),
        ({"skip_rules": {"cigarettes": ("smoker == 'yes'", 0)}}, "another value in row"),
        ({"skip_rules": {"cigarettes": "smoker == 'no'"}}, r"\(condition, constant\)"),
        ({"skip_rules": SKIP_RULES, "cluster": "arm"}, "cluster= cannot be combined"),
        ({"by": "smoker"}, "by='smoker' has missing values"),
    ],
)
def test_invalid_option_is_named(people, options, message):
    with pytest.raises(ValueError, match=message):
        mk.impute(people, 2, **options)
