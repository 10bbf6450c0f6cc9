"""The comments in Brightspace's index page are flagged."""

from missingkit.course.workflows.collect import collect_submissions
from tests.support.platform_files import Person, write_download
from tests.support.small_course import BOTH, ONE, TWO, create_small_course, get_result


def make_index_page(comments):
    rows = "".join(
        f"<tr bgcolor=#AAAAAA><td colspan=2><font color=white><b>{person.last}, {person.first}</b>"
        f"</td></tr><tr bgcolor=white><td>a.ipynb<p><b>Comments:</b><br>{comment}</td>"
        "<td><b>Submitted:</b><br>Feb 1, 2027 9:15 AM</td></tr>"
        for person, comment in comments.items()
    )
    return {"index.html": f"<html><body><table>{rows}</table></body></html>".encode()}


def collect_download(course, people, extra):
    notebooks = dict.fromkeys(people, BOTH)
    archive = write_download("brightspace", course.root.parent / "in.zip", notebooks, extra=extra)
    return collect_submissions(course, "hw3", archive)


def test_comment_is_flagged_without_changing_the_submission(tmp_path):
    course = create_small_course(tmp_path)
    assert "check it for students' comments" in str(collect_download(course, [ONE, TWO], {}))
    page = make_index_page({ONE: "", TWO: "<p>It is <b>MAR</b></p>"})
    result = collect_download(course, [ONE, TWO], page)
    assert (result.unchanged, result.skipped) == (["one-sample", "zoë-sample"], [])
    assert get_result(course, "one-sample").flags == ()
    assert get_result(course, "zoë-sample").flags[0].endswith("'It is MAR'")


def test_comment_with_no_unique_upload_is_noted(tmp_path):
    course, namesake = create_small_course(tmp_path), Person(9, ONE.first)
    page = make_index_page({ONE: "MCAR", TWO: "MNAR"})
    result = collect_download(course, [ONE, namesake], page)
    assert [note[-6:] for note in result.notes] == ["'MCAR'", "'MNAR'"]
    assert [get_result(course, student).flags for student in result.new] == [(), ()]
