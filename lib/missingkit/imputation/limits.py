"""Size limits of ``impute``, checked before any large array is allocated."""

from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import Step

MAX_IMPUTATIONS = 100_000
MAX_ITERATIONS = 10_000
MAX_DRAWS = 20_000_000  # m x iterations x incomplete columns
MAX_ARRAY_CELLS = 500_000_000  # 4 GB of floats
MAX_COEFFICIENTS = 5_000


def check_problem_size(encoded: EncodedData, steps: list[Step], m: int, iterations: int) -> None:
    """Raise ValueError if the job exceeds a limit on memory or on the number of draws."""
    missing_count = sum(len(step.target.missing_indices) for step in steps)
    _check_size("m x missing values", m * missing_count, MAX_ARRAY_CELLS, "Lower m.")
    quantity, size = "m x iterations x incomplete columns", m * iterations * len(steps)
    _check_size(quantity, size, MAX_DRAWS, "Lower m or iterations.")

    quantity, size = "predictors, with one for each level,", encoded.variable_count
    remedy = "Drop columns or merge levels."
    _check_size(f"The number of {quantity}", size, MAX_COEFFICIENTS, remedy)
    _check_size(f"Rows x {quantity}", len(encoded.data) * size, MAX_ARRAY_CELLS, remedy)

    remedy = "Merge levels, or choose fewer predictors with predictors=."
    for step in steps:
        if step.method.has_slopes_per_level:
            model = f"the {step.method.name} model of {step.label!r}"
            size = (len(step.target.levels) - 1) * len(step.variables)
            _check_size(f"The number of coefficients in {model}", size, MAX_COEFFICIENTS, remedy)


def _check_size(quantity: str, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise ValueError(f"{quantity} is {size:,}, and the limit is {limit:,}. {remedy}")
