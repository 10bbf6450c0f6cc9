"""Selects the files of a directory that students receive: those that are declared or used."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from missingkit.course.errors import CourseError
from missingkit.course.homework.code_paths import UNKNOWN, find_code_paths
from missingkit.course.homework.references import (
    Document,
    Evidence,
    find_references,
    match_pattern,
    normalize_path,
)

DECLARATION_FILE = "release.toml"
ANSWER_KEY_WORDS = re.compile(
    r"(?<!re)(?<!dis)(solution|soln|solved)|rubric|mark.?scheme|answer.?key"
    r"|(?<![a-z])(hidden|secret|instructor|expected)(?![a-z])"
)
# These occur in the names of datasets too, such as survey_answers.csv or private_schools.csv.
AMBIGUOUS_WORDS = re.compile(r"(?<![a-z])(answers?|sols?|keys?|checks|private|grades)(?![a-z])")
DOCUMENT_SUFFIXES = {".html", ".htm", ".pdf", ".md", ".py", ".tex", ".txt", ".docx", ".ipynb"}


@dataclass(frozen=True)
class Declaration:
    """The lists in a directory's release.toml. Each item is a path or a glob pattern."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    allow_solution_text: tuple[str, ...] = ()


@dataclass
class Selection:
    released: set[str] = field(default_factory=set)
    withheld: dict[str, str] = field(default_factory=dict)  # each name, with the reason
    grading_only: set[str] = field(default_factory=set)  # withheld, but read during grading


def read_declaration(directory: Path) -> Declaration:
    path, keys = directory / DECLARATION_FILE, [key.name for key in fields(Declaration)]
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise CourseError(f"{path} is not valid TOML: {error}") from error
    for key, value in table.items():
        if key not in keys:
            raise CourseError(f"{path} has the unknown key {key!r}. Use {', '.join(keys)}.")
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise CourseError(f'In {path}, {key} must be a list such as ["data/*.csv"]: {value!r}')
    return Declaration(**{key: tuple(value) for key, value in table.items()})


def match_declared(patterns: Iterable[str], names: Iterable[str]) -> set[str]:
    """Return the ``names`` that match a pattern, or that lie in a directory that does."""
    originals = {normalize_path(name): name for name in names}
    paths = [PurePosixPath(normalize_path(p).replace("\\", "/")).as_posix() for p in patterns]
    globs = [pattern for path in paths for pattern in (path, f"{path}/**")]
    return {originals[name] for pattern in globs for name in match_pattern(pattern, originals)}


def select_files(
    files: Mapping[str, bytes],
    declaration: Declaration,
    public: list[Document],
    solution: Iterable[Document] = (),
    checks: Iterable[Document] = (),
    notebook_names: Collection[str] = (),
) -> Selection:
    """Select among ``files`` by following references from the documents that students see.

    ``public`` has the released notebooks, ``solution`` the solved ones without hidden tests, and
    ``checks`` the hidden tests and checks. ``notebook_names`` identifies the notebooks' exports.
    """
    files = {name: content for name, content in files.items() if name != DECLARATION_FILE}
    if not files:
        return Selection()
    solution = list(solution)
    by_solution, by_checks = (_follow_references(files, list(d)) for d in (solution, checks))
    written = [find_code_paths(document.code).written for document in (*public, *solution)]
    outputs = {PurePosixPath(path).as_posix() for paths in written for path in paths}
    excluded = match_declared(declaration.exclude, files)

    def get_withholding_reason(name: str, evidence: Evidence) -> str:
        """Return why a file that a released document refers to is withheld, or ""."""
        if name in excluded:
            return f"excluded in {DECLARATION_FILE}"
        if name in outputs:
            return "the notebook writes it"
        if evidence == Evidence.EXACT:
            return ""
        solution_opens = by_solution.get(name) == Evidence.EXACT
        if not solution_opens and _is_answer_key_name(name, notebook_names):
            is_data = any(_is_named_by_pattern(document, name) for document in public)
            return "" if is_data else "its name suggests an answer key"
        if evidence == Evidence.UNSPECIFIC and not solution_opens:
            return "the hidden checks read it" * (by_checks.get(name) == Evidence.EXACT)
        return ""

    selection = Selection(match_declared(declaration.include, files) - excluded)
    pending = [*public, *(Document.from_file(name, files[name]) for name in selection.released)]
    while pending:
        for name, evidence in find_references(pending.pop(), files).items():
            if name in selection.released:
                continue
            if reason := get_withholding_reason(name, evidence):
                selection.withheld[name] = reason
            else:
                selection.released.add(name)
                selection.withheld.pop(name, None)
                pending.append(Document.from_file(name, files[name]))

    for name in files.keys() - selection.released:
        is_input = name not in outputs and name in by_solution | by_checks
        is_named = Evidence.EXACT in (by_solution.get(name), by_checks.get(name))
        if is_input and (is_named or not _is_answer_key_name(name, notebook_names)):
            selection.grading_only.add(name)
        reader = "the solution" if name in by_solution else "the hidden checks"
        reason = f"used only by {reader}" if is_input else "not used"
        selection.withheld.setdefault(name, reason)
    return selection


def _follow_references(
    files: Mapping[str, bytes], documents: list[Document]
) -> dict[str, Evidence]:
    """Return every file that ``documents`` refer to, directly or through an imported module."""
    references: dict[str, Evidence] = {}
    while documents:
        for name, evidence in find_references(documents.pop(), files).items():
            if evidence == Evidence.EXACT and references.get(name) != evidence:
                documents.append(Document.from_file(name, files[name]))
            references[name] = max(evidence, references.get(name, evidence))
    return references


def _is_answer_key_name(name: str, notebook_names: Collection[str]) -> bool:
    path = PurePosixPath(name.lower())
    stems = [part.partition(".")[0] for part in path.parts]
    if ANSWER_KEY_WORDS.search(str(path)):
        return True
    notebooks = [notebook.lower() for notebook in notebook_names]
    if path.suffix in DOCUMENT_SUFFIXES:
        return stems[-1] in notebooks or AMBIGUOUS_WORDS.search(str(path)) is not None
    stems += [stems[-1].removeprefix(notebook) for notebook in notebooks]
    return any(AMBIGUOUS_WORDS.fullmatch(stem.strip("_- 0123456789")) for stem in stems)


def _is_named_by_pattern(document: Document, name: str) -> bool:
    """Return whether code spells out the suspicious word, as in f"answers_{year}.csv"."""
    regexes = ANSWER_KEY_WORDS, AMBIGUOUS_WORDS
    words = [m[0] for regex in regexes for m in regex.finditer(name.lower())]
    paths = (path.lower().replace(UNKNOWN, "*") for path in find_code_paths(document.code).read)
    return bool(words) and any(
        all(word in path for word in words) and fnmatch(name.lower(), f"*{path}") and "." in path
        for path in paths
    )
