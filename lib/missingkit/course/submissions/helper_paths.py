"""Choose the path in submitted/ of each file that accompanies a student's notebook."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import PurePosixPath

from missingkit.course.io.downloads import TIMESTAMP_FILE, is_notebook
from missingkit.course.nbgrader_adapter.exchange import SECRET_FILE
from missingkit.course.submissions import helper_files
from missingkit.course.submissions.attempts import PathSet, sanitize_path
from missingkit.course.submissions.helper_files import find_references, normalize_name
from missingkit.course.submissions.reading import read_cells_or_empty

DOCUMENT = re.compile(
    r"\.(pdf|docx?|odt|rtf|pages|tex|md|txt|html|png|jpe?g|gif|svg|heic|zip)$", re.IGNORECASE
)


@dataclass
class HelperPaths:
    """``sources`` maps each path in submitted/ to the name under which the file arrived."""

    sources: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)


def resolve_helper_paths(
    files: Mapping[str, bytes],
    notebooks: Mapping[str, str],
    released_paths: Collection[str],
    in_order: bool,
) -> HelperPaths:
    """Give every file but the graded notebooks the path by which the student's code refers to it.

    ``notebooks`` maps released names to the graded files. With ``in_order``, later files are
    newer, and the platform may have renamed them.
    """
    directory = posixpath.dirname(next(iter(notebooks.values())))
    helpers = [name for name in files if name not in notebooks.values()]
    code = [_read_notebook_code(files[name]) for name in notebooks.values()]
    code += [files[name].decode(errors="replace") for name in helpers if name.endswith(".py")]
    references = {*released_paths, *(p for p in find_references(code) if PurePosixPath(p).suffix)}

    result = HelperPaths()
    occupied = PathSet([TIMESTAMP_FILE, SECRET_FILE, *notebooks])

    def add_path(path: str, name: str) -> bool:
        if occupied.find_conflict(path) and not path == name == SECRET_FILE:
            return False
        occupied.add(path)
        result.sources[path] = name
        return True

    paths = {name: name.removeprefix(f"{directory}/") for name in helpers}
    by_proximity = sorted(helpers, key=lambda name: paths[name] == name)
    candidates = helper_files.index_by_original_name(by_proximity, references)

    submitted_paths = set(paths.values())
    packages = {f"{posixpath.dirname(path)}.py" for path in submitted_paths} - submitted_paths
    for path in sorted(references - packages, key=lambda each: (each not in submitted_paths, each)):
        matches = candidates.get(normalize_name(path), [])
        if not matches:
            continue
        exact = [name for name in matches if paths[name] == path]
        name = matches[-1] if in_order else (exact or matches)[0]
        if path.startswith(("../", "/", "~")) or re.match(r"[A-Za-z]:[/\\]", path):
            result.flags.append(
                f"The code refers to {path}, which is outside the notebook's directory and "
                f"cannot be read during grading. The file was submitted as {name}."
            )
        elif sanitize_path(path) == path and add_path(path, name):
            others = [other for other in matches if files[other] != files[name]]
            if others and (in_order or not exact):
                result.flags.append(f"{name} was used as {path}, and not {', '.join(others)}.")

    referenced = set(result.sources.values())
    for name in filterfalse(is_notebook, by_proximity):  # an unused notebook stays in collected/
        path, original = paths[name], helper_files.remove_copy_suffix(posixpath.basename(name))
        is_stored = result.sources.get(path) == name or add_path(path, name)
        if name in referenced or name == SECRET_FILE:
            continue
        if not is_stored:
            result.flags.append(f"{name} was left out: another file has the path {path}.")
        elif DOCUMENT.search(name):
            result.flags.append(f"{path} was also submitted, and may contain answers.")
        elif in_order and candidates.get(normalize_name(original)) == [name]:
            add_path(original, name)  # the code may compute the name
    return result


def _read_notebook_code(content: bytes) -> str:
    return "\n".join(c.source for c in read_cells_or_empty(content) if c.cell_type == "code")
