"""Reading and editing of CSV and .xlsx files with any separator, decimal mark or title rows."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

lazy import chardet

from missingkit._utils.atomic_write import write_atomically
from missingkit.data.workbooks import read_worksheets

SEPARATORS = "\t;,|"
MAX_SEARCH_ROWS = 100  # for the header and the separator
ZIP_SIGNATURE, XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# The encodings that spreadsheets save in. Accented Western names also form plausible text in
# other code pages, so the detector's confidence in the commonest one is weighted.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman"]
ENCODINGS += [f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))] + ["gb18030", "big5"]
ENCODING_WEIGHTS: dict[str | None, float] = {"Windows-1252": 1.4}

# By codec and first byte, the codec that neither strips nor adds a byte order mark.
EXACT_CODECS = {
    ("utf-8-sig", b"\xef"): "utf-8",
    ("utf-16", b"\xff"): "utf-16-le",
    ("utf-16", b"\xfe"): "utf-16-be",
}

# A spreadsheet evaluates a cell with this prefix, unless an apostrophe escapes it. Text that
# already appears escaped gets another apostrophe, so removing one always restores the original.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

type HeaderPredicate = Callable[[list[str]], bool]


class SheetError(ValueError):
    """A file cannot be parsed as a table."""


class NoHeaderError(SheetError):
    """No row satisfies the header predicate."""


@dataclass(frozen=True)
class Record:
    """A nonempty row, and its zero-based range of lines."""

    cells: list[str]
    start: int
    end: int


@dataclass(frozen=True)
class Sheet:
    """A table of text, with the encoding and format of its file."""

    path: Path
    encoding: str  # a byte order mark stays in `byte_order_mark`, as a character
    byte_order_mark: str
    text_lines: list[str]
    separator: str
    header_record: Record
    worksheet: str | None = None  # the title, if the file is a workbook

    @property
    def is_unicode(self) -> bool:
        """False if the encoding is a code page, which may have been inferred wrongly."""
        return self.encoding.lower().startswith(("utf", "ascii"))

    @property
    def header(self) -> list[str]:
        return self.header_record.cells

    @cached_property
    def records(self) -> list[Record]:
        start = self.header_record.end
        try:
            return list(_parse_records(self.text_lines, self.separator, start, strict=True))
        except csv.Error as error:
            raise SheetError(f"{self.path} is damaged: {error}. Check its quotes.") from error

    @cached_property
    def rows(self) -> list[list[str]]:
        """The rows below the header, padded to its width."""
        width = len(self.header)
        for record in self.records:
            if any(record.cells[width:]):
                raise SheetError(
                    f"Line {record.start + 1} of {self.path} has more cells than the header. "
                    f"Put quotes around any cell that contains {self.separator!r}."
                )
        return [(record.cells + [""] * width)[:width] for record in self.records]

    @cached_property
    def line_numbers(self) -> list[int]:
        """The one-based line number at which each row starts."""
        return [record.start + 1 for record in self.records]

    @cached_property
    def decimal(self) -> str:
        """The decimal mark of the file's numbers. Without any, semicolons imply a comma."""
        body = "".join(self.text_lines[self.header_record.end :])
        delimiter, quote = re.escape(self.separator), '"' if self.separator == "," else '"?'

        before, after = rf"(?m)(?:^|{delimiter}) *", rf" *(?:{delimiter}|\r|$)"
        # 1,234 and 1.234 may be thousands, so they count only when nothing else decides.
        for digits in (r"(?:\d\d?|\d{4,})(?:[eE][-+]?\d+)?", r"\d{3}"):
            if re.search(rf'{before}"?-?\d+\.{digits}"?{after}', body):
                return "."
            if re.search(rf"{before}{quote}-?\d+,{digits}{quote}{after}", body):
                return ","
        return "," if self.separator == ";" else "."

    def find_formula_lines(self) -> list[int]:
        """Return the numbers of the lines that contain an unescaped formula."""
        formula = re.compile(rf'(?:^|{re.escape(self.separator)})"?(?:[=@]|[+-][\w+|]+[(|!])')
        return [number for number, line in enumerate(self.text_lines, 1) if formula.search(line)]

    def apply_edits(self, changes: Mapping[tuple[int, int], str]) -> bytes:
        """Return the file with new text in the given (row, column) cells, and no other change."""
        lines = list(self.text_lines)
        delimiter = re.escape(self.separator)
        cell = re.compile(rf'(?:^|(?<={delimiter})) *(?:"(?:[^"]|"")*")?[^{delimiter}]*')
        for (row, column), text in changes.items():
            start, end = self.records[row].start, self.records[row].end
            original = "".join(lines[start:end])
            record = original.rstrip("\r\n")
            cells = cell.findall(record)
            cells += [""] * (column + 1 - len(cells))
            if cells[column].startswith('"') or re.search(rf'["\r\n{delimiter}]', text):
                text = '"' + text.replace('"', '""') + '"'
            cells[column] = text
            rewritten = self.separator.join(cells) + original[len(record) :]
            lines[start:end] = [rewritten] + [""] * (end - start - 1)
        return (self.byte_order_mark + "".join(lines)).encode(self.encoding)


def read_sheet(
    path: str | Path, is_header: HeaderPredicate = any, encoding: str | None = None
) -> Sheet:
    """Read a CSV file, or the first worksheet of a workbook that has a header, as text.

    The header is the first row that satisfies ``is_header``. ``encoding`` overrides the detection
    of a CSV file's encoding.
    """
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise SheetError(f"Cannot read {path}: {error.strerror}.") from error
    return parse_sheet(content, Path(path), is_header, encoding)


def parse_sheet(
    content: bytes, path: Path, is_header: HeaderPredicate, encoding: str | None = None
) -> Sheet:
    """Parse ``content``, which was read from ``path``. See `read_sheet`."""
    lines_by_title: Mapping[Any, list[str]]
    if content.startswith((ZIP_SIGNATURE, XLS_SIGNATURE)):
        try:
            lines_by_title = read_worksheets(content)
        except Exception as error:  # openpyxl raises many types for a damaged file
            raise SheetError(
                f"{path} is not a readable .xlsx workbook ({error}). Save the table as CSV."
            ) from error
        is_ascii = all(line.isascii() for lines in lines_by_title.values() for line in lines)
        encoding, bom, separators = "utf-8", "" if is_ascii else "\ufeff", ","
    else:
        text, encoding = _decode_text(content, encoding, path)
        bom, separators = "\ufeff" * text.startswith("\ufeff"), SEPARATORS
        lines_by_title = {None: io.StringIO(text.removeprefix(bom), newline="").readlines()}
    if not any(line.strip() for lines in lines_by_title.values() for line in lines):
        raise SheetError(f"{path} is empty.")

    for title, lines in lines_by_title.items():
        try:
            samples = {s: [*islice(_parse_records(lines, s), MAX_SEARCH_ROWS)] for s in separators}
        except csv.Error as error:
            raise SheetError(f"{path} is not a CSV file: {error}.") from error
        for separator in sorted(samples, key=lambda s: -_count_modal_width_rows(samples[s])):
            for record in samples[separator]:
                if is_header(record.cells):
                    return Sheet(path, encoding, bom, lines, separator, record, title)
    raise NoHeaderError(f"{path} has no header row that names the expected columns.")


def _decode_text(content: bytes, encoding: str | None, path: Path) -> tuple[str, str]:
    """Return the text, with any byte order mark, and the encoding that reproduces its bytes."""
    if encoding is None:
        # ASCII cells are no evidence of a code page, and would outweigh a few names.
        evidence = b" ".join(c for c in re.split(rb'[,;|"\t\r\n]', content) if not c.isascii())
        evidence = content if b"\0" in content else evidence  # UTF-16 cannot be split by byte
        results = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=ENCODINGS)
        best = max(results, key=lambda r: r["confidence"] * ENCODING_WEIGHTS.get(r["encoding"], 1))
        encoding = best["encoding"] or "utf-8"
    try:
        encoding = EXACT_CODECS.get((codecs.lookup(encoding).name, content[:1]), encoding)
        text = content.decode(encoding)
    except LookupError as error:
        raise SheetError(f"There is no encoding {encoding!r}. Try windows-1250.") from error
    except UnicodeError as error:
        raise SheetError(f"{path} is not text in {encoding}. Save it as CSV in UTF-8.") from error
    if "\0" in text:
        raise SheetError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    return text, encoding


def write_csv(path: str | Path, rows: Iterable[Sequence[object]]) -> None:
    """Write ``rows`` with formulas escaped, and a byte order mark if any text is not ASCII."""
    text = io.StringIO()
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    content = text.getvalue()
    write_atomically(Path(path), content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _parse_records(
    lines: list[str], separator: str, start: int = 0, strict: bool = False
) -> Iterator[Record]:
    source = islice(lines, start, None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
    first = start
    for raw in reader:
        cells = [c[1:] if c[:1] == "'" and FORMULA.match(c, 1) else c.strip() for c in raw]
        end = first + reader.line_num
        if any(cells):
            yield Record(cells, start, end)
        start = end


def _count_modal_width_rows(records: list[Record]) -> int:
    """Count the rows of the most frequent width. The true separator maximizes this."""
    return max(Counter(len(r.cells) for r in records if len(r.cells) > 1).values(), default=0)
