"""``impute_longitudinal``: from a trial with dropout to several completed datasets."""

from collections.abc import Hashable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import check_choice
from missingkit._utils.progress import hide_progress, track_progress
from missingkit.data.columns import check_count, check_data_frame
from missingkit.data.labels import list_labels
from missingkit.imputation.convergence import History
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.limits import MAX_ARRAY_CELLS, MAX_IMPUTATIONS
from missingkit.imputation.longitudinal.sampler import VisitSampler
from missingkit.imputation.longitudinal.strategies import STRATEGIES
from missingkit.imputation.longitudinal.trial import Trial
from missingkit.imputation.record import ImputationRecord
from missingkit.imputation.result import Imputations
from missingkit.imputation.shifts import set_delta
from missingkit.missingness.likelihood import em

MIN_ITERATIONS = 10


def impute_longitudinal(
    data: pd.DataFrame,
    visits: Sequence[Hashable],
    group: Hashable | None = None,
    covariates: Sequence[Hashable] = (),
    *,
    reference: Any = None,
    strategy: str = "mar",
    m: int = 20,
    seed: int | np.random.Generator | None = None,
    delta: Mapping[Hashable, float] | float | None = None,
    delta_where: Any = None,
) -> Imputations:
    """Impute repeated measurements from a multivariate normal model.

    The group and the covariates have separate coefficients at each visit, and all groups share one
    unstructured covariance. ``strategy`` applies after each patient's last observed visit. Earlier
    gaps are imputed under MAR.

    Parameters
    ----------
    data : DataFrame
        One row for each patient. It is not modified, and only ``visits`` are imputed.
    visits : sequence
        The numeric columns of the outcome, in order of time.
    group : hashable, optional
        The complete column of the randomized group.
    covariates : sequence, optional
        Complete baseline columns. Include every covariate of the analysis model.
    reference : optional
        The value of ``group`` for the control group. Required unless ``strategy`` is ``"mar"``.
    strategy : {"mar", "jump_to_reference", "copy_reference", "copy_increments"}, default "mar"
        The mean of a patient who drops out: that of their own group; that of the reference group
        after dropout; that of the reference group at all visits; or their own group's until
        dropout, followed by the reference group's changes.
    m : int, default 20
        The number of imputations.
    seed : int or Generator, optional
        The source of randomness.
    delta : dict or float, optional
        ``{visit: shift}``, or one shift for all visits. It is added to the imputed values last, so
        it does not affect other visits.
    delta_where : array_like of bool, optional
        The rows that ``delta`` applies to. By default, all.

    Returns
    -------
    Imputations
        The ``m`` completed datasets.

    Examples
    --------
    >>> import missingkit as mk
    >>> trial = mk.load_dataset("beat_the_blues")
    >>> imp = mk.impute_longitudinal(
    ...     trial, ["bdi_2m", "bdi_4m", "bdi_6m", "bdi_8m"], "treatment", ["bdi_pre"],
    ...     reference="TAU", strategy="jump_to_reference", m=100, seed=1,
    ... )
    >>> imp.imputed["bdi_8m"].shape
    (100, 48)
    """
    check_data_frame(data)
    check_count("m", m, 1, MAX_IMPUTATIONS)
    check_choice("strategy", strategy, STRATEGIES)
    if strategy != "mar" and (group is None or reference is None):
        raise ValueError(f"strategy={strategy!r} needs group= and reference=, its control group.")
    if group is None and reference is not None:
        raise ValueError(f"reference={reference!r} is a value of a column, so it needs group=.")
    if isinstance(visits, Set):
        raise TypeError(f"visits must be a list in order of time, not the set {visits!r}.")
    trial = Trial(data, list_labels(visits), group, list_labels(covariates), reference)
    if (size := m * (trial.X.size + trial.Y.size)) > MAX_ARRAY_CELLS:
        raise ValueError(
            f"m x rows x columns is {size:,}, and the limit is {MAX_ARRAY_CELLS:,}. Lower m."
        )
    encoded = EncodedData(data[trial.visits])
    shifts = _read_shifts(encoded, delta, delta_where)

    sampler = VisitSampler(trial.X, trial.Y, int(m), np.random.default_rng(seed))
    gap_history = _run_chains(sampler, trial)
    Y = sampler.complete_visits(sampler.draw_parameters(), STRATEGIES[strategy], trial.group_span)
    imputed = {}
    for label, target in encoded.targets.items():
        index, column = trial.visits.index(label), encoded.columns[label]
        values = trial.center[index] + trial.scale * Y[:, target.missing_indices, index]
        if shifts.get(label):
            values += target.delta
        decoded = pd.Series(column.decode(values.ravel()))  # rounded to the column's dtype
        imputed[label] = column.encode(decoded).reshape(values.shape)
    return Imputations(
        data,
        imputed,
        methods=dict.fromkeys(imputed, "multivariate_normal"),
        m=int(m),
        predictors={x: [*trial.predictors, *(v for v in trial.visits if v != x)] for x in imputed},
        seed=int(seed) if isinstance(seed, Integral) else None,
        delta=shifts,
        delta_where=None if delta_where is None else np.array(delta_where),
        is_chained=bool(gap_history),
        history=gap_history or {x: _summarize_draws(imputed[x])[..., None] for x in imputed},
        record=ImputationRecord(
            algorithm="longitudinal",
            realized_shifts=shifts,
            is_method_explicit=True,  # so fit warns about terms that this model lacks
            sampling=_describe_model(trial, gap_history),
            assumption=None if strategy == "mar" else _describe_strategy(strategy, reference),
        ),
    )


def _read_shifts(encoded: EncodedData, delta: Any, where: Any) -> dict[Hashable, float]:
    """Return ``delta`` by visit, and store the shift of each missing value in ``encoded``."""
    if delta is not None and not isinstance(delta, Mapping):
        set_delta(encoded, dict.fromkeys(encoded.targets, delta), None)
        row_mask = np.ones(len(encoded.data), bool) if where is None else np.asarray(where)
        delta = {
            label: delta
            for label, target in encoded.targets.items()
            if row_mask.shape != target.is_observed.shape or row_mask[target.missing_indices].any()
        }
    shifts = dict(delta or {})
    for label in shifts:
        if label not in encoded.columns:
            raise ValueError(f"delta names {label!r}, which is not in visits.")
    set_delta(encoded, shifts, where)
    return shifts


def _run_chains(sampler: VisitSampler, trial: Trial) -> History:
    """Fill the intermittent gaps by data augmentation, and return the history of their draws."""
    if not sampler.gap_mask.any():
        return {}
    # Data augmentation converges at the rate of EM, and faster if it fills only the gaps.
    labels = [f"{x} ({k})" for k, x in enumerate(trial.owners)][1:] + trial.visits
    with hide_progress():
        fit = em(pd.DataFrame(np.column_stack([trial.X[:, 1:], trial.Y]), columns=labels), 1e-4)
    traces: dict[Any, list[np.ndarray]] = {j: [] for j in np.flatnonzero(sampler.gap_mask.any(0))}
    for _ in track_progress(range(max(MIN_ITERATIONS, len(fit.log_likelihood))), "Imputing"):
        sampler.redraw_gaps(sampler.draw_parameters())
        for j, trace in traces.items():
            values = trial.center[j] + trial.scale * sampler.get_gap_values(j)
            trace.append(_summarize_draws(values))
    return {trial.visits[j]: np.stack(trace, axis=-1) for j, trace in traces.items()}


def _summarize_draws(values: np.ndarray) -> np.ndarray:
    return np.array([values.mean(axis=1), values.std(axis=1)])


def _describe_model(trial: Trial, gap_history: History) -> str:
    visits, predictors = (", ".join(map(str, x)) for x in (trial.visits, trial.predictors))
    effects = f" and separate coefficients of {predictors} at each visit" if predictors else ""
    sentence = (
        f"We imputed the visits ({visits}) by posterior draws from a multivariate normal model "
        f"with one unstructured covariance{effects}."
    )
    if not gap_history:
        return sentence
    iteration_count = next(iter(gap_history.values())).shape[-1]
    return (
        f"{sentence} Intermittent gaps were imputed as missing at random, by {iteration_count} "
        "iterations of data augmentation."
    )


def _describe_strategy(strategy: str, reference: Any) -> str:
    return (
        f"After each patient's last observed visit we assumed {STRATEGIES[strategy].description}, "
        f"with {reference} as the reference group."
    )
