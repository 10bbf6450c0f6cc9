"""Assistants' files are merged without overwriting anything, and the result survives the term."""

import base64
import json
import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.marks import read_marks
from missingkit.course.web.review.homework_review import HomeworkReview
from tests.support.courses import run_command
from tests.support.review import read_page_data
from tests.support.review_course import (
    MARK_SCHEME,
    create_review_course,
    read_formgrader_values,
    read_slope_scores,
    write_formgrader_values,
    write_homework,
    write_submission,
)

SECONDS = count()


@pytest.fixture
def course(tmp_path_factory):
    return create_review_course(tmp_path_factory)


def run_on_homework(course, command, *options, status=0):
    return run_command(command, "hw3", "--course", course.root, *options, status=status)


class Assistant:
    """Writes the file that an exported page downloads, for the first question."""

    def __init__(self, course, name="ann"):
        self.course, self.name, self.edits = course, name, {}
        run_on_homework(course, "review", "--export", course.root / "out", "--graders", name)
        self.data = read_page_data(course.root / "out" / f"{name}.html")
        self.question, students = self.data["questions"][0], HomeworkReview(course, "hw3").students
        self.items = self.data["state"]["items"][self.question["key"]]
        self.answers = {students[each["id"]]: each for each in self.question["answers"]}

    def add_edit(self, **fields):
        minutes, seconds = divmod(next(SECONDS), 60)
        self.edits[fields["target"]] = fields | {
            "session": self.data["session"],
            "grader": self.name,
            "timestamp": f"2027-02-01T10:{minutes:02}:{seconds:02}Z",
            "question": self.question["key"],
            "max_score": self.question["max_score"],
        }
        return self

    def grade_answer(self, student, *indices, **fields):
        answer = self.answers[student]
        before = self.data["state"]["assessments"][answer["id"]]
        proportions = {self.items[index][0]: 1 for index in indices}
        after = before | {"status": "graded", "proportions": proportions} | fields
        target, digest = answer["id"], answer["digest"]
        return self.add_edit(
            kind="answer", target=target, digest=digest, before=before, after=after
        )

    def edit_item(self, index, **fields):
        target, before = self.items[index]
        return self.add_edit(kind="item", target=target, before=before, after=before | fields)

    def write_file(self):
        content = {"format": "missingkit-review-1", "homework": "hw3"}
        path = self.course.root / f"{self.name}-{next(SECONDS)}.json"
        path.write_text(json.dumps(content | {"edits": list(self.edits.values())}))
        return path

    def import_file(self, path=None):
        return run_on_homework(self.course, "review", "--import", path or self.write_file())


def test_export_divides_the_answers_and_has_no_identifier(course, tmp_path):
    write_formgrader_values(course, "sample2", comment="Zoë, check the sign.")
    run_on_homework(course, "review", "--export", tmp_path, "--graders", "ann, bo")

    parts = [read_page_data(tmp_path / f"{name}.html") for name in ("ann", "bo")]
    digests = [{a["digest"] for q in part["questions"] for a in q["answers"]} for part in parts]
    assert list(map(len, digests)) == [3, 2] and not digests[0] & digests[1]
    text = json.dumps(parts, ensure_ascii=False)
    images = re.findall(r"image/png;base64,([\w+/=]+)", text)
    assert len(images) == 1 and b"Sample" not in base64.b64decode(images[0])
    assert not re.search(r"(?i)sample|\bzo[eë]\b|josé", text.replace(images[0], ""))
    assert "[name] slope 0.7" in text and "An image is withheld" in text


def test_import_is_idempotent_and_accepts_revisions(course):
    ann = Assistant(course)
    first = ann.grade_answer("sample1", 0, comment="Good.").write_file()
    assert "merged 1 answer." in ann.import_file(first)
    assert read_formgrader_values(course, "sample1") == (2, "Good.")
    [(grader, timestamp)] = HomeworkReview(course, "hw3").read_state()["authors"].values()
    assert grader == "ann" and timestamp.startswith("2027-02-01T10:")

    second = ann.grade_answer("sample1", 0, 1).write_file()
    assert "Not merged" not in ann.import_file(second)
    content = course.gradebook.read_bytes()
    for path in (second, first):
        assert "merged 0 answers; 1 imported before" in ann.import_file(path)
    assert course.gradebook.read_bytes() == content
    assert read_formgrader_values(course, "sample1") == (3, None)


def test_import_reports_conflicts_and_resubmissions(course):
    ann, bo = Assistant(course), Assistant(course, "bo")
    bo.grade_answer("sample3", 1).import_file()
    write_formgrader_values(course, "sample1", 0.5, "From formgrader.")
    write_submission(course, "sample2", "A new answer.")
    for student in ("sample1", "sample2", "sample3", "sample6"):
        ann.grade_answer(student, 0)
    path = ann.write_file()

    output = ann.import_file(path)
    assert re.search(r"changed since.*\(2\):\n.*sample1, by ann\n.*sample3, by ann", output)
    assert re.search(r"Not merged yet.*\n.*sample2", output)
    run_on_homework(course, "grade")
    assert re.search(r"resubmitted.*\(1\):\n.*sample2", ann.import_file(path))
    assert read_slope_scores(course) == {"sample1": 0.5, "sample3": 1, "sample5": 0, "sample6": 2}


def test_item_edit_updates_rubric_scores_but_not_formgrader_scores(course):
    write_formgrader_values(course, "sample2", comment="Zoë, check the sign.")
    ann = Assistant(course)
    for student in ("sample1", "sample2", "sample3"):
        ann.grade_answer(student, 0, 1)
    ann.import_file()
    write_formgrader_values(course, "sample3", 2.5, "Later.")

    assert "Rubric items changed for everyone (1)" in ann.edit_item(0, points=1.5).import_file()
    ann.edit_item(0, points=1).import_file()

    assert read_formgrader_values(course, "sample1") == (2, None)
    assert read_formgrader_values(course, "sample2") == (2, "Zoë, check the sign.")
    assert read_formgrader_values(course, "sample3") == (2.5, "Later.")


def test_assessments_survive_regrading_rescaling_and_restore(course):
    ann = Assistant(course)
    ann.grade_answer("sample1", 0, 2).import_file()
    expected = HomeworkReview(course, "hw3").read_state()["assessments"]

    write_homework(course, points=8, mark_scheme=MARK_SCHEME.replace("named", "stated"))
    run_on_homework(course, "release")
    run_on_homework(course, "grade")
    course.gradebook.unlink()
    run_command("restore", "--course", course.root)

    assert HomeworkReview(course, "hw3").read_state()["assessments"] == expected
    ann.grade_answer("sample2", 1).grade_answer("sample3", override=1).import_file()
    assert read_slope_scores(course) == {"sample1": 6, "sample2": 2, "sample3": 2, "sample5": 0}


def test_running_server_notices_changed_points(course):
    review = HomeworkReview(course, "hw3")
    write_homework(course, points=8)
    run_on_homework(course, "release")
    with pytest.raises(CourseError, match="missingkit grade hw3"):
        review.reload_if_regraded()


def test_feedback_lists_earned_and_missed_items(course):
    ann = Assistant(course)
    ann.grade_answer("sample1", proportions={ann.items[0][0]: 0.5, ann.items[1][0]: 1})
    ann.grade_answer("sample2", 0, status="draft")
    ann.import_file()
    run_on_homework(course, "feedback")

    def read_page(student):
        path = course.get_feedback_directory(student, "hw3") / "hw3.html"
        return BeautifulSoup(path.read_text("utf-8"), "html.parser")

    page = read_page("sample1")
    labels = [row.td.text for row in page.select(".rubric tr")]
    assert labels == ["◐ Earned 1 of 2", "✓ Earned 1", "✗ Missed 1"]
    assert "a remedy is proposed" in page.text and "no direction" not in page.text
    assert "remedy" not in read_page("sample2").text + read_page("sample5").text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!doctype html>", "is a web page"),
        ('{"format": "missingkit-review-1", "homework": "hw3", "edi', "not a complete file"),
        ('\ufeff{"format": "missingkit-review-1", "homework": "hw2", "edits": []}', "for 'hw2'"),
    ],
)
def test_unusable_file_is_rejected(course, content, message):
    (path := course.root / "returned.json").write_text(content, "utf-8")
    assert message in run_on_homework(course, "review", "--import", path, status=1)


@pytest.mark.parametrize("graders", ["../ann", "ann,Ann", ","])
def test_unusable_graders_are_rejected(course, graders):
    options = ["--export", course.root / "out", "--graders", graders]
    assert "name" in run_on_homework(course, "review", *options, status=1)
    assert not (course.root / "out").exists()


def test_course_of_the_first_release(tmp_path):
    shutil.unpack_archive(
        Path(__file__).parents[1] / "support/stored_courses/version1.tar.xz", tmp_path
    )
    course = Course(tmp_path / "course")
    before, ann = read_marks(course, "hw3"), Assistant(course)
    assert [item["points"] for _, item in ann.items] == [1] * 8 + [2]
    assert read_marks(course, "hw3") == before

    ann.grade_answer("sample5", 0, 8).import_file()

    after = {result.student: result for result in read_marks(course, "hw3")}
    assert [q.score for q in after.pop("sample5").questions if q.id == "explain"] == [3]
    assert all(result in before for result in after.values())
