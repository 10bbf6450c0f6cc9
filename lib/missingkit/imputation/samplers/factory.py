"""Build the sampler that the arguments of ``impute`` specify."""

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import MethodArgument, PredictorArgument, create_steps
from missingkit.imputation.samplers.automatic import AutomaticSampler
from missingkit.imputation.samplers.chained import ChainedSampler
from missingkit.imputation.samplers.collinear_pairs import separate_collinear_pairs
from missingkit.imputation.samplers.compatible import CompatibleSampler


def create_sampler(
    encoded: EncodedData,
    *,
    method: MethodArgument,
    predictors: PredictorArgument,
    donors: int | None,
    formula: str | None,
    family: str,
) -> ChainedSampler:
    """Return the sampler for ``encoded``, whose bounds and deltas are already set."""
    steps = create_steps(encoded, method, predictors, donors)
    if formula is not None:
        return CompatibleSampler(encoded, steps, formula, family, method, predictors, donors)
    steps = separate_collinear_pairs(encoded, steps, predictors)
    if any(step.is_automatic for step in steps):
        return AutomaticSampler(encoded, steps, predictors, donors)
    return ChainedSampler(encoded, steps)
