"""``fit_bayes_mi``: a Bayesian regression on each completed dataset, with the draws stacked."""

import numpy as np

from missingkit._utils.progress import hide_progress, track_progress
from missingkit.analysis.fitting import build_model
from missingkit.bayes.engines.sampling import Sampler, Seed
from missingkit.bayes.model.analysis_model import AnalysisModel
from missingkit.bayes.model.completion import Completion
from missingkit.bayes.model.equations import require_stan_family
from missingkit.bayes.posterior import Posterior
from missingkit.bayes.priors import Priors
from missingkit.imputation import Imputations
from missingkit.models.formulas.model import require_complete
from missingkit.models.mixed.formula import parse_mixed_formula
from missingkit.pooling.base import check_imputation_count


def fit_bayes_mi(
    formula: str,
    imp: Imputations,
    family: str = "gaussian",
    *,
    priors: Priors | None = None,
    chains: int = 2,
    draws: int = 1000,
    warmup: int = 200,
    seed: Seed = None,
    engine: str = "embedded",
) -> Posterior:
    """Fit a Bayesian regression to each completed dataset, and stack the draws.

    The stacked draws are a sample from the equal mixture of the m posteriors. Every fit has the
    same prior, which is centered and scaled by the observed values.

    Parameters
    ----------
    formula : str
        The analysis model, such as ``"weight ~ height * sex"``.
    imp : Imputations
        At least two imputations that complete every column in the formula.
    family : {"gaussian", "binomial", "poisson"}, default "gaussian"
        Distribution of the outcome.
    priors : Priors, optional
        Prior SDs in the data's units. The defaults are weakly informative.
    chains : int, default 2
        Number of Markov chains for each imputation.
    draws : int, default 1000
        Number of draws that each chain keeps.
    warmup : int, default 200
        Number of warm-up iterations in each chain.
    seed : int or Generator, optional
        Seed for reproducible draws.
    engine : {"embedded", "cmdstan"}, default "embedded"
        The stanli interpreter, which needs no compiler, or CmdStan.

    Returns
    -------
    Posterior
        The draws, indexed by imputation, chain and draw.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("height_weight_mar"), m=5, seed=1)
    >>> mk.fit_bayes_mi("weight ~ height", imp, seed=1).draws.shape
    (10000, 3)
    """
    if not isinstance(imp, Imputations):
        raise TypeError(
            f"imp must be the result of mk.impute, not a {type(imp).__name__}. "
            "For an incomplete DataFrame, use mk.fit_joint."
        )
    imp.require_shared_rows("fit_bayes_mi")
    check_imputation_count(len(imp))
    require_stan_family(family)
    if parse_mixed_formula(formula):
        raise ValueError("fit_bayes_mi takes no random effects. Use imp.fit, or mk.fit_joint.")
    rng = np.random.default_rng(seed)
    sampler = Sampler(chains, draws, warmup, rng, engine, run_count=len(imp))
    analysis = AnalysisModel(build_model(formula, imp), imp.data, family, priors)
    completed = {label: imp.values(label) for label in analysis.model.variables}
    require_complete(completed)
    datasets = [
        analysis.add_outcome({label: x[i] if x.ndim == 2 else x for label, x in completed.items()})
        for i in range(len(imp))
    ]

    fits = []
    for values in track_progress(datasets, "Sampling"):
        with hide_progress():
            fits.append(sampler.sample_with_retry(*analysis.equation.build_program(values)))
    parameters = np.concatenate([analysis.extract_parameters(fit) for fit in fits])
    outcome_seed, diverging = int(rng.integers(2**63)), np.array([fit.diverging for fit in fits])
    completion = Completion(analysis, parameters, outcome_seed, imp.imputed, diverging[0].size)
    return Posterior(completion, analysis.names, diverging, source=imp)
