import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from missingkit.course.pages import markup

PAYLOADS = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<svg onload=alert(1)>",
    "<iframe src=x></iframe>",
    "<style>body{display:none}</style>",
    "[click](javascript:alert(1))",
    '![x](x"onerror="alert(1))',
    '# a"onclick="alert(1)',
    r"$\text{<script>alert(1)</script>}$",
    r"$\href{javascript:alert(1)}{x}$",
    r"\begin{x}<script>alert(1)</script>\end{x}",
    '```"><script>\n</pre><script>alert(1)</script>\n```',
]


def parse_html(html):
    return BeautifulSoup(str(html), "html.parser")


def assert_sanitized(html):
    for tag in parse_html(html).find_all():
        assert tag.name not in ("script", "svg", "iframe", "style", "a")
        assert not [name for name in tag.attrs if name.startswith("on") or name == "href"]


@given(
    st.lists(st.sampled_from([*PAYLOADS, "\n\n", "`", "$", "$$", "> ", "|", "<!--"])).map("".join)
)
def test_untrusted_markdown_is_sanitized(text):
    assert_sanitized(markup.render_markdown(text))


@pytest.mark.parametrize("text", PAYLOADS)
def test_untrusted_cells_and_outputs_are_sanitized(text):
    kinds = ["text/html", "image/svg+xml", "text/markdown", "text/latex", "text/plain", "image/png"]
    outputs = [v4.new_output("display_data", {kind: text}) for kind in kinds]
    outputs += [v4.new_output("stream", text=text), v4.new_output("error", ename=text, evalue=text)]
    for cell in (
        v4.new_code_cell(text, outputs=outputs),
        v4.new_markdown_cell(text),
        v4.new_raw_cell(text),
    ):
        assert_sanitized(markup.render_cell(cell, trusted=False))


def test_formulas_with_markdown_characters_become_mathml():
    page = parse_html(markup.render_markdown("If $a_1 < b_1 * c_2 * d$ then\n\n$$\\frac{1}{m}$$"))

    assert len(page.select("math")) == 2
    assert page.select_one("math[display=block] mfrac")
    assert not page.select("em")


@pytest.mark.parametrize(
    "latex", [r"\nosuchcommand x", "{" * 9000 + "}" * 9000], ids=["unknown", "deep"]
)
def test_invalid_formula_is_shown_as_source(latex):
    assert parse_html(markup.render_markdown(f"${latex}$")).select_one("code.latex").text == latex


def test_attached_image_is_shown():
    cell = v4.new_markdown_cell("![working](attachment:p.png)")
    cell.attachments = {"p.png": {"image/png": "AAAA"}}

    assert (
        parse_html(markup.render_cell(cell, trusted=False)).img["src"]
        == "data:image/png;base64,AAAA"
    )


def test_long_cell_is_truncated():
    html = markup.render_cell(v4.new_markdown_cell("x" * 30_000_000), trusted=False)

    assert len(html) < 2 * markup.MAX_TEXT_LENGTH
    assert "truncated" in html
