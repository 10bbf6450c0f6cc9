"""Find, embed and relocate the helper files that a student's code refers to."""

import base64
import json
import posixpath
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import filterfalse
from pathlib import PurePosixPath

from missingkit.course.io.file_tree import Files

METADATA_KEY = "missingkit_files"
MAX_EMBEDDED_FILES = 200
PORTABLE_PART = re.compile(r'[^./\\:*?"<>|\0][^/\\:*?"<>|\0]*')
MAX_CODE_LENGTH = 2_000_000  # characters searched for references, in each source

# What Canvas, a browser or a file manager appends to a repeated name: a-1.py, a (1).py, a copy.py.
COPY_SUFFIX = re.compile(r"(?:-\d{1,2}| ?\(\d{1,2}\)|-Copy\d+|(?: -)? [Cc]opy(?: \d+)?)(?=\.|$)")
IMPORT = re.compile(r"\b(?:from +\.?([\w.]+) +import +\(?\s*([\w, ]*)|import +([\w., ]+))")
STRING = re.compile(r"""(?=["']([^"'\n{}]{1,250})["'])|%run +(?:-\w +)*([^\s"']+)""")
JOINED_STRINGS = re.compile(r"""["']\)? */ *["']""")  # Path("data") / "a.csv"
JOIN_CALL = re.compile(r"\b(?:join|Path)\([^()\n]{1,250}\)")


def find_references(sources: Iterable[str]) -> set[str]:
    """Return the paths that ``sources``, which need not be valid Python, may import or open.

    A path with no suffix may be a directory or a package.
    """
    references = set()
    for source in sources:
        code = unicodedata.normalize("NFC", source[:MAX_CODE_LENGTH])
        for package, members, imported in IMPORT.findall(code):
            names = [each.split()[0] for each in (members or imported).split(",") if each.strip()]
            for module in [package, *(f"{package}.{name}" for name in names)] if package else names:
                references.add(top_level := module.partition(".")[0])
                if not _is_installed(top_level):
                    references.add(f"{module.replace('.', '/')}.py")
        joined = JOIN_CALL.sub(lambda call: re.sub(r"""["'], *["']""", "/", call[0]), code)
        references |= _find_path_literals(JOINED_STRINGS.sub("/", joined))
        references |= {path for path in _find_path_literals(code) if "." not in path}
    return references


def index_by_original_name(
    paths: Iterable[str], references: Collection[str]
) -> dict[str, list[str]]:
    """Group ``paths``, in order, by the `normalize_name` of each name that they may have had.

    A copy suffix is part of the original name if ``references`` has the name with it.
    """
    index = defaultdict(list)
    for path in paths:
        parts = path.split("/")
        is_referenced = any("/".join(parts[start:]) in references for start in range(len(parts)))
        original = parts[-1] if is_referenced else remove_copy_suffix(parts[-1])
        for name in {normalize_name(path), normalize_name(original)}:
            index[name].append(path)
    return index


def remove_copy_suffix(name: str) -> str:
    """Return the file ``name`` as it was before a platform renamed it as a copy."""
    return COPY_SUFFIX.sub("", name)


def normalize_name(path: str) -> str:
    """Return the base name of ``path``, ignoring case and the spaces that platforms replace."""
    return re.sub(r"[ +]", "_", unicodedata.normalize("NFC", posixpath.basename(path)).casefold())


def _find_path_literals(code: str) -> set[str]:
    literals = map("".join, STRING.findall(code))
    return {posixpath.normpath(literal) for literal in literals if "://" not in literal}


def _is_installed(package: str) -> bool:
    """Return True if a library provides ``package``, which a relocated file must not shadow."""
    if not package or package in sys.stdlib_module_names or package in sys.modules:
        return True
    spec = find_spec(package)
    return bool(spec and spec.origin and "-packages" in spec.origin)


def is_safe_path(name: str) -> bool:
    """Return True for a relative path with no hidden, parent or overlong component."""
    parts = name.split("/")
    return len(parts) <= 20 and all(
        PORTABLE_PART.fullmatch(part) and len(part.encode(errors="replace")) < 250 for part in parts
    )


def select_used_files(sources: list[str], files: Files) -> Files:
    """Return the ``files`` that ``sources`` name, directly or through a helper module."""
    selected: Files = {}
    while sources:
        references, text = find_references(sources) - {"."}, "\n".join(sources)
        added = {}
        for name in filterfalse(selected.__contains__, files):
            path = PurePosixPath(name)
            spellings = {name, name.removesuffix(".py"), *map(str, path.parents)}
            if path.name in text or spellings & references:
                added[name] = files[name]
        selected |= added
        sources = _read_modules(added)
    return selected


def resolve_references(sources: list[str], files: Files, directory: str) -> dict[str, str]:
    """Map each path that is used under ``directory``, but absent, to the file that it means.

    A platform may have renamed the file, or stored it in another directory.
    """
    references = set(filter(is_safe_path, find_references([*sources, *_read_modules(files)])))
    candidates = index_by_original_name(files, references)
    aliases: dict[str, str] = {}
    for reference in sorted(references):
        target = str(PurePosixPath(directory, reference))
        if any(name == target or name.startswith(f"{target}/") for name in files):
            continue
        if matches := candidates.get(normalize_name(reference)):
            aliases[target] = max(matches, key=partial(_rank_candidate, reference))
            continue
        for name in files:  # a package, or a directory of data
            if f"/{reference}/" in name:
                aliases[f"{target}/{name.partition(f'/{reference}/')[2]}"] = name
    return aliases


def add_files(files: Files, additions: Mapping[str, bytes]) -> list[str]:
    """Add to ``files`` each addition that collides with none. Return the names of the others."""
    directories = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    rejected = []
    for name, content in additions.items():
        parents = list(map(str, PurePosixPath(name).parents))
        if name in directories or not files.keys().isdisjoint([name, *parents]):
            rejected.append(name)
        else:
            files[name] = content
            directories.update(parents)
    return rejected


def embed_files(notebook: bytes, files: Files) -> bytes:
    """Return ``notebook`` with ``files`` stored in its metadata, as base64."""
    document = json.loads(notebook)
    encoded = {name: base64.b64encode(content).decode() for name, content in files.items()}
    document.setdefault("metadata", {})[METADATA_KEY] = encoded
    return json.dumps(document, indent=1).encode()


def extract_files(notebook: bytes) -> tuple[Files, list[str]]:
    """Return the files that `embed_files` stored, and the names of those that are unusable."""
    entries = []
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        if METADATA_KEY.encode() in notebook:
            entries = list(json.loads(notebook)["metadata"][METADATA_KEY].items())
    files: Files = {}
    for name, encoded in entries[:MAX_EMBEDDED_FILES]:
        with suppress(ValueError, TypeError):
            if is_safe_path(name) and name.encode():
                files[name] = base64.b64decode(encoded, validate=True)
    return files, [name for name, _ in entries if name not in files]


def _read_modules(files: Files) -> list[str]:
    return [text.decode(errors="replace") for name, text in files.items() if name.endswith(".py")]


def _rank_candidate(reference: str, name: str) -> tuple[bool, int, str]:
    """Rank the file ``name`` as the target of ``reference``: same path first, then latest copy."""
    numbers = re.findall(r"\d+", "".join(COPY_SUFFIX.findall(PurePosixPath(name).name)))
    return name.endswith(f"/{reference}"), int(numbers[-1]) if numbers else 0, name
