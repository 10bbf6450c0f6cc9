"""The record of how a set of imputations was made."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from missingkit.imputation.choices import ModelChoice

type Algorithm = Literal["fcs", "smc_fcs", "joint", "longitudinal", "unknown"]


@dataclass(frozen=True)
class ImputationRecord:
    """What was run, as opposed to what was requested. ``methods_paragraph`` reports it.

    Attributes
    ----------
    algorithm : str
        Chained equations, their substantive-model-compatible form, a joint Bayesian model, the
        model of ``impute_longitudinal``, or ``"unknown"`` for imputations read from a file.
    realized_shifts : dict
        For each column with a ``delta`` in its own units, the mean change from MAR in the
        selected rows.
    remarks : tuple of str
        Sentences on the columns, levels and ranges that the imputation model omitted.
    sampling : str or None
        A joint model's sampler settings and priors, or a longitudinal model, as a sentence.
    selection : str or None
        A joint model's selection model, as a noun phrase; None under MAR.
    assumption : str or None
        A reference-based strategy, as a sentence; None under MAR.
    problems : tuple of str
        A sentence for each diagnostic that a joint model failed.
    choices : dict
        For each column, the terms and features that ``method="auto"`` selected from the data.
    unconverged_labels : tuple
        The columns whose chains had not converged at the default limit on iterations.
    is_method_explicit : bool
        Whether ``method`` named the method of any incomplete column.
    by : hashable or None
        The column whose groups were imputed separately.
    cluster : hashable or None
        The column whose groups had random effects in the imputation model.
    row_ids : tuple
        The numeric columns that only number the rows, and were not predictors.

    Examples
    --------
    >>> import missingkit as mk
    >>> imp = mk.impute(mk.load_dataset("airquality"), m=5, method="pmm", seed=1)
    >>> imp.record.algorithm
    'fcs'
    """

    algorithm: Algorithm = "unknown"
    realized_shifts: Mapping[Hashable, float] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    sampling: str | None = None
    selection: str | None = None
    assumption: str | None = None
    problems: tuple[str, ...] = ()
    choices: Mapping[Hashable, ModelChoice] = field(default_factory=dict)
    unconverged_labels: tuple[Hashable, ...] = ()
    is_method_explicit: bool = False
    by: Hashable | None = None
    cluster: Hashable | None = None
    row_ids: tuple[Hashable, ...] = ()

    def describe_choices(self) -> list[str]:
        """Describe what ``method="auto"`` selected from the data.

        Returns
        -------
        list of str
            A sentence for each column whose model is not linear in its own units.

        Examples
        --------
        >>> import missingkit as mk
        >>> imp = mk.impute(mk.load_dataset("airquality"), m=2, method="norm", seed=1)
        >>> imp.record.describe_choices()
        []
        """
        return [
            f"Selected from the data for the model of {label}: {description}."
            for label, choice in self.choices.items()
            if (description := choice.describe())
        ]
