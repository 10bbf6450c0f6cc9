"""Parse the scores and maxima in a gradebook file, whose locale is not declared."""

import re
from collections.abc import Iterable

NUMBER = r"\d+(?:(?:[.,]|[\s'’](?=\d{3}\b))\d+)*"
AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,000 is a thousand, or one


def parse_number(text: str, decimal_mark: str | None = None) -> float | None:
    """Parse a number with optional digit grouping. Return None if it is invalid or ambiguous.

    ``decimal_mark`` is used only where ``text`` alone does not determine it.
    """
    mark = _find_decimal_mark(text) or decimal_mark
    if not re.fullmatch(NUMBER, text) or (mark is None and AMBIGUOUS_NUMBER.fullmatch(text)):
        return None
    integer, _, fraction = text.partition(mark or ".")
    if not re.fullmatch(r"\d+|\d{1,3}(?:\D\d{2,3})*\D\d{3}", integer):
        return None
    return float(re.sub(r"\D", "", integer) + "." + re.sub(r"\D", "", fraction))


def infer_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark on which all unambiguous numbers in ``texts`` agree, if any."""
    marks = set(map(_find_decimal_mark, texts)) - {None}
    return marks.pop() if len(marks) == 1 else None


def _find_decimal_mark(text: str) -> str | None:
    if not re.fullmatch(NUMBER, text) or AMBIGUOUS_NUMBER.fullmatch(text):
        return None
    marks = re.findall("[.,]", text)
    if len(marks) > 1 and marks[-1] in marks[:-1]:  # repeated, so it groups digits
        return "." if marks[-1] == "," else ","
    return marks[-1] if marks else None
