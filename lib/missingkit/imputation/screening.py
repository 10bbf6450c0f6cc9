"""What ``impute`` infers about the columns before it fits any model."""

import re
from collections.abc import Container, Hashable, Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd

from missingkit.data.columns import convert_to_floats, infer_column
from missingkit.imputation.constraints.detection import detect_identities
from missingkit.imputation.constraints.rules import RuleSet

MIN_SCALE_LEVELS = 20
MIN_ID_ROWS = 10
MAX_TREND_Z_SCORE = 3.0
ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|seqn|key|no|nr|num|number)(?:$|[\W_])|^unnamed: 0$"
    r"|^(?:index|row|obs|case|record|subject|subj|patient|participant|respondent|person|student"
    r"|user|resp|pat|p|u|s)(?:id|names?|num|no)?$)|[a-z]I[dD]$"
)
TIME_NAME = re.compile(r"(?i)^[tx]$|time|year|month|week|day|date|trend|period|age|dose")

type SeriesByLabel = Mapping[Hashable, pd.Series] | pd.DataFrame  # a dict is quicker to read


def mask_empty_strings(
    data: SeriesByLabel, modeled: Container[Hashable] = ()
) -> dict[Hashable, pd.Series]:
    """Return the columns that have empty text, as Stata and SPSS store it, with NaN instead.

    A column that is entirely empty is omitted, unless it is in ``modeled``.
    """
    masked = {}
    for label, series in data.items():
        if series.dtype.kind == "O" and series.dtype != "category":
            is_empty = series.isin([""])
            if is_empty.any() and (label in modeled or is_empty.sum() < series.count()):
                masked[label] = series.mask(is_empty)
    return masked


def replace_series(data: pd.DataFrame, replacements: Mapping[Hashable, pd.Series]) -> pd.DataFrame:
    """Return a copy of ``data`` with ``replacements``: ``assign`` for labels of any type."""
    data = data.copy(deep=False)
    for label, series in replacements.items():
        data[label] = series
    return data


def find_labelled_scales(data: SeriesByLabel) -> set[Hashable]:
    """Return the categorical columns that are numeric scales with a few labelled values.

    ``read_stata`` and ``read_spss`` make one of an age whose last value is "89 or older".
    """
    labels = set()
    for label, series in data.items():
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.dtype.categories
            number_count = sum(isinstance(level, Real) for level in levels)
            if max(MIN_SCALE_LEVELS, len(levels) / 2) <= number_count < len(levels):
                labels.add(label)
    return labels


def convert_to_ranks(data: pd.DataFrame, labels: Iterable[Hashable]) -> pd.DataFrame:
    """Return ``data`` with the categorical columns ``labels`` as their integer codes."""
    ranks = {x: data[x].cat.codes.astype("Int64").mask(data[x].isna()) for x in labels}
    return replace_series(data, ranks) if ranks else data


def find_row_ids(data: Mapping[Hashable, pd.Series], named: Container[Hashable]) -> list[Hashable]:
    """Return the numeric columns that only number the rows, apart from those in ``named``.

    Such a column has distinct integers. Either its name is that of an identifier, or it counts the
    rows, is not named as a time, and shows no trend in any other numeric column.
    """
    labels = []
    numeric = {label: series for label, series in data.items() if series.dtype.kind in "iuf"}
    for label, series in numeric.items():
        if label in named or len(series) < MIN_ID_ROWS or len(data) == 1:
            continue
        values = convert_to_floats(series)
        is_named_id = bool(ID_NAME.search(str(label)))
        if not (is_named_id or values[1] - values[0] == 1) or np.any(values != np.rint(values)):
            continue
        if is_named_id:
            is_id = series.is_unique
        elif is_id := np.all(np.diff(values) == 1) and not TIME_NAME.search(str(label)):
            with np.errstate(all="ignore"):
                trends = [series.corr(other) for other in numeric.values() if other is not series]
            is_id = not (np.abs(trends) * np.sqrt(len(series)) > MAX_TREND_Z_SCORE).any()
        if is_id:
            labels.append(label)
    return labels


def add_detected_identities(data: pd.DataFrame, rules: RuleSet) -> RuleSet:
    """Return ``rules`` and the identities among the numeric columns that no rule defines."""
    labels = [
        x for x, dtype in data.dtypes.items() if dtype.kind in "iuf" and x not in rules.identities
    ]
    if len(labels) < 2 or len(set(map(str, data.columns))) < data.shape[1]:
        return rules
    columns = {label: infer_column(data[label]) for label in labels}
    values = {label: column.encode(data[label]) for label, column in columns.items()}
    for identity in detect_identities(values, columns):
        is_cyclic = identity.label in {
            x for s in identity.expression.sources for x in rules.find_ancestors(s)
        }
        if identity.label not in rules and not is_cyclic:
            rules = RuleSet({**rules, identity.label: identity})
    return rules
