"""Reference posteriors that do not use Stan.

Missing values are summed or integrated out on a grid, and the parameters are integrated by
importance sampling.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import optimize, stats


class ReferencePosterior:
    """``log_joint(theta, v)`` is the log density of completed rows ``v``, and the log prior.

    ``theta`` is (parameters, draws, 1). ``grids`` gives the support of each column's missing
    values: all the levels, or evenly spaced numbers.
    """

    def __init__(self, log_joint, size, data, grids, draws=12_000):
        cases = [
            {**row, **dict(zip(incomplete, values, strict=True)), "row": i}
            for i, row in enumerate(data.to_dict("records"))
            for incomplete in [[label for label in grids if pd.isna(row[label])]]
            for values in itertools.product(*(grids[label] for label in incomplete))
        ]
        self.v = {label: x.to_numpy() for label, x in pd.DataFrame(cases).items()}
        self.data, self.log_joint = data, log_joint
        self.offsets = np.flatnonzero(np.diff(self.v["row"], prepend=-1))

        mode = optimize.minimize(lambda t: -self._evaluate_density(t[None])[0][0], np.zeros(size))
        mean, covariance, rng = mode.x, mode.hess_inv, np.random.default_rng(1)
        for n in 1500, 1500, draws:
            proposal = stats.multivariate_t(mean, (covariance + covariance.T) / 2, df=8)
            self.theta = proposal.rvs(n, random_state=rng)
            parts = [self._evaluate_density(part) for part in np.array_split(self.theta, n // 100)]
            density, self.probabilities = map(np.concatenate, zip(*parts, strict=True))
            weight = np.exp(density - density.max() - proposal.logpdf(self.theta))
            self.weight = weight / weight.sum()
            mean, covariance = self.weight @ self.theta, np.cov(self.theta.T, aweights=self.weight)
        self.ess = 1 / np.sum(self.weight**2)

    def _evaluate_density(self, theta):
        """Return the log posterior, and each case's probability within its row."""
        with np.errstate(all="ignore"):
            cases, prior = self.log_joint(theta.T[..., None], self.v)
        cases = np.exp(np.clip(cases, -700, None))
        rows = np.add.reduceat(cases, self.offsets, axis=1)
        return np.log(rows).sum(axis=1) + prior[:, 0], cases / rows[:, self.v["row"]]

    def summarize_moments(self, quantities):
        """Return the moments of ``quantities(theta)``, a list."""
        q = np.column_stack(quantities(self.theta.T))
        mean = self.weight @ q
        sd = np.sqrt(self.weight @ (q - mean) ** 2)
        mcse = np.sqrt(self.weight**2 @ (q - mean) ** 2)
        return pd.DataFrame({"mean": mean, "sd": sd, "mcse": mcse, "ess": self.ess})

    def compute_expectation(self, values, label):
        """Return the posterior mean of per-case ``values`` where ``label`` is NaN, and its MCSE."""
        row_means = np.add.reduceat(self.probabilities * values, self.offsets, axis=1)[
            :, self.data[label].isna()
        ]
        mean = self.weight @ row_means
        return mean, np.sqrt(self.weight**2 @ (row_means - mean) ** 2)
