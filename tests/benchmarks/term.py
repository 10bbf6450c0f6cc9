"""Measures each command over a whole term for a synthetic class, from an installed wheel.

    python -m tests.benchmarks.term [--students 200] [--large 400] [--homework hw3 ...]

It follows docs/instructor.md: a platform's ZIP and gradebook file go in, two assistants grade the
written answers, and scores and feedback come out. Then it runs one homework for a larger class.
Every submission differs. Each cell has the wall time, start-up included, and the peak memory of
the command with its kernels. `lab` and the served `review` page run until stopped, and are omitted.
"""

import argparse
import csv
import json
import os
import random
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from missingkit._utils.resources import ROOT
from missingkit.course.folder import Course
from missingkit.course.workflows.synthetic import build_answered_notebook, load_typical_mistakes
from tests.benchmarks.measurement import measure_command
from tests.support import platform_files as samples
from tests.support.review import read_page_data

ABSENCE_PROBABILITY = 0.03  # that a student submits nothing
MISTAKE_PROBABILITY = 0.15  # of each typical mistake

SETTINGS = 'timezone = "America/New_York"\n[late]\npercent_per_day = 10\n'
DEADLINE = '[homework.{}]\ndue = "2027-02-01 23:59"\n'


def install_wheel(directory):
    """Build the wheel and install it in a new environment. Return its `missingkit`."""
    uv, environment = shutil.which("uv"), directory / "env"
    measure_command(uv, "build", "--wheel", "--out-dir", directory, ROOT)
    measure_command(uv, "venv", "--python", sys.executable, environment)
    [wheel] = directory.glob("*.whl")
    measure_command(uv, "pip", "install", "--compile-bytecode", "-p", environment, wheel)
    return environment / ("Scripts" if os.name == "nt" else "bin") / "missingkit"


def build_notebooks(course, homework, people):
    """Return each person's notebook and mistakes. No two people have an identical answer."""
    rng, typical = random.Random(homework), load_typical_mistakes(course, homework)
    notebooks, mistakes = {}, {}
    for person in people:
        mistakes[person] = [mistake for mistake in typical if rng.random() < MISTAKE_PROBABILITY]
        notebook = json.loads(build_answered_notebook(course, homework, mistakes[person]))
        for cell in notebook["cells"]:
            if cell["metadata"].get("nbgrader", {}).get("solution"):
                prefix = "# " if cell["cell_type"] == "code" else ""
                cell["source"].append(f"\n\n{prefix}Version {rng.random()}.")
        notebooks[person] = json.dumps(notebook, indent=1).encode()
    return notebooks, mistakes


def write_returned_file(page):
    """Write the file of an assistant who gives full points to each answer on ``page``."""
    data = read_page_data(page)
    edits = [
        {
            "kind": "answer",
            "session": data["session"],
            "grader": data["grader"],
            "timestamp": "2027-02-03T12:00:00Z",
            "question": question["key"],
            "max_score": question["max_score"],
            "target": answer["id"],
            "digest": answer["digest"],
            "before": data["state"]["assessments"][answer["id"]],
            "after": {"status": "graded", "override": question["max_score"], "comment": "Clear."},
        }
        for question in data["questions"]
        for answer in question["answers"]
    ]
    content = {"format": "missingkit-review-1", "homework": data["homework"], "edits": edits}
    page.with_suffix(".json").write_text(json.dumps(content), "utf-8")
    return page.with_suffix(".json")


class Term:
    """One course and its class. ``measurements`` are keyed by table row and then by column."""

    def __init__(self, missingkit, directory, student_count, platform):
        self.missingkit, self.directory, self.platform = missingkit, directory, platform
        self.course, self.people = Course(directory / "course"), samples.make_class(student_count)
        self.measurements, self.column = defaultdict(dict), "once"
        self.course.root.mkdir(parents=True)

    def time_command(self, command, *arguments, row=None):
        run = measure_command(self.missingkit, command, *arguments, cwd=self.course.root)
        self.measurements[row or command][self.column] = run
        usage = f"{format_measurement(run)}, {run.cpu_seconds:.1f} s of CPU"
        print(f"$ {command} {' '.join(map(str, arguments))}  [{usage}]", file=sys.stderr)
        print(run.output.rpartition("\r")[2], file=sys.stderr)  # without the progress bar

    def run_term(self, homeworks, with_occasional_commands):
        self.time_command("init", ".")
        settings = SETTINGS + "".join(map(DEADLINE.format, homeworks))
        (self.course.root / "course.toml").write_text(settings, "utf-8")
        self.time_command("roster", self.write_sheet(homeworks[0]))
        for homework in homeworks:
            self.column = homework
            if with_occasional_commands:
                self.time_command("validate", homework)
            self.run_week(homework)
        self.column = "once"
        self.time_command("export", "--all", "--output", "../term.csv", row="export --all")
        self.time_command("restore")
        if with_occasional_commands:
            self.run_occasional_commands(homeworks[0])

    def run_occasional_commands(self, homework):
        """Run the commands whose work does not depend on the size of the class."""
        notebook = self.directory / "student" / "homework" / homework / f"{homework}.ipynb"
        shutil.copytree(self.course.get_release_directory(homework), notebook.parent)
        notebook.write_bytes(build_answered_notebook(self.course, homework))
        self.time_command("check", notebook)
        self.time_command("submit", notebook)
        self.time_command("gradescope", homework, "--output", "../autograder.zip")
        self.time_command("upgrade")
        self.time_command("new", "extra")
        self.time_command("doctor")
        self.time_command("site")
        self.time_command("demo", "../trial")
        # Last, because it configures an exchange that does not exist, which `doctor` reports.
        self.time_command("hub", "../hub", "--instructor", "instructor")

    def write_sheet(self, homework):
        path = self.directory / f"{homework}-gradebook.csv"
        return samples.write_gradebook(
            self.platform, path, self.people, homework=homework, points=100
        )

    def run_week(self, homework):
        self.time_command("release", homework)
        self.time_command("handout", "../students.zip")

        rng = random.Random(f"absences from {homework}")
        submitters = [person for person in self.people if rng.random() >= ABSENCE_PROBABILITY]
        notebooks, mistakes = build_notebooks(self.course, homework, submitters)
        download = samples.write_download(
            self.platform, self.directory / "in.zip", notebooks, homework
        )
        sheet = self.write_sheet(homework)

        self.time_command("collect", homework, download, "--sheet", sheet)
        self.time_command("grade", homework)
        self.time_command("grade", homework, row="grade, with nothing changed")
        self.time_command("similarity", homework)
        pages = self.directory / f"{homework}-review"
        self.time_command(
            "review", homework, "--export", pages, "--graders", "ann,bo", row="review --export"
        )
        imports = [f"--import={write_returned_file(page)}" for page in sorted(pages.glob("*.html"))]
        self.time_command("review", homework, *imports, row="review --import")
        self.time_command("report", homework)
        self.time_command("feedback", homework)
        self.time_command("export", homework, "--output", f"../{homework}.csv")
        upload = f"../{homework}-upload.csv"
        self.time_command(
            "export", homework, "--sheet", sheet, "--output", upload, row="export --sheet"
        )
        self.time_command("release", homework, row="release, after grading")
        self.verify_export(homework, mistakes)
        student = self.course.list_students(homework)[0]
        self.time_command("adjust", homework, "--student", student, "--score=1", "--reason=Sample.")
        self.time_command("feedback", homework, "--changed", row="feedback --changed")

    def verify_export(self, homework, mistakes):
        """Check that each submission has a final score, which is full only if it has no mistake."""
        with (self.directory / f"{homework}.csv").open(encoding="utf-8-sig") as file:
            rows = {row["student_id"]: row for row in csv.DictReader(file)}
        for person in self.people:
            row = rows.get(person.username) or rows[person.email]
            assert row["status"] == ("graded" if person in mistakes else "missing"), row
            if person in mistakes:
                assert (row["score"] == row["max_score"]) == (not mistakes[person]), row


def format_measurement(run):
    return f"{run.wall_seconds:.1f} s, {run.peak_megabytes:.0f} MB"


def print_table(title, measurements):
    columns = list(dict.fromkeys(column for row in measurements.values() for column in row))
    print(f"\n{title}\n")
    print(f"| Command | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for command, row in measurements.items():
        cells = (format_measurement(row[column]) if column in row else "" for column in columns)
        print(f"| `{command}` | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--large", type=int, default=400, help="the larger class; 0 for none")
    parser.add_argument("--homework", nargs="+", default=Course(ROOT).list_homeworks())
    parser.add_argument("--platform", choices=samples.SHEET_PLATFORMS, default="canvas")
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        missingkit = install_wheel(Path(scratch))
        classes = [(options.students, options.homework, True), (options.large, ["hw3"], False)]
        for index, (student_count, homeworks, with_occasional_commands) in enumerate(classes):
            if student_count:
                term = Term(missingkit, Path(scratch, str(index)), student_count, options.platform)
                title = f"{student_count} students, {os.cpu_count()} cores"
                try:
                    term.run_term(homeworks, with_occasional_commands)
                finally:  # a late failure must not lose the earlier measurements
                    print_table(title, term.measurements)


if __name__ == "__main__":
    main()
