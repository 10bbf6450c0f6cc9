"""Sanitize a student's Markdown, attachments and outputs for any renderer.

formgrader and nbgrader's feedback insert a notebook's HTML into their pages unescaped, so the
graded notebook must contain none.
"""

import re
from typing import Any

lazy from nbformat.v4 import new_output

from missingkit.course.io.text import remove_surrogates

OUTPUT_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif")
# An attachment is only ever the source of an <img>, where a browser runs no script of an SVG.
ATTACHMENT_IMAGE_TYPES = (
    *OUTPUT_IMAGE_TYPES,
    "image/webp",
    "image/bmp",
    "image/avif",
    "image/svg+xml",
)
CAPTION_CHARACTERS = r"\w ,.;:=+%?()-"
BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
LINK = re.compile(
    rf"""
      !\[ [{CAPTION_CHARACTERS}]{{0,200}} \]\(attachment: (?P<name>[A-Za-z0-9_.-]{{1,200}}) \)
    | !\[
    | \][(:] (?![ ]?https?://)
    """,
    re.VERBOSE,
)


def sanitize_markdown(source: str, attachments: dict[str, Any]) -> str:
    """Disable the HTML tags, non-HTTP links and unattached images in ``source``.

    Each is disabled by inserting a space, which does not change a formula such as $a<b$.
    """

    def disable_link(match: re.Match[str]) -> str:
        if match["name"] in attachments:
            return match[0]
        return match[0].replace("![", "! [").replace("](", "] (").replace("]:", "] :")

    return re.sub(r"<(?=[^\s=])", "< ", LINK.sub(disable_link, source))


def sanitize_attachments(attachments: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Return the ``attachments`` that are images and whose names are valid UTF-8."""
    return {
        name: images
        for name, bundle in attachments.items()
        if name == remove_surrogates(name) and (images := select_images(bundle))
    }


def sanitize_output(output: dict[str, Any]) -> Any:
    """Reduce ``output`` to plain text and bitmaps, which every table and plot also provides."""
    kind = output.get("output_type")
    if kind == "stream":
        name = "stderr" if output.get("name") == "stderr" else "stdout"
        return new_output(kind, name=name, text=_convert_to_text(output.get("text", "")))
    if kind == "error":
        ename, evalue = (_convert_to_text(output.get(key, "")) for key in ("ename", "evalue"))
        lines = list(map(_convert_to_text, output.get("traceback") or [f"{ename}: {evalue}"]))
        return new_output(kind, ename=ename, evalue=evalue, traceback=lines)
    data = output.get("data", {})
    text = data.get("text/markdown") or data.get("text/plain", "(This output is not shown.)")
    bundle = {"text/plain": _convert_to_text(text)} | select_images(data, OUTPUT_IMAGE_TYPES)
    return new_output("display_data", data=bundle)


def select_images(
    bundle: dict[str, Any], mime_types: tuple[str, ...] = ATTACHMENT_IMAGE_TYPES
) -> dict[str, str]:
    """Return the entries of ``bundle`` that are base64 text of one of ``mime_types``."""
    return {
        mime_type: data
        for mime_type in mime_types
        if isinstance(data := bundle.get(mime_type), str) and BASE64.fullmatch(data)
    }


def _convert_to_text(value: Any) -> str:
    return remove_surrogates("".join(map(str, value)) if isinstance(value, list) else str(value))
