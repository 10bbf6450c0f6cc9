import nbformat
import pytest
from bs4 import BeautifulSoup

from missingkit.course.marks import read_marks
from missingkit.course.workflows.synthetic import read_solutions
from tests.support.courses import create_demo_course, run_command, score_written_answers
from tests.support.leaks import find_leaks

pytestmark = pytest.mark.slow

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(1)>"
CODE = f"import IPython.display as d; display(d.HTML({SCRIPT!r})); raise OSError({SCRIPT!r})"


@pytest.fixture
def course(tmp_path_factory):
    return create_demo_course(tmp_path_factory)[0]


def read_page(course, student):
    text = (course.get_feedback_directory(student, "hw3") / "hw3.html").read_text("utf-8")
    return BeautifulSoup(text, "html.parser")


def test_page_has_scores_hints_and_comments(course):
    score_written_answers(course, "sample1", score=1.5, comment="Why is $B > 0$ here?")
    run_command("feedback", "hw3", "--course", course.root)
    result, page = read_marks(course, "hw3")[0], read_page(course, "sample1")

    assert page.select_one(".total").text == f"{result.score:g} / {result.max_score:g}"
    for question, row in zip(result.questions, page.select(".marks tr")[1:], strict=True):
        assert question.title in row.text
        assert row.select_one(".number").text == f"{question.score:g} / {question.max_score:g}"
        assert [hint.text for hint in row.select(".hint")] == list(question.hints)
        assert ("Why is" in row.text and bool(row.math)) == question.manual
        assert page.find(id=row.a["href"][1:])
    assert page.select(".hint")
    assert page.select(".notebook math") and not page.select("code.latex")


def test_provisional_score_is_labeled(course):
    assert "not final" in read_page(course, "sample5").text
    assert "not final" not in read_page(course, "sample2").text


def test_page_omits_solutions_checks_and_mark_schemes(course):
    assert (
        find_leaks({name: read_page(course, name).text.encode() for name in ("sample7", "sample8")})
        == []
    )
    assert find_leaks({"the solution": read_page(course, "sample2").text.encode()})


def test_student_html_is_escaped(course):
    path = course.get_submitted_directory("sample2", "hw3") / "hw3.ipynb"
    notebook, answers = nbformat.read(path, 4), read_solutions(course, "hw3")
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("grade_id") in answers:
            cell.source = CODE if cell.cell_type == "code" else SCRIPT
    nbformat.write(notebook, path)

    for command in ("grade", "feedback", "report"):
        run_command(command, "hw3", "--course", course.root)

    report = BeautifulSoup((course.root / "reports" / "hw3.html").read_text("utf-8"), "html.parser")
    assert SCRIPT in read_page(course, "sample2").text
    for page in (read_page(course, "sample2"), report):
        assert not page.select("script, [onerror]")
        assert "default-src 'none'" in page.select_one("meta[http-equiv]")["content"]


def test_outdated_page_is_deleted(course):
    (course.get_submitted_directory("sample2", "hw3") / "hw3.ipynb").write_text("{}")

    assert "No page until `missingkit grade hw3` (1): sample2" in run_command(
        "feedback", "hw3", "--course", course.root
    )
    assert not (course.get_feedback_directory("sample2", "hw3") / "hw3.html").exists()
