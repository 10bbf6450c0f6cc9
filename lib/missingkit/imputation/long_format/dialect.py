"""Read a long CSV file of imputations as text, a chunk at a time."""

import codecs
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from missingkit._utils.messages import format_items
from missingkit.data.spreadsheets import ZIP_SIGNATURE, NoHeaderError, Sheet, parse_sheet

KEY_COLUMNS = (".imp", ".id")
SAMPLE_LINES = 1_000
CHUNK_CELLS = 100_000


class LongFile:
    """A file's dialect and header, inferred from its first lines.

    ``quoted_names`` are the columns whose values are in quotes, which is how R and
    ``Imputations.to_csv`` distinguish text from numbers.
    """

    def __init__(self, path: str | Path) -> None:
        self.path, self.sample = path, _read_sample(Path(path))
        if not self.sample.is_unicode:
            encoding = self.sample.encoding
            message = f"{path} was read as {encoding}. If its text is garbled, save it as UTF-8."
            warnings.warn(message, stacklevel=4)
        header = [x.lower() if x.lower() in KEY_COLUMNS else x for x in self.sample.header]
        self.names = {index: name for index, name in enumerate(header) if name}
        if repeated := {name for name in self.names.values() if header.count(name) > 1}:
            raise ValueError(f"In {path}, more than one column is named {format_items(repeated)}.")
        self.quoted_names = self._find_quoted_names()
        heading = self.sample.text_lines[self.sample.header_record.start]
        # In the output of R and of to_csv, "1,5" is text and no evidence of a decimal comma.
        is_standard = self.sample.separator == "," and '".imp"' in heading and self.quoted_names
        self.decimal = "." if is_standard else self.sample.decimal
        self.is_padded = bool(re.search(r' "?\.(imp|id)\b', heading, re.IGNORECASE))

    def _find_quoted_names(self) -> set[str]:
        sample = self.sample
        body = "".join(sample.text_lines[sample.header_record.end :])
        lines = re.sub(r'"(?:[^"]|"")*"', '"', body).splitlines()  # a quoted cell becomes one quote
        rows = (line.split(sample.separator) for line in lines)
        columns = list(zip(*(row for row in rows if len(row) == len(sample.header)), strict=True))
        names = {
            name
            for index, name in self.names.items()
            if columns and {cell.strip() for cell in columns[index]} - {"", "NA"} == {'"'}
        }
        return set() if ".imp" in names else names  # some programs quote every cell

    def iterate_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield the nonempty rows as text, with ``.imp`` as a number and no row names."""
        width = len(self.sample.header) + 1  # one spare column, to detect a row that is too long
        unnamed = [index for index in range(1, width) if index not in self.names]
        try:
            with open(self.path, encoding=self.sample.encoding, newline="") as file:
                for _ in range(self.sample.header_record.end):
                    file.readline()
                for chunk in pd.read_csv(
                    file,
                    sep=self.sample.separator,
                    names=range(width),
                    index_col=False,
                    dtype=object,
                    na_filter=False,
                    skipinitialspace=self.is_padded,
                    chunksize=max(1, CHUNK_CELLS // width),
                ):
                    if chunk[unnamed].to_numpy().any():
                        raise ValueError(f"In {self.path}, a row has more cells than the header.")
                    yield self._number_rows(chunk[list(self.names)].rename(columns=self.names))
        except (pd.errors.ParserError, UnicodeError) as error:
            raise ValueError(f"{self.path} is damaged: {error}") from error

    def _number_rows(self, chunk: pd.DataFrame) -> pd.DataFrame:
        codes, spellings = pd.factorize(chunk[".imp"])
        numbers = pd.to_numeric(spellings.str.replace(",", "."), errors="coerce")[codes]
        is_invalid = ~(numbers.to_numpy() >= 0)
        if any(cell.strip() for cell in chunk[is_invalid].to_numpy().flat):
            raise ValueError(
                f"In {self.path}, .imp must be a number from 0 to m, not "
                f"{format_items(chunk['.imp'][is_invalid].unique())}."
            )
        return chunk.assign(**{".imp": numbers})[~is_invalid]


def _read_sample(path: Path) -> Sheet:
    """Parse the first lines, and enough later non-ASCII lines to identify the encoding."""
    try:
        with path.open("rb") as file:
            content = b"".join(islice(file, SAMPLE_LINES))
            if b"\0" not in content:
                content += b"".join(islice((x for x in file if not x.isascii()), SAMPLE_LINES))
            elif content.startswith(codecs.BOM_UTF16_LE):
                content += file.read(len(content) % 2)  # the second byte of the last newline
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(ZIP_SIGNATURE):
        raise ValueError(f"{path} is a workbook or a ZIP, not a CSV file. Save the data as CSV.")
    try:
        return parse_sheet(content, path, lambda cells: ".imp" in map(str.lower, cells))
    except NoHeaderError:
        raise ValueError(f"{path} has no column .imp to number the imputations.") from None
