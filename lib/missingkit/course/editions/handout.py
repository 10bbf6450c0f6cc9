"""The students' edition: a project that installs missingkit with no solution or hidden check.

All of its material is under ``originals/``, from which ``lab`` makes the copies that a student
works in. So next week's handout can be unpacked or pulled over this week's, and touches no work.
"""

import json
import zipfile
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from missingkit._utils.atomic_write import replace_atomically
from missingkit._utils.resources import PACKAGE, ROOT
from missingkit.course.editions.copying import Changes, is_unused, update_files
from missingkit.course.editions.schedule import SCHEDULE, build_schedule
from missingkit.course.editions.workspace import ORIGINALS, build_student_config, is_handout
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework import publication
from missingkit.course.homework.student_files import refuse_course_leaks, select_lecture_files
from missingkit.course.io.archives import write_zip
from missingkit.course.io.file_tree import Files, read_directory, read_files
from missingkit.course.messages import format_bullets
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange

INDEX = f"{ORIGINALS}/handout.json"  # the build time, and the digests of the course's files
LIBRARY = f"{ORIGINALS}/lib/missingkit"
LAUNCHERS = {
    "START-HERE.html": "start.html",
    "Start-Windows.bat": "start.bat",
    "Start-macOS.command": "start.sh",
    "Start-Linux.sh": "start.sh",
}

README = """\
# Missing data in regression

Open `START-HERE.html`, or double-click the launcher for your computer: `Start-Windows.bat`,
`Start-macOS.command` or `Start-Linux.sh`. It installs what the course needs, and opens JupyterLab.

From a terminal, run `uv run missingkit lab` here. Without uv, run `pip install -e .` with
Python 3.15 or later, then `missingkit lab`.

Your work goes in `lectures/` and `homework/`. When a new handout comes, choose **Add a handout** on
the course's home page, or unpack or pull it over this directory. Your work is never overwritten.
Leave `originals/` as it is.
"""

GITIGNORE = """\
.ipynb_checkpoints/
__pycache__/
.venv/
uv.lock

# Your own copies, which `missingkit lab` makes
/.missingkit/
/backups/
/homework/
/lectures/
/stan/
/upload/
/welcome.md
"""

PYPROJECT = """\
[project]
name = "missingkit"
version = "{version}"
description = "A Jupyter course on missing data in regression: the students' edition"
requires-python = "{python}"
dependencies = {dependencies}

[project.scripts]
missingkit = "missingkit.course.cli:main"

[build-system]
requires = ["hatchling>=1.33"]
build-backend = "hatchling.build"

[tool.hatch.build.targets.wheel]
only-include = ["originals"]
dev-mode-dirs = ["originals/lib"]

[tool.hatch.build.targets.wheel.sources]
"originals/lib/missingkit" = "missingkit"
"originals/datasets" = "missingkit/bundled/datasets"
"originals/docs" = "missingkit/bundled/docs"
"originals/lectures" = "missingkit/bundled/lectures"
"originals/release" = "missingkit/bundled/release"
"originals/settings" = "missingkit/bundled/settings"
"originals/stan" = "missingkit/bundled/stan"

[tool.hatch.build.targets.wheel.shared-data]
"{web}/labextensions" = "share/jupyter/labextensions"
"{web}/server_config.json" = "etc/jupyter/jupyter_server_config.d/missingkit.json"
"""


def list_released_homework(course: Course) -> list[str]:
    return [name for name in course.list_homeworks() if publication.is_released(course, name)]


def build_handout(
    course: Course, output: Path, report: Callable[[str], None] = lambda line: None
) -> Changes:
    """Write the edition to a directory, or to a ZIP if ``output`` ends in .zip."""
    if output.suffix.lower() == ".zip":
        return _write_zip(output, build_handout_files(course, report))
    if not is_unused(output) and not is_handout(output):
        raise CourseError(
            f"{output} holds files and is not an earlier handout. Give a new or empty directory."
        )
    files = build_handout_files(course, report)
    changes = update_files(output, files, manifest_name="handout", prune=True)
    make_launchers_executable(output)
    # A file that was edited or added there, or that has no record in the manifest, is not pruned.
    leftovers = sorted(read_files(output / ORIGINALS, ORIGINALS).keys() - files.keys())
    for line in format_bullets(f"NOT part of the handout, but still in {output}", leftovers):
        report(line)
    return changes


def build_handout_files(course: Course, report: Callable[[str], None] = lambda line: None) -> Files:
    """Return everything that students get. ``report`` receives the names that are withheld."""
    directory = course.root / "lectures"
    lectures, withheld = select_lecture_files(directory, read_directory(directory))
    searched = {directory: lectures}
    if course.root == ROOT:  # teaching from a clone
        searched |= {path: read_directory(path) for path in (ROOT / "datasets", ROOT / "stan")}
    refuse_course_leaks(course, searched)
    for line in publication.format_withheld(withheld, "lectures"):
        report(line)

    files = read_package_files() | {
        "README.md": README.encode(),
        ".gitignore": GITIGNORE.encode(),
        "nbgrader_config.py": build_student_config(find_shared_exchange(course.root)).encode(),
    }
    files |= {f"{ORIGINALS}/lectures/{name}": content for name, content in lectures.items()}
    for homework in list_released_homework(course):
        for name, content in publication.read_published_files(course, homework, report).items():
            files[f"{ORIGINALS}/release/{homework}/{name}"] = content
    files[f"{ORIGINALS}/{SCHEDULE}"] = json.dumps(build_schedule(course), indent=1).encode()
    digests = {name: sha256(files[name]).hexdigest() for name in files if not is_library(name)}
    index = {"time": datetime.now(UTC).isoformat(), "digests": digests}
    return files | _read_launchers() | {INDEX: json.dumps(index, indent=1).encode()}


def is_library(name: str) -> bool:
    return name.startswith(f"{LIBRARY}/")


def make_launchers_executable(directory: Path) -> None:
    for name, source in LAUNCHERS.items():
        if source == "start.sh" and (directory / name).is_file():
            (directory / name).chmod(0o755)


def _read_launchers() -> Files:
    """Return the launchers, each with its shell's line endings, whatever git checked out."""
    files = {}
    for name, source in LAUNCHERS.items():
        text = (Path(__file__).with_name("launchers") / source).read_text("utf-8")
        files[name] = text.replace("\n", "\r\n" if name.endswith(".bat") else "\n").encode()
    return files


def read_package_files() -> Files:
    """Return the installable package, without the bundled lectures and assignments."""
    files = {"pyproject.toml": _build_pyproject().encode()}
    files |= read_files(PACKAGE, LIBRARY, without=("bundled",))
    for name in ("datasets", "stan", "docs/student.md"):
        files |= read_files(ROOT / name, f"{ORIGINALS}/{name}")
    return files


def _build_pyproject() -> str:
    package = metadata.distribution("missingkit")
    dependencies = [line for line in package.requires or [] if "extra ==" not in line]
    return PYPROJECT.format(
        version=package.version,
        web=f"{LIBRARY}/course/web/student",
        python=package.metadata["Requires-Python"],
        dependencies=json.dumps(dependencies, indent=4),
    )


def _write_zip(output: Path, files: Files) -> Changes:
    is_handout_zip = zipfile.is_zipfile(output) and zipfile.Path(output, f"{LIBRARY}/").exists()
    if output.exists() and not is_handout_zip:
        raise CourseError(f"{output} exists and is not an earlier handout. Give another name.")
    with replace_atomically(output) as temporary_path:
        write_zip(temporary_path, files)
    return Changes(added=list(files))
