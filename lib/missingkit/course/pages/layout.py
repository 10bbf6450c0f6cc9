"""Render the page templates, with every value escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from missingkit.course.pages import markup

templates = Environment(
    loader=PackageLoader("missingkit.course.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["code_style"] = markup.build_code_css()
templates.filters["markdown"] = markup.render_markdown
templates.filters["points"] = lambda value: f"{round(value, 2):g}"


def write_page(path: Path, template: str, **values: Any) -> Path:
    """Render ``template`` with ``values``, write it to ``path``, and return ``path``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    page = templates.get_template(template).render(**values)
    path.write_text(page, encoding="utf-8", errors="replace")
    return path
