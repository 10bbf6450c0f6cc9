import pytest
from bs4 import BeautifulSoup

from missingkit.course.marks import read_marks
from missingkit.course.pages.report import compute_histogram, summarize_questions
from tests.support.courses import create_demo_course, run_command, score_written_answers


def test_histogram_bins_include_lower_boundary_and_maximum():
    assert compute_histogram([0, 0.29, 0.3, 0.9, 2.69, 2.7, 3], max_score=3) == [
        2,
        1,
        0,
        1,
        0,
        0,
        0,
        0,
        1,
        2,
    ]


def build_report(course):
    run_command("report", "hw3", "--course", course.root)
    return BeautifulSoup((course.root / "reports" / "hw3.html").read_text("utf-8"), "html.parser")


def find_table(page, title):
    return page.find("h2", string=title).find_next("table")


@pytest.mark.slow
def test_report_summarizes_synthetic_class(tmp_path_factory):
    course, _ = create_demo_course(tmp_path_factory)
    results, page = read_marks(course, "hw3"), build_report(course)
    (mistake,) = [question for question in results[0].questions if question.score == 0]

    # Three students share the first mistake; of the eight, three more get that question right.
    count, hint, lecture = find_table(page, "Most common mistakes").select("tr")[1].select("td")
    assert (count.text, lecture.text) == ("3", mistake.lecture)
    assert mistake.hints[0] in hint.text
    assert "not been answered" not in find_table(page, "Most common mistakes").text
    row = next(row for row in summarize_questions(results) if row.title == mistake.title)
    assert (row.full_score_count, row.graded_count, row.mean_proportion) == (3, 8, 3 / 8)
    assert "sample8" in find_table(page, "Flagged").text
    assert "2 to grade" in find_table(page, "Awaiting manual grading").text
    assert "Automatic points only" in page.text
    assert not page.select("script, link, [src]")

    for student in ("sample5", "sample6"):
        score_written_answers(course, student)
    assert "Total points" in build_report(course).text
