"""Resolves what notebooks, modules and text files refer to against the files of a directory."""

import glob
import html
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import unquote

import nbformat

from missingkit.course.homework.code_paths import UNKNOWN, find_code_paths

TEXT_SUFFIXES = {".md", ".txt", ".html", ".json", ".toml", ".yaml", ".yml", ".cfg", ".ini"}
TEXT_SUFFIXES |= {".csv", ".tsv", ".stan"}
MAX_TEXT_BYTES = 2**20  # a larger file is data, and is not searched for file names

LINK = re.compile(
    r"""\]\(\s*<([^>\n]+)>                                   # [text](<path>)
      | \]\(\s*((?:[^()\n"]|\([^()\n]*\))+)                  # [text](path "title")
      | ^\s*\[[^\]\n]+\]:\s*<?([^\s>]+)                      # [label]: path
      | \b(?:src|href)\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s>]+))""",
    re.VERBOSE | re.MULTILINE,
)
UNKNOWN_PREFIX = re.compile(f"^({UNKNOWN}+/)+")
CODE_SPAN = re.compile(r"`([^`\s]+)`")


class Evidence(IntEnum):
    """How specifically a document identifies a file, from least to most."""

    UNSPECIFIC = 1  # f"{name}.csv", or the name of the file's directory
    PATTERN = 2  # "data/*.csv", or f"wave{index}.csv"
    MENTION = 3  # the file's name in prose or in a comment
    EXACT = 4  # a string literal, an import or a link


@dataclass
class Document:
    """The code and prose of one file. Its relative paths may start from ``directory``."""

    code: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    directory: str = ""
    is_data: bool = False  # it can refer to a file only by its full name

    @classmethod
    def from_notebook(cls, notebook: nbformat.NotebookNode, directory: str = "") -> Document:
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        prose = [cell.source for cell in notebook.cells if cell.cell_type != "code"]
        return cls(code, prose, directory)

    @classmethod
    def from_file(cls, name: str, content: bytes) -> Document:
        directory, suffix = posixpath.dirname(name), PurePosixPath(name).suffix.lower()
        if suffix == ".ipynb":
            try:
                return cls.from_notebook(nbformat.reads(content.decode(), 4), directory)
            except ValueError, AttributeError, nbformat.ValidationError:
                return cls()
        if suffix == ".py":
            return cls([content.decode("utf-8-sig", errors="replace")], [], directory)
        if suffix in TEXT_SUFFIXES and len(content) <= MAX_TEXT_BYTES:
            return cls([], [content.decode(errors="replace")], directory, suffix != ".md")
        return cls(is_data=True)


def normalize_path(text: str) -> str:
    """Return ``text`` as a case-insensitive file system would compare it."""
    return unicodedata.normalize("NFC", text).casefold()


def match_pattern(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the ``names`` that a glob pattern matches, or that equal it."""
    regex = re.compile(glob.translate(pattern, recursive=True, include_hidden=True, seps="/"))
    return [name for name in names if name == pattern or regex.match(name)]


def find_references(document: Document, names: Iterable[str]) -> dict[str, Evidence]:
    """Return the ``names`` that ``document`` refers to, each with the most specific evidence."""
    text = normalize_path("\n".join([*document.code, *document.prose]))
    originals, suffixes = _index_names(tuple(names))
    if document.is_data and not any(suffix in text for suffix in suffixes):
        return {}
    code_paths = find_code_paths(document.code)
    paths = code_paths.read | set(_find_links(document.prose))
    directory = PurePosixPath(document.directory)
    bases = {*code_paths.working_directories, *map(str, [directory, *directory.parents])}
    paths |= {f"{base}/{UNKNOWN_PREFIX.sub('', path)}" for base in bases for path in paths if path}
    paths = {posixpath.normpath(normalize_path(path).replace("\\", "/")) for path in paths}

    references: dict[str, Evidence] = {}
    for name, evidence in _match_paths(paths, originals):
        references[name] = max(evidence, references.get(name, evidence))
    for name in _find_mentions(text, originals, references):
        references[name] = max(Evidence.MENTION, references.get(name, Evidence.MENTION))
    for name in _find_directory_contents(text, paths, originals, references):
        references[name] = Evidence.UNSPECIFIC
    return {originals[name]: evidence for name, evidence in references.items()}


@lru_cache(maxsize=1)
def _index_names(names: tuple[str, ...]) -> tuple[dict[str, str], set[str]]:
    """Return the names by their normalized form, and the suffixes that they have."""
    originals = {normalize_path(name): name for name in names}
    return originals, {posixpath.splitext(name)[1] for name in originals} - {""}


def _find_links(texts: list[str]) -> Iterator[str]:
    for text in texts:
        for match in LINK.finditer(text):
            target = html.unescape(match[match.lastindex or 0].strip())
            yield from (target, unquote(re.split(r"[#?]", target)[0]))
        for span in CODE_SPAN.findall(text):  # `wave*.csv`, `wave{index}.csv`, `wave<index>.csv`
            pattern = re.sub(r"\{\w*\}|<\w+>", "*", span)
            if "*" in pattern and re.search(r"\.\w+$", pattern):
                yield pattern


def _match_paths(paths: set[str], names: Mapping[str, str]) -> Iterator[tuple[str, Evidence]]:
    directories = {posixpath.dirname(name) for name in names}
    named_directories = directories & {UNKNOWN_PREFIX.sub("", path) for path in paths}
    for path in paths:
        relative = UNKNOWN_PREFIX.sub("", path)
        matches = _match_path(relative, names)
        if relative != path:  # the unknown directory may be one that the document names
            for directory in named_directories:
                matches += _match_path(f"{directory}/{relative}", names)
            if not matches and not relative.endswith(".py"):  # or any, as in f"{site}/data.csv"
                matches = [(n, Evidence.UNSPECIFIC) for n, _ in _match_path(f"*/{relative}", names)]
        yield from matches


def _match_path(path: str, names: Mapping[str, str]) -> list[tuple[str, Evidence]]:
    if path in names:
        return [(path, Evidence.EXACT)]
    if not re.search(f"[*?[{UNKNOWN}]", path) or not _is_path_pattern(path):
        return []
    is_unspecific = posixpath.basename(path).startswith(UNKNOWN)
    evidence = Evidence.UNSPECIFIC if is_unspecific else Evidence.PATTERN
    return [(name, evidence) for name in match_pattern(re.sub(f"{UNKNOWN}+", "*", path), names)]


def _is_path_pattern(path: str) -> bool:
    """Distinguish "data/*" and f"{name}.csv" from text such as f"{a}/{b}", f"hw{n}" or "*"."""
    has_literal = re.search(r"\w", path) is not None
    return "\n" not in path and has_literal and ("/" in path or "." in path)


def _find_mentions(
    text: str, names: Iterable[str], references: Mapping[str, Evidence]
) -> list[str]:
    """A base name counts only if no file with that base name is referred to by its path."""

    def is_mentioned(name: str) -> bool:
        pattern = rf"(?<![\w./-])(\./)?_?{re.escape(name)}(?![^\W_]|[_.-]\w)"
        return "." in name and name in text and re.search(pattern, text) is not None

    suffixes = {posixpath.splitext(name)[1] for name in names}
    suffixes = {suffix for suffix in suffixes if suffix in text}
    candidates = [name for name in names if posixpath.splitext(name)[1] in suffixes]
    by_path = list(filter(is_mentioned, candidates))
    resolved = {posixpath.basename(name) for name in (*by_path, *references)}
    unresolved = (name for name in candidates if posixpath.basename(name) not in resolved)
    return by_path + [name for name in unresolved if is_mentioned(posixpath.basename(name))]


def _find_directory_contents(
    text: str, paths: set[str], names: Mapping[str, str], references: Mapping[str, Evidence]
) -> list[str]:
    """A directory that is named, with no file in it singled out, stands for all of its files."""
    contents = []
    for directory in {str(p) for name in names for p in PurePosixPath(name).parents} - {"."}:
        pattern = rf"(?<![\w./-])(\./)?{re.escape(directory)}(/(?![\w*{{])|\W* (folder|directory))"
        members = [name for name in names if name.startswith(f"{directory}/")]
        is_named = directory in paths or re.search(pattern, text)
        if is_named and not any(name in references for name in members):
            contents += members
    return contents
