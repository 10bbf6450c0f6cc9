"""Runs every step of one homework for a small synthetic class."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from missingkit._utils.resources import ROOT
from missingkit.course.editions.instructor import init_course
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.marks import Result, read_marks
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.pages.report import write_report
from missingkit.course.sandbox import confinement_status
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.export import export_scores
from missingkit.course.workflows.grade import grade_homework
from missingkit.course.workflows.release import release_homework
from missingkit.course.workflows.synthetic import (
    assign_manual_scores,
    build_answered_notebook,
    load_typical_mistakes,
)

# Which of the homework's typical mistakes each student makes. The first is the most common.
MISTAKE_INDICES = {
    "sample1": [0],
    "sample2": [],
    "sample3": [0, 1],
    "sample4": [2],
    "sample5": [0, 3],
    "sample6": [1, 2, 4],
}
BLANK, DAMAGED = "sample7", "sample8"
MANUALLY_GRADED = ("sample1", "sample2", "sample3", "sample4")  # the rest are left for the user


@dataclass(frozen=True)
class DemoResult:
    results: list[Result]
    feedback: list[Path]
    report: Path
    score_file: Path


def run_demo(directory: Path, homework: str, echo: Callable[[str], None]) -> DemoResult:
    """Create and grade a course in ``directory``. ``echo`` receives each equivalent command."""
    if (ROOT / "assignments").is_dir():
        Course(ROOT).require_homework(homework)  # reject an unknown name before anything is written
    course = init_course(directory)
    echo(f"Made a course in {directory}, and ran these in it for a synthetic class:")

    echo(f"  missingkit release {homework}")
    release_homework(course, homework)

    echo(f"  missingkit collect {homework} SUBMISSIONS")
    with TemporaryDirectory() as submissions:
        write_files(Path(submissions), _build_submissions(course, homework))
        collect_submissions(course, homework, Path(submissions))

    echo(f"  missingkit grade {homework}")
    # The submissions contain only the course's code, so they are safe to run unconfined.
    run = grade_homework(course, homework, unconfined=not confinement_status().available)
    if run.failed:
        raise CourseError(f"Grading failed: {run.failed}. `missingkit doctor` may say why.")
    assign_manual_scores(course, homework, MANUALLY_GRADED)

    echo(f"  missingkit feedback {homework}")
    feedback = write_feedback(course, homework)
    echo(f"  missingkit report {homework}")
    report = write_report(course, homework)
    score_file = report.with_suffix(".csv")
    echo(f"  missingkit export {homework} --output {score_file.parent.name}/{score_file.name}")
    export_scores(course, homework, score_file)
    return DemoResult(
        read_marks(course, homework), list(feedback.pages.values()), report, score_file
    )


def _build_submissions(course: Course, homework: str) -> Files:
    mistakes = dict(enumerate(load_typical_mistakes(course, homework)))
    notebooks = {
        student: build_answered_notebook(
            course, homework, [mistakes[n] for n in indices if n in mistakes]
        )
        for student, indices in MISTAKE_INDICES.items()
    }
    notebooks[BLANK] = (course.get_release_directory(homework) / f"{homework}.ipynb").read_bytes()
    notebooks[DAMAGED] = notebooks[BLANK][:500]  # a truncated upload
    return {f"{student}/{homework}.ipynb": content for student, content in notebooks.items()}
