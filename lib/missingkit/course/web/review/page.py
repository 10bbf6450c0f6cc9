"""Renders the review page as one self-contained HTML document."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from missingkit.course.pages.layout import templates

STATIC_DIRECTORY = files("missingkit.course.web.review") / "static"
SCRIPT_NAMES = ("store.js", "navigation.js", "actions.js", "rubric.js", "view.js", "controls.js")


def render_page(data: dict[str, Any]) -> bytes:
    """Return the page for ``data``. Its policy lets no other script run."""

    def read_file(name: str) -> str:
        return (STATIC_DIRECTORY / name).read_text("utf-8")

    script = "\n".join(map(read_file, SCRIPT_NAMES))
    page = templates.from_string(read_file("review.html")).render(
        data=data,
        style=Markup(read_file("review.css")),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")
