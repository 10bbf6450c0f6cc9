"""Read the long CSV file in two passes, keeping only the incomplete dataset and imputed values."""

from collections import Counter
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.columns import check_data_frame, check_values, infer_column
from missingkit.imputation.long_format.cell_parsing import CellParser, create_parser
from missingkit.imputation.long_format.dialect import KEY_COLUMNS, LongFile

TIMESTAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?"


def read_long_csv(
    path: str | Path, dtypes: Mapping[Hashable, Any] | None
) -> tuple[pd.DataFrame, dict[Hashable, np.ndarray], int]:
    """Return the incomplete dataset, the encoded imputed values and the number of imputations."""
    file = LongFile(path)
    text, numbers = _read_incomplete_rows(file)
    requested = {str(x).strip(): (x, t) for x, t in dict({} if dtypes is None else dtypes).items()}
    names = [name for name in text.columns if name not in KEY_COLUMNS]
    if unknown := [name for name in requested if name not in names]:
        available = format_items(names, 30)
        raise ValueError(f"{path} has no column {format_items(unknown)}, only {available}.")

    labels, parsers, columns = {}, {}, {}
    for name in names:
        labels[name], dtype = requested.get(name, (name, None))
        cells = text[name].to_numpy()
        parsers[name] = create_parser(name, cells, dtype, file.decimal, name in file.quoted_names)
        columns[name] = series = parsers[name].parse_cells(cells)
        if dtype is None and (name not in file.quoted_names or series.str.contains(",").any()):
            check_values(series)
        if dtype is not None and pd.api.types.is_object_dtype(dtype):
            columns[name] = series.astype(object).where(series.notna(), np.nan)
    data = pd.DataFrame(columns, copy=False)
    check_data_frame(data)
    imputed = _read_imputed_values(file, text, data, parsers, numbers)
    data.columns = pd.Index(list(labels.values()))
    if ".id" in text:
        data.index = _parse_index(file, text[".id"].to_numpy())
    return data, {labels[name]: values for name, values in imputed.items()}, len(numbers)


def _read_incomplete_rows(file: LongFile) -> tuple[pd.DataFrame, pd.Index]:
    """Return the text of the rows with ``.imp`` 0, and the numbers of the imputations."""
    parts, row_counts = [], Counter[float]()
    for chunk in file.iterate_chunks():
        parts.append(chunk[chunk[".imp"] == 0].copy())
        row_counts.update(chunk[".imp"].value_counts().to_dict())
    if not row_counts[0] or len(row_counts) < 2:
        raise ValueError(
            f"In {file.path}, .imp must be 0 for the incomplete dataset, then 1 to m. "
            'In R, save complete(imp, "long", include = TRUE).'
        )
    numbers = sorted(row_counts)[1:]
    for number in numbers:
        if row_counts[number] != row_counts[0]:
            raise _create_row_error(file, number)
    text = pd.concat(parts, ignore_index=True)
    if ".id" in text and not text[".id"].is_unique:
        raise ValueError(f"In {file.path}, an .id is repeated within imputation 0.")
    return text, pd.Index(numbers)


def _create_row_error(file: LongFile, number: float) -> ValueError:
    return ValueError(f"In {file.path}, imputation {number:g} does not have the rows of .imp 0.")


def _read_imputed_values(
    file: LongFile,
    text: pd.DataFrame,
    data: pd.DataFrame,
    parsers: Mapping[str, CellParser],
    numbers: pd.Index,
) -> dict[str, np.ndarray]:
    """Return each imputed column's encoded values, and check that observed values are unchanged."""
    columns = {name: infer_column(data[name]) for name in parsers}
    missing_masks = {name: data[name].isna().to_numpy() for name in parsers}
    missing_indices = {name: np.flatnonzero(mask) for name, mask in missing_masks.items()}
    imputed = {name: np.full((len(numbers), len(x)), np.nan) for name, x in missing_indices.items()}
    is_read = np.zeros((len(numbers), len(data)), bool)
    ids = pd.Index(text[".id"]) if ".id" in text else None
    filled_names = set()
    for chunk in file.iterate_chunks():
        chunk = chunk[chunk[".imp"] != 0]
        imputations = numbers.get_indexer(chunk[".imp"])
        if ids is None:
            rows = is_read.sum(axis=1)[imputations] + chunk.groupby(".imp").cumcount().to_numpy()
        else:
            rows = ids.get_indexer(chunk[".id"])
        if (rows < 0).any():
            raise _create_row_error(file, numbers[imputations[rows.argmin()]])
        flat_indices = pd.Index(imputations * len(data) + rows)
        is_repeated = is_read[imputations, rows] | flat_indices.duplicated()
        if is_repeated.any():
            number = numbers[imputations[is_repeated.argmax()]]
            raise ValueError(f"In {file.path}, an .id is repeated within imputation {number:g}.")
        is_read[imputations, rows] = True
        for name, parser in parsers.items():
            cells, is_missing = chunk[name].to_numpy(), missing_masks[name][rows]
            # Another spelling of an observed value, such as 2.0 for 2, is not a change.
            respelled = np.flatnonzero(~is_missing & (cells != text[name].to_numpy()[rows]))
            if len(respelled):
                values = parser.parse_cells(cells[respelled]).astype(object)
                is_changed = values.ne(data[name].iloc[rows[respelled]].astype(object).to_numpy())
                if is_changed.any():
                    number = numbers[imputations[respelled[is_changed.argmax()]]]
                    raise ValueError(
                        f"In {file.path}, imputation {number:g} changes an observed value of "
                        f"{name!r}."
                    )
            if is_missing.any() and (values := parser.parse_cells(cells[is_missing])).count():
                filled_names.add(name)
                if columns[name].kind != "other":
                    indices = missing_indices[name].searchsorted(rows[is_missing])
                    imputed[name][imputations[is_missing], indices] = columns[name].encode(values)
    for name in filled_names:
        if not np.isfinite(imputed[name]).all():
            raise ValueError(
                f"In {file.path}, some missing values of {name!r} are not filled with a finite "
                "number or with one of its observed levels."
            )
    return {name: values for name, values in imputed.items() if name in filled_names}


def _parse_index(file: LongFile, cells: np.ndarray) -> pd.Index:
    """Return the row labels as numbers or timestamps where that loses nothing, else as text."""
    is_quoted = ".id" in file.quoted_names
    if not is_quoted and pd.Series(cells).str.fullmatch(TIMESTAMP).all():
        return pd.to_datetime(cells, format="ISO8601")
    labels = create_parser(".id", cells, None, file.decimal, is_quoted).parse_cells(cells)
    is_lossless = labels.is_unique and not labels.hasnans
    return pd.Index(labels.rename(None)) if is_lossless else pd.Index(cells, dtype="str")
