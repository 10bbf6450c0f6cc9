"""``fit_joint``: the joint posterior of a regression's parameters and its missing values."""

import numpy as np
import pandas as pd

from missingkit.bayes.engines.sampling import Sampler, Seed
from missingkit.bayes.engines.stan_fit import StanFit
from missingkit.bayes.model.analysis_model import AnalysisModel
from missingkit.bayes.model.cases import Cases
from missingkit.bayes.model.completion import Completion
from missingkit.bayes.model.dispersion import require_poisson_variance
from missingkit.bayes.model.equations import Derived, require_stan_family
from missingkit.bayes.model.factorization import Factorization
from missingkit.bayes.model.random_intercept import build_stan_data
from missingkit.bayes.posterior import Posterior
from missingkit.bayes.priors import Priors, Selection
from missingkit.data.columns import check_count
from missingkit.models.formulas.model import Model
from missingkit.models.mixed.formula import parse_mixed_formula

MAX_STORED_VALUES = 1_000_000_000  # 8 GB of floats


def fit_joint(
    formula: str,
    data: pd.DataFrame,
    family: str = "gaussian",
    *,
    priors: Priors | None = None,
    selection: Selection | None = None,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 300,
    seed: Seed = None,
    engine: str = "embedded",
) -> Posterior:
    """Fit a Bayesian regression to every row of an incomplete dataset.

    Missing outcomes are integrated out and drawn afterwards. Missing continuous predictors are
    parameters, and missing discrete predictors are summed out.

    Parameters
    ----------
    formula : str
        The analysis model, such as ``"weight ~ height * sex"``. An incomplete continuous
        predictor may appear only in products and integer powers. ``+ (1 | school)`` adds a
        random intercept.
    data : DataFrame
        The dataset. Columns that are not in the formula are ignored.
    family : {"gaussian", "binomial", "poisson"}, default "gaussian"
        Distribution of the outcome.
    priors : Priors, optional
        Prior SDs in the data's units. The defaults are weakly informative.
    selection : Selection, optional
        A model for one column that is missing not at random. The default assumes MAR.
    chains : int, default 4
        Number of Markov chains.
    draws : int, default 1000
        Number of draws that each chain keeps.
    warmup : int, default 300
        Number of warm-up iterations in each chain. A large model that needs no adaptation runs
        at most 50.
    seed : int or Generator, optional
        Seed for reproducible draws.
    engine : {"embedded", "cmdstan"}, default "embedded"
        The stanli interpreter, which needs no compiler, or CmdStan.

    Returns
    -------
    Posterior
        Draws of the coefficients and of the missing values.

    Examples
    --------
    >>> import missingkit as mk
    >>> data = mk.load_dataset("height_weight_mar")
    >>> posterior = mk.fit_joint("weight ~ height * sex", data, seed=1)
    >>> posterior.summary().index.tolist()
    ['Intercept', 'height', 'sex[T.Male]', 'height:sex[T.Male]', 'sigma']
    >>> posterior.missing("weight").shape
    (4000, 397)
    """
    require_stan_family(family)
    sampler = Sampler(chains, draws, warmup, np.random.default_rng(seed), engine)
    mixed = parse_mixed_formula(formula)
    model = Model(mixed.fixed if mixed else formula, data)
    analysis = AnalysisModel(model, data, family, priors, mixed)
    joint = Factorization(analysis, selection)
    if joint.latent:
        fit, completion, names, nuisance = _sample_joint_model(analysis, joint, selection, sampler)
    else:
        fit, completion = _sample_outcome_model(analysis, sampler)
        names, nuisance = analysis.names, {}
    return Posterior(completion, names, fit.diverging[None], nuisance, fit.warmup, seed, selection)


def _sample_outcome_model(analysis: AnalysisModel, sampler: Sampler) -> tuple[StanFit, Completion]:
    """Fit a model whose predictors are complete to the rows with an observed outcome."""
    equation, rows, effects = analysis.equation, analysis.select_observed_rows(), None
    if analysis.cluster_count:
        stan_data = build_stan_data(equation, rows, analysis.cluster_count)
        fit = sampler.sample_with_retry("random_intercept", stan_data)
        effects = fit["effect"] * equation.y_scale
    else:
        fit = sampler.sample_with_retry(*equation.build_program(rows))
    seed = int(sampler.rng.integers(2**63))
    return fit, Completion(analysis, analysis.extract_parameters(fit), seed, effects=effects)


def _sample_joint_model(
    analysis: AnalysisModel, joint: Factorization, selection: Selection | None, sampler: Sampler
) -> tuple[StanFit, Completion, list[str], dict[str, np.ndarray]]:
    """Run ``joint.stan``. Return the fit, its completion, the names and the nuisance draws."""
    cases = Cases(joint, analysis.model.terms)
    stored_count = sampler.chains * sampler.draws * (len(cases.case_rows) + cases.continuous_count)
    check_count("chains x draws x (cases + missing values)", stored_count, 0, MAX_STORED_VALUES)
    stan_data, has_free_slope = cases.build_stan_data(), selection and selection.sd > 0
    has_latent_parameters = cases.continuous_count or analysis.cluster_count
    # A free selection slope is highly correlated with the intercepts. A dense metric adapts to
    # that, but is too expensive when missing values are among the parameters.
    if has_free_slope and not has_latent_parameters:
        sampler.metric = "dense_e"
    row_count = 0 if has_free_slope or has_latent_parameters else len(analysis.data)
    fit = sampler.sample_with_retry("joint", stan_data, row_count)

    offset, index = (stan_data[name][joint.outcome_index] for name in ("coef_offset", "eta_offset"))
    parameters, names = analysis.extract_parameters(fit, offset, index), analysis.names
    if selection:
        slope = fit["beta"][:, -1] / joint.selection_unit
        parameters, names = np.column_stack([parameters, slope]), [*names, "selection"]
    case_density = fit.by_chain("case_density").reshape(len(parameters), -1)  # a view: it is large
    discrete, probabilities = cases.draw_discrete_values(case_density, sampler.rng)
    continuous = cases.extract_continuous_draws(fit["y_mis"]) if cases.continuous_count else {}
    residuals = continuous.pop(Derived.OUTCOME, None)
    if residuals is not None:
        shift = stan_data["residual_shift"][cases.slices[Derived.OUTCOME]]
        residuals = residuals + np.outer(fit["beta"][:, -1] * fit["sigma"][:, -1], shift)
    sampled, seed = discrete | continuous, int(sampler.rng.integers(2**63))
    completion = Completion(analysis, parameters, seed, sampled, 1, probabilities, residuals)
    if analysis.cluster_count:
        completion.effects = fit["effect"][:, index] * analysis.equation.y_scale
    require_poisson_variance(completion)
    return fit, completion, names, _extract_nuisance_draws(fit, cases)


def _extract_nuisance_draws(fit: StanFit, cases: Cases) -> dict[str, np.ndarray]:
    """Return the other regressions' parameters, and each variable's worst-mixed missing value."""
    equations, beta = cases.joint.equations, fit["beta"]
    equation_by_coefficient = [e for e in equations for _ in range(e.eta_count * len(e.center))]
    draws = {
        f"coefficient {k} (in the model for {e.name})": beta[:, k]
        for k, e in enumerate(equation_by_coefficient)
        if e.target is not Derived.OUTCOME
    }
    for k, e in enumerate(e for e in equations if e.family.has_scale):
        draws[f"sigma in the model for {e.name}"] = fit["sigma"][:, k]
    for e in equations:
        if e.target in cases.slices:
            x = fit.by_chain("y_mis")[..., cases.slices[e.target]]
            between, within = x.mean(axis=1).var(axis=0), x.var(axis=1).mean(axis=0)
            index = np.argmax(between / np.maximum(within, 1e-300))
            draws[f"a missing value of {e.name}"] = x[..., index]
    return draws
