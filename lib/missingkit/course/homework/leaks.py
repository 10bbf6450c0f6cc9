"""Searches files for the text of solutions, mark schemes and hidden checks."""

import ast
import gzip
import html
import io
import json
import logging
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode
lazy import pypdf

from missingkit.course.errors import CourseError
from missingkit.course.homework.allowlist import DECLARATION_FILE

# A shorter text, such as `return np.mean(x)`, can occur by chance. The lectures teach the same
# methods as the homework, so a coincidence there can be longer. Lengths count letters and digits.
MIN_LENGTH = 20
MIN_LECTURE_LENGTH = 60
MIN_MATCHED_PROPORTION = 0.8
MIN_LINE_LENGTH = 8
MAX_ARCHIVE_DEPTH = 3
ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)
ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
DELIMITER = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")


@dataclass(frozen=True)
class Secret:
    """Text that students must not receive, as normalized lines, and a description of its origin."""

    origin: str
    lines: tuple[str, ...]
    hidden_lines: tuple[str, ...] | None = None  # if some of ``lines`` are only their context

    def is_in(self, text: str, min_length: int) -> bool:
        """Return whether ``text`` has all the lines in sequence, or most of them in any order."""
        joined, hidden = "".join(self.lines), self.hidden_lines or self.lines
        if len(joined) < min_length:
            return False
        if joined in text:
            return True
        total = sum(map(len, hidden))
        remaining = total - max(MIN_MATCHED_PROPORTION * total, 2 * min_length)  # may be absent
        for line in sorted(hidden, key=len, reverse=True):
            if remaining >= 0 and (len(line) < MIN_LINE_LENGTH or line not in text):
                remaining -= len(line)
        return remaining >= 0


def find_cell_secrets(origin: str, solved: NotebookNode, released: NotebookNode) -> list[Secret]:
    """Return the lines that release removes from a cell, alone and in their context."""
    is_code = solved.cell_type == "code"
    lines, visible = (_split_lines(cell.source, is_code) for cell in (solved, released))
    removed = tuple(line for line in lines if line not in visible)
    if not removed:
        return []
    signatures = _split_lines("\n".join(re.findall(r"(?m)^def .*", solved.source)), is_code)
    variants = dict.fromkeys([removed, (*signatures, *removed), lines])
    return [Secret(origin, variant, removed) for variant in variants]


def find_check_secrets(origin: str, source: bytes) -> list[Secret]:
    """Return the whole of a file of hidden checks, followed by each check function."""
    text = source.decode("utf-8-sig", errors="replace")
    secrets = [Secret(origin, _split_lines(text, is_code=True))]
    lines = text.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            function = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            secrets.append(Secret(f"{origin}, function {node.name}", _split_lines(function, True)))
    return secrets


def find_leaks(
    files: Mapping[str, bytes], secrets: list[Secret], min_length: int = MIN_LENGTH
) -> dict[str, str]:
    """Return each file that contains a secret, with the origin of the first that it contains."""
    leaks = {}
    for name, content in files.items():
        text = "\n".join(_extract_texts(content))
        normalized = " ".join(map(_normalize_text, {text, _strip_comments(text)}))
        origins = (secret.origin for secret in secrets if secret.is_in(normalized, min_length))
        if origin := next(origins, None):
            leaks[name] = origin
        elif (delimiter := DELIMITER.search(text)) and f"END {delimiter[1]}" in text:
            leaks[name] = f"a {delimiter[0]} region"
    return leaks


def refuse_leaks(leaks: Mapping[str, str], directory: str) -> None:
    """Raise a `CourseError` that names each leaking file of ``directory``, if there is one."""
    if leaks:
        lines = "".join(f"\n  {directory}/{name}: {origin}" for name, origin in leaks.items())
        raise CourseError(
            f"Nothing was published, because these files contain solution text:{lines}\n"
            "Remove that text. To publish it deliberately, add this line to "
            f"{directory}/{DECLARATION_FILE}:\n"
            f"  allow_solution_text = {json.dumps(list(leaks), ensure_ascii=False)}"
        )


def _normalize_text(text: str) -> str:
    """Keep letters and digits, which survive reformatting and conversion to HTML or PDF."""
    ascii_stripped = text.casefold().encode(errors="ignore").translate(None, ASCII_SEPARATORS)
    stripped = ascii_stripped.decode()  # much faster than a regular expression on a large file
    return stripped if stripped.isascii() else re.sub(r"\W+", "", stripped)


def _strip_comments(text: str) -> str:
    return re.sub(r"(#|// ).*", "", text)


def _split_lines(source: str, is_code: bool) -> tuple[str, ...]:
    source = re.sub(r"(?m)^.*(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME).*$", "", source)
    lines = _strip_comments(source).split("\n") if is_code else re.split(r"\n|\. ", source)
    return tuple(filter(None, map(_normalize_text, lines)))


def _extract_texts(content: bytes, depth: int = 0) -> Iterator[str]:
    """Yield the text of a file. Its format is recognized by content, whatever its name."""
    if depth < MAX_ARCHIVE_DEPTH and (members := _unpack_archive(content)) is not None:
        for member in members:
            yield from _extract_texts(member, depth + 1)
        return
    if content.startswith(b"%PDF"):
        logging.getLogger("pypdf").setLevel(logging.ERROR)
        with suppress(Exception):  # pypdf raises many types for a damaged or encrypted file
            yield from (page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
            return
    is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    try:
        texts: Iterable[str] = _extract_strings(json.loads(text))
    except ValueError, RecursionError:
        texts = [text]
    for text in texts:
        yield text
        if "</" in text:
            yield html.unescape(re.sub(r"<[^<>]*>", "", text))


def _unpack_archive(content: bytes) -> list[bytes] | None:
    """Return the members of a ZIP (as .docx and .xlsx are), gzip or tar file, or else None."""
    with suppress(*ARCHIVE_ERRORS):
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                return [archive.read(entry) for entry in archive.infolist()]
        if content.startswith(b"\x1f\x8b"):
            return [gzip.decompress(content)]
        if content[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(content)) as tar:
                return [file.read() for entry in tar if (file := tar.extractfile(entry))]
    return None


def _extract_strings(value: Any) -> Iterator[str]:
    """Yield the strings of a JSON value. A notebook stores one text as a list of its lines."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield "".join(value)
    elif isinstance(value, list):
        for item in value:
            yield from _extract_strings(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("image/"):
                yield from _extract_strings(item)
