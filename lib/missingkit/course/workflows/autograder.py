"""Build a Gradescope autograder, and run it on one submission."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w
from packaging.requirements import Requirement

from missingkit.course.editions.handout import read_package_files
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.loading import load_homework
from missingkit.course.io.archives import write_zip
from missingkit.course.io.downloads import is_notebook
from missingkit.course.io.file_tree import read_files, write_files
from missingkit.course.io.text import remove_surrogates
from missingkit.course.sandbox import Limits
from missingkit.course.settings import FILE_NAME, load_settings
from missingkit.course.submissions.notebook_selection import select_notebook
from missingkit.course.submissions.reading import Submission, read_submission
from missingkit.course.workflows.grade import grade_submission, verify_solution

SCRIPTS = Path(__file__).with_name("gradescope")
# Gradescope's default container has 768 MB, and half a processor for 10 minutes: 300 s of CPU.
# The grader, the warm parent and the solution's run need the remainder.
GRADESCOPE_LIMITS = Limits(seconds=20, memory_mb=300, total_seconds=150)
GRADESCOPE_PLATFORM = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "os_name": "posix",
    "platform_machine": "x86_64",
}


def build_autograder(course: Course, homework: str, output: str | Path) -> Path:
    """Write the autograder ZIP, which contains the solutions and checks, to ``output``."""
    loaded = load_homework(course.require_homework(homework))
    if len(loaded.notebooks) > 1:
        raise CourseError(f"{homework} has several notebooks. An autograder grades just one.")
    if all(part.manual for part in loaded.graded_cells):
        raise CourseError(f"{homework} is entirely graded manually, so it needs no autograder.")
    limits = _select_limits(course)
    verify_solution(loaded, limits)
    # Only what grading needs: the rest of course.toml names students.
    course_settings = load_settings(course)
    scoring = course_settings.get_homework(homework).model_dump(include={"drop", "full_credit"})
    settings = {
        "unconfined": course_settings.unconfined,
        "limits": asdict(limits),
        "homework": {homework: scoring},
    }

    # Reading as text converts any CRLF line endings from git to LF.
    files = {path.name: path.read_text("utf-8").encode() for path in SCRIPTS.iterdir()}
    files["python-version"] = "{}.{}\n".format(*sys.version_info).encode()
    files["constraints.txt"] = _format_constraints().encode()
    files[f"course/{FILE_NAME}"] = tomli_w.dumps(settings).encode()
    files |= read_files(course.get_source_directory(homework), f"course/assignments/{homework}")
    files |= read_files(course.root / "nbgrader_config.py", "course/nbgrader_config.py")
    files |= {f"package/{name}": content for name, content in read_package_files().items()}
    write_zip(Path(output), files)
    return Path(output)


def _format_constraints() -> str:
    """Pin each dependency to its installed version, where Gradescope's Linux accepts that."""
    pins = ""
    for requirement in map(Requirement, metadata.requires("missingkit") or []):
        if requirement.marker and not requirement.marker.evaluate(GRADESCOPE_PLATFORM):
            continue
        with suppress(metadata.PackageNotFoundError):  # only needed on Linux
            version = metadata.version(requirement.name)
            if requirement.specifier.contains(version, prereleases=True):
                pins += f"{requirement.name}=={version}\n"
    return pins


def _select_limits(course: Course) -> Limits:
    """Return `GRADESCOPE_LIMITS`, except for each limit that the instructor has changed."""
    limits, defaults = asdict(load_settings(course).limits), asdict(Limits())
    return replace(GRADESCOPE_LIMITS, **{k: v for k, v in limits.items() if v != defaults[k]})


def run_autograder(root: Path) -> None:
    """Grade ``root``/submission, and write ``root``/results/results.json."""
    course = Course(root / "source" / "course")
    (homework,) = course.list_homeworks()
    separate_user = sys.platform == "linux" and os.geteuid() == 0
    if separate_user:
        _restrict_to_owner(root)
    submission = read_submission(root / "submission", _read_student_id(root))
    if any(map(is_notebook, submission.files)):
        results = _grade_upload(course, homework, submission, separate_user)
    else:
        lines = [f"No notebook was found. Upload your {homework}.ipynb.", *submission.flags]
        results = {"score": 0, "output": "\n".join(lines)}
    # Hints can quote a student's code, so nothing is rendered as HTML.
    results |= {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
    write_files(root / "results", {"results.json": json.dumps(results, indent=1).encode()})


def _restrict_to_owner(root: Path) -> None:
    """Deny other users everything under ``root`` except the installed Python and packages."""
    for path in root.iterdir():
        if path.name not in ("venv", "python"):
            path.chmod(path.stat().st_mode & 0o700)
    root.chmod(root.stat().st_mode & 0o755)


def _read_student_id(root: Path) -> str:
    """Return the submitter's email address, which seeds the checks' inputs."""
    users = json.loads((root / "submission_metadata.json").read_bytes()).get("users", [])
    return min((user.get("email", "") for user in users), default="") or "student"


def _grade_upload(
    course: Course, homework: str, submission: Submission, separate_user: bool
) -> dict[str, Any]:
    # A separate user cannot read the checks, with or without Landlock.
    confined = None if separate_user or load_settings(course).unconfined else True
    result = grade_submission(course, homework, submission, confined, separate_user)
    for flag in result.flags:
        print(flag)  # Gradescope shows this only to staff

    names = ", ".join(map(remove_surrogates, list(submission.files)[:10]))
    output = f"Received {names}. Scores and hints appear when they are published."
    notebooks = load_homework(course.get_source_directory(homework)).notebooks
    if not select_notebook(notebooks, name := min(notebooks), submission.files).path:
        output += f"\nIt does not look like {name}.ipynb. Check that you uploaded the right file."
    # Scores shown immediately would let a student try each option of a choice in turn.
    tests = [
        {
            "name": question.title,
            "score": question.score,
            "max_score": question.max_score,
            "output": "\n".join(question.hints),
            "visibility": "after_published",
        }
        for question in result.questions
        if not question.manual
    ]
    return {"output": output, "stdout_visibility": "hidden", "tests": tests}


if __name__ == "__main__":
    try:
        run_autograder(Path(sys.argv[1]))
    except CourseError as error:
        sys.exit(str(error))  # with no results, Gradescope reports a failure and not a zero
