"""Measure each family: python -m tests.benchmarks.families speed | coverage FAMILY REPLICATIONS.

speed compares the CPU time of imp.fit with a loop over statsmodels and mk.pool, on 20 datasets of
10,000 rows. The loop is timed on four datasets, and multiplied by five.
coverage simulates compatible imputation of 300 rows, with half of x missing.
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import missingkit as mk
from tests.support.imputation.outcomes import INTERACTION, MODELS, SLOPE, generate_outcome_data

TERMS = "x + z + v + group"
PEERS = {
    "gaussian": ("score", lambda f, d: smf.ols(f, d).fit()),
    "binomial": ("event", lambda f, d: smf.logit(f, d).fit(disp=False)),
    "poisson": ("count", lambda f, d: smf.poisson(f, d).fit(disp=False)),
    "negative_binomial": ("count", lambda f, d: smf.negativebinomial(f, d).fit(disp=False)),
    "multinomial": ("grade", lambda f, d: smf.mnlogit(f, d).fit(disp=False)),
    "ordinal": (
        "grade",
        lambda f, d: OrderedModel.from_formula(f, d, distr="logit").fit(method="bfgs", disp=False),
    ),
    "cox": ("time", lambda f, d: smf.phreg(f, d, d["event"], ties="efron").fit()),
}


def create_imputations(m, row_count=10_000):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["x", "z", "v"])
    eta = 0.5 * data["x"] - 0.3 * data["z"]
    data = data.assign(
        group=pd.Categorical(rng.choice(list("abc"), row_count)),
        score=eta + rng.normal(size=row_count),
        event=1 * (eta > rng.logistic(size=row_count)),
        count=rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, row_count)),
        grade=np.digitize(eta + rng.logistic(size=row_count), [-1, 0, 1]),
        time=np.ceil(20 * rng.exponential(np.exp(-eta))),
        x=data["x"].mask(rng.random(row_count) < 0.3),
    )
    return mk.Imputations(data, {"x": rng.normal(size=(m, data["x"].isna().sum()))})


def measure_cpu_seconds(function, repeat_count):
    durations = []
    for _ in range(repeat_count):
        start = time.process_time()
        function()
        durations.append(time.process_time() - start)
    return min(durations)


def measure_peak_megabytes(imp, formula, family):
    tracemalloc.start()
    imp.fit(formula, family)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report_speed(family):
    (outcome, fit_peer), imp = PEERS[family], create_imputations(20)
    peer_formula = f"{outcome} ~ {TERMS}"
    formula = peer_formula.replace("time", "Surv(time, event)")
    seconds = measure_cpu_seconds(lambda: imp.fit(formula, family).summary(), 3)
    fit_peer(peer_formula, imp[0])  # imports
    peer = 5 * measure_cpu_seconds(lambda: mk.pool([fit_peer(peer_formula, d) for d in imp[:4]]), 1)
    peaks = [measure_peak_megabytes(x, formula, family) for x in (imp, create_imputations(40))]
    print(
        f"{family}: {seconds:.3f} s, statsmodels {peer:.2f} s, {peer / seconds:.1f}x; "
        f"{peaks[0]:.0f} MB at m = 20, {peaks[1]:.0f} MB at m = 40",
        flush=True,
    )


def report_coverage(name, replication_count):
    (formula, family), rng = MODELS[name], np.random.default_rng(0)
    prefix = "b: " * (name == "multinomial")
    truth, rows = pd.Series({f"{prefix}x": SLOPE, f"{prefix}x:z": INTERACTION}), []
    for _ in range(replication_count):
        complete, data = generate_outcome_data(name, 300, rng)
        imp = mk.impute(data, m=5, formula=formula, family=family, seed=rng)
        summary = imp.fit(formula, family).summary().loc[truth.index]
        baseline = mk.complete_cases(formula, complete, family).summary().loc[truth.index]
        is_covered = (summary["conf_low"] < truth) & (truth < summary["conf_high"])
        rows.append([summary["estimate"] / truth - 1, baseline["estimate"] / truth - 1, is_covered])
    index = ["relative bias", "relative bias, complete data", "coverage"]
    print(name, pd.DataFrame(np.mean(rows, axis=0), index, truth.index).round(3), sep="\n")


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        for family in sys.argv[2:] or PEERS:
            report_speed(family)
    else:
        report_coverage(sys.argv[2], int(sys.argv[3]))
