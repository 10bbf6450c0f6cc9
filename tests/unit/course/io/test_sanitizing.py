"""No script or HTML of a student's reaches the pages that nbgrader renders."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html
from nbgrader.apps.api import NbGraderAPI

from missingkit.course.homework.loading import load_nbgrader_config
from missingkit.course.io.sanitizing import sanitize_markdown
from missingkit.course.workflows.grade import grade_homework
from tests.support.formgrader import PIXEL, render_formgrader_page
from tests.support.grading_course import StudentNotebook, make_course

SCRIPT = "<script>payload()</script><img src=x onerror=payload()>"
MARKDOWN = f"""
{SCRIPT}

# {SCRIPT} &lt;script&gt;payload()&lt;/script&gt;
[a](javascript:payload()) [b](java&#115;cript:payload()) ![c](payload.png) ![d](attachment:payload)
![e"onerror="payload()](attachment:mine.png) ![mine](attachment:mine.png) ${SCRIPT}$ and $a<b$
<javascript:payload()> [f][g] [the book](https://example.org)

[g]: javascript:payload()

```mermaid
{SCRIPT}
```
"""
CODE = f"""
from IPython.display import HTML, SVG, Javascript, Latex, Markdown, display
import matplotlib.pyplot as plt
s = {SCRIPT!r}
print(s)
display(HTML(s), Markdown(s), Latex(s), Javascript("payload()"))
display(SVG("<svg onload='payload()'/>"))
display({{"image/png": '" onerror="payload()'}}, raw=True)
size = {{"image/png": {{"width": "1 onload=payload()"}}}}
display({{"image/png": "{PIXEL}"}}, raw=True, metadata=size)
plt.plot([1, 2]); plt.show()
raise type(s, (Exception,), {{}})(s)
"""


def find_active_elements(page):
    """Return the elements with the student's payload that a browser would run or fetch."""
    return [
        tag
        for tag in BeautifulSoup(page, "html.parser").find_all(True)
        if (tag.name == "script" and "payload()" in tag.text)
        or any(
            "payload" in str(value) and key not in ("alt", "id") and not str(value).startswith("#")
            for key, value in tag.attrs.items()
        )
    ]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("course"))
    notebook = StudentNotebook(course).set_answer("explain", MARKDOWN).add_cell("setup", CODE)
    notebook.set_answer("spread", f"def between(q): raise ValueError({SCRIPT!r})")
    notebook["explain"].attachments = {"mine.png": {"image/png": PIXEL, "text/html": SCRIPT}}
    notebook["total"].metadata.nbgrader.points = notebook["total"].metadata.magics_language = SCRIPT
    notebook.cells.append(nbformat.v4.new_raw_cell(SCRIPT))
    directory = notebook.submit("sample").parent
    (directory / "page.html").write_text(SCRIPT)
    (directory / "<img src=x onerror=payload()>").symlink_to(
        directory / "page.html"
    )  # gets into a flag
    grade_homework(course, "hw")
    return course


def test_find_active_elements_detects_unsanitized_html():
    assert len(find_active_elements(markdown2html(SCRIPT))) == 2


@pytest.mark.slow
def test_formgrader_page_has_no_active_element(course):
    directory = course.get_autograded_directory("sample", "hw")
    assert [path.name for path in directory.iterdir()] == ["hw.ipynb"]  # formgrader serves them all
    page = render_formgrader_page(directory / "hw.ipynb")
    assert find_active_elements(page) == []
    assert "$a&lt; b$" in page
    assert '<a href="https://example.org">' in page
    assert page.count('src="data:image/png;base64,') == 4  # the attachment twice, pixel and plot


@pytest.mark.slow
def test_nbgrader_feedback_has_no_active_element(course):
    api = NbGraderAPI(config=load_nbgrader_config(course.root))
    assert api.generate_feedback("hw", "sample")["success"]
    page = (course.get_feedback_directory("sample", "hw") / "hw.html").read_text()
    assert "payload()" in page
    assert find_active_elements(page) == []


PIECES = [*"<>/![]()`$\n\\ #:", "<script>", "<img src=x>", "![", "[a]", "(x:y)", "[a]: x:y", "&lt;"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_sanitized_markdown_has_no_script_image_or_unsafe_link(pieces):
    page = BeautifulSoup(markdown2html(sanitize_markdown("".join(pieces), {})), "html.parser")
    assert page.find(["script", "img"]) is None
    assert all(link["href"].startswith("#") for link in page.find_all("a"))
