"""The instructor's edition: the whole course, solutions included."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from missingkit._utils.resources import ROOT
from missingkit.course.editions.copying import is_unused
from missingkit.course.editions.records import write_json
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import Files, read_files, write_files
from missingkit.course.io.gitignore import update_gitignore

CONTENTS = ("lectures", "assignments", "stan", "docs", "nbgrader_config.py", "course.toml")
MANIFEST_PATH = ".missingkit/course.json"  # the digests of the files that were last supplied
NBGRADER_KEYS = ("grade_id", "grade", "solution", "locked", "task", "points")


def init_course(directory: Path) -> Course:
    """Copy the course into a new or empty directory."""
    files = read_course_files()
    if not is_unused(directory):
        raise CourseError(f"{directory} already holds files. Give a new or empty directory.")
    write_files(directory, files)
    write_json(directory / MANIFEST_PATH, compute_file_digests(files))
    update_gitignore(directory)
    return Course(directory.resolve())


def read_course_files() -> Files:
    """Return the installed release's lectures, homework, manual and settings."""
    if not (ROOT / "assignments").is_dir():
        raise CourseError(
            "This is the students' edition, which has no solutions to make a course from. "
            "`missingkit lab` opens the lectures and your homework."
        )
    # _build is the built manual.
    return {**read_files(ROOT / name, name, without=("_build",)) for name in CONTENTS}


def compute_file_digests(files: Files) -> dict[str, str]:
    """Return ``SOURCE-CONTENT``, a pair of digests, for each file. This is a stored format.

    SOURCE ignores line endings, and whatever running and saving changes in a notebook.
    """
    digests = {}
    for name, content in files.items():
        source = content.replace(b"\r\n", b"\n")
        if name.endswith(".ipynb"):
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # it is damaged
                cells = list(map(_select_authored_fields, json.loads(content)["cells"]))
                source = json.dumps(cells, sort_keys=True).encode()
        digests[name] = "-".join(sha256(each).hexdigest()[:16] for each in (source, content))
    return digests


def _select_authored_fields(cell: dict[str, Any]) -> list[Any]:
    metadata = cell["metadata"]
    labels = {key: metadata.get("nbgrader", {}).get(key) or None for key in NBGRADER_KEYS}
    slide_type = metadata.get("slideshow", {}).get("slide_type")
    optional = slide_type, metadata.get("tags"), cell.get("attachments")
    return [cell["cell_type"], "".join(cell["source"]), labels, *(v or None for v in optional)]
