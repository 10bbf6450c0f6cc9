"""Bias and coverage of rules and trees. Usage: options.py [REPLICATION_COUNT [DESIGN...]]"""

import sys
import warnings

import numpy as np
import pandas as pd

import missingkit as mk
from missingkit._utils.progress import hide_progress


def mask_cells(data, rng, labels, proportion):
    return data.assign(**{x: data[x].mask(rng.random(len(data)) < proportion) for x in labels})


def generate_items(rng, n=600):
    trait = rng.normal(size=n)
    items = np.round(3 + trait[:, None] + 0.8 * rng.normal(size=(n, 4))).clip(1, 5)
    data = pd.DataFrame(items).add_prefix("item").assign(score=items.mean(axis=1))
    return data.assign(age=trait + rng.normal(size=n))


def simulate_missing_questionnaires(rng):
    data = generate_items(rng)
    incomplete = data.copy()
    incomplete.loc[rng.random(len(data)) < 0.35, data.columns.drop("age")] = np.nan
    return data, incomplete, "score ~ age", {}


def simulate_missing_items(rng):
    data = generate_items(rng, 300)
    return data, mask_cells(data, rng, data.columns, 0.25), "score ~ age", {}


def simulate_bmi(rng, n=300):
    height = rng.normal(1.7, 0.09, n)
    data = pd.DataFrame({"height": height, "weight": rng.lognormal(3.2, 0.15, n) * height**2})
    data = data.eval("bmi = weight / height**2")
    data["y"] = 0.3 * data["bmi"] + rng.normal(size=n)
    return data, mask_cells(data, rng, data.columns, 0.25), "y ~ bmi", {}


def simulate_skip_rule(rng, n=400):
    smoker = rng.random(n) < 0.4
    data = pd.DataFrame({"smoker": smoker * 1.0, "cigarettes": smoker * rng.normal(15, 4, n)})
    data["y"] = 0.15 * data["cigarettes"] + rng.normal(size=n)
    options = {"skip_rules": {"cigarettes": ("smoker == 0", 0)}}
    return data, mask_cells(data, rng, data.columns, 0.25), "y ~ cigarettes", options


def simulate_cart(rng, n=500):
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    data["y"] = data["a"] + data["b"] + rng.normal(size=n)
    return data, mask_cells(data, rng, ["y"], 0.3), "y ~ b + a", {"method": "cart"}


def simulate_random_forest(rng):
    return *simulate_cart(rng)[:3], {"method": "random_forest"}


def simulate_cart_with_formula(rng, n=300):
    a, b = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], n).T
    data = pd.DataFrame({"a": a, "b": b, "y": a + b + a * b + rng.normal(size=n)})
    options = {"method": "cart", "formula": "y ~ a * b"}
    return data, mask_cells(data, rng, ["a"], 0.3), "y ~ a * b", options


def run_design(simulate, replication_count):
    """Compare the last pooled coefficient with that of the complete data."""
    rng, rows, complete_rows = np.random.default_rng(1), [], []
    for _ in range(replication_count):
        data, incomplete, formula, options = simulate(rng)
        rows.append(mk.impute(incomplete, 10, seed=rng, **options).fit(formula).summary().iloc[-1])
        complete_rows.append(mk.complete_cases(formula, data).summary().iloc[-1])
    pooled, complete = pd.DataFrame(rows), pd.DataFrame(complete_rows)
    truth = complete["estimate"].mean()
    errors = (pooled["estimate"] - complete["estimate"]) / truth
    return {
        "bias": errors.mean(),
        "bias_error": errors.sem(),
        "coverage": pooled.eval("conf_low < @truth < conf_high").mean(),
        "complete_coverage": complete.eval("conf_low < @truth < conf_high").mean(),
        "std_error_ratio": pooled["std_error"].mean() / pooled["estimate"].std(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    designs = {k.removeprefix("simulate_"): v for k, v in globals().items() if "simulate_" in k}
    for name in sys.argv[2:] or designs:
        with hide_progress():
            result = run_design(designs[name], int(sys.argv[1]) if sys.argv[1:] else 500)
        print(name, *(f"{key}={value:.3f}" for key, value in result.items()), flush=True)
