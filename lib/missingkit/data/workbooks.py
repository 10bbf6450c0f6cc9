"""Read the worksheets of an .xlsx workbook as CSV lines, and write numbers into a copy."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Mapping

lazy import openpyxl

MAX_UNPACKED_BYTES = 100 * 2**20
MAX_CELL_COUNT = 5_000_000


def read_worksheets(content: bytes) -> dict[str, list[str]]:
    """Return the CSV lines of each visible worksheet, one per row, by worksheet title."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
    worksheets: dict[str, list[str]] = {}
    cell_count = 0
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # unsupported styles
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for worksheet in workbook.worksheets:
            if worksheet.sheet_state != "visible":
                continue
            worksheet.reset_dimensions()  # some writers store a wrong range
            lines = worksheets[worksheet.title] = []
            for row in worksheet.iter_rows(values_only=True):
                cell_count += max(len(row), 1)
                if cell_count > MAX_CELL_COUNT:
                    raise ValueError(f"it has more than {MAX_CELL_COUNT:,} cells")
                lines.append(_format_row(row))
    return worksheets


def edit_workbook(content: bytes, title: str, values: Mapping[tuple[int, int], float]) -> bytes:
    """Return a copy with ``values`` at their zero-based (row, column) in worksheet ``title``."""
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    for (row, column), value in values.items():
        workbook[title].cell(row + 1, column + 1).value = value
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def _format_row(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        int(value) if isinstance(value, float) and value.is_integer() else value for value in values
    )
    return line.getvalue()
