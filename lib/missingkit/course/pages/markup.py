"""Render notebook cells as HTML. Formulas become MathML, which needs no script.

The instructor's content is ``trusted`` and may contain HTML. In other content, HTML is escaped.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from markupsafe import Markup, escape
from math_core import LatexError, LatexToMathML
from mistune import HTMLRenderer
lazy from nbconvert.filters.ansi import strip_ansi
lazy from nbconvert.filters.markdown_mistune import MarkdownWithMath

from missingkit.course.io.sanitizing import ATTACHMENT_IMAGE_TYPES, OUTPUT_IMAGE_TYPES
from missingkit.course.pages.highlighting import FORMATTER, highlight_code

MAX_TEXT_LENGTH = 20_000  # characters shown of one cell or one output
MAX_FORMULA_LENGTH = 2_000  # the converter recurses, so this also bounds a formula's nesting

_latex = LatexToMathML(allow_unreliable_rendering=True)


def render_formula(latex: str, display: bool) -> str:
    """Return MathML for ``latex``, or its escaped source if it cannot be converted."""
    if len(latex) <= MAX_FORMULA_LENGTH:
        with suppress(LatexError):
            return _latex.convert_with_local_state(latex, displaystyle=display)
    return f'<code class="latex">{escape(latex)}</code>'


def truncate_text(text: str) -> str:
    """Limit ``text`` to `MAX_TEXT_LENGTH` characters."""
    return text if len(text) <= MAX_TEXT_LENGTH else text[:MAX_TEXT_LENGTH] + "\n[truncated]"


def render_code(source: str, language: str = "python") -> Markup:
    """Return ``source`` with syntax highlighting for ``language``."""
    return Markup(highlight_code(truncate_text(source), language))


def build_code_css() -> Markup:
    """Return the CSS for the output of `render_code`."""
    return Markup("\n".join(FORMATTER.get_token_style_defs(".highlight")))


def build_image_url(
    bundle: Mapping[str, Any], mime_types: tuple[str, ...] = OUTPUT_IMAGE_TYPES
) -> str | None:
    """Return the data URL of the image in an output's or attachment's ``bundle``, if any."""
    kind = next((kind for kind in mime_types if kind in bundle), None)
    return kind and f"data:{kind};base64,{''.join(str(bundle[kind]).split())}"


class _Renderer(HTMLRenderer):
    def __init__(self, trusted: bool, image_urls: Mapping[str, str | None]) -> None:
        super().__init__(escape=not trusted)
        self.trusted, self.image_urls = trusted, image_urls

    def inline_math(self, body: str) -> str:
        return render_formula(body, display=False)

    def block_math(self, body: str) -> str:
        return render_formula(body, display=True)

    def latex_environment(self, name: str, body: str) -> str:
        return render_formula(f"\\begin{{{name}}}{body}\\end{{{name}}}", display=True)

    def block_code(self, source: str, info: str | None = None) -> str:
        return str(render_code(source, (info or "text").strip()))

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        # The anchor is Jupyter's, so that a link to a section works in both.
        anchor = escape(Markup(text).striptags().replace(" ", "-"))
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if data_url := self.image_urls.get(url):  # mistune would refuse some image types
            alt_text = Markup(text).striptags()
            return str(Markup('<img src="{}" alt="{}" />').format(data_url, alt_text))
        return super().image(text, url, title)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if not self.trusted:
            return text if text == url else f"{text} ({escape(url)})"
        return super().link(text, re.sub(r"^([\w-]+)\.ipynb", r"\1.html", url), title)


@lru_cache(maxsize=1024)
def render_markdown(
    source: str, trusted: bool = False, image_urls: tuple[tuple[str, str | None], ...] = ()
) -> Markup:
    """Render the Markdown ``source``, with formulas, as Jupyter does."""
    return Markup(
        MarkdownWithMath(_Renderer(trusted, dict(image_urls))).render(truncate_text(source))
    )


def render_text(text: str, css_class: str = "") -> Markup:
    """Render ``text`` as preformatted, without ANSI escape codes."""
    return Markup('<pre class="{}">{}</pre>').format(css_class, strip_ansi(truncate_text(text)))


def render_output(output: Mapping[str, Any], trusted: bool) -> Markup:
    """Render one ``output`` of a code cell."""
    if output["output_type"] == "stream":
        return render_text(output["text"])
    if output["output_type"] == "error":
        return render_text(f"{output['ename']}: {output['evalue']}", "error")
    data = output["data"]
    if url := build_image_url(data):
        return Markup('<img src="{}" alt="A figure drawn by the code above">').format(url)
    if trusted and (html := data.get("text/html") or data.get("image/svg+xml")):
        return Markup(html)
    if text := data.get("text/markdown") or data.get("text/latex"):
        return render_markdown(str(text), trusted)
    return render_text(str(data.get("text/plain", "")))


def render_cell(
    cell: Mapping[str, Any], trusted: bool, highlight: Callable[[str], str] = highlight_code
) -> Markup:
    """Render ``cell`` and its outputs. ``highlight`` returns the HTML of truncated code."""
    if cell["cell_type"] == "markdown":
        attachments = cell.get("attachments", {}).items()
        urls = tuple(
            (f"attachment:{name}", build_image_url(bundle, ATTACHMENT_IMAGE_TYPES))
            for name, bundle in attachments
        )
        return render_markdown(cell["source"], trusted, urls)
    if cell["cell_type"] != "code":
        return render_text(cell["source"])
    outputs = "".join(render_output(output, trusted) for output in cell["outputs"])
    return Markup(f'{highlight(truncate_text(cell["source"]))}<div class="outputs">{outputs}</div>')
