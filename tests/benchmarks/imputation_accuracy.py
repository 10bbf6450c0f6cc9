"""The simulation studies behind docs/validation.md.

Usage: python -m tests.benchmarks.imputation_accuracy [--jobs N] [published|default|shapes|formula]

``shapes`` compares method="auto" with other methods; ``--detail`` prints one row per design.
"""

import argparse
import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd

import missingkit as mk
from missingkit._utils.progress import hide_progress
from tests.support.imputation.designs import (
    SHAPES,
    delete_values,
    generate_interaction_data,
    generate_shaped_data,
)
from tests.support.imputation.published import (
    MEASURES,
    PUBLISHED,
    compute_z_scores,
    replicate_study,
)

COMPARED_METHODS = ["auto", "pmm", "norm"]


def print_heading(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def run_published(arguments):
    print_heading(
        "Table", "n", "Missing", "Method", "Bias", "Coverage", "Width", "RMSE", "Largest z"
    )
    for key, figures in PUBLISHED.items():
        runs = 2000
        actual = replicate_study(*key, runs, arguments.jobs)
        pairs = (f"{a:.3f} ({b:.3f})" for a, b in zip(actual[MEASURES], figures, strict=True))
        method = key[3] + (f", {key[4]}" if key[4] else "")
        print_row(*key[:3], method, *pairs, f"{compute_z_scores(key, actual, runs).max():.1f}")


def run_default(arguments):
    print_heading("Missing", "Method", "Bias", "Coverage", "Width")
    for missing, method in itertools.product("yx", COMPARED_METHODS):
        actual = replicate_study("3.3", 50, missing, method, None, 2000, arguments.jobs)
        print_row(
            missing, method, "{percent_bias:.1f}% | {coverage:.1%} | {width:.3f}".format(**actual)
        )


def generate_dataset_pair(rng, n, shape, role, mechanism):
    complete = generate_shaped_data(rng, n, shape, role)
    return complete, delete_values(rng, complete, role, mechanism)


def analyze_dataset(datasets, rng, method):
    if method == "complete data":
        return mk.complete_cases("y ~ x", datasets[0])
    return mk.impute(datasets[1], 10, method, seed=rng).fit("y ~ x")


def compute_invalid_proportion(generate, shape, method):
    rng = np.random.default_rng(1)
    runs = (mk.impute(generate(rng)[1], 10, method, seed=rng) for _ in range(20))
    return np.mean([1 - SHAPES[shape][1](*imp.imputed.values()).mean() for imp in runs])


def run_shapes(arguments):
    """Each shape as outcome and as predictor, MCAR and MAR. The truth is the population's slope."""
    methods = {
        name: partial(analyze_dataset, method=name) for name in ["complete data", *COMPARED_METHODS]
    }
    results = {}
    for design in itertools.product((50, 500), SHAPES, "yx", ("MCAR", "MAR")):
        n, shape, role, mechanism = design
        population = generate_shaped_data(np.random.default_rng(0), 10**6, shape, role).cov()
        truth = {"x": population.loc["x", "y"] / population.loc["x", "x"]}
        generate = partial(generate_dataset_pair, n=n, shape=shape, role=role, mechanism=mechanism)
        table = mk.simulate(generate, methods, truth, arguments.runs, 1, arguments.jobs).summary()
        table["invalid"] = [
            0,
            *(compute_invalid_proportion(generate, shape, name) for name in COMPARED_METHODS),
        ]
        results[design] = table
    names = ["n", "Shape", "Missing", "Mechanism"]
    long = pd.concat(results, names=names)
    by = names if arguments.detail else names[:2]
    print_heading(*by, *methods)
    for key, rows in [*long.groupby(by, sort=False), (["All"] + [""] * (len(by) - 1), long)]:
        means = rows.groupby("method", sort=False).mean()
        print_row(*key, *(format_scores(scores) for _, scores in means.iterrows()))


def format_scores(scores):
    text = f"{scores['percent_bias']:.0f}%, {scores['coverage']:.0%}"
    return text + (f" ({scores['invalid']:.1%})" if scores["invalid"] else "")


def analyze_interaction(data, rng, family, compatible):
    options = {"formula": "y ~ a * b", "family": family} if compatible else {}
    return mk.impute(data, 10, "lrd", seed=rng, **options).fit("y ~ a * b", family)


def run_formula(arguments):
    print_heading("Design", "Runs", "Bias", "Coverage", "Bias without", "Coverage without")
    for name, runs, design in [
        ("normal predictors, MCAR", 1000, {}),
        ("MAR on the outcome", 300, {"mechanism": "MAR"}),
        ("one binary predictor", 300, {"shape": "binary"}),
        ("lognormal predictors", 300, {"shape": "skewed"}),
        ("logistic outcome", 300, {"family": "binomial"}),
    ]:
        fit = partial(analyze_interaction, family=design.get("family", "gaussian"))
        methods = {"with": partial(fit, compatible=True), "without": partial(fit, compatible=False)}
        study = mk.simulate(
            partial(generate_interaction_data, **design),
            methods,
            {"a:b": 1},
            runs,
            1,
            arguments.jobs,
        )
        scores = study.summary().itertuples()
        print_row(name, runs, *(f"{s.percent_bias:.1f}% | {s.coverage:.1%}" for s in scores))


if __name__ == "__main__":
    studies = {
        "published": run_published,
        "default": run_default,
        "shapes": run_shapes,
        "formula": run_formula,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--runs", type=int, default=100, help="for each design of shapes")
    parser.add_argument("--detail", action="store_true")
    arguments = parser.parse_args()
    # The interaction study imputes without the term on purpose.
    warnings.filterwarnings("ignore", "The imputation model lacked the term")
    with hide_progress():
        for name in arguments.studies:
            studies[name](arguments)
            print()
