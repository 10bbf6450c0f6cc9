"""Bias and coverage of ``mk.impute`` with no options, as in docs/validation.md.

Usage: python -m tests.benchmarks.imputation_default [--runs N] [DESIGN ...]
"""

import argparse
import warnings

from missingkit._utils.progress import hide_progress
from tests.support.imputation import default_designs, further_designs, holdout_designs
from tests.support.imputation.study import run_design

DESIGNS = {
    design.generate.__name__.removeprefix("generate_"): design
    for module in (default_designs, further_designs, holdout_designs)
    for design in module.DESIGNS
}
ROW = "{bias:+.1%} | {coverage:.1%} | {complete_coverage:.1%} | {std_error_ratio:.2f} | {passed}"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=500)
    arguments = parser.parse_args()
    with hide_progress(), warnings.catch_warnings(action="ignore", category=UserWarning):
        for name in arguments.designs:
            result = run_design(DESIGNS[name], arguments.runs, seed=1)
            print(f"| {name} | {arguments.runs} | {ROW.format(**result)} |", flush=True)
