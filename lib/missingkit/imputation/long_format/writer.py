"""Write the long CSV file."""

import csv
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from enum import Enum
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from missingkit._utils.atomic_write import replace_atomically
from missingkit._utils.messages import format_items
from missingkit.data.columns import Column
from missingkit.data.spreadsheets import escape_formula
from missingkit.imputation.long_format.cell_parsing import MISSING_SPELLINGS
from missingkit.imputation.long_format.dialect import KEY_COLUMNS


class RConstant(Enum):
    """R's constants. They are not strings, so ``csv.QUOTE_STRINGS`` does not quote them."""

    NA, TRUE, FALSE = None, True, False

    def __str__(self) -> str:
        return self.name


def write_long_csv(
    path: str | Path,
    data: pd.DataFrame,
    completed: Iterable[pd.DataFrame],
    columns: Mapping[Hashable, Column],
) -> None:
    """Write ``data`` and the ``completed`` datasets atomically, with text quoted as in R."""
    _check_writable(columns)
    is_simple = data.index.is_unique and data.index.nlevels == 1 and not data.index.hasnans
    ids = _format_cells(pd.Series(data.index if is_simple else range(1, len(data) + 1)))
    header = [_format_cell(str(label)) for label in (*KEY_COLUMNS, *data.columns)]
    levels = (level for column in columns.values() for level in column.levels)
    is_ascii = all(str(cell).isascii() for cell in chain(header, ids, levels))
    with (
        replace_atomically(Path(path)) as temporary_path,
        temporary_path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_STRINGS)
        writer.writerow(header)
        for number, frame in enumerate(chain([data], completed)):
            cells = (_format_cells(series) for _, series in frame.items())
            writer.writerows(zip([number] * len(ids), ids, *cells, strict=True))


def _check_writable(columns: Mapping[Hashable, Column]) -> None:
    """Raise ValueError if a label or a level would be read back as something else."""
    names = Counter(str(label).strip() for label in columns)
    if reserved := format_items(name for name in names if name.lower() in (*KEY_COLUMNS, "")):
        raise ValueError(f"The file reserves the name {reserved}. Rename that column.")
    if repeated := format_items(name for name, count in names.items() if count > 1):
        raise ValueError(f"More than one column would be saved as {repeated}. Rename them.")
    for label, column in columns.items():
        spellings = Counter(map(str, column.levels))
        conflicts = [x for x, n in spellings.items() if n > 1 or x.strip() in MISSING_SPELLINGS]
        if conflicts:
            raise ValueError(
                f"Column {label!r} has the level {format_items(conflicts)}, which would be read "
                "back as a missing value or as another level. Rename that level."
            )


def _format_cells(series: pd.Series) -> list[object]:
    cells = series.astype(object).where(series.notna(), RConstant.NA).tolist()
    return cells if series.dtype.kind in "iuf" else [_format_cell(cell) for cell in cells]


def _format_cell(cell: object) -> object:
    return RConstant(bool(cell)) if isinstance(cell, bool | np.bool_) else escape_formula(cell)
