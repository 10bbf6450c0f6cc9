"""Times the weekly commands beside those of a baseline `missingkit` executable.

    python -m tests.benchmarks.commands BASELINE [--students 40 200] [--repeats 5]

Each version releases, collects and grades the same Canvas download, in its own copy of a course
that the baseline created. Every submission differs. The versions then alternate, and each time is
the median of a whole command, start-up included. The exported scores and the released files of
the two versions must be identical.
"""

import argparse
import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nbformat

from missingkit.course.folder import Course
from missingkit.course.io.file_tree import read_directory
from missingkit.course.workflows.synthetic import assign_manual_scores
from tests.benchmarks.measurement import measure_command
from tests.benchmarks.term import DEADLINE, SETTINGS, build_notebooks
from tests.support import platform_files as samples

HOMEWORK = "hw3"


def create_graded_courses(programs, directory, student_count):
    """Return a graded course for each of ``programs``, the first of which creates them."""
    courses = [Course(directory / name) for name in ("baseline", "current")]
    measure_command(programs[0], "init", courses[0].root)
    (courses[0].root / "course.toml").write_text(SETTINGS + DEADLINE.format(HOMEWORK), "utf-8")
    shutil.copytree(courses[0].root, courses[1].root)
    for program, course in zip(programs, courses, strict=True):
        measure_command(program, "release", HOMEWORK, cwd=course.root)

    people = samples.make_class(student_count)
    notebooks, _ = build_notebooks(courses[0], HOMEWORK, people)
    download = samples.write_download("canvas", directory / "in.zip", notebooks, HOMEWORK)
    sheet = samples.write_gradebook("canvas", directory / "sheet.csv", people, homework=HOMEWORK)
    for program, course in zip(programs, courses, strict=True):
        measure_command(program, "roster", sheet, cwd=course.root)
        measure_command(program, "collect", HOMEWORK, download, "--sheet", sheet, cwd=course.root)
        measure_command(program, "grade", HOMEWORK, cwd=course.root)
    return courses


def change_manual_scores(course, repeat):
    """Change the gradebook, as a grader does between commands, and delete the earlier pages."""
    students = course.list_students(HOMEWORK)
    assign_manual_scores(course, HOMEWORK, students, repeat % 2, f"Comment {repeat}.")
    for name in ("feedback", "reports"):
        shutil.rmtree(course.root / name, ignore_errors=True)


def change_homework(course, repeat):
    path = course.get_source_directory(HOMEWORK) / f"{HOMEWORK}.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells[0].source += f"\n\nRevision {repeat}."
    nbformat.write(notebook, path)


def delete_cache(course, repeat):
    shutil.rmtree(course.root / ".missingkit" / "cache", ignore_errors=True)


EXPORT = ["export", HOMEWORK, "--output", "scores.csv"]
EXPORT_SHEET = ["export", HOMEWORK, "--sheet", "../sheet.csv", "--output", "upload.csv"]
CASES = {  # the arguments, and the untimed step before each run
    "`export`": (EXPORT, change_manual_scores),
    "`export --sheet`": (EXPORT_SHEET, None),
    "`report`": (["report", HOMEWORK], change_manual_scores),
    "`feedback`, every page new": (["feedback", HOMEWORK], change_manual_scores),
    "`feedback`, nothing changed": (["feedback", HOMEWORK], None),
    "`grade`, nothing changed": (["grade", HOMEWORK], None),
    "`release`, nothing changed": (["release", HOMEWORK], None),
    "`export`, first command after an upgrade": (EXPORT, delete_cache),
    "`release`, homework changed": (["release", HOMEWORK], change_homework),
}


def read_outputs(course):
    scores = [(course.root / name).read_bytes() for name in ("scores.csv", "upload.csv")]
    return scores, read_directory(course.get_release_directory(HOMEWORK))


def compare_versions(programs, courses, repeat_count):
    print("| Command | Baseline | Current | Ratio | Baseline CPU | Current CPU | CPU ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for title, (arguments, prepare) in CASES.items():
        runs = {course: [] for course in courses}
        for repeat in range(repeat_count):
            for program, course in zip(programs, courses, strict=True):
                if prepare:
                    prepare(course, repeat)
                run = measure_command(program, *arguments, cwd=course.root, sample_memory=False)
                runs[course].append(run)
        cells = [title]
        for clock in ("wall_seconds", "cpu_seconds"):
            old, new = (median(getattr(run, clock) for run in each) for each in runs.values())
            cells += [f"{old:.2f} s", f"{new:.2f} s", f"{old / new:.1f}x"]
        print(f"| {' | '.join(cells)} |", flush=True)
    assert read_outputs(courses[0]) == read_outputs(courses[1]), "The versions' outputs differ."


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("baseline", type=Path, help="the baseline's missingkit executable")
    parser.add_argument("--students", type=int, nargs="+", default=[40, 200])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    programs = [options.baseline.absolute(), Path(sys.executable).with_name("missingkit")]
    with TemporaryDirectory() as scratch:
        for student_count in options.students:
            directory = Path(scratch, str(student_count)).resolve()
            courses = create_graded_courses(programs, directory, student_count)
            print(f"\n{student_count} students, {HOMEWORK}\n")
            compare_versions(programs, courses, options.repeats)


if __name__ == "__main__":
    main()
