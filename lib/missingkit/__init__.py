"""Missing data in regression: amputation, multiple imputation, pooling and Stan models.

Each public name is imported lazily, on first use.
"""

lazy from missingkit.analysis.fiml import fit_fiml
lazy from missingkit.analysis.listwise import complete_cases
lazy from missingkit.bayes.cmdstan import use_cmdstan
lazy from missingkit.bayes.engines.sampling import run_stan, stan_file
lazy from missingkit.bayes.joint import fit_joint
lazy from missingkit.bayes.posterior import Posterior
lazy from missingkit.bayes.priors import Priors, Selection
lazy from missingkit.bayes.stacking import fit_bayes_mi
lazy from missingkit.data.datasets import load_dataset
lazy from missingkit.imputation import Imputations, impute, read_imputations
lazy from missingkit.imputation.longitudinal.api import impute_longitudinal
lazy from missingkit.imputation.transformer import ChainedImputer
lazy from missingkit.missingness.amputation import ampute
lazy from missingkit.missingness.likelihood import em, little_test
lazy from missingkit.missingness.patterns import patterns
lazy from missingkit.plots.fits import plot_forest
lazy from missingkit.plots.imputations import plot_chains, plot_imputed
lazy from missingkit.plots.missingness import plot_patterns
lazy from missingkit.plots.posteriors import plot_missing_values, plot_predictive, plot_traces
lazy from missingkit.plots.tipping import plot_tipping_point
lazy from missingkit.pooling.nested_tests import compare
lazy from missingkit.pooling.pooled import Pooled, pool_estimates
lazy from missingkit.pooling.statsmodels_adapter.fits import pool
lazy from missingkit.reporting.export import export_table
lazy from missingkit.reporting.paragraph import methods_paragraph
lazy from missingkit.reporting.tables import side_by_side
lazy from missingkit.studies.simulation import simulate
lazy from missingkit.studies.tipping_point import tipping_point

__all__ = [
    "ChainedImputer",
    "Imputations",
    "Pooled",
    "Posterior",
    "Priors",
    "Selection",
    "ampute",
    "compare",
    "complete_cases",
    "em",
    "export_table",
    "fit_bayes_mi",
    "fit_fiml",
    "fit_joint",
    "impute",
    "impute_longitudinal",
    "little_test",
    "load_dataset",
    "methods_paragraph",
    "patterns",
    "plot_chains",
    "plot_forest",
    "plot_imputed",
    "plot_missing_values",
    "plot_patterns",
    "plot_predictive",
    "plot_tipping_point",
    "plot_traces",
    "pool",
    "pool_estimates",
    "read_imputations",
    "run_stan",
    "side_by_side",
    "simulate",
    "stan_file",
    "tipping_point",
    "use_cmdstan",
]
