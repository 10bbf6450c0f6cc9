"""The inputs of the scaling benchmark: datasets of a given size, and the results fitted to them."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.datasets import fair

import missingkit as mk

SAMPLER_OPTIONS = {"chains": 2, "draws": 300, "seed": 1}
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()


@dataclass
class Workload:
    """A dataset with outcome y, numeric x0, x1, ..., binary b and categorical g."""

    rows: int = 2000
    columns: int = 4
    levels: int = 3
    clusters: int = 20
    m: int = 20
    is_real: bool = False

    directory = Path(TEMPORARY_DIRECTORY.name)

    @cached_property
    def full(self):
        """The complete dataset, with extra columns for other families and designs."""
        rng = np.random.default_rng(1)
        frame = load_survey() if self.is_real else self.simulate_data(rng)
        frame["g"] = pd.Categorical(frame["g"].map("level {:02.0f}".format))
        frame["time"] = rng.exponential(np.exp(-0.5 * frame["b"]))
        return frame.assign(event=rng.random(len(frame)) < 0.7, w=rng.uniform(1, 3, len(frame)))

    def simulate_data(self, rng):
        cluster = np.arange(self.rows) % self.clusters
        factor = rng.normal(size=self.rows) + 0.5 * rng.normal(size=self.clusters)[cluster]
        X = 10 + 0.5 * factor[:, None] + rng.normal(size=(self.rows, self.columns))
        b, g = rng.logistic(factor / 2) > 0, rng.integers(self.levels, size=self.rows)
        y = X[:, 0] + factor + b + g % 2 + rng.normal(size=self.rows)
        count = rng.poisson(rng.gamma(3, np.exp(factor / 4)))
        frame = pd.DataFrame(X).add_prefix("x")
        return frame.assign(y=y, b=1.0 * b, g=g, count=count, cluster=cluster)

    @cached_property
    def predictors(self):
        return [label for label in self.full if label.startswith("x")]

    @cached_property
    def terms(self):
        return " + ".join(self.predictors)

    @cached_property
    def formula(self):
        return f"y ~ {self.terms} + b + g"

    @cached_property
    def extended(self):
        """``full``, with 0.8 missing values for each row in the columns of ``formula``."""
        frame = self.full[["y", *self.predictors, "b", "g"]]
        is_deleted = np.random.default_rng(2).random(frame.shape) < 0.8 / frame.shape[1]
        return self.full.assign(**frame.mask(is_deleted))

    def select_columns(self, *labels):
        return self.extended[["y", *self.predictors, "b", "g", *labels]]

    def delete_values(self, label):
        """Return ``full`` with the one incomplete column ``label``."""
        return self.full.assign(**{label: self.extended[label]})

    @cached_property
    def data(self):
        return self.select_columns()

    @cached_property
    def numeric(self):
        return self.data.drop(columns="g")

    @cached_property
    def trial(self):
        """The predictors as visits with monotone dropout, and ``b`` as the treatment."""
        visits = self.full[self.predictors]
        is_observed = np.random.default_rng(3).random(visits.shape) > 0.3 / visits.shape[1]
        return visits.where(is_observed.cumprod(axis=1) > 0).join(self.full[["b", "y"]])

    @cached_property
    def imp(self):
        """Imputations that are quick to make and that every analysis accepts."""
        others = dict.fromkeys(self.data, ["count"])
        return mk.impute(self.extended, self.m, "pmm", 2, seed=1, predictors=others)

    @cached_property
    def default_imp(self):
        return mk.impute(self.data, self.m, seed=1)

    @cached_property
    def imputer(self):
        return mk.ChainedImputer(seed=1).fit(self.data)

    @cached_property
    def csv_path(self):
        path = self.directory / f"{id(self)}.csv"
        self.imp.to_csv(path)
        return path

    @cached_property
    def fit(self):
        return self.imp.fit(self.formula)

    @cached_property
    def reduced(self):
        return self.imp.fit("y ~ b")

    @cached_property
    def logistic(self):
        return self.imp.fit(f"b ~ {self.terms} + g", "binomial")

    @cached_property
    def multinomial(self):
        return self.imp.fit(f"g ~ {self.terms}", "multinomial")

    @cached_property
    def ols_fits(self):
        return [smf.ols(self.formula, completed).fit() for completed in self.imp]

    @cached_property
    def logit_fits(self):
        return [smf.logit(f"b ~ {self.terms} + g", completed).fit(disp=0) for completed in self.imp]

    @cached_property
    def fits(self):
        return {"listwise": mk.complete_cases(self.formula, self.data), "imputed": self.fit}

    @cached_property
    def description(self):
        return self.imp.describe(by="g")

    @cached_property
    def tipping(self):
        return mk.tipping_point(self.data[["y", "b"]], "y ~ b", "b", "y", range(5), m=self.m)

    @cached_property
    def posterior(self):
        return mk.fit_joint(self.formula, self.delete_values("y"), seed=1)

    @cached_property
    def discrete_posterior(self):
        return mk.fit_joint("y ~ g", self.delete_values("g"), **SAMPLER_OPTIONS)

    @cached_property
    def stacked_posterior(self):
        return mk.fit_bayes_mi(self.formula, self.imp, **SAMPLER_OPTIONS)

    @cached_property
    def stan_fit(self):
        program = "data { int N; } parameters { vector[N] z; } model { z ~ std_normal(); }"
        return mk.run_stan(program, {"N": len(self.full) // 20}, **SAMPLER_OPTIONS)


def load_survey():
    """Return Fair's (1978) survey of 6,366 married women, which statsmodels bundles."""
    survey = fair.load_pandas().data
    names = {"affairs": "y", "age": "x0", "yrs_married": "x1", "educ": "x2", "rate_marriage": "x3"}
    frame = survey[list(names)].rename(columns=names)
    cluster = 10 * survey["occupation"] + survey["occupation_husb"]
    count = survey["children"].astype(int)
    return frame.assign(b=1.0 * (count > 0), g=survey["religious"], count=count, cluster=cluster)
